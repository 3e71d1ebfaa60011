"""Get each package's snapshot as it is at one end: among that end's own versions."""

import contextlib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from packaging.version import Version

from reconcile.snapshot import Snapshot

from ..analysis import is_under
from ..config.models import PackageConfig
from ..environments import InstallError, NearestLock
from ..errors import ApiwitnessError
from ..matrix import Obstacle, Outcome
from ..store.wanted import Wanted
from ..support.parallel import in_parallel
from .end import End
from .providers import Providers

MISSING_MODULE = re.compile(r"No module named '([\w.]+)'")
MOST_ROUNDS = 3
LATER_YEARS = 3


@dataclass
class Taking:
    """One package at one end, on its way to a snapshot."""

    package: PackageConfig
    end: End
    beside: list[str] = field(default_factory=list)
    """Packages of the environment that it imports without requiring them."""
    nearest: NearestLock | None = None
    outcome: Outcome | None = None

    @property
    def version(self) -> str:
        """Its version in the environment."""
        return self.end.pins[self.package.name]

    @property
    def is_faithful(self) -> bool:
        """Whether it was seen with just the versions that the environment has."""
        nearest = self.nearest
        return nearest is not None and not (nearest.left_out or nearest.unpinned)

    def load(self) -> Snapshot | None:
        """Its snapshot, if that shows an API."""
        return self.outcome.load() if self.outcome and _has_api(self.outcome) else None

    def plan(self) -> None:
        """Resolve what it needs. If that fails, the outcome says why."""
        name = self.package.name
        wanted = self._plain(self.version)
        pins = {other: version for other, version in self.end.pins.items() if other != name}
        try:
            self.nearest = self.end.lock(
                [wanted.requirement, *self.beside], {**pins, name: self.version}
            )
        except InstallError as error:
            self.nearest, self.outcome = None, Outcome(wanted=wanted, obstacle=Obstacle.of(error))
            return
        if name in self.nearest.left_out:
            error_text = (
                f"It has no wheel for Python {wanted.python} on this platform. "
                "--allow-builds builds it from source."
            )
            self.nearest, self.outcome = (
                None,
                Outcome(wanted=wanted, obstacle=Obstacle(error=error_text)),
            )

    def wanted(self) -> Wanted:
        """The snapshot to ask for, once it is planned."""
        assert self.nearest is not None
        among = (
            f"{name}=={version}" for name, version in sorted(self.nearest.lock.versions.items())
        )
        changes = {
            "among": tuple(among),
            "without": self.nearest.left_out,
            "additions": tuple(self.beside),
        }
        return self._plain(self.version).model_copy(update=changes)

    def stand_ins(self) -> list[Wanted]:
        """The nearest release that has a wheel, with the dependencies of its upload date.

        Those may have had no wheels yet, so the next years' are further choices.
        """
        own, minor = Version(self.version), self.end.interpreter.minor
        with contextlib.suppress(ApiwitnessError, ValueError):
            listed = self.end.snapshots.releases(self.package.name)
            usable = [
                r for r in listed if r.wheels_for(minor) and r.allows(self.end.interpreter.version)
            ]
            at = {release.version: number for number, release in enumerate(listed)}
            place = sum(release.version < own for release in listed)
            chosen = min(
                (r for r in usable if r.version == own or not r.version.is_prerelease),
                key=lambda release: abs(at[release.version] - place),
            )
            uploaded, wanted = chosen.uploaded(minor), self._plain(str(chosen.version))
            years = range(uploaded.year + 1, uploaded.year + 1 + LATER_YEARS) if uploaded else ()
            times = (
                ["release", *(f"{year}-01-01T00:00:00Z" for year in years)] if years else ["now"]
            )
            return [wanted.model_copy(update={"as_of": time, "extras": ()}) for time in times]
        return []

    def _plain(self, version: str) -> Wanted:
        wanted = self.end.snapshots.want(self.package, [Version(version)])[0]
        return wanted.model_copy(update={"additions": (), "suffix": ""})


def plan_all(takings: Sequence[Taking]) -> None:
    """Resolve what each package needs."""
    if takings:
        end = takings[0].end
        workers = 2 * end.settings.jobs
        in_parallel(
            Taking.plan, takings, workers, end.progress, "Resolving", lambda t: t.package.name
        )


def take_all(takings: Sequence[Taking], providers: Providers, used: Collection[str]) -> None:
    """Get the planned snapshots of one end.

    Each package is first installed with only what it requires. Where something that the code `used`
    then misses a module that the environment has, it is taken again with that.
    """
    for _ in range(MOST_ROUNDS):
        if not (takings := [taking for taking in takings if taking.nearest]):
            return
        outcomes = takings[0].end.snapshots.get([taking.wanted() for taking in takings])
        lacking = []
        for taking, outcome in zip(takings, outcomes, strict=True):
            taking.outcome = outcome
            assert taking.nearest is not None
            suppliers = set(providers.of(missing_modules(outcome, used)).values())
            if more := suppliers - {*taking.nearest.lock.versions, *taking.beside}:
                taking.beside += sorted(more)
                lacking.append(taking)
        plan_all(takings := lacking)


def take_stand_ins(takings: Sequence[Taking]) -> None:
    """For each package that could not be seen as it was, get the nearest release that can."""
    waiting = [(t, t.stand_ins()) for t in takings if not (t.outcome and _has_api(t.outcome))]
    while waiting := [(taking, choices) for taking, choices in waiting if choices]:
        outcomes = waiting[0][0].end.snapshots.get([choices.pop(0) for _, choices in waiting])
        for (taking, choices), outcome in zip(waiting, outcomes, strict=True):
            if _has_api(outcome):
                taking.nearest, taking.outcome = None, outcome
                choices.clear()


def _has_api(outcome: Outcome) -> bool:
    return outcome.record is not None and outcome.record.has_api


def missing_modules(outcome: Outcome, used: Collection[str]) -> set[str]:
    """The modules for want of which a release, or a part of it that is `used`, did not import."""
    if outcome.record is None:
        return set()
    errors = [outcome.record.error or ""]
    if outcome.record.symbols.unverified and not outcome.record.error:
        api, own = outcome.load().api, outcome.record.roots
        blockers = (api.resolve(path).blocker for path in used if is_under(path, own))
        errors += [blocker.error or "" for blocker in blockers if blocker]
    return {name for error in errors for name in MISSING_MODULE.findall(error)}
