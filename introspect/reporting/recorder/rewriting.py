"""Rewrite a module's syntax tree so that it reports what it does.

An expression such as `f(x).name` becomes, in effect:

    B.got(B.read(A.got(A.call(f, x)())).name) if A.on else f(x).name

`A` and `B` are sites. They are constants of the code object, so the code gains no variable and
needs no name. `call` returns a `functools.partial`, which leaves the call in the user's frame.
After a few visits in a test `A.on` is false, and the original expression runs at full speed.
"""

# ruff: noqa: SIM905  (a list would take a line for each word)
from __future__ import annotations

import _ast as ast
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Node = Any
    Plan = tuple[int, str, str, str, int, int, tuple[str, ...], str]
    """A site's line, function, kind, name, gate, function's site, operands, and dotted name."""

PLACEHOLDER = "\0apiwitness site "
HOLDER = ("holder",)
"""The operands of a read whose result is at once looked into, as in `app.config[name]`."""
LOAD = ast.Load()
# These look at their caller's frame or count references, or mean something to `partial`.
LEFT_ALONE = frozenset(
    "super locals globals vars dir eval exec breakpoint set_trace _getframe currentframe "
    "getrefcount get_referrers id __import__".split()
)
# A function that is handed to one of these is compiled again, from its bytecode.
COMPILERS = ("jit", "vectorize", "cfunc", "stencil")
SYMBOLS = dict(
    zip(
        "Add Sub Mult MatMult Div FloorDiv Mod Pow LShift RShift BitOr BitXor BitAnd "
        "Eq NotEq Lt LtE Gt GtE In NotIn".split(),
        "+ - * @ / // % ** << >> | ^ & == != < <= > >= in in".split(),
    )
)
LITERALS = (ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.JoinedStr)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
NOT_RUN = ("annotation", "type_params", "pattern", "ctx", "op", "ops")


