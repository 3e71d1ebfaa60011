"""Record what one file uses and defines, with the variables and guards in force at each use."""

import collections
import concurrent.futures
import contextlib
import datetime
import decimal
import io
import logging
import pathlib
import re
import socket
import subprocess
import sys
import threading
import urllib.parse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeGuard

from ..models import Extent
from ..reading.spans import Placed, extent_of
from .references import (
    NONE,
    Arguments,
    Constant,
    Either,
    Guard,
    Imported,
    InstanceOf,
    Lost,
    Member,
    Negation,
    Opaque,
    Reference,
    UserClass,
    VersionTest,
    bare,
    bounded,
    one_of,
    settled,
    start_of,
)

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

Changes = dict[str, Reference | None]
UNSET = Constant("unset")

MOST_CONDITIONS = 50
UNKNOWN = Constant("unknown")
# Any Python program has objects with these attributes, whatever libraries it uses.
_TYPES = (
    *(str, bytes, int, float, complex, list, dict, set, memoryview, slice, property, OSError),
    *(collections.Counter, collections.OrderedDict, collections.deque, concurrent.futures.Future),
    *(datetime.datetime, datetime.timedelta, decimal.Decimal, io.StringIO, io.TextIOWrapper),
    *(logging.Logger, logging.Handler, pathlib.Path, re.Pattern, re.Match, socket.socket),
    *(subprocess.Popen, threading.Thread, threading.Event, urllib.parse.ParseResult),
)
COMMON_NAMES = frozenset(name for cls in _TYPES for name in dir(cls))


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


class PassedValue(NamedTuple):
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
    untyped: list[Use] = field(default_factory=list)
    """Attributes of objects of which nothing is known."""
    assignments: list[Use] = field(default_factory=list)
    """The attributes that are assigned to, on objects of which something is known."""
    passed_values: list[PassedValue] = field(default_factory=list)
    opened: list[Reference] = field(default_factory=list)
    """Objects on which it sets attributes by computed names."""
    probed: set[str] = field(default_factory=set)
    """Attributes that it tests for, with `hasattr` or the like."""
    imports: set[str] = field(default_factory=set)
    """Dotted paths that it imports, of modules or of names in them."""
    guards: list[tuple[int, Guard]] = field(default_factory=list)
    """The first line of each statement whose guard differs from that of the one before."""


def merged(first: Reference | None, second: Reference | None) -> Reference | None:
    """What a variable holds when it may be either. A literal `None` counts as not yet set."""
    if first is UNSET or first is NONE:
        return first if second is UNSET else second
    return (
        first if second is UNSET or second is NONE or first == second else one_of((first, second))
    )


class Variables:
    """The variables of one function or module."""

    def __init__(self, parent: "Variables | None" = None, cls: UserClass | None = None) -> None:
        self.parent = parent
        self.cls = cls
        """The class whose method this is."""
        self.on_class = False
        """The method is given the class, and no instance."""
        self.current: Changes = {}
        self.lasting: Changes = {}
        """All that each name ever holds, since a nested function may run at any time."""
        self.results: list[Reference | None] = []
        self.pending: dict[str, Use] = {}
        """Calls whose result is in a variable, until it is clear what becomes of it."""
        self.looped: set[str] = set()
        """The loop variables. A test of one sorts a loop's items, and is no test of a release."""
        self._undo: list[Changes] = []

    def get(self, name: str) -> Reference | None:
        """UNSET for a name that nothing binds."""
        value = self.current.get(name, UNSET)
        scope = self.parent
        while value is UNSET and scope is not None:
            value = scope.lasting.get(name, UNSET)
            if name in scope.pending:
                scope.pending[name].usage = "passed"
            scope = scope.parent
        return value

    def bind(self, name: str, value: Reference | None) -> None:
        """Assign to a variable."""
        self.narrow(name, value)
        before = self.lasting.get(name, UNSET)
        self.lasting[name] = value if before is UNSET or before is value else merged(before, value)
        earlier = self.pending.pop(name, None)
        if earlier and self._undo and earlier.usage == "discarded":
            earlier.usage = "passed"  # on another path it may live on, and be awaited later

    def narrow(self, name: str, value: Reference | None) -> None:
        """Say what a variable holds from here on, unseen by nested functions."""
        if self._undo:
            self._undo[-1].setdefault(name, self.current.get(name, UNSET))
        self.current[name] = value

    def begin_branch(self) -> None:
        """Start code that may not run."""
        self._undo.append({})

    def end_branch(self) -> Changes:
        """Take back what the branch assigned, and return it."""
        undo = self._undo.pop()
        changes = {name: self.current[name] for name in undo}
        self.current.update(undo)
        return changes

    def join(self, branches: Sequence[Changes], condition: Reference | None = None) -> None:
        """Go on after branches, of which one ran. With a condition, it chose the first of two."""
        for name in {name for branch in branches for name in branch}:
            before = self.current.get(name, UNSET)
            values = [branch.get(name, before) for branch in branches]
            value = values[0]
            if condition is not None and len(values) == 2 and values[0] != values[1]:
                value = _chosen(condition, *values)
                self.lasting[name] = value
            else:
                for other in values[1:]:
                    value = merged(value, other)
            self.narrow(name, value)


