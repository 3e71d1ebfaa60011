"""Changes in words."""

from collections import defaultdict
from collections.abc import Sequence

from reconcile.changes.models import SEVERITIES, Change, NotChecked

from ..config.models import Accepted
from ..render.document import Bullets, Document, Heading, Paragraph
from ..render.words import code, count, listing, local_name, sentence, shorten
from .pipeline import Diff

LONGEST_MESSAGE = 300


def describe_diff(diff: Diff) -> Document:
    title = f"{diff.old.name} {diff.old.version} → " + (
        f"{diff.new.name} " if diff.new.name != diff.old.name else ""
    )
    document: Document = [Heading(title + diff.new.version, 1), Paragraph(_tally(diff))]
    for side in (diff.old, diff.new):
        if side.error:
            note = (
                f"{side.version} no longer imports ({side.error}). "
                "Its API was taken with the dependencies of its day."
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
        if changes:
            document += [Heading(title), Bullets(change_lines(changes))]
    if diff.not_checked:
        document += [Heading("Not checked"), Bullets(not_checked_lines(diff.not_checked))]
    if diff.stale:
        document += [
            Heading("Stale accepted breaks"),
            Bullets([stale_line(entry) for entry in diff.stale]),
        ]
    return document


def change_lines(
    changes: Sequence[Change], with_severity: bool = False, brief: bool = False
) -> list[str]:
    """One line for all that happened to one name."""
    by_name: defaultdict[tuple[str, str, str | None], list[Change]] = defaultdict(list)
    for change in changes:
        by_name[change.severity, change.path, change.accepted].append(change)
    lines = []
    for (severity, path, accepted), group in by_name.items():
        messages = [shorten(change.message, LONGEST_MESSAGE).rstrip(".") for change in group]
        if brief and len(messages) > 3:
            messages[2:] = [f"and {len(messages) - 2} more"]
        text = "; ".join(messages)
        also = [
            code(local_name(other) if local_name(other) != local_name(path) else other)
            for change in group
            for other in change.also
        ]
        line = f"{code(path)}: {text}" + (f" (also {listing(also, 2)})" if also else "")
        prefix = f"{severity}: " if with_severity else ""
        lines.append(prefix + line + (f". Accepted: {accepted}" if accepted else ""))
    return lines


def not_checked_lines(gaps: Sequence[NotChecked]) -> list[str]:
    versions: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for gap in gaps:
        versions[gap.path, gap.reason].append(gap.version)
    return [
        f"{code(path)} did not import in {listing(found)}: {reason}"
        for (path, reason), found in versions.items()
    ]


def stale_line(entry: Accepted) -> str:
    return (
        f"{code(entry.path)} is accepted for {entry.version}, which has no such break. "
        "Remove the entry."
    )


def _tally(diff: Diff) -> str:
    if not diff.changes:
        return "No change to the public API" + (
            ", as far as it could be checked." if diff.not_checked else "."
        )
    open_changes = [change.severity for change in diff.changes if not change.accepted]
    parts = [f"{open_changes.count(severity):,} {severity}" for severity in SEVERITIES]
    if accepted := len(diff.changes) - len(open_changes):
        parts.append(f"{accepted:,} accepted")
    return sentence(f"{count(len(diff.changes), 'change')}: {listing(parts)}")
