"""What `verify` says."""

from ...output.document import Code, Document, Heading, Paragraph
from ...support.words import code, count, listing
from .models import Verification


def describe_verification(result: Verification) -> Document:
    """The files that are wrong, and the digests that were reproduced."""
    if result.problems:
        document: Document = [
            Paragraph(f"{result.site} has {count(len(result.problems), 'bad file')}:"),
            Code("\n".join(f"{problem.file}: {problem.message}" for problem in result.problems)),
        ]
    else:
        document = [
            Paragraph(
                f"{result.site}: all {count(result.files, 'file')} match the manifest, and each of "
                f"its {count(result.snapshots, 'snapshot')} matches its digest and the "
                "schema. The manifest's SHA-256 is:"
            ),
            Code(result.manifest_sha256 or ""),
        ]
    if result.unlisted:
        document.append(
            Paragraph(
                f"Not in the manifest, so not checked: {listing(map(code, result.unlisted), 5)}."
            )
        )
    if result.rebuilt is None:
        return document
    same = sum(rebuilt.result == "same" for rebuilt in result.rebuilt)
    document.append(
        Paragraph(f"Rebuilding reproduced {same:,} of {count(len(result.rebuilt), 'digest')}.")
    )
    for kind, title in (("differs", "Not reproduced"), ("unknown", "Could not check")):
        if lines := [f"{r.file}: {r.reason}" for r in result.rebuilt if r.result == kind]:
            document += [Heading(title), Code("\n".join(lines))]
    for setup in dict.fromkeys(rebuilt.setup for rebuilt in result.rebuilt if rebuilt.setup):
        document += [
            Paragraph(
                "The publisher's setup code ran before the imports, and can shape an API. Read it:"
            ),
            Code(setup),
        ]
    return document
