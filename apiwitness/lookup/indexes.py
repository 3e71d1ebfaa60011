"""The SQLite files behind look-ups: a cache that rebuilds itself from the snapshots.

Each file is named after the digests that it was made from, and is never changed. So a reader needs
no lock, and a run that adds a release disturbs nothing.
"""

from __future__ import annotations

# Without the `sqlite3` package around it, whose own imports take a tenth of a look-up.
import _sqlite3 as sqlite3
import os
import sys

from ..support.folders import checksum
from ..support.installed import entries_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from sqlite3 import Connection
    from typing import Any

    from .builder import Build, Order
    from .catalogue import Stored

FILLERS = ("reconcile", "apiwitness/lookup", "apiwitness/analysis", "apiwitness/findings")


class SetAside(Exception):
    """A snapshot proved unreadable. A new catalogue leaves it out, so one can ask again."""


class _Reader(sqlite3.Connection):
    """From Python 3.13, dropping an open connection warns. A reader has nothing to lose."""

    def __del__(self) -> None:
        try:  # noqa: SIM105
            self.close()
        except sqlite3.ProgrammingError:  # its file was missing, so it never opened
            pass


class Indexes:
    """The index files in one folder. `build` makes those that are missing."""

    def __init__(self, folder: str, build: Build) -> None:
        self.folder = folder
        self.build = build
        self.notes: list[str] = []
        """What answers must say of the releases that were run to build them."""
        self._connections: dict[str, Connection] = {}

    def prepare(
        self, kind: str, subjects: Sequence[Sequence[Stored]], inputs: Sequence[object] = ()
    ) -> None:
        """Build many indexes in one go, rather than each as it is missed."""
        missing = [
            self._order(kind, releases, inputs)
            for releases in subjects
            if (file := self._file(kind, releases, inputs)) not in self._connections
            and not os.path.exists(file)
        ]
        if missing:
            self._make(missing)

    def query(
        self,
        kind: str,
        releases: Sequence[Stored],
        sql: str,
        values: Sequence[object] = (),
        inputs: Sequence[object] = (),
    ) -> list[Any]:
        """The rows that a query gives. `inputs` is whatever else the index depends on."""
        file = self._file(kind, releases, inputs)
        try:
            return self._connect(file).execute(sql, values).fetchall()
        except sqlite3.DatabaseError:  # missing or damaged
            self._connections.pop(file, None)
            self._make([self._order(kind, releases, inputs)])
            return self._connect(file).execute(sql, values).fetchall()

    def close(self) -> None:
        """Let go of the files."""
        while self._connections:
            self._connections.popitem()[1].close()

    def _make(self, orders: list[Order]) -> None:
        self.build(orders)
        if not all(os.path.exists(order["file"]) for order in orders):
            raise SetAside

    def _file(self, kind: str, releases: Sequence[Stored], inputs: Sequence[object] = ()) -> str:
        name = kind
        for release in releases:
            name += "-" + release["digest"][:24]
        if inputs:
            name += "-" + checksum(ascii(list(inputs)))
        return f"{self.folder}{os.sep}{name}.sqlite"

    def _order(self, kind: str, releases: Sequence[Stored], inputs: Sequence[object] = ()) -> Order:
        return {
            "kind": kind,
            "slots": [release["slot"] for release in releases],
            "inputs": inputs,
            "file": self._file(kind, releases, inputs),
        }

    def _connect(self, path: str) -> Connection:
        if path not in self._connections:
            escaped = path.replace("%", "%25").replace("?", "%3F").replace("#", "%23")
            self._connections[path] = _Reader(
                f"file:{escaped}?mode=ro&immutable=1", uri=True, check_same_thread=False
            )
        return self._connections[path]


def index_folder(cache: str) -> str:
    """Where indexes are. It changes with the source files that decide what they hold."""
    return os.path.join(cache, "lookup", code_stamp(FILLERS))


def code_stamp(names: Sequence[str]) -> str:
    """It changes with the source files in these folders of ours."""
    packages = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    folders = [os.path.join(packages, name) for name in names]
    times = [sys.hexversion]  # `marshal` is for one Python
    for folder in folders:
        for entry in entries_of(folder):
            if entry.name.endswith(".py"):
                times.append(entry.stat().st_mtime_ns)
            elif entry.name[0] != "_" and entry.is_dir():
                folders.append(entry.path)
    return checksum(str(times))
