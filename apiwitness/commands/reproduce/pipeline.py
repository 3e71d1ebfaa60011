"""The steps of `reproduce`."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from packaging.version import Version

from reconcile.versions import minor_of

from ...environments.distribution import installed_versions
from ...environments.installer import Lock, Resolver
from ...environments.interpreters import Interpreter
from ...environments.specs import EnvironmentSpec, Side, read_spec, resolver_for
from ...environments.uv import InstallError
from ...environments.virtual import Environment
from ...manifests.config.models import fixed_time
from ...manifests.config.settings import Settings
from ...support.errors import CouldNotFindOut
from ...support.progress import Progress
from ...support.shells import SHELL
from ...support.workspace import workspace
from .models import Reproduction
from .replacing import refuse_taken, replacing


def reproduce(
    environment: str,
    into: Path,
    settings: Settings,
    requirements: Sequence[str] = (),
    progress: Progress | None = None,
    piped: bytes = b"",
) -> Reproduction:
    """Install what an environment holds into a new virtual environment."""
    progress = progress or Progress()
    refuse_taken(into)
    with progress.phase("Reproducing", 2), workspace(settings.cache) as folder:
        with progress.step("resolving"):
            spec = read_spec(environment, settings.wanted_packages(requirements), settings, piped)
            resolver = resolver_for(spec, settings, folder)
            interpreter, lock = resolver.interpreter, _lock(spec, resolver, settings)
        with progress.step("installing"), replacing(into.absolute(), settings.cache) as place:
            try:
                made = Environment(
                    interpreter, resolver.sources, folder, settings.options.limits, place
                )
                made.install(lock)
            except InstallError as error:
                raise CouldNotFindOut(f"{spec.label} could not be installed. {error}") from error
    installed = installed_versions(into)
    return Reproduction(
        environment=Side.of(spec),
        folder=str(into),
        python=interpreter.version,
        packages=installed,
        added=tuple(sorted(installed.keys() - spec.pins.keys())),
        mismatches=_mismatches(spec, installed, interpreter, settings),
        activate=SHELL.activation(into),
    )


def _mismatches(
    spec: EnvironmentSpec,
    installed: dict[str, str],
    interpreter: Interpreter,
    settings: Settings,
) -> tuple[str, ...]:
    mismatches = [
        f"{name} is {installed.get(name, 'missing')}, not {version}"
        for name, version in spec.pins.items()
        if name not in installed or Version(installed[name]) != Version(version)
    ]
    if (
        spec.python
        and not f"{spec.python}.".startswith(f"{interpreter.minor}.")
        and not settings.options.python
    ):
        minor = minor_of(spec.python)
        mismatches.append(
            f"Python is {interpreter.version}, since {minor} is not installed; "
            f"`uv python install {minor}` gets it"
        )
    return tuple(mismatches)


def _lock(spec: EnvironmentSpec, resolver: Resolver, settings: Settings) -> Lock:
    """A complete list is taken as it is, even where its packages disagree about one another."""
    pins = [f"{name}=={version}" for name, version in spec.pins.items()]
    lock = None
    if not spec.complete:
        with contextlib.suppress(InstallError):
            cutoff = fixed_time(settings.options.as_of)
            lock = resolver.lock([*pins, *spec.with_extras], cutoff, spec.constraints)
    try:
        lock = lock or resolver.lock(pins, with_dependencies=False)
    except InstallError as error:
        raise CouldNotFindOut(f"{spec.label} cannot be installed here. {error}") from error
    for pin in lock.pins:
        if (
            spec.hashes.get(pin.name)
            and pin.hashes
            and not spec.hashes[pin.name].intersection(pin.hashes)
        ):
            raise CouldNotFindOut(
                f"No file of {pin.name} {pin.version} for this platform has a hash that "
                f"{spec.label} lists, "
                "so nothing was installed. Check the index, "
                "and that the file is for this platform."
            )
    return lock
