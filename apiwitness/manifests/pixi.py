"""pixi's manifest: pixi.toml, or `[tool.pixi]` in pyproject.toml."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ..support.errors import InputError
from ..support.files import read_text, read_toml
from .conda import CondaPackage, own_platform
from .locks import parse_lock
from .locks.models import Locked
from .locks.pixi import conda_packages
from .models import MALFORMED, DeclaredRequirement, Manifest, Table, role_of_extra, table_at
from .origins import Index, Origin, anchored
from .ranges import alternatives, hull
from .references import origin_in
from .requirement_files import pip_origins

# To conda, `=1.2` and `1.2*` are any release of that series.
SERIES = re.compile(r"(?<![=<>!~])=\s*(\d[\w.]*\w|\d)(?:\.?\*)?|(\d[\w.]*?)\.?\*")


def read_pixi(found: Manifest, pyproject: Table, folder: Path) -> None:
    """Add the dependencies of every feature, from conda and from the index."""
    file, pixi = folder / "pyproject.toml", table_at(pyproject, "tool", "pixi")
    if (folder / "pixi.toml").is_file():
        file, pixi = folder / "pixi.toml", read_toml(folder / "pixi.toml")
    if not pixi:
        return
    workspace = table_at(pixi, "workspace") or table_at(pixi, "project")
    with found.reading(file, "pixi's list of indexes"):
        options = table_at(workspace, "pypi-options") | table_at(pixi, "pypi-options")
        _add_indexes(found, options, folder)
    locked = _locked_packages(folder / "pixi.lock")
    for group, table in _tables(pixi):
        for name, value in table_at(table, "dependencies").items():
            with found.reading(file, f"the dependency {name}"):
                entry = _as_table(value)
                sides = _conda_range(entry.get("version", "*"))
                if name == "python":
                    found.limit_python("" if group else str(hull(sides)))
                elif package := locked.get(name, _unlocked(name, entry, workspace)):
                    _add(
                        found,
                        package.name,
                        sides,
                        origin_in(entry, folder) or package.origin,
                        file,
                        group,
                    )
        for name, value in table_at(table, "pypi-dependencies").items():
            with found.reading(file, f"the dependency {name}"):
                entry = _as_table(value)
                index = (
                    Index(anchored(entry["index"], folder), explicit=True)
                    if "index" in entry
                    else None
                )
                wanted = f"{name}[{','.join(entry.get('extras', []))}]"
                sides = alternatives(entry.get("version", "*"))
                _add(found, wanted, sides, origin_in(entry, folder) or index, file, group)


def _as_table(value: object) -> Table:
    return value if isinstance(value, dict) else {"version": value}


def _locked_packages(lock: Path) -> dict[str, Locked | None]:
    """Only the lock tells a Python package from a library. Whoever reads it reports its faults."""
    with contextlib.suppress(InputError, *MALFORMED):
        return conda_packages(parse_lock(read_text(lock))[1])
    return {}


def _unlocked(name: str, entry: Table, workspace: Table) -> Locked:
    """One that may come from a private channel is not looked for on an index."""
    listed = [entry] if "channel" in entry else workspace.get("channels", [])
    channels = (channel if isinstance(channel, str) else channel["channel"] for channel in listed)
    origins = (CondaPackage(name, "", "", channel).origin for channel in channels)
    return Locked(name, None, next(filter(None, origins), None))


def _tables(pixi: Table) -> Iterator[tuple[str, Table]]:
    """Each feature's tables that apply on this platform, the most specific first."""
    system = own_platform().partition("-")[0]
    targets = (own_platform(), system, *(["unix"] if system != "win" else []))
    features = {
        "": pixi,
        **{name: table_at(pixi, "feature", name) for name in table_at(pixi, "feature")},
    }
    for name, feature in features.items():
        for table in (*(table_at(feature, "target", target) for target in targets), feature):
            yield canonicalize_name(name), table


def _conda_range(version: str) -> tuple[SpecifierSet, ...]:
    return alternatives(SERIES.sub(lambda match: f"{match[1] or match[2]}.*", version.strip()))


def _add(
    found: Manifest,
    wanted: str,
    sides: tuple[SpecifierSet, ...],
    origin: Origin | None,
    file: Path,
    group: str,
) -> None:
    role = role_of_extra(group) if group else "shipped"
    several = sides if len(sides) > 1 else ()
    declared = DeclaredRequirement(
        Requirement(f"{wanted}{hull(sides)}"), role, file, group, several
    )
    if declared.name not in found.names:
        found.requirements.append(declared)
        if origin:
            found.origins.by_package.setdefault(declared.name, origin)


def _add_indexes(found: Manifest, options: Table, folder: Path) -> None:
    links = [
        anchored(link.get("url") or link["path"], folder) for link in options.get("find-links", [])
    ]
    origins = pip_origins(
        options.get("index-url"), options.get("extra-index-urls", []), links, False
    )
    found.origins = found.origins.over(origins)
