"""Recognise the tests by which code adapts to a release."""

import ast
import re

from .nodes import last_name
from .references import CONDITIONS, NONE, Reference

VERSION_NAME = re.compile(r"(?i)_*version(_info|_tuple)?_*")
OPERATORS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
IMPORT_ERRORS = frozenset({"ImportError", "ModuleNotFoundError"})
ANY_ERROR = "Exception"
EXITS = frozenset({"exit", "_exit", "quit", "fail"})


def works(reference: Reference | None) -> Reference | None:
    return Reference("works", None, ((reference, None),), reference.depth) if reference else None


def as_condition(value: Reference | None) -> Reference | None:
    """None for a test that has nothing to do with which release is installed."""
    if value is None or value.op in CONDITIONS:
        return value
    if value.op == "either" and value.base and NONE in value.arg:
        return value.base if value.arg[1] == NONE else value.base.then("not")
    if value.op == "version" and value.base:
        return value.base.then("opaque")
    # A flag from another of the user's modules shows what it is only once modules are linked.
    return value if value.op == "settled" or (value.op == "attribute" and value.dotted()) else None


def version_in(value: Reference | None) -> Reference | None:
    """`value` as some library's version, if that is what it is."""
    while value is not None and value.op == "settled":
        value = value.base
    if value is None or value.op == "version":
        return value
    is_version = value.op == "attribute" and VERSION_NAME.fullmatch(value.arg) and value.dotted()
    return (
        Reference("module", arg=(value.dotted() or "").rpartition(".")[0]).then("version")
        if is_version
        else None
    )


def compared(node: ast.Compare, operands: list[Reference | None]) -> Reference | None:
    left, right = operands[0], operands[-1]
    if isinstance(node.ops[0], ast.Is | ast.IsNot) and right == NONE:
        present = as_condition(left)
        return present.then("not") if present and isinstance(node.ops[0], ast.Is) else present
    versions = [version_in(operand) for operand in operands]
    version = next(filter(None, versions), None)
    if version is None or version.base is None:
        return next((operand for operand in operands if operand and operand.op == "opaque"), None)
    operator = OPERATORS.get(type(node.ops[0]))
    bound = _written_version(node.comparators[0] if versions[0] else node.left)
    if len(operands) > 2 or operator is None or bound is None or (version.arg or 0) < 0:
        return version.base.then("opaque")
    return version.base.then(
        "compare", (operator if versions[0] else MIRRORED[operator], bound, version.arg)
    )


def version_part(version: Reference, index: ast.expr) -> Reference:
    """`version[0]` and `version[:2]` keep so many leading numbers; -1 stands for any other part."""
    if (
        isinstance(index, ast.Slice)
        and index.lower is None
        and isinstance(index.upper, ast.Constant)
    ):
        return version._replace(arg=index.upper.value if isinstance(index.upper.value, int) else -1)
    return version._replace(arg=1 if isinstance(index, ast.Constant) and index.value == 0 else -1)


def _written_version(node: ast.expr) -> str | None:
    if isinstance(node, ast.Call) and len(node.args) == 1:
        node = node.args[0]
    parts = node.elts if isinstance(node, ast.Tuple | ast.List) else [node]
    values = [str(part.value) for part in parts if isinstance(part, ast.Constant)]
    return ".".join(values) if values and len(values) == len(parts) else None


def exception_names(node: ast.expr | None) -> set[str]:
    parts = node.elts if isinstance(node, ast.Tuple) else [node]
    names = {getattr(part, "attr", None) or getattr(part, "id", ANY_ERROR) for part in parts}
    return {ANY_ERROR if name == "BaseException" else name for name in names}


def gives_up(body: list[ast.stmt]) -> bool:
    """Whether a handler ends in raising or exiting, so that what it guards is still required."""
    last = body[-1]
    if isinstance(last, ast.Expr) and isinstance(last.value, ast.Call):
        return last_name(last.value.func) in EXITS
    return isinstance(last, ast.Raise) and "Skip" not in ast.dump(last)


def leaves(body: list[ast.stmt]) -> bool:
    """Whether nothing after the block runs once it has."""
    if not body:
        return False
    last = body[-1]
    if isinstance(last, ast.Expr) and isinstance(last.value, ast.Call):
        return gives_up(body) or getattr(last.value.func, "attr", "") in ("skip", "skipTest")
    return isinstance(last, ast.Return | ast.Raise | ast.Continue | ast.Break)
