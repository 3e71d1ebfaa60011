"""Put a new environment in a folder without ever losing the one that is there."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from ...support.errors import InputError
from ...support.files import refuse_file_as_folder, remove
from ...support.folders import checksum
from ...support.workspace import lock_file

MARK = ".made-by-apiwitness"


def refuse_taken(into: Path) -> None:
    """Raise unless the folder is new, empty or ours."""
    is_free = not into.is_symlink() and (
        not into.exists()
        or (into.is_dir() and ((into / MARK).is_file() or not any(into.iterdir())))
    )
    if not is_free:
        raise InputError(
            f"{into} exists, and apiwitness did not make it. Give --into a new folder."
        )
    refuse_file_as_folder(into, f"--into {into}")


@contextlib.contextmanager
def replacing(into: Path, cache: Path) -> Iterator[Path]:
    """The folder to build in. An environment that is there stays until the block has ended well."""
    lock = FileLock(lock_file(cache, f"reproduce-{checksum(str(into.resolve()))}"), timeout=0)
    try:
        held = lock.acquire()
    except Timeout as error:
        raise InputError(f"Another `reproduce` is making {into}. Wait for it to end.") from error
    beside = into.with_name(f".{into.name}{MARK}")
    with held:
        try:
            _tidy(into, beside)
            if (into / MARK).exists():
                yield _marked(beside / "new")
                into.rename(beside / "old")
                (beside / "new").rename(into)
            else:
                with _undone_on_failure(into):
                    yield _marked(into)
        finally:
            _tidy(into, beside)


def _tidy(into: Path, beside: Path) -> None:
    """A run that was killed between its two renames has left the old environment beside."""
    if (beside / "old" / MARK).exists() and not into.exists():
        (beside / "old").rename(into)
    remove(beside)


def _marked(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARK).write_text("`apiwitness reproduce` made this folder, and may replace it.\n")
    return folder


@contextlib.contextmanager
def _undone_on_failure(into: Path) -> Iterator[None]:
    was_there = into.is_dir()
    try:
        yield
    except BaseException:
        remove(into)
        if was_there:
            into.mkdir(exist_ok=True)
        raise
