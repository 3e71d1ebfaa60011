"""uv's workspaces, indexes and sources."""

import contextlib
import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from ...support.errors import InputError
from ...support.files import read_toml
from ..models import Manifest, Table, table_at
from ..origins import FROM_WORKSPACE, Index, Origin, Origins, Unfollowed, anchored, undefined_index
from ..pythons import applies, nearest_python
from ..references import origin_in, project_name
from .pip import add_lines

MOST_MEMBERS = 5000
UNREADABLE = Unfollowed("given a source that cannot be read")


@dataclass
class Workspace:
    """The folders of projects that uv locks together. A lone project is its own root."""

    root: Path
    members: list[Path]

    @functools.cached_property
    def named(self) -> dict[str, Path]:
        """Each project's folder, by its canonical name."""
        folders = (self.root, *self.members)
        return {name: folder for folder in folders if (name := project_name(folder))}


def read_pyproject(folder: Path) -> Table:
    """A folder's pyproject.toml, which is empty if there is none."""
    path = folder / "pyproject.toml"
    return read_toml(path) if os.path.isfile(path) else {}


def find_workspace(found: Manifest, folder: Path) -> Workspace:
    """The workspace that has the folder as its root, or as a member."""
    for root in (folder, *folder.parents):
        table: Table = {}
        with contextlib.suppress(InputError):  # a file further up may be nobody's
            table = table_at(read_pyproject(root), "tool", "uv", "workspace")
        with found.reading(root / "pyproject.toml", "[tool.uv.workspace]"):
            members = sorted(_matching(root, table, "members") - _matching(root, table, "exclude"))
            if len(members) > MOST_MEMBERS:
                raise ValueError(f"it has more than {MOST_MEMBERS:,} members")
            if table and folder in (root, *members):
                return Workspace(root, [member for member in members if member != root])
    return Workspace(folder, [])


def workspace_of(folder: Path) -> Workspace:
    """As `find_workspace`, for a caller that does not report what could not be read."""
    return find_workspace(Manifest(folder), folder)


def _matching(root: Path, table: Table, key: str) -> set[Path]:
    patterns = [os.path.relpath(root / pattern, root) for pattern in table.get(key, [])]
    return {
        Path(os.path.normpath(path.parent))
        for pattern in patterns
        for path in root.glob(f"{pattern}/pyproject.toml")
    }


def read_uv(found: Manifest, data: Table, file: Path) -> None:
    """Add the older list of development dependencies, and the choices that exclude each other."""
    with found.reading(file, "uv's list of conflicts"):
        for items in table_at(data, "tool", "uv").get("conflicts", []):
            # The order is the one in which the lock file's choices are taken.
            ranked = sorted(
                (0 if is_default_group(item[kind], data) else 2, canonicalize_name(item[kind]))
                if kind == "group"
                else (1, canonicalize_name(item[kind]))
                for item in items
                for kind in ("group", "extra")
                if kind in item
            )
            found.conflicts.append([name for _, name in ranked])
    lines = table_at(data, "tool", "uv").get("dev-dependencies", [])
    add_lines(found, lines, "development", file, "dev")


def is_default_group(group: str, pyproject: Table) -> bool:
    """Whether `uv sync` installs the group unasked."""
    defaults = table_at(pyproject, "tool", "uv").get("default-groups", ["dev"])
    return defaults == "all" or canonicalize_name(group) in map(canonicalize_name, defaults)


def read_uv_origins(found: Manifest, workspace: Workspace, folder: Path) -> None:
    """Add the indexes and sources that hold for the project in the folder."""
    for file, table in _settings(workspace.root, folder):
        with found.reading(file, "uv's list of indexes"):
            found.origins = found.origins.over(_searched(table, file.parent))
    shared = _named_indexes(found, workspace.root)
    for member in dict.fromkeys([folder, workspace.root, *workspace.members]):
        named = shared | _named_indexes(found, member)
        table = table_at(read_pyproject(member), "tool", "uv")
        _add_sources(found, table, named, member / "pyproject.toml", workspace.named)


