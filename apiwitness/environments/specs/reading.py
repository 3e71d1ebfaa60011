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
from .models import Listing
from .revisions import at_revision

LARGEST_LISTING = 512 << 20
STANDARD_INPUT = "-"


def read_listing(
    argument: str, packages: Sequence[PackageConfig], settings: Settings, piped: bytes = b""
) -> Listing:
    """An environment, with whatever it leaves open resolved.

    `packages` say what to resolve for a time. `piped` stands for the argument `-`.
    """
    listing = read_as_written(argument, packages, settings, piped)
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


def read_as_written(
    argument: str, packages: Sequence[PackageConfig], settings: Settings, piped: bytes = b""
) -> Listing:
    """An environment as its file or folder has it, ranges and all."""
    listing = _read_argument(argument, packages, settings, piped)
    _settle_hosts(listing, settings)
    listing.label = "standard input" if argument == STANDARD_INPUT else argument
    return listing


def refuse_two_pipes(first: str | None, second: str | None) -> None:
    """Raise if both environments are to come from standard input."""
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
    """A resolver for the listing's Python, which works in the folder."""
    sources = find_sources(dataclasses.replace(settings, origins=listing.origins))
    return Resolver(
        interpreter_for(listing, settings), sources, folder, settings.options.limits.release_seconds
    )


def _read_argument(
    argument: str, packages: Sequence[PackageConfig], settings: Settings, piped: bytes
) -> Listing:
    path = Path(os.path.expanduser(argument))
    opener: Opener = open_on_disk
    if argument == STANDARD_INPUT:
        content, path = piped, Path("standard input")
    elif os.path.isdir(path):
        return read_folder(path)
    elif os.path.exists(path):
        content = read_bytes(path, LARGEST_LISTING)
    elif revised := at_revision(argument, settings.project):
        content, path, opener = revised
    else:
        return _read_time(argument, packages, settings)
    python = next(iter(settings.options.python), None)
    own = own_names(settings.project)
    return read_content(content, path, Reader(opener, python, [p.name for p in packages], own))


def _settle_hosts(listing: Listing, settings: Settings) -> None:
    """A file that is locked by its URL alone is followed only if a known index has that host."""
    unsettled = {
        name: origin
        for name, origin in listing.origins.by_package.items()
        if isinstance(origin, Unfollowed) and origin.unless_host
    }
    if not unsettled:
        return
    known = find_sources(settings).everywhere
    for name, origin in unsettled.items():
        del listing.origins.by_package[name]
        if not any(f"//{origin.unless_host}/" in f"{index.address}/" for index in known):
            listing.unfollow(name, listing.pins.get(name), Unfollowed(origin.why, origin.location))


def _read_time(argument: str, packages: Sequence[PackageConfig], settings: Settings) -> Listing:
    try:
        moment = None if argument.lower() in ("now", "today") else parse_time(argument)
    except (ValueError, OverflowError):
        raise InputError(f"'{argument}' is no file, folder or time. Give {KINDS}.") from None
    listing = Listing("a time", label=argument, requested={package.name for package in packages})
    listing.open_requirements = [
        line for package in packages for line in (package.requirement, *package.additions)
    ]
    if not packages:
        _add_declared(listing, settings)
    if not listing.open_requirements:
        raise InputError("A time needs something to resolve. Add --for, as in: --for 'httpx>=0.27'")
    _resolve(listing, moment, settings)
    listing.python = interpreter_for(listing, settings).version
    return listing


def _add_declared(listing: Listing, settings: Settings) -> None:
    """What the project needs to run, under a Python that it allows."""
    project = settings.declarations
    listing.python = nearest_python(project.requires_python)
    python = interpreter_for(listing, settings).version
    listing.notes += project.unread
    for name, declared in dependencies(project, ["shipped"], python).items():
        if isinstance(origin := project.origins.of(name), Unfollowed):
            listing.unfollow(name, "", origin)
        else:
            listing.open_requirements.append(str(declared.requirement))
            listing.requested.add(name)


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
