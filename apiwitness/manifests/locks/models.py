"""What every format of lock file comes to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..models import Table
from ..origins import Index, Origin


class Locked(NamedTuple):
    """One package of a lock file."""

    name: str
    version: str | None
    origin: Origin | None = None
    """None for the public index."""
    hashes: Iterable[str] = ()
    """As the file spells them, with or without `sha256:`."""


@dataclass
class LockFile:
    """A lock file, as it would install on this platform under one Python."""

    packages: list[Locked]
    left_out: list[Locked] = field(default_factory=list)
    """Those for other platforms, Pythons or groups."""
    requested: set[str] = field(default_factory=set)
    indexes: list[Index] = field(default_factory=list)
    """Searched for the packages that have no origin of their own."""
    notes: list[str] = field(default_factory=list)


class Context(NamedTuple):
    """What a lock file is read with."""

    python: str
    folder: Path
    """Where its relative paths start."""
    pyproject: Table
    """The pyproject.toml beside it, which is empty if there is none."""


class LockFormat(NamedTuple):
    """One tool's kind of lock file."""

    file_name: str
    recognises: Callable[[Table], bool]
    pythons: Callable[[Table], str | None]
    """The range of Pythons that a lock was made for."""
    read: Callable[[Table, Context], LockFile]


def split(entries: Iterable[tuple[Locked, bool]]) -> LockFile:
    """A lock file of packages that each say whether they are installed."""
    lock = LockFile([])
    for package, is_installed in entries:
        (lock.packages if is_installed else lock.left_out).append(package)
    return lock
