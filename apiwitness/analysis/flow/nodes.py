"""Small questions about syntax trees."""

import ast
from typing import Any

from .references import NOT_LITERAL, Arguments, Method

Function = ast.FunctionDef | ast.AsyncFunctionDef
LONGEST_LITERAL = 200


def last_name(node: ast.AST) -> str:
    return node.attr if type(node) is ast.Attribute else getattr(node, "id", "")


def string_of(node: ast.AST) -> str | None:
    return node.value if type(node) is ast.Constant and type(node.value) is str else None


def _literal(node: ast.expr) -> Any:
    value = node.value if type(node) is ast.Constant else NOT_LITERAL
    # With its type, since 1, 1.0 and True are equal as keys.
    return (
        NOT_LITERAL
        if value is ... or len(str(value)) > LONGEST_LITERAL
        else (type(value).__name__, value)
    )


def arguments_of(node: ast.Call) -> Arguments:
    positional = []
    elided = starred = False
    for argument in node.args:
        elided = elided or (type(argument) is ast.Constant and argument.value is ...)
        starred = starred or type(argument) is ast.Starred
        if not elided and not starred:
            positional.append((last_name(argument).lstrip("_").lower() or None, _literal(argument)))
    keywords = tuple(
        (keyword.arg, _literal(keyword.value)) for keyword in node.keywords if keyword.arg
    )
    return Arguments(
        tuple(positional), keywords, starred or elided, elided or len(keywords) < len(node.keywords)
    )


def method_of(node: Function) -> Method:
    arguments = node.args
    keywords = frozenset(argument.arg for argument in (*arguments.args, *arguments.kwonlyargs))
    positional = len(arguments.posonlyargs) + len(arguments.args) - 1
    return Method(
        node.lineno,
        isinstance(node, ast.AsyncFunctionDef),
        None if arguments.kwarg else keywords,
        None if arguments.vararg else positional,
    )
