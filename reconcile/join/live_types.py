"""The shape of the live witness's testimony."""

from typing import Literal, NotRequired, TypedDict

from ..symbols import CallStyle, Kind, ParameterKind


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
