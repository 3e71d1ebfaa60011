"""The answer to `apiwitness bisect`."""

import contextlib
import dataclasses
from collections.abc import Mapping

from packaging.version import Version

from reconcile.changes.models import Change
from reconcile.symbols import Frozen

from ..config.models import PackageConfig, fixed_time
from ..config.settings import Settings
from ..drift.models import Side
from ..drift.ranking import distance, truly_requested
from ..errors import CouldNotFindOut, InputError
from ..listings.models import Listing
from ..listings.reading import STANDARD_INPUT, interpreter_for, read_listing
from ..matrix.installer import InstallError, resolve
from ..matrix.jobs import Job
from ..matrix.planning import choose_releases, find_releases, plan
from ..matrix.projects import user_project
from ..progress import Progress
from ..render.words import listing
from ..workspace import workspace
from .causes import dropped_requirements, named_changes, suspects_in
from .search import Pins, Result, find_boundary, find_culprits
from .trials import Trials, Tried

# A command that fails at random would have to give the same answer this often to get past.
RUNS_AT_THE_ENDS = 3
RUNS_AT_A_BOUNDARY = 2


class Culprit(Frozen):
    name: str
    last_good: str
    first_bad: str
    skipped: tuple[str, ...]
    """Releases between the two that could not be installed; any of them may be the first bad."""
    symptom: str
    stopped_requiring: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()


class Bisection(Frozen):
    requirement: str
    command: str | None
    culprits: tuple[Culprit, ...]
    pins: tuple[str, ...]
    """The command passed with these, and failed with any one of the culprits left unpinned."""
    trials: int
    resumed: int
    environments: tuple[Side, ...]


def bisect(
    requirement: str,
    settings: Settings,
    good: str | None = None,
    bad: str | None = None,
    command: str | None = None,
    progress: Progress | None = None,
    piped: bytes = b"",
) -> Bisection:
    if good == bad == STANDARD_INPUT:
        raise InputError("Only one end can come from standard input. Save the other to a file.")
    progress = progress or Progress()
    package = settings.package(requirement)
    ends = [read_listing(end, [package], settings, piped) if end else None for end in (good, bad)]
    job = _job(package, ends[1] or ends[0], settings)
    good_pins = ends[0].pins if ends[0] else _own_day(job)
    with user_project(settings, progress) if command else contextlib.nullcontext() as project:
        requirements = [package.requirement, *package.additions, *_shared_tools(*ends)]
        requirements += (
            project.requirements_beside(package.name, command) if project and command else []
        )
        trials = Trials(job, requirements, command, project, progress)
        with progress.phase("Trial", None):
            search = _Search(trials, good_pins, ends[1].pins if ends[1] else {}, settings)
            culprits, pins = search.run()
    trials.forget()
    return Bisection(
        requirement=package.requirement,
        command=command,
        culprits=tuple(_explained(culprit, settings, progress) for culprit in culprits),
        pins=tuple(pins),
        trials=trials.count,
        resumed=trials.resumed,
        environments=tuple(Side.of(end) for end in ends if end),
    )


def _job(package: PackageConfig, given: Listing | None, settings: Settings) -> Job:
    if given and given.python:
        options = settings.options.model_copy(
            update={"python": (interpreter_for(given, settings).minor,)}
        )
        settings = dataclasses.replace(settings, options=options)
    job = plan(package, choose_releases(package, settings)[-1:], settings)[0]
    if job.obstacle:
        raise CouldNotFindOut(f"{job.session} cannot be installed. {job.obstacle.error}")
    return job


def _own_day(job: Job) -> dict[str, str]:
    if job.uploaded is None:
        raise InputError(
            f"The upload time of {job.session} is not known. "
            "Give an environment that works with --good."
        )
    with workspace(job.cache) as folder:
        try:
            lock = resolve(job.model_copy(update={"additions": ()}), folder, own_day=True)
        except InstallError as error:
            raise CouldNotFindOut(
                f"{job.session} does not resolve as of its own day; give --good. {error}"
            ) from error
    return {pin.name: pin.version for pin in lock.pins}


def _shared_tools(good: Listing | None, bad: Listing | None) -> list[str]:
    """What both given environments hold is installed, though the package may not need it."""
    if good and bad:
        return sorted(good.pins.keys() & bad.pins.keys())
    given = good or bad
    return sorted(truly_requested(given) & given.pins.keys()) if given else []


