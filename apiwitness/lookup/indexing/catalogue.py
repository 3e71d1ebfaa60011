"""Make the catalogue: the project's packages, and the snapshot that answers for each release."""

import contextlib
from dataclasses import dataclass
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from reconcile.versions import minor_of

from ...environments.distribution import installed_distributions
from ...environments.indexes import Sources, find_sources
from ...environments.interpreters import own_interpreter
from ...environments.specs.current import CurrentEnvironment, current_environment
from ...environments.specs.models import EnvironmentSpec
from ...manifests.config.settings import Settings
from ...manifests.models import Manifest
from ...manifests.origins import OWN_PROJECT, Origins, Unfollowed
from ...manifests.project import dependencies
from ...manifests.tools.uv import workspace_of
from ...snapshots.sources import source_of
from ...snapshots.store.folder import SnapshotSummary, Store, of_one_origin
from ...support.errors import InputError
from ...support.folders import checksum
from ...support.installed import PYTHON
from ..answers import Basis
from ..cache import StoredRelease, read_json, write_json
from ..catalogue import AROUND, DECLARED, INDIRECT, RUN_TIME, Used

# An environment has these whether or not the project wants them.
ALWAYS_INSTALLED = ("pip", "setuptools", "wheel", "uv", "apiwitness")


@dataclass
class ProjectPackages:
    """What a project's environment, lock file and manifest come to."""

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
    """Each package at the release that the project runs on. Without one, its range stands."""
    problems: list[str] = []
    current = current_environment(settings, on_error=lambda error: problems.append(str(error)))
    manifest = Manifest(settings.project)
    with contextlib.suppress(InputError):  # it is among the problems
        manifest = settings.manifest
    needed = dependencies(manifest, python=current.python)
    folder, installed = current.folder, current.installed or EnvironmentSpec("")
    is_own = folder is not None and folder.is_relative_to(workspace_of(settings.project).root)

    tiers = {package.name: RUN_TIME for package in settings.packages}
    tiers |= dict.fromkeys(manifest.names, RUN_TIME)
    for name, need in needed.items():
        tiers.setdefault(name, RUN_TIME if need.role == "shipped" else DECLARED)
    if not needed and folder and is_own:
        tiers |= dict.fromkeys(sorted(_asked_for(folder)), RUN_TIME)
    elif not needed and current.source == "lock":
        tiers |= dict.fromkeys(sorted(current.spec.requested or current.spec.pins), RUN_TIME)
    for spec in (current.spec, installed):
        is_project = is_own or (spec is current.spec and current.source != "installed")
        for name in (*spec.pins, *_unfollowed(spec)):
            tiers.setdefault(name, INDIRECT if is_project else AROUND)
    tiers.pop(PYTHON, None)

    ranges = {package.name: package.parsed for package in settings.packages}
    used = {}
    for name in sorted(tiers, key=tiers.__getitem__):
        asked = needed[name].requirement if name in needed else ranges.get(name)
        used[name] = _used(name, tiers[name], asked, current, manifest)
    if current.python or current.source == "lock" or manifest.requires_python:
        python = current.python or own_interpreter().minor
        basis: Basis = "locked" if current.is_python_named else "declared"
        basis = "installed" if installed.python and minor_of(installed.python) == python else basis
        used[PYTHON] = _entry(basis, python, f"{PYTHON}=={python}", AROUND)
    origins = installed.origins if is_own else None
    return ProjectPackages(used, origins, list(dict.fromkeys(problems)))


def _used(
    name: str,
    tier: int,
    asked: Requirement | None,
    current: CurrentEnvironment,
    manifest: Manifest,
) -> Used:
    stem = f"{name}[{','.join(sorted(asked.extras))}]" if asked and asked.extras else name
    used = _entry("declared", None, f"{stem}{asked.specifier if asked else ''}", tier)
    installed = current.installed or EnvironmentSpec("")
    spec = current.spec if name in {*current.spec.pins, *_unfollowed(current.spec)} else installed
    version = spec.pins.get(name)
    is_installed = name in installed.pins and version == installed.pins[name]
    if version:
        used = _entry(
            "installed" if is_installed else "locked", version, f"{stem}=={version}", tier
        )
    if is_installed or (not version and name in _unfollowed(installed)):
        used["environment"] = str(current.folder)
    origin = OWN_PROJECT if name in manifest.names else manifest.origins.of(name)
    origin = origin if isinstance(origin, Unfollowed) else _unfollowed(spec).get(name)
    used["unfollowed"] = origin.why if origin else None
    used["is_own"] = name in manifest.names
    return used


