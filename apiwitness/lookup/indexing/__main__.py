"""Carry out the orders on standard input. A failure's message goes to standard output."""

import gc
import json
import os
import secrets
import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, TypedDict

from packaging.version import Version

from reconcile.events import find_events
from reconcile.snapshot import Snapshot

from ...config.settings import load_settings
from ...errors import ApiwitnessError, CouldNotFindOut, InputError
from ...indexes import Sources, find_sources
from ...store.derived import comparison_of
from ...store.folder import SnapshotSummary, Store
from ...store.opening import open_store
from ...store.origins import of_one_origin
from ...support.files import write_atomically
from ...support.redaction import printable
from ..indexes import Indexes, index_folder
from ..names import Names
from .search import fill_search
from .symbols import fill_symbols

Order = dict[str, Any]


class IndexRequest(TypedDict):
    """What a look-up asks of this process."""

    store: str
    site: str | None
    cache: str
    orders: list[Order]


def write_catalogue(order: Order, store: Store) -> None:
    """Of a release's snapshots, the one in which most was verified answers for it."""
    meant = _meant(store.summaries(), Path(order["project"]))
    summaries = sorted(meant, key=lambda summary: (summary.origin is not None, summary.verified))
    best = {(summary.name, summary.version): summary for summary in summaries}
    latest = {s.name: s.cutoff for s in sorted(summaries, key=lambda summary: summary.cutoff)}
    bases = {s.name: s.event_bases for s in reversed(summaries) if s.event_bases}
    packages: dict[str, list[dict[str, Any]]] = {
        name: [] for name in sorted(latest, key=latest.__getitem__, reverse=True)
    }
    for summary in sorted(best.values(), key=lambda summary: Version(summary.version)):
        packages[summary.name].append(
            {
                **summary.model_dump(
                    include={"name", "version", "digest", "roots", "slot", "verified"}
                ),
                "event_bases": summary.event_bases or bases.get(summary.name, ()),
            }
        )
    write_atomically(
        Path(order["file"]),
        json.dumps({"files": order["inputs"], "packages": packages}).encode(),
        durable=False,
    )


def _meant(summaries: list[SnapshotSummary], project: Path) -> list[SnapshotSummary]:
    """Without the packages that only share a name with those that the project uses."""
    try:
        sources = find_sources(load_settings(folder=project))
    except InputError:  # a look-up does not depend on the project's files being in order
        sources = Sources()
    own = [
        summary
        for summary in summaries
        if summary.origin in (None, sources.origin_of(summary.name))
        or not sources.is_declared(summary.name)
    ]
    return of_one_origin(own, sources.origin_of)


def fill_changes(database: sqlite3.Connection, old: Snapshot, new: Snapshot, cache: Path) -> None:
    """Index the changes of one upgrade by path."""
    database.execute("CREATE TABLE changes (path, parameter, change)")
    for change in comparison_of(old, new, new.record.event_bases, cache).changes:
        entry = change.model_dump(include={"kind", "severity", "path", "parameter", "message"})
        rows = [
            (
                path,
                change.parameter,
                json.dumps(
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


def fill_events(database: sqlite3.Connection, snapshot: Snapshot, bases: list[str]) -> None:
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


def fill_presence(
    database: sqlite3.Connection, newest: Snapshot, releases: list[Any], indexes: Indexes
) -> None:
    """Note, for each public name of the newest release, which others have it."""
    lookups = [
        Names(indexes, {"digest": digest, "roots": roots, "slot": slot})
        for digest, roots, slot in releases
    ]
    database.execute("CREATE TABLE presence (path PRIMARY KEY, states) WITHOUT ROWID")
    for symbol in newest.api.public:
        states = " ".join(names.exact(symbol.path).presence for names in lookups)
        database.execute("INSERT OR IGNORE INTO presence VALUES (?, ?)", (symbol.path, states))


def _fill_examples(database: sqlite3.Connection, snapshot: Snapshot, inputs: list[Any]) -> None:
    from .examples import fill_examples  # only this index needs `analysis`, which is slow to import

    fill_examples(database, snapshot, [Path(top) for top, *_ in inputs])


def carry_out(orders: list[Order], store: Store, cache: Path, site: str | None) -> None:
    """Write what each order asks for."""
    for order in orders:
        if order["kind"] == "catalogue":
            write_catalogue(order, store)
        elif order["kind"] == "snapshot":
            store.load(order["slots"][0])
        else:
            write_index(order, store, cache, site)


def write_index(order: Order, store: Store, cache: Path, site: str | None) -> None:
    """Write one SQLite file, whole or not at all."""
    others = Indexes(
        str(store.folder),
        index_folder(str(cache)),
        site,
        lambda more: carry_out(more, store, cache, site),
    )
    first, *more = map(store.load, order["slots"])
    fillers: dict[str, Callable[[sqlite3.Connection], None]] = {
        "symbols": lambda database: fill_symbols(database, first.api),
        "presence": lambda database: fill_presence(database, first, order["inputs"], others),
        "search": lambda database: fill_search(database, first.api),
        "examples": lambda database: _fill_examples(database, first, order["inputs"]),
        "changes": lambda database: fill_changes(database, first, more[0], cache),
        "events": lambda database: fill_events(database, first, order["inputs"]),
    }
    path = Path(order["file"])
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{secrets.token_hex(4)}.partial")
    try:
        with closing(sqlite3.connect(partial)) as database:
            database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            fillers[order["kind"]](database)
            database.commit()
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def main() -> int:
    """Carry out the request on standard input, and return the exit code."""
    gc.set_threshold(100_000)
    request: IndexRequest = json.load(sys.stdin)
    orders, site = request["orders"], request["site"]
    try:
        store = open_store(Path(request["store"]), site)
        for number, order in enumerate(orders, 1):
            print(f"\rIndexing {number}/{len(orders)}", end="", file=sys.stderr, flush=True)
            carry_out([order], store, Path(request["cache"]), site)
    except ApiwitnessError as error:
        print(error)
    except (OSError, sqlite3.Error) as error:
        print(
            f"The look-up index could not be built: {error}. Check APIWITNESS_CACHE, "
            "and the free space."
        )
    except KeyboardInterrupt:
        pass
    else:
        return 0
    finally:
        print("\r\x1b[K", end="", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
