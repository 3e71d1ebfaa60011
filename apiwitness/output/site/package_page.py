"""All that a site's pages and feed say of one package, worked out from its snapshots."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from packaging.version import Version

from reconcile.changes.models import Comparison
from reconcile.history import Movement, PackageHistory, history_of
from reconcile.snapshot import Counts, Record, Snapshot
from reconcile.verdicts import combine

from ...findings.headline import headline, no_change
from ...findings.ranges.claims import show_result
from ...repair.advice import advised_change
from ...snapshots.store.derived import comparison_of, overview_for, remembered
from ...snapshots.store.manifest import Published, SitePackage
from ...snapshots.store.runs import Row
from .removals import Removal, removals_of


@dataclass
class ReleaseEntry:
    """One release."""

    version: str
    rows: list[Row]
    """The verdicts on it, one for each Python. Empty if no run tried it."""
    listed: Published | None = None
    symbols: Counts = field(default_factory=Counts)
    error: str | None = None
    has_api: bool = False
    extras: tuple[str, ...] = ()
    probes: dict[str, str | None] = field(default_factory=dict)
    """What each of the run's probes gave, by name. None where it gave no result."""
    events: list[str] | None = None
    previous: str | None = None
    comparison: Comparison = field(default_factory=Comparison)
    movements: Counter[Movement] = field(default_factory=Counter)

    @property
    def verdict(self) -> str | None:
        """Its verdict over all Pythons; None if no run judged it."""
        rows = [row for row in self.rows if row.counts]
        if any(row.yanked for row in rows):
            return "yanked"
        return combine([row.verdict for row in rows]) if rows else None

    @property
    def breaks(self) -> int:
        """How many breaking changes it has since the release before."""
        return sum(change.severity == "breaking" for change in self.comparison.changes)

    def key_differences(self, row: Row | None = None) -> str:
        """What changed since the release before. A run's summary is best: it knows the probes."""
        if row and row.key_differences and row.compared_with == self.previous:
            return row.key_differences
        if self.previous is None:
            return "The first release that was seen." if self.has_api else ""
        return headline(self.comparison.changes) or no_change(self.comparison.not_checked)


@dataclass
class PackagePage:
    """All that a site says of one package."""

    package: SitePackage
    releases: list[ReleaseEntry]
    history: PackageHistory
    event_bases: tuple[str, ...]
    removals: list[Removal]

    @cached_property
    def seen(self) -> list[ReleaseEntry]:
        """The releases that have an API. `history` refers to them by position."""
        return [release for release in self.releases if release.has_api]

    @property
    def newest(self) -> ReleaseEntry:
        """The newest release that has not been yanked, if there is one."""
        return ([r for r in self.releases if r.verdict != "yanked"] or self.releases)[-1]

    @property
    def last_compatible(self) -> ReleaseEntry | None:
        """The newest release that is known to work."""
        return next((r for r in reversed(self.seen) if r.verdict == "compatible"), None)


def build_page(
    package: SitePackage, load: Callable[[Published], Snapshot], cache: Path
) -> PackagePage:
    """Work out a package's page from its published snapshots."""
    rows: defaultdict[str, list[Row]] = defaultdict(list)
    for row in package.releases:
        rows[row.version].append(row)
    chosen = _one_for_each_release(package)
    stored_bases = next((p.event_bases for p in reversed(package.snapshots) if p.event_bases), ())
    bases = (package.parameters and package.parameters.event_bases) or stored_bases
    releases = [
        ReleaseEntry(v, rows[v], chosen.get(v)) for v in sorted({*rows, *chosen}, key=Version)
    ]
    previous = None
    for release in releases:
        if release.listed:
            snapshot = load(release.listed)
            _fill(release, snapshot, previous, bases, cache)
            release.probes = _probes(snapshot.record, package)
            previous = snapshot if release.has_api else previous
    seen = [release.listed for release in releases if release.has_api and release.listed]
    history = remembered(
        PackageHistory,
        [listed.digest for listed in seen],
        lambda: history_of(lambda: (load(listed).api for listed in seen)),
        cache,
    )
    page = PackagePage(package, releases, history, bases, removals_of(history, seen, load, cache))
    counters = [release.movements for release in page.seen]
    for timeline, names in Counter(history.names.values()).items():
        for old, new in pairwise(history.timelines[timeline]):
            if moved := history.movement(old, new):
                counters[new.since][moved] += names
    return page


def _probes(record: Record, package: SitePackage) -> dict[str, str | None]:
    asked = package.parameters.probes if package.parameters else {}
    results = {name: record.probes.get(key) for name, (key, _) in sorted(asked.items())}
    return {
        name: show_result(result) if result and result.outcome != "unknown" else None
        for name, result in results.items()
    }


def _fill(
    release: ReleaseEntry,
    snapshot: Snapshot,
    previous: Snapshot | None,
    bases: tuple[str, ...],
    cache: Path,
) -> None:
    record = snapshot.record
    release.symbols, release.error, release.has_api = record.symbols, record.error, record.has_api
    if not record.has_api:
        return
    release.extras = record.provenance.extras
    events = overview_for(snapshot, bases, cache).events
    release.events = None if events is None else [event.path for event in events]
    if previous:
        release.previous = previous.record.version
        comparison = comparison_of(previous, snapshot, bases, cache)
        changes = tuple(advised_change(c, [previous.api, snapshot.api]) for c in comparison.changes)
        release.comparison = comparison.model_copy(update={"changes": changes})


def _one_for_each_release(package: SitePackage) -> dict[str, Published]:
    """One snapshot of each release, all taken alike if possible, so that only releases differ."""
    current = [listed for listed in package.snapshots if not listed.superseded]
    judged = {row.slot for row in package.releases}
    ways = Counter(listed.slot.rpartition("/")[2] for listed in current)
    ranked = sorted(
        current,
        key=lambda p: (
            p.verified > 0,
            p.slot in judged,
            ways[p.slot.rpartition("/")[2]],
            p.verified,
            p.slot,
        ),
    )
    return {listed.version: listed for listed in ranked}
