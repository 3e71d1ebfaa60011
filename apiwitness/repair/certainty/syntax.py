"""What a piece of a release's code may do, judged by its syntax alone."""

import ast
from collections.abc import Callable, Iterator

from ...analysis.flow.nodes import Function, last_name

READERS = frozenset(
    {"format", "join", "strip", "startswith", "endswith", "get", "items", "keys", "values"}
    | {"bool", "callable", "getattr", "hasattr", "isinstance", "len", "repr", "str", "type"}
)
"""Calls that change nothing, which a message may be made with."""
MUTATORS = frozenset({"pop", "popitem", "setdefault", "update", "clear"})
EFFECTS = (
    *(ast.Return, ast.Raise, ast.Assert, ast.Yield, ast.YieldFrom, ast.Await, ast.AugAssign),
    *(ast.Global, ast.Nonlocal, ast.Break, ast.Continue, ast.With, ast.AsyncWith),
)


def has_effect(node: ast.AST, is_warning: Callable[[ast.Call], bool]) -> bool:
    """Whether code may do more than warn, and assign its own variables."""
    if isinstance(node, ast.Call):
        if is_warning(node):
            return False
        if last_name(node.func) not in READERS:
            return True
    is_stored = isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
    if isinstance(node, EFFECTS) or (is_stored and type(node) is not ast.Name):
        return True
    return any(has_effect(child, is_warning) for child in ast.iter_child_nodes(node))


def shape_of(node: ast.AST, is_warning: Callable[[ast.Call], bool]) -> tuple[str, list[str]]:
    """Code without its warnings and with numbers for its names, and those names in order."""
    names: list[str] = []

    def shape(part: object) -> object:
        if (
            isinstance(part, ast.Expr)
            and isinstance(part.value, ast.Call)
            and is_warning(part.value)
        ):
            return None
        if isinstance(part, ast.Name | Function | ast.ClassDef):
            name = part.id if isinstance(part, ast.Name) else part.name
            names.extend([name] * (name not in names))
        if isinstance(part, ast.Name):
            return names.index(part.id)
        if isinstance(part, ast.AST):
            return type(part).__name__, [shape(value) for _, value in ast.iter_fields(part)]
        return list(map(shape, part)) if isinstance(part, list) else repr(part)

    return str(shape(node)), names


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """What is below a node, outside the functions that it defines."""
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, Function | ast.Lambda):
            yield from own_nodes(child)


def gives_nothing(node: Function | ast.Lambda) -> bool:
    """Whether a function surely returns None. One that only raises is there to be overridden."""
    if isinstance(node, ast.Lambda) or node.decorator_list or isinstance(node.body[-1], ast.Raise):
        return False
    return not any(isinstance(part, ast.Return) and part.value for part in own_nodes(node))


def jumps(loop: ast.For) -> bool:
    """Whether a loop may leave a turn early."""
    return any(isinstance(part, ast.Break | ast.Continue) for part in ast.walk(loop))


def mutates(node: ast.AST) -> bool:
    """Whether code changes an object, or a variable that is not its own."""
    return any(
        isinstance(part, ast.Global | ast.Nonlocal)
        or (isinstance(part, ast.Call) and last_name(part.func) in MUTATORS)
        or (isinstance(part, ast.Attribute | ast.Subscript) and type(part.ctx) is not ast.Load)
        for part in ast.walk(node)
    )
