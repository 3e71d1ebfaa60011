"""`apiwitness bisect`: which releases broke a command, and the pins that fix it."""

import contextlib
import dataclasses
import re
from datetime import UTC, datetime, timedelta

from packaging.version import Version

from reconcile.changes.models import Change
from reconcile.symbols import Frozen

from ...environments.installer import Lock
from ...environments.project import user_project
from ...environments.specs.models import EnvironmentSpec, Side, side_notes, truly_requested
from ...environments.specs.reading import interpreter_for, read_spec, refuse_two_pipes
from ...environments.uv import InstallError
from ...manifests.config.models import PackageConfig, fixed_time
from ...manifests.config.settings import Settings
from ...manifests.origins import Origins
from ...output.changes import change_lines
from ...output.document import Bullets, Code, Document, Heading, Paragraph, section, words_for
from ...repair.advice import advise_from, change_with
from ...snapshots.histories import Histories
from ...snapshots.loader import SnapshotLoader
from ...snapshots.matrix.jobs import Job, Outcome, resolve
from ...snapshots.route import Snapshots
from ...snapshots.store.derived import comparison_of
from ...support.cache import workspace
from ...support.errors import ApiwitnessError, CouldNotFindOut, InputError
from ...support.progress import Progress
from ...support.words import code, count, listing
from .culprits import Culprit, CulpritSearch
from .trials import Trials

NEAR_ENOUGH = timedelta(days=1)
MOST_CHANGES = 3


class Bisection(Frozen):
    """The culprits, and the pins that make the command pass again."""

    requirement: str
    command: str | None
    culprits: tuple[Culprit, ...]
    pins: tuple[str, ...]
    """The command passed with these, and failed with any one of the culprits left unpinned."""
    trials: int
    resumed: int
    environments: tuple[Side, ...]
    good_as_of: datetime | None = None
    """The time of the good side, if the release's upload date had nothing that installs here."""


def bisect(
    requirement: str,
    settings: Settings,
    good: str | None,
    bad: str | None,
    command: str | None,
    progress: Progress,
    piped: bytes,
) -> Bisection:
    """Find the releases that make a command fail, between a good environment and a bad one."""
    refuse_two_pipes(good, bad)
    package = settings.package(requirement)
    sides = [read_spec(side, [package], settings, piped) if side else None for side in (good, bad)]
    settings = _with_origins(settings, *sides)
    job = _job(package, sides[1] or sides[0], settings, progress)
    good_pins, good_day = (sides[0].pins, None) if sides[0] else _earliest_environment(job)
    with user_project(settings, progress) if command else contextlib.nullcontext() as project:
        requirements = [package.requirement, *package.additions, *_shared_tools(*sides)]
        requirements += (
            project.requirements_beside(package.name, command) if project and command else []
        )
        job = job.beside(project) if project else job
        trials = Trials(job, requirements, command, project, progress)
        with progress.phase("Trial", None):
            search = CulpritSearch(trials, good_pins, sides[1].pins if sides[1] else {}, settings)
            culprits, pins = search.run()
    trials.forget()
    return Bisection(
        requirement=package.requirement,
        command=command,
        culprits=tuple(_explained(culprit, settings, progress) for culprit in culprits),
        pins=tuple(pins),
        trials=trials.count,
        resumed=trials.resumed,
        environments=tuple(Side.of(side) for side in sides if side),
        good_as_of=good_day,
    )


def _with_origins(
    settings: Settings, good: EnvironmentSpec | None, bad: EnvironmentSpec | None
) -> Settings:
    origins = (bad.origins if bad else Origins()).over(good.origins if good else Origins())
    return dataclasses.replace(settings, origins=origins)


