"""Tell what kind of thing an ENVIRONMENT argument is, and read it."""

import contextlib
import json
import re
import tomllib
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from reconcile.versions import minor_of

from ..config.models import PackageConfig, fixed_time, parse_time
from ..config.settings import Settings
from ..environments import (
    InstallError,
    Interpreter,
    Resolver,
    find_interpreter,
    find_sources,
    own_interpreter,
)
from ..errors import CouldNotFindOut, InputError
from ..store.folder import read_snapshot
from ..support.files import decode, read_bytes
from ..support.redaction import ESCAPE
from ..support.workspace import workspace
from .folders import read_folder
from .lists import read_columns, read_json_list, read_requirements
from .locks import read_lock
from .logs import read_log
from .models import Listing

LARGEST_LISTING = 512 << 20
STANDARD_INPUT = "-"
KINDS = (
    "a virtual environment, a freeze, requirements or lock file, a snapshot, a CI log, "
    "or a time such as 2026-08-27T12:00Z"
)


def read_listing(
    argument: str, packages: Sequence[PackageConfig], settings: Settings, piped: bytes = b""
) -> Listing:
    """`packages` say what to resolve for a time. `piped` stands for the argument `-`."""
    path = Path(argument).expanduser()
    if argument == STANDARD_INPUT:
        listing = _read_content(piped, Path("standard input"), packages, settings)
    elif path.is_dir():
        listing = read_folder(path)
    elif path.exists():
        listing = _read_content(read_bytes(path, LARGEST_LISTING), path, packages, settings)
    else:
        listing = _read_time(argument, packages, settings)
    listing.label = "standard input" if argument == STANDARD_INPUT else argument
    if listing.open_requirements:
        _resolve(listing, fixed_time(settings.options.as_of), settings)
        listing.notes.append(
            "It does not pin every package, so it was resolved as an installer would"
            + (" today." if settings.options.as_of == "now" else " then.")
        )
    if not listing.pins:
        first = (
            f" The first line that cannot be used is {listing.unusable[0]}."
            if listing.unusable
            else ""
        )
        raise InputError(f"{listing.label} lists no packages.{first} Give {KINDS}.")
    return listing


def refuse_two_pipes(first: str | None, second: str | None) -> None:
    if first == second == STANDARD_INPUT:
        raise InputError(
            "Only one environment can come from standard input. Save the other to a file."
        )


def interpreter_for(listing: Listing | None, settings: Settings) -> Interpreter:
    """`--python`, else the environment's own where it is installed, else the tool's."""
    if settings.options.python:
        wanted = settings.options.python[0]
        if found := find_interpreter(wanted):
            return found
        raise CouldNotFindOut(
            f"Python {wanted} is not installed. Try `uv python install {wanted}`."
        )
    minor = minor_of(listing.python) if listing and listing.python else None
    return (find_interpreter(minor) if minor else None) or own_interpreter()


def resolver_for(listing: Listing, settings: Settings, folder: Path) -> Resolver:
    sources = find_sources(settings.options, settings.project)
    return Resolver(
        interpreter_for(listing, settings), sources, folder, settings.options.limits.release_seconds
    )


def _read_content(
    content: bytes, path: Path, packages: Sequence[PackageConfig], settings: Settings
) -> Listing:
    if content.startswith(b"PK\x03\x04"):
        raise InputError(
            f"{path} is a zip archive. Unpack it, and give the log of the job that matters."
        )
    text = "" if content.startswith(b"\x1f\x8b") else ESCAPE.sub("", decode(content))
    if content.startswith(b"\x1f\x8b") or re.match(r'\s*\{\s*"', text):
        return _read_provenance(path, content)
    python = interpreter_for(None, settings).version
    try:
        return (
            _read_structured(text, python)
            or read_log(text, [package.name for package in packages])
            or read_columns(text)
            or _read_lines(text, path, python)
        )
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} looks like a lock file or a package list, but is malformed. Make it again."
        ) from error


def _read_structured(text: str, python: str) -> Listing | None:
    # pip puts its notices after the list, and PowerShell may catch them too.
    if re.match(r"\s*\[\s*\{", text):
        with contextlib.suppress(ValueError):
            return read_json_list(json.JSONDecoder().raw_decode(text.lstrip())[0])
        raise TypeError("not JSON")
    if re.search(r"(?m)^\s*\[\[packages?\]\]|^lock-version\s*=", text):
        with contextlib.suppress(tomllib.TOMLDecodeError):
            return read_lock(tomllib.loads(text.removesuffix("\x1a")), python)
        raise TypeError("not TOML")
    return None


def _read_lines(text: str, path: Path, python: str) -> Listing:
    listing = read_requirements(text, path, python)
    nonsense = sum(line.endswith("not a requirement") for line in listing.unusable)
    # In any other text, each lone word would pass for a package.
    if nonsense > len(listing.pins) and nonsense >= len(listing.open_requirements):
        raise InputError(f"{path} shows no install and lists no packages. Give {KINDS}.")
    return listing


def _read_provenance(path: Path, content: bytes) -> Listing:
    provenance = read_snapshot(path, content).record.provenance
    listing = Listing(
        "a snapshot's provenance", python=provenance.python, requested={provenance.release.name}
    )
    for pin in (provenance.release, *provenance.dependencies):
        listing.pin(pin.name, pin.version)
        listing.hashes[pin.name] = set(pin.hashes)
    return listing


def _read_time(argument: str, packages: Sequence[PackageConfig], settings: Settings) -> Listing:
    try:
        moment = None if argument.lower() in ("now", "today") else parse_time(argument)
    except (ValueError, OverflowError):
        raise InputError(f"'{argument}' is no file, folder or time. Give {KINDS}.") from None
    if not packages:
        raise InputError("A time needs something to resolve. Add --for, as in: --for 'httpx>=0.27'")
    listing = Listing("a time", label=argument, requested={package.name for package in packages})
    listing.open_requirements = [
        line for package in packages for line in (package.requirement, *package.additions)
    ]
    _resolve(listing, moment, settings)
    listing.python = interpreter_for(None, settings).version
    return listing


def _resolve(listing: Listing, moment: datetime | None, settings: Settings) -> None:
    requirements = [
        *listing.open_requirements,
        *listing.with_extras,
        *(f"{name}=={version}" for name, version in listing.pins.items()),
    ]
    with workspace(settings.cache) as folder:
        try:
            lock = resolver_for(listing, settings, folder).lock(
                requirements, moment, listing.constraints
            )
        except InstallError as error:
            kind = CouldNotFindOut if error.transient else InputError
            raise kind(f"{listing.label} cannot be resolved. {error}") from error
    listing.pins = {pin.name: pin.version for pin in lock.pins}
    listing.open_requirements, listing.complete = [], True
    listing.notes += [
        f"{name} {listing.pins.get(name, '')} has no extra '{extra}'."
        for name, extra in lock.unknown_extras
    ]
