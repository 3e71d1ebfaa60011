"""Work out what each expression refers to, noting every use on the way."""

import ast
import builtins
import contextlib
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .conditions import as_condition, compared, version_in, version_part, works
from .references import NONE, NOT_LITERAL, Arguments, FileFacts, Guard, Reference, Usage, Use
from .scopes import UNSET, Scope, merged

BUILTINS = frozenset(dir(builtins))
# These use their argument's value, so a coroutine there is a mistake.
CONSUMERS = frozenset(
    {"print", "len", "str", "int", "float", "bool", "list", "dict", "set", "tuple", "sorted", "sum"}
)
DOTTED = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")
LONGEST_LITERAL = 200


class Expressions:
    def __init__(self, facts: FileFacts, is_example: bool) -> None:
        self.facts = facts
        self.scope = Scope()
        self.guard = Guard()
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
            return (
                NONE
                if literal is None
                else Reference("constant", arg=literal)
                if type(literal) is bool
                else None
            )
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

    def note(self, reference: Reference | None, node: Any, **details: Any) -> Use | None:
        if reference is None:
            return None
        root = reference
        while root.base is not None:
            root = root.base
        if root.op == "constant" or (
            root.op == "module" and root.arg.partition(".")[0] in sys.stdlib_module_names
        ):
            return None
        use = Use(reference, node.lineno, node.end_lineno or node.lineno, self.guard, **details)
        self.facts.uses.append(use)
        return use

    def call_at(self, node: ast.AST) -> Use | None:
        """The use that was noted for a call that has just been visited."""
        return self._last_call[1] if self._last_call and self._last_call[0] is node else None

    def assume(self, condition: Reference | None) -> None:
        if condition is not None:
            self.guard = self.guard._replace(conditions=(*self.guard.conditions[-20:], condition))

    @contextlib.contextmanager
    def guarded(self, condition: Reference | None = None, **changes: Any) -> Iterator[None]:
        before = self.guard
        self.guard = before._replace(**changes) if changes else before
        self.assume(condition)
        try:
            yield
        finally:
            self.guard = before

    def assign(self, target: ast.AST, value: Reference | None) -> None:
        value = value.settled() if value else None
        if isinstance(target, ast.Name):
            self.scope.bind(target.id, value)
        elif isinstance(target, ast.Attribute):
            self.assign_attribute(self.value(target.value), target.attr, value)
        elif isinstance(target, ast.Tuple | ast.List):
            # The parts of a version are still that version, if no longer comparable.
            part = version._replace(arg=-1) if (version := version_in(value)) else None
            for element in target.elts:
                self.assign(element, part)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, None)
        else:
            self.value(target)

    def assign_attribute(self, owner: Reference | None, name: str, value: Reference | None) -> None:
        if owner is not None and owner.op == "instance" and owner.base and owner.base.op == "class":
            members = owner.base.arg.members
            members[name] = merged(members.get(name, UNSET), value)
        else:
            self.facts.stored.add(name)

    def annotated(self, node: ast.expr | None, evaluated: bool) -> Reference | None:
        """An instance of the one class that an annotation names, None aside."""
        if node is None:
            return None
        with self.guarded(typing_only=self.guard.typing_only or not evaluated):
            classes = self._classes_in(node)
        return classes[0].settled().then("instance") if len(classes) == 1 and classes[0] else None

    def _classes_in(self, node: ast.expr) -> list[Reference | None]:
        if (text := string_of(node)) is not None:
            try:
                inner = ast.increment_lineno(ast.parse(text.strip(), mode="eval"), node.lineno - 1)
            except (SyntaxError, ValueError):
                return [None]
            with self.guarded(typing_only=True):
                return self._classes_in(inner.body)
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
        value = Reference("unbound", arg=(node.id, tuple(self.facts.stars)))
        self.note(value, node)
        return value.settled()

    def _chain(self, node: ast.expr, usage: Usage = "consumed") -> Reference | None:
        """Follow `a.b.c` without noting each step."""
        if type(node) is not ast.Attribute:
            return self.value(node, usage)
        base = self._chain(node.value)
        if base is None or base.op == "constant":
            return None
        if base.op == "opaque":
            return base
        if version := version_in(base):
            return version._replace(
                arg={"major": 1, "release": version.arg, "split": version.arg}.get(node.attr, -1)
            )
        return base.then("attribute", node.attr)

    def _attribute(self, node: ast.Attribute, usage: Usage) -> Reference | None:
        reference = self._chain(node)
        if reference is not None and reference.op == "attribute":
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
        if is_builtin or name in BY_NAME:
            special = self._by_name(name, node, callee, values)
            if special is not UNSET:
                return special
        if callee is None or callee.op in ("version", "opaque"):
            return callee or next(filter(None, map(version_in, values)), None)
        if (
            len(values) == 1
            and (version := version_in(values[0]))
            and re.search("(?i)version|parse", name)
        ):
            return version
        lines = {
            keyword.arg: keyword.lineno
            for keyword in node.keywords
            if keyword.arg and keyword.lineno != node.lineno
        }
        if use := self.note(
            callee, node, arguments=_arguments(node), usage=usage, keyword_lines=lines or None
        ):
            use.line = node.func.end_lineno or node.lineno
            self._last_call = node, use
        return callee.settled().then("call")

    def _by_name(
        self, name: str, node: ast.Call, callee: Reference | None, values: list[Reference | None]
    ) -> Reference | None:
        """Calls that reach a name through a string. UNSET for any other."""
        texts = [string_of(argument) for argument in node.args] + [None, None]
        subject, origin = next(iter(values), None), (callee.dotted() if callee else None) or ""
        member = subject.then("attribute", texts[1]) if subject and texts[1] else None
        path = texts[0] if texts[0] and DOTTED.fullmatch(texts[0]) else None
        is_builtin = callee is None and isinstance(node.func, ast.Name)
        if name == "super" and is_builtin:
            return Reference("super", arg=self.scope.cls) if self.scope.cls else None
        if name == "hasattr":
            return works(member) or (subject.then("opaque") if subject else None)
        if name == "getattr":
            if len(values) == 2:
                self.note(member, node)
                return member
            found = works(member)
            return version_in(member) or (
                found.then("either", (member and member.settled(), values[-1])) if found else None
            )
        if name == "setattr" and is_builtin and texts[1]:
            self.assign_attribute(subject, texts[1], None)
        elif name == "cast" and origin.startswith("typing") and node.args:
            return self.annotated(node.args[0], evaluated=False)
        elif (
            name in ("signature", "getfullargspec", "dir")
            and subject
            and (is_builtin or origin.startswith("inspect"))
        ):
            return subject.then("opaque")
        elif (
            name in ("version", "get_distribution")
            and texts[0]
            and re.match("importlib|pkg_resources", origin)
        ):
            return Reference("module", arg=texts[0]).then("version")
        elif name in ("import_module", "find_spec", "importorskip") and path:
            return self._dynamic_import(name, Reference("module", arg=path), node)
        elif name in ("patch", "object", "setattr", "delattr") and _is_patching(node, origin):
            self.note(_from_path(path) if path else member, node)
            return None
        return UNSET

    def _dynamic_import(self, name: str, module: Reference, node: ast.Call) -> Reference | None:
        if name == "find_spec":
            return works(module)
        if name == "importorskip":
            self.assume(works(module))
        else:
            self.note(module, node, is_import=True)
        return module.settled()

    def _await(self, node: ast.Await, usage: Usage) -> Reference | None:
        value = self.value(node.value, "awaited")
        return value.then("await") if value else None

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
                self.assume(condition if is_and or condition is None else condition.then("not"))
        if any(condition and condition.op != "settled" for condition in conditions):
            return Reference(
                "and" if is_and else "or",
                None,
                tuple(conditions),
                max(c.depth for c in conditions if c) + 1,
            )
        # `given or Default()` is an instance of that class, or of whatever may stand in for it.
        return values[0] if not is_and and values[0] and values[0].op == "instance" else None

    def _unary(self, node: ast.UnaryOp, usage: Usage) -> Reference | None:
        condition = as_condition(self.value(node.operand, "consumed"))
        return condition.then("not") if condition and isinstance(node.op, ast.Not) else None

    def _choice(self, node: ast.IfExp, usage: Usage) -> Reference | None:
        condition = as_condition(self.value(node.test))
        with self.guarded(condition):
            first = self.value(node.body, usage)
        with self.guarded(condition and condition.then("not")):
            second = self.value(node.orelse, usage)
        if condition and first != second:
            return condition.then(
                "either", (first and first.settled(), second and second.settled())
            )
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


