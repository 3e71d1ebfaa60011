"""Follow one use through a release's source, with stand-ins for the values that are not known.

A trace lists what the use does besides warning, and ends with its result. Uses with equal traces do
the same. Code that cannot be followed goes into the trace as it is written, with the values that it
reads, so two uses can still agree on it. For `def old(x): warn(…); return new(x, sort=True)`, the
use `old(a)` has the trace of `new(a, sort=True)`, which is not that of `new(a)`.
"""

import ast
import contextlib
import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from reconcile.symbols import VALUE_KINDS, Symbol

from ...analysis.flow.nodes import Function, last_name
from ..evidence.places import Located, is_private, locate
from .files import ReleaseCode, is_docstring
from .steps import Doubt
from .syntax import (
    MUTATORS,
    READERS,
    gives_nothing,
    has_effect,
    jumps,
    mutates,
    own_nodes,
    shape_of,
)
from .values import (
    NOT_FOLLOWED,
    Closure,
    Given,
    Global,
    Instance,
    Lazy,
    Partial,
    Scope,
    Unknown,
    Value,
    Wrapped,
    bind,
    call_built_in,
    compare,
    literal_of,
    signature_of,
    truth_of,
)

WARNS = re.compile(r"(?i)warn|deprecat")
# Where a decorator's code cannot be seen, such a name says that it changes no argument or result.
INERT = re.compile(r"(?i)deprecat|(?<!single)dispatch|(?<![a-z])doc(?:string)?s?(?![a-z])")
INTROSPECTIVE = frozenset({"locals", "vars", "eval", "exec"})
"""These may read any variable."""
SHALLOW, DEEPEST, MOST_STATEMENTS = 3, 16, 20_000


class NoCode(Exception):
    """What would settle it is compiled, or belongs to another package."""


class _Left(Exception):
    """A function returns, with its result."""


