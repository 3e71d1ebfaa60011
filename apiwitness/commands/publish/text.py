"""What `publish` says."""

from ...output.document import Document, Grid, Paragraph
from ...support.words import code, count, listing, size
from .models import Publication


def describe_publication(result: Publication) -> Document:
    """The site's packages and size."""
    rows = [
        [p.name, str(p.releases), str(p.new), code(p.window) if p.window else "-"]
        for p in result.packages
    ]
    unjudged = listing((package.name for package in result.packages if not package.judged), 5)
    return [
        Grid(["Package", "Releases", "New snapshots", "Window"], rows),
        Paragraph(
            f"{result.folder} holds {count(result.files, 'file')}, {size(result.bytes)} in all. "
            f"Open {code('index.html')} there, or put the folder on any file host. "
            f"A badge is at {code(result.packages[0].badge)}."
            + (
                f" There are no verdicts on {unjudged}; `apiwitness run` gives them."
                if unjudged
                else ""
            )
        ),
    ]
