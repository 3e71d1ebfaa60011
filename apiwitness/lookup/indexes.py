"""The SQLite files behind look-ups: a cache that rebuilds itself from the snapshots.

Each file is named after the digests that it was made from, and is never changed. So a reader needs
no lock, and a run that adds a release disturbs nothing.
"""

from __future__ import annotations

# Without the `sqlite3` package around it, whose own imports take a tenth of a look-up.
import _sqlite3 as sqlite3
import json
import os
import time

from ..support.folders import SITE_SECONDS, checksum, is_nearby
from ..support.installed import entries_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from sqlite3 import Connection
    from typing import Any

    Stored = dict[str, Any]
    Order = dict[str, Any]

RECHECK_SECONDS = 0.5
FILLERS = ("reconcile", "apiwitness/lookup", "apiwitness/analysis", "apiwitness/findings")
DECLARING = (".toml", ".lock", ".txt", ".in", "Pipfile")


class _Reader(sqlite3.Connection):
    """From Python 3.13, dropping an open connection warns. A reader has nothing to lose."""

    def __del__(self) -> None:
        try:  # noqa: SIM105
            self.close()
        except sqlite3.ProgrammingError:  # its file was missing, so it never opened
            pass


class Indexes:
    """The indexes of one store."""

    def __init__(
        self,
        store: str,
        folder: str,
        site: str | None,
        build: Callable[[list[Order]], None],
        project: str = ".",
    ) -> None:
        """With `site`, the store is the cache's copy of it. `build` makes what is missing."""
        self._build = build
        self._project = project
        self.store = store
        self.site = site
        self.folder = folder
        self._connections: dict[str, Connection] = {}
        self._catalogue: dict[str, Any] = {}
        self._checked = -RECHECK_SECONDS

    def packages(self) -> dict[str, list[Stored]]:
        """Each package's stored releases in version order; the package stored last comes first."""
        if time.monotonic() - self._checked >= RECHECK_SECONDS:
            if self.site:
                self._catalogue = self._site_catalogue(self.site)
            elif self._catalogue.get("files") != (files := self._snapshot_files()):
                self._catalogue = self._load_catalogue(files)
            self._checked = time.monotonic()
        packages: dict[str, list[Stored]] = self._catalogue["packages"]
        return packages

    def prepare(self, kind: str, subjects: Sequence[Sequence[Stored]]) -> None:
        """Build many indexes in one go, rather than each as it is missed."""
        missing = [
            self._order(kind, releases)
            for releases in subjects
            if (file := self._file(kind, releases)) not in self._connections
            and not os.path.exists(file)
        ]
        if missing:
            self._build(missing)

    def query(
        self,
        kind: str,
        releases: Sequence[Stored],
        sql: str,
        values: Sequence[object] = (),
        inputs: Sequence[object] = (),
    ) -> list[Any]:
        """`inputs` is whatever else the index depends on."""
        file = self._file(kind, releases, inputs)
        try:
            return self._connect(file).execute(sql, values).fetchall()
        except sqlite3.DatabaseError:  # missing or damaged
            self._connections.pop(file, None)
            self._build([self._order(kind, releases, inputs)])
            return self._connect(file).execute(sql, values).fetchall()

    def snapshot_file(self, release: Stored) -> str:
        path = os.path.join(self.store, release["slot"])
        if not os.path.exists(path):
            self._build([{"kind": "snapshot", "slots": [release["slot"]]}])
        return path

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def _file(self, kind: str, releases: Sequence[Stored], inputs: Sequence[object] = ()) -> str:
        name = kind
        for release in releases:
            name += "-" + release["digest"][:24]
        if inputs:
            name += "-" + checksum(json.dumps(inputs))
        return f"{self.folder}{os.sep}{name}.sqlite"

    def _order(
        self, kind: str, releases: Sequence[Stored], inputs: Sequence[object] = ()
    ) -> dict[str, Any]:
        slots = [release["slot"] for release in releases]
        return {
            "kind": kind,
            "slots": slots,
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

    def _snapshot_files(self) -> list[list[object]]:
        files: list[list[object]] = [[self.store, _sources_stamp(self._project)]]
        for package in _visible(self.store):
            for version in _visible(package.path):
                for file in _visible(version.path):
                    if file.name.endswith(".json"):
                        status = file.stat()
                        files.append(
                            [
                                package.name,
                                version.name,
                                file.name,
                                status.st_size,
                                status.st_mtime_ns,
                            ]
                        )
        return files

    def _load_catalogue(self, files: list[list[object]]) -> dict[str, Any]:
        if len(files) == 1:
            return {"files": files, "packages": {}}
        path = self._catalogue_file()
        catalogue = read_cached(path)
        if catalogue.get("files") != files:
            self._build(
                [{"kind": "catalogue", "project": self._project, "file": path, "inputs": files}]
            )
            catalogue = read_cached(path)
        return catalogue

    def _site_catalogue(self, site: str) -> dict[str, Any]:
        path = self._catalogue_file()
        catalogue = read_cached(path)
        is_fresh = catalogue and time.time() - catalogue["files"][0] < SITE_SECONDS
        if not is_fresh or (is_nearby(site) and not self._catalogue):
            self._build(
                [
                    {
                        "kind": "catalogue",
                        "project": self._project,
                        "file": path,
                        "inputs": [time.time()],
                    }
                ]
            )
            catalogue = read_cached(path)
        return catalogue

    def _catalogue_file(self) -> str:
        return os.path.join(self.folder, f"catalogue-{checksum(self.store + self._project)}.json")


def index_folder(cache: str) -> str:
    """Where indexes are. It changes with the source files that decide what they hold."""
    packages = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    folders = [os.path.join(packages, name) for name in FILLERS]
    times = []
    for folder in folders:
        for entry in entries_of(folder):
            if entry.name.endswith(".py"):
                times.append(entry.stat().st_mtime_ns)
            elif entry.name[0] != "_" and entry.is_dir():
                folders.append(entry.path)
    return os.path.join(cache, "lookup", checksum(str(times)))


def _sources_stamp(project: str) -> str:
    """It changes with whatever may say where the project's packages come from."""
    said: list[object] = [
        item for item in os.environ.items() if item[0].startswith(("UV_", "PIP_"))
    ]
    files = [entry.path for entry in entries_of(project) if entry.name.endswith(DECLARING)]
    while project != (project := os.path.dirname(project)):
        files += [os.path.join(project, name) for name in ("pyproject.toml", "uv.toml")]
    said += [(file, os.stat(file).st_mtime_ns) for file in files if os.path.isfile(file)]
    return checksum(str(said))


def _visible(folder: str) -> list[os.DirEntry[str]]:
    return [entry for entry in entries_of(folder) if entry.name[0] != "."]


def read_cached(path: str) -> dict[str, Any]:
    """A JSON object in the cache; an empty one if it is missing or damaged."""
    try:
        with open(path, "rb") as stream:
            data = json.load(stream)
    except (OSError, ValueError):
        return {}
    return data if isinstance(data, dict) else {}
