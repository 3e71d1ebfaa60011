"""Tell what kind of thing an ENVIRONMENT argument is, and read it."""

import dataclasses
import os
import shutil
import subprocess
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from reconcile.versions import minor_of

from ...manifests.config.models import PackageConfig, fixed_time, parse_time
from ...manifests.config.settings import Settings
from ...manifests.requirement_files import Opener
from ...support.cache import workspace
from ...support.errors import CouldNotFindOut, InputError
from ...support.files import LARGEST_TEXT, decode
from ..indexes import find_sources
from ..installer import Resolver
from ..interpreters import Interpreter, find_interpreter, own_interpreter
from ..uv import InstallError
from .content import KINDS, read_content, read_path
from .current import declared_spec, project_python
from .models import EnvironmentSpec

STANDARD_INPUT = "-"

GIT_SECONDS = 60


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


def time_of(argument: str) -> datetime | None:
    """The time that an ENVIRONMENT argument names, if it is one."""
    if os.path.exists(argument):
        return None
    if argument.lower() in ("now", "today"):
        return datetime.now(UTC)
    try:
        return parse_time(argument)
    except (ValueError, OverflowError):
        return None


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


def at_revision(argument: str, project: Path) -> tuple[bytes, Path, Opener] | None:
    """For `REF:PATH`: the file at that git revision, its path, and a way to open its neighbours.

    The path starts from the working folder, else the project, else the top of the repository.
    None if the argument does not have that form.
    """
    revision, _, name = argument.partition(":")
    # A time and a path on Windows have a colon too.
    if not name or not revision or revision.startswith("-") or name[0] in "/\\0123456789":
        return None
    if shutil.which("git") is None:
        raise InputError(f"'{argument}' is no file, and git is not installed to look for it.")
    top = _git(project, "rev-parse", "--show-toplevel")
    if top is None:
        raise InputError(f"'{argument}' is no file, and {project} is not in a git repository.")
    root = Path(os.fsdecode(top.rstrip(b"\r\n")))
    commit = _git(root, "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
    if commit is None:
        raise InputError(
            f"'{argument}' is no file, and git knows no revision '{revision}'. "
            "In a shallow clone, fetch it first."
        )

    def content(path: Path) -> bytes | None:
        inside = Path(os.path.relpath(path, root)).as_posix()
        return _git(root, "cat-file", "blob", f"{commit.decode().strip()}:{inside}")

    def opener(path: Path) -> str | None:
        return (
            None if (found := content(path)) is None else decode(found, f"{revision}:{path.name}")
        )

    for folder in dict.fromkeys([Path.cwd(), project.resolve(), root]):
        if (found := content(folder / name)) is not None:
            return found, folder / name, opener
    raise InputError(f"There is no file {name} at the revision '{revision}'. Check the path.")


def last_commit_time(project: Path) -> datetime | None:
    """When the project was last committed to; None outside a repository."""
    said = _git(project, "log", "-1", "--format=%ct", "--", ".") if shutil.which("git") else None
    return datetime.fromtimestamp(int(said), UTC) if said else None


def _git(folder: Path, *arguments: str) -> bytes | None:
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=GIT_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise InputError(
            f"git took more than {GIT_SECONDS} s. Save the file, and give it."
        ) from error
    if len(done.stdout) > LARGEST_TEXT:
        raise InputError(f"The file is larger than the limit of {LARGEST_TEXT >> 20} MB.")
    return done.stdout if done.returncode == 0 else None
