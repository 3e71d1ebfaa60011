"""Recognise the tests by which code adapts to a release: of names, versions and platforms."""

import ast
import re
from collections.abc import Set

from .nodes import is_one_of, last_name, string_of
from .recording import is_traceable
from .references import (
    NONE,
    Called,
    Condition,
    Constant,
    Either,
    Imported,
    Member,
    Negation,
    OneOf,
    Opaque,
    PlatformTest,
    Reference,
    Scalar,
    Settled,
    VersionOf,
    VersionTest,
    Works,
    bare,
    dotted,
    loop_source,
)

IMPORT_ERRORS = frozenset({"ImportError", "ModuleNotFoundError"})
ANY_ERROR = "Exception"
NAME_LISTS = ("__dict__", "__all__", "__fields__", "model_fields", "__members__")
UNDONE = "<left undone>"
"""Stands among the caught errors where a catch-all offers no other way to do the work."""
REPORTS = frozenset({"print", "print_exc", "warn", "warning", "error", "exception", "critical"})
EXITS = frozenset({"exit", "_exit", "quit", "fail"})
VERSION_NAME = re.compile(r"_*(version|VERSION)(?i:_info|_tuple)?_*")
PARSER_NAME = re.compile(r"(?i)version|parse")
TESTER_NAME = re.compile(r"(?i)version|available|installed|at_?least|require")
NAME_AND_VERSION = re.compile(r"([\w.-]+)[ <>=!~]\D*\d")
OPERATORS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
OTHER_PART = -1
OWN_VERSION = ("sys.version_info", "sys.version")
PYTHON_VERSION = VersionOf(Member(Imported("sys"), "version_info"))
PYTHON_FLAG = re.compile(r"(?i)_?(?:is_)?py(?:thon)?_?([23])(\w*)")
WHOLE_PARTS = frozenset({"release", "split", "base_version", "public", "parsed_version", "version"})
# A module may be called `version` too, so only these attributes show that it is one.
PARTS = WHOLE_PARTS | {"major", "minor", "micro", "startswith", "partition", "replace"}
PLATFORMS = {"nt": "win", "windows": "win", "java": "java"}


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
    """Whether a handler catches everything, and only reports the error or returns nothing."""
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


def version_in(value: Reference | None) -> VersionOf | None:
    """`value` as some library's version, if that is what it is."""
    value = bare(value)
    if type(value) is Member:
        return VersionOf(value) if VERSION_NAME.fullmatch(value.name) and dotted(value) else None
    if type(value) is Either or type(value) is OneOf:
        # As in a fallback for a release that does not say.
        found = (bare(choice) for choice in value.choices)
        return next(
            filter(None, (version_in(c) for c in found if type(c) in (Member, VersionOf))), None
        )
    return value if type(value) is VersionOf else None


def version_attribute(value: Reference, name: str) -> VersionOf | None:
    """`value.name`, if `value` is a version."""
    version = version_in(value)
    if version is None or (name not in PARTS and (dotted(value) or "").endswith(".version")):
        return None
    return cut(version, None if name in WHOLE_PARTS else 1 if name == "major" else OTHER_PART)


def version_item(version: VersionOf, key: Scalar | None) -> VersionOf:
    """`version[0]` and `version[:2]` keep so many leading numbers."""
    match key:
        case ("int", 0):
            return cut(version, 1)
        case ("slice", int(kept)):
            return cut(version, kept)
    return cut(version, OTHER_PART)


def cut(version: VersionOf, kept: int | None) -> VersionOf:
    """A version, with at most so many leading numbers left."""
    return version if kept is None else VersionOf(version.base, min(kept, version.kept or kept))


def version_test(node: ast.Compare, operands: list[Reference | None]) -> Reference | None:
    """The comparison as a test of a version. Whether it is one may show only after linking."""
    operator = OPERATORS.get(type(node.ops[0])) if len(operands) == 2 else None
    if operator and dotted(operands[0]) == "sys.hexversion":
        number = getattr(node.comparators[0], "value", None)
        parts = number.to_bytes(4)[:3] if type(number) is int and 0 <= number < 1 << 32 else b""
        return VersionTest(PYTHON_VERSION, operator, ".".join(map(str, parts)) or None)
    bounds = [_written_version(side) for side in (node.comparators[0], node.left)]
    versions = [version_in(operand) for operand in operands]
    for at, operand in enumerate(operands):
        if operand is None or (any(versions) and not versions[at]):
            continue
        version = versions[at] or VersionOf(operand)
        if operator and bounds[at]:
            return VersionTest(version, MIRRORED[operator] if at else operator, bounds[at])
        if versions[at] or operator not in ("==", "!=", None) or len(operands) > 2:
            return VersionTest(version, "==", None)
    return None


def python_test(flag: Reference | None) -> Reference | None:
    """The test of Python's version that a library's flag, such as `six.PY2`, stands for."""
    match = PYTHON_FLAG.fullmatch(flag.name) if type(flag) is Member else None
    return match and VersionTest(cut(PYTHON_VERSION, 1), "==", None if match[2] else match[1])


def named_version_test(name: str, node: ast.Call) -> Reference | None:
    """A test such as `is_version("lib", ">=2")`, whose meaning only its function knows."""
    if not (node.args and (first := string_of(node.args[0])) and TESTER_NAME.search(name)):
        return None
    written = " ".join([first, *(ast.unparse(part) for part in (*node.args[1:], *node.keywords))])
    found = NAME_AND_VERSION.match(written)
    return Opaque(Imported(found[1])) if found else None


def platform_test(subject: Reference | None, written: ast.expr) -> Reference | None:
    """The condition that `sys.platform`, or the like, is or starts with what is written."""
    path = dotted(subject.base if type(subject) is Called else subject)
    if path not in ("sys.platform", "os.name", "platform.system") or not (
        text := string_of(written)
    ):
        return None
    return (
        Negation(PlatformTest("win"))
        if text == "posix"
        else PlatformTest(PLATFORMS.get(text.lower(), text.lower()))
    )


def _written_version(node: ast.expr) -> str | None:
    if isinstance(node, ast.Call) and len(node.args) == 1:
        node = node.args[0]
    parts = node.elts if isinstance(node, ast.Tuple | ast.List) else [node]
    values = [str(part.value) for part in parts if isinstance(part, ast.Constant)]
    is_written = values and len(values) == len(parts) and values[0][:1].isdigit()
    return ".".join(values) if is_written else None
