"""Tell a wrapper that hands its arguments on from one that may change them.

`functools.wraps` makes both show the wrapped function's signature, but only for the first is
that signature what a caller must match.
"""

from __future__ import annotations

import ast
import inspect
import linecache
import textwrap
import types
from typing import NamedTuple

HARMLESS_READERS = frozenset({"len", "enumerate", "list", "set", "tuple", "sorted", "zip", "iter"})
MUTATORS = frozenset({"pop", "popitem", "update", "setdefault", "clear"})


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
