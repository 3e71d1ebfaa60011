"""Scratch folders in the cache, which a later run removes if this one is killed."""

import contextlib
import secrets
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from .files import remove

NAME_BYTES = 6


@contextlib.contextmanager
def workspace(cache: Path) -> Iterator[Path]:
    """An empty folder, which is removed when the block ends."""
    parent = cache / "work"
    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(cache)
    folder = parent.resolve() / secrets.token_hex(NAME_BYTES)
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        with lock:
            folder.mkdir(mode=0o700)
            try:
                yield folder
            finally:
                remove(folder)
    finally:
        Path(lock.lock_file).unlink(missing_ok=True)


def lock_file(cache: Path, name: str) -> Path:
    """The path of a lock that processes share."""
    (cache / "locks").mkdir(parents=True, exist_ok=True)
    return cache / "locks" / name


def remove_abandoned(cache: Path) -> bool:
    """Whether a folder is still in use."""
    is_busy = False
    for folder in filter(Path.is_dir, (cache / "work").glob("[0-9a-f]" * 2 * NAME_BYTES)):
        try:
            with FileLock(folder.with_suffix(".lock"), timeout=0):
                remove(folder)
            folder.with_suffix(".lock").unlink(missing_ok=True)
        except OSError as error:
            is_busy = is_busy or isinstance(error, Timeout)
    return is_busy
