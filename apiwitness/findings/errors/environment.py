"""The environment that a log was written in, as far as anything tells."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from reconcile.versions import minor_of

from ...environments.specs.current import current_environment
from ...environments.specs.logs import python_shown, read_log
from ...environments.specs.models import EnvironmentSpec
from ...environments.specs.reading import read_as_written
from ...execution.tracebacks import Raised
from ...manifests.config.settings import Settings
from ...manifests.project import own_names
from ...support.errors import InputError
from ...support.installed import site_folders

PIPE = Path("standard input")
PYTHON_IN_PATH = re.compile(r"(?i)[/\\]python(?:[/\\@])?3\.?(\d\d?)(?:[\d.]*+t?|-32)[/\\]")
ENVIRONMENT_IN_PATH = re.compile(r"(?i)([^\s(]+?)[/\\]lib(?:64)?[/\\](?:[^/\\]++[/\\])?site-pack")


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
