"""Whether a literal fits a field's type, under pydantic's lax conversions. In doubt, it does."""

import ast

from reconcile.api import Api
from reconcile.symbols import Symbol

CONTAINERS = ("list", "dict", "set", "frozenset", "tuple")
BOOLEAN_WORDS = frozenset({"0", "1", "true", "false", "t", "f", "yes", "no", "y", "n", "on", "off"})


def fits(value: object, types: tuple[str, ...], api: Api) -> bool:
    """Whether a value may be given for any of these alternatives of a type."""
    return any(_fits(value, text, api) for text in types)


def _fits(value: object, text: str, api: Api) -> bool:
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
