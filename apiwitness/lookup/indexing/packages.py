"""Get the project's packages: their snapshots, or only the modules and names in their files."""

import contextlib
import csv
import dataclasses
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePath

from reconcile.snapshot import Pin

from ...environments.distribution import installed_distributions, recorded_files
from ...environments.interpreters import Interpreter, find_interpreter, own_interpreter
from ...environments.releases import LATELY_LISTED
from ...environments.source_files import SourceFiles
from ...manifests.config.settings import Settings
from ...manifests.origins import PUBLIC
from ...snapshots.finder import PackageFinder
from ...snapshots.loader import SnapshotLoader
from ...snapshots.matrix.jobs import Outcome
from ...snapshots.route import Snapshots
from ...snapshots.sources import source_of
from ...snapshots.store.key import SnapshotKey
from ...support.errors import ApiwitnessError, CouldNotFindOut
from ...support.installed import PYTHON
from ...support.progress import Progress
from ..search import searchable
from .catalogue import ProjectPackages

SCHEMA = """
    CREATE TABLE defined (folded, name, package, member,
                          PRIMARY KEY (folded, package, name, member)) WITHOUT ROWID;
    CREATE TABLE unread (package);
    CREATE VIRTUAL TABLE words USING fts5(package UNINDEXED, name, tokenize=porter);
"""
DEFINITION = re.compile(
    rb"(?m)^(?:([ \t]*+)(?:class|def|async def) ([A-Za-z_]\w*+)|([A-Za-z]\w*+) ?[:=])"
)
LARGEST_FILE = 8 << 20

SourceFile = tuple[Path, PurePath]
Inputs = Sequence[Sequence[str]]
"""Each package's name, its requirement if it may be downloaded, and its virtual environment."""


class PackageSource:
    """Gets releases from the project's own sources, for the project's own Python."""

    def __init__(self, settings: Settings, project: ProjectPackages, progress: Progress) -> None:
        self.settings = dataclasses.replace(settings, origins=project.origins)
        self.progress = progress
        self._named = set(project.used)
        self.snapshots = Snapshots(self.settings, progress, LATELY_LISTED, named=self._named)
        self.loader = SnapshotLoader(self.snapshots, self.settings)
        self._project = project

    def offline(self) -> "PackageSource":
        """One like it that uses only what is stored or cached."""
        options = self.settings.options.model_copy(update={"offline": True})
        settings = dataclasses.replace(self.settings, options=options)
        return PackageSource(settings, self._project, self.progress)

    @cached_property
    def interpreter(self) -> Interpreter:
        """The project's Python, else the configured one, else the tool's."""
        minors = filter(None, (self._project.python, *self.settings.options.python))
        return next(filter(None, map(find_interpreter, minors)), None) or own_interpreter()

    def wanted(self, requirement: str) -> SnapshotKey:
        """The snapshot of the newest release that meets the requirement."""
        package = self.settings.package(requirement)
        if requirement == PYTHON:
            package = self.settings.package(f"{PYTHON}=={self.interpreter.minor}")
        return self.snapshots.want_newest(package)

    def is_from_other_index(self, name: str) -> bool:
        """Whether the public package of that name may be another than the one that was stored."""
        origins = {summary.origin for summary in self.snapshots.store.summaries(name)}
        is_public = source_of(name).is_indexed and self.snapshots.sources.origin_of(name) == PUBLIC
        return is_public and bool(origins) and origins.isdisjoint((PUBLIC, None))

    def take(self, requirement: str) -> Outcome:
        """Store that snapshot, on another Python if the release does not fit the project's."""
        if self.is_from_other_index(name := self.settings.package(requirement).name):
            raise CouldNotFindOut(
                f"The stored releases of {name} are not from the public index, so that was not "
                "asked. Give their --index-url or --find-links, or take the public package with: "
                f"apiwitness run '{requirement}'"
            )
        self._named.add(name)  # it is the project's, or `--in` named it
        [outcome] = self.loader.get([self.wanted(requirement)], self.interpreter.minor)
        if outcome.obstacle:
            raise CouldNotFindOut(outcome.reason)
        return outcome


