"""What `publish` and `verify` say."""

from ..render.document import Code, Document, Grid, Heading, Paragraph
from ..render.words import code, count, listing, size
from ..verify.pipeline import Verification
from .pipeline import Publication


def describe_publication(result: Publication) -> Document:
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


def describe_verification(result: Verification) -> Document:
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
