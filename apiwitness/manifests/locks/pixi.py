"""pixi.lock, which lists conda's and the index's packages for each environment and platform."""

import itertools
import re
from collections.abc import Iterable, Iterator

from packaging.utils import canonicalize_name

from ..conda import SAME_NAMES, CondaPackage, own_platform
from ..models import Table, table_at
from ..origins import FROM_FOLDER, OWN_PROJECT, Index, Origin, Unfollowed
from ..references import locked_repository, origin_of
from ..requirement_files import pip_origins
from .models import Context, Locked, LockFile, LockFormat, Passed, check_version

DEEPEST = 50
# An entry's address is under its kind. Before version 6 it was under `url` or `path`.
ADDRESSES = ("conda", "pypi", "conda_source", "pypi_source", "url", "path")
INDEX_NAME = re.compile(r"pkg:pypi/([\w.-]+)")
CONDA_ONLY = Unfollowed("a conda package that is on no index")


def _parse(text: str) -> Table:
    import yaml  # few projects need it

    # These loaders give only text, so that 3.10 stays 3.10. The fast one has no limit on depth.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        steps = (
            isinstance(event, yaml.CollectionStartEvent)
            - isinstance(event, yaml.CollectionEndEvent)
            for event in yaml.parse(text, loader)
        )
        if any(depth > DEEPEST for depth in itertools.accumulate(steps)):
            raise ValueError(f"it is nested more than {DEEPEST} deep")
        return dict(yaml.load(text, loader))
    except yaml.YAMLError as error:
        raise ValueError(
            " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        ) from error


def _read(data: Table, context: Context) -> LockFile:
    main, *others = _environments(data)
    entries = _entries(data, main)
    lock = LockFile([], complete=False, notes=[SAME_NAMES])
    for package, is_for_python in _packages(entries, context):
        if is_for_python:
            lock.packages.append(package)
        else:
            lock.passed.append(Passed(package, "library", "not built for Python"))
    for name in others:
        # Like the markers of other locks, an environment for another Python does not apply.
        if _python_in(listed := _entries(data, name)) == _python_in(entries):
            packages = (package for package, is_python in _packages(listed, context) if is_python)
            lock.pass_over(f"environment '{name}'", packages)
    environment = data["environments"][main]
    if indexes := environment.get("indexes"):
        lock.indexes = pip_origins(indexes[0], indexes[1:], [], no_index=False).indexes
    platform = _platform(data, main)
    if platform and _subdir(data, platform) != own_platform():
        lock.notes.append(f"It was not made for this platform, and was read for {platform}.")
    return lock


def _environments(data: Table) -> list[str]:
    """The default one comes first, unless it has no Python."""
    check_version(data["version"], range(4, 8))
    names = data["environments"]
    return sorted(names, key=lambda name: (not _python_in(_entries(data, name)), name != "default"))


def _platform(data: Table, environment: str) -> str | None:
    names = table_at(data, "environments", environment, "packages")
    return min(names, key=lambda name: _subdir(data, name) != own_platform(), default=None)


def _subdir(data: Table, platform: str) -> str:
    """Since version 7, a project can give its platforms names of its own."""
    named = (entry for entry in data.get("platforms", []) if entry["name"] == platform)
    return next((entry.get("subdir", platform) for entry in named), platform)


def _entries(data: Table, environment: str) -> list[Table]:
    """The full entries of what an environment has on this platform."""
    full = {_address(entry): entry for entry in data.get("packages") or []}
    platforms = table_at(data, "environments", environment, "packages")
    listed = platforms.get(_platform(data, environment) or "", [])
    return [full.get(_address(entry), {}) | entry for entry in listed]


def _address(entry: Table) -> str:
    return str(entry[next((key for key in ADDRESSES if key in entry), "url")])


def _conda_package(entry: Table) -> CondaPackage | None:
    return CondaPackage.at(entry["conda"]) if "conda" in entry else None


def _python_in(entries: list[Table]) -> str | None:
    packages = filter(None, map(_conda_package, entries))
    versions = (package.version for package in packages if package.name == "python")
    return next((".".join(version.split(".")[:2]) for version in versions), None)


def _on_index(entry: Table, package: CondaPackage) -> Locked | None:
    """The lock may give a conda package's name on the index, as `torch` for `pytorch`."""
    if named := INDEX_NAME.search(str(entry.get("purls"))):
        return Locked(canonicalize_name(named[1]), package.version, package.origin)
    origin = package.origin or (CONDA_ONLY if entry.get("purls") == [] else None)
    locked = Locked(canonicalize_name(package.name), package.version, origin)
    return locked if package.is_for_python else None


def _packages(entries: list[Table], context: Context) -> Iterator[tuple[Locked, bool]]:
    """Each package, and whether it is for Python."""
    by_conda_name = _by_conda_name(entries)
    for entry in entries:
        package = _conda_package(entry)
        if package is None:
            name = canonicalize_name(entry.get("name") or _address(entry).partition("[")[0])
            yield Locked(name, entry.get("version"), _origin(entry, context)), True
        elif package.name != "python":
            locked = by_conda_name[package.name]
            yield locked or Locked(package.name, package.version), locked is not None


def _by_conda_name(entries: Iterable[Table]) -> dict[str, Locked | None]:
    found = {p.name: _on_index(entry, p) for entry in entries if (p := _conda_package(entry))}
    # conda's `matplotlib` only gathers others, and `matplotlib-base` is the index's `matplotlib`.
    real = {p.name: p for p in found.values() if p and p.origin is not CONDA_ONLY}
    return {name: package and real.get(package.name, package) for name, package in found.items()}


def _origin(entry: Table, context: Context) -> Origin | None:
    address = _address(entry).rpartition("] @ ")[2]
    if address.startswith("git+"):
        return locked_repository(address, context.folder)
    if address.startswith(("https:", "http:")) and "pypi" in entry:
        return Index(entry["index"], explicit=True) if "index" in entry else None
    origin = origin_of(address.removeprefix("direct+"), context.folder)
    is_own = origin == FROM_FOLDER.at(str(context.folder))
    return OWN_PROJECT.at(origin.location) if is_own else origin


def _pythons(data: Table) -> str | None:
    python = _python_in(_entries(data, _environments(data)[0]))
    return python and f"=={python}.*"


def conda_packages(data: Table) -> dict[str, Locked | None]:
    """What each conda package in the lock is on the index; None for one that is not for Python."""
    return _by_conda_name(e for name in reversed(_environments(data)) for e in _entries(data, name))


FORMAT = LockFormat(
    "pixi.lock",
    sign=r"\A\s*+(#.*+\s*+)*+(---\s*+)?version: *+\d++\s*+^(environments|platforms):",
    recognises=lambda data: "environments" in data,
    pythons=_pythons,
    read=_read,
    parse=_parse,
)
