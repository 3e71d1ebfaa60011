"""What a snapshot records about one name, and about a release as a whole."""

import re
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from .paths import SPECIAL_METHODS

Status = Literal["verified", "explained", "conflict", "unverified"]
Kind = Literal[
    "module",
    "class",
    "function",
    "method",
    "classmethod",
    "staticmethod",
    "property",
    "field",
    "enum-member",
    "attribute",
    "instance-attribute",
]
ParameterKind = Literal[
    "positional_only", "positional_or_keyword", "var_positional", "keyword_only", "var_keyword"
]
CallStyle = Literal[
    "plain",
    "coroutine",
    "generator",
    "async-generator",
    "context-manager",
    "async-context-manager",
    "unknown",
]

FUNCTION_KINDS = frozenset({"function", "method", "classmethod", "staticmethod"})
VALUE_KINDS = frozenset({"property", "field", "enum-member", "attribute", "instance-attribute"})
# Ends the key of a module whose name its package binds to something else.
SHADOWED = "/"
# Stands in `instance_of` for the class that the member is reached through.
SELF = "self"
# A note such as `3.1 size, mode: have no effect`, which opens with a list of names.
LISTED_NAMES = re.compile(r"v?\d\S* (\w+(?:(?:,|, and| and) \w+)*)(?:$|[.:;,]| [-(])")


FORMAT = 3


class Frozen(BaseModel):
    """A model that cannot be changed, and costs nothing until it is first used."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Parameter(Frozen):
    """One parameter of a function or constructor."""

    name: str
    kind: ParameterKind
    required: bool = False
    annotation: str | None = None
    default: str | None = None
    """As written in the source."""
    value: str | None = None
    """What the default comes to, where it is a plain constant."""
    formula: str | None = None
    """What a named default is defined as, where it is no constant."""
    aliases: tuple[str, ...] = ()
    deprecated: str | None = None

    @property
    def positional(self) -> bool:
        """Whether a caller can pass it by position."""
        return self.kind in ("positional_only", "positional_or_keyword")

    @property
    def variadic(self) -> bool:
        """Whether it is `*args` or `**kwargs`."""
        return self.kind in ("var_positional", "var_keyword")

    @property
    def keywords(self) -> tuple[str, ...]:
        """The keywords by which a caller can pass it."""
        by_keyword = self.kind in ("positional_or_keyword", "keyword_only")
        return (self.name, *self.aliases) if by_keyword else ()


class Overload(Frozen):
    """One of a function's `@overload` signatures."""

    parameters: tuple[Parameter, ...] = ()
    annotation: str | None = None


class Forward(Frozen):
    """A call that `**kwargs` is handed to. With none of the three set, its target is unknown."""

    symbol: str | None = None
    super_method: str | None = None
    own_method: str | None = None
    always: bool = False


class KeywordUse(Frozen):
    """What a function does with its `**kwargs`. It is `opaque` if it does more than is listed."""

    reads: tuple[str, ...] = ()
    forwards: tuple[Forward, ...] = ()
    opaque: bool = False


class Invocation(Frozen):
    """One way in which the release calls a method, which an override of it must take."""

    callers: tuple[str, ...] = ()
    """The methods that make it on `self`. With none, it is made on another object."""
    positional: int = 0
    keywords: tuple[str, ...] = ()
    partial: bool = False
    """`*` or `**` adds arguments that the source does not show."""


class Alteration(Frozen):
    """What importing some other module does to a name."""

    how: Literal["set", "deleted", "replaced"]
    by: tuple[str, ...]


class Notice(Frozen):
    """Words of the release's own that may say what is on its way out, and what follows it."""

    source: Literal["warning", "error", "decorator", "wrapper", "docstring"]
    """A `wrapper` is what a decorator made, as it was seen at run time."""
    text: str = ""
    """A docstring's passage."""
    by: str = ""
    """The name of the function, decorator or exception that is given the `arguments`."""
    arguments: dict[str, str] = Field(default_factory=dict)
    """By parameter, or by position where that is not known: text, or the path of an object.
    `…` stands for what the source does not show."""
    about: tuple[str, ...] = ()
    """The keywords that it describes, or that bring it about."""
    conditional: bool = False


