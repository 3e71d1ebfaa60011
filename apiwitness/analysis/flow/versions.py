"""Recognise a library's version as code takes it apart, and the tests that are made of it."""

import ast
import re

from .nodes import string_of
from .references import (
    Called,
    Either,
    Imported,
    Member,
    Negation,
    OneOf,
    Opaque,
    PlatformTest,
    Reference,
    Scalar,
    VersionOf,
    VersionTest,
    bare,
    dotted,
)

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
