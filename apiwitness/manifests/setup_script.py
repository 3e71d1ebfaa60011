"""Work out the arguments of `setup()` in a setup.py, without running any of it."""

import ast
import contextlib
import operator
import os
import platform
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

LONGEST_VALUE = 100_000
COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, whole: item in whole,
    ast.NotIn: lambda item, whole: item not in whole,
}
TEXT_METHODS = ("split", "splitlines", "strip", "lower", "startswith")


@dataclass(frozen=True, eq=False)
class Computed:
    """A value that only running the script would give."""

    line: int
    texts: tuple[str, ...] = ()
    """The string literals that lead to it, which may name a requirements file."""


def setup_arguments(source: str, python: str = platform.python_version()) -> dict[Any, Any] | None:
    """The keywords of the call, or None if there is none. What is not known is `Computed`."""
    with warnings.catch_warnings(action="ignore"):  # old scripts are full of invalid escapes
        tree = ast.parse(source)
    script = _Script(python)
    script.run(tree.body)
    return script.arguments


class _Script:
    """The values of a script's variables, as far as literals and plain operations decide them."""

    def __init__(self, python: str) -> None:
        version = [int(part) for part in python.split(".") if part.isdigit()]
        self.values: dict[str, Any] = {
            "__name__": "__main__",
            "sys.version_info": version,
            "sys.version_info.major": version[0],
            "sys.version_info.minor": version[1],
            "sys.platform": sys.platform,
            "os.name": os.name,
            "platform.system()": platform.system(),
        }
        self.leads: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self.arguments: dict[Any, Any] | None = None

    def run(self, body: list[ast.stmt]) -> None:
        for statement in body:
            match statement:
                case ast.Assign([*_, target], value) | ast.AnnAssign(
                    target, _, ast.expr() as value
                ):
                    self._assign(target, self._value(value), statement)
                case ast.AugAssign(target, ast.Add(), value):
                    total = ast.copy_location(ast.BinOp(target, ast.Add(), value), statement)
                    self._assign(target, self._value(total), statement)
                case ast.Expr(value) | ast.Return(ast.expr() as value):
                    self._value(value)
                case ast.If(test) if not isinstance(known := self._value(test), Computed):
                    self.run(statement.body if known else statement.orelse)
                case ast.With(items):
                    for item in items:
                        if item.optional_vars:
                            opened = self._computed(item.context_expr)
                            self._assign(item.optional_vars, opened, statement)
                    self.run(statement.body)
                case ast.Try():
                    self.run([*statement.body, *statement.orelse, *statement.finalbody])
                case ast.FunctionDef(name) if not _has_setup(statement):
                    self.leads[name] = dict.fromkeys(self._computed(statement).texts)
                case ast.FunctionDef() | ast.If() if _has_setup(statement):
                    self.run([*statement.body, *getattr(statement, "orelse", ())])
                case ast.If() | ast.For() | ast.While():
                    self._blur(statement)

    def _assign(self, target: ast.expr, value: Any, statement: ast.stmt) -> None:
        match target:
            case ast.Name(name):
                self.values[name] = value
                texts = (value,) if isinstance(value, str) else getattr(value, "texts", ())
                self.leads[name] = dict.fromkeys(texts)
            case ast.Subscript(holder, key) if isinstance(table := self._value(holder), dict):
                with contextlib.suppress(TypeError):
                    table[self._value(key)] = value
            case ast.Tuple(parts):
                for part in parts:
                    self._assign(part, self._computed(statement), statement)

    def _blur(self, statement: ast.stmt) -> None:
        """What a loop or an undecided branch may change keeps its known part, and gains a doubt."""
        doubt = self._computed(statement)
        for changed in _changed(statement):
            value = self._value(changed)
            if isinstance(value, list):
                value += [] if doubt in value[-1:] else [doubt]
            elif isinstance(value, dict):
                value[doubt] = doubt
            else:
                self._assign(changed, doubt, statement)

    def _computed(self, node: ast.expr | ast.stmt) -> Computed:
        texts: dict[str, None] = {}
        for part in ast.walk(node):
            if isinstance(part, ast.Constant) and isinstance(part.value, str):
                texts[part.value] = None
            elif isinstance(part, ast.Name):
                texts |= self.leads.get(part.id, {})
        return Computed(node.lineno, tuple(texts)[:100])

    def _value(self, node: ast.expr) -> Any:
        with contextlib.suppress(LookupError, TypeError, ValueError):
            value = self._evaluated(node)
            if not isinstance(value, list | str) or len(value) <= LONGEST_VALUE:
                return value
        return self._computed(node)

    def _known(self, node: ast.expr | None) -> Any:
        if isinstance(value := node and self._value(node), Computed):
            raise ValueError
        return value

    def _items(self, node: ast.expr) -> list[Any]:
        return [value] if isinstance(value := self._value(node), Computed) else list(value)

    def _table(self, pairs: Iterator[tuple[Any, ast.expr]]) -> dict[Any, Any]:
        """A key of None stands for `**`."""
        table: dict[Any, Any] = {}
        for key, node in pairs:
            value = self._value(node)
            spread = value if isinstance(value, dict) and key is None else None
            table |= spread if spread is not None else {value if key is None else key: value}
        return table

    def _evaluated(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self.values[name]
            case ast.Attribute():
                return self.values[ast.unparse(node)]
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
                return [
                    item
                    for p in parts
                    for item in (
                        self._items(p.value) if isinstance(p, ast.Starred) else [self._value(p)]
                    )
                ]
            case ast.Dict(keys, values):
                return self._table(zip((k and self._value(k) for k in keys), values, strict=True))
            case ast.BinOp(left, ast.Add(), right):
                sides = [self._value(left), self._value(right)]
                if any(isinstance(side, list) for side in sides):
                    sides = [[side] if isinstance(side, Computed) else side for side in sides]
                return sides[0] + sides[1]
            case ast.JoinedStr(parts):
                return "".join(self._known(part) for part in parts)
            case ast.FormattedValue(value, -1, None):
                return self._known(value)
            case ast.Subscript(holder, ast.Slice(lower, upper, None)):
                return self._known(holder)[self._known(lower) : self._known(upper)]
            case ast.Subscript(holder, key):
                return self._known(holder)[self._known(key)]
            case ast.Compare(left, [comparison], [right]):
                return COMPARISONS[type(comparison)](self._known(left), self._known(right))
            case ast.UnaryOp(ast.Not(), operand):
                return not self._known(operand)
            case ast.BoolOp(joiner, parts):
                deciding = (p for p in parts if bool(self._known(p)) == isinstance(joiner, ast.Or))
                return self._known(next(deciding, parts[-1]))
            case ast.IfExp(test, one, other):
                return self._value(one if self._known(test) else other)
            case ast.Call():
                return self._called(node)
        raise ValueError

    def _called(self, call: ast.Call) -> Any:
        keywords = ((keyword.arg, keyword.value) for keyword in call.keywords)
        if _is_setup(call):
            self.arguments = self._table(keywords)
            return None
        match call.func, call.args:
            case ast.Name("dict"), [] | [_]:
                return self._table(iter([*((None, base) for base in call.args), *keywords]))
            case ast.Name("list" | "tuple" | "set" | "sorted"), [whole]:
                return self._items(whole)
            case ast.Attribute(holder, method), arguments:
                match self._value(holder), method, arguments:
                    case list() as items, "append", [item]:
                        return items.append(self._value(item))
                    case list() as items, "extend", [more] if len(items) < LONGEST_VALUE:
                        return items.extend(self._items(more))
                    case list() as items, "insert" | "remove" | "pop", _:
                        return items.append(self._computed(call))
                    case dict() as table, "update", [] | [_]:
                        pairs = [*((None, base) for base in arguments), *keywords]
                        return table.update(self._table(iter(pairs)))
                    case str() as text, _, _ if method in TEXT_METHODS:
                        return getattr(text, method)(*map(self._known, arguments))
        return self.values[ast.unparse(call)]


def _is_setup(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Name("setup") | ast.Attribute(ast.Name() | ast.Attribute(), "setup")):
            return bool(node.keywords) or not node.args
    return False


def _has_setup(statement: ast.stmt) -> bool:
    return any(map(_is_setup, ast.walk(statement)))


def _changed(statement: ast.stmt) -> Iterator[ast.expr]:
    """The variables and entries that a statement assigns to, or adds to."""
    for node in ast.walk(statement):
        match node:
            case ast.Name(_, ast.Store()) | ast.Subscript(_, ast.Constant(), ast.Store()):
                yield node
            case ast.Subscript(holder, _, ast.Store()):
                yield holder
            case ast.Call(ast.Attribute(holder, "append" | "extend" | "update" | "insert")):
                yield holder
