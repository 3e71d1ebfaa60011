"""What walking one file yields: its uses, and the names that other files may import."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from ..models import Extent
from .references import Arguments, Guard, Reference, UserClass

Usage = Literal[
    "discarded",
    "passed",
    "consumed",
    "awaited",
    "iterated",
    "async-iterated",
    "entered",
    "async-entered",
    "assigned",
]


@dataclass(slots=True)
class Use:
    """One place where code imports, reads or calls something."""

    reference: Reference
    line: int
    last_line: int
    guard: Guard
    extent: Extent | None = None
    """Where it is written. A `Locator` turns that into the file's bytes."""
    arguments: Arguments | None = None
    """None unless it is called."""
    usage: Usage = "passed"
    is_import: bool = False
    statement_line: int | None = None
    """Where a multi-line import starts."""


class Handover(NamedTuple):
    """A value that is passed to a function, which may lose it or set attributes on it."""

    use: Use
    callee: Reference | None
    slot: int | str


@dataclass(slots=True)
class Assignment:
    """An attribute that is set on an object other than `self`."""

    owner: Reference | None
    name: str
    guard: Guard
    holds_from: tuple[int, int]
    """The line and column from which the code in its own scope can see it."""


@dataclass(eq=False)
class FileFacts:
    """One file's uses and definitions, before imports between files are followed."""

    path: Path
    with_standard: bool = False
    """Whether its uses of the standard library are recorded too."""
    uses: list[Use] = field(default_factory=list)
    names: dict[str, Reference | None] = field(default_factory=dict)
    stars: list[Reference] = field(default_factory=list)
    classes: list[UserClass] = field(default_factory=list)
    stores: list[Assignment] = field(default_factory=list)
    defined: set[str] = field(default_factory=set)
    """Classes and functions at any depth."""
    strays: list[Use] = field(default_factory=list)
    """Attributes of objects of which nothing is known."""
    assignments: list[Use] = field(default_factory=list)
    """The attributes that are assigned to, on objects of which something is known."""
    handovers: list[Handover] = field(default_factory=list)
    opened: list[Reference] = field(default_factory=list)
    """Objects on which it sets attributes by computed names."""
    probed: set[str] = field(default_factory=set)
    """Attributes that it tests for, with `hasattr` or the like."""
    imports: set[str] = field(default_factory=set)
    """Dotted paths that it imports, of modules or of names in them."""
    guards: list[tuple[int, Guard]] = field(default_factory=list)
    """The first line of each statement whose guard differs from that of the one before."""
