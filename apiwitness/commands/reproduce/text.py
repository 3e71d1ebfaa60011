"""What `reproduce` says."""

from ...environments.specs import about, side_notes
from ...output.document import Bullets, Code, Document, Paragraph
from ...support.words import code, count, listing, sentence
from .models import Reproduction


def describe_reproduction(result: Reproduction) -> Document:
    """What was made, what is not as asked, and how to enter it."""
    verdict = (
        "but it is not all as asked"
        if result.mismatches
        else "each checked against what was asked for"
    )
    document: Document = [
        Paragraph(f"Read {about(result.environment)}"),
        Paragraph(
            f"Made {code(result.folder)} with Python {result.python} and "
            f"{count(len(result.packages), 'package')}, {verdict}."
        ),
    ]
    added = (
        [f"Not listed, but needed, and so installed: {listing(result.added, 20)}."]
        if result.added
        else []
    )
    notes = [*map(sentence, result.mismatches), *added, *side_notes("", result.environment)]
    return [
        *document,
        *([Bullets(notes)] if notes else []),
        Paragraph("To enter it:"),
        Code(result.activate),
    ]
