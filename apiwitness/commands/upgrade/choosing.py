"""Work out the two ends of an upgrade from the options, and from what the project has."""

import contextlib
import copy
import dataclasses
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from reconcile.versions import minor_of

from ...environments.interpreters import Interpreter, find_interpreter, interpreters_by_nearness
from ...environments.specs import (
    EnvironmentSpec,
    last_commit_time,
    read_as_written,
    refuse_two_pipes,
)
from ...findings.ends import End
from ...manifests.config.models import parse_time
from ...manifests.config.settings import Settings
from ...manifests.locks import lock_files
from ...manifests.markers import nearest_python
from ...manifests.models import Manifest
from ...manifests.origins import Unfollowed
from ...manifests.project import dependencies
from ...manifests.tools.uv import workspace_of
from ...support.errors import CouldNotFindOut, InputError
from ...support.files import read_text, shown_path
from ...support.installed import ENVIRONMENT_FOLDERS, site_folders
from ...support.progress import Progress
from .models import WITHIN_RANGES

LATEST = "latest"
# Python has a release each October, and packages take some months to have wheels for it.
FIRST_YEARLY, FIRST_YEAR = 8, 2019
WHEELS_AFTER = timedelta(days=365 + 30)


class Chooser:
    """Makes the ends of one upgrade."""

    def __init__(self, settings: Settings, progress: Progress, piped: bytes) -> None:
        self._settings = settings
        self._progress = progress
        self._piped = piped
        self.declared: Manifest = settings.manifest

    def ends(self, old: str | None, new: str | None, old_python: str | None) -> tuple[End, End]:
        """The old end and the new, neither of them resolved yet."""
        refuse_two_pipes(old, new)
        asked = self._settings.options.python
        if asked[1:]:
            raise InputError("upgrade has one target. Give --python once.")
        if old_python and not re.fullmatch(r"3\.\d+(\.\d+)?", old_python):
            raise InputError(
                f"--from-python '{old_python}' is no version of Python. Write it like 3.9."
            )
        first = self._old(old or self._default(), old_python, is_moving=bool(asked))
        # Unless the user says so, Python moves only from one that we guessed by a date.
        stays = first.interpreter.minor if first.listing.python else None
        return first, self._new(new, next(iter(asked), None), stays)

    def _default(self) -> str | None:
        """The lock file, else the virtual environment. None stands for the declarations."""
        root = workspace_of(self.declared.folder).root
        folders = (
            folder / name for folder in (self.declared.folder, root) for name in ENVIRONMENT_FOLDERS
        )
        found = [*lock_files(root), *filter(site_folders, folders)]
        return str(found[0]) if found else None

    def _old(self, argument: str | None, python: str | None, is_moving: bool) -> End:
        if argument is not None and (moment := _time(argument)) is None:
            listing = self._read(argument, python)
            minor = python or listing.python or self._own_python(oldest=is_moving)
            end = self._end(self._read(argument, minor), minor, is_strict=False)
            end.listing.python = end.interpreter.version
            return end
        shipped = dependencies(self.declared, ["shipped"]).values()
        is_pinned = argument is None and bool(shipped)
        is_pinned = is_pinned and all("==" in str(d.requirement.specifier) for d in shipped)
        if argument is None:
            moment = last_commit_time(self._settings.project)
            if moment is None and not is_pinned:
                raise InputError(
                    "There is no lock file, virtual environment, pin or commit here to say what "
                    "the project runs on. Give --from, as in: --from 2024-06-01"
                )
        known = python or self._named_python()
        minor = known or self._python_of(moment)
        label = argument or (
            "the project's pins" if is_pinned else f"the last commit ({moment:%Y-%m-%d})"
        )
        end = self._end(self._from_declarations(label, minor), minor, is_strict=False)
        end.listing.python = end.interpreter.version if known else None
        return dataclasses.replace(end, moment=moment, is_exact=is_pinned and end.is_exact)

    def _new(self, argument: str | None, python: str | None, stays: str | None) -> End:
        is_latest = (
            argument is not None and argument.lower() == LATEST and not os.path.exists(argument)
        )
        moment = None if argument is None or is_latest else _time(argument)
        usual = stays or minor_of(nearest_python(self.declared.requires_python))
        if argument is None or is_latest or moment:
            label = argument or WITHIN_RANGES
            listing = self._from_declarations(label, python or usual, is_latest)
            return dataclasses.replace(
                self._end(listing, python or usual, bool(python)), moment=moment
            )
        minor = python or self._read(argument, None).python or usual
        return self._end(self._read(argument, minor), minor, is_strict=bool(python))

    def _read(self, argument: str, python: str | None) -> EnvironmentSpec:
        options = self._settings.options.model_copy(
            update={"python": (minor_of(python),) if python else ()}
        )
        settings = dataclasses.replace(self._settings, options=options)
        listing = read_as_written(argument, (), settings, self._piped)
        if not (listing.pins or listing.open_requirements or listing.unusable):
            raise InputError(f"{listing.label} lists no packages. Give another environment.")
        if Path(argument).is_absolute():
            listing.label = shown_path(Path(argument), settings.shown_from)
        return listing

    def _from_declarations(
        self, label: str, python: str, is_latest: bool = False
    ) -> EnvironmentSpec:
        listing = EnvironmentSpec(
            "the project's requirements", label, notes=list(self.declared.unread)
        )
        for name, declared in dependencies(self.declared, python=python).items():
            if isinstance(origin := self.declared.origins.of(name), Unfollowed):
                listing.unfollow(name, "", origin)
                continue
            requirement = copy.copy(declared.requirement)
            if is_latest:
                floors = (
                    part for part in requirement.specifier if part.operator in (">", ">=", "!=")
                )
                requirement.specifier = SpecifierSet(",".join(map(str, floors)))
            listing.open_requirements.append(str(requirement))
        listing.open_requirements += self._settings.additions
        return listing

    def _end(self, listing: EnvironmentSpec, python: str, is_strict: bool) -> End:
        minor = minor_of(python)
        interpreter = find_interpreter(minor)
        if interpreter is None and is_strict:
            raise CouldNotFindOut(
                f"Python {minor} is not installed. Try `uv python install {minor}`."
            )
        end = End(listing, interpreter or _nearest(minor), self._settings, self._progress)
        if interpreter is None:
            end.is_exact = False
            listing.notes.append(
                f"Python {minor} cannot be had, so {end.interpreter.minor} stands in."
            )
        return end

    def _named_python(self) -> str | None:
        """That of the project's virtual environment, else of its `.python-version`."""
        project = self._settings.project
        for folder in filter(site_folders, (project / name for name in ENVIRONMENT_FOLDERS)):
            if python := self._read(str(folder), None).python:
                return minor_of(python)
        with contextlib.suppress(InputError, ValueError, IndexError):
            return minor_of(str(Version(read_text(project / ".python-version").split()[0])))
        return None

    def _own_python(self, oldest: bool) -> str:
        """For a listing that names none. Whoever moves Python moves from the oldest one allowed."""
        allowed = self.declared.requires_python
        if (named := self._named_python()) or not (oldest and allowed):
            return named or nearest_python(allowed)
        return oldest_python(allowed)

    def _python_of(self, moment: datetime | None) -> str:
        """The newest Python that was in common use at that time, and that the project allows."""
        usual = minor_of(nearest_python(self.declared.requires_python))
        years = ((moment or datetime.now(UTC)) - WHEELS_AFTER).year - FIRST_YEAR
        allowed = SpecifierSet(self.declared.requires_python or "")
        then = range(FIRST_YEARLY + max(years, 0), Version(usual).minor)
        return next((f"3.{minor}" for minor in then if f"3.{minor}.99" in allowed), usual)


def oldest_python(allowed: str | None) -> str:
    """The oldest minor version in a `requires-python`, of those that can be looked at."""
    minors = (f"3.{minor}" for minor in range(FIRST_YEARLY, 100))
    fitting = (minor for minor in minors if f"{minor}.99" in SpecifierSet(allowed or ""))
    return next(fitting, nearest_python(allowed))


def _time(argument: str) -> datetime | None:
    if os.path.exists(argument):
        return None
    if argument.lower() in ("now", "today"):
        return datetime.now(UTC)
    try:
        return parse_time(argument)
    except (ValueError, OverflowError):
        return None


def _nearest(minor: str) -> Interpreter:
    wanted = Version(minor).minor
    return min(
        interpreters_by_nearness(), key=lambda found: abs(Version(found.minor).minor - wanted)
    )
