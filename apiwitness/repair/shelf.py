"""One package's releases, of which as few as possible are installed to be seen."""

import contextlib
from collections.abc import Iterator
from functools import cached_property

from packaging.version import InvalidVersion, Version

from reconcile.package import FORMAT
from reconcile.snapshot import Snapshot

from ..environments.interpreters import interpreters_by_nearness
from ..environments.releases import ListedRelease
from ..manifests.config.models import PackageConfig
from ..snapshots.route import Snapshots
from ..snapshots.store.key import SnapshotKey
from ..snapshots.store.mirror import Mirror
from ..support.errors import ApiwitnessError
from ..support.standard import PYTHON


class Shelf:
    """The snapshots of one package that are at hand, and a budget for taking more."""

    def __init__(self, package: PackageConfig, snapshots: Snapshots, budget: int) -> None:
        self._package = package.model_copy(update={"probes": ()})
        self._snapshots = snapshots
        self._reserve = budget // 2
        self.budget = budget
        """How many more snapshots may be taken."""
        self._seen: dict[Version, Snapshot | None] = {}
        self._tried: set[tuple[Version, str]] = set()

    def add(self, snapshot: Snapshot) -> None:
        """Put a snapshot of the caller's in the place of any other of that release."""
        with contextlib.suppress(InvalidVersion):
            if snapshot.record.has_api:
                self._seen[Version(snapshot.record.version)] = snapshot

    @property
    def opened(self) -> dict[Version, Snapshot]:
        """The snapshots that have been given or read so far, in version order."""
        return {v: snapshot for v in sorted(self._seen) if (snapshot := self._seen[v])}

    @property
    def versions(self) -> list[Version]:
        """The final releases that are not yanked, with any other that has been opened."""
        listed = (v for v, release in self._listed.items() if not release.yanked)
        finals = (v for v in (*listed, *self._stored) if not v.is_prerelease)
        return sorted({*finals, *self.opened})

    @property
    def is_complete(self) -> bool:
        """Whether `versions` come from an index, and not from what a store or a site has."""
        return bool(self._listed) and not isinstance(self._snapshots.store, Mirror)

    @contextlib.contextmanager
    def sparingly(self, most: int) -> Iterator[None]:
        """For a search that matters less: it takes at most so many, and leaves half the budget."""
        held_back = max(min(self._reserve, self.budget), self.budget - most)
        self.budget -= held_back
        try:
            yield
        finally:
            self.budget += held_back

    def is_free(self, version: Version) -> bool:
        """Whether a release can be seen without installing it."""
        return bool(self._seen.get(version, version in self._stored))

    def can_take(self, version: Version) -> bool:
        """Whether it is worth trying to install a release."""
        return self.budget > 0 and next(self._attempts(version), None) is not None

    def looks(self, version: Version) -> Iterator[Snapshot]:
        """A release's snapshot, then others of it for as long as the caller is not content."""
        if version not in self._seen and version in self._stored:
            self._seen[version] = None
            with contextlib.suppress(ApiwitnessError):
                self.add(self._snapshots.store.load(self._stored[version]))
        if snapshot := self._seen.get(version):
            yield snapshot
        for wanted in self._attempts(version):
            if self.budget <= 0:
                return
            self._tried.add((version, wanted.slot))
            with contextlib.suppress(ApiwitnessError):
                [outcome] = self._snapshots.get([wanted])
                self.budget -= outcome.built or outcome.record is None
                if outcome.has_api:
                    self.add(snapshot := outcome.load())
                    yield snapshot

    def with_evidence(self, snapshot: Snapshot) -> Snapshot:
        """The release in today's format, if it can be had: earlier ones record less."""
        if snapshot.record.format == FORMAT:
            return snapshot
        looks = self.looks(Version(snapshot.record.version))
        return next((other for other in looks if other.record.format == FORMAT), snapshot)

    def _attempts(self, version: Version) -> Iterator[SnapshotKey]:
        """As any command would take it, then with the Python and the dependencies of its day."""
        if (release := self._listed.get(version)) is None:
            return
        usual = self._snapshots.want(self._package, [version])[0]
        pythons = [
            interpreter.minor
            for interpreter in interpreters_by_nearness()
            if (
                interpreter.minor == usual.python
                if usual.name == PYTHON
                else release.allows(interpreter.version) and release.wheels_for(interpreter.minor)
            )
        ]
        if not pythons:
            return
        python = usual.python if usual.python in pythons else pythons[0]
        attempts = [usual.model_copy(update={"python": python, "suffix": ""})]
        if usual.name != PYTHON and release.uploaded():
            own_day = {"python": min(pythons, key=Version), "as_of": "release"}
            attempts.append(attempts[0].model_copy(update=own_day))
        yield from (one for one in attempts if (version, one.slot) not in self._tried)

    @cached_property
    def _listed(self) -> dict[Version, ListedRelease]:
        with contextlib.suppress(ApiwitnessError):
            return {r.version: r for r in self._snapshots.releases(self._package.name)}
        return {}

    @cached_property
    def _stored(self) -> dict[Version, str]:
        """The slot of each release's fullest stored snapshot."""
        summaries = self._snapshots.summaries(self._package.name)
        ranked = sorted((s for s in summaries if s.verified), key=lambda s: (s.verified, s.cutoff))
        return {Version(summary.version): summary.slot for summary in ranked}
