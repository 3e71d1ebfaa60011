"""What an expression refers to, as steps that can be followed in any release.

For example, `lib.Client().get` is `Member(Called(Member(Imported("lib"), "Client")), "get")`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import ClassVar, NamedTuple, TypeVar, dataclass_transform

LONGEST_CHAIN = 120
MOST_CHOICES = 12
Scalar = tuple[str, object]
"""A literal, with the name of its type, since 1, 1.0 and True are equal as keys."""
NONE_LITERAL: Scalar = ("NoneType", None)
ITERATED: Scalar = ("iterated", None)
"""The key of what a loop takes out of a value."""
Positional = tuple[str | None, Scalar | None]
"""The name of the variable that is passed, and its value if it is a literal."""


class Arguments(NamedTuple):
    """What a call passes, as far as it is written out."""

    positional: tuple[Positional, ...] = ()
    keywords: tuple[tuple[str, Scalar | None], ...] = ()
    more_positional: bool = False
    more_keywords: bool = False


class Guard(NamedTuple):
    """What decides whether a piece of code runs, and what becomes of its errors."""

    conditions: tuple[Reference, ...] = ()
    caught: frozenset[str] = frozenset()
    """The exceptions that an enclosing `try` falls back from."""
    typing_only: bool = False
    within: UserFunction | None = None
    """The function whose body this is, until the guard is linked."""
    is_deferred: bool = False
    """It is in a lambda or, once linked, does not run when the project is merely imported."""
    patches: tuple[Patch, ...] = ()
    """Once linked: the user's assignments, of the names that are used, that can come first."""


class Patch(NamedTuple):
    """An attribute that the user's code sets, which may stand in for one of a library's."""

    owner: Reference | None
    """None for an object of which nothing is known."""
    name: str
    guard: Guard
    is_sure: bool
    """False if it is in doubt whether the assignment reaches the use."""


class Method(NamedTuple):
    """The calls that a method of the user's can take."""

    line: int
    is_async: bool
    keywords: frozenset[str] | None
    """None where it takes any."""
    positional: int | None


class Node:
    """A reference that is compared by value, and is never changed.

    References share their parts, so walking one as a tree can take exponential time. Hence a node
    is hashed once, and two that were found equal remember it.
    """

    __slots__ = ("_hash", "_parts", "depth")
    _parts_of: ClassVar[Callable[[Node], tuple[object, ...]]]

    def __post_init__(self) -> None:
        self._parts = type(self)._parts_of(self)
        self._hash = hash(self._parts)
        self.depth = self._depth()

    def _depth(self) -> int:
        return 0

    @property
    def fields(self) -> tuple[object, ...]:
        """The arguments that it was made from."""
        return self._parts[1:]

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Node) or self._hash != other._hash:
            return False
        if self._parts is not other._parts:
            if self._parts != other._parts:
                return False
            other._parts = self._parts
        return True


NodeType = TypeVar("NodeType", bound=Node)


@dataclass_transform(eq_default=False)
def _node(cls: type[NodeType]) -> type[NodeType]:
    cls = dataclass(eq=False, slots=True)(cls)
    cls._parts_of = attrgetter("__class__", *vars(cls)["__match_args__"])
    return cls


def _above(parts: Iterable[Reference | None]) -> int:
    return 1 + max((part.depth for part in parts if part), default=0)


@_node
class Imported(Node):
    """What `import name` gives."""

    name: str


@_node
class Unbound(Node):
    """A name that nothing in its file binds, with what the file imports `*` from."""

    name: str
    stars: tuple[Reference, ...]


@_node
class Constant(Node):
    """None, True or False."""

    value: bool | str | None


@_node
class UserModule(Node):
    """The user's module or package at a path, which has no suffix."""

    path: Path
    imported_as: str | None = None
    """Its name in an absolute import, which a library may have too."""


@dataclass(eq=False)
class UserFunction:
    """A function or method that the user defines."""

    path: Path
    is_async: bool
    is_property: bool = False
    is_fixture: bool = False
    is_test: bool = False
    result: Reference | None = None
    annotated: frozenset[int | str] = frozenset()
    """The positions, `self` aside, and the names of the parameters that have annotations."""
    depth: ClassVar[int] = 0


@dataclass(eq=False)
class UserClass:
    """A class that the user defines."""

    name: str
    line: int
    guard: Guard
    bases: list[Reference | None]
    decorated: bool
    members: dict[str, Reference | None] = field(default_factory=dict)
    methods: dict[str, Method] = field(default_factory=dict)
    declares_abstract: bool = False
    annotated: frozenset[str] = frozenset()
    """The names that its body annotates, of which a base may make parameters."""
    declared: frozenset[str] = frozenset()
    """The members that its body binds, as opposed to its methods."""
    depth: ClassVar[int] = 0


@_node
class Super(Node):
    """`super()` in a method of that class."""

    cls: UserClass
    on_class: bool = False


@_node
class Pending(Node):
    """What calling an async function of the user's gives: awaiting it gives `result`."""

    result: Reference | None


@_node
class Derived(Node):
    """A reference that is one step away from another."""

    base: Reference

    def __post_init__(self) -> None:
        self._parts = parts = type(self)._parts_of(self)
        self._hash = hash(parts)
        self.depth = self.base.depth + 1

    def on(self: NodeType, base: Reference) -> NodeType:
        """The same step from another base."""
        return type(self)(base, *self._parts[2:])  # type: ignore[call-arg]


@_node
class Member(Derived):
    """`base.name`."""

    name: str


@_node
class Called(Derived):
    """`base(…)`."""


@_node
class Awaited(Derived):
    """`await base`."""


@_node
class Entered(Derived):
    """What `with base as …` binds."""


@_node
class InstanceOf(Derived):
    """An instance of the class `base`, or of a subclass."""


