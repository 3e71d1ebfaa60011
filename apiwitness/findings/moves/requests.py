"""Get each package's snapshot as it is in one environment: among that one's own versions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from packaging.version import Version

from reconcile.symbols import Frozen

from ...analysis.binding.answers import is_broken_import
from ...environments.releases import ListedRelease
from ...environments.uv import InstallError
from ...manifests.config.models import PackageConfig
from ...manifests.origins import PUBLIC
from ...snapshots.matrix.jobs import BuildFailure, Outcome
from ...snapshots.store.derived import recall, remember
from ...snapshots.store.key import PLATFORM, SnapshotKey
from ...support.parallel import in_parallel
from ..missing import MOST_ROUNDS, SEEDED, SEEDED_MODULES, import_errors, missing_modules
from .resolved import ResolvedEnvironment

SAME_DAY = timedelta(days=1)


class Dependencies(Frozen):
    """What a package is installed with, and how that differs from its environment."""

    versions: dict[str, str]
    left_out: tuple[str, ...] = ()
    unpinned: tuple[str, ...] = ()


@dataclass
class SnapshotRequest:
    """One package of an environment, on its way to a snapshot."""

    package: PackageConfig
    environment: ResolvedEnvironment
    undeclared: list[str] = field(default_factory=list)
    """What is installed with it although it does not require that."""
    nearest: Dependencies | None = None
    """What it needs; None if that cannot be installed, or another release stands in."""
    outcome: Outcome | None = None
    instead: ListedRelease | None = None
    """A release that stands in for the environment's own, with the dependencies of its day."""

    @property
    def version(self) -> str:
        """Its version in the environment, or that of the release which stands in."""
        own = self.environment.pins[self.package.name]
        return str(self.instead.version) if self.instead else own

    @property
    def needs(self) -> set[str]:
        """The names of its dependencies, whether or not they can be installed."""
        return {*self.nearest.versions, *self.nearest.left_out} if self.nearest else set()

    @property
    def is_faithful(self) -> bool:
        """Whether it is seen with just the versions that the environment has."""
        return self.nearest is not None and not (self.nearest.left_out or self.nearest.unpinned)

    @property
    def is_seen(self) -> bool:
        """Whether it has a snapshot that shows an API."""
        return bool(self.outcome and self.outcome.has_api)

    def broken(self, paths: Collection[str]) -> set[str]:
        """Those paths that lead into a module of its own whose import is broken."""
        errors = import_errors(self.outcome, paths) if self.outcome else {}
        return {path for path, error in errors.items() if is_broken_import(error)}

    def plan(self) -> None:
        """Resolve what it needs. If that fails, the outcome says why."""
        name, environment, wanted = self.package.name, self.environment, self.alone()
        pins, moment = environment.pins, environment.moment
        if self.instead:
            uploaded = self.instead.uploaded(environment.interpreter.minor)
            pins, moment = {}, uploaded and uploaded + SAME_DAY
        try:
            lines = [wanted.requirement, *self.undeclared]
            self.nearest = self._resolve(lines, {**pins, name: self.version}, moment)
            if name in self.nearest.left_out:
                raise InstallError(
                    f"It has no wheel for Python {wanted.python} on this platform. "
                    "--allow-builds builds it from source."
                )
        except InstallError as error:
            self.nearest, self.outcome = (
                None,
                Outcome(wanted=wanted, obstacle=BuildFailure.of(error)),
            )

    def _resolve(
        self, lines: list[str], pins: dict[str, str], moment: datetime | None
    ) -> Dependencies:
        """An answer that has only pinned releases of the public index cannot change."""
        environment = self.environment
        sources, cache = environment.snapshots.sources, environment.settings.cache
        where = environment.interpreter.version, PLATFORM, sources.allow_builds
        question = lines, sorted(pins.items()), moment, environment.base.options.as_of, where

        def is_fixed(found: Dependencies) -> bool:
            is_pinned = found.versions.items() <= pins.items() and not found.left_out
            return is_pinned and all(sources.origin_of(name) == PUBLIC for name in found.versions)

        if (found := recall(Dependencies, question, cache)) and is_fixed(found):
            return found
        lock, left_out, unpinned = environment.lock_with_wheels(
            lines, pins, moment, self.package.name
        )
        found = Dependencies(versions=lock.versions, left_out=left_out, unpinned=unpinned)
        return remember(found, question, cache) if is_fixed(found) else found

    def alone(self) -> SnapshotKey:
        """Its snapshot, with nothing said of the environment."""
        wanted = self.environment.snapshots.want(self.package, [Version(self.version)])[0]
        return wanted.model_copy(update={"additions": tuple(self.undeclared), "suffix": ""})


