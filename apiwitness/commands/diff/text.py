"""Changes in words."""

from reconcile.changes.models import SEVERITIES

from ...findings.headline import no_change
from ...output.changes import change_lines, not_checked_lines, stale_line
from ...output.document import Document, Heading, Paragraph
from ...output.findings import section
from ...support.words import count, listing, sentence
from .models import Diff


def describe_diff(diff: Diff) -> Document:
    """The changes, by severity."""
    title = f"{diff.old.name} {diff.old.version} → " + (
        f"{diff.new.name} " if diff.new.name != diff.old.name else ""
    )
    document: Document = [Heading(title + diff.new.version, 1), Paragraph(_tally(diff))]
    for side in (diff.old, diff.new):
        if side.error:
            note = (
                f"{side.version} no longer imports ({side.error}). "
                "Its API was taken with the dependencies of its upload date."
            )
            document.append(Paragraph(note))
    groups = {
        **{
            severity.title(): [c for c in diff.changes if c.severity == severity and not c.accepted]
            for severity in SEVERITIES
        },
        "Accepted": [change for change in diff.changes if change.accepted],
    }
    for title, changes in groups.items():
        document += section(title, change_lines(changes))
    document += section("Not checked", not_checked_lines(diff.not_checked))
    document += section("Stale accepted breaks", [stale_line(entry) for entry in diff.stale])
    return document + section("Notes", list(diff.notes))


def _tally(diff: Diff) -> str:
    if not diff.changes:
        return no_change(diff.not_checked)
    open_changes = [change.severity for change in diff.changes if not change.accepted]
    parts = [f"{open_changes.count(severity):,} {severity}" for severity in SEVERITIES]
    if accepted := len(diff.changes) - len(open_changes):
        parts.append(f"{accepted:,} accepted")
    return sentence(f"{count(len(diff.changes), 'change')}: {listing(parts)}")
