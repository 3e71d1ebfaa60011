"""Work out what each expression refers to, noting every use on the way."""

import ast
import builtins
import re
from collections.abc import Callable
from typing import Any

from .conditions import as_condition, compared, negated, version_in, version_part
from .facts import FileFacts, Usage, Use
from .nodes import arguments_of, last_name, quoted_expression, string_of
from .recording import Recorder
from .references import (
    NONE,
    Awaited,
    Called,
    Constant,
    Either,
    InstanceOf,
    Junction,
    Member,
    Opaque,
    Reference,
    Settled,
    Unbound,
    VersionOf,
    bounded,
    dotted,
    settled,
)
from .reflection import BY_NAME, called_by_name
from .scopes import UNSET, merged

BUILTINS = frozenset(dir(builtins))
# These use their argument's value, so a coroutine there is a mistake.
CONSUMERS = frozenset(
    {"print", "len", "str", "int", "float", "bool", "list", "dict", "set", "tuple", "sorted", "sum"}
)


class Expressions(Recorder):
    """Turns expressions into references."""

    def __init__(self, facts: FileFacts, is_example: bool) -> None:
        super().__init__(facts)
        self._is_example = is_example
        self._last_call: tuple[ast.AST, Use] | None = None
        self._handlers: dict[type, Callable[[Any, Usage], Reference | None]] = {
            ast.Name: self._name,
            ast.Attribute: self._attribute,
            ast.Call: self._call,
            ast.Await: self._await,
            ast.Subscript: self._subscript,
            ast.Compare: self._compare,
            ast.BoolOp: self._boolean,
            ast.UnaryOp: self._unary,
            ast.IfExp: self._choice,
            ast.Lambda: self._lambda,
            ast.NamedExpr: self._named,
            **dict.fromkeys(
                (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), self._comprehension
            ),
        }

    def value(self, node: ast.AST, usage: Usage = "passed") -> Reference | None:
        """`usage` is what the surrounding code does with it."""
        kind = type(node)
        if kind is ast.Constant:
            literal = node.value  # type: ignore[attr-defined]
            return NONE if literal is None else Constant(literal) if type(literal) is bool else None
        if handler := self._handlers.get(kind):
            return handler(node, usage)
        inner: Usage = "consumed" if kind is ast.BinOp or kind is ast.FormattedValue else "passed"
        for child in node.__dict__.values():
            if type(child) is list:
                for item in child:
                    if isinstance(item, ast.expr):
                        self.value(item, inner)
            elif isinstance(child, ast.expr):
                self.value(child, inner)
        return None

    def call_at(self, node: ast.AST) -> Use | None:
        """The use that was noted for a call that has just been visited."""
        return self._last_call[1] if self._last_call and self._last_call[0] is node else None

    def assign(self, target: ast.AST, value: Reference | None) -> None:
        """Bind the target of an assignment, loop or `with`."""
        value = bounded(settled(value)) if value else None
        if isinstance(target, ast.Name):
            self.scope.bind(target.id, value)
        elif isinstance(target, ast.Attribute):
            self.assign_attribute(self.value(target.value), target.attr, value)
        elif isinstance(target, ast.Tuple | ast.List):
            # The parts of a version are still that version, if no longer comparable.
            part = VersionOf(version.base, -1) if (version := version_in(value)) else None
            for element in target.elts:
                self.assign(element, part)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, None)
        else:
            self.value(target)

    def annotated(self, node: ast.expr | None, evaluated: bool) -> Reference | None:
        """An instance of the one class that an annotation names, None aside."""
        if node is None:
            return None
        with self.guarded(typing_only=self.guard.typing_only or not evaluated):
            classes = self._classes_in(node)
        return InstanceOf(settled(classes[0])) if len(classes) == 1 and classes[0] else None

    def _classes_in(self, node: ast.expr) -> list[Reference | None]:
        if (text := string_of(node)) is not None:
            inner = quoted_expression(node, text)
            with self.guarded(typing_only=True):
                return self._classes_in(inner) if inner else [None]
        if isinstance(node, ast.BinOp):
            return self._classes_in(node.left) + self._classes_in(node.right)
        if isinstance(node, ast.Subscript) and last_name(node.value) in (
            "Optional",
            "Union",
            "Annotated",
            "Final",
            "ClassVar",
        ):
            parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            return [
                cls
                for part in (parts if last_name(node.value) == "Union" else parts[:1])
                for cls in self._classes_in(part)
            ]
        if isinstance(node, ast.Subscript):
            self.value(node.slice)
            node = node.value
        value = self.value(node)
        return [] if value == NONE else [value]

    def _name(self, node: ast.Name, usage: Usage) -> Reference | None:
        scope = self.scope
        if (
            scope.pending
            and (call := scope.pending.get(node.id))
            and call.usage in ("discarded", "consumed")
        ):
            call.usage = usage
        value = scope.get(node.id)
        if value is not UNSET:
            return value
        if node.id in BUILTINS or not (self.facts.stars or self._is_example):
            return None
        value = Unbound(node.id, tuple(self.facts.stars))
        self.note(value, node)
        return Settled(value)

    def _chain(self, node: ast.expr, usage: Usage = "consumed") -> Reference | None:
        """Follow `a.b.c` without noting each step."""
        if type(node) is not ast.Attribute:
            return self.value(node, usage)
        base = self._chain(node.value)
        if base is None or type(base) is Constant:
            return None
        if type(base) is Opaque:
            return base
        if version := version_in(base):
            return VersionOf(
                version.base,
                {"major": 1, "release": version.kept, "split": version.kept}.get(node.attr, -1),
            )
        return Member(base, node.attr)

    def _attribute(self, node: ast.Attribute, usage: Usage) -> Reference | None:
        reference = self._chain(node)
        if type(reference) is Member:
            self.note(reference, node)
        return reference

    def _call(self, node: ast.Call, usage: Usage) -> Reference | None:
        callee = self._chain(node.func)
        name = last_name(node.func)
        is_builtin = callee is None and type(node.func) is ast.Name and name in BUILTINS
        passed: Usage = "consumed" if is_builtin and name in CONSUMERS else "passed"
        values = [self.value(argument, passed) for argument in node.args]
        for keyword in node.keywords:
            self.value(keyword.value)
        if name == "cast" and node.args and (dotted(callee) or "").startswith("typing"):
            return self.annotated(node.args[0], evaluated=False)
        if is_builtin or name in BY_NAME:
            special = called_by_name(self, name, node, callee, values)
            if special is not UNSET:
                return special
        if callee is None or type(callee) is VersionOf or type(callee) is Opaque:
            return callee or next(filter(None, map(version_in, values)), None)
        if (
            len(values) == 1
            and (version := version_in(values[0]))
            and re.search("(?i)version|parse", name)
        ):
            return version
        if use := self.note(callee, node):
            use.arguments, use.usage = arguments_of(node), usage
            use.line = node.func.end_lineno or node.lineno
            self._last_call = node, use
        return Called(settled(callee))

    def _await(self, node: ast.Await, usage: Usage) -> Reference | None:
        value = self.value(node.value, "awaited")
        return Awaited(value) if value else None

    def _subscript(self, node: ast.Subscript, usage: Usage) -> Reference | None:
        value = self.value(node.value, "consumed")
        self.value(node.slice)
        return version_part(version, node.slice) if (version := version_in(value)) else None

    def _compare(self, node: ast.Compare, usage: Usage) -> Reference | None:
        is_identity = isinstance(node.ops[0], ast.Is | ast.IsNot)
        operands = [
            self.value(operand, "passed" if is_identity else "consumed")
            for operand in (node.left, *node.comparators)
        ]
        return compared(node, operands) if any(operands) else None

    def _boolean(self, node: ast.BoolOp, usage: Usage) -> Reference | None:
        is_and = isinstance(node.op, ast.And)
        values, conditions = [], []
        with self.guarded():
            for operand in node.values:
                values.append(self.value(operand))
                conditions.append(condition := as_condition(values[-1]))
                self.assume(condition if is_and else negated(condition))
        if any(condition and type(condition) is not Settled for condition in conditions):
            return Junction(is_and, tuple(conditions))
        # `given or Default()` is an instance of that class, or of whatever may stand in for it.
        return values[0] if not is_and and type(values[0]) is InstanceOf else None

    def _unary(self, node: ast.UnaryOp, usage: Usage) -> Reference | None:
        condition = as_condition(self.value(node.operand, "consumed"))
        return negated(condition) if isinstance(node.op, ast.Not) else None

    def _choice(self, node: ast.IfExp, usage: Usage) -> Reference | None:
        condition = as_condition(self.value(node.test))
        with self.guarded(condition):
            first = self.value(node.body, usage)
        with self.guarded(negated(condition)):
            second = self.value(node.orelse, usage)
        if condition and first != second:
            return Either(condition, first and settled(first), second and settled(second))
        return merged(first, second)

    def _lambda(self, node: ast.Lambda, usage: Usage) -> None:
        self.scope.begin_branch()
        for argument in ast.walk(node.args):
            if isinstance(argument, ast.arg):
                self.scope.narrow(argument.arg, None)
        self.value(node.body)
        self.scope.end_branch()

    def _named(self, node: ast.NamedExpr, usage: Usage) -> Reference | None:
        value = self.value(node.value)
        self.assign(node.target, value)
        return value

    def _comprehension(self, node: Any, usage: Usage) -> None:
        self.scope.begin_branch()
        with self.guarded():
            for generator in node.generators:
                self.value(generator.iter, "async-iterated" if generator.is_async else "iterated")
                for target in ast.walk(generator.target):
                    if isinstance(target, ast.Name):
                        self.scope.narrow(target.id, None)
                for test in generator.ifs:
                    self.assume(as_condition(self.value(test)))
            for part in (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,):
                self.value(part)
        self.scope.end_branch()
