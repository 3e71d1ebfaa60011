"""Note a file's uses, each with the guards that are in force where it stands."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from .references import FileFacts, Guard, Reference, Use
from .scopes import UNSET, Scope, merged


class Recorder:
    def __init__(self, facts: FileFacts) -> None:
        self.facts = facts
        self.scope = Scope()
        self.guard = Guard()

    def note(self, reference: Reference | None, node: Any, **details: Any) -> Use | None:
        if reference is None:
            return None
        root = reference
        while root.base is not None:
            root = root.base
        if root.op == "constant" or (
            root.op == "module" and root.arg.partition(".")[0] in sys.stdlib_module_names
        ):
            return None
        use = Use(reference, node.lineno, node.end_lineno or node.lineno, self.guard, **details)
        self.facts.uses.append(use)
        return use

    def assume(self, condition: Reference | None) -> None:
        if condition is not None:
            self.guard = self.guard._replace(conditions=(*self.guard.conditions[-20:], condition))

    @contextlib.contextmanager
    def guarded(self, condition: Reference | None = None, **changes: Any) -> Iterator[None]:
        before = self.guard
        self.guard = before._replace(**changes) if changes else before
        self.assume(condition)
        try:
            yield
        finally:
            self.guard = before

    def assign_attribute(self, owner: Reference | None, name: str, value: Reference | None) -> None:
        if owner is not None and owner.op == "instance" and owner.base and owner.base.op == "class":
            members = owner.base.arg.members
            members[name] = merged(members.get(name, UNSET), value)
        else:
            self.facts.stored.add(name)
