"""Run a user's few lines of Python and report what they come to."""

from __future__ import annotations

import ast
import contextlib
import enum
import inspect
import io
from typing import Any

from .failures import Journal, describe_failure
from .values import plain_text

RESULT = "result"
LONGEST_RESULT = 2000


def run_probe(request: dict[str, Any], journal: Journal) -> dict[str, Any]:
    """The result is the last expression, else the variable `result`, else what was printed."""
    journal.note("probe", "")
    printed = io.StringIO()
    try:
        _execute(ast.parse(request["setup"]))
        tree = ast.parse(request["code"])
        _keep_last_expression(tree)
        with contextlib.redirect_stdout(printed):
            value = _execute(tree).get(RESULT)
    except BaseException as error:
        return {"failure": describe_failure(error)}
    if value is None and printed.getvalue().strip():
        value = printed.getvalue().strip()
    return {"value": _show(value)[:LONGEST_RESULT]}


def _keep_last_expression(tree: ast.Module) -> None:
    last = tree.body[-1] if tree.body else None
    if isinstance(last, ast.Expr):
        assignment = ast.Assign([ast.Name(RESULT, ast.Store())], last.value)
        tree.body[-1] = ast.fix_missing_locations(ast.copy_location(assignment, last))


def _execute(tree: ast.Module) -> dict[str, Any]:
    scope: dict[str, Any] = {"__name__": "__main__"}
    code = compile(tree, "<probe>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    outcome = eval(code, scope)
    if code.co_flags & inspect.CO_COROUTINE:
        import asyncio

        asyncio.run(outcome)
    return scope


def _show(value: Any) -> str:
    if isinstance(value, enum.Enum):
        return str(value.name)
    if type(value) is str:
        return value
    return plain_text(value, LONGEST_RESULT) or f"<{type(value).__name__}>"
