"""See a package in each of two environments, and gather what differs."""

import dataclasses
from typing import Any

from reconcile.snapshot import Snapshot

from ..analysis import Codebase, CodeExaminer
from ..config.models import PackageConfig
from ..config.settings import Settings
from ..errors import InputError
from ..findings.accepted import apply_accepted
from ..findings.claims import show_result
from ..findings.headline import headline
from ..findings.problems import Examined, gather_findings
from ..listings import Listing, interpreter_for
from ..matrix import Outcome
from ..progress import Progress
from ..releases import JUST_LISTED
from ..snapshots import Snapshots
from ..store.derived import comparison_of
from ..store.wanted import Wanted
from .models import PackageChange, ProbeDifference


def take_snapshots(
    packages: list[PackageConfig],
    sides: list[Listing],
    settings: Settings,
    progress: Progress,
    notes: list[str],
) -> list[tuple[PackageConfig, list[Outcome]]]:
    """Each release is seen among its own environment's packages, so the store's would not do."""
    today = settings.options.model_copy(update={"as_of": "now"})
    own = [
        dataclasses.replace(settings, options=today, site=None, origins=s.origins) for s in sides
    ]
    routes = [Snapshots(each, progress, JUST_LISTED) for each in own]
    wanted: dict[PackageConfig, list[Wanted]] = {}
    for package in packages:
        try:
            wanted[package] = [
                _wanted(package, side, route, settings)
                for side, route in zip(sides, routes, strict=True)
            ]
        except InputError as error:
            notes.append(f"{package.name} was not compared. {error}")
    by_side = [
        _get([pair[at] for pair in wanted.values()], route, notes)
        for at, route in enumerate(routes)
    ]
    return [(package, list(pair)) for package, *pair in zip(wanted, *by_side, strict=True)]


def _get(wanted: list[Wanted], snapshots: Snapshots, notes: list[str]) -> list[Outcome]:
    outcomes = snapshots.get(wanted)
    stuck = [at for at, o in enumerate(outcomes) if o.obstacle and not o.obstacle.transient]
    freed = snapshots.get([wanted[at].model_copy(update={"among": ()}) for at in stuck])
    for at, outcome in zip(stuck, freed, strict=True):
        outcomes[at] = outcome
        if outcome.record:
            notes.append(
                f"{outcome.wanted.label} does not install with its environment's other pins, "
                "so it was seen without them."
            )
    return outcomes


def _wanted(
    package: PackageConfig, side: Listing, snapshots: Snapshots, settings: Settings
) -> Wanted:
    pinned = package.model_copy(
        update={
            "requirement": f"{package.name}[{','.join(package.extras)}]=={side.pins[package.name]}"
        }
    )
    wanted = snapshots.want_newest(pinned)
    python = interpreter_for(side, settings).minor if side.python else wanted.python
    among = tuple(f"{name}=={version}" for name, version in sorted(side.pins.items()))
    return wanted.model_copy(update={"python": python, "among": among, "suffix": ""})


class Evidence:
    """What comparing each package in the two environments turned up."""

    def __init__(self, settings: Settings, codebase: Codebase) -> None:
        self.notes: list[str] = []
        self.headlines: dict[str, str] = {}
        self.fields: dict[str, Any] = {
            name: [] for name in ("changes", "not_checked", "probes", "findings", "import_failures")
        }
        self._settings = settings
        self._codebase = codebase

    def add(self, package: PackageConfig, outcomes: list[Outcome]) -> None:
        for outcome in outcomes:
            if outcome.obstacle:
                self.notes.append(
                    f"{outcome.wanted.label} was not compared. {outcome.obstacle.error}"
                )
                return
        old, new = (outcome.load() for outcome in outcomes)
        failures = [
            f"In {side}, {s.record.name} {s.record.version} fails at {s.record.error}"
            for side, s in (("A", old), ("B", new))
            if s.record.error
        ]
        (self.fields["import_failures"] if len(failures) == 1 else self.notes).extend(failures)
        if not (old.record.has_api and new.record.has_api):
            return
        comparison = comparison_of(old, new, package.event_bases, self._settings.cache)
        changes, _ = apply_accepted(
            comparison, package.accepted, old.record.version, new.record.version
        )
        used = self._codebase.dotted_paths
        self.headlines[package.name] = (
            headline(changes, used) or "No change to the public API was seen."
        )
        self.fields["changes"] += [
            PackageChange(package=package.name, **dict(change)) for change in changes
        ]
        self.fields["not_checked"] += comparison.not_checked
        for probe in package.probes if not failures else ():
            first, second = (show_result(side.record.probes[probe.key]) for side in (old, new))
            if first != second:
                self.fields["probes"].append(
                    ProbeDifference(package=package.name, name=probe.name, a=first, b=second)
                )
        self._add_findings(old, new)

    def _add_findings(self, old: Snapshot, new: Snapshot) -> None:
        examiner = CodeExaminer(
            self._codebase, frozenset((*old.record.roots, *new.record.roots)), old.record.version
        )
        examined = [(side.record.version, Examined()) for side in (old, new)]
        for side, (_, result) in zip((old, new), examined, strict=True):
            examiner.examine(side, None, result)
        examiner.conclude()
        if old.record.version != new.record.version:
            findings = gather_findings(examined, seen=())
            self.fields["findings"] += [
                finding for finding in findings if len(finding.releases) == 1
            ]
