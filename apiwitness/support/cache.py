"""The cache: its limit, its locks, and scratch folders that a later run removes if this one dies.

Only what is named by a hash, in the folders listed here, is touched. So the cache can share a
folder with anything else, the store included.
"""

import contextlib
import os
import re
import secrets
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from .files import remove

DOWNLOADS = "uv-downloads"
SOURCE_FILES = "source-files"
RESULTS = "results"
AMONG_PINS = "drift"
PARTIAL = "partial"
HASHED = re.compile(r"\.?[0-9a-f]{12,}(\..*)?")
AREAS = {
    DOWNLOADS: "uv's downloads, since UV_CACHE_DIR points here",
    "bytecode": "Compiled modules",
    "summaries": "Parsed source files",
    SOURCE_FILES: "Releases' files for the type checker",
    "lookup": "Look-up indexes",
    "derived": "Comparisons of snapshots",
    "index": "Lists of releases",
    "sites": "Copies from published sites",
    "local": "What was seen of wheels and project folders",
    AMONG_PINS: "What was seen in environments of yours",
    PARTIAL: "What was seen of the parts of large releases that you use",
    "bisect": "Pins that explain wrote for bisect",
    RESULTS: "Builds of your projects, and what their tests and imports did",
    "work": "Environments that a killed run left",
}
# A command that is still going may come back to these, and could not do without them.
FRAGILE = (DOWNLOADS, SOURCE_FILES, "lookup", "sites", "local", AMONG_PINS, PARTIAL, RESULTS)
RECENT_SECONDS = 3600
# Trimming to below the limit leaves room for a while.
TRIM_TO = 0.8
# Measuring a large cache takes seconds, so one with that much room is not measured again at once.
ROOMY, ROOMY_MB, ROOMY_SECONDS = " with room", 500, 600
NAME_BYTES = 6

# The scratch folders of this process, whose locks need not be tried.
_own: set[str] = set()


class CacheItem(NamedTuple):
    """A file or folder in the cache that can be deleted by itself."""

    used: float
    size: int
    files: int
    area: str
    path: Path


def trim(cache: Path, store: Path, limit_mb: int) -> None:
    """Past the limit, delete what was used longest ago. It costs nothing if nothing was added."""
    stamp = cache / "trimmed"
    with contextlib.suppress(OSError):
        kept = [name for name in AREAS if name != "work"]
        changed = max(_modified(cache / name) for name in kept)
        last = stamp.read_text() if stamp.exists() else ""
        is_fresh = time.time() - _modified(stamp) / 1e9 < ROOMY_SECONDS
        is_unchanged = changed < _modified(stamp) and last.removesuffix(ROOMY) == str(limit_mb)
        if not changed or is_unchanged or (is_fresh and last == f"{limit_mb}{ROOMY}"):
            return
        stamp.write_text(str(limit_mb))
        entries = [entry for name in kept for entry in cache_items(cache, name, store)]
        size = sum(entry.size for entry in entries)
        if size <= (limit_mb - ROOMY_MB) << 20:
            stamp.write_text(f"{limit_mb}{ROOMY}")
        if size <= limit_mb << 20:
            return
        busy = remove_abandoned(cache)
        for entry in sorted(entries):
            is_recent = time.time() - entry.used < RECENT_SECONDS and entry.area != DOWNLOADS
            if size > TRIM_TO * (limit_mb << 20) and not (
                entry.area in FRAGILE and (busy or is_recent)
            ):
                delete(entry.path)
                size -= entry.size


def cache_items(cache: Path, area: str, store: Path) -> Iterator[CacheItem]:
    """What can be deleted by itself. uv's cache must go whole, or not at all."""
    folder = cache / area
    if folder.is_symlink() or not folder.is_dir():
        return
    if store.resolve().is_relative_to(folder.resolve()):
        return
    hashed = (path for path in folder.iterdir() if HASHED.fullmatch(path.name))
    for path in [folder] if area == DOWNLOADS else hashed:
        statuses = list(_statuses(path))
        used = max((max(s.st_atime, s.st_mtime) for s in statuses), default=0)
        yield CacheItem(used, sum(s.st_size for s in statuses), len(statuses), area, path)


def _statuses(path: Path) -> Iterator[os.stat_result]:
    is_folder = path.is_dir() and not path.is_symlink()
    walked = os.walk(path) if is_folder else [(str(path.parent), [], [path.name])]
    for parent, _, names in walked:
        for name in names:
            with contextlib.suppress(OSError):
                yield os.lstat(os.path.join(parent, name))


def delete(path: Path) -> None:
    """Delete a file, a link or a whole folder."""
    if path.is_dir() and not path.is_symlink():
        remove(path)
    else:
        path.unlink(missing_ok=True)


def _modified(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0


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
            _own.add(folder.name)
            try:
                yield folder
            finally:
                remove(folder)
                _own.remove(folder.name)
    finally:
        # Windows deletes no file that is open, as by a `remove_abandoned` that then deletes it.
        with contextlib.suppress(OSError):
            Path(lock.lock_file).unlink()


def lock_file(cache: Path, name: str) -> Path:
    """The path of a lock that processes share."""
    (cache / "locks").mkdir(parents=True, exist_ok=True)
    return cache / "locks" / name


def remove_abandoned(cache: Path) -> bool:
    """Whether a folder is still in use."""
    is_busy = False
    for folder in filter(Path.is_dir, (cache / "work").glob("[0-9a-f]" * 2 * NAME_BYTES)):
        if folder.name in _own:
            is_busy = True
            continue
        try:
            with FileLock(folder.with_suffix(".lock"), timeout=0):
                remove(folder)
            folder.with_suffix(".lock").unlink(missing_ok=True)
        except OSError as error:
            is_busy = is_busy or isinstance(error, Timeout)
    return is_busy
