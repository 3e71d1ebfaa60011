"""An environment at one end of an upgrade or a drift: its packages, and its Python."""

import contextlib
import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from packaging.version import Version

from ...environments.installer import Resolver
from ...environments.interpreters import Interpreter
from ...environments.lenient import NearestLock, lock_nearest
from ...environments.releases import LATELY_LISTED, ListedRelease
from ...environments.specs import EnvironmentSpec
from ...environments.uv import InstallError
from ...manifests.config.models import fixed_time
from ...manifests.config.settings import Settings
from ...snapshots.route import Snapshots
from ...support.errors import ApiwitnessError, CouldNotFindOut
from ...support.progress import Progress
from ...support.words import listing as listed
from ...support.workspace import workspace

# Until Python 3.12, `venv` put setuptools in, and no listing names it.
SEEDED, SEEDED_MODULES = "setuptools<80", frozenset({"pkg_resources", "setuptools"})
FIRST_UNSEEDED = Version("3.12")


@dataclass
class End:
    """One of two environments that are compared."""

    listing: EnvironmentSpec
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

    @property
    def pins(self) -> dict[str, str]:
        """Each package's version, by name."""
        return self.listing.pins

    @property
    def is_seeded(self) -> bool:
        """Whether it may have setuptools without saying so."""
        return Version(self.interpreter.minor) < FIRST_UNSEEDED and "setuptools" not in self.pins

    @cached_property
    def settings(self) -> Settings:
        """The command's settings, with this end's Python and indexes."""
        own = {"python": (self.interpreter.minor,), "as_of": "now"}
        options = self.base.options.model_copy(update=own)
        return dataclasses.replace(
            self.base, options=options, site=None, origins=self.listing.origins
        )

    @cached_property
    def snapshots(self) -> Snapshots:
        """The route to its packages' snapshots."""
        return Snapshots(self.settings, self.progress, LATELY_LISTED)

    def lock(
        self,
        requirements: Sequence[str],
        pins: dict[str, str] | None = None,
        provided: tuple[str, ...] = (),
    ) -> NearestLock:
        """Those requirements and what they need, at this end's versions or the given ones."""
        return self._lock(requirements, self.pins if pins is None else pins, self.moment, provided)

    def lock_with_wheels(
        self, requirements: Sequence[str], pins: dict[str, str], moment: datetime | None, name: str
    ) -> NearestLock:
        """The same as of `moment`, with the nearest release for each dependency that has no wheel.

        `name` is the package whose dependencies they are. Wheels often follow years late, and the
        newest release would seldom suit a package of that time.
        """
        kept: dict[str, str] = {}
        try:
            first = self._lock(requirements, pins, moment)
        except InstallError as error:
            if error.transient or moment is None:
                raise
        else:
            if name in first.left_out or not (first.left_out or first.unpinned):
                return first
            kept = {n: v for n, v in first.lock.versions.items() if n not in first.unpinned}
        loose = self._lock(requirements, {**pins, **kept}, None) if moment else first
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
                near = self._lock(requirements, kept | nearest, None)
                loose = near if len(near.unpinned) < len(nearest) else loose  # or they disagree
        moved = (n for n, version in loose.lock.versions.items() if pins.get(n) != version)
        return loose._replace(unpinned=tuple(moved))

    def nearest_releases(self, name: str, version: str) -> list[ListedRelease]:
        """The releases that this end's Python can install, from the nearest to `version`."""
        with contextlib.suppress(ApiwitnessError, ValueError):
            own, listed = Version(version), self.snapshots.releases(name)
            place = sum(release.version < own for release in listed)
            return [
                release
                for _, release in sorted(enumerate(listed), key=lambda pair: abs(pair[0] - place))
                if release.version == own or not (release.version.is_prerelease or release.yanked)
                if release.allows(self.interpreter.version)
                and (
                    self.snapshots.sources.allow_builds
                    or release.wheels_for(self.interpreter.minor)
                )
            ]
        return []

    def complete(self) -> None:
        """Add what an installer would add. A version that is written down stays as it is."""
        listing = self.listing
        if listing.complete and not listing.open_requirements:
            return
        ranges = listing.open_requirements
        try:
            nearest = self.lock([*ranges, *listing.with_extras, *listing.pins])
        except InstallError as error:
            if error.transient:
                raise CouldNotFindOut(f"{listing.label} cannot be resolved. {error}") from error
            self.is_whole = False
            listing.notes.append(f"It does not resolve as a whole. {error}")
            listing.pins = {**self._each_alone(ranges), **listing.pins}
        else:
            self.left_out.update(nearest.left_out)
            alone = self._each_alone([r for r in ranges if self._name(r) in self.left_out])
            listing.pins = {**nearest.lock.versions, **alone, **listing.pins}
        listing.open_requirements = []
        if unknown := sorted(self.left_out - {*listing.pins, *self.snapshots.sources.unfollowed}):
            listing.notes.append(f"These have no wheel, and were left out: {listed(unknown, 8)}.")

    def adopt(self, names: Collection[str]) -> None:
        """Add those that it lacks, which the project used without declaring them."""
        self.listing.pins |= self._each_alone(sorted(set(names) - self.pins.keys()))

    def _lock(
        self,
        requirements: Sequence[str],
        pins: dict[str, str],
        moment: datetime | None,
        provided: tuple[str, ...] = (),
    ) -> NearestLock:
        seconds = self.base.options.limits.release_seconds
        cutoff = moment or fixed_time(self.base.options.as_of)
        with workspace(self.base.cache) as folder:
            sources = self.snapshots.sources.model_copy(update={"provided": provided})
            resolver = Resolver(self.interpreter, sources, folder, seconds)
            return lock_nearest(resolver, requirements, pins, cutoff)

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
