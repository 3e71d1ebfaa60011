"""Look single names up in the running release, where its snapshot cannot settle them.

The application sends this file's text as a probe, so it imports nothing from its neighbours.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib
import inspect
import sys
import textwrap
from typing import Any, Iterator

PRESENT, ABSENT, MAY_BE_ATTACHED, NO_ANSWER = "+", "-", "~", "?"
DEEPEST_CALL = 4
# These give a copy what the original had.
COPYING = ("__setstate__", "__copy__", "__deepcopy__", "copy")


def presences(questions: list[tuple[str, bool, bool]]) -> str:
    """One mark for each question: a path, and the two flags of the application's `OpenName`."""
    marks = []
    for path, on_instance, is_lacking in questions:
        try:
            marks.append(_on_instance(path, is_lacking) if on_instance else _on_module(path))
        except BaseException:
            marks.append(NO_ANSWER)
    return "".join(marks)


def homes(paths: list[str], roots: list[str]) -> str:
    """Where these paths reach a module or class from outside the roots, what it really is.

    For example, `lib.compat.Parser html.parser HTMLParser;`. A module has no third word.
    """
    found = set()
    for path in paths:
        with contextlib.suppress(BaseException):
            for reached, value in _steps(path):
                home = _home_of(value)
                if home and not any(f"{home[0]}.".startswith(f"{root}.") for root in roots):
                    found.add(f"{reached} {home[0]} {home[1]};")
                    break
    return "".join(sorted(found))


def _home_of(value: Any) -> tuple[str, str] | None:
    if inspect.ismodule(value):
        return (value.__name__, "") if sys.modules.get(value.__name__) is value else None
    if not inspect.isclass(value):
        return None
    is_there = getattr(sys.modules.get(value.__module__), value.__name__, None) is value
    return (value.__module__, value.__name__) if is_there else None


class _AbsentError(Exception):
    pass


def _steps(path: str) -> Iterator[tuple[str, Any]]:
    """Each first part of a dotted path, with its value."""
    reached, *names = path.split(".")
    value = importlib.import_module(reached)
    yield reached, value
    for name in names:
        reached += f".{name}"
        try:
            value = getattr(value, name)
        except AttributeError as error:
            try:
                value = importlib.import_module(reached)
            except ModuleNotFoundError as failure:
                if failure.name == reached and name in str(error):
                    raise _AbsentError from error
                raise
        yield reached, value


def _on_module(path: str) -> str:
    try:
        list(_steps(path))
    except _AbsentError:
        return ABSENT
    return PRESENT


def _on_instance(path: str, is_lacking: bool) -> str:
    above, _, name = path.rpartition(".")
    *_, (_, cls) = _steps(above)
    with contextlib.suppress(BaseException):  # many a class needs arguments
        instance = cls()
        try:
            getattr(instance, name)
            return PRESENT
        except AttributeError as error:
            if not is_lacking and _is_about(error, instance, name):
                return ABSENT
    return MAY_BE_ATTACHED if is_lacking and _attaches_names(cls) else NO_ANSWER


def _is_about(error: AttributeError, instance: object, name: str) -> bool:
    """Whether the error is about that very name and object, and not one that it forwards to."""
    if getattr(error, "obj", None) is instance and getattr(error, "name", None) == name:
        return True
    text = str(error)
    return name in text and ("has no attribute" not in text or type(instance).__name__ in text)


@functools.lru_cache(maxsize=None)
def _attaches_names(cls: type) -> bool:
    """Whether a method hands its instance to a function that sets attributes by computed name."""
    members = (member for base in cls.__mro__ for member in vars(base).items())
    return any(
        _fills(member, 0, cls, DEEPEST_CALL)
        for name, member in members
        if inspect.isfunction(member) and name not in COPYING
    )


@functools.lru_cache(maxsize=None)
def _fills(function: Any, slot: int | str, cls: type, depth: int) -> bool:
    """Whether a function, or one that it calls, fills its argument at that position or keyword."""
    try:
        function = inspect.unwrap(function)
        parameter = (
            slot if isinstance(slot, str) else list(inspect.signature(function).parameters)[slot]
        )
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, TypeError, ValueError, SyntaxError, IndexError):
        return False
    # What a method does to its own `self` is in the snapshot already.
    if depth < DEEPEST_CALL and any(_is_filling(node, parameter) for node in ast.walk(tree)):
        return True
    scope = {**function.__globals__, parameter: cls}
    for call in (node for node in ast.walk(tree) if depth and isinstance(node, ast.Call)):
        given = [*enumerate(call.args), *((each.arg, each.value) for each in call.keywords)]
        for at, argument in given:
            if at is not None and _is_name(argument, parameter):
                callee = _resolve(call.func, scope)
                if inspect.isclass(callee):
                    callee, at = callee.__init__, at + 1 if isinstance(at, int) else at
                elif isinstance(at, int) and inspect.ismethod(callee):
                    callee, at = callee.__func__, at + 1
                if inspect.isfunction(callee) and _fills(callee, at, cls, depth - 1):
                    return True
    return False


def _resolve(node: ast.expr, scope: dict[str, Any]) -> Any:
    if isinstance(node, ast.Attribute):
        with contextlib.suppress(Exception):
            return getattr(_resolve(node.value, scope), node.attr)
    return scope.get(getattr(node, "id", ""))


def _is_filling(node: ast.AST, variable: str) -> bool:
    if isinstance(node, ast.Subscript):
        return isinstance(node.ctx, ast.Store) and _is_namespace(node.value, variable)
    if not isinstance(node, ast.Call):
        return False
    called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
    if called in ("setattr", "__setattr__") and len(node.args) == 3:
        return _is_name(node.args[0], variable) and not isinstance(node.args[1], ast.Constant)
    holder = getattr(node.func, "value", None)
    return called in ("update", "setdefault") and _is_namespace(holder, variable)


def _is_namespace(node: ast.AST | None, variable: str) -> bool:
    if isinstance(node, ast.Call):
        return _is_name(node.func, "vars") and any(_is_name(each, variable) for each in node.args)
    is_dict = isinstance(node, ast.Attribute) and node.attr == "__dict__"
    return is_dict and _is_name(getattr(node, "value", None), variable)


def _is_name(node: ast.AST | None, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name
