"""Have the type checker read the code at both ends, for the values that we lose track of."""

import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from reconcile.api import Presence
from reconcile.snapshot import Snapshot

from ...analysis.binding.values import OpenName
from ...analysis.checker.comparing import CheckedEnvironment, Objection, TypeChecker
from ...analysis.checker.merging import add_objections
from ...analysis.checker.running import CheckerError, CheckerSetup
from ...analysis.flow.codebase import Codebase
from ...findings.ends import End
from ...snapshots.store.key import SnapshotKey
from ...support.standard import PYTHON
from ..check.libraries import Libraries, PinnedRelease
from .judging import Judged


def add_checkers_findings(
    judged: Sequence[Judged], codebase: Codebase, old: End, new: End
) -> Judged:
    """Add what the checker newly objects to. Returns what belongs to no one package."""
    pairs = [(found.before, found.after) for found in judged if found.before and found.after]
    settings, rest = new.settings, Judged("", None, None)
    if not pairs:
        return rest
    by_name = {found.name: found for found in judged}

    def look_up(package: str, names: Sequence[OpenName]) -> Mapping[OpenName, Presence]:
        return by_name[package].look_up(names)

    limits = settings.options.limits.checker_seconds, settings.jobs
    try:
        with (
            new.progress.phase("Type checking", 1),
            new.progress.step("both ends"),
            TypeChecker(codebase, settings.cache, *limits) as checker,
        ):
            objections = checker.compare(
                _environment([before for before, _ in pairs], old),
                replace(_environment([after for _, after in pairs], new), look_up=look_up),
            )
    except CheckerError as error:
        rest.notes.append(f"The type checker could not be run. {error}")
        return rest
    by_package: defaultdict[str, list[Objection]] = defaultdict(list)
    for objection in objections:
        by_package[objection.package or ""].append(objection)
    for found in (*judged, rest):
        add_objections(by_package[found.name], found.examined)
    return rest


def _environment(snapshots: list[Snapshot], end: End) -> CheckedEnvironment:
    libraries = Libraries(end.snapshots, end.settings.cache)
    packages = (snapshot for snapshot in snapshots if snapshot.record.name != PYTHON)
    releases = (
        PinnedRelease.of(snapshot, SnapshotKey.like(snapshot.record)) for snapshot in packages
    )
    paths = [libraries.setup(release, release).libraries for release in releases]
    # A stand-in's dependencies may be other releases than those that were compared.
    folders = [*(f for path in paths for f in path[:1]), *(f for path in paths for f in path[1:])]
    setup = CheckerSetup(end.interpreter.minor, sys.platform, tuple(dict.fromkeys(folders)))
    return CheckedEnvironment(setup, snapshots)