@dataclass
class Tracer:
    """Makes one trace."""

    code: ReleaseCode
    stop: Symbol | None = None
    """A call to this is only noted, with its arguments bound."""
    keywords: tuple[str, ...] = ()
    """The keywords that are compared."""
    events: list[str] = field(default_factory=list)
    has_stopped: bool = False
    sentinels: list[Value] = field(default_factory=list)
    """What the code asked whether a `Given` is."""
    _depth: int = 0
    _statements: int = 0

    def text(self, value: Value) -> str:
        """A value as text, which is the same for the same value."""
        match value:
            case dict():
                return str(sorted((key, self.text(item)) for key, item in value.items()))
            case tuple() | list():
                return str([type(value).__name__, *map(self.text, value)])
            case Closure(node, scope):
                return (
                    f"{shape_of(node, lambda call: False)[0]} in {scope.module} {self._held(scope)}"
                )
            case Partial() | Lazy() | Wrapped():
                return self.text((type(value).__name__, *vars(value).values()))
        return repr(value)

    def _held(self, scope: Scope) -> list[str]:
        """A closure's variables, less the functions, among which it may be itself."""
        values = (value for each in scope.chain() for value in each.variables.values())
        return [self.text(v) for v in values if not isinstance(v, Closure | Partial | Wrapped)]

    def _unknown(self, *parts: Value, is_event: bool = False, is_foreign: bool = False) -> Unknown:
        """The outcome of something that is not followed. It may depend on all that went before."""
        text = hashlib.sha256(self.text((len(self.events), *parts)).encode()).hexdigest()
        self.events += [text] * is_event
        return Unknown(text, is_foreign)

    # Names

    def at(self, found: Located) -> Value:
        """The value of a name of the release."""
        symbol = found.symbol
        if symbol is None:
            return Global(found.path)
        if symbol.reason == "lazy-export" and not symbol.file:
            serve = self.code.look_up("__getattr__", symbol.parent)
            return self.call(self.at(serve), (symbol.name,), {})
        constant = literal_of(symbol.value) if symbol.kind == "attribute" else NOT_FOLLOWED
        return Global(symbol.key, symbol) if constant is NOT_FOLLOWED else constant

    def _name(self, name: str, scope: Scope) -> Value:
        for each in scope.chain():
            if name in each.variables:
                return each.variables[name]
        if scope.parent is None and scope.owner and name in scope.owner.members:
            return self.attribute(Global(scope.owner.key, scope.owner), name)
        return self.at(self.code.look_up(name, scope.module))

    def attribute(self, base: Value, name: str) -> Value:
        """`base.name`."""
        match base:
            case dict() if name in (*MUTATORS, "get", "items", "keys", "copy"):
                return Partial(Global("dict"), (base, name), {})
            case Global(path, None):
                return Global(f"{path}.{name}")
            case Global(_, Symbol(kind="module") as module):
                return self.at(self.code.look_up(name, module.path))
            case Global(_, Symbol(kind="class") as cls) | Instance(cls):
                if (member := self._member(cls, name, base)) is not NOT_FOLLOWED:
                    return member
        return self._unknown(base, name)

    def _member(self, cls: Symbol, name: str, base: Value) -> Value:
        line = [cls.key, *cls.ancestors]
        if isinstance(base, Instance) and base.after in line:
            line, base = line[line.index(base.after) + 1 :], Instance(cls)
        member = next(filter(None, (self.code.api.symbols.get(f"{k}.{name}") for k in line)), None)
        if member is None:
            return NOT_FOLLOWED
        value, on_instance = Global(member.key, member), isinstance(base, Instance)
        if member.kind == "classmethod":
            return Partial(value, (Global(cls.key, cls),), {})
        if member.kind == "property" and on_instance:
            return self.call(value, (base,), {})
        if member.kind in VALUE_KINDS:
            return NOT_FOLLOWED if on_instance else self.at(Located(member.path, member))
        return Partial(value, (base,), {}) if on_instance and member.kind == "method" else value

    def defined(self, symbol: Symbol) -> Value:
        """What the source binds a symbol to, with its decorators applied."""
        if (definition := self.code.definition(symbol)) is None:
            return NOT_FOLLOWED
        scope = Scope(definition.module, definition.owner)
        with self._at_import():
            self._run(definition.statements, scope)
        return scope.variables.get(definition.name, NOT_FOLLOWED)

    @contextlib.contextmanager
    def _at_import(self) -> Iterator[None]:
        """What happens when a name is defined is no part of its use."""
        kept = self.events, self._depth
        self.events, self._depth = [], 0
        try:
            yield
        finally:
            self.events, self._depth = kept

    def _wrap(self, wrapper: ast.expr, made: Value, inner: Value) -> Value:
        is_unknown = isinstance(made, Unknown) and isinstance(inner, Closure | Global | Wrapped)
        return Wrapped(inner, ast.unparse(wrapper), made.is_foreign) if is_unknown else made

    # Calls

    def call(self, callee: Value, given: tuple[Value, ...], named: dict[str, Value]) -> Value:
        """The result of a call, whose effects are added to the trace."""
        is_foreign = isinstance(callee, Unknown) and callee.is_foreign
        self._spend()
        match callee:
            case Partial(inner, first, preset):
                return self.call(inner, (*first, *given), preset | named)
            case Closure() if self._depth < DEEPEST:
                return self._enter(callee, given, named)
            case Wrapped(inner, written, is_foreign):
                if not set(self.keywords).isdisjoint(re.findall(r"\w+", written)):
                    if is_foreign:
                        raise NoCode
                    return self._unknown(written, given, named, is_event=True)
                if not (is_foreign and INERT.search(written.partition("(")[0])):
                    self._unknown(written, is_event=True)
                return self.call(inner, given, named)
            case Global(path, None):
                if (result := call_built_in(path, given, named)) is not NOT_FOLLOWED:
                    return result
                if path.removeprefix("builtins.") in READERS:
                    return self._unknown(callee, given, named)
                is_foreign = True
            case Global(path, Symbol() as symbol) if self.stop and path == self.stop.key:
                return self._stop_at(symbol, given, named)
            case Global(_, Symbol() as symbol):
                is_foreign = self.code.definition(symbol) is None
                is_wanted = self._depth < SHALLOW or not named.keys().isdisjoint(self.keywords)
                if symbol.kind == "class" and (is_wanted or named):
                    self._unknown(callee, is_event=not is_foreign)
                    makers = [self._member(symbol, n, callee) for n in ("__new__", "__init__")]
                    if makers[0] is NOT_FOLLOWED and isinstance(makers[1], Global):
                        made = self.call(makers[1], (Instance(symbol), *given), named)
                        return self._unknown(callee, made, is_foreign=is_foreign)
                elif (is_wanted or named) and (found := self.defined(symbol)) is not NOT_FOLLOWED:
                    return self.call(found, given, named)
        return self._unknown(callee, given, named, is_event=True, is_foreign=is_foreign)

    def _stop_at(self, symbol: Symbol, given: tuple[Value, ...], named: dict[str, Value]) -> Value:
        self.has_stopped = True
        maker = self.code.api.symbols.get(symbol.constructor or "")
        inner = self._undecorated(maker or symbol)
        given = (Instance(symbol), *given) if maker else given
        while isinstance(inner, Partial):
            given, named = (*inner.given, *given), inner.named | named
            inner = inner.callee
            inner = self._undecorated(inner.symbol) if isinstance(inner, Global) else inner
        bound = self._bound(inner, given, named) if isinstance(inner, Closure) else None
        result = self._unknown("stop", (given, named) if bound is None else bound, is_event=True)
        if symbol.call in ("coroutine", "generator"):
            return Lazy(symbol.call, result if symbol.call == "coroutine" else None)
        if maker is None and isinstance(inner, Closure) and gives_nothing(inner.node):
            return None
        return result

    def _undecorated(self, symbol: Symbol | None) -> Value:
        definition = symbol and self.code.definition(symbol)
        if definition and isinstance(node := definition.statements[-1], Function):
            return Closure(node, Scope(definition.module, definition.owner))
        return self.defined(symbol) if symbol and symbol.kind != "class" else None

    def _bound(
        self, function: Closure, given: tuple[Value, ...], named: dict[str, Value]
    ) -> dict[str, Value] | None:
        with self._at_import():
            signature = signature_of(function.node.args, lambda d: self.value(d, function.scope))
        return bind(signature, given, named)

    def _enter(self, function: Closure, given: tuple[Value, ...], named: dict[str, Value]) -> Value:
        node, outer = function.node, function.scope
        if (bound := self._bound(function, given, named)) is None:
            return self._unknown("does not bind", function, given, named, is_event=True)
        scope, result = Scope(outer.module, outer.owner, outer, bound), None
        self._depth += 1
        try:
            self._run(node.body if isinstance(node, Function) else [ast.Return(node.body)], scope)
        except _Left as left:
            [result] = left.args
        self._depth -= 1
        if scope.may_have_left:
            result = self._unknown("or an earlier result", result, is_event=True)
        if any(isinstance(part, ast.Yield | ast.YieldFrom) for part in own_nodes(node)):
            result = Lazy("generator", result)
        return Lazy("coroutine", result) if isinstance(node, ast.AsyncFunctionDef) else result

    def _spend(self) -> None:
        self._statements += 1
        if self._statements > MOST_STATEMENTS:
            raise Doubt("the package's code for it is too long to follow")

    # Statements

    def _run(self, block: Sequence[ast.stmt], scope: Scope) -> None:
        for statement in block:
            self._spend()
            if not self._follow(statement, scope):
                self._pass_over(statement, scope)

    def _follow(self, statement: ast.stmt, scope: Scope) -> bool:
        """False, with nothing done, for a statement that cannot be followed."""
        match statement:
            case ast.Return(value):
                raise _Left(value and self.value(value, scope))
            case ast.Raise():
                raise _Left(self._pass_over(statement, scope))
            case ast.Expr(value):
                if not (isinstance(value, ast.Call) and self._only_warns(value, scope)):
                    self.value(value, scope)
            case ast.Assign(targets, value):
                made = self.value(value, scope)
                if isinstance(value, ast.Call) and value.args and scope.parent is None:
                    made = self._wrap(value.func, made, self.value(value.args[0], scope))
                for target in targets:
                    self._assign(target, made, scope)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self.value(value, scope), scope)
            case ast.If(test, body, otherwise):
                if (truth := self._quietly(test, scope, truth_of)) is None:
                    return False
                self._run(body if truth else otherwise, scope)
            case ast.For(target, source, body, []) if not jumps(statement):
                if (items := self._quietly(source, scope, self._items)) is None:
                    return False
                for item in items:
                    self._assign(target, item, scope)
                    self._run(body, scope)
            case ast.Delete([ast.Subscript(ast.Name(name), key)]):
                held, at = self._name(name, scope), self._quietly(key, scope, _text_or_none)
                if not (isinstance(held, dict) and at in held):
                    return False
                del held[at]
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                made = Closure(statement, scope)
                for decorator in reversed(statement.decorator_list):
                    wrapped = self.call(self.value(decorator, scope), (made,), {})
                    made = self._wrap(decorator, wrapped, made)
                scope.variables[statement.name] = made
            case ast.Import() | ast.ImportFrom():
                for name, path in self._imported(statement, scope):
                    scope.variables[name] = self.at(locate(path, self.code.api) or Located(path))
            case _:
                return False
        return True

    def _quietly(self, node: ast.expr, scope: Scope, read: Callable[[Value], Value]) -> Value:
        """What `read` makes of an expression. If that is None, the expression was not run."""
        count, known = len(self.events), list(scope.dictionaries())
        copies = [dict(held) for held in known]
        if (found := read(self.value(node, scope))) is None:
            del self.events[count:]
            for held, copy in zip(known, copies, strict=True):
                held.clear()
                held.update(copy)
        return found

    def _items(self, value: Value) -> list[Value] | None:
        return list(value) if isinstance(value, tuple | dict) else None

    def _imported(
        self, statement: ast.Import | ast.ImportFrom, scope: Scope
    ) -> Iterator[tuple[str, str]]:
        for alias in statement.names:
            if isinstance(statement, ast.Import):
                top = alias.name.partition(".")[0]
                yield alias.asname or top, alias.name if alias.asname else top
                continue
            module = self.code.api.module(scope.module).symbol
            is_package = bool(module and (module.file or "").endswith("__init__.py"))
            parts = scope.module.split(".")
            start = parts[: len(parts) + is_package - statement.level] if statement.level else []
            yield (
                alias.asname or alias.name,
                ".".join(filter(None, (*start, statement.module, alias.name))),
            )

    def _assign(self, target: ast.expr, value: Value, scope: Scope) -> None:
        match target, value:
            case ast.Name(name), _:
                scope.variables[name] = value
            case ast.Tuple(parts), tuple() if len(parts) == len(value):
                for part, item in zip(parts, value, strict=True):
                    self._assign(part, item, scope)
            case ast.Subscript(ast.Name(name), key), _ if isinstance(
                held := self._name(name, scope), dict
            ) and (at := self._quietly(key, scope, _text_or_none)):
                held[at] = value
            case _:
                self._unknown(self._pass_over(target, scope, value), is_event=True)

    def _pass_over(self, node: ast.AST, scope: Scope, *more: Value) -> Unknown:
        """Note code that is not followed. The variables that it assigns become unknown."""
        is_warning = partial(self._only_warns, scope=scope)
        shape, names = shape_of(node, is_warning)
        if INTROSPECTIVE.intersection(names):
            names += scope.variables
        parts = list(ast.walk(node))
        stored = {p.id for p in parts if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store)}
        stored |= {p.name for p in parts if isinstance(p, Function | ast.ClassDef)}
        values = [
            self._name(name, scope) if name not in stored or name in scope.variables else None
            for name in names
        ]
        result = self._unknown(shape, values, more, is_event=has_effect(node, is_warning))
        scope.may_have_left |= any(isinstance(part, ast.Return) for part in own_nodes(node))
        for name in stored.intersection(names):
            scope.variables[name] = Unknown(f"{result.text} {names.index(name)}")
        return result

    def _only_warns(self, call: ast.Call, scope: Scope) -> bool:
        """Whether it is named as a warning is, and neither it nor its code changes anything."""
        if not WARNS.search(last_name(call.func)) or mutates(call):
            return False
        with self._at_import():
            callee = self.value(call.func, scope)
        callee = callee.callee if isinstance(callee, Partial) else callee
        callee = self._undecorated(callee.symbol) if isinstance(callee, Global) else callee
        if not isinstance(callee, Closure):
            return True
        parts = list(ast.walk(callee.node))
        done = (p.value for p in parts if isinstance(p, ast.Expr) and not is_docstring(p))
        return not mutates(callee.node) and all(
            isinstance(value, ast.Call) and WARNS.search(ast.unparse(value.func)) for value in done
        )

    # Expressions

    def value(self, node: ast.expr, scope: Scope) -> Value:
        """What an expression comes to."""
        found = self._evaluate(node, scope)
        return self._pass_over(node, scope) if found is NOT_FOLLOWED else found

    def _evaluate(self, node: ast.expr, scope: Scope) -> Value:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._name(name, scope)
            case ast.Attribute(base, name):
                return self.attribute(self.value(base, scope), name)
            case ast.Lambda():
                return Closure(node, scope)
            case ast.Call():
                return self._call(node, scope)
            case ast.Tuple(parts) if not any(isinstance(p, ast.Starred) for p in parts):
                return tuple(self.value(part, scope) for part in parts)
            case ast.Dict(keys, values) if all(type(getattr(k, "value", 0)) is str for k in keys):
                pairs = zip(keys, values, strict=True)
                return {getattr(key, "value", ""): self.value(item, scope) for key, item in pairs}
            case ast.Subscript(base, key):
                held, at = self.value(base, scope), self.value(key, scope)
                is_known = isinstance(held, dict) and isinstance(at, str) and at in held
                return held[at] if is_known else self._unknown("item", held, at)
            case ast.Await(inner) | ast.YieldFrom(inner):
                lazy = self.value(inner, scope)
                style = "coroutine" if isinstance(node, ast.Await) else "generator"
                is_lazy = isinstance(lazy, Lazy) and lazy.style == style
                return lazy.result if is_lazy else self._unknown(style, lazy, is_event=True)
            case ast.Compare(left, [operator], [right]):
                return self._compare(operator, self.value(left, scope), self.value(right, scope))
            case ast.UnaryOp(ast.Not(), operand):
                if (truth := self._quietly(operand, scope, truth_of)) is not None:
                    return not truth
            case ast.IfExp(test, first, second):
                if (truth := self._quietly(test, scope, truth_of)) is not None:
                    return self.value(first if truth else second, scope)
            case ast.BoolOp(operator, [first, *rest]):
                if (known := self._quietly(first, scope, _if_decided)) is not None:
                    if truth_of(known[0]) == isinstance(operator, ast.Or):
                        return known[0]
                    return self.value(ast.BoolOp(operator, rest) if rest[1:] else rest[0], scope)
        return literal_of(node)

    def _compare(self, operator: ast.cmpop, left: Value, right: Value) -> Value:
        for one, other in ((left, right), (right, left)):
            is_asked = isinstance(one, Given) and isinstance(operator, ast.Is | ast.IsNot)
            if is_asked and not (isinstance(other, Global) and is_private(other.path)):
                self.sentinels.append(other)
        found = compare(operator, left, right)
        return self._unknown(type(operator).__name__, left, right) if found is None else found

    def _call(self, node: ast.Call, scope: Scope) -> Value:
        if ast.unparse(node.func) == "super" and scope.owner:
            receiver = next(iter(scope.variables.values()), None)
            if isinstance(receiver, Instance):
                return Instance(receiver.cls, scope.owner.key)
        spread: list[tuple[ast.expr, type]]
        spread = [(a.value, tuple) for a in node.args if isinstance(a, ast.Starred)]
        spread += [(keyword.value, dict) for keyword in node.keywords if keyword.arg is None]
        if ast.unparse(node.func) in INTROSPECTIVE or not all(
            isinstance(part, ast.Name) and isinstance(self._name(part.id, scope), kind)
            for part, kind in spread
        ):
            return NOT_FOLLOWED
        callee = self.value(node.func, scope)
        given: list[Value] = []
        named: dict[str, Value] = {}
        for argument in node.args:
            if isinstance(argument, ast.Starred):
                given += self.value(argument.value, scope)
            else:
                given.append(self.value(argument, scope))
        for keyword in node.keywords:
            value = self.value(keyword.value, scope)
            more = {keyword.arg: value} if keyword.arg else value
            if not named.keys().isdisjoint(more):
                self._unknown("a keyword is given twice", is_event=True)
            named.update(more)
        if isinstance(callee, Unknown) and last_name(node.func) in READERS:
            return self._unknown(callee, given, named)
        return self.call(callee, tuple(given), named)


def _text_or_none(value: Value) -> str | None:
    return value if isinstance(value, str) else None


def _if_decided(value: Value) -> tuple[Value] | None:
    return None if truth_of(value) is None else (value,)
