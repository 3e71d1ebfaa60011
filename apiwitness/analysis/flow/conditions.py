"""Recognise the tests by which code adapts to a release."""

import ast
import re

from .nodes import last_name
from .references import (
    NONE,
    Condition,
    Either,
    Imported,
    Member,
    Negation,
    Opaque,
    Reference,
    Settled,
    VersionOf,
    VersionTest,
    Works,
    bare,
    dotted,
)

VERSION_NAME = re.compile(r"(?i)_*version(_info|_tuple)?_*")
OPERATORS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
IMPORT_ERRORS = frozenset({"ImportError", "ModuleNotFoundError"})
ANY_ERROR = "Exception"
EXITS = frozenset({"exit", "_exit", "quit", "fail"})


def works(reference: Reference | None) -> Reference | None:
    """The condition that a reference exists."""
    return Works(((reference, None),)) if reference else None


def negated(condition: Reference | None) -> Reference | None:
    """The opposite of a condition, if there is one."""
    return Negation(condition) if condition else None


def as_condition(value: Reference | None) -> Reference | None:
    """What testing a value comes to; None if that has nothing to do with any library's release."""
    if value is None or isinstance(value, Condition):
        return value
    if type(value) is Either and NONE in (value.first, value.second):
        return value.condition if value.second == NONE else Negation(value.condition)
    if type(value) is VersionOf:
        return Opaque(value.base)
    # A flag from another of the user's modules shows what it is only once modules are linked.
    return value if type(value) is Settled or (type(value) is Member and dotted(value)) else None


def version_in(value: Reference | None) -> VersionOf | None:
    """`value` as some library's version, if that is what it is."""
    value = bare(value)
    if type(value) is VersionOf:
        return value
    if (
        type(value) is Member
        and VERSION_NAME.fullmatch(value.name)
        and (path := dotted(value.base))
    ):
        return VersionOf(Imported(path))
    return None


def compared(node: ast.Compare, operands: list[Reference | None]) -> Reference | None:
    """The condition that a comparison of these values stands for."""
    left, right = operands[0], operands[-1]
    if isinstance(node.ops[0], ast.Is | ast.IsNot) and right == NONE:
        present = as_condition(left)
        return negated(present) if isinstance(node.ops[0], ast.Is) else present
    versions = [version_in(operand) for operand in operands]
    version = next(filter(None, versions), None)
    if version is None:
        return next((operand for operand in operands if type(operand) is Opaque), None)
    operator = OPERATORS.get(type(node.ops[0]))
    bound = _written_version(node.comparators[0] if versions[0] else node.left)
    if len(operands) > 2 or operator is None or bound is None or (version.kept or 0) < 0:
        return Opaque(version.base)
    return VersionTest(
        version.base, operator if versions[0] else MIRRORED[operator], bound, version.kept
    )


def version_part(version: VersionOf, index: ast.expr) -> VersionOf:
    """`version[0]` and `version[:2]` keep so many leading numbers."""
    match index:
        case ast.Slice(lower=None, upper=ast.Constant(value=int(kept))):
            return VersionOf(version.base, kept)
        case ast.Constant(value=0):
            return VersionOf(version.base, 1)
    return VersionOf(version.base, -1)


def _written_version(node: ast.expr) -> str | None:
    if isinstance(node, ast.Call) and len(node.args) == 1:
        node = node.args[0]
    parts = node.elts if isinstance(node, ast.Tuple | ast.List) else [node]
    values = [str(part.value) for part in parts if isinstance(part, ast.Constant)]
    return ".".join(values) if values and len(values) == len(parts) else None


def exception_names(node: ast.expr | None) -> set[str]:
    """The last names of the classes that an `except` clause lists."""
    if isinstance(node, ast.BinOp):  # how `except A, B:` is given to an older parser
        return exception_names(node.left) | exception_names(node.right)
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
