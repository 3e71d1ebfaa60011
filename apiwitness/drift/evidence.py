"""See a package in each of two environments, and gather what differs."""

import dataclasses
import hashlib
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
from ..listings.models import Listing
from ..listings.reading import interpreter_for
from ..matrix.jobs import Job, Outcome
from ..matrix.planning import JUST_LISTED, choose_releases, plan
from ..matrix.scheduling import run_jobs
from ..progress import Progress
from ..store.derived import comparison_of
from ..store.folder import Store
from .models import PackageChange, ProbeDifference


def take_snapshots(
    packages: list[PackageConfig],
    sides: list[Listing],
    settings: Settings,
    progress: Progress,
    notes: list[str],
) -> list[tuple[PackageConfig, list[Outcome]]]:
    """Each release is seen among its own environment's packages, so the store's would not do."""
    jobs: dict[str, list[Job]] = {}
    for package in packages:
        try:
            jobs[package.name] = [_job(package, side, settings) for side in sides]
        except InputError as error:
            notes.append(f"{package.name} was not compared. {error}")
    outcomes = run_jobs(
        [job for pair in jobs.values() for job in pair],
        settings.jobs,
        progress,
        trust_store=True,
        strict_extras=False,
    )
    stuck = [
        at
        for at, outcome in enumerate(outcomes)
        if outcome.obstacle and not outcome.obstacle.transient
    ]
    freed = [outcomes[at].job.model_copy(update={"constraints": ()}) for at in stuck]
    for at, outcome in zip(
        stuck, run_jobs(freed, settings.jobs, progress, strict_extras=False), strict=True
    ):
        outcomes[at] = outcome
        if outcome.record:
            notes.append(
                f"{outcome.job.session} does not install with its environment's other pins, "
                "so it was seen without them."
            )
    return [
        (package, [o for o in outcomes if o.job.name == package.name])
        for package in packages
        if package.name in jobs
    ]


def _job(package: PackageConfig, side: Listing, settings: Settings) -> Job:
    pinned = package.model_copy(
        update={
            "requirement": f"{package.name}[{','.join(package.extras)}]=={side.pins[package.name]}"
        }
    )
    python = (
        (interpreter_for(side, settings).minor,) if side.python else settings.options.python[:1]
    )
    options = settings.options.model_copy(update={"python": python, "as_of": "now"})
    store = settings.cache / "drift" / hashlib.sha256(package.name.encode()).hexdigest()[:16]
    settings = dataclasses.replace(settings, options=options, store=store)
    job = plan(pinned, choose_releases(pinned, settings, fresh_for=JUST_LISTED)[-1:], settings)[0]
    return job.model_copy(
        update={
            "constraints": tuple(
                f"{name}=={version}" for name, version in sorted(side.pins.items())
            )
        }
    )


class Evidence:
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
                    f"{outcome.job.session} was not compared. {outcome.obstacle.error}"
                )
                return
        old, new = (Store(outcome.job.store).load(outcome.job.slot) for outcome in outcomes)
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
