"""Poetry's tables of dependencies and sources."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import Specifier
from packaging.utils import canonicalize_name

from ..models import DeclaredRequirement, Manifest, Role, Table, role_of_extra, table_at
from ..origins import Index, Origin, anchored, public_url, undefined_index
from ..pythons import applies, nearest_python
from ..ranges import alternatives, hull
from ..references import origin_in


def read_poetry(found: Manifest, data: Table, file: Path) -> None:
    """Add `[tool.poetry]`."""
    poetry = table_at(data, "tool", "poetry")
    named: dict[str, Index] = {}
    with found.reading(file, "Poetry's list of sources"):
        named = _read_sources(found, poetry.get("source", []), file.parent)
    main = dict(table_at(poetry, "dependencies"))
    with found.reading(file, "the range of python"):
        found.limit_python(str(hull(alternatives(main.pop("python", "*")))))
    groups = table_at(poetry, "group")
    tables = [
        ("", main),
        ("dev", table_at(poetry, "dev-dependencies")),
        *((canonicalize_name(name), table_at(groups, name, "dependencies")) for name in groups),
    ]
    # Beside a standard list, Poetry's own only adds to it what the standard cannot say.
    only_sources = "dependencies" in table_at(data, "project")
    for group, table in tables:
        for name, value in table.items():
            for entry in entries_of(value):
                with found.reading(file, f"the dependency {name}"):
                    origin = _origin(entry, named, file.parent)
                    if origin and applies(marker_of(entry), nearest_python(found.requires_python)):
                        found.origins.by_package.setdefault(canonicalize_name(name), origin)
                    if not (only_sources and group in ("", "main")):
                        found.requirements += _declared(name, entry, group, poetry, file)


def entries_of(value: Any) -> list[Table]:
    """A dependency as a list of tables, however briefly it was written."""
    listed = value if isinstance(value, list) else [value]
    return [entry if isinstance(entry, dict) else {"version": entry} for entry in listed]


def marker_of(entry: Table) -> str:
    """An entry's `markers`, `python` and `platform` as one marker."""
    pythons = [
        " and ".join(map(_python_test, sorted(side, key=str)))
        for side in alternatives(entry.get("python", "*"))
    ]
    platforms = [
        f"sys_platform {'!=' if '!' in side else '=='} '{side.strip('!= ')}'"
        for side in entry.get("platform", "").split("||")
        if side.strip("* ")
    ]
    parts = [entry.get("markers"), all(pythons) and " or ".join(pythons), " or ".join(platforms)]
    return " and ".join(f"({part})" for part in parts if part)


def _python_test(clause: Specifier) -> str:
    """To Poetry, `>3.8` holds for 3.8.1, and `<=3.8` does not."""
    is_full = clause.version.count(".") > 1 or clause.operator in (">", "<=")
    return f"python_{'full_' if is_full else ''}version {clause.operator} '{clause.version}'"


def _declared(
    name: str, entry: Table, group: str, poetry: Table, file: Path
) -> list[DeclaredRequirement]:
    sides = alternatives(entry.get("version", "*"))
    requirement = Requirement(f"{name}[{','.join(entry.get('extras', []))}]{hull(sides)}")
    requirement.marker = Marker(marker) if (marker := marker_of(entry)) else None
    roles: list[tuple[Role, str]] = [("development", group)]
    if group in ("", "main") and entry.get("optional"):
        extras = [
            canonicalize_name(extra)
            for extra, names in table_at(poetry, "extras").items()
            if canonicalize_name(name) in map(canonicalize_name, names)
        ]
        roles = [(role_of_extra(extra), extra) for extra in extras] or [("optional", "")]
    elif group in ("", "main"):
        roles = [("shipped", "")]
    several = sides if len(sides) > 1 else ()
    return [DeclaredRequirement(requirement, role, file, label, several) for role, label in roles]


def _origin(entry: Table, named: dict[str, Index], folder: Path) -> Origin | None:
    if "source" not in entry:
        return origin_in(entry, folder)
    source = entry["source"].lower()
    public = Index(public_url(), source) if source == "pypi" else None
    return named.get(source) or public or undefined_index(entry["source"])


def _read_sources(found: Manifest, sources: list[Table], folder: Path) -> dict[str, Index]:
    ranked: dict[str, list[Index]] = {
        priority: [] for priority in ("default", "primary", "secondary", "supplemental", "explicit")
    }
    for source in sources:
        older = next((key for key in ("default", "secondary") if source.get(key)), "primary")
        priority = source.get("priority", older).lower()
        url = public_url() if source["name"].lower() == "pypi" else anchored(source["url"], folder)
        is_page = url.endswith((".html", ".htm"))
        ranked[priority].append(
            Index(url, source["name"], is_page, explicit=priority == "explicit", tool="poetry")
        )
    indexes = [index for same in ranked.values() for index in same]
    searched = [index for index in indexes if not index.explicit]
    # A primary source turns the public index off, unless that is itself among the sources.
    if (ranked["default"] or ranked["primary"]) and not any(i.is_public for i in searched):
        indexes[len(searched) - 1] = replace(searched[-1], default=True)
    found.origins.add_indexes(indexes)
    return {index.name.lower(): index for index in indexes}
