"""Describe one `def`."""

import ast
from typing import NamedTuple

from .forwarding import delegation_of, keyword_moves, read_keyword_use
from .notices import (
    Variables,
    body_notices,
    decorator_notices,
    deprecated_parameters,
    deprecation_of,
    warning_of,
)
from .syntax import (
    OMITTED,
    Data,
    Function,
    annotation_of,
    body_nodes,
    compact,
    docstring_of,
    dotted,
    last_name,
    string_of,
    text_of,
)

MAKES_AWAITABLE = frozenset(
    {"create_task", "ensure_future", "run_in_executor", "to_thread", "gather", "wait_for"}
)

# These errors mark what a subclass must supply, or end an iteration or the program.
ORDINARY = frozenset(
    {"NotImplementedError", "NotImplemented", "StopIteration", "StopAsyncIteration", "SystemExit"}
)
PREPARATIONS = (ast.Expr, ast.Assign, ast.Import, ast.ImportFrom)
# It may never come back from one of these.
PAUSES = (ast.Await, ast.Yield, ast.YieldFrom)
LONGEST_MESSAGE = 400


class Surroundings(NamedTuple):
    """What a definition's summary needs of the rest of its file."""

    coroutines: set[str]
    """The names of the `async def`s."""
    variables: Variables
    """What the top level assigns."""


def describe_function(node: Function, in_class: bool, file: Surroundings) -> Data:
    """A function's summary."""
    coroutines, variables = file
    decorators = [last_name(decorator) for decorator in node.decorator_list]
    own_nodes = body_nodes(node, into_scopes=False)
    returned = [inner.value for inner in own_nodes if type(inner) is ast.Return]
    doc = docstring_of(node.body[0])
    parameters = _parameters(node)
    warns = warning_of(node.body)
    return compact(
        {
            "kind": "function",
            "name": node.name,
            "line": node.lineno,
            "first_line": min([node.lineno, *(item.lineno for item in node.decorator_list)]),
            "doc": doc,
            "decorators": [name for name in decorators if name != "overload"],
            "overload": "overload" in decorators,
            "parameters": parameters,
            "annotation": annotation_of(node.returns),
            "call": _call_style(node, own_nodes),
            "made_by": _common_result(returned, in_class),
            "returns_awaitable": any(
                isinstance(value, ast.Call)
                and (last_name(value) in coroutines or last_name(value) in MAKES_AWAITABLE)
                for value in returned
            ),
            "keywords": read_keyword_use(node, returned),
            "raises": only_raises(node.body),
            "warns": warns,
            "deprecated": deprecation_of(node, doc) or warns,
            "notices": [*decorator_notices(node, variables), *body_notices(node, variables)],
            "delegation": delegation_of(node, variables),
            "keyword_moves": keyword_moves(node),
        }
    )


def _parameters(node: Function) -> list[Data]:
    arguments = node.args
    positional = [
        *((argument, "positional_only") for argument in arguments.posonlyargs),
        *((argument, "positional_or_keyword") for argument in arguments.args),
    ]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    rows = [(*pair, default) for pair, default in zip(positional, defaults, strict=True)]
    if arguments.vararg:
        rows.append((arguments.vararg, "var_positional", None))
    for argument, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        rows.append((argument, "keyword_only", default))
    if arguments.kwarg:
        rows.append((arguments.kwarg, "var_keyword", None))
    deprecated = deprecated_parameters(node)
    return [
        compact(
            {
                "name": argument.arg,
                "kind": kind,
                "required": default is None and not kind.startswith("var_"),
                "default": text_of(default),
                "annotation": annotation_of(argument.annotation),
                "deprecated": default is not None and deprecated.get(argument.arg),
            }
        )
        for argument, kind, default in rows
    ]


def _call_style(node: Function, own_nodes: list[ast.AST]) -> str:
    yields = not {ast.Yield, ast.YieldFrom}.isdisjoint(map(type, own_nodes))
    if isinstance(node, ast.AsyncFunctionDef):
        return "async-generator" if yields else "coroutine"
    return "generator" if yields else "plain"


def _common_result(returned: list[ast.expr | None], in_class: bool) -> str | None:
    """The class that every `return` builds, with `Self` for `self` and `cls(…)`."""

    def result(value: ast.expr | None) -> str | None:
        name = dotted(value.func) if isinstance(value, ast.Call) else None
        return "Self" if in_class and (name == "cls" or dotted(value) == "self") else name

    results = {result(value) for value in returned}
    return results.pop() if len(results) == 1 else None


def only_raises(body: list[ast.stmt]) -> str | None:
    """The error, as `Type: message`, with which a function's body always ends."""
    *before, last = body
    if not isinstance(last, ast.Raise) or not all(isinstance(s, PREPARATIONS) for s in before):
        return None
    if any(isinstance(getattr(statement, "value", None), PAUSES) for statement in before):
        return None
    kind = last_name(last.exc)
    if not kind[:1].isupper() or kind in ORDINARY:
        return None
    argument = next(iter(getattr(last.exc, "args", ())), None)
    variables = {dotted(s.targets[0]): s.value for s in before if isinstance(s, ast.Assign)}
    message = variables.get(dotted(argument) or "", argument)
    parts = message.values if isinstance(message, ast.JoinedStr) else [message]
    text = " ".join("".join(string_of(part) or OMITTED for part in parts).split())
    return f"{kind}: {text[:LONGEST_MESSAGE]}" if text != OMITTED else kind
