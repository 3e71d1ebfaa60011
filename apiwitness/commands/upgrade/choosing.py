"""Work out the two sides of an upgrade from the options, and from what the project has."""

import dataclasses
import os
import re
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Literal

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from reconcile.versions import minor_of

from ...environments.interpreters import find_interpreter, interpreters_by_nearness, own_interpreter
from ...environments.specs.current import CurrentEnvironment, current_environment, declared_spec
from ...environments.specs.models import EnvironmentSpec
from ...environments.specs.reading import (
    last_commit_time,
    read_as_written,
    refuse_two_pipes,
    time_of,
)
from ...findings.moves.resolved import ResolvedEnvironment
from ...manifests.config.settings import Settings
from ...manifests.models import Manifest
from ...manifests.project import declared_requirements, exact_pins
from ...manifests.pythons import oldest_python
from ...manifests.ranges import exact_version
from ...manifests.testing.requirements import limited_by, overruled
from ...support.errors import CouldNotFindOut, InputError
from ...support.files import shown_path
from ...support.progress import Progress
from .report import WITHIN_RANGES

LATEST = "latest"
# Python has a release each October, and packages take some months to have wheels for it.
FIRST_YEARLY, FIRST_YEAR = 8, 2019
WHEELS_AFTER = timedelta(days=365 + 30)
Aim = Literal["ranges", "latest", "time", "given"]


def aim_of(argument: str | None) -> Aim:
    """What kind of target `--to` names."""
    if argument is None:
        return "ranges"
    if argument.lower() == LATEST and not os.path.exists(argument):
        return "latest"
    return "time" if time_of(argument) else "given"


