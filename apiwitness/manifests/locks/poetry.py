"""poetry.lock. Before its format 2.1, markers stand only on the edges between packages."""

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from ..markers import applies
from ..models import Table, table_at
from ..origins import Index, Origin, anchored
from ..ranges import alternatives, hull
from ..references import origin_in
from ..tools.poetry import entries_of, marker_of
from .graph import Vertex, beside, needed_here
from .models import Context, Locked, LockFile, LockFormat, split


def _read(data: Table, context: Context) -> LockFile:
    packages, project = data.get("package", []), beside(context)
    if any("groups" in package or "markers" in package for package in packages):
        extras = list(table_at(data, "extras"))
        needed = [_is_marked_in(package, context.python, extras) for package in packages]
    else:
        needed = needed_here(list(map(_vertex, packages)), project, context.python)
    lock = split(zip((_locked(p, data, context) for p in packages), needed, strict=True))
    lock.requested = {declared.name for declared in project.requirements}
    return lock


def _is_marked_in(package: Table, python: str, extras: list[str]) -> bool:
    """With every group and every extra. A group that has no marker of its own always needs it."""
    markers = package.get("markers")
    if isinstance(markers, dict):
        return any(applies(markers.get(g), python, extras) for g in package.get("groups", markers))
    return applies(markers, python, extras)


def _vertex(package: Table) -> Vertex:
    needs = []
    for name, value in table_at(package, "dependencies").items():
        for entry in entries_of(value):
            need = Requirement(f"{name} ; {marker}" if (marker := marker_of(entry)) else name)
            need.specifier = _range(entry.get("version", ""))
            needs.append(need)
    pythons = _range(package.get("python-versions", ""))
    extras = list(table_at(package, "extras"))
    return Vertex(package["name"], package["version"], pythons, needs, extras)


def _range(constraint: str) -> SpecifierSet:
    """It only chooses between two locked versions, so a package's odd spelling is no fault."""
    try:
        return hull(alternatives(constraint))
    except ValueError:
        return SpecifierSet()


def _locked(package: Table, data: Table, context: Context) -> Locked:
    source = table_at(package, "source")
    origin: Origin | None = None
    if source.get("type") in ("git", "url", "directory", "file"):
        place = {source["type"]: source.get("url", ""), "rev": source.get("resolved_reference")}
        origin = origin_in(source | place | {"ref": source.get("reference")}, context.folder)
    elif source.get("url"):
        url = anchored(source["url"], context.folder)
        is_page = url.endswith((".html", ".htm"))
        origin = Index(url, source.get("reference", ""), is_page, explicit=True, tool="poetry")
    files = package.get("files") or table_at(data, "metadata", "files").get(package["name"], [])
    return Locked(package["name"], package["version"], origin, [f.get("hash", "") for f in files])


FORMAT = LockFormat(
    "poetry.lock",
    recognises=lambda data: "package" in data and "metadata" in data,
    pythons=lambda data: str(_range(data["metadata"].get("python-versions", ""))),
    read=_read,
)
