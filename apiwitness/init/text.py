"""What `init` did, and what is left for the user."""

from ..render.document import Bullets, Code, Document, Heading, Paragraph
from ..render.words import code, listing
from .models import Initialized
from .workflow import SOURCE_VARIABLE


def describe_init(result: Initialized) -> Document:
    """The files that were written, and the steps that are left."""
    document: Document = [
        Bullets(
            [
                f"Wrote {code(file.path)}." if file.written else f"Left {code(file.path)} as it is."
                for file in result.files
            ]
        )
    ]
    if result.requirements:
        document.append(Paragraph(f"Watching {listing(map(code, result.requirements))}."))
    if result.add_to_configuration:
        document += [
            Paragraph("What you named is not watched yet. Add to the configuration:"),
            Code(result.add_to_configuration.strip()),
        ]
    if result.add_to_noxfile:
        document += [
            Paragraph("For a nox session per release, add to your noxfile:"),
            Code(result.add_to_noxfile.strip()),
        ]
    steps = ["Try it: `apiwitness run`."]
    if result.needs_source:
        steps.append(
            f"Set the repository variable {code(SOURCE_VARIABLE)} to where pip can get "
            "apiwitness, such as a git+https URL."
        )
    if result.files[-1].written:
        steps.append(
            "Under the repository's Settings, set Pages to deploy from GitHub Actions. "
            "The site quotes "
            "your claims and findings; to keep it to yourself, delete the workflow's `publish` job."
        )
    return [*document, Heading("Next"), Bullets(steps)]