def _job(
    package: PackageConfig, given: EnvironmentSpec | None, settings: Settings, progress: Progress
) -> Job:
    snapshots = Snapshots(dataclasses.replace(settings, site=None), progress)
    wanted = snapshots.want_newest(package)
    if given and given.python:
        wanted = wanted.model_copy(update={"python": interpreter_for(given, settings).minor})
    job = snapshots.job(wanted)
    if isinstance(job, Outcome):
        raise CouldNotFindOut(f"{wanted.label} cannot be installed. {job.reason}")
    return job


def _shared_tools(good: EnvironmentSpec | None, bad: EnvironmentSpec | None) -> list[str]:
    """What both given environments hold is installed, though the package may not need it."""
    if good and bad:
        return sorted(good.pins.keys() & bad.pins.keys())
    given = good or bad
    return sorted(truly_requested(given) & given.pins.keys()) if given else []


def _earliest_environment(job: Job) -> tuple[dict[str, str], datetime | None]:
    """The dependencies on the release's upload date.

    That day may have had no wheels for this Python. Then they are those of the first day that had,
    which is returned too.
    """
    if job.uploaded is None:
        raise InputError(
            f"The upload date of {job.wanted.label} is not known. "
            "Give an environment that works with --good."
        )
    at_upload = _as_of(job, "release")
    if isinstance(at_upload, Lock):
        return at_upload.versions, None
    early, late = job.uploaded, fixed_time(job.wanted.as_of) or datetime.now(UTC)
    lock = _as_of(job, late.isoformat())
    if not isinstance(lock, Lock):
        raise CouldNotFindOut(
            f"{job.wanted.label} does not resolve as of its upload date, nor later; "
            f"give --good, or another --python. {at_upload}"
        )
    while late - early > NEAR_ENOUGH:
        middle = (early + (late - early) / 2).replace(microsecond=0)
        if isinstance(found := _as_of(job, middle.isoformat()), Lock):
            lock, late = found, middle
        else:
            early = middle
    return lock.versions, late


def _as_of(job: Job, time: str) -> Lock | InstallError:
    with workspace(job.cache) as folder:
        try:
            return resolve(job.asking(additions=(), as_of=time), job.resolver(folder))
        except InstallError as error:
            if error.transient:
                raise CouldNotFindOut(f"{error} Run the same command again.") from error
            return error


def _explained(culprit: Culprit, settings: Settings, progress: Progress) -> Culprit:
    """The culprit, with its changes to a name or parameter that the error quotes."""
    quoted = set(re.findall(r"(?<=['\"`])[\w.]+(?=['\"`])", culprit.symptom))
    if culprit.stopped_requiring or not quoted:
        return culprit
    try:
        changes = _changes(culprit, quoted, dataclasses.replace(settings, additions=()), progress)
    except ApiwitnessError:  # the culprit stands without its explanation
        return culprit
    return culprit.model_copy(update={"changes": tuple(changes)})


def _changes(
    culprit: Culprit, quoted: set[str], settings: Settings, progress: Progress
) -> list[Change]:
    loader = SnapshotLoader(Snapshots(settings, progress), settings)
    package, versions = settings.package(culprit.name), (culprit.last_good, culprit.first_bad)
    old, new = (loader.load(culprit.name, version) for version in versions)
    named = [
        change
        for change in comparison_of(old, new, package.event_bases, settings.cache).changes
        if change.severity != "safe"
        and quoted.intersection(
            [change.parameter] if change.parameter else [change.path, change.path.split(".")[-1]]
        )
    ]
    words = set(re.findall(r"\w+", culprit.symptom))
    shared = [len(words.intersection(change.path.split("."))) for change in named]
    closest = [c for c, n in zip(named, shared, strict=True) if n == max(shared)][:MOST_CHANGES]
    if Version(culprit.first_bad) < Version(culprit.last_good):  # going back, nothing was replaced
        return closest
    histories = Histories(loader, installs=False)
    return [
        change_with(change, lambda path, keyword: advise_from(histories, path, new, [old], keyword))
        for change in closest
    ]


@words_for.register
def describe_bisection(result: Bisection, brief: bool) -> Document:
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