class Rewriter:
    """Rewrites one module. What it changes it copies first, so the original tree stays whole."""

    def __init__(self, is_shipped: bool, is_shallow: bool = False) -> None:
        """If it `is_shallow`, it leaves the functions that the module's top level does not call."""
        self._is_shallow = is_shallow
        self._called: set[str] = set()
        self.plans: list[Plan] = []
        self._is_shipped = is_shipped
        self._names: list[str] = []
        self._function = 0
        self._gate: int | None = None
        self._runs_once = True
        self._compiled: set[str] = set()
        self._aliases: dict[str, Node] = {}
        """What pytest's variables stand for in the assertion that it has taken apart."""
        self._imports: dict[str, str] = {}
        self._mentioned: set[str] = set()

    def module(self, tree: Node) -> Node:
        """The rewritten form of a tree, which may have been through pytest's rewriter."""
        body = tree.body
        start = 1 if body and _is_docstring(body[0]) else 0
        while start < len(body) and getattr(body[start], "module", "") == "__future__":
            start += 1
        if start == len(body):
            return tree
        self._compiled = _handed_to_compilers(body)
        calls = (getattr(getattr(each, "value", None), "func", None) for each in body)
        self._called = {call.id for call in calls if isinstance(call, ast.Name)}
        at = _point(body[start])
        site = self._site(at["lineno"], "module", "")
        begin = ast.Expr(_ask(site, "begin", [], at), **at)
        rest = self._guarded(self._block(body[start:]), at)
        return _copy(tree, body=[*body[:start], begin, rest])

    def _site(
        self, line: int, kind: str, name: str, parameters: tuple[str, ...] = (), path: str = ""
    ) -> int:
        index = len(self.plans)
        gate = index if self._gate is None or self._gate < 0 else self._gate
        if self._gate is not None:
            self._gate = gate
        function = ".".join(self._names)
        self.plans.append((line, function, kind, name, gate, self._function, parameters, path))
        return index

    # Statements

    def _block(self, statements: list[Node]) -> list[Node]:
        rewritten: list[Node] = []
        for statement in map(_copy, statements):
            # A method changes the statement, or returns those that take its place.
            method = getattr(self, f"_{type(statement).__name__}", self._statement)
            rewritten += method(statement) or [statement]
        return rewritten

    def _statement(self, node: Node) -> None:
        for field in node._fields:
            value = getattr(node, field, None)
            if field in NOT_RUN or not value:
                continue
            if isinstance(value, ast.expr):
                setattr(node, field, self._gated(value))
            elif isinstance(value, list) and isinstance(value[0], ast.expr):
                setattr(node, field, list(map(self._gated, value)))
            elif isinstance(value, list) and isinstance(value[0], ast.AST):
                setattr(node, field, self._block(value))

    def _TypeAlias(self, node: Node) -> None:
        """Its value is an annotation."""

    def _Import(self, node: Node) -> None:
        for each in node.names:
            top = each.name.partition(".")[0]
            self._imports[each.asname or top] = each.name if each.asname else top

    def _Assign(self, node: Node) -> None:
        if (name := _last_name(node.targets[0])).startswith("@py_assert"):
            self._aliases[name] = self._unaliased(node.value)
        self._statement(node)

    def _unaliased(self, node: Node) -> Node:
        return self._aliases.get(node.id, node) if type(node) is ast.Name else node

    def _dotted(self, node: Node) -> str:
        """The public name of an imported thing, as the project writes it; else nothing."""
        node = self._unaliased(node)
        if type(node) is ast.Attribute:
            return (outer := self._dotted(node.value)) and f"{outer}.{node.attr}"
        return self._imports.get(node.id, "") if type(node) is ast.Name else ""

    def _ImportFrom(self, node: Node) -> list[Node] | None:
        """The names are reported, since one may be a constant."""
        if node.level or node.names[0].name == "*":
            return None
        self._imports.update({n.asname or n.name: f"{node.module}.{n.name}" for n in node.names})
        at = _point(node)
        site = self._site(node.lineno, "import", node.module, tuple(n.name for n in node.names))
        names = [ast.Name(each.asname or each.name, LOAD, **at) for each in node.names]
        return [node, _if_on(site, "imported", names, at)]

    def _If(self, node: Node) -> None:
        # What pytest does about an assertion that failed is not the user's code.
        if not (node.body and _is_pytests(node.body[0]) and type(node.body[-1]) is ast.Raise):
            self._statement(node)

    def _While(self, node: Node) -> None:
        once, self._runs_once = self._runs_once, False
        self._statement(node)
        self._runs_once = once

    def _For(self, node: Node) -> None:
        items, node.iter = self._gated(node.iter, self._iterated), None
        self._While(node)
        node.iter = items

    def _AsyncFor(self, node: Node) -> None:
        self._While(node)
        if isinstance(node.target, ast.Name):
            at = _point(node.iter)
            site = self._site(at["lineno"], "iterate", "")
            node.iter = _ask(site, "stream", [node.iter], at)
            at = _point(node.body[0])
            node.body.insert(
                0, _if_on(site, "streamed", [ast.Name(node.target.id, LOAD, **at)], at)
            )

    def _With(self, node: Node) -> list[Node]:
        """A package's context manager may change the exception that leaves the block."""
        at = _point(node)
        self._statement(node)
        node.body = [self._guarded(node.body, at)]
        site, last = self._site(node.lineno, "with", ""), node.items[-1]
        manager = last.context_expr
        held = ast.Call(
            _attribute(site, "stream", _point(manager)), [manager], [], **_span(manager)
        )
        chosen = ast.IfExp(_attribute(site, "on", _point(manager)), held, manager, **_span(manager))
        inner = _copy(node, items=[*node.items[:-1], _copy(last, context_expr=chosen)])
        return [_on_exception([inner], site, "left", at)]

    _AsyncWith = _With

    def _ExceptHandler(self, node: Node) -> None:
        self._statement(node)
        at = _point(node.body[0])
        node.body.insert(0, _if_on(self._site(at["lineno"], "catch", ""), "caught", [], at))

    def _guarded(self, body: list[Node], at: dict[str, int], method: str = "caught") -> Node:
        """The statements, with a handler that notes an exception and lets it go on."""
        return _on_exception(body, self._site(at["lineno"], "catch", ""), method, at)

    def _ClassDef(self, node: Node) -> None:
        node.decorator_list = list(map(self._gated, node.decorator_list))
        self._names.append(node.name)
        node.body = self._block(node.body)
        self._names.pop()

    def _FunctionDef(self, node: Node) -> None:
        if self._is_shallow and node.name not in self._called:
            return
        if node.name in self._compiled or any(map(_is_compiler, node.decorator_list)):
            return
        self._names.append(node.name)
        site = self._site(node.lineno, "function", node.name)
        self._names.pop()
        node.decorator_list = [
            self._gated(each, lambda value: self._decorator(value, site))
            for each in node.decorator_list
        ]
        node.args = _copy(node.args, defaults=list(map(self._gated, node.args.defaults)))
        outer = self._function, self._runs_once
        # A test has a new budget each time that it runs.
        is_test = self._runs_once and not self._is_shipped and node.name.startswith("test")
        self._function, self._runs_once = site, is_test
        self._names.append(node.name)
        start = 1 if _is_docstring(node.body[0]) else 0
        around, self._mentioned = self._mentioned, set()
        body = self._block(node.body[start:])
        names = self._note_parameters(site, node.args)
        self._mentioned |= around
        at = _point(body[0] if body else node.body[0])
        entry = _if_on(site, "enter", [ast.Name(name, LOAD, **at) for name in names], at)
        guarded = [self._guarded(body, _point(node), "raised")] if body else []
        node.body = [*node.body[:start], entry, *guarded]
        self._names.pop()
        self._function, self._runs_once = outer

    _AsyncFunctionDef = _FunctionDef

    def _note_parameters(self, site: int, arguments: Node) -> list[str]:
        """Those that the body just rewritten uses. An argument that it ignores cannot matter."""
        used = self._mentioned | {"self", "cls"}
        names = [name for name in _parameters(arguments) if name in used or "locals" in used]
        rest = arguments.kwarg.arg if arguments.kwarg else None
        labels = tuple(f"**{name}" if name == rest else name for name in names)
        self.plans[site] = (*self.plans[site][:6], labels, "")
        return names

    def _Return(self, node: Node) -> None:
        if node.value is not None:
            node.value = self._gated(node.value, self._returned)

    # Expressions

    def _gated(self, node: Node, rewrite: Any = None) -> Node:
        """A whole expression, whose sites are switched off together."""
        outer, self._gate = self._gate, -1
        new = (rewrite or self._watch)(node)
        gate, self._gate = self._gate, outer
        if gate < 0 or self._runs_once:
            return new
        return ast.IfExp(_attribute(gate, "on", _point(node)), new, node, **_span(node))

    def _watch(self, node: Node) -> Node:
        kind = type(node)
        if kind is ast.Constant:
            return node
        if kind is ast.Name or getattr(node, "ctx", LOAD).__class__ is not ast.Load:
            self._mentioned |= _names_in(node)
            return node
        return getattr(self, f"_watch_{kind.__name__}", self._inside)(node)

    def _inside(self, node: Node) -> Node:
        """The node with its parts watched; the node itself if none of them has a site."""
        changed: dict[str, Any] = {}
        for field in node._fields:
            value = getattr(node, field, None)
            if field in NOT_RUN:
                continue
            if isinstance(value, ast.AST):
                if (new := self._watch(value)) is not value:
                    changed[field] = new
            elif isinstance(value, list):
                parts = [self._watch(part) if isinstance(part, ast.AST) else part for part in value]
                if parts != value:
                    changed[field] = parts
        return _copy(node, **changed) if changed else node

    def _invoked(self, node: Node, site: int, prepared: Node) -> Node:
        """Call what a site has prepared, at the position that a traceback should show."""
        callee, method = prepared, getattr(node, "func", None)
        is_below = isinstance(method, ast.Attribute) and _last_line(method) != node.lineno
        if is_below and not _is_starred(node):  # Python places a method's call on its name
            holder = _ask(site, "chained", [prepared], _point(node))
            callee = ast.Attribute(holder, "run", LOAD, **_span(method))
        return ast.Call(callee, [], [], **_span(node))

    def _operation(self, node: Node, kind: str, name: str, operands: list[Node]) -> Node:
        at = _point(node)
        site = self._site(node.lineno, kind, name)
        done = self._invoked(node, site, _ask(site, "operate", operands, at))
        return _ask(site, "got", [done], at)

    def _watch_Call(self, node: Node, awaited: Node = None) -> Node:
        function = node.func
        name = _last_name(self._unaliased(function))
        if _is_pytests(function):
            return node
        if name in LEFT_ALONE or "Placeholder" in map(_last_name, node.args):
            self._mentioned |= _names_in(node)
            return _copy(awaited, value=node) if awaited else node
        if type(function) is ast.Attribute:
            callee = _copy(function, value=self._holder(function.value))
        else:
            callee = self._watch(function)
        arguments = [callee, *map(self._watch, node.args)]
        keywords = list(map(self._inside, node.keywords))
        line = _last_line(function) if type(function) is ast.Attribute else node.lineno
        labels = tuple(f"*{_last_name(self._unaliased(each))}" for each in node.args)
        at, site = _point(node), self._site(line, "call", name, labels, self._dotted(function))
        prepared = ast.Call(_attribute(site, "call", at), arguments, keywords, **at)
        done = self._invoked(node, site, prepared)
        return _ask(site, "got", [_copy(awaited, value=done) if awaited else done], at)

    def _watch_Await(self, node: Node) -> Node:
        if type(node.value) is ast.Call and not _is_pytests(node.value.func):
            return self._watch_Call(node.value, node)
        at, value = _point(node), self._watch(node.value)
        site = self._site(node.lineno, "await", "")
        return _ask(site, "got", [_copy(node, value=_ask(site, "read", [value], at))], at)

    def _holder(self, node: Node) -> Node:
        is_read = type(node) is ast.Attribute
        return self._watch_Attribute(node, HOLDER) if is_read else self._watch(node)

    def _watch_Attribute(self, node: Node, operands: tuple[str, ...] = ()) -> Node:
        at, subject = _point(node), self._holder(node.value)
        site = self._site(_last_line(node), "read", node.attr, operands, self._dotted(node))
        read = ast.Attribute(_ask(site, "read", [subject], at), node.attr, LOAD, **_span(node))
        return _ask(site, "got", [read], at)

    def _watch_Subscript(self, node: Node) -> Node:
        subject, key, at = self._holder(node.value), self._watch(node.slice), _point(node)
        if sys.version_info < (3, 9) and isinstance(key, ast.Index):
            key = key.value
        elif not isinstance(key, (ast.Name, ast.Constant)):  # it may hold a slice
            keys = _attribute(len(self.plans), "keys", at)
            key = ast.Subscript(keys, key, LOAD, **at)
        return self._operation(node, "operate", "[]", [subject, key])

    def _watch_BinOp(self, node: Node) -> Node:
        if isinstance(node.left, LITERALS) and isinstance(node.right, LITERALS):
            return self._inside(node)
        operands = [self._watch(node.left), self._watch(node.right)]
        return self._operation(node, "operate", SYMBOLS[type(node.op).__name__], operands)

    def _watch_Compare(self, node: Node) -> Node:
        operator = type(node.ops[0]).__name__
        if len(node.ops) > 1 or operator not in SYMBOLS:
            return self._inside(node)
        operands = [self._watch(node.left), self._watch(node.comparators[0])]
        result = self._operation(node, "operate", SYMBOLS[operator], operands)
        return ast.UnaryOp(ast.Not(), result, **_span(node)) if operator == "NotIn" else result

    def _watch_FormattedValue(self, node: Node) -> Node:
        if node.format_spec is not None or node.conversion != -1:
            return _copy(node, value=self._watch(node.value))
        text = self._operation(node.value, "operate", "format", [self._watch(node.value)])
        return _copy(node, value=text)

    def _watch_Yield(self, node: Node) -> Node:
        return _copy(node, value=self._returned(node.value)) if node.value else node

    def _watch_Lambda(self, node: Node) -> Node:
        def entered(body: Node) -> Node:
            site, at = self._site(node.lineno, "lambda", "lambda"), _point(body)
            around, self._mentioned = self._mentioned, set()
            watched = self._watch(body)
            names = self._note_parameters(site, node.args)
            self._mentioned |= around
            entry = _ask(site, "enter", [ast.Name(name, LOAD, **at) for name in names], at)
            return ast.BoolOp(ast.Or(), [entry, watched], **_span(body))

        once, self._runs_once = self._runs_once, False
        body = self._gated(node.body, entered)
        self._runs_once = once
        self._mentioned |= _names_in(node.args)  # its defaults
        return _copy(node, body=body)

    def _watch_ListComp(self, node: Node) -> Node:
        first = self._iterated(node.generators[0].iter, node.generators[0].is_async)
        once, self._runs_once = self._runs_once, False
        generators = [
            _copy(
                each,
                iter=self._gated(each.iter) if index else first,
                ifs=list(map(self._gated, each.ifs)),
            )
            for index, each in enumerate(node.generators)
        ]
        fields = ("key", "value") if type(node) is ast.DictComp else ("elt",)
        parts = {field: self._gated(getattr(node, field)) for field in fields}
        self._runs_once = once
        return _copy(node, generators=generators, **parts)

    _watch_SetComp = _watch_DictComp = _watch_GeneratorExp = _watch_ListComp

    def _iterated(self, node: Node, is_async: bool = False) -> Node:
        items = self._watch(node)
        if is_async or isinstance(node, LITERALS):
            return items
        loop = _attribute(self._site(node.lineno, "iterate", ""), "loop", _point(node))
        return ast.Call(loop, [items], [], **_span(node))

    def _returned(self, node: Node) -> Node:
        value = self._watch(node)
        if not self._is_shipped:
            return value
        return _ask(self._site(node.lineno, "return", ""), "returned", [value], _point(node))

    def _decorator(self, node: Node, function: int) -> Node:
        value = self._watch(node)
        self._site(node.lineno, "decorate", "")  # it gives the expression a gate
        return _ask(function, "decorated", [value], _point(node))


