"""The values that a trace works with.

A literal is itself. So are a tuple and a dictionary with text for keys, as `*args` and `**kwargs`
are, whose items are values in turn. All else is one of the classes here.
"""

import ast
import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from inspect import Parameter, Signature
from typing import Any

from reconcile.symbols import Symbol

from ...analysis.flow.nodes import Function
from ..evidence.places import is_private

Value = Any
Literal = str | bytes | int | float | None
NOT_FOLLOWED: Value = object()
MARKERS = frozenset(
    {"builtins.property", "builtins.classmethod", "builtins.staticmethod", "typing.final"}
    | {"abc.abstractmethod", "functools.update_wrapper"}
)
"""These give back their first argument, as far as calling it goes."""


@dataclass(frozen=True)
class Given:
    """An argument that the user passes."""

    name: str
    truth: bool | None = None
    """Set where it is taken to be true or false, and to be nothing that the code names."""


@dataclass(frozen=True)
class Unknown:
    """The outcome of code that was not followed."""

    text: str
    is_foreign: bool = False
    """It comes from code that cannot be seen."""


@dataclass(frozen=True)
class Global:
    """A name of the release or, without a symbol, of something else."""

    path: str
    symbol: Symbol | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Instance:
    """`self`. With `after`, it is `super()` in a method of that class."""

    cls: Symbol = field(repr=False)
    after: str = ""


@dataclass
class Scope:
    """The variables of one call or, without a parent, those of a definition's block."""

    module: str
    owner: Symbol | None
    parent: "Scope | None" = None
    variables: dict[str, Value] = field(default_factory=dict)
    may_have_left: bool = False
    """Code that was not followed may have returned."""

    def chain(self) -> Iterator["Scope"]:
        """This scope and those around it."""
        yield self
        yield from self.parent.chain() if self.parent else ()

    def dictionaries(self) -> Iterator[dict[str, Value]]:
        """The values in reach that following an expression can change."""
        return (v for each in self.chain() for v in each.variables.values() if isinstance(v, dict))


@dataclass(frozen=True, eq=False)
class Closure:
    """A function, with the variables that it sees."""

    node: Function | ast.Lambda
    scope: Scope


@dataclass(frozen=True, eq=False)
class Partial:
    """Something to call with some arguments given already, such as a bound method."""

    callee: Value
    given: tuple[Value, ...]
    named: dict[str, Value]


@dataclass(frozen=True, eq=False)
class Wrapped:
    """A function under a decorator that could not be followed."""

    inner: Value
    written: str
    is_foreign: bool


@dataclass(frozen=True, eq=False)
class Lazy:
    """A coroutine or a generator, and what it ends with."""

    style: str
    result: Value


def literal_of(written: ast.expr | str | None, otherwise: Value = NOT_FOLLOWED) -> Value:
    """The number, text or other constant that is written there."""
    with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        if written is not None and isinstance(value := ast.literal_eval(written), Literal):
            return value
    return otherwise


def truth_of(value: Value) -> bool | None:
    """None if it cannot be told."""
    if isinstance(value, Literal | tuple | dict):
        return bool(value)
    return value.truth if isinstance(value, Given) else isinstance(value, Closure) or None


def compare(operator: ast.cmpop, left: Value, right: Value) -> bool | None:
    """The outcome of a comparison; None if it cannot be told."""
    found = None
    match operator:
        case ast.Is() | ast.IsNot():
            found = _is(left, right)
            found = _is(right, left) if found is None else found
        case ast.Eq() | ast.NotEq() if isinstance(left, Literal) and isinstance(right, Literal):
            found = left == right
        case ast.In() | ast.NotIn() if isinstance(left, Literal):
            if isinstance(right, tuple | dict) and all(isinstance(item, Literal) for item in right):
                found = left in right
    is_negated = isinstance(operator, ast.IsNot | ast.NotEq | ast.NotIn)
    return None if found is None else found != is_negated


def _is(one: Value, other: Value) -> bool | None:
    match one, other:
        case (Global(), Global()) | (Given(), Given()):
            return one == other or None
        case Given(truth=None), Global(path):
            return False if is_private(path) else None  # users do not pass a private sentinel
        case Given(truth=bool()), Global() | None | bool():
            return False
        case Global(), _ if isinstance(other, Literal | tuple | dict):
            return False if one.symbol is None or one.symbol.default or one.symbol.doc else None
        case None | bool(), _ if isinstance(other, Literal | tuple | dict | Closure | Instance):
            return one is other
    return None


def signature_of(arguments: ast.arguments, value_of: Callable[[ast.expr], Value]) -> Signature:
    """The signature of a function in the source."""
    positional = [
        *((argument, Parameter.POSITIONAL_ONLY) for argument in arguments.posonlyargs),
        *((argument, Parameter.POSITIONAL_OR_KEYWORD) for argument in arguments.args),
    ]
    defaults = [*[None] * (len(positional) - len(arguments.defaults)), *arguments.defaults]
    listed = [
        *zip(positional, defaults, strict=True),
        ((arguments.vararg, Parameter.VAR_POSITIONAL), None),
        *(
            ((argument, Parameter.KEYWORD_ONLY), default)
            for argument, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        ),
        ((arguments.kwarg, Parameter.VAR_KEYWORD), None),
    ]
    return Signature(
        [
            Parameter(argument.arg, kind, default=value_of(default) if default else Parameter.empty)
            for (argument, kind), default in listed
            if argument
        ]
    )


def bind(
    signature: Signature, given: tuple[Value, ...], named: dict[str, Value]
) -> dict[str, Value] | None:
    """Each parameter's value in a call; None if the call does not bind."""
    try:
        bound = signature.bind(*given, **named)
    except TypeError:
        return None
    bound.apply_defaults()
    return dict(bound.arguments)


def call_built_in(path: str, given: tuple[Value, ...], named: dict[str, Value]) -> Value:
    """The few calls of the standard library that wrappers are made with."""
    match path, given:
        case _, (first, *_) if path in MARKERS:
            return first
        case "functools.wraps", _:
            return Global("functools.update_wrapper")
        case "typing.cast", (_, value):
            return value
        case "functools.partial", (callee, *rest):
            return Partial(callee, tuple(rest), named)
        case ("inspect.isclass", (Closure(),)) | (
            "builtins.isinstance",
            (Closure(), Global("builtins.type")),
        ):
            return False
        case "builtins.callable", (Closure() | str() | None as value,):
            return isinstance(value, Closure)
        case "dict", (dict() as held, "items" | "keys" as view):
            return tuple(getattr(held, view)())
        case (
            ("dict", (dict() as held, str() as method, str(), *_))
            | (
                "dict",
                (dict() as held, "copy" | "update" as method),
            )
            | ("dict", (dict() as held, "update" as method, dict()))
        ):
            with contextlib.suppress(KeyError, TypeError, ValueError):
                return getattr(held, method)(*given[2:], **named)
    return NOT_FOLLOWED
