"""Histories that read the store, and install further releases within a budget."""

import contextlib
from collections.abc import Iterable, Iterator
from functools import partial

from packaging.version import InvalidVersion, Version

from reconcile.api import Api
from reconcile.snapshot import Snapshot

from ..support.errors import ApiwitnessError
from ..support.search import Cost
from .history import History
from .loader import SnapshotLoader
from .sources import source_of
from .store.key import SnapshotKey


class StoredHistory(History):
    """One package's releases as of `--as-of`, of which as few as possible are installed."""

    def __init__(self, requirement: str, loader: SnapshotLoader, budget: int) -> None:
        """`budget` is how many snapshots may be taken."""
        name = loader.settings.package(requirement).name
        listed, cutoff = loader.listed(name), loader.cutoff
        offered = [version for version in listed if loader.is_offered(listed[version])]
        # Of a release's snapshots, the last in this order shows most.
        stored = sorted(loader.snapshots.summaries(name), key=lambda s: (s.verified, s.cutoff))
        readers = {
            version: partial(self._load, summary.slot)
            for summary in stored
            if summary.verified and not (version := Version(summary.version)).is_prerelease
            if not (cutoff and summary.uploaded and summary.uploaded > cutoff)
        }
        super().__init__(readers, offered)
        self.is_listed = loader.offered(name) is not None
        self._requirement = requirement
        self._loader = loader
        self._budget, self._reserve = budget, budget // 2
        self._snapshots: dict[Version, Snapshot] = {}
        self._tried: set[SnapshotKey] = set()

    def add(self, snapshot: Snapshot) -> None:
        """Put a snapshot in the place of any other of that release."""
        with contextlib.suppress(InvalidVersion):
            if snapshot.record.has_api:
                version = Version(snapshot.record.version)
                self._snapshots[version] = snapshot
                self._keep(version, snapshot.api)

    def snapshot(self, version: Version) -> Snapshot | None:
        """A release's snapshot, which is taken if need be."""
        return next((self._snapshots[version] for _ in self.views(version)), None)

    def cost(self, version: Version) -> Cost:
        """What it takes to see a release."""
        cost = super().cost(version)
        can_install = cost == "unavailable" and next(self._attempts(version), None)
        return "install" if can_install else cost

    def views(self, version: Version) -> Iterator[Api]:
        """A release as it is stored, then as it is installed, while the caller asks for more."""
        yield from super().views(version)
        for wanted in self._attempts(version):
            self._tried.add(wanted)
            with contextlib.suppress(ApiwitnessError):
                [outcome] = self._loader.snapshots.get([wanted])
                self._budget -= outcome.built or outcome.record is None
                if outcome.has_api:
                    self.add(snapshot := outcome.load())
                    yield snapshot.api

    @contextlib.contextmanager
    def sparingly(self, most: int) -> Iterator[None]:
        """Install at most so many releases, and leave half of the budget to other searches."""
        held_back = max(min(self._reserve, self._budget), self._budget - most)
        self._budget -= held_back
        try:
            yield
        finally:
            self._budget += held_back

    def _attempts(self, version: Version) -> Iterator[SnapshotKey]:
        if self._budget <= 0:
            return
        usual = self._loader.want(self._requirement, version)
        # An old release is evidence on any Python, even if the user named one.
        is_indexed = source_of(usual.name).is_indexed
        wanted = usual.model_copy(update={"python": None}) if is_indexed else usual
        for attempt in self._loader.attempts(wanted, usual.python):
            is_new = self._budget > 0 and attempt not in self._tried
            if is_new and self._loader.pythons_for(attempt):
                yield attempt

    def _load(self, slot: str) -> Api | None:
        with contextlib.suppress(ApiwitnessError):
            self.add(snapshot := self._loader.snapshots.store.load(slot))
            return snapshot.api if snapshot.record.has_api else None
        return None


class Histories:
    """Each package's history, shared by all the questions of one command.

    Making this costs nothing. Without `installs`, it uses only what is stored.
    """

    def __init__(self, loader: SnapshotLoader, installs: bool = True) -> None:
        options = loader.settings.options
        may_install = installs and not options.offline and not loader.settings.site
        self.loader = loader
        self._budget = options.limits.history_snapshots if may_install else 0
        self._histories: dict[str, StoredHistory] = {}

    def of(self, target: Snapshot, known: Iterable[Snapshot] = ()) -> StoredHistory:
        """The history of the target's package, with these snapshots of it at hand."""
        history = self.named(target.record.name, target.record.provenance.extras)
        for snapshot in (*known, target):
            history.add(snapshot)
        return history

    def named(self, name: str, extras: Iterable[str] = ()) -> StoredHistory:
        """The history of a package."""
        if name not in self._histories:
            requirement = f"{name}[{listed}]" if (listed := ",".join(extras)) else name
            self._histories[name] = StoredHistory(requirement, self.loader, self._budget)
        return self._histories[name]
