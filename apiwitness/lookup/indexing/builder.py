"""The slow side of the look-ups: take snapshots, and write the indexes."""

import json
import secrets
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

from reconcile.events import find_events
from reconcile.snapshot import Snapshot

from ...manifests.config.settings import Settings
from ...repair.advice import advise_from, advised_change
from ...snapshots.histories import Histories
from ...snapshots.store.derived import comparison_of
from ...snapshots.store.folder import Store
from ...snapshots.store.site import Mirror
from ...support.errors import ApiwitnessError, CouldNotFindOut
from ...support.progress import Progress
from ...support.redaction import printable
from ..answers import Fate
from ..cache import IndexSpec
from .catalogue import ProjectPackages, make_catalogue, read_project_packages, set_aside
from .examples import fill_examples
from .packages import PackageSource, fill_definitions, fill_roots
from .symbols import fill_entries, fill_names, fill_search

# A snapshot from which one of these cannot be made is of no use to any look-up.
ESSENTIAL = {"names": fill_names, "entries": fill_entries, "search": fill_search}
OF_PACKAGES = {"roots": fill_roots, "definitions": fill_definitions}


class IndexBuilder:
    """Does one piece of slow work, for the project as it is now."""

    def __init__(self, settings: Settings, progress: Progress | None = None) -> None:
        self._settings = settings
        self._progress = progress or Progress()
        self.notes: list[str] = []
        """What the answer must say of the releases that were run."""

    def catalogue(self, folder: Path) -> dict[str, Any]:
        """The stored releases and the project's packages. `folder` is that of the indexes."""
        return make_catalogue(folder, self._store, self._settings, self._project)

    def write(self, specs: Sequence[IndexSpec]) -> None:
        """Write some indexes. A snapshot that proves unreadable is set aside instead."""
        if fill := OF_PACKAGES.get(specs[0].kind):
            _write(specs[0].file, lambda database: fill(database, specs[0].inputs, self._source))
            return
        steps = self._progress if specs[1:] else Progress()  # a lone index leaves no line in a log
        with self._progress.phase("Indexing", len(specs)):
            for spec in specs:
                with steps.step(" ".join(spec.slots[-1].split("/")[:2])):
                    self._index(spec)

    def take(self, requirement: str) -> None:
        """Store a snapshot of the newest release that meets a requirement."""
        try:
            self.notes += self._source.take(requirement).notes
        finally:
            self.notes += self._source.snapshots.notes

    def fetch(self, slot: str) -> None:
        """Get a snapshot from the published site."""
        self._store.load(slot)

    def advise(self, slot: str, path: str, installs: bool) -> tuple[Fate, bool]:
        """What became of a name as of a snapshot, and whether anything was found."""
        target, source = self._store.load(slot), self._source
        if not installs or source.is_from_other_index(target.record.name):
            source = source.offline()  # nor is an index asked for its list of releases
        advice = advise_from(Histories(source.loader), path, target)
        self.notes += source.snapshots.notes
        fate = Fate(
            replacement=advice.instead and printable(advice.instead),
            evidence=advice.evidence and printable(advice.evidence),
            deprecated_in=advice.deprecated_in,
            removed_in=advice.removed_in,
        )
        return fate, bool(advice.last_good or advice.evidence)

    @cached_property
    def _store(self) -> Store:
        settings = self._settings
        if settings.site is None:
            return Store(settings.store)
        return Mirror(settings.store, settings.site, settings.options.offline)

    @cached_property
    def _project(self) -> ProjectPackages:
        return read_project_packages(self._settings)

    @cached_property
    def _source(self) -> PackageSource:
        return PackageSource(self._settings, self._project, self._progress)

    def _index(self, spec: IndexSpec) -> None:
        kind, inputs, cache = spec.kind, spec.inputs, self._settings.cache
        slot = spec.slots[0]
        try:
            snapshots = []
            for slot in spec.slots:
                snapshots.append(self._store.load(slot))
            first = snapshots[0]
            fillers: dict[str, Callable[[sqlite3.Connection], None]] = {
                "examples": lambda database: fill_examples(
                    database, first, [Path(top) for top, *_ in inputs]
                ),
                "changes": lambda database: _fill_changes(database, first, snapshots[1], cache),
                "events": lambda database: _fill_events(database, first, inputs),
            }
            _write(spec.file, fillers.get(kind) or (lambda db: ESSENTIAL[kind](db, first.api)))
        except (CouldNotFindOut, sqlite3.OperationalError):
            raise
        except Exception as error:  # whatever is wrong with one snapshot, the others still answer
            is_unread = len(snapshots) < len(spec.slots)
            if not is_unread and (kind not in ESSENTIAL or isinstance(error, OSError)):
                raise
            said = f"{self._store.folder / slot} cannot be indexed: {error!r}."
            reason = str(error) if isinstance(error, ApiwitnessError) else said
            set_aside(spec.file.parent, self._store, slot, printable(reason))


def _write(path: Path, fill: Callable[[sqlite3.Connection], None]) -> None:
    """Write one SQLite file, whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{secrets.token_hex(4)}.partial")
    try:
        with closing(sqlite3.connect(partial)) as database:
            database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            fill(database)
            database.commit()
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _fill_changes(database: sqlite3.Connection, old: Snapshot, new: Snapshot, cache: Path) -> None:
    """Index the changes of one upgrade by path."""
    database.execute("CREATE TABLE changes (path, parameter, change)")
    for found in comparison_of(old, new, new.record.event_bases, cache).changes:
        change = advised_change(found, [old.api, new.api])
        entry = change.model_dump(include={"kind", "severity", "parameter", "replacement"})
        entry["evidence"] = change.evidence and printable(change.evidence)
        entry["message"] = printable(change.message)
        paths = (change.path, *change.also)
        rows = [(path, change.parameter, json.dumps({**entry, "path": path})) for path in paths]
        database.executemany("INSERT INTO changes VALUES (?, ?, ?)", rows)


def _fill_events(database: sqlite3.Connection, snapshot: Snapshot, bases: Sequence[str]) -> None:
    """List the subclasses of the event bases."""
    events = find_events(snapshot.api, bases)
    name = f"{snapshot.record.name} {snapshot.record.version}"
    if events is None:
        raise CouldNotFindOut(
            f"The event base did not import in {name}. `apiwitness run` says why."
        )
    if not events and all(snapshot.api.resolve(base).presence == "absent" for base in bases):
        raise CouldNotFindOut(f"{name} has no {' or '.join(bases)}. Check the event base.")
    database.execute("CREATE TABLE events (event)")
    database.executemany(
        "INSERT INTO events VALUES (?)", [(printable(event.model_dump_json()),) for event in events]
    )
