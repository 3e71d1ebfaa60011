"""Tell what kind of thing an ENVIRONMENT argument is, and read it."""

import dataclasses
import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from reconcile.versions import minor_of

from ...manifests.config.models import PackageConfig, fixed_time, parse_time
from ...manifests.config.settings import Settings
from ...support.errors import CouldNotFindOut, InputError
from ...support.workspace import workspace
from ..indexes import find_sources
from ..installer import Resolver
from ..interpreters import Interpreter, find_interpreter, own_interpreter
from ..uv import InstallError
from .content import KINDS, read_content, read_path
from .current import declared_spec, project_python
from .models import EnvironmentSpec
from .revisions import at_revision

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
    path, wanted = Path(os.path.expanduser(argument)), [package.name for package in packages]
    usual = None if settings.options.python else project_python(settings)
    if argument == STANDARD_INPUT:
        spec = read_content(piped, Path("standard input"), settings, wanted, usual)
    elif os.path.exists(path):
        spec = read_path(path, settings, wanted, usual)
    elif revised := at_revision(argument, settings.project):
        content, path, opener = revised
        spec = read_content(content, path, settings, wanted, usual, opener)
    else:
        spec = _read_time(argument, packages, settings, usual)
    spec.label = "standard input" if argument == STANDARD_INPUT else argument
    return spec


def refuse_two_pipes(first: str | None, second: str | None) -> None:
    """Raise if both environments are to come from standard input."""
    if first == second == STANDARD_INPUT:
        raise InputError(
            "Only one environment can come from standard input. Save the other to a file."
        )


def interpreter_for(spec: EnvironmentSpec | None, settings: Settings) -> Interpreter:
    """`--python`, else the environment's Python, else the project's, else the tool's."""
    if settings.options.python:
        wanted = settings.options.python[0]
        if found := find_interpreter(wanted):
            return found
        raise CouldNotFindOut(
            f"Python {wanted} is not installed. Try `uv python install {wanted}`."
        )
    minor = minor_of(spec.python) if spec and spec.python else project_python(settings)
    return (find_interpreter(minor) if minor else None) or own_interpreter()


def resolver_for(spec: EnvironmentSpec, settings: Settings, folder: Path) -> Resolver:
    """A resolver for the spec's Python, which works in the folder."""
    sources = find_sources(dataclasses.replace(settings, origins=spec.origins))
    return Resolver(
        interpreter_for(spec, settings), sources, folder, settings.options.limits.release_seconds
    )


def _read_time(
    argument: str, packages: Sequence[PackageConfig], settings: Settings, usual: str | None
) -> EnvironmentSpec:
    try:
        moment = None if argument.lower() in ("now", "today") else parse_time(argument)
    except (ValueError, OverflowError):
        raise InputError(f"'{argument}' is no file, folder or time. Give {KINDS}.") from None
    if packages:
        lines = [line for package in packages for line in (package.requirement, *package.additions)]
        spec = EnvironmentSpec("a time", open_requirements=lines)
        spec.requested = {package.name for package in packages}
    else:
        python = next(iter(settings.options.python), usual)
        spec = declared_spec(settings, python, roles=["shipped"])
        spec.kind, spec.python = "a time", python
    spec.label = argument
    if not spec.open_requirements:
        raise InputError("A time needs something to resolve. Add --for, as in: --for 'httpx>=0.27'")
    _resolve(spec, moment, settings)
    spec.python = interpreter_for(spec, settings).version
    return spec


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
