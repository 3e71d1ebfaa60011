"""Note a file's uses, each with the guards that are in force where it stands."""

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
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeGuard

from ..reading.spans import Placed, extent_of
from .facts import Assignment, FileFacts, Use
from .references import (
    Constant,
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
    settled,
    start_of,
)
from .scopes import UNSET, Variables, merged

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

    def note_stray(self, name: str, node: Placed) -> None:
        """Record an attribute of an object of which nothing is known."""
        if name not in COMMON_NAMES and name[0] != "_":
            self.facts.strays.append(self.use_at(Member(UNKNOWN, name), node))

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
