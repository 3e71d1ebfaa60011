"""Recognise the tests by which code adapts to a release."""

import ast
from collections.abc import Set

from .nodes import is_one_of, last_name, string_of
from .recording import is_traceable
from .references import (
    NONE,
    Called,
    Condition,
    Constant,
    Either,
    Member,
    Negation,
    OneOf,
    Opaque,
    Reference,
    Settled,
    VersionOf,
    VersionTest,
    Works,
    loop_source,
)
from .versions import platform_test, version_test

IMPORT_ERRORS = frozenset({"ImportError", "ModuleNotFoundError"})
ANY_ERROR = "Exception"
NAME_LISTS = ("__dict__", "__all__", "__fields__", "model_fields", "__members__")
UNDONE = "<left undone>"
"""Stands among the caught errors where a catch-all offers no other way to do the work."""
REPORTS = frozenset({"print", "print_exc", "warn", "warning", "error", "exception", "critical"})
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
    if type(value) is Either and NONE in value.choices:
        return value.condition if value.second == NONE else Negation(value.condition)
    if type(value) is VersionOf:
        return VersionTest(value, "==", None)
    # A flag of the user's shows what it is only once modules are linked.
    may_be_flag = isinstance(value, Settled | Member | Called | Either | OneOf)
    return value if may_be_flag and is_traceable(value) else None


def compared(
    node: ast.Compare, operands: list[Reference | None], loop_variables: Set[str]
) -> Reference | None:
    """The condition that a comparison of these values stands for."""
    left, right, operator = operands[0], operands[-1], node.ops[0]
    if isinstance(operator, ast.Is | ast.IsNot) and type(right) is Constant:
        is_negated = isinstance(operator, ast.Is) != bool(right.value)
        return negated(as_condition(left)) if is_negated else as_condition(left)
    if isinstance(operator, ast.Eq | ast.NotEq) and (
        test := platform_test(left, node.comparators[0])
    ):
        return test if isinstance(operator, ast.Eq) else Negation(test)
    if isinstance(operator, ast.In | ast.NotIn) and (name := string_of(node.left)):
        listed = right.base if type(right) is Member and right.name in NAME_LISTS else None
        if test := works(listed and Member(listed, name)):
            return test if isinstance(operator, ast.In) else Negation(test)
    if isinstance(operator, ast.In | ast.NotIn) and is_one_of(node.left, loop_variables):
        return None
    is_search = isinstance(operator, ast.Eq) and string_of(node.comparators[0])
    if is_search and type(listing := loop_source(left)) is Opaque:
        return listing  # a loop that searches a signature or `dir` for one name
    opaque = next((operand for operand in operands if type(operand) is Opaque), None)
    return opaque or version_test(node, operands)


def is_typing_test(test: ast.expr) -> bool:
    """Whether only type checkers take it to hold."""
    return last_name(test) in ("TYPE_CHECKING", "MYPY")


def mirrors(body: list[ast.stmt], handler: ast.ExceptHandler) -> bool:
    """Whether a handler is another way to do the one thing that its `try` does."""
    return (
        not handler.name
        and len(body) == len(handler.body) == 1
        and type(body[0]) is type(handler.body[0])
    )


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


def leaves_undone(handler: ast.ExceptHandler) -> bool:
    """Whether it is a catch-all that only reports the error, or returns nothing."""
    return ANY_ERROR in exception_names(handler.type) and all(map(_only_reports, handler.body))


def _only_reports(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(function)):
            return last_name(function) in REPORTS
        case ast.Return(None | ast.Constant(None)):
            return True
    return False


def leaves(body: list[ast.stmt]) -> bool:
    """Whether nothing after the block runs once it has."""
    if not body:
        return False
    last = body[-1]
    if isinstance(last, ast.Expr) and isinstance(last.value, ast.Call):
        return gives_up(body) or getattr(last.value.func, "attr", "") in ("skip", "skipTest")
    return isinstance(last, ast.Return | ast.Raise | ast.Continue | ast.Break)
