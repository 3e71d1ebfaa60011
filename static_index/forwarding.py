"""What a function hands on: all of its work, its `**kwargs`, or one keyword to another."""

import ast
from collections import Counter

from .notices import Variables, is_warning, message_of, statements_in
from .syntax import (
    Data,
    Function,
    body_nodes,
    callee_of,
    compact,
    docstring_of,
    dotted,
    last_name,
    literal_key,
    walk,
)

RECEIVERS = ("self", "cls")
CONSTRUCTORS = ("__init__", "__new__")
MOST_STATEMENTS = 8
MOST_TWINS = 50


def delegation_of(node: Function, variables: Variables) -> Data | None:
    """The call or name that is all a body comes to, if it is given only the body's own arguments.

    Besides, the body may import and warn.
    """
    if len(node.body) > MOST_STATEMENTS:
        return None
    given = node.args
    named = (*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg)
    own = {argument.arg for argument in named if argument}
    work = [statement for statement in node.body if not _is_preamble(statement, own, variables)]
    last, *more = work or node.body[-1:]  # one that logs a warning looks like the preamble
    value = last.value if isinstance(last, ast.Return | ast.Expr) and not more else None
    value = value.value if isinstance(value, ast.Await | ast.YieldFrom) else value
    if isinstance(value, ast.Call):
        target, positional = callee_of(value), value.args
        is_constructor = last_name(value) == node.name and node.name in CONSTRUCTORS
        if is_constructor and positional and dotted(positional[0]) in RECEIVERS:
            target, positional = f"super.{node.name}", positional[1:]
        arguments = _arguments(positional, value.keywords, own.difference(RECEIVERS))
        if arguments is None or not (work or arguments):
            return None
    else:
        target, arguments = dotted(value), None
        is_property = any("property" in last_name(item) for item in node.decorator_list)
        if not is_property or "._" in f".{target}":
            return None
    first, _, rest = (target or "").partition(".")
    if not first or (first in own and (first not in RECEIVERS or not rest.isidentifier())):
        return None
    return {"target": target, "arguments": arguments, **_local_import(first, node.body)}


def _arguments(
    positional: list[ast.expr], keywords: list[ast.keyword], own: set[str]
) -> list[str] | None:
    given = [("*", a.value) if isinstance(a, ast.Starred) else ("", a) for a in positional]
    given += [(f"{k.arg}=" if k.arg else "**", k.value) for k in keywords]
    if not all(dotted(value) in own for _, value in given):
        return None
    return [f"{prefix}{dotted(value)}" for prefix, value in given]


def _is_preamble(statement: ast.stmt, own: set[str], variables: Variables) -> bool:
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
            return True
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            return name not in own and message_of(value, variables) is not None
        case ast.If(body=body, orelse=otherwise):
            return all(_is_preamble(inner, own, variables) for inner in (*body, *otherwise))
    return is_warning(statement)


def _local_import(name: str, statements: list[ast.stmt]) -> Data:
    """What the name stands for, if the function itself imports it."""
    for statement in statements:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                if (alias.asname or alias.name.partition(".")[0]) != name:
                    continue
                if isinstance(statement, ast.Import):
                    return {"import": {"module": alias.name if alias.asname else name}}
                origin = {"module": statement.module, "level": statement.level, "name": alias.name}
                return {"import": compact(origin)}
    return {}


def twins_of(node: Function, others: list[Function]) -> list[str]:
    """The other functions with the same parameters and, but for warnings, the same statements."""

    def shape(function: Function) -> list[str]:
        parts = (s for s in function.body if not (is_warning(s) or docstring_of(s)))
        return [type(function).__name__, *map(ast.dump, (function.args, *parts))]

    alike = [o for o in others if o.name != node.name and abs(len(o.body) - len(node.body)) < 3]
    alike = [other for other in alike if len(other.args.args) == len(node.args.args)][:MOST_TWINS]
    is_placeholder = isinstance(node.body[-1], ast.Raise)
    names = [argument.arg for argument in node.args.args]
    alike = [other for other in alike if [argument.arg for argument in other.args.args] == names]
    own = shape(node) if alike and not is_placeholder else None
    return sorted({other.name for other in alike if own and shape(other) == own})