class _Search:
    def __init__(
        self,
        trials: Trials,
        good_pins: Mapping[str, str],
        bad_pins: Mapping[str, str],
        settings: Settings,
    ) -> None:
        self._trials = trials
        self._settings = settings
        self._bad = self._check_end("bad", bad_pins, should_pass=False)
        self._good = self._check_end("good", good_pins, should_pass=True)
        # What only the good environment has comes back in its old version, if a pin brings it.
        self._preferred = {**self._good.versions, **self._bad.versions}

    def _check_end(self, name: str, pins: Mapping[str, str], should_pass: bool) -> Tried:
        tried = self._trials.run([], pins, f"the {name} end", RUNS_AT_THE_ENDS)
        if tried.error:
            raise CouldNotFindOut(f"The {name} environment cannot be installed. {tried.error}")
        if tried.passes[0] != should_pass:
            self._trials.forget()
            raise CouldNotFindOut(
                f"The command fails in the good environment too: {tried.symptom}. "
                "Give one in which it works with --good."
                if should_pass
                else "The command passes in the bad environment, so there is nothing to find. "
                "Give one in which it fails with --bad, or another --command."
            )
        return tried

    def run(self) -> tuple[list[Culprit], list[str]]:
        good, bad = self._good.versions, self._bad.versions
        differing = sorted(
            (name for name in good if bad.get(name, good[name]) != good[name]),
            key=lambda name: (distance(good[name], bad[name]), name),
        )
        names = find_culprits({name: good[name] for name in differing}, self._trial)
        if not names:
            self._trials.forget()
            lone = listing(sorted(good.keys() ^ bad.keys()), 8)
            raise CouldNotFindOut(
                "Pinning back every package that differs does not mend the command. "
                + (f"Look at what only one end has: {lone}." if lone else "It may be flaky.")
            )
        culprits = [
            self._locate(name, {other: good[other] for other in names if other != name})
            for name in names
        ]
        ranges = [_as_range(culprit) for culprit in culprits]
        exact = [f"{name}=={good[name]}" for name in names]
        for pins in (ranges, exact):
            if all(
                self._trials.run(pins, self._preferred, "the pins", RUNS_AT_A_BOUNDARY).passes
                or [False]
            ):
                break
        return culprits, pins

    def _locate(self, name: str, others: Pins) -> Culprit:
        boundary = find_boundary(name, self._versions(name), others, self._trial)
        # The bad version is left unpinned, as it was when the culprits were singled out.
        at_first_bad = (
            {} if boundary.first_bad == self._bad.versions[name] else {name: boundary.first_bad}
        )
        before = self._try({**others, name: boundary.last_good}, RUNS_AT_A_BOUNDARY)
        after = self._try({**others, **at_first_bad}, RUNS_AT_A_BOUNDARY)
        return Culprit(
            name=name,
            **boundary._asdict(),
            symptom=after.symptom,
            stopped_requiring=tuple(dropped_requirements(name, before, after)),
        )

    def _versions(self, name: str) -> list[str]:
        good, bad = Version(self._good.versions[name]), Version(self._bad.versions[name])
        cutoff = fixed_time(self._settings.options.as_of)
        between = [
            release.version
            for release in find_releases(name, self._settings)
            if min(good, bad) < release.version < max(good, bad)
            and not (release.yanked or release.version.is_prerelease)
            and not (cutoff and (release.uploaded() or cutoff) > cutoff)
        ]
        return [
            self._good.versions[name],
            *map(str, sorted(between, reverse=bad < good)),
            self._bad.versions[name],
        ]

    def _try(self, pins: Pins, times: int = 1) -> Tried:
        constraints = [f"{name}=={version}" for name, version in pins.items()]
        return self._trials.run(
            constraints, self._preferred, listing(reversed(constraints), 3) or "no pins", times
        )

    def _trial(self, pins: Pins) -> Result:
        tried = self._try(pins)
        if tried.error:
            return Result("uninstallable")
        moved = frozenset(
            name
            for name, version in tried.versions.items()
            if self._bad.versions.get(name, version) != version
        )
        return Result(
            "passes" if tried.passes[0] else "fails",
            tried.symptom,
            suspects_in(tried, self._good),
            moved,
        )


def _as_range(culprit: Culprit) -> str:
    if Version(culprit.first_bad) < Version(culprit.last_good):
        return f"{culprit.name}>={culprit.last_good}"
    is_plain = not culprit.skipped and Version(culprit.first_bad).base_version == culprit.first_bad
    return (
        f"{culprit.name}<{culprit.first_bad}"
        if is_plain
        else f"{culprit.name}<={culprit.last_good}"
    )


def _explained(culprit: Culprit, settings: Settings, progress: Progress) -> Culprit:
    if culprit.stopped_requiring:
        return culprit
    alone = dataclasses.replace(settings, additions=())
    changes = named_changes(
        culprit.name, culprit.last_good, culprit.first_bad, culprit.symptom, alone, progress
    )
    return culprit.model_copy(update={"changes": tuple(changes)})
