"""The answer to `apiwitness drift`."""

import dataclasses
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from reconcile.snapshot import Snapshot

from ..check.code import CodeExaminer
from ..check.flow.codebase import Codebase, read_codebase
from ..config.models import PackageConfig
from ..config.project import declared_requirements
from ..config.settings import Settings
from ..diff.accepted import apply_accepted
from ..diff.headline import headline
from ..errors import InputError
from ..listings.models import Listing
from ..listings.reading import STANDARD_INPUT, interpreter_for, read_listing
from ..matrix.jobs import Job, Outcome
from ..matrix.planning import choose_releases, plan
from ..matrix.running import run_jobs
from ..progress import Progress
from ..report.claims import show_result
from ..report.evidence import Examined, gather_findings
from ..store.derived import comparison_of
from ..store.folder import Store
from .models import Difference, Drift, PackageChange, ProbeDifference, Relevance, Side
from .ranking import rank_differences, truly_requested

MOST_COMPARED = 8
PROJECT_SIGNS = (
    "*.py",
    "*.ipynb",
    "pyproject.toml",
    "apiwitness.toml",
    "requirements*.txt",
    "setup.cfg",
    ".git",
)


def drift(
    a: str,
    b: str,
    settings: Settings,
    requirements: Sequence[str] = (),
    progress: Progress | None = None,
    piped: bytes = b"",
) -> Drift:
    """`requirements` are those of `--for`; `piped` stands for a side given as `-`."""
    if a == b == STANDARD_INPUT:
        raise InputError("Only one side can come from standard input. Save the other to a file.")
    progress = progress or Progress()
    asked = settings.wanted_packages(requirements)
    with progress.phase("Reading", 2):
        sides = []
        for argument in (a, b):
            with progress.step(argument):
                sides.append(read_listing(argument, asked, settings, piped))
    first, second = sides
    codebase = _read_code(settings)
    relevant: dict[Relevance, Collection[str]] = {
        "asked for": {package.name for package in asked},
        "imported": _imported(codebase, first.pins.keys() | second.pins.keys(), settings),
        "declared": declared_requirements(settings.project).keys(),
        "requested": truly_requested(first) | truly_requested(second),
    }
    differences = rank_differences(first, second, relevant)
    likely = [d for d in differences if d.relevance != "indirect" and d.a and d.b]
    by_name = {package.name: package for package in asked}
    # The package that was asked for may behave differently through its dependencies alone.
    same = [
        name
        for name in by_name
        if differences and name in first.pins and first.pins[name] == second.pins.get(name)
    ]
    compared = [
        by_name.get(name) or settings.package(name)
        for name in (*(d.name for d in likely[:MOST_COMPARED]), *same)
    ]
    evidence = _Evidence(settings, codebase)
    for package, outcomes in _take_snapshots(compared, sides, settings, progress, evidence.notes):
        evidence.add(package, outcomes)
    if len(likely) > MOST_COMPARED:
        evidence.notes.append(
            f"Only the first {MOST_COMPARED} packages were compared. Name another with --for."
        )
    minors = {".".join(side.python.split(".")[:2]) for side in sides if side.python}
    suspects = (
        likely or [difference for difference in differences if difference.a and difference.b][:3]
    )
    return Drift(
        a=Side.of(first),
        b=Side.of(second),
        python_differs=len(minors) > 1,
        packages=tuple(
            d.model_copy(update={"key_differences": evidence.headlines.get(d.name)})
            for d in differences
        ),
        pins=tuple(f"{d.name}=={d.a}" for d in suspects),
        commands=_commands(suspects, b, requirements) if differences else (),
        unanswered=any(package.name not in evidence.headlines for package in compared)
        and not evidence.fields["import_failures"],
        notes=tuple(evidence.notes),
        **evidence.fields,
    )


def _read_code(settings: Settings) -> Codebase:
    project = settings.project
    is_project = project != Path.home() and any(
        next(project.glob(sign), None) for sign in PROJECT_SIGNS
    )
    paths = [Path(path) for path in settings.options.paths] or ([project] if is_project else [])
    return read_codebase(paths, project, with_documents=False)


def _imported(codebase: Codebase, installed: Collection[str], settings: Settings) -> set[str]:
    tops = {module.partition(".")[0] for module in codebase.modules}
    names = {canonicalize_name(top) for top in tops if top}
    alike = {form.format(name) for name in names for form in ("{}", "py{}", "python-{}")}
    known = {
        record.name
        for record in Store(settings.store).records().values()
        if tops.intersection(record.roots)
    }
    return (alike | known).intersection(installed)


def _take_snapshots(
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
    settings = dataclasses.replace(settings, options=options, store=settings.cache / "drift")
    job = plan(pinned, choose_releases(pinned, settings, fresh_for=60)[-1:], settings)[0]
    return job.model_copy(
        update={
            "constraints": tuple(
                f"{name}=={version}" for name, version in sorted(side.pins.items())
            )
        }
    )


class _Evidence:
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
        if any(side.record.error and not side.record.own_day for side in (old, new)):
            return
        comparison = comparison_of(old, new, package.event_bases, self._settings.cache)
        changes, _ = apply_accepted(
            comparison, package.accepted, old.record.version, new.record.version
        )
        used = {question.reference.dotted() or "" for question in self._codebase.questions}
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


def _commands(suspects: list[Difference], b: str, requirements: Sequence[str]) -> tuple[str, ...]:
    reproduce = [
        "apiwitness",
        "reproduce",
        b,
        "--into",
        ".venv-b",
        *(f"--for={text}" for text in requirements),
    ]
    install = ["pip", "install", *(f"{d.name}=={d.b}" for d in suspects)]
    return tuple(map(shlex.join, [install, reproduce] if suspects else [reproduce]))
