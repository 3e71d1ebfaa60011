"""What `init` did, and what is left for the user."""

from ..render.document import Bullets, Code, Document, Heading, Paragraph
from ..render.words import code, count, listing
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
        document.append(Paragraph(_watching(result)))
    if result.typing_only:
        names = listing(result.typing_only)
        document.append(Paragraph(f"Not watching what only `TYPE_CHECKING` imports: {names}."))
    if result.lock and result.files[-1].written:
        document.append(
            Paragraph(f"A pull request that changes {code(result.lock)} will run `upgrade`.")
        )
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
    if not result.lock:
        steps.append("Once there is a lock file, run `init` again for a job on pull requests.")
    if result.files[2].written:  # the nightly workflow
        steps.append(
            "Under the repository's Settings, set Pages to deploy from GitHub Actions. "
            "The site quotes "
            "your claims and findings; to keep it to yourself, delete the workflow's `publish` job."
        )
    return [*document, Heading("Next"), Bullets(steps)]


def _watching(result: Initialized) -> str:
    costs = {text: result.first_run.get(text) for text in result.requirements}
    each = listing(
        f"{code(text)} ({'not counted' if cost is None else count(cost, 'snapshot')})"
        for text, cost in costs.items()
    )
    if not (total := sum(filter(None, costs.values()))):
        return f"Watching {each}."
    least = "at least " if None in costs.values() else ""
    return (
        f"Watching {each}. With an empty store, the first run builds {least}"
        f"{count(total, 'environment')}, one for each snapshot; later runs build what changed. "
        "For fewer, raise a lower bound in the configuration."
    )
