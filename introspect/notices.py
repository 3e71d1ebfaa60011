"""What a live object holds that says it is on its way out, and that no source spells out.

A deprecating decorator keeps its message, and often the successor, in its wrapper's closure.
"""

from __future__ import annotations

import contextlib
import re
import types
from typing import Any

from .origins import path_of
from .values import is_a, own_attributes
from .wrappers import read_wrapper

OUTDATED = re.compile(r"(?i)deprecat|obsolete|FutureWarning|RemovedIn")
DOCUMENTED = (
    *(types.FunctionType, types.BuiltinFunctionType, types.MethodDescriptorType),
    *(types.ClassMethodDescriptorType, types.GetSetDescriptorType, types.MemberDescriptorType),
    property,
)
LONGEST_TEXT = 1000
LONGEST_DOCSTRING = 20_000
MOST_ARGUMENTS = 40


def describe_docstring(value: Any) -> dict[str, str]:
    """Its docstring as it now stands, if that speaks of deprecation or of an alias."""
    is_plain = type(type(value)) is type and type(value) in DOCUMENTED
    doc = value.__doc__ if is_plain else own_attributes(value).get("__doc__")
    if type(doc) is str and ("eprecat" in doc or "lias" in doc or "bsolete" in doc):
        return {"doc": doc[:LONGEST_DOCSTRING]}
    return {}


def describe_wrappers(layers: list[Any]) -> dict[str, Any]:
    """The notices of a function's deprecating wrappers, and what a wrapper only calls."""
    description: dict[str, Any] = {}
    for layer in layers:
        if not (cells := _cells(layer)):
            continue
        helpers = [v for v in cells.values() if all(v is not other for other in layers)]
        held = {**{k: v for helper in helpers for k, v in _cells(helper).items()}, **cells}
        speaks = any(map(_speaks_of_deprecation, (layer, *held.values())))
        if speaks and read_wrapper(layer).may_warn:
            is_conditional = not read_wrapper(layer).always_warns
            notice = {"arguments": _arguments(held), "conditional": is_conditional}
            description.setdefault("notices", []).append(notice)
        elif layer.__code__.co_names or len(cells) > 1:  # it does more than call what it holds
            continue
        wrapper = read_wrapper(layer)
        if wrapper.passes_arguments and wrapper.returns_result and wrapper.callee in cells:
            description["wraps"] = path_of(cells[wrapper.callee]) or description.get("wraps")
    return description


def _cells(function: Any) -> dict[str, Any]:
    found = {}
    if type(function) is types.FunctionType and function.__closure__:
        for name, cell in zip(function.__code__.co_freevars, function.__closure__):
            with contextlib.suppress(ValueError):  # it is empty
                found[name] = cell.cell_contents
    found.pop("__class__", None)
    return found


def _speaks_of_deprecation(value: Any) -> bool:
    if type(value) is types.FunctionType:
        code = value.__code__
        words = [*code.co_names, *(text for text in code.co_consts if type(text) is str)]
        return bool(OUTDATED.search(" ".join(w for w in words if w is not value.__doc__)))
    name = type.__dict__["__name__"].__get__(value) if is_a(value, type) else value
    return type(name) is str and bool(OUTDATED.search(name))


def _arguments(held: dict[str, Any]) -> dict[str, str]:
    """Text as it is, a table's entries, and the paths of functions and classes."""
    found: dict[str, str] = {}
    for name, value in held.items():
        if type(value) is str:
            found[name] = value
        elif type(value) is dict and value:
            found[name] = "…"
            pairs = ((key, item) for key, item in value.items() if type(key) is type(item) is str)
            found = {**dict(pairs), **found}
        elif is_a(value, (type, types.FunctionType)) and (path := path_of(value)):
            found[name] = path
    texts = ((name, " ".join(text.split())[:LONGEST_TEXT]) for name, text in sorted(found.items()))
    return dict([pair for pair in texts if pair[1]][:MOST_ARGUMENTS])
