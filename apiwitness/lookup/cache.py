"""The files behind look-ups: a cache that rebuilds itself from the snapshots.

Each SQLite index is named after the digests that it was made from, and is never changed. So a
reader needs no lock, and a run that adds a release disturbs nothing.
"""

import contextlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypedDict
from urllib.parse import quote

from ..support.errors import CouldNotFindOut
from ..support.folders import checksum
from .answers import Fate


class StoredRelease(TypedDict):
    """The snapshot that answers for one release."""

    name: str
    version: str
    digest: str
    roots: Sequence[str]
    slot: str
    verified: int
    event_bases: Sequence[str]


class IndexSpec(NamedTuple):
    """One index: its kind, what it is made from, and the file that it goes to."""

    kind: str
    slots: list[str]
    inputs: Sequence[Any]
    file: Path


class Builder(Protocol):
    """The slow work behind look-ups. `indexing.builder.IndexBuilder` describes each method."""

    notes: list[str]

    def catalogue(self, folder: Path) -> dict[str, Any]: ...
    def write(self, specs: Sequence[IndexSpec]) -> None: ...
    def take(self, requirement: str) -> None: ...
    def fetch(self, slot: str) -> None: ...
    def advise(self, slot: str, path: str, installs: bool) -> tuple[Fate, bool]: ...


OpenBuilder = Callable[[], contextlib.AbstractContextManager[Builder]]


class UnreadableSnapshot(Exception):
    """A snapshot proved unreadable. A new catalogue leaves it out, so one can ask again."""


class IndexCache:
    """The look-ups' folder in the cache. What is missing from it is built on demand."""

    def __init__(self, cache: str, open_builder: OpenBuilder) -> None:
        self._connections: dict[Path, sqlite3.Connection] = {}
        self._open_builder = open_builder
        self.folder = Path(cache, "lookup", code_stamp(Path(__file__).parents[2]))
        self.notes: list[str] = []
        """What answers must say of the releases that were run to build it."""

    @contextlib.contextmanager
    def building(self) -> Iterator[Builder]:
        """A builder, which has read the project's files afresh."""
        try:
            with self._open_builder() as builder:
                try:
                    yield builder
                finally:
                    self.notes += [note for note in builder.notes if note not in self.notes]
        except (OSError, sqlite3.OperationalError) as error:
            raise CouldNotFindOut(
                f"The look-up index could not be built: {error}. Check APIWITNESS_CACHE, "
                "and the free space."
            ) from error

    def prepare(self, kind: str, subjects: Sequence[Sequence[StoredRelease]]) -> None:
        """Build many indexes in one go, rather than each as it is missed."""
        specs = (self._spec(kind, releases, ()) for releases in subjects)
        if missing := [s for s in specs if s.file not in self._connections and not s.file.exists()]:
            self._build(missing)

    def query(
        self,
        kind: str,
        releases: Sequence[StoredRelease],
        sql: str,
        values: Sequence[object] = (),
        inputs: Sequence[object] = (),
    ) -> list[Any]:
        """The rows that a query gives. `inputs` is whatever else the index depends on."""
        spec = self._spec(kind, releases, inputs)
        try:
            return self._connect(spec.file).execute(sql, values).fetchall()
        except sqlite3.DatabaseError:  # missing or damaged
            if damaged := self._connections.pop(spec.file, None):
                damaged.close()
            self._build([spec])
            return self._connect(spec.file).execute(sql, values).fetchall()

    def close(self) -> None:
        """Let go of the files."""
        while self._connections:
            self._connections.popitem()[1].close()

    __del__ = close  # from Python 3.13, dropping an open connection warns

    def _build(self, specs: list[IndexSpec]) -> None:
        with self.building() as builder:
            builder.write(specs)
        if not all(spec.file.exists() for spec in specs):
            raise UnreadableSnapshot

    def _spec(
        self, kind: str, releases: Sequence[StoredRelease], inputs: Sequence[object]
    ) -> IndexSpec:
        parts = [kind, *(release["digest"][:24] for release in releases)]
        parts += [checksum(ascii(list(inputs)))] if inputs else []
        file = self.folder / f"{'-'.join(parts)}.sqlite"
        return IndexSpec(kind, [release["slot"] for release in releases], inputs, file)

    def _connect(self, file: Path) -> sqlite3.Connection:
        if file not in self._connections:
            address = f"file:{quote(os.fsencode(file))}?mode=ro&immutable=1"
            self._connections[file] = sqlite3.connect(address, uri=True, check_same_thread=False)
        return self._connections[file]


def code_stamp(root: Path) -> str:
    """It changes with any of our source files under `root`, since they decide what indexes hold."""
    times = []
    for package in ("apiwitness", "reconcile"):
        for parent, folders, names in os.walk(root / package):
            folders[:] = sorted(name for name in folders if name != "__pycache__")
            sources = (name for name in sorted(names) if name.endswith(".py"))
            times += [os.stat(os.path.join(parent, name)).st_mtime_ns for name in sources]
    return checksum(str(times))


def read_json(path: Path) -> dict[str, Any]:
    """A dictionary in the cache; an empty one if it is missing or damaged."""
    try:
        data = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return data if isinstance(data, dict) else {}


def write_json(path: Path, data: dict[str, Any]) -> None:
    """Keep a dictionary of plain values."""
    from ..support.files import write_atomically  # slow to import, and readers do without

    write_atomically(path, json.dumps(data).encode(), durable=False)
