"""Carry out a look-up's orders: take snapshots, and write the catalogue and the indexes."""

from __future__ import annotations

import marshal
import os
import secrets
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reconcile.events import find_events
from reconcile.snapshot import Snapshot

from ...manifests.config.settings import Settings
from ...snapshots.store.derived import comparison_of
from ...snapshots.store.folder import Store
from ...snapshots.store.opening import open_store
from ...support.errors import ApiwitnessError, CouldNotFindOut
from ...support.progress import Progress
from ...support.redaction import printable, without_credentials
from ..cached import write_cached
from .catalogue import set_aside, write_catalogue
from .entries import fill_entries
from .names import fill_names
from .search import fill_search
from .used import ProjectPackages, read_project_packages

if TYPE_CHECKING:
    from ..builder import Order
    from .taking import Taker

# A snapshot from which one of these cannot be made is of no use to any look-up.
ESSENTIAL = {"names": fill_names, "entries": fill_entries, "search": fill_search}


class Workshop:
    """The heavy side of the look-ups, for one batch of orders."""

    def __init__(self, settings: Settings, progress: Progress) -> None:
        self._settings = settings
        self._progress = progress

    def carry_out(self, orders: list[Order]) -> None:
        """Make some indexes of snapshots, or do one other thing."""
        try:
            if orders[0].get("slots"):
                self._index_all(orders)
            else:
                (order,) = orders
                others = {
                    "catalogue": self._catalogue,
                    "fetch": self._fetch,
                    "take": self._take,
                    "fate": self._fate,
                    "outline": self._outline,
                }
                others[order["kind"]](order)
        except (OSError, sqlite3.OperationalError) as error:
            raise CouldNotFindOut(
                f"The look-up index could not be built: {error}. Check APIWITNESS_CACHE, "
                "and the free space."
            ) from error

    @cached_property
    def _store(self) -> Store:
        settings = self._settings
        return open_store(settings.store, settings.site, settings.options.offline)

    @cached_property
    def _project(self) -> ProjectPackages:
        return read_project_packages(self._settings)

    @cached_property
    def _taker(self) -> Taker:
        from .taking import Taker  # slow to import, and most orders do without

        return Taker(self._settings, self._project, self._progress)

    def _catalogue(self, order: Order) -> None:
        write_catalogue(order, self._store, self._settings, self._project)

    def _fetch(self, order: Order) -> None:
        self._store.load(order["slot"])

    def _take(self, order: Order) -> None:
        """A failure goes to the order's file, so that the next look-up need not repeat it."""
        try:
            self._taker.take(order["requirement"])
        except ApiwitnessError as error:
            write_cached(
                order["file"], {"reason": without_credentials(str(error)), "time": time.time()}
            )
        else:
            write_cached(order["file"], {"notes": self._taker.snapshots.notes})

    def _fate(self, order: Order) -> None:
        from ...repair import advise_from
        from ...snapshots.histories import Histories
        from ...snapshots.loader import SnapshotLoader

        target, taker = self._store.load(order["slot"]), self._taker
        installs = order["looks_back"] and not taker.is_stranger(target.record.name)
        if not installs:  # nor is an index asked for its list of releases
            taker = taker.offline()
        advice = advise_from(
            Histories(SnapshotLoader(taker.snapshots, taker.settings), installs),
            order["path"],
            target,
        )
        said = advice.model_dump(include={"evidence", "deprecated_in", "removed_in"})
        fate = {"replacement": advice.instead, **said}
        fate = {key: text and printable(text) for key, text in fate.items()}
        is_settled = bool(advice.last_good or advice.evidence)
        found = {"fate": fate, "is_settled": is_settled, "notes": taker.snapshots.notes}
        write_cached(order["file"], {**found, "time": time.time()})

    def _outline(self, order: Order) -> None:
        from .outline import fill_outline

        _write(order, lambda database: fill_outline(database, order["inputs"], self._taker))

    def _index_all(self, orders: list[Order]) -> None:
        """A lone index is no step, so that it leaves no line in a log."""
        steps = self._progress if orders[1:] else Progress()
        with self._progress.phase("Indexing", len(orders)):
            for order in orders:
                with steps.step(" ".join(order["slots"][-1].split("/")[:2])):
                    self._index(order)

    def _index(self, order: Order) -> None:
        kind, inputs, cache = order["kind"], order["inputs"], self._settings.cache
        slot = order["slots"][0]
        try:
            snapshots = []
            for slot in order["slots"]:
                snapshots.append(self._store.load(slot))
            first = snapshots[0]
            fillers: dict[str, Callable[[sqlite3.Connection], None]] = {
                "examples": lambda database: _fill_examples(database, first, inputs),
                "changes": lambda database: _fill_changes(database, first, snapshots[1], cache),
                "events": lambda database: _fill_events(database, first, inputs),
            }
            _write(order, fillers.get(kind) or (lambda db: ESSENTIAL[kind](db, first.api)))
        except (CouldNotFindOut, sqlite3.OperationalError):
            raise
        except Exception as error:  # whatever is wrong with one snapshot, the others still answer
            is_unread = len(snapshots) < len(order["slots"])
            if not is_unread and (kind not in ESSENTIAL or isinstance(error, OSError)):
                raise
            said = f"{self._store.folder / slot} cannot be indexed: {error!r}."
            reason = str(error) if isinstance(error, ApiwitnessError) else said
            set_aside(order, self._store, slot, printable(reason))


def _write(order: Order, fill: Callable[[sqlite3.Connection], None]) -> None:
    """Write one SQLite file, whole or not at all."""
    path = Path(order["file"])
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{secrets.token_hex(4)}.partial")
    try:
        with closing(sqlite3.connect(partial)) as database:
            database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            fill(database)
            database.commit()
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _fill_changes(database: sqlite3.Connection, old: Snapshot, new: Snapshot, cache: Path) -> None:
    """Index the changes of one upgrade by path."""
    from ...repair import advised_change

    database.execute("CREATE TABLE changes (path, parameter, change)")
    for found in comparison_of(old, new, new.record.event_bases, cache).changes:
        change = advised_change(found, [old.api, new.api])
        entry = change.model_dump(include={"kind", "severity", "parameter", "replacement"})
        entry["evidence"] = change.evidence and printable(change.evidence)
        rows = [
            (
                path,
                change.parameter,
                marshal.dumps(
                    {
                        "version": new.record.version,
                        **entry,
                        "path": path,
                        "message": printable(change.message),
                    }
                ),
            )
            for path in (change.path, *change.also)
        ]
        database.executemany("INSERT INTO changes VALUES (?, ?, ?)", rows)


def _fill_events(database: sqlite3.Connection, snapshot: Snapshot, bases: list[str]) -> None:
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


def _fill_examples(database: sqlite3.Connection, snapshot: Snapshot, inputs: list[Any]) -> None:
    from .examples import fill_examples  # only this index needs `analysis`, which is slow to import

    fill_examples(database, snapshot, [Path(top) for top, *_ in inputs])
