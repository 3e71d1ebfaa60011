"""Small questions about syntax trees."""

import ast
import inspect
import zlib
from collections import defaultdict
from typing import Any, TypeVar

Data = dict[str, Any]
Function = ast.FunctionDef | ast.AsyncFunctionDef
Node = TypeVar("Node", bound=ast.AST)

OMITTED = "…"
LONGEST_TEXT = 400
LONGEST_STRING = 200
LONGEST_DOCSTRING = 20_000
MOST_LINES = 40
SCOPES = frozenset({ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef})
NOT_NODES = frozenset({"ctx", "op", "ops", "type_comment", "attr", "id", "arg", "level", "kind"})


def _kinds_of(base: type[ast.AST]) -> list[type[ast.AST]]:
    return [base, *(kind for child in base.__subclasses__() for kind in _kinds_of(child))]


# For each kind of node, the fields that may hold others.
FIELDS = {
    kind: tuple(name for name in kind._fields if name not in NOT_NODES)
    for kind in _kinds_of(ast.AST)
}
FIELDS[ast.Constant] = ()
OUTSIDE_SCOPES = {**FIELDS, **dict.fromkeys(SCOPES, ())}


def walk(roots: list[Any], into_scopes: bool = True) -> list[ast.AST]:
    """Every node under the roots, breadth first. Several times as fast as `ast.walk`."""
    nodes: list[ast.AST] = list(roots)
    fields, add = FIELDS if into_scopes else OUTSIDE_SCOPES, nodes.append
    for node in nodes:
        for name in fields[type(node)]:
            child = getattr(node, name)
            if type(child) is list:
                for item in child:
                    if type(item) in fields:
                        add(item)
            elif type(child) in fields:
                add(child)
    return nodes


class NodesByKind:
    """Every node under some roots, so that a question about one kind need not pass the others."""

    def __init__(self, roots: list[Any]) -> None:
        self._nodes: defaultdict[type, list[Any]] = defaultdict(list)
        for node in walk(roots):
            self._nodes[type(node)].append(node)

    def of(self, kind: type[Node]) -> list[Node]:
        """Those of just that kind, breadth first."""
        return self._nodes[kind]


def dotted(node: ast.AST | None) -> str | None:
    """`a.b.c` for a chain of attributes on a name, else None."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute) and (owner := dotted(node.value)):
        return f"{owner}.{node.attr}"
    return None


def last_name(node: ast.AST | None) -> str:
    """`c` for `a.b.c`, `a.b.c(…)` and `a.b.c[…]`."""
    if isinstance(node, ast.Call):
        node = node.func
    if isinstance(node, ast.Subscript):
        node = node.value
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def text_of(node: ast.expr | None) -> str | None:
    """An expression as one line, the same under every Python version."""
    if node is None:
        return None
    if name := dotted(node):
        return name
    if type(node) is ast.Constant and type(node.value) in (bool, type(None)):
        return repr(node.value)
    if len(repr(long := string_of(node) or "")) > LONGEST_STRING:
        # Cut short, with a hash that still tells one text from another.
        return repr(f"{long[:30]}{OMITTED} #{zlib.crc32(long.encode(errors='replace')):08x}")
    if (node.end_lineno or node.lineno) - node.lineno > MOST_LINES:
        return OMITTED
    text = ast.unparse(node)
    # How an f-string is quoted changed in Python 3.12.
    if "{" in text and any(isinstance(part, ast.FormattedValue) for part in walk([node])):
        text = text.replace('"', "'")
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + OMITTED


def annotation_of(node: ast.expr | None) -> str | None:
    """An annotation as one line, without the quotes that postpone it."""
    quoted = string_of(node)
    return " ".join(quoted.split())[:LONGEST_TEXT] if quoted else text_of(node)


def string_of(node: ast.AST | None) -> str | None:
    """The text of a string literal, else None."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def docstring_of(statement: ast.stmt | None) -> str | None:
    """The text of a statement that is only a string, without its indentation."""
    text = string_of(statement.value) if isinstance(statement, ast.Expr) else None
    return inspect.cleandoc(text[:LONGEST_DOCSTRING]).strip() if text else None


def keyword_of(call: ast.Call, name: str) -> ast.expr | None:
    """The argument that a call passes by that keyword."""
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def literal_key(node: ast.AST, name: str) -> str | None:
    """The key that an expression looks up in the dictionary of that name."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.args:
        if dotted(node.func.value) == name and node.func.attr in ("get", "pop", "setdefault"):
            return string_of(node.args[0])
    elif isinstance(node, ast.Subscript) and dotted(node.value) == name:
        return string_of(node.slice)
    elif isinstance(node, ast.Compare) and dotted(node.comparators[0]) == name:
        return string_of(node.left)
    return None


def callee_of(call: ast.Call) -> str | None:
    """The dotted name that is called, with `super.method` for `super().method`."""
    function = call.func
    if isinstance(function, ast.Attribute) and isinstance(function.value, ast.Call):
        return f"super.{function.attr}" if dotted(function.value.func) == "super" else None
    return dotted(function)


def compact(data: Data) -> Data:
    """Leave out what is empty, which is most keys of most definitions."""
    return {key: value for key, value in data.items() if value}