class Delegation(Frozen):
    """The call that is all a function does, warnings aside, or the name that a property reads."""

    target: str
    """A dotted path, which may start with `self` or `super`."""
    arguments: tuple[str, ...] | None = None
    """The function's own parameters, as the call spells them: `a`, `b=c`, `*d` or `**e`."""
    decorated: bool = False
    """A decorator wraps the function, and may do more."""


class Conflict(Frozen):
    """What each witness says, where no rule explains the difference."""

    source: str
    live: str


class Symbol(Frozen):
    """One module, class, function or value, and how it is known."""

    key: str
    """The path under which it is filed, which other symbols use to refer to it."""
    kind: Kind
    status: Status
    reason: str | None = None
    """The rule that explains it, from `reconcile.join.reasons`."""
    conflict: Conflict | None = None
    error: str | None = None
    mended_by: str | None = None
    """The extra that would make an unverified symbol import."""
    public: bool = False
    exists: bool = True
    """False for what the source shows and the running release lacks."""
    aliases: tuple[str, ...] = ()
    """Its other public paths."""
    incidental: tuple[str, ...] = ()
    """Public paths that exist only because a module imports it for its own use."""
    defined_in: str | None = None
    file: str | None = None
    line: int | None = None
    doc: str | None = None
    deprecated: str | None = None
    notices: tuple[Notice, ...] = ()
    delegation: Delegation | None = None
    twins: tuple[str, ...] = ()
    """For a deprecated function, those beside it with the same parameters and the same code."""
    same_as: str | None = None
    """Another path of the very same object: a value's other name, or another distribution's."""

    annotation: str | None = None
    """A value's type, or what a function returns, as written."""
    instance_of: str | None = None
    """The release's class that the value, or the function's result, is an instance of."""
    default: str | None = None
    value: str | None = None
    types: tuple[str, ...] = ()
    """A field's type, as the sorted alternatives of a union."""
    checked: bool = False
    """The model refuses a value that does not fit `types`."""
    read_only: bool = False
    callable: bool = False
    """Set on a value that can, or may, be called."""
    proxy: bool = False
    """The value answers for other objects, so `instance_of` is only what the source claims."""
    stands_for: tuple[str, ...] = ()
    """A type alias's alternatives, spelled as `types` are."""
    raises: str | None = None
    """The error that calling a function, or reading a property or attribute, always gives."""

    parameters: tuple[Parameter, ...] | None = None
    """None where they are unknown. A class's are its constructor's; `self` is left out."""
    loose: bool = False
    """Code that may rewrite the arguments runs first, so the parameters prove nothing."""
    call: CallStyle = "plain"
    returns_awaitable: bool = False
    overloads: tuple[Overload, ...] = ()
    keyword_use: KeywordUse | None = None

    members: tuple[str, ...] = ()
    """The names filed directly under it."""
    open: bool = False
    """It may have names besides those recorded. A class's instances may, that is."""
    filled: bool = False
    """The release may later assign into the module, or the class itself, by computed name."""

    loads: tuple[str, ...] = ()
    """The release's modules that importing it loads, besides those that its top package does."""
    may_load: tuple[str, ...] = ()
    """Those that it imports in a function, or under a condition."""
    loads_by_name: bool = False
    """It may import any module: it does so by computed name, or has no source to say."""
    on_request: tuple[str, ...] = ()
    """Its submodules that its `__getattr__` loads when they are asked for."""

    bases: tuple[str, ...] = ()
    ancestors: tuple[str, ...] = ()
    """In method resolution order."""
    metaclass: str | None = None
    constructor: str | None = None
    """The method that gives a class its parameters."""
    abstract: tuple[str, ...] = ()
    model: str | None = None
    """pydantic, dataclass, attrs, typeddict, namedtuple or enum."""
    dump_keys: tuple[str, ...] | None = None
    unknown_keywords: str | None = None
    """What a pydantic model does with them: ignore, allow or forbid."""

    # With factories, since pydantic would make a deep copy of `{}` for every symbol.
    names: dict[str, str] = Field(default_factory=dict)
    """Its names that are filed elsewhere, and their keys."""
    imported: dict[str, str] = Field(default_factory=dict)
    """Its names that belong to another distribution, or are not described, and their origins."""
    typing_only: tuple[str, ...] = ()
    refused: dict[str, str] = Field(default_factory=dict)
    """What a module's `__getattr__` turns away, and its submodules that only raise, with why."""
    deprecated_names: dict[str, str] = Field(default_factory=dict)
    """Names that warn when they are reached through this module."""
    altered: dict[str, Alteration] = Field(default_factory=dict)
    """Its names that depend on which other modules have been imported."""
    calls: dict[str, tuple[Invocation, ...]] = Field(default_factory=dict)
    """How the release calls a class's methods, by name."""
    keyword_moves: dict[str, str] = Field(default_factory=dict)
    """A function's keywords whose values only go, unchanged, to another, and that other."""

    @property
    def refusal(self) -> str | None:
        """What it says when it is read, if it is there only to say that it is gone."""
        if self.raises is None or self.kind not in VALUE_KINDS:
            return None
        kind, _, message = self.raises.partition(": ")
        return (message or kind) if kind == "AttributeError" or self.says_removed else None

    @property
    def deprecation(self) -> str | None:
        """Its `deprecated` note, unless that is only about some of its parameters."""
        return None if self._noted_parameters() else self.deprecated

    def deprecation_of(self, parameter: Parameter) -> str | None:
        """The notice for passing a parameter, which may stand in the function's own note."""
        is_noted = parameter.name in self._noted_parameters()
        return parameter.deprecated or ("deprecated" if is_noted else None)

    def _noted_parameters(self) -> list[str]:
        listed = LISTED_NAMES.match(self.deprecated) if self.deprecated else None
        words = re.findall(r"\w+", listed[1]) if listed else []
        names = {parameter.name for parameter in self.parameters or ()}
        return [word for word in words if word in names] if names.intersection(words[:1]) else []

    @property
    def says_removed(self) -> bool:
        """Whether it always raises, with a message to that effect."""
        return any(words in (self.raises or "").lower() for words in ("removed", "no longer"))

    @property
    def path(self) -> str:
        """Its dotted name, as users write it."""
        return self.key.replace(SHADOWED, "")

    @property
    def name(self) -> str:
        """The last part of its path."""
        return self.path.rpartition(".")[2]

    @property
    def parent(self) -> str:
        """The key of the module or class that it is filed under."""
        return self.key.rpartition(".")[0]


def is_public_member(name: str) -> bool:
    """Whether a class's member of that name is for its users."""
    return not name.startswith("_") or (name in SPECIAL_METHODS and name != "__getattr__")


class Package(Frozen):
    """The part of the API that is not a symbol."""

    format: int = 1
    """Format 1 says nothing of what loads, alters, fills, calls or only raises. Formats 1 and 2
    lack notices, delegations, keyword moves and `same_as`."""
    name: str
    version: str
    python: str
    """The minor version that ran it."""
    roots: tuple[str, ...] = ()
    """The names that it is imported by."""
    requires_python: str | None = None
    requires: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    readme: str = ""
    assigned_names: tuple[str, ...] = ()
    """Attributes that its code sets on objects other than `self`, of classes that are not known."""
    foreign_bases: dict[str, tuple[str, ...]] = {}
    """Other distributions' classes that its own inherit from, with the names that they pass on."""
    unexamined: dict[str, str] = {}
    """Only in a partial snapshot: the modules that it leaves out, each with its text."""

    def inherits(self, name: str) -> bool:
        """Whether another distribution's class passes that name on to one of its own."""
        return any(name in names for names in self.foreign_bases.values())
