"""Copy the user's project, and build a wheel from the copy."""

import contextlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from ..manifests.config.settings import Settings
from ..support.errors import CouldNotFindOut, InputError
from ..support.files import read_text
from ..support.progress import Progress
from .indexes import find_sources
from .uv import InstallError, run_uv

LEFT_OUT = (".git", ".nox", ".tox", "__pycache__", "node_modules", ".mypy_cache")
# Only at the top: deeper down these may be the project's own packages.
STALE_OUTPUT = ("build", "dist")
LARGEST_PROJECT = 4 << 30


def copy_project(
    project: Path, destination: Path, settings: Settings, drafts: Mapping[Path, bytes] | None = None
) -> Path:
    """Work happens in a copy, so that nothing is written into the project or taken from an old
    build. The copy has `drafts` in place of their files."""
    copied = 0
    drafted = {path.resolve(): content for path, content in (drafts or {}).items()}

    def left_out(parent: str, names: list[str]) -> list[str]:
        return [
            name
            for name, path in ((name, Path(parent, name)) for name in names)
            if name in LEFT_OUT
            or name.endswith(".egg-info")
            or (name in STALE_OUTPUT and Path(parent) == project)
            or (path / "pyvenv.cfg").exists()
            or (path / "conda-meta").is_dir()
            or path in (settings.cache, settings.store)
            or not (path.is_file() or path.is_dir() or path.is_symlink())
        ]

    def copy(source: str, target: str) -> None:
        nonlocal copied
        copied += Path(source).stat().st_size
        if copied > LARGEST_PROJECT:
            raise InputError(
                f"{project} holds more than {LARGEST_PROJECT >> 30} GB, "
                "too much to copy for each release. Run in the project's own folder, "
                "and keep data outside it."
            )
        if drafted and (content := drafted.get(Path(source).resolve())) is not None:
            Path(target).write_bytes(content)
            shutil.copymode(source, target)
        else:
            shutil.copy2(source, target)

    shutil.copytree(project, destination, symlinks=True, ignore=left_out, copy_function=copy)
    if (project / ".git").exists():  # some projects take their version from it
        _lend_repository(project / ".git", destination / ".git")
    return destination


def _lend_repository(repository: Path, stand_in: Path) -> None:
    """A link, or else the file with which git itself points from a work tree to its repository."""
    if repository.is_file():  # a submodule's, whose path is relative
        repository = repository.parent / read_text(repository).removeprefix("gitdir:").strip()
    else:
        with contextlib.suppress(OSError):  # Windows lets few users make links
            stand_in.symlink_to(repository, target_is_directory=True)
            return
    stand_in.write_bytes(b"gitdir: " + os.fsencode(repository.resolve().as_posix()) + b"\n")


def build_wheel(
    project: Path,
    settings: Settings,
    folder: Path,
    progress: Progress,
    drafts: Mapping[Path, bytes] | None = None,
) -> Path:
    """Build a copy of a project into `folder`."""
    copy = copy_project(project, folder / "project", settings, drafts)
    sources = find_sources(settings)
    arguments = ["build", "--wheel", "--out-dir", str(folder)]
    try:
        with progress.phase("Building", 1), progress.step(project.name):
            run_uv(arguments, sources, copy, settings.options.limits.release_seconds)
    except InstallError as error:
        kind = CouldNotFindOut if error.transient else InputError
        raise kind(f"{project} does not build. {error}") from error
    return next(folder.glob("*.whl"))
