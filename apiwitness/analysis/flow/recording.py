"""Note a file's uses, each with the guards that are in force where it stands."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from ..reading.spans import Placed, extent_of
from .facts import FileFacts, Use
from .references import (
    Constant,
    Guard,
    Imported,
    InstanceOf,
    Reference,
    UserClass,
    start_of,
)
from .scopes import UNSET, Variables, merged


class Recorder:
    """The state of a walk through one file."""

    def __init__(self, facts: FileFacts) -> None:
        self.facts = facts
        self.scope = Variables()
        self.guard = Guard()

    def note(
        self,
        reference: Reference | None,
        node: Placed,
        written: Placed | None = None,
        is_import: bool = False,
    ) -> Use | None:
        """Record a use at a node. `written` is the part of the node that spells it."""
        if reference is None:
            return None
        start = start_of(reference)
        if type(start) is Constant or (
            type(start) is Imported and start.name.partition(".")[0] in sys.stdlib_module_names
        ):
            return None
        use = Use(
            reference,
            node.lineno,
            node.end_lineno or node.lineno,
            self.guard,
            extent_of(written or node),
        )
        use.is_import = is_import
        self.facts.uses.append(use)
        return use

    def assume(self, condition: Reference | None) -> None:
        """Take a condition to hold for the rest of the block."""
        if condition is not None:
            self.guard = self.guard._replace(conditions=(*self.guard.conditions[-20:], condition))

    @contextlib.contextmanager
    def guarded(self, condition: Reference | None = None, **changes: Any) -> Iterator[None]:
        """Walk a block under a further condition, or other changes to the guard."""
        before = self.guard
        self.guard = before._replace(**changes) if changes else before
        self.assume(condition)
        try:
            yield
        finally:
            self.guard = before

    def assign_attribute(self, owner: Reference | None, name: str, value: Reference | None) -> None:
        """Record `owner.name = value`."""
        if type(owner) is InstanceOf and type(owner.base) is UserClass:
            members = owner.base.members
            members[name] = merged(members.get(name, UNSET), value)
        else:
            self.facts.stored.add(name)