@_node
class Inherited(Derived):
    """`self` in a user's subclass of `base`."""

    mixed: bool
    """Other bases may supply names."""
    on_class: bool = False
    """It is that subclass itself."""


@_node
class Item(Derived):
    """`base[key]`, a part of `base` that is unpacked, or what a loop takes out of it."""

    key: Scalar | None


@_node
class Lost(Derived):
    """Something that was made from `base`, in a way that is not followed."""


@_node
class Inferred(Derived):
    """Probably `base`: it came through a function, an attribute or a container of the user's."""


@_node
class Declared(Derived):
    """What a class of the user's gives for a name that its body binds to `base`."""

    owners: tuple[Reference, ...]
    """The libraries' classes that it inherits from."""


@_node
class Supports(Derived):
    """The special method of `base` that a statement needs."""

    method: str


@_node
class Container(Node):
    """A tuple, list, set or dict that is written out, with the keys that are literals."""

    items: tuple[tuple[Scalar | None, Reference | None], ...]
    is_mapping: bool

    def _depth(self) -> int:
        return _above(value for _, value in self.items)


@_node
class OneOf(Node):
    """Any of several values. None stands for those that are not known."""

    choices: tuple[Reference | None, ...]

    def _depth(self) -> int:
        return _above(self.choices)


@_node
class Constructor(Derived):
    """The class of `base`, called through a subclass that has no `__init__`."""

    annotated: frozenset[str] = frozenset()
    """The names that the subclass annotates."""


@_node
class Settled(Derived):
    """`base`, whose failure is reported where it was bound and not again here."""


@_node
class VersionOf(Derived):
    """The version that `base` holds, or that of the distribution which it names."""

    kept: int | None = None
    """How many leading numbers are left of it: None for all, and -1 for some other part."""


@_node
class Either(Node):
    """`first` on the releases where the condition holds, and `second` on the others."""

    condition: Reference
    first: Reference | None
    second: Reference | None

    @property
    def choices(self) -> tuple[Reference | None, ...]:
        """Both values."""
        return self.first, self.second

    def _depth(self) -> int:
        return _above((self.condition, self.first, self.second))


@_node
class Works(Node):
    """The condition that all these references exist, and take these arguments."""

    tried: tuple[tuple[Reference, Arguments | None], ...]

    def _depth(self) -> int:
        return _above(reference for reference, _ in self.tried)


@_node
class VersionTest(Derived):
    """The condition that the version `base` compares so with a bound."""

    operator: str
    bound: str | None
    """None where it is not written out."""


@_node
class PlatformTest(Node):
    """The condition that `sys.platform` starts so."""

    prefix: str


@_node
class Opaque(Derived):
    """A test that cannot be evaluated, of a signature, of names, or made from the test `base`."""


@_node
class Negation(Derived):
    """The condition that `base` does not hold."""


@_node
class Junction(Node):
    """`and` or `or` of conditions. None stands for one that is about something else."""

    is_and: bool
    conditions: tuple[Reference | None, ...]

    def _depth(self) -> int:
        return _above(self.conditions)


Own = UserModule | UserClass | UserFunction | Super | Pending | Constant | Container
Access = (
    Member
    | Called
    | Awaited
    | Entered
    | InstanceOf
    | Inherited
    | Constructor
    | Settled
    | Item
    | Lost
    | Inferred
    | Declared
    | Supports
)
Condition = Works | VersionTest | PlatformTest | Opaque | Negation | Junction
Reference = Imported | Unbound | Own | Access | VersionOf | Either | OneOf | Condition
Named = Imported | Member | Unbound
NONE = Constant(None)
NEVER = Junction(False, ())


def bounded(reference: Reference | None) -> Reference | None:
    """None for a chain that is too long to follow."""
    return reference if reference is not None and reference.depth < LONGEST_CHAIN else None


def one_of(values: Iterable[Reference | None]) -> Reference | None:
    """What may be any of these values. A literal `None` among them counts as not yet set."""
    parts = (value.choices if type(value) is OneOf else (value,) for value in values)
    choices = list(dict.fromkeys(choice for part in parts for choice in part))
    if len(choices) > 1 and NONE in choices:
        choices.remove(NONE)
    if len(choices) == 1:
        return choices[0]
    if all(choice is None or type(choice) is Constant for choice in choices):
        return None
    rest = [None] if len(choices) > MOST_CHOICES else []
    return bounded(OneOf((*choices[:MOST_CHOICES], *rest)))


def settled(reference: Reference) -> Reference:
    """The reference, as a variable holds it: a missing name is not reported a second time."""
    return Settled(reference) if isinstance(reference, Named) else reference


def bare(reference: Reference | None) -> Reference | None:
    """The reference without its `Settled` and `Inferred` wrappers."""
    while type(reference) is Settled or type(reference) is Inferred:
        reference = reference.base
    return reference


def start_of(reference: Reference) -> Reference:
    """What a chain of steps starts from."""
    while isinstance(reference, Derived):
        reference = reference.base
    return reference


def loop_source(reference: Reference | None) -> Reference | None:
    """What a loop runs over, if the reference starts from one of its items."""
    while isinstance(reference, Derived):
        if type(reference) is Item and reference.key == ITERATED:
            return reference.base
        reference = reference.base
    return None


def dotted(reference: Reference | None) -> str | None:
    """The path, for a chain of attributes on an import."""
    reference = bare(reference)
    if type(reference) is Member:
        above = dotted(reference.base)
        return above and f"{above}.{reference.name}"
    return reference.name if type(reference) is Imported else None


def is_under(path: str, roots: Collection[str]) -> bool:
    """Whether a dotted path is one of these modules, or is inside one."""
    return any(f"{path}.".startswith(f"{root}.") for root in roots)