def keyword_moves(node: Function) -> dict[str, str]:
    """Each keyword whose value is used for nothing but to be put, unchanged, in another's place."""
    if not (node.args.defaults or node.args.kwonlyargs or node.args.kwarg):
        return {}
    keywords = _Keywords(node)
    moves: dict[str, set[str]] = {}
    idle: list[ast.AST] = []  # where reading a keyword does nothing with its value
    guards: list[ast.expr] = []
    for statement, tests, _ in statements_in(node.body):
        guards += tests[-1:]
        if isinstance(statement, ast.Raise) or is_warning(statement):
            idle.append(statement)
        elif move := keywords.moved_by(statement):
            idle.append(statement)
            if move[0] != move[1]:
                moves.setdefault(move[0], set()).add(move[1])
    if not moves:
        return {}
    idle += (test for test in guards if not _picks_values(test))
    working = set(body_nodes(node)).difference(walk(idle))
    reads = Counter(map(keywords.read_by, working))
    return {old: new.pop() for old, new in sorted(moves.items()) if len(new) == 1 > reads[old]}


def _picks_values(test: ast.expr) -> bool:
    """Whether it asks which value a keyword has, and not only whether it was given."""
    return any(
        isinstance(node, ast.Compare)
        and isinstance(node.ops[0], ast.Eq | ast.In)
        and not isinstance(node.left, ast.Constant)
        for node in walk([test])
    )


class _Keywords:
    """A function's keywords, as its body spells them: parameters, keys of `**kwargs`, variables."""

    def __init__(self, node: Function) -> None:
        named = (argument.arg for argument in (*node.args.args, *node.args.kwonlyargs))
        self._names = {name: name for name in named if name not in RECEIVERS}
        self._rest = node.args.kwarg.arg if node.args.kwarg else None

    def read_by(self, node: ast.AST | None) -> str | None:
        if isinstance(node, ast.Name):
            return self._names.get(node.id)
        is_lookup = self._rest and isinstance(node, ast.Call | ast.Subscript)
        return literal_key(node, self._rest) if node and self._rest and is_lookup else None

    def moved_by(self, statement: ast.stmt) -> tuple[str, str] | None:
        """The keyword that a statement copies, and the one that it copies it to."""
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if name not in self._names:
                if isinstance(value, ast.Name) or (key := self.read_by(value)) is None:
                    return None
                self._names[name] = key
                return key, key
            case ast.Assign(targets=[ast.Attribute(value=ast.Name(id="self"), attr=name)]):
                new, value = self._names.get(name.lstrip("_")), statement.value
            case ast.Assign(targets=[target], value=value):
                new = self.read_by(target)
            case ast.Expr(value=ast.Call(args=[_, value]) as call):
                new = self.read_by(call)  # `kwargs.setdefault`
            case _:
                return None
        if new is None:
            return None
        choices = [value.body, value.orelse] if isinstance(value, ast.IfExp) else [value]
        if isinstance(value, ast.BoolOp) and isinstance(value.op, ast.Or):
            choices = value.values
        sources = set(map(self.read_by, choices)) - {new}
        old = sources.pop() if len(sources) == 1 else None
        return (old, new) if old else None


def read_keyword_use(node: Function, returned: list[ast.expr | None]) -> Data | None:
    """List the keys that it reads and the calls that it forwards to; anything else is `opaque`."""
    if node.args.kwarg is None:
        return None
    name = node.args.kwarg.arg
    nodes = body_nodes(node)
    reads: set[str] = set()
    forwards: list[Data] = []
    understood = 0
    certain = _certain_calls(node.body, returned)
    for inner in nodes:
        if isinstance(inner, ast.Call) and any(
            keyword.arg is None and dotted(keyword.value) == name for keyword in inner.keywords
        ):
            forwards.append(compact({"callee": callee_of(inner), "always": inner in certain}))
            understood += 1
        elif (key := literal_key(inner, name)) is not None:
            if not _supplies(inner):
                reads.add(key)
            understood += 1
    uses = sum(isinstance(inner, ast.Name) and inner.id == name for inner in nodes)
    takes_locals = any(isinstance(inner, ast.Name) and inner.id == "locals" for inner in nodes)
    return {
        "reads": sorted(reads),
        "forwards": forwards,
        "opaque": uses > understood or takes_locals,
    }


def _supplies(node: ast.AST) -> bool:
    stores = isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)
    return stores or (isinstance(node, ast.Call) and last_name(node) == "setdefault")


def _certain_calls(body: list[ast.stmt], returned: list[ast.expr | None]) -> set[ast.AST]:
    """The calls that run whatever the arguments are: under no condition, and before any return."""
    first_return = min((value.lineno if value else 0 for value in returned), default=None)
    calls: set[ast.AST] = set()
    for statement in body:
        if first_return is not None and statement.lineno > first_return:
            break
        if isinstance(statement, ast.With | ast.AsyncWith):
            calls |= _certain_calls(statement.body, returned)
        elif isinstance(statement, ast.Expr | ast.Return | ast.Assign | ast.AnnAssign):
            value = statement.value
            value = value.value if isinstance(value, ast.Await) else value
            if isinstance(value, ast.Call):
                calls.add(value)
    return calls
