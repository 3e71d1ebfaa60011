"""The environment that an error happened in, and the releases that it may have had."""

import contextlib
import dataclasses
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from reconcile.versions import minor_of

from ...environments.interpreters import find_interpreter
from ...environments.releases import LATELY_LISTED
from ...environments.specs.current import current_environment
from ...environments.specs.logs import python_shown, read_log
from ...environments.specs.models import EnvironmentSpec
from ...environments.specs.reading import read_as_written
from ...execution.tracebacks import Raised
from ...manifests.config.settings import Settings
from ...manifests.project import declared_requirements, own_names
from ...snapshots.finder import PackageFinder
from ...snapshots.histories import Histories
from ...snapshots.loader import SnapshotLoader
from ...snapshots.route import Snapshots
from ...snapshots.sources import source_of
from ...support.errors import ApiwitnessError, InputError
from ...support.installed import PYTHON, site_folders
from ...support.progress import Progress

PIPE = Path("standard input")
PYTHON_IN_PATH = re.compile(r"(?i)[/\\]python(?:[/\\@])?3\.?(\d\d?)(?:[\d.]*+t?|-32)[/\\]")
ENVIRONMENT_IN_PATH = re.compile(r"(?i)([^\s(]+?)[/\\]lib(?:64)?[/\\](?:[^/\\]++[/\\])?site-pack")
# Before Python 3.12, `venv` installed setuptools, and `pip freeze` does not list it.
SEEDED_MODULES = {"pkg_resources": "setuptools"}


@dataclass(frozen=True)
class FailureEnvironment:
    """What was installed where the errors happened."""

    spec: EnvironmentSpec
    is_sure: bool = False
    """The user or the log says so. An environment that was found here may be another one."""
    python: str | None = None
    """The minor version that the user or the log names."""

    def python_of(self, error: Raised) -> str | None:
        """The minor version that raised it. One log may hold the runs of several."""
        found = (PYTHON_IN_PATH.search(text) for text in _paths(error))
        return next((f"3.{match[1]}" for match in found if match), self.python)


def find_environment(
    given: EnvironmentSpec | None,
    log: Path,
    lines: list[str],
    errors: Sequence[Raised],
    settings: Settings,
) -> FailureEnvironment:
    """The `given` environment, else what the log shows, else what the project runs on."""
    modules = {frame.installed or "" for error in errors for frame in error.frames}
    spec = given or _installs(log, lines, {m.partition(".")[0] for m in modules}, settings)
    named = (*settings.options.python, spec and spec.python, python_shown(lines, []))
    python = next((minor_of(version) for version in named if version), None)
    if spec:
        return FailureEnvironment(spec, True, python)
    # Nobody asked for these, so they need not be sound.
    for folder in _folders_shown(errors, settings.project):
        with contextlib.suppress(InputError):
            spec = read_as_written(str(folder), (), settings)
            spec.label = (
                os.path.relpath(folder) if folder.is_relative_to(Path.cwd()) else str(folder)
            )
            return FailureEnvironment(spec, False, python)
    current = current_environment(settings, python, on_error=lambda _: None)
    if current.source == "ranges":
        return FailureEnvironment(EnvironmentSpec("nothing"), False, python)
    return FailureEnvironment(current.spec, False, python)


def _installs(
    log: Path, lines: list[str], wanted: set[str], settings: Settings
) -> EnvironmentSpec | None:
    spec = read_log("\n".join(lines), log, wanted, own_names(settings.project))
    if spec is None or not spec.pins:
        return None
    spec.label = str(log)
    return spec


def _folders_shown(errors: Sequence[Raised], project: Path) -> Iterator[Path]:
    """The virtual environments that the traceback's paths lie in, if they are on this machine."""
    found = (ENVIRONMENT_IN_PATH.search(text[:400]) for error in errors for text in _paths(error))
    shown = (match[1] for match in found if match)
    folders = dict.fromkeys(shown)
    yield from filter(site_folders, (project / folder for folder in folders))


