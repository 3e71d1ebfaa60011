"""Breaks that the configuration accepts."""

from collections.abc import Sequence

from packaging.version import Version

from reconcile.changes.models import Change, Comparison

from ..manifests.config.models import Accepted


def apply_accepted(
    comparison: Comparison, entries: Sequence[Accepted], old: str, new: str
) -> tuple[list[Change], list[Accepted]]:
    """Mark the accepted changes, and return the entries for this upgrade that match none."""
    due = [
        e
        for e in entries
        if Version(old) < Version(e.version) <= Version(new) or Version(e.version) == Version(new)
    ]
    changes = []
    used: set[Accepted] = set()
    for change in comparison.changes:
        matching = [entry for entry in due if _matches(entry, change)]
        used.update(matching)
        changes.append(
            change.model_copy(update={"accepted": matching[0].reason}) if matching else change
        )
    unseen = tuple(f"{gap.path}." for gap in comparison.not_checked)
    stale = [
        entry
        for entry in due
        if entry not in used
        and Version(entry.version) == Version(new)
        and not f"{entry.path}.".startswith(unseen)
    ]
    return changes, stale


def _matches(entry: Accepted, change: Change) -> bool:
    return (
        change.severity != "safe"
        and entry.path.removesuffix(".__init__") in (change.path, *change.also)
        and entry.kind in (None, change.kind)
        and entry.parameter in (None, change.parameter)
    )
