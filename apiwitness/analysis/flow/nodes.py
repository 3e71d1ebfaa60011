"""Small questions about syntax trees."""

import ast
from collections.abc import Set

from ..reading.spans import extent_of
from ..reading.syntax import parse
from .references import Arguments, Method, Scalar

Function = ast.FunctionDef | ast.AsyncFunctionDef
LONGEST_LITERAL = 200


def last_name(node: ast.AST) -> str:
    """The name that a variable or a dotted path ends in; empty for anything else."""
    return node.attr if type(node) is ast.Attribute else getattr(node, "id", "")


def first_line(statement: ast.stmt) -> int:
    """Where a statement starts, which is at its first decorator if it has one."""
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))


def is_one_of(node: ast.AST, variables: Set[str]) -> bool:
    """Whether it is one of these variables."""
    return type(node) is ast.Name and node.id in variables


def string_of(node: ast.AST) -> str | None:
    """The text of a string literal."""
    return node.value if type(node) is ast.Constant and type(node.value) is str else None


def literal_of(node: ast.expr | None) -> Scalar | None:
    """The value of a short literal."""
    if type(node) is not ast.Constant or node.value is ...:
        return None
    value = node.value
    is_long = (
        value.bit_length() > 3 * LONGEST_LITERAL
        if type(value) is int
        else len(str(value)) > LONGEST_LITERAL
    )
    return None if is_long else (type(value).__name__, value)


def key_of(index: ast.expr) -> Scalar | None:
    """A subscript's key, if it is a literal or a slice from the start up to one."""
    if type(index) is ast.Slice and index.lower is None and (upper := literal_of(index.upper)):
        return "slice", upper[1]
    return literal_of(index)


def arguments_of(node: ast.Call) -> Arguments:
    """What a call passes. In an example, `...` stands for more arguments."""
    positional = []
    elided = starred = False
    for argument in node.args:
        elided = elided or (type(argument) is ast.Constant and argument.value is ...)
        starred = starred or type(argument) is ast.Starred
        if not elided and not starred:
            positional.append(
                (last_name(argument).lstrip("_").lower() or None, literal_of(argument))
            )
    keywords = tuple(
        (keyword.arg, literal_of(keyword.value)) for keyword in node.keywords if keyword.arg
    )
    return Arguments(
        tuple(positional), keywords, starred or elided, elided or len(keywords) < len(node.keywords)
    )


def method_of(node: Function) -> Method:
    """The calls that a method's definition can take."""
    arguments = node.args
    keywords = frozenset(argument.arg for argument in (*arguments.args, *arguments.kwonlyargs))
    positional = len(arguments.posonlyargs) + len(arguments.args) - 1
    return Method(
        node.lineno,
        isinstance(node, ast.AsyncFunctionDef),
        None if arguments.kwarg else keywords,
        None if arguments.vararg else positional,
    )


def quoted_expression(node: ast.expr, text: str) -> ast.expr | None:
    """The expression in a string annotation, placed where it stands in the file.

    Where escapes or line breaks hide that, each part is given the place of the whole string.
    """
    try:
        (statement,) = parse(text.strip()).body
    except (SyntaxError, ValueError):
        return None
    if not isinstance(statement, ast.Expr):
        return None
    first, start, last, end = extent_of(node)
    is_plain = first == last and end - start == len(text.encode(errors="replace")) + 2
    shift = start + 1 + len(text) - len(text.lstrip())
    for part in ast.walk(statement):
        if isinstance(part, ast.expr | ast.keyword):
            part.lineno, part.end_lineno = first, last
            columns = part.col_offset + shift, (part.end_col_offset or 0) + shift
            part.col_offset, part.end_col_offset = columns if is_plain else (start, end)
    return statement.value
