"""poetry.lock. Before its format 2.1, markers stand only on the edges between packages."""

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from ..models import Table, table_at
from ..origins import Index, Origin, anchored
from ..pythons import applies
from ..ranges import alternatives, hull
from ..references import origin_in
from ..tools.poetry import entries_of, marker_of
from .graph import Vertex, beside, needed_here
from .models import PACKAGE_TABLES, Context, Locked, LockFile, LockFormat, check_version, split


def _read(data: Table, context: Context) -> LockFile:
    check_version(data["metadata"].get("lock-version", 1), range(1, 3))
    packages, project = data.get("package", []), beside(context)
    locked = [_locked(package, data, context) for package in packages]
    if any("groups" in package or "markers" in package for package in packages):
        lock = _by_markers(packages, locked, list(table_at(data, "extras")), context.python)
    else:
        needed = needed_here(list(map(_vertex, packages)), project, context.python)
        lock = split(zip(locked, needed, strict=True))
    lock.requested = {declared.name for declared in project.requirements}
    return lock


def _by_markers(
    packages: list[Table], locked: list[Locked], extras: list[str], python: str
) -> LockFile:
    """With every extra that takes nothing away.

    Poetry has no list of conflicts. Its markers say `extra == "cpu" and extra != "gpu"`, so with
    both extras neither build would be installed.
    """

    def needed(chosen: list[str]) -> set[int]:
        return {at for at, package in enumerate(packages) if _is_marked_in(package, python, chosen)}

    chosen: list[str] = []
    taken = needed(chosen)
    for extra in extras:
        if (more := needed([*chosen, extra])) >= taken:
            chosen, taken = [*chosen, extra], more
    lock = split((package, at in taken) for at, package in enumerate(locked))
    for extra in (extra for extra in extras if extra not in chosen):
        others = needed([extra]).union(*(needed([extra, other]) for other in chosen))
        lock.pass_over(f"extra '{extra}'", (locked[at] for at in sorted(others)), conflicts=True)
    return lock


def _is_marked_in(package: Table, python: str, extras: list[str]) -> bool:
    """With every group. A group that has no marker of its own always needs it."""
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
    sign=PACKAGE_TABLES,
    recognises=lambda data: "package" in data and "metadata" in data,
    pythons=lambda data: str(_range(data["metadata"].get("python-versions", ""))),
    read=_read,
)
