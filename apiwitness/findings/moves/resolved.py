"""An environment on one side of a move: its packages at exact versions, and its Python."""

import contextlib
import dataclasses
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from packaging.version import Version

from ...environments.installer import NearestLock, Resolver, lock_nearest
from ...environments.interpreters import Interpreter
from ...environments.releases import LATELY_LISTED, ListedRelease
from ...environments.specs.models import EnvironmentSpec
from ...environments.uv import InstallError
from ...manifests.config.models import fixed_time
from ...manifests.config.settings import Settings
from ...manifests.project import declared_requirements, dependencies
from ...snapshots.finder import PackageFinder
from ...snapshots.loader import SnapshotLoader
from ...snapshots.route import Snapshots
from ...support.cache import workspace
from ...support.errors import ApiwitnessError, CouldNotFindOut
from ...support.installed import PYTHON
from ...support.progress import Progress
from ...support.words import listing

FIRST_UNSEEDED = Version("3.12")


@dataclass
class ResolvedEnvironment:
    """One of two environments that are compared."""

    spec: EnvironmentSpec
    interpreter: Interpreter
    base: Settings
    progress: Progress
    moment: datetime | None = None
    """The time that it is resolved as of, if it is made from the project's declarations."""
    is_exact: bool = True
    """False if it is only our best guess at what the project ran on."""
    is_whole: bool = True
    """False if it could not be resolved, so that it may hold more than its pins."""
    left_out: set[str] = field(default_factory=set)
    """The packages that it needs, and that have no wheel."""
    _finder: tuple[dict[str, str], PackageFinder] | None = field(default=None, init=False)
    _locks: dict[object, NearestLock | InstallError] = field(default_factory=dict, init=False)

    @property
    def pins(self) -> dict[str, str]:
        """Each package's version, by name."""
        return self.spec.pins

    @property
    def is_seeded(self) -> bool:
        """Whether it may have setuptools without saying so."""
        return Version(self.interpreter.minor) < FIRST_UNSEEDED and "setuptools" not in self.pins

    @cached_property
    def settings(self) -> Settings:
        """The command's settings, with its Python and indexes."""
        own = {"python": (self.interpreter.minor,), "as_of": "now"}
        options = self.base.options.model_copy(update=own)
        return dataclasses.replace(self.base, options=options, site=None, origins=self.spec.origins)

    @cached_property
    def snapshots(self) -> Snapshots:
        """The route to its packages' snapshots."""
        return Snapshots(self.settings, self.progress, LATELY_LISTED)

    @cached_property
    def loader(self) -> SnapshotLoader:
        """Lists the releases that there were as of `--as-of`."""
        return SnapshotLoader(self.snapshots, self.base)

    @property
    def finder(self) -> PackageFinder:
        """Finds imports among its pins as they are now."""
        if self._finder is None or self._finder[0] != self.pins:
            pins, settings = dict(self.pins), self.settings
            declared = map(settings.package, declared_requirements(settings.manifest))
            finder = PackageFinder(self.snapshots, settings, pins, declared)
            self._finder = pins, finder
        return self._finder[1]

    def packages_of(self, paths: Iterable[str], optional: Collection[str] = ()) -> dict[str, str]:
        """The package of each dotted path that one of its own supplies."""
        found = self.finder.find(paths, optional).items()
        return {path: s.package for path, s in found if s.package and s.package != PYTHON}

    def lock(
        self,
        requirements: Sequence[str],
        pins: dict[str, str] | None = None,
        provided: tuple[str, ...] = (),
    ) -> NearestLock:
        """Those requirements and what they need, at its versions or the given ones."""
        return self._lock(requirements, self.pins if pins is None else pins, self.moment, provided)

    def lock_with_wheels(
        self,
        requirements: Sequence[str],
        pins: dict[str, str],
        moment: datetime | None,
        name: str = "",
        provided: tuple[str, ...] = (),
    ) -> NearestLock:
        """The same as of `moment`, with the nearest release for each dependency that has no wheel.

        `name` is the package whose dependencies they are. Wheels often follow years late, and the
        newest release would seldom suit a package of that time.
        """
        kept: dict[str, str] = {}
        try:
            first = self._lock(requirements, pins, moment, provided)
        except InstallError as error:
            if error.transient or moment is None:
                raise
        else:
            if name in first.left_out or not (first.left_out or first.unpinned):
                return first
            kept = {n: v for n, v in first.lock.versions.items() if n not in first.unpinned}
        loose = self._lock(requirements, {**pins, **kept}, None, provided) if moment else first
        others = [n for n in loose.lock.versions if n not in kept]
        meant = self._each_alone([n for n in others if n not in pins], moment)
        meant |= {n: pins[n] for n in others if n in pins}
        nearest = {
            other: str(releases[0].version)
            for other, version in meant.items()
            if (releases := self.nearest_releases(other, version))
        }
        if not nearest.items() <= loose.lock.versions.items():
            with contextlib.suppress(InstallError):
                near = self._lock(requirements, kept | nearest, None, provided)
                loose = near if len(near.unpinned) < len(nearest) else loose  # or they disagree
        moved = (n for n, version in loose.lock.versions.items() if pins.get(n) != version)
        return loose._replace(unpinned=tuple(moved))

    def nearest_releases(self, name: str, version: str) -> list[ListedRelease]:
        """The releases that its Python can install, from the nearest to `version`."""
        return self.loader.nearest_releases(name, version, self.interpreter)

    def complete(self) -> None:
        """Add what an installer would add. A version that is written down stays as it is."""
        spec = self.spec
        if spec.complete and not spec.open_requirements:
            return
        ranges = spec.open_requirements
        try:
            nearest = self.lock([*ranges, *spec.with_extras, *spec.pins])
        except InstallError as error:
            if error.transient:
                raise CouldNotFindOut(f"{spec.label} cannot be resolved. {error}") from error
            self.is_whole = False
            spec.notes.append(f"It does not resolve as a whole. {error}")
            spec.pins = {**self._each_alone(ranges), **self._for_shipping(ranges), **spec.pins}
        else:
            self.left_out.update(nearest.left_out)
            alone = self._each_alone([r for r in ranges if self._name(r) in self.left_out])
            spec.pins = {**nearest.lock.versions, **alone, **spec.pins}
        spec.open_requirements = []
        if unknown := sorted(self.left_out - {*spec.pins, *self.snapshots.sources.unfollowed}):
            spec.notes.append(f"These have no wheel, and were left out: {listing(unknown, 8)}.")

    def adopt(self, requirements: Collection[str]) -> None:
        """Pin those that it has no version of, where a release of its time meets them."""
        lacking = (line for line in requirements if self._name(line) not in self.pins)
        self.spec.pins |= self._each_alone(sorted(lacking))

    def _lock(
        self,
        requirements: Sequence[str],
        pins: dict[str, str],
        moment: datetime | None,
        provided: tuple[str, ...] = (),
    ) -> NearestLock:
        """Each draft of the code asks the same again, so answers and failures are remembered."""
        seconds = self.base.options.limits.release_seconds
        cutoff = moment or fixed_time(self.base.options.as_of)
        key = tuple(requirements), tuple(pins.items()), cutoff, provided
        if key not in self._locks:
            sources = self.snapshots.sources.model_copy(update={"provided": provided})
            with workspace(self.base.cache) as folder:
                resolver = Resolver(
                    self.interpreter, sources, folder, seconds, self.snapshots.pages
                )
                try:
                    self._locks[key] = lock_nearest(resolver, requirements, pins, cutoff)
                except InstallError as error:
                    if error.transient:
                        raise
                    self._locks[key] = error
        if isinstance(found := self._locks[key], InstallError):
            raise found
        return found

    def _for_shipping(self, ranges: Sequence[str]) -> dict[str, str]:
        """What the shipped code needs, which may resolve although extras and tools disagree."""
        shipped = dependencies(self.base.manifest, ["shipped"], self.interpreter.version)
        with contextlib.suppress(InstallError):
            if lines := [line for line in ranges if self._name(line) in shipped]:
                return self.lock(lines).lock.versions
        return {}

    def _each_alone(self, ranges: Sequence[str], moment: datetime | None = None) -> dict[str, str]:
        """The newest release in each range, by the index alone."""
        cutoff, versions = moment or self.moment or fixed_time(self.base.options.as_of), {}
        for package in map(self.base.package, ranges):
            with contextlib.suppress(ApiwitnessError, ValueError):
                versions[package.name] = str(
                    max(
                        release.version
                        for release in self.snapshots.releases(package.name)
                        if package.parsed.specifier.contains(release.version, prereleases=False)
                        if not release.yanked and release.allows(self.interpreter.version)
                        if not cutoff or (release.uploaded() or cutoff) <= cutoff
                    )
                )
        return versions

    def _name(self, requirement: str) -> str:
        return self.base.package(requirement).name
