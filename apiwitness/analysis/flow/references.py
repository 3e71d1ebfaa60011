"""What an expression refers to, as a recipe that each release can follow in its own way."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

Op = Literal[
    "module",  # `import arg`
    "file",  # the user's module or package at the path `arg`
    "attribute",  # `base.arg`
    "constructor",  # the class of `base`, called through a subclass that has no `__init__`
    "call",
    "await",
    "enter",
    "instance",  # an instance of `base`, or of a subclass
    "inherited",  # `self` in a user's subclass of `base`; `arg`: other bases may supply names
    "settled",  # `base`, whose failure is reported where it was bound and not again here
    "either",  # the first in `arg` where the condition `base` holds, else the second
    "unbound",  # a name that nothing binds; `arg`: the name, and the modules of `import *`
    "class",  # the `UserClass` in `arg`
    "super",
    "function",  # the `UserFunction` in `arg`
    "constant",
    # Conditions, which guard uses.
    "works",  # all the (reference, arguments) pairs in `arg` do
    "version",  # the version of `base`
    "compare",  # that version against `arg`: an operator and a version
    "opaque",  # a test of `base`'s version or signature that cannot be evaluated
    "not",
    "and",
    "or",
]
Usage = Literal[
    "discarded",
    "passed",
    "consumed",
    "awaited",
    "iterated",
    "async-iterated",
    "entered",
    "async-entered",
]
CONDITIONS = frozenset({"works", "compare", "opaque", "not", "and", "or"})
LONGEST_CHAIN = 40


class Reference(NamedTuple):
    op: Op
    base: "Reference | None" = None
    arg: Any = None
    depth: int = 0

    def then(self, op: Op, arg: Any = None) -> "Reference | None":
        depth = self.depth + 1 + (arg.depth if isinstance(arg, Reference) else 0)
        return Reference(op, self, arg, depth) if depth < LONGEST_CHAIN else None

    def settled(self) -> "Reference":
        return (
            Reference("settled", self, None, self.depth)
            if self.op in ("module", "attribute", "unbound")
            else self
        )

    def dotted(self) -> str | None:
        """The path, for a chain of attributes on an import."""
        if self.op == "module":
            return str(self.arg)
        above = self.base.dotted() if self.base and self.op in ("attribute", "settled") else None
        return f"{above}.{self.arg}" if above and self.op == "attribute" else above


NONE = Reference("constant")
NOT_LITERAL = ...


class Arguments(NamedTuple):
    positional: tuple[tuple[str | None, Any], ...] = ()
    """For each, the name of the variable that is passed, and its value if it is a literal."""
    keywords: tuple[tuple[str, Any], ...] = ()
    more_positional: bool = False
    more_keywords: bool = False


class Guard(NamedTuple):
    conditions: tuple[Reference, ...] = ()
    caught: frozenset[str] = frozenset()
    """The exceptions that an enclosing `try` falls back from."""
    typing_only: bool = False


@dataclass(slots=True)
class Use:
    reference: Reference
    line: int
    last_line: int
    guard: Guard
    arguments: Arguments | None = None
    """None unless it is called."""
    usage: Usage = "passed"
    is_import: bool = False
    statement_line: int | None = None
    """Where a multi-line import starts."""


class Method(NamedTuple):
    line: int
    is_async: bool
    keywords: frozenset[str] | None
    """None where it takes any."""
    positional: int | None


@dataclass(eq=False)
class UserFunction:
    path: Path
    is_async: bool
    is_property: bool = False
    is_fixture: bool = False
    result: Reference | None = None


@dataclass(eq=False)
class UserClass:
    name: str
    line: int
    guard: Guard
    bases: list[Reference | None]
    decorated: bool
    members: dict[str, Reference | None] = field(default_factory=dict)
    methods: dict[str, Method] = field(default_factory=dict)
    declares_abstract: bool = False


@dataclass(eq=False)
class FileFacts:
    path: Path
    uses: list[Use] = field(default_factory=list)
    names: dict[str, Reference | None] = field(default_factory=dict)
    stars: list[Reference] = field(default_factory=list)
    classes: list[UserClass] = field(default_factory=list)
    stored: set[str] = field(default_factory=set)
    """Attributes that it assigns on objects other than `self`."""
    defined: set[str] = field(default_factory=set)
    """Classes and functions at any depth."""
