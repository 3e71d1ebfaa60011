"""Get each package's snapshot as it is at one end: among that end's own versions."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from packaging.version import Version

from reconcile.snapshot import Snapshot

from ...analysis.binding.answers import is_broken_import
from ...analysis.flow.references import is_under
from ...environments.lenient import NearestLock
from ...environments.releases import ListedRelease
from ...environments.uv import InstallError
from ...manifests.config.models import PackageConfig
from ...snapshots.matrix import BuildFailure, Outcome
from ...snapshots.store.key import SnapshotKey
from ...support.parallel import in_parallel
from .end import SEEDED, SEEDED_MODULES, End
from .providers import Providers

MISSING_MODULE = re.compile(r"No module named '([\w.]+)'")
MOST_ROUNDS = 3
A_YEAR, SAME_DAY = timedelta(days=365), timedelta(days=1)


@dataclass
class Taking:
    """One package at one end, on its way to a snapshot."""

    package: PackageConfig
    end: End
    beside: list[str] = field(default_factory=list)
    """Packages of the environment that it imports without requiring them."""
    nearest: NearestLock | None = None
    outcome: Outcome | None = None
    instead: ListedRelease | None = None
    """A release that stands in for the end's own, with the dependencies of its upload date."""

    @property
    def version(self) -> str:
        """Its version in the environment, or that of the release which stands in."""
        return str(self.instead.version) if self.instead else self.end.pins[self.package.name]

    @property
    def is_faithful(self) -> bool:
        """Whether it was seen with just the versions that the environment has."""
        nearest = self.nearest
        return nearest is not None and not (nearest.left_out or nearest.unpinned)

    @property
    def is_seen(self) -> bool:
        """Whether it has a snapshot that shows an API."""
        return bool(self.outcome and self.outcome.has_api)

    def load(self) -> Snapshot | None:
        """Its snapshot, if that shows an API."""
        return self.outcome.load() if self.outcome and self.is_seen else None

    def broken(self, paths: Collection[str]) -> set[str]:
        """Those paths that lead into a module of its own whose import is broken."""
        return {
            path for path, error in _errors(self.outcome, paths).items() if is_broken_import(error)
        }

    def plan(self) -> None:
        """Resolve what it needs. If that fails, the outcome says why."""
        name = self.package.name
        wanted = self._plain(self.version)
        pins, moment = self.end.pins, self.end.moment
        if self.instead:
            uploaded = self.instead.uploaded(self.end.interpreter.minor)
            pins, moment = {}, uploaded and uploaded + SAME_DAY
        try:
            self.nearest = self.end.lock_with_wheels(
                [wanted.requirement, *self.beside], {**pins, name: self.version}, moment, name
            )
        except InstallError as error:
            self.nearest, self.outcome = (
                None,
                Outcome(wanted=wanted, obstacle=BuildFailure.of(error)),
            )
            return
        if name in self.nearest.left_out:
            error_text = (
                f"It has no wheel for Python {wanted.python} on this platform. "
                "--allow-builds builds it from source."
            )
            self.nearest, self.outcome = (
                None,
                Outcome(wanted=wanted, obstacle=BuildFailure(error=error_text)),
            )

    def wanted(self) -> SnapshotKey:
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

    def stand_ins(self, target: str) -> list["Taking"]:
        """The nearest release short of `target` that has a wheel, and one that is a year younger.

        A release may be too old to import on the oldest Python that can be had.
        """
        own, aim = Version(self.version), Version(target)
        usable = [
            release
            for release in self.end.nearest_releases(self.package.name, self.version)
            if release.version == own
            or (release.version < aim if own <= aim else release.version > aim)
        ]
        first = usable[0].uploaded() if usable else None
        later = [r for r in usable if first and (r.uploaded() or first) > first + A_YEAR]
        return [Taking(self.package, self.end, instead=r) for r in (*usable[:1], *later[:1])]

    def _plain(self, version: str) -> SnapshotKey:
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
            missing = missing_modules(outcome, used)
            seeded = missing & SEEDED_MODULES if taking.end.is_seeded else set()
            suppliers = set(providers.of(missing - seeded).values())
            suppliers |= {SEEDED} if seeded else set()
            if more := suppliers - {*taking.nearest.lock.versions, *taking.beside}:
                taking.beside += sorted(more)
                lacking.append(taking)
        plan_all(takings := lacking)


def take_stand_ins(
    pairs: Sequence[tuple[Taking, Taking]], providers: Providers, used: Collection[str]
) -> None:
    """For each old release that could not be seen as it was, get the nearest one that can.

    Each is paired with the new release. To be seen, it has to show what the code `used` of it, as
    far as the new one does.
    """
    waiting = []
    for old, new in pairs:
        hidden = old.broken(used) if old.is_seen else set()
        hidden -= new.broken(hidden)
        if hidden or not old.is_seen:
            waiting.append((old, hidden, old.stand_ins(new.version)))
    while waiting := [(old, hidden, choices) for old, hidden, choices in waiting if choices]:
        tried = [choices.pop(0) for _, _, choices in waiting]
        plan_all(tried)
        take_all(tried, providers, ())
        for (old, hidden, choices), stand_in in zip(waiting, tried, strict=True):
            if stand_in.is_seen and not stand_in.broken(hidden):
                is_same_release = old.is_seen and stand_in.version == old.version
                old.nearest = old.nearest if is_same_release else None
                old.outcome = stand_in.outcome
                choices.clear()


def missing_modules(outcome: Outcome, used: Collection[str]) -> set[str]:
    """The modules for want of which a release, or a part of it that is `used`, did not import."""
    if outcome.record is None:
        return set()
    errors = [outcome.record.error or "", *_errors(outcome, used).values()]
    return {name for error in errors for name in MISSING_MODULE.findall(error)}


def _errors(outcome: Outcome | None, paths: Collection[str]) -> dict[str, str]:
    """For each path into a part that failed, in a release that imports otherwise, the error."""
    record = outcome.record if outcome and paths else None
    if not (outcome and record and record.symbols.unverified) or record.error:
        return {}
    api = outcome.load().api
    blockers = {path: api.resolve(path).blocker for path in paths if is_under(path, record.roots)}
    return {path: part.error for path, part in blockers.items() if part and part.error}
