"""A bisection's result in words."""

from ...environments.specs import side_notes
from ...output.changes import change_lines
from ...output.document import Bullets, Code, Document, Heading, Paragraph
from ...output.findings import section
from ...support.words import code, count, listing
from .models import Bisection, Culprit


def describe_bisection(result: Bisection) -> Document:
    """The culprits, what each changed, and the pins."""
    what = code(result.command) if result.command else f"importing {result.requirement}"
    resumed = f", {result.resumed} of them from an interrupted search" if result.resumed else ""
    document: Document = [
        Paragraph(
            f"{count(len(result.culprits), 'package')} broke {what}. "
            f"Finding that took {count(result.trials, 'trial')}{resumed}."
        )
    ]
    for culprit in result.culprits:
        document += [
            Heading(
                f"{culprit.name}: last good {culprit.last_good}, first bad {culprit.first_bad}"
            ),
            Bullets(_lines(culprit)),
        ]
    notes = [note for side in result.environments for note in side_notes(side.label, side)]
    if result.good_as_of:
        notes.append(
            "The dependencies of the release's upload date cannot be installed on this Python, "
            f"so the good environment has those of {result.good_as_of:%Y-%m-%d}, "
            "the first day on which they can."
        )
    return [
        *document,
        *section("Notes", notes),
        Heading("What to do"),
        Paragraph("It was run with these pins, and passed. Each is needed."),
        Code("\n".join(result.pins)),
    ]


def _lines(culprit: Culprit) -> list[str]:
    lines = [f"It fails with: {culprit.symptom or 'no output'}"]
    if culprit.stopped_requiring:
        lines.append(
            f"{culprit.first_bad} stopped requiring "
            f"{listing(map(code, culprit.stopped_requiring))}, which nothing else brings in."
        )
    if culprit.skipped:
        lines.append(
            f"{listing(culprit.skipped, 5)} could not be installed or gave no result, "
            "so the break may have come there."
        )
    return [*lines, *change_lines(culprit.changes)]