def _point(node: Node) -> dict[str, int]:
    """Where a node starts. What is added there gives a tracer no line that it would not see."""
    line, column = node.lineno, node.col_offset
    return {"lineno": line, "col_offset": column, "end_lineno": line, "end_col_offset": column}


def _last_line(node: Node) -> int:
    """An old pytest gives the nodes that it makes no end."""
    line: int = getattr(node, "end_lineno", None) or node.lineno
    return line


def _span(node: Node) -> dict[str, int]:
    return {name: getattr(node, name, None) for name in ast.expr._attributes}  # type: ignore[misc]


def _copy(node: Node, **changes: Any) -> Node:
    new = ast.AST.__new__(type(node))
    new.__dict__.update(node.__dict__, **changes)
    return new


def _attribute(site: int, name: str, at: dict[str, int]) -> Node:
    return ast.Attribute(ast.Constant(f"{PLACEHOLDER}{site}", None, **at), name, LOAD, **at)


def _ask(site: int, method: str, arguments: list[Node], at: dict[str, int]) -> Node:
    return ast.Call(_attribute(site, method, at), arguments, [], **at)


def _if_on(site: int, method: str, arguments: list[Node], at: dict[str, int]) -> Node:
    call = ast.Expr(_ask(site, method, arguments, at), **at)
    return ast.If(_attribute(site, "on", at), [call], [], **at)


