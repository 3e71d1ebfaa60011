"""Copy the user's project so that nothing in the copy leads back to it, and build a wheel there."""

import contextlib
import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..manifests.config.settings import Settings
from ..support.errors import CouldNotFindOut, InputError
from ..support.progress import Progress
from .indexes import find_sources
from .repositories import Repository, without_repository
from .uv import InstallError, run_uv

LEFT_OUT = (".git", ".nox", ".tox", "__pycache__", "node_modules", ".mypy_cache", ".pytest_cache")
# Only at the top, and only if git does not track them: they may be the project's own packages.
STALE_OUTPUT = ("build", "dist")
LARGEST_PROJECT = 4 << 30


@dataclass(frozen=True)
class Copy:
    """A copy of a project."""

    original: Path
    path: Path
    original_top: Path
    """The top of the project's repository, or else the project."""
    top: Path

    def redirect(self, text: str) -> str:
        """The text, with each path into the project leading into the copy.

        A path to what was left out, such as a file of a virtual environment, stays.
        """

        def moved(match: re.Match[str]) -> str:
            inner = Path(match[1].lstrip("/\\"))
            there = next(p for p in (inner, *inner.parents) if os.path.lexists(self.original / p))
            return f"{self.path}{match[1]}" if os.path.lexists(self.path / there) else match[0]

        original = re.escape(str(self.original))
        return re.sub(rf"""(?<![\w.-]){original}((?:[/\\][^\s:;,'"]*)?)(?![\w.-])""", moved, text)

    def variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        """The environment variables for a process that works in the copy."""
        moved = {
            name: str(self.top) if text == str(self.original_top) else self.redirect(text)
            for name, text in without_repository(variables).items()
        }
        moved.update({name: variables[name] for name in ("HOME", "USERPROFILE") if name in moved})
        # The project's own virtual environment has the project installed from where it lies.
        programs = [p for p in os.get_exec_path(moved) if not self._is_in_environment(Path(p))]
        return moved | {
            "PATH": os.pathsep.join(programs),
            "PWD": str(self.path),
            "OLDPWD": str(self.path),
            # The cache may itself lie in a repository.
            "GIT_CEILING_DIRECTORIES": str(self.top.parents[1]),
        }

    def _is_in_environment(self, folder: Path) -> bool:
        return folder.is_relative_to(self.original) and _is_environment(folder.parent)


def copy_project(
    project: Path, destination: Path, settings: Settings, drafts: Mapping[Path, bytes] | None = None
) -> Copy:
    """Copy the project to a folder under `destination`, with `drafts` in place of their files.

    A project in a subfolder keeps its place in the repository, and the tracked files of the folders
    above it, which may configure its tests or its build.
    """
    project, destination = project.resolve(), destination.resolve()
    repository = Repository.around(project)
    top = repository.top if repository else project
    copier = _Copier(project, top, destination, settings, drafts or {})
    inner = project.relative_to(top)
    prefix = "".join(f"{part}/" for part in inner.parts)
    tracked = repository.tracked if repository else []
    copier.stale = {
        project / folder
        for folder in STALE_OUTPUT
        if not any(name.startswith(f"{prefix}{folder}/") for name in tracked)
    }
    copier.copy(project)
    if prefix and any(name.startswith(prefix) for name in tracked):
        above = {"" if folder == Path() else folder.as_posix() for folder in inner.parents}
        for name in tracked:
            if name.rpartition("/")[0] in above and os.path.isfile(top / name):
                copier.copy(top / name)
    copier.copy_links()
    for each in filter(None, [repository, *map(Repository.around, copier.nested)]):
        each.copy_to(copier.place_of(each.top))
    return Copy(project, copier.place_of(project), top, copier.place_of(top))


