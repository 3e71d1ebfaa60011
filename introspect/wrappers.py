"""Read a function's wrappers: whether they change its arguments, and whether they deprecate it.

`functools.wraps` makes any wrapper show the wrapped function's signature, but a caller must match
that only if the wrapper hands its arguments on. A deprecating decorator keeps its message, and
often the successor, in its wrapper's closure.
"""

from __future__ import annotations

import ast
import contextlib
import inspect
import linecache
import re
import textwrap
import types
from typing import Any, NamedTuple

from .values import is_a, own_attributes, path_of

HARMLESS_READERS = frozenset({"len", "enumerate", "list", "set", "tuple", "sorted", "zip", "iter"})
MUTATORS = frozenset({"pop", "popitem", "update", "setdefault", "clear"})

OUTDATED = re.compile(r"(?i)deprecat|obsolete|FutureWarning|RemovedIn")
DOCUMENTED = (
    *(types.FunctionType, types.BuiltinFunctionType, types.MethodDescriptorType),
    *(types.ClassMethodDescriptorType, types.GetSetDescriptorType, types.MemberDescriptorType),
    property,
)
LONGEST_TEXT = 1000
LONGEST_DOCSTRING = 20_000
MOST_ARGUMENTS = 40


class Wrapper(NamedTuple):
    """What a wrapper's source shows that it leaves untouched."""

    passes_arguments: bool
    returns_result: bool
    callee: str | None = None  # the variable that holds what it calls
    may_warn: bool = False
    always_warns: bool = False


_KNOWN: dict[types.CodeType, Wrapper] = {}


def read_wrapper(function: types.FunctionType) -> Wrapper:
    """What a wrapper does with its arguments and with the wrapped call's result."""
    code = function.__code__
    if code not in _KNOWN:
        if function.__globals__.get("__name__") == "contextlib":
            _KNOWN[code] = Wrapper(passes_arguments=True, returns_result=True)
        else:
            _KNOWN[code] = _read(code)
    return _KNOWN[code]


def _read(code: types.CodeType) -> Wrapper:
    try:
        lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :]
        node = ast.parse(textwrap.dedent("".join(inspect.getblock(lines)))).body[0]
    except Exception:
        node = None
    if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return Wrapper(passes_arguments=False, returns_result=False)
    variadic = {argument.arg for argument in (node.args.vararg, node.args.kwarg) if argument}
    inside = [child for statement in node.body for child in ast.walk(statement)]
    calls = [child for child in inside if isinstance(child, ast.Call) and _splats(child)]
    returned = [child.value for child in inside if isinstance(child, ast.Return)]
    return Wrapper(
        passes_arguments=bool(calls)
        and all(_hands_on(call, node.args) for call in calls)
        and not any(_may_alter(child, variadic) for child in inside),
        returns_result=any(call in returned for call in calls),
        callee=getattr(calls[0].func, "id", None) if len(calls) == 1 else None,
        may_warn=any(map(_warns, inside)),
        always_warns=any(isinstance(s, ast.Expr) and _warns(s.value) for s in node.body),
    )


def _warns(node: ast.AST) -> bool:
    function = node.func if isinstance(node, ast.Call) else None
    name = (getattr(function, "attr", None) or getattr(function, "id", "")).lower()
    return "warn" in name or "deprecat" in name


def _splats(call: ast.Call) -> bool:
    starred = any(isinstance(argument, ast.Starred) for argument in call.args)
    return starred or any(keyword.arg is None for keyword in call.keywords)


def _hands_on(call: ast.Call, own: ast.arguments) -> bool:
    """Whether the call's arguments are exactly the wrapper's own, in order."""
    named = [*own.posonlyargs, *own.args]
    expected = [argument.arg for argument in (*named, own.vararg, own.kwarg) if argument]
    given = [arg.value if isinstance(arg, ast.Starred) else arg for arg in call.args]
    given += [keyword.value for keyword in call.keywords]
    complete = own.vararg is not None and own.kwarg is not None and not own.kwonlyargs
    return complete and [getattr(value, "id", None) for value in given] == expected


def _may_alter(node: ast.AST, variadic: set[str]) -> bool:
    def is_variadic(value: ast.AST) -> bool:
        return isinstance(value, ast.Name) and value.id in variadic

    if isinstance(node, ast.Name):
        return node.id in variadic and not isinstance(node.ctx, ast.Load)
    if isinstance(node, ast.Subscript):
        return is_variadic(node.value) and not isinstance(node.ctx, ast.Load)
    if isinstance(node, ast.Attribute):
        return is_variadic(node.value) and node.attr in MUTATORS
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) not in HARMLESS_READERS:
        return any(is_variadic(argument) for argument in node.args)
    return False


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
