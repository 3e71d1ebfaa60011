"""Get a snapshot that shows a release's API, even of a release that is too old to install as it is.

There is one order of fallbacks:

1. On the preferred Python or, if the release does not support that, on the nearest that it does.
2. On the oldest Python that it supports, with the dependencies of its upload date.
3. Only where the caller asks for `stand_ins`: another release nearby.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta

from packaging.version import Version

from reconcile.snapshot import Snapshot

from ..environments.distribution import Distribution, Links
from ..environments.interpreters import Interpreter, find_interpreter, interpreters_by_nearness
from ..environments.releases import ListedRelease
from ..environments.uv import InstallError
from ..manifests.config.models import fixed_time
from ..manifests.config.settings import Settings
from ..support.errors import ApiwitnessError, CouldNotFindOut
from ..support.files import decode
from ..support.parallel import TimeBudget
from .matrix.jobs import Job, Outcome, unpacked
from .route import Snapshots
from .sources import source_of
from .store.derived import remembered
from .store.key import SnapshotKey

A_YEAR = timedelta(days=365)


class SnapshotLoader:
    """Gets usable snapshots, and lists the releases that there were as of `--as-of`."""

    def __init__(self, snapshots: Snapshots, settings: Settings) -> None:
        self.snapshots = snapshots
        self.settings = settings
        self.cutoff = fixed_time(settings.options.as_of)
        self.budget = TimeBudget(settings.options.limits.history_seconds)
        """For all that is fetched in search of a name's history."""
        self._listed: dict[str, dict[Version, ListedRelease]] = {}
        self._loaded: dict[tuple[str, str], Snapshot | str] = {}

    def listed(self, name: str) -> dict[Version, ListedRelease]:
        """All of a package's releases, in version order. It is empty if they cannot be listed."""
        if name not in self._listed:
            self._listed[name] = {}
            with contextlib.suppress(ApiwitnessError):
                self._listed[name] = {r.version: r for r in self.snapshots.releases(name)}
        return self._listed[name]

    def is_offered(self, release: ListedRelease) -> bool:
        """Whether an installer would consider it: it is final, not yanked, and out in time."""
        uploaded = release.uploaded()
        is_late = self.cutoff and uploaded and uploaded > self.cutoff
        return not (is_late or release.yanked or release.version.is_prerelease)

    def offered(self, name: str) -> list[Version] | None:
        """The versions that an installer would consider, or None if some may be missing.

        A site lists only what it publishes. Offline, a release without files is only a stored one.
        """
        listed = self.listed(name).values()
        is_whole = not source_of(name).is_indexed or all(release.files for release in listed)
        if not listed or not is_whole or self.settings.site:
            return None
        return [release.version for release in listed if self.is_offered(release)]

    def want(self, requirement: str, version: Version | str) -> SnapshotKey:
        """One release with its configured extras and set-up, and without probes."""
        package = self.settings.package(requirement).model_copy(update={"probes": ()})
        wanted = self.snapshots.want(package, [Version(str(version))])[0]
        return wanted.model_copy(update={"suffix": ""})

    def load(
        self,
        name: str,
        version: Version | str,
        python: str | None = None,
        reach: Iterable[str] | None = None,
    ) -> Snapshot:
        """A release's API, on that Python if it can be. Raises `CouldNotFindOut` with the cause.

        With a `reach`, it may start with only the modules along those paths.
        """
        if (key := (name, str(version))) not in self._loaded:
            wanted = self.want(name, version)
            wanted = wanted if reach is None else self.snapshots.reaching(wanted, reach)
            [outcome] = self.get([wanted], python)
            error = outcome.record.error if outcome.record else outcome.reason
            self._loaded[key] = outcome.load() if outcome.has_api else error or ""
        if isinstance(loaded := self._loaded[key], str):
            raise CouldNotFindOut(f"{name} {version} could not be seen. {loaded}")
        return loaded

    def sources(self, name: str, version: Version | str) -> dict[str, str]:
        """The text of each module of a release, which is neither run nor given its dependencies.

        Raises `CouldNotFindOut` if it cannot be had.
        """
        with self._unpacked(name, version) as wheel:
            return {
                module: decode((wheel.site / file).read_bytes(), file, "replace")
                for module, files in wheel.modules.items()
                if (file := files.get("source") or files.get("stub"))
            }

    def links(self, name: str, version: Version | str) -> Links:
        """Those that a release's metadata gives. Raises `CouldNotFindOut`."""

        def read() -> Links:
            with self._unpacked(name, version) as wheel:
                return wheel.links

        asked = name, str(version), self.snapshots.sources.origin_of(name)
        return remembered(Links, asked, read, self.settings.cache)

    @contextlib.contextmanager
    def _unpacked(self, name: str, version: Version | str) -> Iterator[Distribution]:
        wanted, label = self.want(name, version), f"{name} {version}"
        job = self.snapshots.job(wanted)
        if not isinstance(job, Job):  # its source reads the same under any Python
            job = self.snapshots.job(wanted.model_copy(update={"python": None}))
        if not isinstance(job, Job):
            raise CouldNotFindOut(f"{label} could not be read. {job.reason}")
        progress = self.snapshots.progress
        try:
            with progress.phase("Reading", 1), progress.step(label), unpacked(job) as wheel:
                yield wheel
        except InstallError as error:
            raise CouldNotFindOut(f"{label} could not be read. {error}") from error

    def get(
        self,
        wanted: Sequence[SnapshotKey],
        python: str | None = None,
        accept: Callable[[Outcome], bool] = lambda outcome: outcome.has_api,
        strict_extras: bool = False,
    ) -> list[Outcome]:
        """For each, the first outcome that is accepted, or else the failure that says most.

        `python` is only preferred, while a request's own Python is kept. An outcome that comes from
        the second fallback has a note that says so. A failure of the network ends the attempts.
        """
        waiting = {at: self.attempts(one, python) for at, one in enumerate(wanted)}
        best: dict[int, Outcome] = {}
        while step := {at: one for at, rest in waiting.items() if (one := next(rest, None))}:
            outcomes = self.snapshots.get(list(step.values()), strict_extras)
            for at, outcome in zip(step, outcomes, strict=True):
                earlier = best.setdefault(at, outcome)
                if is_accepted := accept(outcome):
                    best[at] = _noted(outcome, earlier)
                elif earlier.obstacle and (outcome.record or _lacks_python(earlier)):
                    best[at] = outcome
                if is_accepted or (outcome.obstacle and outcome.obstacle.transient):
                    del waiting[at]
        return [best[at] for at in range(len(wanted))]

    def attempts(self, wanted: SnapshotKey, python: str | None = None) -> Iterator[SnapshotKey]:
        """The ways to take a snapshot, the best first. The first needs no list of releases."""
        is_preferred = python and not wanted.python and find_interpreter(python)
        first = wanted.model_copy(update={"python": python}) if is_preferred else wanted
        yield first
        if not source_of(wanted.name).is_indexed or wanted.wheel:
            return
        release = self.listed(wanted.name).get(Version(wanted.version))
        usable = self.pythons_for(wanted)
        if is_preferred and python not in usable:
            yield (first := wanted)
        if release and usable and not self.settings.site:
            oldest = min(usable, key=Version)
            own_day = {"as_of": "release", "among": None} if release.uploaded() else {}
            last = wanted.model_copy(update={"python": oldest, **own_day})
            if last != first.model_copy(update={"python": first.python or usable[0]}):
                yield last

    def pythons_for(self, wanted: SnapshotKey) -> list[str]:
        """The installed Pythons, nearest first, that the request allows and that have a wheel."""
        own = find_interpreter(wanted.python) if wanted.python else None
        if not source_of(wanted.name).is_indexed:
            return [own.minor] if own else []
        release = self.listed(wanted.name).get(Version(wanted.version))
        interpreters = filter(None, [own]) if wanted.python else interpreters_by_nearness()
        return [
            one.minor
            for one in (interpreters if release else ())
            if release and release.allows(one.version) and release.wheels_for(one.minor)
        ]

    def nearest_releases(
        self, name: str, version: str, interpreter: Interpreter
    ) -> list[ListedRelease]:
        """The releases that a Python can install, from the nearest to `version`, itself first."""
        with contextlib.suppress(ValueError):
            own, listed = Version(version), list(self.listed(name).values())
            place = sum(release.version < own for release in listed)
            return [
                release
                for _, release in sorted(enumerate(listed), key=lambda pair: abs(pair[0] - place))
                if release.version == own or self.is_offered(release)
                if release.allows(interpreter.version)
                if self.snapshots.sources.allow_builds or release.wheels_for(interpreter.minor)
            ]
        return []

    def stand_ins(
        self, name: str, version: str, target: str, interpreter: Interpreter
    ) -> list[ListedRelease]:
        """The nearest release short of `target` that installs, and one that is a year younger.

        The first may be too old to import on the oldest Python that can be had.
        """
        own, aim = Version(version), Version(target)
        usable = [
            release
            for release in self.nearest_releases(name, version, interpreter)
            if release.version == own
            or (release.version < aim if own <= aim else release.version > aim)
        ]
        first = usable[0].uploaded() if usable else None
        later = [r for r in usable if first and (r.uploaded() or first) > first + A_YEAR]
        return [*usable[:1], *later[:1]]


def _lacks_python(outcome: Outcome) -> bool:
    return outcome.obstacle is not None and outcome.obstacle.state == "no-interpreter"


def _noted(outcome: Outcome, earlier: Outcome) -> Outcome:
    if outcome is earlier or _lacks_python(earlier):
        return outcome
    wanted = outcome.wanted
    dated = ", with the dependencies of its upload date" if wanted.as_of == "release" else ""
    note = f"{wanted.name} {wanted.version} was seen on Python {wanted.python}{dated}."
    return outcome.model_copy(update={"notes": (*outcome.notes, note)})
