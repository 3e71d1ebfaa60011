"""Read the project's code for a command that may be run anywhere, and names no files."""

from pathlib import Path

from ..manifests.config.settings import Settings
from ..support.standard import PYTHON
from .flow.codebase import Codebase, read_codebase

PROJECT_SIGNS = (
    "*.py",
    "*.ipynb",
    "pyproject.toml",
    "apiwitness.toml",
    "requirements*.txt",
    "setup.cfg",
    ".git",
)


def project_paths(settings: Settings) -> list[Path]:
    """The configured paths, else the folder if it looks like a project, else nothing."""
    project = settings.project
    is_project = project != Path.home() and any(
        next(project.glob(sign), None) for sign in PROJECT_SIGNS
    )
    return [Path(path) for path in settings.options.paths] or ([project] if is_project else [])


def read_project(settings: Settings, with_standard: bool = False) -> Codebase:
    """The code at those paths, without its documents."""
    libraries = [PYTHON] if with_standard else []
    paths = project_paths(settings)
    return read_codebase(paths, settings.project, settings.shown_from, False, libraries)