def plan_all(requests: Sequence[SnapshotRequest]) -> None:
    """Resolve what each package needs."""
    if requests:
        environment, plan = requests[0].environment, SnapshotRequest.plan
        workers, progress = 2 * environment.settings.jobs, environment.progress
        in_parallel(plan, requests, workers, progress, "Resolving", lambda one: one.package.name)


def take_all(
    requests: Sequence[SnapshotRequest],
    used: Collection[str],
    folder: Path | None = None,
    reach: Collection[str] | None = None,
) -> None:
    """Get the planned snapshots of one environment, which is installed once, in `folder`.

    It gets only what these packages require. Where something that the code `used` then misses a
    module that the whole environment has, the package is taken again with that. With a
    `reach`, a large package's snapshot may have only the modules along those paths.
    """
    for _ in range(MOST_ROUNDS):
        if not (requests := [request for request in requests if request.nearest]):
            return
        environment, lacking = requests[0].environment, []
        snapshots, wanted = environment.snapshots, _together(requests, folder)
        outcomes = snapshots.get(
            wanted if reach is None else [snapshots.reaching(one, reach) for one in wanted]
        )
        for request, outcome in zip(requests, outcomes, strict=True):
            request.outcome = outcome
            missing = missing_modules(outcome, used)
            seeded = missing & SEEDED_MODULES if environment.is_seeded else set()
            suppliers = environment.pins.keys() & environment.packages_of(missing - seeded).values()
            suppliers |= {SEEDED} if seeded else set()
            if more := suppliers - {*request.needs, *request.undeclared}:
                request.undeclared += sorted(more)
                lacking.append(request)
        plan_all(requests := lacking)


def _together(requests: Sequence[SnapshotRequest], folder: Path | None) -> list[SnapshotKey]:
    """The snapshots to ask for. All share one installation, but for a package that had to give up
    a pin which another keeps."""
    locks = [request.nearest for request in requests if request.nearest]
    shared: dict[str, str | None] = {}
    members = []
    for at, nearest in enumerate(locks) if folder else ():
        own = {**nearest.versions, **dict.fromkeys(nearest.left_out)}
        if all(shared.get(name, version) == version for name, version in own.items()):
            shared |= own
            members.append(at)
    alone = [request.alone() for request in requests]
    lines = sorted(
        {line for at in members for line in (alone[at].requirement, *alone[at].additions)}
    )

    def among(versions: dict[str, str | None]) -> dict[str, object]:
        pins = tuple(f"{name}=={versions[name]}" for name in sorted(versions) if versions[name])
        return {"among": pins, "without": tuple(n for n in sorted(versions) if not versions[n])}

    joint = {**among(shared), "beside": tuple(lines), "folder": folder}
    return [
        wanted.model_copy(
            update=joint
            if at in members
            else among({**nearest.versions, **dict.fromkeys(nearest.left_out)})
        )
        for at, (wanted, nearest) in enumerate(zip(alone, locks, strict=True))
    ]


def take_stand_ins(
    pairs: Sequence[tuple[SnapshotRequest, SnapshotRequest]],
    used: Collection[str],
    reach: Collection[str] | None,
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
            name, environment = old.package.name, old.environment
            releases = environment.loader.stand_ins(
                name, old.version, new.version, environment.interpreter
            )
            choices = [SnapshotRequest(old.package, environment, instead=r) for r in releases]
            waiting.append((old, hidden, choices))
    while waiting := [(old, hidden, choices) for old, hidden, choices in waiting if choices]:
        tried = [choices.pop(0) for _, _, choices in waiting]
        plan_all(tried)
        take_all(tried, (), reach=reach)
        for (old, hidden, choices), stand_in in zip(waiting, tried, strict=True):
            if stand_in.is_seen and not stand_in.broken(hidden):
                is_same_release = old.is_seen and stand_in.version == old.version
                old.nearest = old.nearest if is_same_release else None
                old.outcome = stand_in.outcome
                choices.clear()