class Chooser:
    """Makes the sides of one upgrade."""

    def __init__(
        self, settings: Settings, progress: Progress, piped: bytes, applies: bool = False
    ) -> None:
        self._applies = applies
        self._settings = settings
        self._progress = progress
        self._piped = piped
        self.declared: Manifest = settings.manifest

    def sides(
        self, old: str | None, new: str | None, old_python: str | None
    ) -> tuple[ResolvedEnvironment, ResolvedEnvironment]:
        """The old side and the new, neither of them resolved yet."""
        refuse_two_pipes(old, new)
        asked = self._settings.options.python
        if asked[1:]:
            raise InputError("upgrade has one target. Give --python once.")
        if old_python and not re.fullmatch(r"3\.\d+(\.\d+)?", old_python):
            raise InputError(
                f"--from-python '{old_python}' is no version of Python. Write it like 3.9."
            )
        first = self._old(old, old_python, is_moving=bool(asked))
        # Unless the user says so, Python moves only from one that we guessed by a date.
        stays = first.interpreter.minor if first.spec.python else None
        return first, self.target(new, next(iter(asked), None), stays, first.spec)

    def _old(
        self, argument: str | None, python: str | None, is_moving: bool
    ) -> ResolvedEnvironment:
        allowed = self.declared.requires_python
        # Whoever moves Python, and does not say from which, moves from the oldest one allowed.
        usual = oldest_python(allowed) if is_moving and allowed else self._usual_python()
        known = python or self._named_python()
        if argument is not None and (moment := time_of(argument)) is None:
            minor = python or self._read(argument, None).python or known or usual
            return self._exact(self._read(argument, minor), minor)
        if argument is not None:
            side = self._as_of(moment, argument, {}, known)
            side.adopt(self._pins_beside_ranges(side.interpreter.minor))
            return side
        current = current_environment(self._settings, known or usual)
        if self._applies and current.source == "installed":
            # The files are what is upgraded, and after an earlier --apply they are ahead.
            written = current_environment(self._settings, known or usual, only_files=True)
            pins = written.spec.pins.items()
            if written.source != "ranges" and any(
                current.spec.pins.get(n, v) != v for n, v in pins
            ):
                current = written
        if current.source in ("lock", "installed"):
            return self._exact(current.spec, known or usual)
        moment = last_commit_time(self._settings.project)
        if current.source == "pins":
            return self._as_of(moment, current.spec.label, current.spec.pins, known, is_exact=True)
        if moment is None:
            raise InputError(
                "There is no lock file, virtual environment, pin or commit here to say what "
                "the project runs on. Give --from, as in: --from 2024-06-01"
            )
        return self._as_of(moment, f"the last commit ({moment:%Y-%m-%d})", current.spec.pins, known)

    def _as_of(
        self,
        moment: datetime | None,
        label: str,
        pins: dict[str, str],
        python: str | None,
        is_exact: bool = False,
    ) -> ResolvedEnvironment:
        """The project's requirements, with what is not pinned to be resolved as of that time."""
        minor = python or self._python_of(moment)
        spec = declared_spec(self._settings, minor, pins)
        spec.label, spec.pins = label, pins | spec.pins
        self._add_to(spec)
        side = self._side(spec, minor, is_strict=False)
        spec.python = side.interpreter.version if python else None
        return dataclasses.replace(side, moment=moment, is_exact=is_exact and side.is_exact)

    def _add_to(self, spec: EnvironmentSpec) -> None:
        """What `--with` says of a package counts for more than what the project declares."""
        additions = self._settings.additions
        spec.open_requirements = list(overruled(spec.open_requirements, additions))
        spec.pins = {n: v for n, v in spec.pins.items() if n not in limited_by(additions)}

    def _pins_beside_ranges(self, python: str) -> list[str]:
        """What requirements.txt pins, say, where pyproject.toml gives a range."""
        ranges = declared_requirements(self.declared, python=python)
        return [
            f"{name}=={version}"
            for name, version in exact_pins(self.declared, python).items()
            if name in ranges and not exact_version(ranges[name].specifier)
            if name not in limited_by(self._settings.additions)
        ]

    def _exact(self, spec: EnvironmentSpec, python: str) -> ResolvedEnvironment:
        side = self._side(spec, python, is_strict=False)
        spec.python = side.interpreter.version
        return side

    def target(
        self, argument: str | None, python: str | None, stays: str | None, old: EnvironmentSpec
    ) -> ResolvedEnvironment:
        """The new side, on that Python, or else on its own or the one that stays."""
        aim = aim_of(argument)
        moment = time_of(argument) if argument and aim == "time" else None
        usual = stays or self._usual_python()
        if argument is None or aim != "given":
            spec = declared_spec(self._settings, python or usual, latest=aim == "latest")
            spec.label = argument or WITHIN_RANGES
            if not self.declared.requirements:  # only the old side says what the project needs
                spec.open_requirements = sorted(old.pins)
                spec.left_out, spec.origins = list(old.left_out), old.origins
            self._add_to(spec)
            side = self._side(spec, python or usual, is_strict=bool(python))
            return dataclasses.replace(side, moment=moment)
        minor = python or self._read(argument, None).python or usual
        return self._side(self._read(argument, minor), minor, is_strict=bool(python))

    def _read(self, argument: str, python: str | None) -> EnvironmentSpec:
        spec = read_as_written(argument, (), self._settings.on_python(python), self._piped)
        spec.take_optional()
        if not (spec.pins or spec.open_requirements or spec.unusable):
            raise InputError(f"{spec.label} lists no packages. Give another environment.")
        if Path(argument).is_absolute():
            spec.label = shown_path(Path(argument), self._settings.shown_from)
        return spec

    def _side(self, spec: EnvironmentSpec, python: str, is_strict: bool) -> ResolvedEnvironment:
        minor = minor_of(python)
        if is_strict and find_interpreter(minor) is None:
            raise CouldNotFindOut(
                f"Python {minor} is not installed. Try `uv python install {minor}`."
            )
        side = ResolvedEnvironment(
            spec, next(interpreters_by_nearness(minor)), self._settings, self._progress
        )
        for wanted in map(Requirement, self._settings.additions):
            pin = spec.pins.get(canonicalize_name(wanted.name))
            if pin and not wanted.specifier.contains(pin, prereleases=True):
                raise InputError(
                    f"--with '{wanted}' contradicts {spec.label}, which has {pin}. "
                    "Change that environment, or leave the option out."
                )
        if side.interpreter.minor != minor:
            side.is_exact = False
            spec.notes.append(
                f"Python {minor} cannot be had, so {side.interpreter.minor} stands in."
            )
        return side

    @cached_property
    def _current(self) -> CurrentEnvironment:
        """Read only for its Python. Errors are ignored: --from may stand in for a broken file."""
        return current_environment(self._settings, on_error=lambda _: None)

    def _named_python(self) -> str | None:
        return self._current.python if self._current.is_python_named else None

    def _usual_python(self) -> str:
        return self._current.python or own_interpreter().minor

    def _python_of(self, moment: datetime | None) -> str:
        """The newest Python that was in common use at that time, and that the project allows."""
        usual = self._usual_python()
        years = ((moment or datetime.now(UTC)) - WHEELS_AFTER).year - FIRST_YEAR
        allowed = SpecifierSet(self.declared.requires_python or "")
        then = range(FIRST_YEARLY + max(years, 0), Version(usual).minor)
        return next((f"3.{minor}" for minor in then if f"3.{minor}.99" in allowed), usual)
