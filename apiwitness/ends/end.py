"""An environment at one end of an upgrade or a drift: its packages, and its Python."""

import contextlib
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from ..config.models import fixed_time
from ..config.settings import Settings
from ..environments import InstallError, Interpreter, NearestLock, Resolver, lock_nearest
from ..errors import ApiwitnessError, CouldNotFindOut
from ..listings import Listing
from ..progress import Progress
from ..releases import LATELY_LISTED
from ..render.words import listing as listed
from ..snapshots import Snapshots
from ..support.workspace import workspace


@dataclass
class End:
    """One of two environments that are compared."""

    listing: Listing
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
        seconds = self.base.options.limits.release_seconds
        cutoff = self.moment or fixed_time(self.base.options.as_of)
        with workspace(self.base.cache) as folder:
            sources = self.snapshots.sources.model_copy(update={"provided": provided})
            resolver = Resolver(self.interpreter, sources, folder, seconds)
            return lock_nearest(resolver, requirements, self.pins if pins is None else pins, cutoff)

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

    def _each_alone(self, ranges: Sequence[str]) -> dict[str, str]:
        """The newest release in each range, by the index alone."""
        cutoff, versions = self.moment or fixed_time(self.base.options.as_of), {}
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