def _entry(basis: Basis, version: str | None, requirement: str, tier: int) -> Used:
    return {
        "basis": basis,
        "version": version,
        "requirement": requirement,
        "tier": tier,
        "environment": None,
        "unfollowed": None,
        "is_own": False,
        "roots": (),
        "stored": None,
        "nearest": None,
    }


def _unfollowed(spec: EnvironmentSpec) -> dict[str, Unfollowed]:
    origins = spec.origins.by_package.items()
    return {name: origin for name, origin in origins if isinstance(origin, Unfollowed)}


def _asked_for(environment: Path) -> set[str]:
    """The installed packages that no other needs, and so were installed for their own sake."""
    names, required = set(), set()
    for name, _, folder in installed_distributions(environment):
        names.add(name)
        with contextlib.suppress(InvalidRequirement, OSError, TypeError, ValueError):
            lines = (
                line for line in PathDistribution(folder).requires or () if "extra" not in line
            )
            required |= {canonicalize_name(Requirement(line).name) for line in lines}
    return names.difference(required, ALWAYS_INSTALLED)


def make_catalogue(
    folder: Path, store: Store, settings: Settings, project: ProjectPackages
) -> dict[str, Any]:
    """Of a release's snapshots, the one in which most was verified answers for it."""
    readable, unreadable = [], dict[str, dict[str, str]]()
    for summary in _of_own_origin(store.summaries(), settings):
        if reason := read_json(_mark(folder, store, summary.slot)).get("reason"):
            unreadable.setdefault(summary.name, {})[summary.version] = reason
        else:
            with contextlib.suppress(ValueError):  # not a version, so not a snapshot of ours
                Version(summary.version)
                readable.append(summary)
    asked = settings.options.python
    readable.sort(
        key=lambda s: (
            s.origin is not None,
            s.python in asked,
            s.verified,
            s.python == project.python,
        )
    )
    best = {(summary.name, summary.version): summary for summary in readable}
    latest = {s.name: s.cutoff for s in sorted(readable, key=lambda summary: summary.cutoff)}
    bases = {s.name: s.event_bases for s in reversed(readable) if s.event_bases}
    packages: dict[str, list[StoredRelease]] = {
        name: [] for name in sorted(latest, key=latest.__getitem__, reverse=True)
    }
    for summary in sorted(best.values(), key=lambda summary: Version(summary.version)):
        stored: Any = summary.model_dump(
            include={"name", "version", "digest", "roots", "slot", "verified"}
        )
        stored["event_bases"] = summary.event_bases or bases.get(summary.name, ())
        packages[summary.name].append(stored)
        unreadable.get(summary.name, {}).pop(summary.version, None)
    used = {name: _matched(one, packages.get(name, [])) for name, one in project.used.items()}
    content = {"packages": packages, "used": used, "unreadable": unreadable}
    return {**content, "problems": project.problems}


def set_aside(folder: Path, store: Store, slot: str, reason: str) -> None:
    """Leave a snapshot out of later catalogues, until its file changes."""
    write_json(_mark(folder, store, slot), {"reason": reason})


def _mark(folder: Path, store: Store, slot: str) -> Path:
    path, written = store.folder / slot, 0
    with contextlib.suppress(OSError):
        written = path.stat().st_mtime_ns
    return folder / f"unreadable-{checksum(f'{path} {written}')}"


def _matched(used: Used, releases: list[StoredRelease]) -> Used:
    """The entry, with its `roots`, `stored` and `nearest` filled in from the stored releases."""
    versions = [release["version"] for release in releases]
    allowed = Requirement(used["requirement"]).specifier
    fitting = [version for version in versions if allowed.contains(version, prereleases=True)]
    earlier = [v for v in versions if not used["version"] or Version(v) < Version(used["version"])]
    return {
        **used,
        "roots": tuple(sorted({root for release in releases for root in release["roots"]})),
        "stored": fitting[-1] if fitting and not used["unfollowed"] else None,
        "nearest": next(iter([*fitting[-1:], *earlier[-1:], *versions]), None),
    }


def _of_own_origin(summaries: list[SnapshotSummary], settings: Settings) -> list[SnapshotSummary]:
    """The summaries, without those of same-named packages from another index."""
    try:
        sources = find_sources(settings)
    except InputError:  # a look-up does not depend on the project's files being in order
        sources = Sources()
    own = [
        summary
        for summary in summaries
        if not source_of(summary.name).is_indexed
        or summary.origin in (None, sources.origin_of(summary.name))
        or not sources.is_declared(summary.name)
    ]
    return of_one_origin(own, sources.origin_of)
