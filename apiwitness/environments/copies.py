"""Copy the user's project so that nothing in the copy leads back to it, and build a wheel there."""

import contextlib
import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .contents import Contents, is_environment
from .repositories import without_repository


@dataclass(frozen=True)
class Copy:
    """A copy of a project."""

    original: Path
    path: Path
    original_top: Path
    """The top of the project's repository, or else the project."""
    top: Path
    borrowed: tuple[Path, ...] = ()
    """The folders of the real repositories from which git reads objects."""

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
        return folder.is_relative_to(self.original) and is_environment(folder.parent)


def copy_project(
    contents: Contents, destination: Path, drafts: Mapping[Path, bytes] | None = None
) -> Copy:
    """Copy a project to a folder under `destination`, with `drafts` in place of their files."""
    destination = destination.resolve()
    edited = {path.resolve(): content for path, content in (drafts or {}).items()}

    def place_of(path: Path) -> Path:
        return destination / contents.place_of(path)

    for folder in {
        *contents.folders,
        *(path.parent for path in (*contents.files, *contents.links)),
    }:
        place_of(folder).mkdir(parents=True, exist_ok=True)
    for path in contents.files:
        with contextlib.suppress(PermissionError, FileNotFoundError):
            if path in edited:
                place_of(path).write_bytes(edited[path])
                shutil.copymode(path, place_of(path))
            else:
                shutil.copy2(path, place_of(path))
    for link, text in contents.links.items():
        place_of(link).symlink_to(text, target_is_directory=os.path.isdir(link))
    for repository in contents.repositories:
        repository.copy_to(place_of(repository.top), contents.is_trusted, edited)
    borrowed = tuple(repository.common / "objects" for repository in contents.repositories)
    project, top = contents.project, contents.top
    return Copy(project, place_of(project), top, place_of(top), borrowed)
