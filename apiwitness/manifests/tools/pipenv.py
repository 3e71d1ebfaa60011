"""Pipenv's Pipfile, whose entries its lock file shares."""

import os
from pathlib import Path
from typing import Any

from packaging.markers import default_environment
from packaging.utils import canonicalize_name

from ...support.files import read_toml
from ..models import Manifest, Role, Table, role_of_extra, table_at
from ..origins import Index, Origin, anchored, undefined_index
from ..pythons import applies, nearest_python
from ..references import origin_in, project_name, with_variables
from .pip import add_line

NOT_PACKAGES = ("source", "requires", "scripts", "pipenv", "build-system")


def read_pipfile(found: Manifest, folder: Path) -> None:
    """Add the folder's Pipfile, if it has one."""
    file = folder / "Pipfile"
    if not file.is_file():
        return
    data = read_toml(file)
    named: dict[str, Index] = {}
    with found.reading(file, "the list of sources"):
        named = named_sources(data.get("source", []), folder)
        found.origins.add_indexes(named.values())
    with found.reading(file, "[requires]"):
        # It names the Python of one environment, so it is no limit on a package's own range.
        if (allowed := pythons_of(data)) and not found.requires_python:
            found.limit_python(allowed)
    for category in (key for key in data if key not in NOT_PACKAGES):
        group = canonicalize_name(category).removesuffix("packages").rstrip("-")
        role: Role = role_of_extra(group) if group else "shipped"
        for key, value in table_at(data, category).items():
            with found.reading(file, f"the dependency {key}"):
                entry = value if isinstance(value, dict) else {"version": value}
                name, origin = source_of(key, entry, named, folder)
                marker = marker_of(entry)
                if name in found.names:
                    continue
                if origin and applies(marker, nearest_python(found.requires_python)):
                    found.origins.by_package.setdefault(name, origin)
                version = entry.get("version", "*").strip()
                version = "" if version == "*" or "://" in version else version
                line = f"{name}[{','.join(entry.get('extras', []))}]"
                line += f"=={version}" if version[:1].isdigit() else version
                add_line(found, f"{line} ; {marker}" if marker else line, role, file, group)


def pythons_of(data: Table) -> str | None:
    """The range of Pythons that `[requires]` asks for."""
    requires = table_at(data, "requires")
    python = str(requires.get("python_full_version") or requires.get("python_version") or "")
    return f"=={python}.*" if python[:1].isdigit() else python or None


def named_sources(sources: list[Table], folder: Path) -> dict[str, Index]:
    """The first is the default. Pipenv asks the others only for what is assigned to them."""
    return {
        source.get("name", ""): Index(
            anchored(with_variables(source["url"], os.path.expandvars), folder),
            source.get("name", ""),
            explicit=at > 0,
            default=at == 0,
        )
        for at, source in enumerate(sources)
    }


def source_of(
    key: str, entry: Table, named: dict[str, Index], folder: Path
) -> tuple[str, Origin | None]:
    """An entry's canonical name and its origin. The key of a path may be a mere checksum."""
    name: str = canonicalize_name(key)
    version = entry.get("version", "")
    if origin := origin_in({"url": version} if "://" in version else entry, folder):
        is_folder = os.path.isdir(origin.location)
        return (project_name(Path(origin.location)) if is_folder else None) or name, origin
    if "index" in entry and (entry["index"] != "pypi" or "pypi" in named):
        return name, named.get(entry["index"]) or undefined_index(entry["index"])
    return name, None


def marker_of(entry: dict[str, Any]) -> str:
    """An entry's `markers`, with the markers that are given as keys of their own."""
    parts = [f"{key} {entry[key]}" for key in default_environment() if key in entry]
    return " and ".join(f"({part})" for part in (entry.get("markers"), *parts) if part)
