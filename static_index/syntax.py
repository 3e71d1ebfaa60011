"""Small questions about syntax trees."""

import ast
import inspect
import zlib
from collections import defaultdict
from typing import Any, TypeVar, get_args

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
OUTSIDE_BODIES = {
    **FIELDS,
    **{kind: tuple(n for n in FIELDS[kind] if n != "body") for kind in get_args(Function)},
}


def walk(roots: list[Any], into_scopes: bool = True) -> list[ast.AST]:
    """Every node under the roots, breadth first. Several times as fast as `ast.walk`."""
    return _walk(roots, FIELDS if into_scopes else OUTSIDE_SCOPES)


def body_nodes(function: Function, into_scopes: bool = True) -> list[ast.AST]:
    """As `walk` of a function's body, which is walked once however often it is asked for."""
    kept = vars(function)
    if "walked" not in kept:
        own = walk(function.body, into_scopes=False)
        kept["walked"] = own, own if SCOPES.isdisjoint(map(type, own)) else walk(function.body)
    nodes: list[ast.AST] = kept["walked"][into_scopes]
    return nodes


def _walk(roots: list[Any], fields: dict[Any, tuple[str, ...]]) -> list[ast.AST]:
    nodes: list[ast.AST] = list(roots)
    add = nodes.append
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
        outer, by_kind = _walk(roots, OUTSIDE_BODIES), self._nodes
        for nodes in (outer, *(body_nodes(node) for node in outer if isinstance(node, Function))):
            for node in nodes:
                by_kind[type(node)].append(node)

    def of(self, kind: type[Node]) -> list[Node]:
        """Those of just that kind, in no order."""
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
    text = _plain_text(node) or ast.unparse(node)
    # How an f-string is quoted changed in Python 3.12.
    if "{" in text and any(isinstance(part, ast.FormattedValue) for part in walk([node])):
        text = text.replace('"', "'")
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + OMITTED


def _plain_text(node: ast.expr) -> str | None:
    """What `ast.unparse` gives for the usual annotations and defaults, several times as fast."""
    match node:
        case ast.Name() | ast.Attribute():
            return dotted(node)
        case ast.Constant(value=value, kind=None):
            is_word = type(value) is str and value.isascii() and value.isidentifier()
            return repr(value) if is_word or value is None or type(value) in (bool, int) else None
        case ast.BinOp(op=ast.BitOr()) if type(node.right) is not ast.BinOp:
            return _joined(" | ", [node.left, node.right])
        case ast.List(elts=[_, *_]):
            return (inside := _joined(", ", node.elts)) and f"[{inside}]"
        case ast.Subscript(slice=index) if owner := dotted(node.value):
            parts = index.elts if type(index) is ast.Tuple and index.elts[1:] else [index]
            return (inside := _joined(", ", parts)) and f"{owner}[{inside}]"
    return None


def _joined(separator: str, nodes: list[ast.expr]) -> str | None:
    parts = list(filter(None, map(_plain_text, nodes)))
    return separator.join(parts) if len(parts) == len(nodes) else None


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
