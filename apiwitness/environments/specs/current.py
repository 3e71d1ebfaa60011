"""The one rule for what a project runs on, its Python included, and what its manifest asks for.

Every command that needs either asks here. Only files are read, and nothing is resolved.
"""

import contextlib
import copy
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from packaging.specifiers import SpecifierSet

from reconcile.versions import minor_of

from ...manifests.config.settings import Settings
from ...manifests.locks import locked_pythons
from ...manifests.models import ROLES, Manifest, Role
from ...manifests.origins import Unfollowed
from ...manifests.project import dependencies, exact_pins, without_conflicts
from ...manifests.pythons import allows, applies, nearest_python, only_minor, pinned_python
from ...manifests.ranges import exact_version
from ...manifests.requirement_files import open_on_disk
from ...manifests.tools.uv import workspace_of
from ...support.errors import InputError
from ...support.files import shown_path
from ...support.installed import ENVIRONMENT_FOLDERS, site_folders
from ...support.words import listing
from ..interpreters import own_interpreter, python_within
from .content import read_path
from .models import DECLARED, EnvironmentSpec, LeftOut

Source = Literal["lock", "installed", "pins", "ranges"]
# pre-commit, pipx and `uv tool` leave these in the environments that they make for a tool.
TOOL_MARKS = (".install_state_v1", ".install_state_v2", "pipx_metadata.json", "uv-receipt.toml")


@dataclass
class CurrentEnvironment:
    """What a project runs on."""

    spec: EnvironmentSpec
    source: Source
    """With `ranges` it is not known: the spec has only the project's open requirements."""
    python: str | None
    """The minor version. None if the project names none, and allows apiwitness's own."""
    is_python_named: bool
    """False if the Python was only chosen from the range that the project allows."""
    folder: Path | None = None
    """The project's virtual environment, also where the source is a lock that agrees with it."""
    installed: EnvironmentSpec | None = None
    """What that folder holds."""

    def release_of(self, name: str) -> str | None:
        """A package's version. Only for one that the source lacks does the folder tell."""
        return self.spec.version_of(name) or (
            self.installed.version_of(name) if self.installed else None
        )


def current_environment(
    settings: Settings,
    python: str | None = None,
    on_error: Callable[[InputError], None] | None = None,
    only_files: bool = False,
) -> CurrentEnvironment:
    """The project's virtual environment, else its lock, else an activated one, else its manifest.

    `python` overrides the project's own. With `on_error`, a file that cannot be read is reported
    there and passed over. `only_files` passes over any virtual environment.
    """

    @contextlib.contextmanager
    def reading() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if on_error is None:
                raise
            on_error(error)

    manifest = Manifest(settings.project)
    folder = installed = locked = None
    with reading():
        manifest = settings.manifest
    with reading():
        folder, installed = (None, None) if only_files else _virtual_environment(manifest, settings)
    allowed = manifest.requires_python
    with reading():
        allowed = locked_pythons(manifest.locks) or allowed
    with reading():
        python = python or (installed and installed.python) or _pinned_python(manifest, allowed)
    python = python or only_minor(allowed)
    is_named = python is not None
    if not (python or allows(allowed, own_interpreter().minor)):
        python = python_within(allowed)
    python = python and minor_of(python)
    with reading():
        locked = _read_locks(manifest, settings, python)
    pins = exact_pins(manifest, python)
    source: Source
    if locked:
        spec, source = locked, "installed" if installed and _overlay(locked, installed) else "lock"
    elif installed and _holds_the_project(installed, manifest):
        spec, source = copy.deepcopy(installed), "installed"
    else:
        spec = _declared(manifest, python, pins)
        shipped = dependencies(manifest, ["shipped"], python)
        is_pinned = all(name in pins or name not in spec.requested for name in shipped)
        source = "pins" if is_pinned and shipped.keys() & pins else "ranges"
        spec.label = "the project's pins" if source == "pins" else spec.kind
    for name in pins.keys() - spec.pins.keys() - {entry.name for entry in spec.left_out}:
        spec.pin(name, pins[name])
        spec.complete = False
    return CurrentEnvironment(spec, source, python, is_named, folder, installed)


def project_python(settings: Settings) -> str | None:
    """The default of `--python`. Whoever needs a file that cannot be read will report it."""
    return current_environment(settings, on_error=lambda _: None).python


def _read(path: Path, settings: Settings, python: str | None = None) -> EnvironmentSpec:
    spec = read_path(path, settings.on_python(python))
    is_near = path.is_relative_to(workspace_of(settings.project).root)
    spec.label = shown_path(path, settings.shown_from) if is_near else str(path)
    return spec


def _read_locks(
    manifest: Manifest, settings: Settings, python: str | None
) -> EnvironmentSpec | None:
    """There are several where pip-compile made one for each purpose, or each script has its own."""
    specs = [_read(path, settings, python) for path in manifest.locks]
    return merged(specs) if specs else None


def merged(specs: list[EnvironmentSpec]) -> EnvironmentSpec:
    """The first of the locks, with all that the others add."""
    whole = specs[0]
    for spec in specs:
        spec.take_optional()
    for other in specs[1:]:
        for name, version in other.pins.items():
            if whole.pins.setdefault(name, version) != version:
                reason = f"pinned to another version in {other.label} than in {specs[0].label}"
                whole.left_out.append(LeftOut("conflict", reason, name, version))
        whole.hashes = other.hashes | whole.hashes
        whole.requested |= other.requested
        whole.origins = whole.origins.over(other.origins)
        whole.open_requirements += other.open_requirements
        whole.with_extras += other.with_extras
        whole.left_out += [entry for entry in other.left_out if entry not in whole.left_out]
        whole.notes += other.notes
    return whole


