"""The shapes of the two witnesses' testimony. The static one leaves out most empty keys."""

from typing import Literal, NotRequired, TypedDict

from ..symbols import CallStyle, Kind, ParameterKind

Condition = Literal["conditional", "type-checking", "stub"]
Unlisted = Literal["compiled", "unparsed", "dynamic", "star-import"]


class LiveFailure(TypedDict):
    """An exception, or with an empty `type`, what else ended a step."""

    type: str
    message: str
    missing: NotRequired[str | None]
    """The module that was not found."""
    raised_in: NotRequired[str | None]
    """The module whose import raised it."""


class LiveValue(TypedDict, total=False):
    """A plain value or default, spelled as Python would."""

    value: str
    harmless: bool
    """It cannot be a secret, a time or an address."""


class LiveParameter(LiveValue, total=False):
    """A parameter that a callable really takes."""

    name: str
    kind: ParameterKind
    required: bool
    aliases: list[str]
    field: str
    """The model's field that it fills."""


class LiveConstructor(TypedDict, total=False):
    """The method that gives a class its parameters, and the class that defines it."""

    owner: int
    method: str


class LiveAlteration(TypedDict):
    """What happened to a name after the import that made its module or class had ended."""

    how: Literal["set", "deleted", "replaced"]
    by: str
    """The import during which it happened; empty if that was not seen."""


class LiveNotice(TypedDict):
    """What a deprecating wrapper holds in its closure."""

    arguments: dict[str, str]
    conditional: bool


class LiveObject(LiveValue, total=False):
    """An object in a module, or a member of a class."""

    position: int
    """Its place among the objects, which the join adds."""
    kind: Kind
    name: str | None
    module: str | None
    own: bool
    """The release defines it."""
    compiled: bool
    unreadable: bool
    deprecated: str | None
    doc: str
    """Its docstring, if that speaks of deprecation or of an alias."""
    notices: list[LiveNotice]
    wraps: str | None
    """The path of the function to which a wrapper that at most warns hands all its arguments."""
    alias_of: str
    """The enum member of which it is another name."""

    instance_of: int
    callable: bool
    proxy: bool
    slot: bool
    descriptor: bool
    read_only: bool
    object: int
    """The class that a member holds."""
    required: bool
    types: list[str]
    checked: bool
    stands_for: list[str]
    raises: str

    call: CallStyle
    parameters: list[LiveParameter] | None
    loose: bool
    line: int
    generated: bool
    wrapped: bool
    bound_method: bool

    members: dict[str, "LiveObject"]
    altered: dict[str, LiveAlteration]
    names: list[str]
    """What another distribution's class passes on."""
    bases: list[int]
    mro: list[int]
    metaclass: int
    constructor: LiveConstructor
    abstract: list[str]
    model: str
    dump_keys: list[str] | None
    extra: str | None


class LiveModule(TypedDict, total=False):
    """A module's names, or the `failure` of its import."""

    failure: LiveFailure
    names: dict[str, int]
    all: list[str] | None
    lazy: list[str]
    """The names that it serves only on request."""
    warnings: dict[str, str]
    origins: dict[str, str]
    """For its names whose objects are another distribution's, their paths there."""
    failures: dict[str, LiveFailure]
    """The names that raise when they are touched."""
    advertised: list[str]
    """Those of them that `dir()` or `__all__` lists."""
    open: bool
    callable: bool
    loads: list[str]
    """The release's modules that its import was the first to load."""
    altered: dict[str, LiveAlteration]
    on_request: list[str]
    """The submodules and altered names that its `__getattr__` serves too."""


class LiveTestimony(TypedDict):
    """All that `introspect` says of a release. Objects are referred to by position."""

    modules: dict[str, LiveModule]
    objects: list[LiveObject]
    virtual_modules: list[str]
    also_loaded: NotRequired[list[str]]
    """Modules that were to be left out, and that the others load. Nothing is described then."""


class Candidate(TypedDict, total=False):
    """One thing that a name may refer to. It has one of the first four keys."""

    definition: int
    module: str
    foreign: str
    unseen: str
    """The release's own, but in no source."""
    when: Condition
    """Why it may be missing at run time."""


