"""Histories that read the store, and install further releases within a budget."""

import contextlib
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache, partial

from packaging.version import InvalidVersion, Version

from reconcile.api import Api
from reconcile.outlines import modules_along
from reconcile.snapshot import Snapshot
from reconcile.symbols import Frozen

from ..support.errors import ApiwitnessError, CouldNotFindOut
from ..support.parallel import Result
from ..support.search import Cost, find_boundary
from .history import History
from .loader import SnapshotLoader
from .matrix.jobs import Outcome
from .sources import source_of
from .store.derived import remembered
from .store.key import SnapshotKey

# With fewer releases between two, halving them takes no longer than reading them first.
FEWEST_READ = 8
SPARE_SHARE = 0.25
"""Of the time. A search that matters less installs nothing once so much is spent."""


class _Mentions(Frozen):
    """The modules that have a word, and those that define it, with ` def` after their names."""

    places: frozenset[str]


class StoredHistory(History):
    """One package's releases as of `--as-of`, of which as few as possible are installed."""

    def __init__(self, requirement: str, histories: "Histories", budget: int) -> None:
        """`budget` is how many snapshots may be taken."""
        loader = histories.loader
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
        self._name = name
        self._histories = histories
        self._loader = loader
        self.reach = histories.reach
        """The paths that will be asked about. A large release is examined along these first."""
        self._budget, self._reserve = budget, budget // 2
        self._has_budget = budget > 0
        self._texts = lru_cache(FEWEST_READ)(partial(loader.sources, name))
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
            yield from (snapshot.api for snapshot in self._take([wanted]))

    def prepare(self, versions: Sequence[Version]) -> None:
        """Take these releases side by side, if the budget allows them all."""
        if self._budget >= len(versions):
            self._take([one for v in versions if (one := next(self._attempts(v), None))])

    def _take(self, wanted: Sequence[SnapshotKey]) -> list[Snapshot]:
        snapshots, taken = self._loader.snapshots, []
        self._tried.update(wanted)
        roots = {root for known in self._snapshots.values() for root in known.record.roots}
        names = {path.rpartition(".")[2] for path in self.reach if any(modules_along(path, roots))}
        with contextlib.suppress(ApiwitnessError):
            for outcome in self._get([snapshots.reaching(w, self.reach, names) for w in wanted]):
                self._budget -= outcome.built or outcome.record is None
                if outcome.has_api:
                    taken.append(snapshots.widening(outcome, self._get).load())
                    self.add(taken[-1])
        return taken

    def likely_end(
        self, word: str, modules: Collection[str], good: Version, bad: Version
    ) -> list[Version]:
        """Halve the range by the text of each wheel. Two snapshots can then confirm the guess."""
        between = [v for v in self.versions if good < v < bad and self.cost(v) == "install"]
        if len(between) < FEWEST_READ or not source_of(self._name).is_indexed:
            return []
        try:
            lost = self._mentions(word, good) - self._mentions(word, bad)
            lost = frozenset(place for place in lost if place.removesuffix(" def") in modules)

            def has_word(version: Version) -> bool:
                return not lost.isdisjoint(self._mentions(word, version))

            return [find_boundary(between, good, bad, has_word, True).bad] if lost else []
        except ApiwitnessError:
            return []

    @property
    def stopped(self) -> str:
        """A sentence on the budget that keeps further releases from being seen, if one does."""
        is_late = self._loader.budget.left <= 0
        if not (self._has_budget and self._histories.installs and (is_late or self._budget <= 0)):
            return ""
        limit = "history_seconds" if is_late else "history_snapshots"
        return f"The search through other releases stopped at `limits.{limit}`. Raise it to go on."

    @property
    def is_short_of_time(self) -> bool:
        """Whether the time that is spent keeps a search that matters less from installing."""
        time, may_install = self._loader.budget, self._has_budget and self._histories.installs
        return may_install and time.left <= (1 - SPARE_SHARE) * time.seconds

    @contextlib.contextmanager
    def sparingly(self, most: int) -> Iterator[None]:
        """Install at most so many releases, and leave most of the budget to other searches."""
        most = 0 if self.is_short_of_time else most
        held_back = max(min(self._reserve, self._budget), self._budget - most)
        self._budget -= held_back
        try:
            yield
        finally:
            self._budget += held_back

    def _get(self, wanted: Sequence[SnapshotKey]) -> list[Outcome]:
        return self._in_time(partial(self._loader.snapshots.get, wanted))

    def _in_time(self, work: Callable[[], Result]) -> Result:
        try:
            return self._loader.budget.spend(work)
        except TimeoutError:
            raise CouldNotFindOut(self.stopped) from None

    def _mentions(self, word: str, version: Version) -> frozenset[str]:
        used, defined = (re.compile(rf"{start}\b{re.escape(word)}\b") for start in ("", "def "))

        def read() -> _Mentions:
            texts = self._in_time(partial(self._texts, version))
            having = {module: text for module, text in texts.items() if word in text}
            places = {module for module, text in having.items() if used.search(text)}
            places |= {f"{module} def" for module, text in having.items() if defined.search(text)}
            places |= {module for module in texts if module.endswith(f".{word}")}
            return _Mentions(places=frozenset(places))

        asked = self._name, version, self._loader.snapshots.sources.origin_of(self._name), word
        return remembered(_Mentions, asked, read, self._loader.settings.cache).places

    @property
    def _may_install(self) -> bool:
        return self._histories.installs and self._budget > 0 and self._loader.budget.left > 0

    def _attempts(self, version: Version) -> Iterator[SnapshotKey]:
        if not self._may_install:
            return
        usual = self._loader.want(self._requirement, version)
        # An old release is evidence on any Python, even if the user named one.
        is_indexed = source_of(usual.name).is_indexed
        wanted = usual.model_copy(update={"python": None}) if is_indexed else usual
        for attempt in self._loader.attempts(wanted, usual.python):
            is_new = self._may_install and attempt not in self._tried
            if is_new and self._loader.pythons_for(attempt):
                yield attempt

    def _load(self, slot: str) -> Api | None:
        with contextlib.suppress(ApiwitnessError):
            self.add(snapshot := self._loader.snapshots.store.load(slot))
            return snapshot.api if snapshot.record.has_api else None
        return None


class Histories:
    """Each package's history, shared by all the questions of one command.

    Making this costs nothing.
    """

    def __init__(self, loader: SnapshotLoader, installs: bool = True) -> None:
        options = loader.settings.options
        may_install = not options.offline and not loader.settings.site
        self.loader = loader
        self.installs = installs
        """While this is off, only the releases at hand are used."""
        self.reach: set[str] = set()
        """The paths that will be asked about, of any package."""
        self.at_hand: dict[str, Snapshot] = {}
        """By package, for a replacement that lies in another."""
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
            self._histories[name] = StoredHistory(requirement, self, self._budget)
            if name in self.at_hand:
                self._histories[name].add(self.at_hand[name])
        return self._histories[name]
