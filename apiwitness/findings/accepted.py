"""Changes and findings that the configuration accepts."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from packaging.version import Version

from reconcile.changes.models import Change, Comparison
from reconcile.changes.rules import CATALOGUE

from ..analysis.hints import Remark
from ..analysis.kinds import KINDS
from ..analysis.problems import NOT_CHECKED, Examined, Place, Problem
from ..manifests.config.models import Accepted

CHANGE_KINDS = {rule.name for rule in CATALOGUE}


def apply_accepted(
    comparison: Comparison, entries: Sequence[Accepted], old: str, new: str
) -> tuple[list[Change], list[Accepted]]:
    """Mark the accepted changes, and return the entries for this upgrade that match none."""
    due = [
        e
        for e in entries
        if e.file is None and (e.kind not in KINDS or e.kind in CHANGE_KINDS)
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


def accept_problems(
    examined: Examined, entries: Sequence[Accepted], version: str | None
) -> tuple[Examined, set[Accepted]]:
    """The problems of a release, with the accepted ones made safe, and the entries that did so.

    An entry holds from its version on. Without a `version`, no one package is to blame.
    """
    due = [e for e in entries if version is None or Version(e.version) <= Version(version)]
    weighed, used = Examined(), set[Accepted]()
    for problem, place in examined:
        if entry := next((entry for entry in due if _covers(entry, problem, place)), None):
            used.add(entry)
            hints = (Remark(f"Accepted: {entry.reason}"),)
            problem = replace(problem, severity="safe", accepted=entry.reason, hints=hints)
        weighed.add(problem, place)
    return weighed, used


def _covers(entry: Accepted, problem: Problem, place: Place) -> bool:
    return (
        problem.kind != NOT_CHECKED
        and entry.path.removesuffix(".__init__") == problem.path.removesuffix(".__init__")
        and entry.kind in (None, problem.kind)
        and entry.parameter in (None, problem.parameter)
        and (entry.file is None or PurePath(entry.file) == PurePath(place.file or ""))
    )