BY_NAME = frozenset(
    {
        "cast",
        "signature",
        "getfullargspec",
        "version",
        "get_distribution",
        "import_module",
        "find_spec",
    }
    | {"importorskip", "patch", "object", "setattr", "delattr"}
)


def last_name(node: ast.AST) -> str:
    return node.attr if type(node) is ast.Attribute else getattr(node, "id", "")


def string_of(node: ast.AST) -> str | None:
    return node.value if type(node) is ast.Constant and type(node.value) is str else None


def _is_patching(node: ast.Call, origin: str) -> bool:
    """mock's and pytest's ways to replace a name, which fail if it is not there."""
    if any(keyword.arg in ("create", "raising") for keyword in node.keywords):
        return False
    written = ast.unparse(node.func) if isinstance(node.func, ast.Attribute) else ""
    return bool(re.search(r"mock(er)?\.patch(\.object)?$|^monkeypatch\.", origin or written))


def _from_path(path: str) -> Reference | None:
    first, *rest = path.split(".")
    reference: Reference | None = Reference("module", arg=first)
    for name in rest:
        reference = reference and reference.then("attribute", name)
    return reference


def _literal(node: ast.expr) -> Any:
    value = node.value if type(node) is ast.Constant else NOT_LITERAL
    # With its type, since 1, 1.0 and True are equal as keys.
    return (
        NOT_LITERAL
        if value is ... or len(str(value)) > LONGEST_LITERAL
        else (type(value).__name__, value)
    )


def _arguments(node: ast.Call) -> Arguments:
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
