"""Bind a call's arguments to a signature, as the interpreter would."""

from collections.abc import Iterator
from typing import NamedTuple

from reconcile.api import Api
from reconcile.keywords import treatment_of
from reconcile.suggestions import closest
from reconcile.symbols import Parameter, Symbol

from ...support.words import code, count
from ..flow.references import NONE_LITERAL, Arguments, Positional, Scalar
from ..hints import ByKeyword, Hint, Remark, look_alikes
from .literals import fits
from .values import Evaluator, Value


class Fault(NamedTuple):
    """Something that is wrong with a call."""

    kind: str
    parameter: str | None
    message: str
    """With the callee as its subject."""
    certain: bool
    hints: tuple[Hint, ...] = ()
    positional: int = 0


def signature_of(callee: Value) -> Symbol:
    """A class's own entry knows more of its constructor than `__init__`'s does."""
    is_constructor = callee.owner is not None and callee.symbol.key == callee.owner.constructor
    return callee.owner if is_constructor and callee.owner else callee.symbol


def positional_of(callee: Value, arguments: Arguments) -> tuple[Positional, ...]:
    """Through its class, a method is given its instance first."""
    is_unbound = callee.symbol.kind == "method" and not callee.on_instance
    return arguments.positional[is_unbound:]


def bind(callee: Value, arguments: Arguments, release: Evaluator) -> list[Fault]:
    """What is wrong with calling `callee` with these arguments."""
    symbol, api = signature_of(callee), release.api
    if symbol.model == "enum":
        return list(_enum_faults(symbol, arguments, api))
    if symbol.parameters is None:
        return []
    given = positional_of(callee, arguments)
    slots, by_keyword, strict = release.layout(symbol)
    bound = {parameter.name: literal for parameter, (_, literal) in zip(slots, given, strict=False)}
    faults = []
    if len(given) > len(slots) and not any(p.kind == "var_positional" for p in symbol.parameters):
        names = [p.name for p in symbol.parameters if p.kind == "keyword_only"][
            : len(given) - len(slots)
        ]
        hint = (ByKeyword(tuple(names)),) if names else ()
        message = f"takes {count(len(slots), 'positional argument')}, and is given {len(given)}"
        faults.append(Fault("too-many-positionals", None, message, True, hint, len(given)))
    for keyword, literal in arguments.keywords:
        parameter = by_keyword.get(keyword)
        if parameter is None:
            faults += _stray_keyword(keyword, symbol, callee.owner, arguments, api)
        elif parameter.name in bound and parameter.positional:
            faults.append(
                Fault(
                    "duplicate-argument",
                    keyword,
                    f"gets {code(keyword)} both by position and by keyword",
                    True,
                )
            )
        else:
            bound[parameter.name] = literal
    for parameter in strict:
        if parameter.name in bound:
            faults += _value_faults(parameter, bound[parameter.name], symbol, api)
        elif parameter.required and not _may_be_splatted(parameter, arguments):
            faults.append(
                Fault(
                    "missing-argument",
                    parameter.name,
                    f"needs the argument {code(parameter.name)}",
                    True,
                )
            )
    return [fault._replace(certain=False) for fault in faults] if symbol.loose else faults


def _may_be_splatted(parameter: Parameter, arguments: Arguments) -> bool:
    return (arguments.more_positional and parameter.positional) or (
        arguments.more_keywords and bool(parameter.keywords)
    )


def _stray_keyword(
    keyword: str, symbol: Symbol, owner: Symbol | None, arguments: Arguments, api: Api
) -> Iterator[Fault]:
    treatment = treatment_of(keyword, symbol, api, owner)
    if treatment == "taken":
        return
    hint = _keyword_hint(keyword, symbol.parameters or (), arguments)
    if treatment == "dropped":
        yield Fault(
            "dropped-keyword", keyword, f"silently ignores the keyword {code(keyword)}", True, hint
        )
    elif treatment == "refused":
        yield Fault("unknown-keyword", keyword, f"has no parameter {code(keyword)}", True, hint)
    else:
        yield Fault(
            "unknown-keyword",
            keyword,
            f"does not name {code(keyword)}, and may not take it",
            False,
            hint,
        )


def _keyword_hint(
    keyword: str, parameters: tuple[Parameter, ...], arguments: Arguments
) -> tuple[Hint, ...]:
    if any(
        parameter.name == keyword and parameter.kind == "positional_only"
        for parameter in parameters
    ):
        return (Remark("Pass it by position."),)
    used = {name for name, _ in arguments.keywords}
    free = [
        p
        for p in parameters[len(arguments.positional) :]
        if p.keywords and not used.intersection(p.keywords)
    ]
    needed = [
        parameter.name for parameter in free if parameter.required and not arguments.more_keywords
    ]
    strays = used.difference(*(parameter.keywords for parameter in parameters))
    is_swap = len(needed) == len(strays) == 1
    alike = closest(keyword, [parameter.name for parameter in free]) or (needed if is_swap else [])
    return look_alikes(alike[:1])


def _value_faults(
    parameter: Parameter, literal: Scalar | None, symbol: Symbol, api: Api
) -> Iterator[Fault]:
    if (notice := symbol.deprecation_of(parameter)) and literal != NONE_LITERAL:
        yield Fault(
            "deprecated",
            parameter.name,
            f"has deprecated {code(parameter.name)}",
            False,
            (Remark("" if notice == "deprecated" else notice),),
        )
    field = api.members(symbol).get(parameter.name) if symbol.model and literal else None
    if literal and field is not None and field.types and not fits(literal[1], field.types, api):
        allowed = " | ".join(field.types).replace("] | Literal[", ", ")
        message = f"does not take {code(repr(literal[1]))} for {code(parameter.name)}"
        yield Fault(
            "rejected-literal",
            parameter.name,
            message,
            field.checked,
            (Remark(f"Its type is {code(allowed)}."),),
        )


def _enum_faults(enum: Symbol, arguments: Arguments, api: Api) -> Iterator[Fault]:
    is_lookup = len(arguments.positional) == 1 and not arguments.keywords
    literal = arguments.positional[0][1] if is_lookup else None
    if literal and not fits(literal[1], (enum.key,), api):
        yield Fault(
            "rejected-literal", None, f"has no member with the value {code(repr(literal[1]))}", True
        )
