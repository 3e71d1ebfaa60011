"""Open files as they were at a git revision, for an argument of the form `REF:PATH`."""

import os
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from ...manifests.requirement_files import Opener
from ...support.errors import InputError
from ...support.files import LARGEST_TEXT, decode

SECONDS = 60


def at_revision(argument: str, project: Path) -> tuple[bytes, Path, Opener] | None:
    """The file's content, its path, and a way to open its neighbours at the same revision.

    The path starts from the working folder, else the project, else the top of the repository.
    None if the argument does not have that form.
    """
    revision, _, name = argument.partition(":")
    # A time and a path on Windows have a colon too.
    if not name or not revision or revision.startswith("-") or name[0] in "/\\0123456789":
        return None
    if shutil.which("git") is None:
        raise InputError(f"'{argument}' is no file, and git is not installed to look for it.")
    top = _git(project, "rev-parse", "--show-toplevel")
    if top is None:
        raise InputError(f"'{argument}' is no file, and {project} is not in a git repository.")
    root = Path(os.fsdecode(top.rstrip(b"\r\n")))
    commit = _git(root, "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
    if commit is None:
        raise InputError(
            f"'{argument}' is no file, and git knows no revision '{revision}'. "
            "In a shallow clone, fetch it first."
        )

    def content(path: Path) -> bytes | None:
        inside = Path(os.path.relpath(path, root)).as_posix()
        return _git(root, "cat-file", "blob", f"{commit.decode().strip()}:{inside}")

    def opener(path: Path) -> str | None:
        return (
            None if (found := content(path)) is None else decode(found, f"{revision}:{path.name}")
        )

    for folder in dict.fromkeys([Path.cwd(), project.resolve(), root]):
        if (found := content(folder / name)) is not None:
            return found, folder / name, opener
    raise InputError(f"There is no file {name} at the revision '{revision}'. Check the path.")


def last_commit_time(project: Path) -> datetime | None:
    """When the project was last committed to; None outside a repository."""
    said = _git(project, "log", "-1", "--format=%ct", "--", ".") if shutil.which("git") else None
    return datetime.fromtimestamp(int(said), UTC) if said else None


def _git(folder: Path, *arguments: str) -> bytes | None:
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise InputError(f"git took more than {SECONDS} s. Save the file, and give it.") from error
    if len(done.stdout) > LARGEST_TEXT:
        raise InputError(f"The file is larger than the limit of {LARGEST_TEXT >> 20} MB.")
    return done.stdout if done.returncode == 0 else None