class ClassReference(TypedDict, total=False):
    """The class of a value: a definition, or the class that the value is reached through."""

    definition: int
    self: bool


class WrittenValue(TypedDict, total=False):
    """What the source says of a value, be it a parameter, a field or a constant."""

    annotation: str
    default: str
    value: str
    formula: str
    deprecated: str


class WrittenParameter(WrittenValue, total=False):
    """A parameter of a `def`."""

    name: str
    kind: ParameterKind
    required: bool


class WrittenOverload(TypedDict, total=False):
    """One `@overload` of a function."""

    parameters: list[WrittenParameter]
    annotation: str


class WrittenForward(TypedDict, total=False):
    """A call that `**kwargs` is handed to: a definition, or a method of `super()` or `self`."""

    always: bool
    definition: int
    super: str
    self: str


class WrittenKeywords(TypedDict):
    """What a function does with its `**kwargs`."""

    reads: list[str]
    forwards: list[WrittenForward]
    opaque: bool


class WrittenNotice(TypedDict, total=False):
    """A warning, error or decorator that speaks of deprecation. `Notice` describes the keys."""

    source: Literal["warning", "error", "decorator"]
    by: str
    arguments: dict[str, str]
    about: list[str]
    conditional: bool


class WrittenDelegation(TypedDict):
    """All that a body comes to. `Delegation` describes the keys."""

    target: str
    arguments: list[str] | None


class WrittenCall(TypedDict):
    """One shape of call to a method of some name."""

    name: str
    positional: int
    keywords: list[str]
    partial: bool
    callers: NotRequired[list[str]]
    """The methods that make it on `self`."""


class AssignedAttribute(TypedDict, total=False):
    """An attribute that a class's methods put on its instances."""

    line: int
    doc: str
    annotation: str
    default: str
    sources: list[str]
    instance_of: ClassReference | None


class SourceDefinition(WrittenValue, total=False):
    """A class, a function or an assignment."""

    position: int
    """Its place among the definitions, which the join adds."""
    kind: Literal["class", "function", "attribute"]
    name: str
    module: str
    file: str
    line: int
    first_line: int
    """That of its first decorator, which is where its code object says that it starts."""
    doc: str
    owner: str
    """The name of the class in whose body it stands."""
    stub: bool
    decorators: list[str]
    unassigned: bool
    instance_of: ClassReference
    notices: list[WrittenNotice]
    delegation: WrittenDelegation
    twins: list[str]
    keyword_moves: dict[str, str]

    call: CallStyle
    parameters: list[WrittenParameter]
    overload: bool
    overloads: list[WrittenOverload]
    returns_awaitable: bool
    keywords: WrittenKeywords
    raises: str
    """The error that is all its body comes to."""

    bases: list[Candidate]
    members: dict[str, list[Candidate]]
    assigned: dict[str, AssignedAttribute]
    assigns_unknown: bool
    dynamic: bool
    filled: bool
    """Some function assigns into the class itself by computed name."""
    instances_filled: bool
    """Code outside its methods does so to its instances."""
    calls: list[WrittenCall]


class SourceName(TypedDict, total=False):
    """A name that a module's source binds."""

    candidates: list[Candidate]
    imported: bool
    used: bool
    explicit: bool
    """Imported as itself, as in `import a as a`."""


class SourceModule(TypedDict):
    """A module, as its source and stub show it."""

    file: str | None
    doc: str | None
    deprecated: str | None
    notices: list[WrittenNotice] | None
    error: str | None
    names: dict[str, SourceName]
    exports: list[str] | None
    unlisted: Unlisted | None
    """Why it may have names that no source lists."""
    stored: list[str] | None
    """The attributes that it sets on objects other than `self`."""
    removed: list[str] | None
    """Those that it deletes from them."""
    raises: bool | None
    """It raises under no condition."""
    filled: bool
    loads: list[str]
    may_load: list[str]
    loads_by_name: bool


class SourceTestimony(TypedDict):
    """All that `static_index` says of a release. Definitions are referred to by position."""

    modules: dict[str, SourceModule]
    definitions: list[SourceDefinition]
    calls: list[WrittenCall]
    """Those on objects other than `self`."""
    fills_unknown: bool
    """Something assigns by computed name into an object of unknown class."""
