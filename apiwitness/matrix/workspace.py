"""Scratch folders in the cache, which a later run removes if this one is killed."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout


@contextlib.contextmanager
def workspace(cache: Path) -> Iterator[Path]:
    parent = cache / "work"
    parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(parent)
    folder = parent.resolve() / secrets.token_hex(6)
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


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # imported code may have left folders that cannot be entered
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                with contextlib.suppress(OSError):
                    if not path.is_symlink():
                        path.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)


def _remove_abandoned(parent: Path) -> None:
    for folder in filter(Path.is_dir, parent.iterdir()):
        with contextlib.suppress(Timeout, OSError):
            with FileLock(folder.with_suffix(".lock"), timeout=0):
                remove(folder)
            folder.with_suffix(".lock").unlink(missing_ok=True)
