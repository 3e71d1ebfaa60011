"""What every format of lock file comes to."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import tomli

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


class Passed(NamedTuple):
    """A package that could be installed here, and that is not taken to be."""

    package: Locked
    cause: Literal["optional", "conflict", "library"]
    reason: str


@dataclass
class LockFile:
    """A lock file, as it would install on this platform under one Python."""

    packages: list[Locked]
    elsewhere: list[Locked] = field(default_factory=list)
    """All the others: those for other platforms, Pythons or choices."""
    passed: list[Passed] = field(default_factory=list)
    requested: set[str] = field(default_factory=set)
    indexes: list[Index] = field(default_factory=list)
    """Searched for the packages that have no origin of their own."""
    notes: list[str] = field(default_factory=list)
    complete: bool = True
    """False if the same packages may need more when they come from an index."""

    def pass_over(self, choice: str, packages: Iterable[Locked], conflicts: bool = False) -> None:
        """Record what a choice that is not taken would add. It is named like "extra 'gpu'"."""
        known = [*self.packages, *(entry.package for entry in self.passed)]
        names, seen = {package.name for package in known}, {package[:3] for package in known}
        added = [package for package in packages if package[:3] not in seen]
        for package in added:
            is_excluded = conflicts or package.name in names
            why = "conflicts with another" if is_excluded else "is not installed by default"
            reason = f"in the {choice}, which {why}"
            self.passed.append(Passed(package, "conflict" if is_excluded else "optional", reason))
        if conflicts or any(package.name in names for package in added):
            self.notes.append(f"The {choice} conflicts with another, and was left out.")


class Context(NamedTuple):
    """What a lock file is read with."""

    python: str
    folder: Path
    """Where its relative paths start."""
    pyproject: Table
    """The pyproject.toml beside it, which is empty if there is none."""


parse_toml = functools.lru_cache(maxsize=2)(tomli.loads)  # several formats try the same text
PACKAGE_TABLES = r"^[ \t]*+(\[\[packages?\]\]|package = \[)"


class LockFormat(NamedTuple):
    """One tool's kind of lock file."""

    file_name: str
    sign: str
    """A pattern that such a file's text has, in `re.MULTILINE`. Only then is it parsed."""
    recognises: Callable[[Table], bool]
    pythons: Callable[[Table], str | None]
    """The range of Pythons that a lock was made for."""
    read: Callable[[Table, Context], LockFile]
    parse: Callable[[str], Table] = parse_toml


class UnknownVersion(ValueError):
    """A lock file in a version of its format that is not known here."""


def check_version(version: object, known: range) -> None:
    """Raise unless the format's major version is known, since another may mean anything."""
    if str(version).partition(".")[0] not in map(str, known):
        raise UnknownVersion(f"version {str(version)[:20]} of its format")


def split(entries: Iterable[tuple[Locked, bool]]) -> LockFile:
    """A lock file of packages that each say whether they are installed."""
    lock = LockFile([])
    for package, is_installed in entries:
        (lock.packages if is_installed else lock.elsewhere).append(package)
    return lock
