"""Work out what a default comes to, following named constants, without running anything."""

import ast
import functools
import operator
from collections.abc import Callable
from typing import Any

from .namespaces import Namespaces
from .syntax import Data, dotted, text_of

DEEPEST = 12
LONGEST_VALUE = 200
OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.BitOr: operator.or_,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
}
EMPTY = {"list": [], "dict": {}, "tuple": (), "set": set(), "frozenset": set(), "str": ""}


@functools.lru_cache(maxsize=20_000)
def parse_expression(text: str) -> ast.expr | None:
    """An expression's tree, or None if it does not parse."""
    try:
        return ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        return None


class Constants:
    """Evaluates defaults across a release's modules."""

    def __init__(self, namespaces: Namespaces) -> None:
        self._namespaces = namespaces

    def describe(self, text: str, module: str, scope: Data | None) -> Data:
        """Give the `value` of a constant, else the `formula` that a named default stands for."""
        node = parse_expression(text)
        if node is None:
            return {}
        try:
            value = _spell(self._evaluate(node, module, scope, DEEPEST))
        except (ValueError, TypeError, ArithmeticError):
            definition = self._definition(node, module, scope)
            return {"formula": text_of(definition[0])} if definition else {}
        return {"value": value} if len(value) <= LONGEST_VALUE else {}

    def _definition(
        self, node: ast.expr, module: str, scope: Data | None
    ) -> tuple[ast.expr, str, Data | None] | None:
        name = dotted(node)
        targets = self._namespaces.resolve(module, name, scope) if name else []
        targets = [target for target in targets if target.when != "stub"]
        if len(targets) != 1 or (definition := targets[0].definition) is None:
            return None
        value = parse_expression(definition["default"]) if "default" in definition else None
        is_member = scope is not None and name in scope.get("members", {})
        if definition.get("owner_bases") and not is_member:
            return None  # it may be an enum's member, which is not the value assigned to it
        if value is None or (is_member and dotted(value) == name):
            return (value, module, None) if value else None
        return value, targets[0].name, scope if is_member else None

    def _evaluate(self, node: ast.expr, module: str, scope: Data | None, depth: int) -> Any:
        def inner(part: ast.expr | None) -> Any:
            if part is None or depth == 0:
                raise ValueError("not a constant")
            return self._evaluate(part, module, scope, depth - 1)

        if isinstance(node, ast.Constant) and node.value is not ...:
            return node.value
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            return -inner(node.operand)
        if isinstance(node, ast.BinOp) and type(node.op) in OPERATORS:
            return _apply(node.op, inner(node.left), inner(node.right))
        if isinstance(node, ast.Tuple | ast.List | ast.Set):
            kind = {ast.Tuple: tuple, ast.List: list, ast.Set: set}[type(node)]
            return _small(kind(map(inner, node.elts)))
        if isinstance(node, ast.Dict):
            return _small(dict(zip(map(inner, node.keys), map(inner, node.values), strict=True)))
        if isinstance(node, ast.Call) and not node.args and not node.keywords:
            name = dotted(node.func)
            if name in EMPTY:
                return EMPTY[name]
        if depth and (definition := self._definition(node, module, scope)):
            return self._evaluate(*definition, depth - 1)
        raise ValueError("not a constant")


def _apply(operation: ast.operator, left: Any, right: Any) -> Any:
    numbers = isinstance(left, int | float) and isinstance(right, int | float)
    grows_fast = isinstance(operation, ast.Pow | ast.LShift)
    if (not numbers and not isinstance(operation, ast.Add)) or (grows_fast and abs(right) > 128):
        raise ValueError("too costly to work out")
    return _small(OPERATORS[type(operation)](left, right))


def _small(value: Any) -> Any:
    if len(repr(value)) > LONGEST_VALUE:
        raise ValueError("too large to keep")
    return value


def _spell(value: Any) -> str:
    """As `repr`, with sets and dictionaries in a fixed order."""
    if isinstance(value, dict):
        return "{" + ", ".join(sorted(f"{_spell(k)}: {_spell(v)}" for k, v in value.items())) + "}"
    if isinstance(value, set) and value:
        return "{" + ", ".join(sorted(map(_spell, value))) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_spell, value)) + "]"
    if isinstance(value, tuple) and len(value) > 1:
        return "(" + ", ".join(map(_spell, value)) + ")"
    return repr(value)