def _paths(error: Raised) -> list[str]:
    """An ImportError's message names a file too."""
    return [error.message, *(frame.file for frame in reversed(error.frames) if not frame.is_own)]


class CandidateRelease(NamedTuple):
    """A release that may be the one on which the code failed."""

    version: str
    assumption: str | None = None
    """Why it is tried, if the environment does not have it."""


class Releases:
    """Gets releases from where the environment's packages come from."""

    def __init__(
        self, environment: FailureEnvironment, settings: Settings, progress: Progress
    ) -> None:
        self.environment = environment
        self.pins = environment.spec.pins
        origins = environment.spec.origins if self.pins else None
        self.settings = settings = dataclasses.replace(settings, origins=origins)
        # With `named`, a package that is only a guess is not run without a real sandbox.
        self.snapshots = Snapshots(settings, progress, LATELY_LISTED, named=self.pins)
        self.loader = SnapshotLoader(self.snapshots, settings)
        self.declared = declared_requirements(settings.manifest)
        declared = settings.declared_packages()
        self.finder = PackageFinder(
            self.snapshots, settings, self.pins or None, [*settings.packages, *declared]
        )

    def histories(self) -> Histories:
        """Each search gets its own, since it may use up the installs that a package is allowed."""
        return Histories(self.loader)

    def candidates(self, name: str, python: str | None) -> Iterator[CandidateRelease]:
        """The environment's release, then later ones unless that environment is beyond doubt."""
        spec = self.environment.spec
        if name == PYTHON and python:
            yield CandidateRelease(python)
            return
        known = spec.python and minor_of(spec.python) if name == PYTHON else None
        if known := known or self.pins.get(name):
            yield CandidateRelease(known)
            if self.environment.is_sure:
                return
        why = f"{name} {known} in {spec.label} does not explain it" if known else None
        why = why or f"Nothing says which release of {name} was installed"
        versions = self.versions(name, python)
        allowed = self.declared[name].specifier if name in self.declared else SpecifierSet()
        for version in dict.fromkeys([*list(allowed.filter(versions))[-1:], *versions[-1:]]):
            if not known or version > Version(known):
                which = "the newest" if version == versions[-1] else "the newest that is declared"
                yield CandidateRelease(str(version), f"{why}, so {version} was tried, {which}.")

    def versions(self, name: str, python: str | None) -> list[Version]:
        """The releases that an installer would choose from on that Python, oldest first."""
        listed = self.snapshots.choose(self.settings.package(name))
        stored = {summary.version for summary in self.snapshots.summaries(name)}
        if name == PYTHON:
            minors = (str(release.version) for release in listed)
            return [Version(m) for m in minors if m in stored or find_interpreter(m)]
        usable = [r for r in listed if not python or r.allows(f"{python}.99")] or listed
        if self.settings.options.offline:
            usable = [r for r in usable if str(r.version) in stored] or usable
        return [release.version for release in usable]

    def mentions(self, name: str, version: Version | str, word: str) -> list[str]:
        """Those of a release's modules' texts that hold the word."""
        texts = self.loader.sources(name, version).values() if source_of(name).is_indexed else ()
        return list(filter(re.compile(rf"\b{re.escape(word)}\b").search, texts))

    def former_supplier(self, module: str) -> str | None:
        """The installed package that has, or once had, a top-level module which was not found."""
        if module in SEEDED_MODULES:
            return SEEDED_MODULES[module]
        found = self.finder.known(module)
        return found if found == PYTHON or found in self.pins else None

    def stored_with(self, name: str) -> Iterator[str]:
        """The stored packages that may have a symbol of that name, by a search of their bytes."""
        stored = sorted(self.snapshots.store.summaries(), key=lambda s: Version(s.version))
        for summary in {s.name: s for s in stored if s.name != PYTHON}.values():
            with contextlib.suppress(ApiwitnessError):
                if f'.{name}"'.encode() in self.snapshots.store.content(summary.slot):
                    yield summary.name