def read_script_origins(found: Manifest, table: Table, script: Path) -> None:
    """Add the indexes and sources in a script's own `[tool.uv]`."""
    named = {}
    with found.reading(script, "uv's list of indexes"):
        own = _searched(table, script.parent)
        named = {e.get("name", ""): index_from(e, script.parent) for e in table.get("index", [])}
        found.origins = own.over(found.origins)
    _add_sources(found, table, named, script, {})


def _add_sources(
    found: Manifest, table: Table, named: dict[str, Index], file: Path, members: dict[str, Path]
) -> None:
    for name, entries in table_at(table, "sources").items():
        origin: Origin | None = UNREADABLE
        with found.reading(file, f"the source of {name}"):
            origin = _source(entries, named, file.parent, nearest_python(found.requires_python))
        if origin is FROM_WORKSPACE:
            origin = FROM_WORKSPACE.at(str(members.get(canonicalize_name(name), "")))
        if origin:
            found.origins.by_package.setdefault(canonicalize_name(name), origin)


def _settings(root: Path, folder: Path) -> Iterator[tuple[Path, Table]]:
    """The member's and the root's. Where those have none, uv takes the nearest ones above."""
    for place in dict.fromkeys([folder, root, *root.parents]):
        tables = {}
        with contextlib.suppress(*([] if place in (folder, root) else [InputError])):
            if os.path.isfile(place / "uv.toml"):
                tables[place / "uv.toml"] = read_toml(place / "uv.toml")
            if table := table_at(read_pyproject(place), "tool", "uv"):
                tables[place / "pyproject.toml"] = table
        yield from tables.items()
        if (place == root or place != folder) and (tables or (place / ".git").exists()):
            return


def _searched(table: Table, folder: Path) -> Origins:
    origins = Origins()
    origins.add_indexes(index_from(entry, folder) for entry in table.get("index", []))
    for older in (table, table_at(table, "pip")):
        origins.add_indexes(Index(anchored(u, folder)) for u in older.get("extra-index-url", []))
        if "index-url" in older:
            origins.add_indexes([Index(anchored(older["index-url"], folder), default=True)])
        origins.find_links += [anchored(link, folder) for link in older.get("find-links", [])]
        origins.no_index |= bool(older.get("no-index"))
    return origins


def index_from(entry: Table, folder: Path) -> Index:
    """The index that one of uv's `[[index]]` tables describes."""
    return Index(
        anchored(str(entry["url"]), folder),
        str(entry.get("name", "")),
        flat=entry.get("format") == "flat",
        explicit=bool(entry.get("explicit")),
        default=bool(entry.get("default")),
        tool="uv",
    )


def _named_indexes(found: Manifest, folder: Path) -> dict[str, Index]:
    with found.reading(folder / "pyproject.toml", "uv's list of indexes"):
        tables = [table_at(read_pyproject(folder), "tool", "uv")]
        tables += [read_toml(folder / "uv.toml")] if (folder / "uv.toml").is_file() else []
        entries = [entry for table in tables for entry in table.get("index", [])]
        return {index.name: index for index in (index_from(e, folder) for e in reversed(entries))}
    return {}


def _source(entries: Any, named: dict[str, Index], folder: Path, python: str) -> Origin | None:
    """The first that holds here. One that is for an extra or a group comes after the others."""
    listed = entries if isinstance(entries, list) else [entries]
    for entry in sorted(listed, key=lambda entry: "extra" in entry or "group" in entry):
        if applies(entry.get("marker"), python):
            if "index" in entry:
                return named.get(entry["index"]) or undefined_index(entry["index"])
            return (
                FROM_WORKSPACE if "workspace" in entry else origin_in(entry, folder) or UNREADABLE
            )
    return None