class _Copier:
    """Copies files, and what their links lead to, within one limit of size."""

    def __init__(
        self,
        project: Path,
        top: Path,
        destination: Path,
        settings: Settings,
        drafts: Mapping[Path, bytes],
    ) -> None:
        self.stale: set[Path] = set()
        self.nested: list[Path] = []
        """The folders that are submodules, or repositories of their own."""
        self._project = project
        self._top = top
        self._destination = destination
        self._ours = {path.resolve() for path in (settings.cache, settings.store, destination)}
        self._drafts = {path.resolve(): content for path, content in drafts.items()}
        self._links: list[Path] = []
        self._seen: set[Path] = set()
        self._size = 0

    def place_of(self, path: Path) -> Path:
        """Where a real path lies in the copy."""
        if path.is_relative_to(self._top):
            return (
                self._destination / "in" / (self._top.name or "top") / path.relative_to(self._top)
            )
        return self._destination.joinpath("out", re.sub(r"\W", "", path.anchor), *path.parts[1:])

    def copy(self, root: Path) -> None:
        """Copy a file or a folder. Its links wait for `copy_links`."""
        waiting = [root]
        self.place_of(root).parent.mkdir(parents=True, exist_ok=True)
        while waiting:
            path = waiting.pop()
            if path in self._seen:
                continue
            self._seen.add(path)
            # What the user may not read, their command could not read either.
            with contextlib.suppress(PermissionError, FileNotFoundError):
                if path.is_symlink():
                    self._links.append(path)
                elif path.is_dir():
                    self.place_of(path).mkdir(exist_ok=True)
                    members = list(path.iterdir())
                    waiting += [member for member in members if not self._is_left_out(member)]
                    if path != self._top and path / ".git" in members:
                        self.nested.append(path)
                elif path.is_file():
                    self._copy_file(path, root)

    def copy_links(self) -> None:
        """Make each link lead to a copy of its target. A link to a device stays as it is."""
        while self._links:
            link = self._links.pop()
            target, text = Path(os.path.realpath(link)), os.readlink(link)
            place = self.place_of(link)
            if not Path(target).is_char_device():
                if self._is_worth_copying(target):
                    self.copy(target)
                step = Path(os.path.normpath(link.parent / text))
                is_local = step in self._seen and step.is_relative_to(self._top)
                is_direct = text.rstrip("/") == os.path.relpath(step, link.parent)
                if not (is_local and is_direct and link.is_relative_to(self._top)):
                    text = os.path.relpath(self.place_of(target), place.parent)
            place.symlink_to(text, target_is_directory=os.path.isdir(target))

    def _is_worth_copying(self, target: Path) -> bool:
        """Not a folder above the project, which may be the whole disk, nor part of a repository."""
        if self._project.is_relative_to(target) or ".git" in target.parts or target in self._ours:
            return False
        return not os.path.islink(target)  # a loop

    def _is_left_out(self, path: Path) -> bool:
        return (
            path.name in LEFT_OUT
            or path.name.endswith(".egg-info")
            or path in self.stale
            or path in self._ours
            or _is_environment(path)
        )

    def _copy_file(self, path: Path, root: Path) -> None:
        self._size += path.stat().st_size
        if self._size > LARGEST_PROJECT:
            linked = "" if root == self._project else f", with {root}, which it links to,"
            raise InputError(
                f"{self._project}{linked} holds more than {LARGEST_PROJECT >> 30} GB, too much to "
                "copy for each run. Run in the project's own folder, and keep data outside it, "
                "where an environment variable names it."
            )
        if path in self._drafts:
            self.place_of(path).write_bytes(self._drafts[path])
            shutil.copymode(path, self.place_of(path))
        else:
            shutil.copy2(path, self.place_of(path))


def _is_environment(folder: Path) -> bool:
    return os.path.exists(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta")


def build_wheel(
    project: Path,
    settings: Settings,
    folder: Path,
    progress: Progress,
    drafts: Mapping[Path, bytes] | None = None,
) -> Path:
    """Build a copy of a project into `folder`."""
    copy = copy_project(project, folder / "copy", settings, drafts)
    sources = find_sources(settings)
    arguments = ["build", "--wheel", "--out-dir", str(folder)]
    seconds = settings.options.limits.release_seconds
    try:
        with progress.phase("Building", 1), progress.step(project.name):
            run_uv(arguments, sources, copy.path, seconds, adjust=copy.variables)
    except InstallError as error:
        kind = CouldNotFindOut if error.transient else InputError
        raise kind(f"{project} does not build. {error}") from error
    return next(folder.glob("*.whl"))
