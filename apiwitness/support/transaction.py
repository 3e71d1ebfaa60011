"""Change several of the user's files: all of them, or none.

Each file is rewritten in place, which alone keeps its owner, mode, hard links and extended
attributes, and puts no temporary file into the project. Signals wait until the last file is
written, and a failure is undone. For what cannot be caught, such as SIGKILL, a journal in the cache
holds the old and the new contents until the new ones are on the disk.
"""

import contextlib
import hashlib
import json
import os
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO, NamedTuple

from filelock import FileLock

from .errors import CouldNotFindOut, InputError
from .files import write_atomically
from .words import count, listing

# Ctrl-C, and the signals that mean the same.
SIGNALS: list[int] = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    if hasattr(signal, name)
]


class Writes:
    """What this process has done to the user's files, for whatever ends it early."""

    NONE = "No file was changed."

    def __init__(self) -> None:
        self.lock = threading.Lock()
        """Held while only some of the files are changed."""
        self.outcome = ""
        """A sentence for the user."""


writes = Writes()


class Change(NamedTuple):
    """What a file holds, and what it is to hold."""

    path: Path
    old: bytes | None
    """None if it does not exist yet."""
    new: bytes


class Transaction:
    """The writes to one project. Those of other threads and processes wait their turn."""

    def __init__(self, project: Path, cache: Path) -> None:
        name = hashlib.sha256(os.fsencode(project.resolve())).hexdigest()[:16]
        self._journal = cache / "unfinished" / f"{name}.json"

    def write(self, changes: Iterable[Change]) -> None:
        """Make all the changes, or raise with none made. A file must still hold its `old`."""
        wanted = [change for change in changes if change.old != change.new]
        # Links give one file several names.
        files = list({(identity_of(c.path), c.old, c.new): c for c in wanted}.values())
        if not files:
            return
        with self._alone() as signals:
            try:
                self._write(files, signals)
            except OSError as error:
                raise CouldNotFindOut(
                    f"Cannot write {error.filename}: {error.strerror}. {writes.NONE} "
                    "Fix that and run again."
                ) from error
            writes.outcome = f"All the edits were written, to {count(len(files), 'file')}."

    def recover(self) -> list[Path]:
        """Undo a write that was killed half way, and return the files that were put back.

        A file that the user has changed since is left as it is.
        """
        if not self._journal.exists():
            return []
        with self._alone():
            changes = self._read_journal()
            held = [(change, _content(change.path)) for change in changes]
            # Either the write got through, or the user has finished it.
            is_done = all(now == c.new or not _is_ours(now, c) for c, now in held)
            restored = [] if is_done else self._undo(changes)
            self._journal.unlink(missing_ok=True)
            if restored:
                writes.outcome = "Only the edits of an earlier, killed run were undone."
        return restored

    @contextlib.contextmanager
    def _alone(self) -> Iterator[list[int]]:
        self._journal.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self._journal.with_suffix(".lock")), _signals_held() as signals, writes.lock:
            yield signals

    def _write(self, changes: Sequence[Change], signals: list[int]) -> None:
        for change in changes:
            _expect(change, _content(change.path))
        self._write_journal(changes)
        begun: list[Change] = []
        try:
            for change in changes:
                with _opened(change.path, "x+b" if change.old is None else "r+b") as file:
                    if change.old is not None:
                        _expect(change, file.read())
                    begun.append(change)
                    _overwrite(file, change.new)
            # Waiting for the disk takes the longest, and a user who interrupts is spared it.
            for change in takewhile(lambda _: not signals, changes):
                with _opened(change.path, "r+b") as file:
                    os.fsync(file.fileno())  # some disks only now say that they are full
        except BaseException:
            self._undo(begun)
            self._journal.unlink()
            raise
        self._journal.unlink()

    def _undo(self, changes: Sequence[Change]) -> list[Path]:
        """Raises, and so keeps the journal, if a file cannot be put back."""
        restored, stuck = [], {}
        for change in reversed(changes):  # the last may be the one that filled the disk
            try:
                if _restore(change):
                    restored.append(change.path)
            except OSError as error:
                stuck[str(change.path)] = error.strerror or ""
        if stuck:
            writes.outcome = "Only some of the edits were written."
            raise CouldNotFindOut(
                f"{writes.outcome} {listing(stuck, 3)} could not be put back: "
                f"{listing(stuck.values())}. Fix that and run the same command again, which "
                f"restores the old contents from {self._journal}."
            )
        return restored

    def _write_journal(self, changes: Sequence[Change]) -> None:
        rows = [
            (str(path.absolute()), old if old is None else old.hex(), new.hex())
            for path, old, new in changes
        ]
        write_atomically(self._journal, json.dumps(rows).encode())

    def _read_journal(self) -> list[Change]:
        try:
            return [
                Change(Path(path), old if old is None else bytes.fromhex(old), bytes.fromhex(new))
                for path, old, new in json.loads(self._journal.read_bytes())
            ]
        except FileNotFoundError:  # the run that we waited for has finished
            return []
        except (ValueError, TypeError) as error:
            raise InputError(
                f"{self._journal}, the journal of a write that was killed, is damaged. "
                "Look over your files' changes, then delete it."
            ) from error


