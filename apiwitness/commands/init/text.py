"""What `init` did, and what is left for the user."""

from ...output.document import Bullets, Code, Document, Grid, Heading, Paragraph
from ...support.words import code, count, listing
from .models import Initialized
from .workflow import SOURCE_VARIABLE

MOST_IN_A_SENTENCE = 3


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
        document += _watching(result)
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


def _watching(result: Initialized) -> Document:
    costs = {text: result.first_run.get(text) for text in result.requirements}
    rows = [
        (code(text), "not counted" if cost is None else count(cost, "snapshot"))
        for text, cost in costs.items()
    ]
    is_long = len(rows) > MOST_IN_A_SENTENCE
    each = listing(f"{text} ({cost})" for text, cost in rows)
    said = f"Watching {count(len(rows), 'package') if is_long else each}."
    if total := sum(filter(None, costs.values())):
        least = "at least " if None in costs.values() else ""
        said += (
            f" The first night takes {least}{count(total, 'snapshot')}, and installs a release for "
            "each; later nights take only what changed. "
            "To watch fewer releases, raise a lower bound in the configuration."
        )
    return [Paragraph(said), *([Grid(["Watched", "First night"], rows)] if is_long else [])]