def _chosen(
    condition: Reference, first: Reference | None, second: Reference | None
) -> Reference | None:
    if type(first) is Constant and type(second) is Constant and isinstance(first.value, bool):
        return condition if first.value else Negation(condition)  # as in `HAS_FEATURE = True`
    first, second = (NONE if value is UNSET else value for value in (first, second))
    return bounded(Either(condition, first, second))


def is_traceable(reference: Reference | None) -> TypeGuard[Reference]:
    """Whether a reference may lead to a library other than the standard one."""
    if reference is None:
        return False
    start = start_of(reference)
    if type(start) is Imported:
        return start.name.partition(".")[0] not in sys.stdlib_module_names
    return type(start) is not Constant


class _Guarded(NamedTuple):
    """Restores the guard after a block. A class is faster than `contextmanager` here."""

    recorder: "Recorder"
    before: Guard

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        self.recorder.guard = self.before


class Recorder:
    """The state of a walk through one file."""

    def __init__(self, facts: FileFacts) -> None:
        self.facts = facts
        self.scope = Variables()
        self.guard = Guard()
        self.loop_start: tuple[int, int] | None = None
        """Where the outermost loop around the current statement starts."""

    def note(
        self,
        reference: Reference | None,
        node: Placed,
        written: Placed | None = None,
        is_import: bool = False,
    ) -> Use | None:
        """Record a use at a node. `written` is the part of the node that spells it."""
        if reference is None or not (is_traceable(reference) or self._is_kept(reference)):
            return None
        use = self.use_at(reference, node, written)
        use.is_import = is_import
        self.facts.uses.append(use)
        return use

    def _is_kept(self, reference: Reference) -> bool:
        return self.facts.with_standard and type(start_of(reference)) is Imported

    def use_at(self, reference: Reference, node: Placed, written: Placed | None = None) -> Use:
        """A use at a node, under the guard that is in force."""
        last_line = node.end_lineno or node.lineno
        return Use(reference, node.lineno, last_line, self.guard, extent_of(written or node))

    def note_untyped(self, name: str, node: Placed) -> None:
        """Record an attribute of an object of which nothing is known."""
        if name not in COMMON_NAMES and name[0] != "_":
            self.facts.untyped.append(self.use_at(Member(UNKNOWN, name), node))

    def open_namespace(self, mapping: Reference | None) -> None:
        """Record that a mapping is written to, if it is an object's `__dict__`."""
        if type(namespace := bare(mapping)) is Member and namespace.name == "__dict__":
            self.facts.opened.append(namespace.base)

    def lose(self, value: Reference | None, node: Placed) -> None:
        """Record that a value goes where it is not followed."""
        if value is not None:
            self.note(Lost(settled(value)), node)

    @contextlib.contextmanager
    def looking_again(self) -> Iterator[None]:
        """Walk an expression whose uses are recorded already."""
        facts, self.facts = self.facts, FileFacts(self.facts.path, stars=self.facts.stars)
        try:
            yield
        finally:
            self.facts = facts

    def assume(self, condition: Reference | None) -> None:
        """Take a condition to hold for the rest of the block."""
        if condition is not None:
            self.guard = self.guard._replace(
                conditions=(*self.guard.conditions[-MOST_CONDITIONS:], condition)
            )

    def guarded(self, condition: Reference | None = None, **changes: Any) -> "_Guarded":
        """Walk a block under a further condition, or other changes to the guard."""
        block = _Guarded(self, self.guard)
        if changes:
            self.guard = self.guard._replace(**changes)
        self.assume(condition)
        return block

    def assign_attribute(
        self, owner: Reference | None, name: str, value: Reference | None, node: Placed
    ) -> bool:
        """Record that a node does `owner.name = value`, and say whether the value is followed."""
        cls = owner.base if type(owner) is InstanceOf else owner
        test = next(reversed(self.guard.conditions), None)
        if value is None and type(test.base if type(test) is Negation else test) is VersionTest:
            value = test and Opaque(test)  # it may serve as a flag for that test
        if type(cls) is UserClass:
            cls.members[name] = merged(cls.members.get(name, UNSET), value)
        if cls is owner or type(cls) is not UserClass:
            start = self.loop_start or extent_of(node)[2:]
            self.facts.stores.append(Assignment(owner, name, self.guard, start))
        return type(cls) is UserClass