def identity_of(path: Path) -> object:
    """Equal for all the names of one file."""
    with contextlib.suppress(OSError):
        if (status := path.stat()).st_ino:
            return status.st_dev, status.st_ino
    return path.resolve()


@contextlib.contextmanager
def _signals_held() -> Iterator[list[int]]:
    """Signals to stop are collected, and take their usual effect when the block has ended."""
    arrived: list[int] = []
    try:
        with contextlib.ExitStack() as handlers:
            for number in SIGNALS if threading.current_thread() is threading.main_thread() else ():
                if (handler := signal.getsignal(number)) is not None:
                    handlers.callback(signal.signal, number, handler)
                    signal.signal(number, lambda number, _: arrived.append(number))
            yield arrived
    finally:
        for held in arrived:
            signal.raise_signal(held)


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _expect(change: Change, content: bytes | None) -> None:
    if content != change.old:
        raise InputError(
            f"{change.path} changed while it was being checked. {writes.NONE} Try again."
        )


@contextlib.contextmanager
def _opened(path: Path, mode: str) -> Iterator[BinaryIO]:
    """An error in the block names the file."""
    try:
        with path.open(mode, buffering=0) as file:
            yield file  # type: ignore[misc]
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def _overwrite(file: BinaryIO, content: bytes) -> None:
    """Line breaks cover the end of a longer content, so that the file is valid before it is cut."""
    before = os.fstat(file.fileno())
    rest = memoryview(content.ljust(before.st_size, b"\n"))
    file.seek(0)
    while rest:
        rest = rest[file.write(rest) :]
    file.truncate(len(content))
    if os.fstat(file.fileno()).st_mode != before.st_mode:  # writing clears the set-id bits
        with contextlib.suppress(OSError):
            os.chmod(file.name, before.st_mode)


def _restore(change: Change) -> bool:
    """Whether the file held something of the change, and now does not."""
    now = _content(change.path)
    if now == change.old or not _is_ours(now, change):
        return False
    if change.old is None:
        change.path.unlink()
        return True
    with _opened(change.path, "r+b") as file:
        _overwrite(file, change.old)
        os.fsync(file.fileno())
    return True


def _is_ours(content: bytes | None, change: Change) -> bool:
    """Whether it is the old content, the new, or one of them partly overwritten by the other."""
    if content is None or content in (change.old, change.new):
        return content in (change.old, change.new)
    shortest, longest = sorted((len(change.old or b""), len(change.new)))
    old, new = (side.ljust(longest, b"\n") for side in (change.old or b"", change.new))
    return shortest <= len(content) <= longest and all(
        byte in (before, after) for byte, before, after in zip(content, old, new, strict=False)
    )
