"""The versions on the two sides of a bisection, and the search for a side that works."""

import contextlib
import copy
import functools
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain, zip_longest
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from ...environments.installer import Lock, lock_nearest
from ...environments.releases import JUST_LISTED, ListedRelease, find_releases
from ...environments.uv import InstallError
from ...manifests.config.models import fixed_time
from ...manifests.config.settings import Settings
from ...snapshots.matrix.jobs import Job, resolve
from ...support.cache import workspace
from ...support.errors import ApiwitnessError, CouldNotFindOut
from ...support.search import steps_back

NEAR_ENOUGH = timedelta(days=1)
DAYS_BACK = (0, 45, 180, 400, 800, 1600)

Versions = dict[str, str]


class Candidate(NamedTuple):
    """An environment that may work."""

    label: str
    versions: Versions
    day: datetime | None = None
    """Set if it stands in for that of the release's upload date, which does not install here."""


class Sides:
    """Resolves the sides. What a side has wins over the ranges of the requirements."""

    def __init__(self, job: Job, lines: Sequence[str], settings: Settings) -> None:
        """`lines` are the requirements, with their ranges."""
        self._job = job
        self._settings = settings
        self._declared = [Requirement(line) for line in lines]
        self._others: list[str] = []
        self._releases = functools.cache(self._list)

    @property
    def requirements(self) -> list[str]:
        """What every trial installs. The ranges are left off, since a side may lie outside them."""
        return [*map(_without_range, self._declared), *self._others]

    def adopt(self, pins: Mapping[str, str]) -> tuple[str, ...]:
        """Install these too, which the command may need. Returns those that have no wheel.

        What the requirements bring is not asked for by name, so it can go when they drop it.
        """
        if not pins:
            return ()
        with _installing("An environment that was given"):
            others = sorted(pins.keys() - self._resolve(self.requirements, pins).keys())
            with workspace(self._job.cache) as folder:
                resolver = self._job.resolver(folder)
                left_out = lock_nearest(resolver, others, pins).left_out if others else ()
        self._others = [name for name in others if name not in left_out]
        return left_out

    def completed(self, pins: Mapping[str, str], label: str, rest: Versions) -> Versions:
        """A side's pins, with what they lack taken from `rest`, else as an installer would."""
        known = {**rest, **pins}
        lines = [_without_range(r) if _name(r) in known else str(r) for r in self._declared]
        with _installing(label):
            return self._resolve([*lines, *self._others], known)

    def as_of(self, moment: datetime, label: str, rest: Versions) -> Versions:
        """The newest releases at that time, up to those that the ranges give today.

        Test tools stay as they are in `rest`, since an old one seldom runs on a new Python.
        """
        ranged = [_name(requirement) for requirement in self._declared if requirement.specifier]
        today: Versions = {}
        with contextlib.suppress(InstallError):
            today = self._resolve(list(map(str, self._declared))) if ranged else {}
        with _installing(label):
            return self._then(moment, {name: today[name] for name in ranged if name in today}, rest)

    def earlier(self, bad: Versions, suspects: Sequence[str]) -> Iterator[Candidate]:
        """Environments that came before the bad one, the likeliest to work first.

        The first suspect goes back alone, by turns with the whole environment, which finds a
        culprit that nothing points to, and several at once. Then each other suspect goes back.
        """
        yield from self._at_upload(bad)
        first, *others = [self._alone(name, bad) for name in suspects] or [iter(())]
        for group in ([first, self._together(bad, suspects)], others):
            yield from filter(None, chain.from_iterable(zip_longest(*group)))

    def _alone(self, name: str, bad: Versions) -> Iterator[Candidate]:
        for version in self._steps(name, bad):
            with _unless_uninstallable():
                versions = self._resolve(self.requirements, bad, [f"{name}=={version}"])
                yield Candidate(f"{name} {version}", versions)

    def _together(self, bad: Versions, suspects: Sequence[str]) -> Iterator[Candidate]:
        """By date or, where the index has none, by the same step of each package."""
        dates = (
            release.uploaded()
            for name in suspects
            for release in self._releases(name)
            if release.version == Version(bad[name])
        )
        if start := next(filter(None, dates), None):
            for moment in (start - timedelta(days=days, seconds=1) for days in DAYS_BACK):
                with _unless_uninstallable():
                    yield Candidate(f"as of {moment:%Y-%m-%d}", self._then(moment, bad, bad))
            return
        steps = {name: self._steps(name, bad) for name in bad if not is_test_tool(name)}
        for at in range(max(map(len, steps.values()), default=0)):
            back = {name: str(line[: at + 1][-1]) for name, line in steps.items() if line}
            with _unless_uninstallable():
                yield Candidate("earlier releases", self._resolve(self.requirements, bad | back))

    def _at_upload(self, bad: Versions) -> Iterator[Candidate]:
        """The package with the dependencies of its upload date.

        That day may have had no wheels for this Python. Then they are those of the first that had.
        """
        job, day = self._job, None
        if job.uploaded is None:
            return
        if (lock := self._package_as_of("release")) is None:
            early, day = job.uploaded, fixed_time(job.wanted.as_of) or datetime.now(UTC)
            if (lock := self._package_as_of(day.isoformat())) is None:
                return
            while day - early > NEAR_ENOUGH:
                middle = (early + (day - early) / 2).replace(microsecond=0)
                if found := self._package_as_of(middle.isoformat()):
                    lock, day = found, middle
                else:
                    early = middle
        with _unless_uninstallable():
            yield Candidate("the upload date", self._holding(lock.versions, bad), day)

    def _package_as_of(self, time: str) -> Lock | None:
        job = self._job
        with workspace(job.cache) as folder, _unless_uninstallable():
            return resolve(job.asking(additions=(), as_of=time), job.resolver(folder))
        return None

    def _then(self, moment: datetime, most: Versions, rest: Versions) -> Versions:
        """The environment at that time, with no package past its version in `most`."""
        caps = [f"{name}<={Version(version).public}" for name, version in most.items()]
        needed = [_without_range(r) for r in self._declared if not is_test_tool(_name(r))]
        others = [name for name in self._others if not is_test_tool(name)]
        if others:  # some may not have existed yet
            with _unless_uninstallable():
                return self._holding(self._resolve([*needed, *others], {}, caps, moment), rest)
        return self._holding(self._resolve(needed, {}, caps, moment), rest)

    def _holding(self, held: Versions, rest: Versions) -> Versions:
        """A whole environment, in which `rest` gives way to `held` where the two disagree."""
        with _unless_uninstallable():
            return self._resolve(self.requirements, rest, list(map("==".join, held.items())))
        return self._resolve(self.requirements, rest | held)

    def _resolve(
        self,
        requirements: Sequence[str],
        preferred: Mapping[str, str] = {},
        constraints: Sequence[str] = (),
        moment: datetime | None = None,
    ) -> Versions:
        job = self._job
        with workspace(job.cache) as folder:
            cutoff = moment or fixed_time(job.wanted.as_of)
            return job.resolver(folder).versions(requirements, cutoff, constraints, preferred)

    def _steps(self, name: str, bad: Versions) -> list[Version]:
        python, builds = self._job.interpreter, self._job.sources.allow_builds
        usable = [
            release.version
            for release in self._releases(name)
            if not (release.yanked or release.version.is_prerelease)
            and release.allows(python.version)
            and (builds or release.wheels_for(python.minor))
        ]
        return steps_back(usable, Version(bad[name]))

    def _list(self, name: str) -> list[ListedRelease]:
        with contextlib.suppress(ApiwitnessError):  # it comes from a folder or a URL
            return find_releases(name, self._settings, JUST_LISTED)
        return []


def declared_names(lines: Collection[str]) -> list[str]:
    """The packages that these requirements ask for, but for the test tools."""
    return [name for name in map(_name, map(Requirement, lines)) if not is_test_tool(name)]


def is_test_tool(name: str) -> bool:
    """Whether a package is pytest or one of its plugins, which stay as they are in a search."""
    return name.partition("-")[0] == "pytest"


def _name(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)


def _without_range(requirement: Requirement) -> str:
    bare = copy.copy(requirement)
    bare.specifier = SpecifierSet()
    return str(bare)


@contextlib.contextmanager
def _installing(label: str) -> Iterator[None]:
    try:
        yield
    except InstallError as error:
        raise CouldNotFindOut(f"{label} cannot be installed. {error}") from error


@contextlib.contextmanager
def _unless_uninstallable() -> Iterator[None]:
    """Pass over an environment that cannot be had. A network's failure says nothing of that."""
    try:
        yield
    except InstallError as error:
        if error.transient:
            raise CouldNotFindOut(f"{error} Run the same command again.") from error