def _on_exception(body: list[Node], site: int, method: str, at: dict[str, int]) -> Node:
    steps: list[Node] = [_if_on(site, method, [], at), ast.Raise(None, None, **at)]
    return ast.Try(body, [ast.ExceptHandler(None, None, steps, **at)], [], [], **_point(body[0]))


def _names_in(node: Node) -> set[str]:
    if type(node) is ast.Name:
        return {node.id}
    values = (getattr(node, field, None) for field in node._fields)
    parts = (part for value in values for part in (value if type(value) is list else [value]))
    return {name for part in parts if isinstance(part, ast.AST) for name in _names_in(part)}


def _parameters(arguments: Node) -> tuple[str, ...]:
    named = (*arguments.posonlyargs, *arguments.args, arguments.vararg)
    return tuple(each.arg for each in (*named, *arguments.kwonlyargs, arguments.kwarg) if each)


def _last_name(node: Node) -> str:
    return getattr(node, "attr", "") or getattr(node, "id", "")


def _is_docstring(node: Node) -> bool:
    value = node.value if type(node) is ast.Expr else None
    return isinstance(value, ast.Constant) and isinstance(value.value, str)


def _is_starred(call: Node) -> bool:
    is_spread = any(keyword.arg is None for keyword in call.keywords)
    return is_spread or any(type(argument) is ast.Starred for argument in call.args)


def _is_pytests(node: Node) -> bool:
    """Whether pytest's rewriter wrote this callee, or this step towards an assertion's message."""
    if type(node) is ast.Assign:
        return _last_name(node.targets[0]).startswith("@py_format")
    return type(node) is ast.Attribute and _last_name(node.value) in ("@pytest_ar", "@py_builtins")


def _is_compiler(node: Node) -> bool:
    while type(node) is ast.Call:
        node = node.func
    return _last_name(node).endswith(COMPILERS)


def _handed_to_compilers(body: list[Node]) -> set[str]:
    """The functions that the module's own statements pass on, as in `fast = jit(slow)`."""
    calls = (getattr(statement, "value", None) for statement in body)
    handed = (call.args for call in calls if type(call) is ast.Call and _is_compiler(call))
    return {_last_name(argument) for arguments in handed for argument in arguments}
