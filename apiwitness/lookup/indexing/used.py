"""Which packages the project uses, and at which release."""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from reconcile.versions import minor_of

from ...environments.distribution import installed_distributions
from ...environments.specs import EnvironmentSpec, read_as_written
from ...manifests.config.settings import Settings
from ...manifests.locks import lock_files
from ...manifests.markers import applies, nearest_python
from ...manifests.models import Manifest
from ...manifests.origins import OWN_PROJECT, Origins, Unfollowed
from ...manifests.project import dependencies
from ...manifests.tools.uv import workspace_of
from ...support.errors import InputError
from ...support.files import read_text
from ...support.installed import ENVIRONMENT_FOLDERS, site_folders
from ...support.standard import PYTHON
from ..catalogue import AROUND, DECLARED, INDIRECT, RUN_TIME

if TYPE_CHECKING:
    from ..answers import Basis
    from ..catalogue import Used

# An environment has these whether or not the project wants them.
FURNITURE = ("pip", "setuptools", "wheel", "uv", "apiwitness")


@dataclass
class ProjectPackages:
    """What a project's environment, lock file and declarations come to."""

    used: dict[str, Used]
    origins: Origins | None
    """Where its environment says that packages come from."""
    problems: list[str]
    """A sentence for each file that could not be read."""

    @property
    def python(self) -> str | None:
        """Its minor version of Python, if it says."""
        return self.used[PYTHON]["version"] if PYTHON in self.used else None


def read_project_packages(settings: Settings) -> ProjectPackages:
    """A package's release is the one in the project's own virtual environment, else in its lock
    file, else in its pins, else in the active environment. Without any, its range stands."""
    problems: list[str] = []
    declared = Manifest(settings.project)
    root = settings.project
    try:
        declared = settings.manifest
        root = workspace_of(declared.folder).root
    except InputError as error:
        problems.append(str(error))

    def read(place: Path | str | None) -> EnvironmentSpec:
        try:
            return read_as_written(str(place), (), settings) if place else EnvironmentSpec("")
        except InputError as error:
            problems.append(str(error))
            return EnvironmentSpec("")

    folders = (top / name for top in (settings.project, root) for name in ENVIRONMENT_FOLDERS)
    own = read(next(filter(site_folders, folders), None))
    lock = read(next(iter(lock_files(root)), None))
    activated = os.environ.get("VIRTUAL_ENV", "")
    active = read(activated if not own.label and site_folders(activated) else None)
    python = _python(own, lock, active, declared, root)
    needed = dependencies(declared, python=own.python or (python and python[1]))
    pinned = EnvironmentSpec("", pins=_exact_pins(declared, python and python[1]))

    circles = {package.name: RUN_TIME for package in settings.packages}
    circles |= dict.fromkeys(declared.names, RUN_TIME)
    for name, need in needed.items():
        circles.setdefault(name, RUN_TIME if need.role == "shipped" else DECLARED)
    if not needed:
        asked_for = _asked_for(own.label) if own.label else lock.requested or lock.pins
        circles |= dict.fromkeys(sorted(asked_for), RUN_TIME)
    for listing, circle in ((own, INDIRECT), (lock, INDIRECT), (active, AROUND)):
        for name in (*listing.pins, *_unfollowed(listing)):
            circles.setdefault(name, circle)
    circles.pop(PYTHON, None)

    sources: list[tuple[Basis, EnvironmentSpec]] = [
        *(("installed", own), ("locked", lock), ("locked", pinned), ("installed", active))
    ]
    ranges = {package.name: package.parsed for package in settings.packages}
    used = {}
    for name in sorted(circles, key=circles.__getitem__):
        asked = needed[name].requirement if name in needed else ranges.get(name)
        used[name] = _used(name, circles[name], asked, sources, declared)
    if python:
        used[PYTHON] = _entry(python[0], python[1], f"{PYTHON}=={python[1]}", AROUND)
    return ProjectPackages(used, own.origins if own.label else None, problems)


def _used(
    name: str,
    circle: int,
    asked: Requirement | None,
    sources: list[tuple[Basis, EnvironmentSpec]],
    declared: Manifest,
) -> Used:
    stem = f"{name}[{','.join(sorted(asked.extras))}]" if asked and asked.extras else name
    used = _entry("declared", None, f"{stem}{asked.specifier if asked else ''}", circle)
    origin = OWN_PROJECT if name in declared.names else declared.origins.of(name)
    for basis, listing in sources:
        if name in listing.pins or name in _unfollowed(listing):
            if version := listing.pins.get(name):
                used = _entry(basis, version, f"{stem}=={version}", circle)
            used["environment"] = listing.label if basis == "installed" else None
            origin = origin if isinstance(origin, Unfollowed) else _unfollowed(listing).get(name)
            break
    used["unfollowed"] = origin.why if isinstance(origin, Unfollowed) else None
    used["is_own"] = name in declared.names
    return used


def _entry(basis: Basis, version: str | None, requirement: str, circle: int) -> Used:
    return {
        "basis": basis,
        "version": version,
        "requirement": requirement,
        "circle": circle,
        "environment": None,
        "unfollowed": None,
        "is_own": False,
        "roots": (),
        "stored": None,
        "nearest": None,
    }


def _unfollowed(listing: EnvironmentSpec) -> dict[str, Unfollowed]:
    origins = listing.origins.by_package.items()
    return {name: origin for name, origin in origins if isinstance(origin, Unfollowed)}


def _exact_pins(declared: Manifest, python: str | None) -> dict[str, str]:
    """What any of the project's files pins, as requirements.txt may beside a pyproject.toml."""
    pins = EnvironmentSpec("")
    for need in reversed(declared.requirements):
        marker, version = need.requirement.marker, python or nearest_python(None)
        for part in need.requirement.specifier if applies(marker, version, [need.group]) else ():
            if part.operator in ("==", "===") and "*" not in part.version:
                pins.pin(need.name, part.version)
    return pins.pins


def _asked_for(environment: str) -> set[str]:
    """The installed packages that no other needs, and so were installed for their own sake."""
    names, required = set(), set()
    for name, _, folder in installed_distributions(Path(environment)):
        names.add(name)
        with contextlib.suppress(InvalidRequirement, OSError, TypeError, ValueError):
            lines = (
                line for line in PathDistribution(folder).requires or () if "extra" not in line
            )
            required |= {canonicalize_name(Requirement(line).name) for line in lines}
    return names.difference(required, FURNITURE)


def _python(
    own: EnvironmentSpec,
    lock: EnvironmentSpec,
    active: EnvironmentSpec,
    declared: Manifest,
    root: Path,
) -> tuple[Basis, str] | None:
    if own.python:
        return "installed", minor_of(own.python)
    for folder in (declared.folder, root):
        with contextlib.suppress(InputError, InvalidVersion, IndexError):
            named = read_text(folder / ".python-version").split()[0]
            return "locked", minor_of(str(Version(named)))
    if lock.python:
        return "locked", minor_of(lock.python)
    allowed = lock.requires_python or declared.requires_python
    if active.python and SpecifierSet(allowed or "").contains(active.python, prereleases=True):
        return "installed", minor_of(active.python)
    return ("declared", minor_of(nearest_python(allowed))) if allowed or lock.label else None
