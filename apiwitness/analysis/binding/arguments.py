"""Bind a call's arguments to a signature, as the interpreter would."""

import ast
from collections.abc import Iterator

from reconcile.api import Api
from reconcile.keywords import treatment_of
from reconcile.suggestions import closest
from reconcile.symbols import Parameter, Symbol

from ...support.words import code, count
from ..flow.references import NONE_LITERAL, Arguments, Positional, Scalar
from ..hints import ByKeyword, Hint, Remark, look_alikes
from ..kinds.kind import Fault
from .values import Evaluator, Value

STRAY_KEYWORDS = {
    "dropped": ("dropped-keyword", "silently ignores the keyword {}"),
    "refused": ("unknown-keyword", "has no parameter {}"),
}
MAY_BE_REFUSED = "unknown-keyword", "does not name {}, and may not take it"
CONTAINERS = ("list", "dict", "set", "frozenset", "tuple")
BOOLEAN_WORDS = frozenset({"0", "1", "true", "false", "t", "f", "yes", "no", "y", "n", "on", "off"})


def signature_of(callee: Value) -> Symbol:
    """The symbol whose parameters a call binds to. For `__init__`, the class has more detail."""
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
        faults.append(Fault(message, "too-many-positionals", hints=hint, positional=len(given)))
    for keyword, literal in arguments.keywords:
        parameter = by_keyword.get(keyword)
        if parameter is None:
            faults += _stray_keyword(keyword, symbol, callee.owner, arguments, api)
        elif parameter.name in bound and parameter.positional:
            message = f"gets {code(keyword)} both by position and by keyword"
            faults.append(Fault(message, "duplicate-argument", keyword))
        else:
            bound[parameter.name] = literal
    for parameter in strict:
        if parameter.name in bound:
            faults += _value_faults(parameter, bound[parameter.name], symbol, api)
        elif parameter.required and not _may_be_splatted(parameter, arguments):
            message = f"needs the argument {code(parameter.name)}"
            faults.append(Fault(message, "missing-argument", parameter.name))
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
    kind, message = STRAY_KEYWORDS.get(treatment) or MAY_BE_REFUSED
    yield Fault(message.format(code(keyword)), kind, keyword, treatment in STRAY_KEYWORDS, hint)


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
        hints = (Remark("" if notice == "deprecated" else notice),)
        message = f"has deprecated {code(parameter.name)}"
        yield Fault(message, "deprecated", parameter.name, hints=hints)
    field = api.members(symbol).get(parameter.name) if symbol.model and literal else None
    if literal and field is not None and field.types and not _fits(literal[1], field.types, api):
        allowed = " | ".join(field.types).replace("] | Literal[", ", ")
        message = f"does not take {code(repr(literal[1]))} for {code(parameter.name)}"
        hints = (Remark(f"Its type is {code(allowed)}."),)
        yield Fault(message, "rejected-literal", parameter.name, field.checked, hints)


def _enum_faults(enum: Symbol, arguments: Arguments, api: Api) -> Iterator[Fault]:
    is_lookup = len(arguments.positional) == 1 and not arguments.keywords
    literal = arguments.positional[0][1] if is_lookup else None
    if literal and not _fits(literal[1], (enum.key,), api):
        yield Fault(f"has no member with the value {code(repr(literal[1]))}", "rejected-literal")


def _fits(value: object, types: tuple[str, ...], api: Api) -> bool:
    """Whether a literal fits one of these types, by pydantic's lax rules. In doubt, it does."""
    return any(_fits_one(value, text, api) for text in types)


def _fits_one(value: object, text: str, api: Api) -> bool:
    head, _, inside = text.partition("[")
    if head == "Literal":
        return _may_equal(value, inside[:-1])
    if head in CONTAINERS:
        return False
    if text == "None":
        return value is None
    if text in ("str", "bytes"):
        return isinstance(value, str | bytes)
    if text in ("int", "float", "bool"):
        return _is_number(value) or (text == "bool" and str(value).lower() in BOOLEAN_WORDS)
    cls = api.symbols.get(text)
    if cls is not None and cls.model == "enum":
        return _is_member(value, cls, api)
    # A model is made from a mapping or an instance, unless a validator sees the input first.
    return cls is None or cls.model != "pydantic" or cls.loose or cls.constructor is not None


def _is_number(value: object) -> bool:
    try:
        float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return isinstance(value, int)
    return True


def _is_member(value: object, enum: Symbol, api: Api) -> bool:
    members = api.members(enum)
    if (
        any(name in members and members[name].file for name in ("_missing_", "__new__"))
        or "enum.Flag" in enum.ancestors
        or enum.metaclass in api.symbols
    ):
        return True
    values = [member.value for member in members.values() if member.kind == "enum-member"]
    is_numeric = "builtins.int" in enum.ancestors and isinstance(value, str) and _is_number(value)
    return is_numeric or not values or any(_may_equal(value, text) for text in values)


def _may_equal(value: object, text: str | None) -> bool:
    try:
        return text is None or bool(ast.literal_eval(text) == value)
    except (ValueError, SyntaxError):
        return True
