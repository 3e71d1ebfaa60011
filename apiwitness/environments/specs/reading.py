"""Tell what kind of thing an ENVIRONMENT argument is, and read it."""

import dataclasses
import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from reconcile.versions import minor_of

from ...manifests.config.models import PackageConfig, fixed_time, parse_time
from ...manifests.config.settings import Settings
from ...manifests.markers import nearest_python
from ...manifests.origins import Unfollowed
from ...manifests.project import dependencies, own_names
from ...manifests.requirement_files import Opener, open_on_disk
from ...support.errors import CouldNotFindOut, InputError
from ...support.files import read_bytes
from ...support.workspace import workspace
from ..indexes import find_sources
from ..installer import Resolver
from ..interpreters import Interpreter, find_interpreter, own_interpreter
from ..uv import InstallError
from .content import KINDS, Reader, read_content
from .folders import read_folder
from .models import EnvironmentSpec
from .revisions import at_revision

LARGEST_SPEC = 512 << 20
STANDARD_INPUT = "-"


def read_spec(
    argument: str, packages: Sequence[PackageConfig], settings: Settings, piped: bytes = b""
) -> EnvironmentSpec:
    """An environment, with whatever it leaves open resolved.

    `packages` say what to resolve for a time. `piped` stands for the argument `-`.
    """
    spec = read_as_written(argument, packages, settings, piped)
    if spec.open_requirements:
        _resolve(spec, fixed_time(settings.options.as_of), settings)
        spec.notes.append(
            "It does not pin every package, so it was resolved as an installer would"
            + (" today." if settings.options.as_of == "now" else " then.")
        )
    if not spec.pins:
        first = (
            f" The first line that cannot be used is {spec.unusable[0]}." if spec.unusable else ""
        )
        raise InputError(f"{spec.label} lists no packages.{first} Give {KINDS}.")
    return spec


def read_as_written(
    argument: str, packages: Sequence[PackageConfig], settings: Settings, piped: bytes = b""
) -> EnvironmentSpec:
    """An environment as its file or folder has it, ranges and all."""
    spec = _read_argument(argument, packages, settings, piped)
    _settle_hosts(spec, settings)
    spec.label = "standard input" if argument == STANDARD_INPUT else argument
    return spec


def refuse_two_pipes(first: str | None, second: str | None) -> None:
    """Raise if both environments are to come from standard input."""
    if first == second == STANDARD_INPUT:
        raise InputError(
            "Only one environment can come from standard input. Save the other to a file."
        )


def interpreter_for(spec: EnvironmentSpec | None, settings: Settings) -> Interpreter:
    """`--python`, else the environment's own where it is installed, else the tool's."""
    if settings.options.python:
        wanted = settings.options.python[0]
        if found := find_interpreter(wanted):
            return found
        raise CouldNotFindOut(
            f"Python {wanted} is not installed. Try `uv python install {wanted}`."
        )
    minor = minor_of(spec.python) if spec and spec.python else None
    return (find_interpreter(minor) if minor else None) or own_interpreter()


def resolver_for(spec: EnvironmentSpec, settings: Settings, folder: Path) -> Resolver:
    """A resolver for the spec's Python, which works in the folder."""
    sources = find_sources(dataclasses.replace(settings, origins=spec.origins))
    return Resolver(
        interpreter_for(spec, settings), sources, folder, settings.options.limits.release_seconds
    )


def _read_argument(
    argument: str, packages: Sequence[PackageConfig], settings: Settings, piped: bytes
) -> EnvironmentSpec:
    path = Path(os.path.expanduser(argument))
    opener: Opener = open_on_disk
    if argument == STANDARD_INPUT:
        content, path = piped, Path("standard input")
    elif os.path.isdir(path):
        return read_folder(path)
    elif os.path.exists(path):
        content = read_bytes(path, LARGEST_SPEC)
    elif revised := at_revision(argument, settings.project):
        content, path, opener = revised
    else:
        return _read_time(argument, packages, settings)
    python = next(iter(settings.options.python), None)
    own = own_names(settings.project)
    return read_content(content, path, Reader(opener, python, [p.name for p in packages], own))


def _settle_hosts(spec: EnvironmentSpec, settings: Settings) -> None:
    """A file that is locked by its URL alone is followed only if a known index has that host."""
    unsettled = {
        name: origin
        for name, origin in spec.origins.by_package.items()
        if isinstance(origin, Unfollowed) and origin.unless_host
    }
    if not unsettled:
        return
    known = find_sources(settings).everywhere
    for name, origin in unsettled.items():
        del spec.origins.by_package[name]
        if not any(f"//{origin.unless_host}/" in f"{index.address}/" for index in known):
            spec.unfollow(name, spec.pins.get(name), Unfollowed(origin.why, origin.location))


def _read_time(
    argument: str, packages: Sequence[PackageConfig], settings: Settings
) -> EnvironmentSpec:
    try:
        moment = None if argument.lower() in ("now", "today") else parse_time(argument)
    except (ValueError, OverflowError):
        raise InputError(f"'{argument}' is no file, folder or time. Give {KINDS}.") from None
    spec = EnvironmentSpec(
        "a time", label=argument, requested={package.name for package in packages}
    )
    spec.open_requirements = [
        line for package in packages for line in (package.requirement, *package.additions)
    ]
    if not packages:
        _add_declared(spec, settings)
    if not spec.open_requirements:
        raise InputError("A time needs something to resolve. Add --for, as in: --for 'httpx>=0.27'")
    _resolve(spec, moment, settings)
    spec.python = interpreter_for(spec, settings).version
    return spec


def _add_declared(spec: EnvironmentSpec, settings: Settings) -> None:
    """What the project needs to run, under a Python that it allows."""
    project = settings.manifest
    spec.python = nearest_python(project.requires_python)
    python = interpreter_for(spec, settings).version
    spec.notes += project.unread
    for name, declared in dependencies(project, ["shipped"], python).items():
        if isinstance(origin := project.origins.of(name), Unfollowed):
            spec.unfollow(name, "", origin)
        else:
            spec.open_requirements.append(str(declared.requirement))
            spec.requested.add(name)


def _resolve(spec: EnvironmentSpec, moment: datetime | None, settings: Settings) -> None:
    requirements = [
        *spec.open_requirements,
        *spec.with_extras,
        *(f"{name}=={version}" for name, version in spec.pins.items()),
    ]
    with workspace(settings.cache) as folder:
        try:
            lock = resolver_for(spec, settings, folder).lock(requirements, moment, spec.constraints)
        except InstallError as error:
            kind = CouldNotFindOut if error.transient else InputError
            raise kind(f"{spec.label} cannot be resolved. {error}") from error
    spec.pins = {pin.name: pin.version for pin in lock.pins}
    spec.open_requirements, spec.complete = [], True
    spec.notes += [
        f"{name} {spec.pins.get(name, '')} has no extra '{extra}'."
        for name, extra in lock.unknown_extras
    ]
