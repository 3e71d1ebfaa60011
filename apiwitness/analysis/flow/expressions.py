"""Work out what each expression refers to, noting every use on the way."""

import ast
from collections.abc import Callable
from typing import Any

from .calls import BUILTINS, CallWalker, made_from
from .conditions import (
    PARSER_NAME,
    as_condition,
    compared,
    negated,
    version_attribute,
    version_in,
    version_item,
)
from .nodes import key_of, last_name, literal_of, quoted_expression, string_of
from .recording import UNSET, FileFacts, Usage, is_traceable, merged
from .references import (
    ITERATED,
    NONE,
    Awaited,
    Called,
    Condition,
    Constant,
    Container,
    Either,
    InstanceOf,
    Item,
    Junction,
    Lost,
    Member,
    Opaque,
    Reference,
    Scalar,
    Settled,
    Unbound,
    UserFunction,
    VersionOf,
    bounded,
    one_of,
    settled,
)

WRAPPERS = ("Optional", "Union", "Annotated", "Final", "ClassVar")
MOST_ITEMS = 100


class Expressions(CallWalker):
    """Turns expressions into references."""

    def __init__(self, facts: FileFacts, is_example: bool) -> None:
        super().__init__(facts)
        self._is_example = is_example
        self._shared: set[str] = set()
        """The variables that functions assign through `global` or `nonlocal`."""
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
            ast.Dict: self._mapping,
            **dict.fromkeys((ast.Tuple, ast.List, ast.Set), self._sequence),
            **dict.fromkeys((ast.Yield, ast.YieldFrom), self._yield),
            ast.Lambda: self._lambda,
            ast.NamedExpr: self._named,
            **dict.fromkeys(
                (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), self._comprehension
            ),
        }

    def value(self, node: ast.AST, usage: Usage = "passed") -> Reference | None:
        """What an expression refers to. `usage` is what the surrounding code does with it."""
        kind = type(node)
        if kind is ast.Constant:
            literal = node.value  # type: ignore[attr-defined]
            return NONE if literal is None else Constant(literal) if type(literal) is bool else None
        if handler := self._handlers.get(kind):
            return handler(node, usage)
        inner: Usage = "consumed" if kind is ast.BinOp or kind is ast.FormattedValue else "passed"
        found = []
        for name in node._fields or vars(node):  # newer syntax has no list of fields
            child = getattr(node, name, None)
            if isinstance(child, ast.expr):
                found.append(self.value(child, inner))
            elif type(child) is list:
                found += [self.value(item, inner) for item in child if isinstance(item, ast.expr)]
        return made_from(found) if kind is not ast.JoinedStr and any(found) else None

    def assign(
        self, target: ast.expr, value: Reference | None, statement: ast.stmt | None = None
    ) -> None:
        """Bind the target of a `with`, or of an assignment `statement`."""
        value = bounded(settled(value)) if value else None
        if isinstance(target, ast.Name):
            self.scope.bind(target.id, value)
            if target.id in self._shared:
                self.lose(value, target)
        elif isinstance(target, ast.Attribute):
            owner = self.value(target.value)
            is_own = self.assign_attribute(owner, target.attr, value, statement or target)
            if owner is None:
                self.lose(value, target)
            elif not is_own:
                self.facts.assignments.append(self.use_at(Member(owner, target.attr), target))
        elif isinstance(target, ast.Tuple | ast.List):
            is_plain = not any(isinstance(element, ast.Starred) for element in target.elts)
            for at, element in enumerate(target.elts):
                part = value and _item_of(value, ("int", at) if is_plain else None)
                self.assign(element, part, statement)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, value and Lost(value))
        elif isinstance(target, ast.Subscript):
            self.open_namespace(self.value(target.value, "consumed"))
            self.value(target.slice)
            self.lose(value, target)

    def assign_items(self, target: ast.expr, source: Reference | None) -> None:
        """Bind the target of a loop over `source`."""
        self.scope.looped.update(node.id for node in ast.walk(target) if type(node) is ast.Name)
        self.assign(target, source and _item_of(source, ITERATED))

    def annotated(self, node: ast.expr | None, evaluated: bool) -> Reference | None:
        """An instance of what an annotation names, or of the classes in `isinstance`."""
        if node is None:
            return None
        with self.guarded(typing_only=self.guard.typing_only or not evaluated):
            return one_of(self._instances(node))

    def _instances(self, node: ast.expr) -> list[Reference | None]:
        if (text := string_of(node)) is not None:
            inner = quoted_expression(node, text)
            with self.guarded(typing_only=True):
                return self._instances(inner) if inner else [None]
        if isinstance(node, ast.BinOp):
            return self._instances(node.left) + self._instances(node.right)
        if isinstance(node, ast.Tuple):
            return [instance for part in node.elts for instance in self._instances(part)]
        if not isinstance(node, ast.Subscript):
            cls = self.value(node)
            return [] if cls == NONE else [cls and InstanceOf(settled(cls))]
        name = last_name(node.value)
        if name in WRAPPERS:
            parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            return [
                i for part in parts[: None if name == "Union" else 1] for i in self._instances(part)
            ]
        inside, generic = self.value(node.slice), self.value(node.value)
        if is_traceable(generic):
            return [InstanceOf(settled(generic))]
        # `list[Agent]` and its like hold the library's values, in a way that is not followed.
        return [
            Container(((None, Lost(settled(inside))),), False) if is_traceable(inside) else None
        ]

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
            if type(value) is UserFunction and usage != "consumed":
                self.note(value, node)  # whoever gets it may call it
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
            self.note_untyped(node.attr, node)
            return None
        if type(base) is Opaque:
            return base
        if node.attr in ("__code__", "__signature__"):
            return Opaque(base)
        if node.attr in ("update", "setdefault"):
            self.open_namespace(base)
        if version := version_attribute(base, node.attr):
            if type(base) is Member:
                self.note(base, node.value)
            return version
        return Member(base, node.attr)

    def _attribute(self, node: ast.Attribute, usage: Usage) -> Reference | None:
        reference = self._chain(node)
        if type(reference) is Member:
            self.note(reference, node)
        return reference

    def _await(self, node: ast.Await, usage: Usage) -> Reference | None:
        value = self.value(node.value, "awaited")
        return Awaited(value) if value else None

    def _yield(self, node: ast.Yield | ast.YieldFrom, usage: Usage) -> None:
        if node.value:
            self.lose(self.value(node.value), node)

    def _subscript(self, node: ast.Subscript, usage: Usage) -> Reference | None:
        value = self.value(node.value, "consumed")
        self.value(node.slice)
        return _item_of(value, key_of(node.slice)) if value else None

    def _sequence(self, node: ast.Tuple | ast.List | ast.Set, usage: Usage) -> Reference | None:
        values = [self.value(element) for element in node.elts]
        if not any(values):
            return None
        if (major := version_in(values[0])) and major.kept == 1 and all(map(version_in, values)):
            return VersionOf(major.base, len(values))  # `(major, minor)`
        is_plain = not any(isinstance(element, ast.Starred) for element in node.elts)
        return _container_of(
            [("int", at) if is_plain else None for at in range(len(values))], values, False
        )

    def _mapping(self, node: ast.Dict, usage: Usage) -> Reference | None:
        for key in filter(None, node.keys):
            self.value(key)
        values = [self.value(value) for value in node.values]
        return (
            _container_of(list(map(literal_of, node.keys)), values, True) if any(values) else None
        )

    def _compare(self, node: ast.Compare, usage: Usage) -> Reference | None:
        is_identity = isinstance(node.ops[0], ast.Is | ast.IsNot)
        operands = [
            self.value(operand, "passed" if is_identity else "consumed")
            for operand in (node.left, *node.comparators)
        ]
        if not any(operands):
            return None
        for at, operand in enumerate((node.left, *node.comparators)):
            # What is parsed may be a version that another of the user's modules holds.
            if (
                type(operands[at]) is Called
                and type(operand) is ast.Call
                and len(operand.args) == 1
                and PARSER_NAME.search(last_name(operand.func))
            ):
                with self.looking_again():
                    operands[at] = self.value(operand.args[0])
        return compared(node, operands, self.scope.looped)

    def _boolean(self, node: ast.BoolOp, usage: Usage) -> Reference | None:
        is_and = isinstance(node.op, ast.And)
        values, conditions = [], []
        with self.guarded():
            for operand in node.values:
                values.append(self.value(operand))
                conditions.append(condition := as_condition(values[-1]))
                self.assume(condition if is_and else negated(condition))
        is_test = is_and or any(isinstance(value, Condition) for value in values)
        if not is_test and any(isinstance(value, Called | InstanceOf) for value in values):
            return one_of(value and settled(value) for value in values)  # `given or Default()`
        return Junction(is_and, tuple(conditions)) if any(conditions) else None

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
        return merged(first and settled(first), second and settled(second))

    def _lambda(self, node: ast.Lambda, usage: Usage) -> None:
        self.scope.begin_branch()
        for argument in ast.walk(node.args):
            if isinstance(argument, ast.arg):
                self.scope.narrow(argument.arg, None)
        with self.guarded(is_deferred=True):
            self.lose(self.value(node.body), node)
        self.scope.end_branch()

    def _named(self, node: ast.NamedExpr, usage: Usage) -> Reference | None:
        value = self.value(node.value)
        self.assign(node.target, value)
        return value

    def _comprehension(self, node: Any, usage: Usage) -> Reference | None:
        self.scope.begin_branch()
        lasting, self.scope.lasting = self.scope.lasting, {}
        version = None
        with self.guarded():
            for generator in node.generators:
                source = self.value(
                    generator.iter, "async-iterated" if generator.is_async else "iterated"
                )
                version = version or version_in(source)
                self.assign_items(generator.target, source)
                for test in generator.ifs:
                    self.assume(as_condition(self.value(test)))
            if is_mapping := isinstance(node, ast.DictComp):
                self.value(node.key)
            value = self.value(node.value if is_mapping else node.elt)
        self.scope.lasting = lasting
        self.scope.end_branch()
        return version or _container_of([None], [value], is_mapping)


def _item_of(value: Reference, key: Scalar | None) -> Reference | None:
    """What a subscript, an unpacking or a loop takes out of a value."""
    if version := version_in(value):
        return version_item(version, key)
    return value if type(value) is Opaque and key != ITERATED else Item(settled(value), key)


def _container_of(
    keys: list[Scalar | None], values: list[Reference | None], is_mapping: bool
) -> Reference | None:
    """A literal container; None if it holds nothing of a library's."""
    kept = [settled(value) if is_traceable(value) else None for value in values]
    if not any(kept):
        return None
    if len(kept) > MOST_ITEMS:
        keys, kept = [None], [made_from(kept)]
    return bounded(Container(tuple(zip(keys, kept, strict=True)), is_mapping))
