"""Write the outline of some packages: the modules and names that the text of their files shows."""

import contextlib
import csv
import re
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

from reconcile.snapshot import Pin

from ...environments.distribution import installed_distributions
from ...environments.source_files import SourceFiles
from ...support.errors import ApiwitnessError
from ...support.standard import PYTHON
from ..search import searchable
from .taking import Taker

SCHEMA = """
    CREATE TABLE roots (root, package);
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


def fill_outline(database: sqlite3.Connection, packages: list[list[str]], taker: Taker) -> None:
    """Index the packages, each given by its name, its requirement and its virtual environment.

    One that is not installed is downloaded, and not run.
    """
    database.executescript(SCHEMA)
    if packages[0][0] == PYTHON:
        roots = taker.snapshots.roots([taker.settings.package(PYTHON)])[PYTHON]
        database.executemany("INSERT INTO roots VALUES (?, ?)", ((r, PYTHON) for r in roots))
        return
    files = _installed_files({name: environment for name, _, environment in packages})
    files |= _fetched_files([asked for name, asked, _ in packages if name not in files], taker)
    for package, *_ in packages:
        own = [file for file in files.get(package, ()) if "tests" not in file[1].parts]
        defined = set(_definitions(own))
        database.executemany(
            "INSERT INTO roots VALUES (?, ?)", ((root, package) for root in _roots(own))
        )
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
                    rows = csv.reader(
                        (folder / "RECORD").read_text("utf-8", "replace").splitlines()
                    )
                    files[name] = [(folder.parent, PurePath(row[0])) for row in rows if row]
    return files


def _fetched_files(requirements: list[str], taker: Taker) -> dict[str, list[SourceFile]]:
    pins = []
    for requirement in filter(None, requirements):
        with contextlib.suppress(ApiwitnessError):  # taking its snapshot will say what is wrong
            name = taker.settings.package(requirement).name
            version = requirement.partition("==")[2]
            if not taker.is_stranger(name):
                is_pinned = version.replace(".", "").isalnum()
                version = version if is_pinned else taker.wanted(requirement).version
                pins.append(Pin(name=name, version=version))
    settings, progress, interpreter = taker.settings, taker.progress, taker.interpreter
    kept = SourceFiles(settings.cache, interpreter.minor)
    if lacking := kept.lacking(pins):
        seconds = settings.options.limits.release_seconds
        with (
            contextlib.suppress(ApiwitnessError),
            progress.phase("Downloading", 1),
            progress.step("the project's packages"),
        ):
            kept.fetch(lacking, interpreter, taker.snapshots.sources, seconds)
    return {
        pin.name: [
            (top, path.relative_to(top))
            for top in kept.search_path([pin])
            for path in top.rglob("*")
        ]
        for pin in pins
    }


def _roots(files: Iterable[SourceFile]) -> set[str]:
    """The outermost modules. A folder without `__init__` may be shared with other packages."""
    modules = {
        (*path.parts[:-1], path.name.partition(".")[0])
        for _, path in files
        if path.suffix in (".py", ".pyi", ".so", ".pyd")
    }
    modules = {parts[:-1] if parts[-1] == "__init__" else parts for parts in modules}
    inner = {
        parts for parts in modules if any(parts[:at] in modules for at in range(1, len(parts)))
    }
    return {".".join(parts) for parts in modules - inner if all(map(str.isidentifier, parts))}


def _definitions(files: Iterable[SourceFile]) -> Iterator[tuple[str, bool]]:
    for top, path in files:
        if path.suffix in (".py", ".pyi") and ".." not in path.parts:
            with contextlib.suppress(OSError), (top / path).open("rb") as stream:
                for indent, name, value in DEFINITION.findall(stream.read(LARGEST_FILE)):
                    yield (name or value).decode(), bool(indent)