def _virtual_environment(
    manifest: Manifest, settings: Settings
) -> tuple[Path | None, EnvironmentSpec | None]:
    """The project's own, else without a lock the activated one, if it can be this project's."""
    if manifest.is_script:
        return None, None
    tops = (manifest.folder, workspace_of(manifest.folder).root)
    for folder in (top / name for top in tops for name in ENVIRONMENT_FOLDERS):
        if site_folders(folder):
            return folder, _read(folder, settings)
    active = os.environ.get("VIRTUAL_ENV")
    if (
        active
        and not manifest.locks
        and site_folders(active)
        and not _belongs_to_a_tool(Path(active))
    ):
        spec = _read(Path(active).absolute(), settings)
        is_allowed = all(
            declared.requirement.specifier.contains(spec.pins[name], prereleases=True)
            for name, declared in dependencies(manifest, ["shipped"], spec.python).items()
            if name in spec.pins
        ) and allows(manifest.requires_python, spec.python)
        if is_allowed and _holds_the_project(spec, manifest):
            return Path(active).absolute(), spec
    return None, None


def _belongs_to_a_tool(folder: Path) -> bool:
    """pre-commit activates the hook's own environment, which holds apiwitness's dependencies."""
    return "PRE_COMMIT" in os.environ or any((folder / mark).exists() for mark in TOOL_MARKS)


def _holds_the_project(installed: EnvironmentSpec, manifest: Manifest) -> bool:
    """A virtual environment that was just made, or that has only tools, says nothing."""
    held = {*installed.pins, *(entry.name for entry in installed.left_out)}
    needed = dependencies(manifest, ["shipped"], installed.python)
    return bool(held.intersection(needed) if needed else held)


def _pinned_python(manifest: Manifest, allowed: str | None) -> str | None:
    tops = (manifest.folder, workspace_of(manifest.folder).root)
    named = (pinned_python(open_on_disk(top / ".python-version")) for top in tops)
    return next((python for python in named if python and allows(allowed, python)), None)


def _overlay(locked: EnvironmentSpec, installed: EnvironmentSpec) -> bool:
    """Put what is installed in place of what is locked, and say whether that changed anything.

    The lock still supplies the packages of the extras and groups that are not installed here.
    """
    other = {n: v for n, v in installed.pins.items() if not _is_same(locked.pins.get(n, v), v)}
    direct = {entry.name: entry for entry in installed.left_out if entry.name in locked.pins}
    if not (other or direct):
        return False
    locked.notes.append(
        f"It differs from {locked.label} in {listing(sorted(map(str, {*other, *direct})), 3)}, "
        "and what is installed counts."
    )
    locked.kind, locked.label, locked.complete = installed.kind, installed.label, False
    locked.pins |= other
    locked.hashes = {name: hashes for name, hashes in locked.hashes.items() if name not in other}
    for entry in direct.values():
        if entry.name and entry.origin:
            locked.unfollow(entry.name, entry.version, entry.origin)
    return True


def _is_same(locked: str, installed: str) -> bool:
    """`2.1` is `2.1.0`, and an index may serve it as `2.1+cpu`."""
    return SpecifierSet(f"=={locked}").contains(installed, prereleases=True)


def declared_spec(
    settings: Settings,
    python: str | None,
    pins: Mapping[str, str] = {},
    latest: bool = False,
    roles: Collection[Role] = ROLES,
) -> EnvironmentSpec:
    """The project's requirements, still to be resolved. `latest` drops their pins and caps."""
    return _declared(settings.manifest, python, pins, latest, roles)


def _declared(
    manifest: Manifest,
    python: str | None,
    pins: Mapping[str, str],
    latest: bool = False,
    roles: Collection[Role] = ROLES,
) -> EnvironmentSpec:
    python = python or nearest_python(manifest.requires_python)
    spec = EnvironmentSpec(DECLARED, notes=list(manifest.unread))
    chosen = dependencies(without_conflicts(manifest), roles, python)
    for name, declared in chosen.items():
        if isinstance(origin := manifest.origins.of(name), Unfollowed):
            spec.unfollow(name, None, origin)
            continue
        requirement = copy.copy(declared.requirement)
        if name in pins:
            spec.pin(name, pins[name])
            requirement.specifier = SpecifierSet(f"=={pins[name]}")
        elif latest:
            floors = (part for part in requirement.specifier if part.operator in (">", ">=", "!="))
            requirement.specifier = SpecifierSet(",".join(map(str, floors)))
        spec.open_requirements.append(str(requirement))
        spec.requested.add(name)
    for other in manifest.requirements:
        name, wanted = other.name, other.requirement.specifier
        if other.is_locked or other.role not in roles or name in manifest.names:
            continue
        first = chosen.get(name)
        is_met = first and (latest or not (first.requirement.specifier & wanted).is_unsatisfiable())
        if not is_met and applies(other.requirement.marker, python, [other.group]):
            where = f"'{other.group}'" if other.group else other.file.name
            reason = f"required by {where}, which conflicts with the other requirements"
            version = None if latest else exact_version(wanted)
            spec.left_out.append(LeftOut("conflict", reason, name, version, text=f"{name}{wanted}"))
    if dropped := [entry.text for entry in spec.left_out if entry.cause == "conflict"]:
        spec.notes.append(f"These conflict with others, and were left out: {listing(dropped, 3)}.")
    return spec
