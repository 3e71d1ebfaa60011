"""pdm.lock, which leaves it to pyproject.toml to say which index a package is from."""

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ..models import Manifest, Table, table_at
from ..pythons import applies
from ..ranges import alternatives, hull
from ..references import direct_reference, origin_in
from .graph import Vertex, beside, needed_here
from .models import PACKAGE_TABLES, Context, Locked, LockFile, LockFormat, check_version, split


def _read(data: Table, context: Context) -> LockFile:
    check_version(data["metadata"]["lock_version"], range(1, 5))
    packages, project = data.get("package", []), beside(context)
    if any("groups" in package or "marker" in package for package in packages):
        needed = [applies(package.get("marker"), context.python) for package in packages]
    else:  # made without the strategy `inherit_metadata`
        needed = needed_here([_vertex(p, context) for p in packages], project, context.python)
    lock = split(zip((_locked(p, data, project) for p in packages), needed, strict=True))
    lock.requested = {declared.name for declared in project.requirements}
    lock.indexes = project.origins.indexes
    return lock


def _vertex(package: Table, context: Context) -> Vertex:
    lines = package.get("dependencies", [])
    return Vertex(
        package["name"],
        package.get("version", "0"),
        hull(alternatives(package.get("requires_python", ""))),
        [Requirement(line) for line in lines if not direct_reference(line, context.folder)],
        package.get("extras", []),
    )


def _locked(package: Table, data: Table, project: Manifest) -> Locked:
    name, version = package["name"], package.get("version")
    origin = origin_in(package, project.folder) or project.origins.of(canonicalize_name(name))
    files = package.get("files") or table_at(data, "metadata", "files").get(f"{name} {version}", [])
    return Locked(name, version, origin, [file.get("hash", "") for file in files])


def _pythons(data: Table) -> str | None:
    targets = data["metadata"].get("targets", [])
    ranges = [SpecifierSet(target.get("requires_python", "")) for target in targets]
    return str(hull(ranges)) if ranges else None


FORMAT = LockFormat(
    "pdm.lock",
    sign=rf"{PACKAGE_TABLES}|^lock_version[ \t]*+=",
    recognises=lambda data: "lock_version" in table_at(data, "metadata"),
    pythons=_pythons,
    read=_read,
)