def fill_roots(database: sqlite3.Connection, packages: Inputs, source: PackageSource) -> None:
    """Index the import names of the packages."""
    environment = next((Path(folder) for *_, folder in packages if folder), None)
    fetched = [
        asked for name, asked, folder in packages if not folder and source_of(name).is_indexed
    ]
    pins = {pin.name: pin.version for pin in _pins(fetched, source)}
    finder = PackageFinder(source.snapshots, source.settings, pins, environment=environment)
    readable = (name for name, _, folder in packages if folder or name in (*pins, PYTHON))
    database.execute("CREATE TABLE roots (root, package)")
    for package, roots in finder.import_names(readable).items():
        database.executemany("INSERT INTO roots VALUES (?, ?)", ((r, package) for r in roots))


def fill_definitions(database: sqlite3.Connection, packages: Inputs, source: PackageSource) -> None:
    """Index the names that their files define. One that is not installed is downloaded, not run."""
    database.executescript(SCHEMA)
    files = _installed_files({name: environment for name, _, environment in packages})
    fetched = [asked for name, asked, _ in packages if name not in files]
    files |= _fetched_files(_pins(fetched, source), source)
    for package, *_ in packages:
        own = [file for file in files.get(package, ()) if "tests" not in file[1].parts]
        defined = set(_definitions(own))
        database.executemany(
            "INSERT INTO defined VALUES (?, ?, ?, ?)",
            ((name.lower(), name, package, is_member) for name, is_member in defined),
        )
        database.executemany(
            "INSERT INTO words VALUES (?, ?)",
            ((package, searchable(name)) for name in {n for n, _ in defined if n[0] != "_"}),
        )
        if not any(path.suffix in (".py", ".pyi") for _, path in own):
            database.execute("INSERT INTO unread VALUES (?)", (package,))


def _installed_files(environments: dict[str, str]) -> dict[str, list[SourceFile]]:
    files = {}
    for environment in filter(None, set(environments.values())):
        for name, _, folder in installed_distributions(Path(environment)):
            if environments.get(name) == environment:
                with contextlib.suppress(OSError, csv.Error):
                    files[name] = [(folder.parent, PurePath(f)) for f in recorded_files(folder)]
    return files


def _pins(requirements: list[str], source: PackageSource) -> list[Pin]:
    pins = []
    for requirement in filter(None, requirements):
        with contextlib.suppress(ApiwitnessError):  # taking its snapshot will say what is wrong
            name = source.settings.package(requirement).name
            version = requirement.partition("==")[2]
            if not source.is_from_other_index(name):
                is_pinned = version.replace(".", "").isalnum()
                version = version if is_pinned else source.wanted(requirement).version
                pins.append(Pin(name=name, version=version))
    return pins


def _fetched_files(pins: list[Pin], source: PackageSource) -> dict[str, list[SourceFile]]:
    settings, progress, interpreter = source.settings, source.progress, source.interpreter
    kept = SourceFiles(settings.cache, interpreter.minor)
    if lacking := kept.lacking(pins):
        seconds = settings.options.limits.release_seconds
        with (
            contextlib.suppress(ApiwitnessError),
            progress.phase("Downloading", 1),
            progress.step("the project's packages"),
        ):
            kept.fetch(lacking, interpreter, source.snapshots.sources, seconds)
    return {
        pin.name: [
            (top, path.relative_to(top))
            for top in kept.search_path([pin])
            for path in top.rglob("*")
        ]
        for pin in pins
    }


def _definitions(files: Iterable[SourceFile]) -> Iterator[tuple[str, bool]]:
    for top, path in files:
        if path.suffix in (".py", ".pyi") and ".." not in path.parts:
            with contextlib.suppress(OSError), (top / path).open("rb") as stream:
                for indent, name, value in DEFINITION.findall(stream.read(LARGEST_FILE)):
                    yield (name or value).decode(), bool(indent)
