"""Find out what a function does with its `**kwargs`."""

import ast

from .syntax import Data, Function, compact, dotted, last_name, string_of, walk

READERS = frozenset({"get", "pop"})


def read_keyword_use(node: Function, returned: list[ast.expr | None]) -> Data | None:
    """List the keys that it reads and the calls that it forwards to; anything else is `opaque`."""
    if node.args.kwarg is None:
        return None
    name = node.args.kwarg.arg
    nodes = walk(node.body)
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


def literal_key(node: ast.AST, name: str) -> str | None:
    """The key that an expression looks up in the dictionary of that name."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.args:
        if dotted(node.func.value) == name and node.func.attr in (*READERS, "setdefault"):
            return string_of(node.args[0])
    elif isinstance(node, ast.Subscript) and dotted(node.value) == name:
        return string_of(node.slice)
    elif isinstance(node, ast.Compare) and dotted(node.comparators[0]) == name:
        return string_of(node.left)
    return None


def _supplies(node: ast.AST) -> bool:
    stores = isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)
    return stores or (isinstance(node, ast.Call) and last_name(node) == "setdefault")


def callee_of(call: ast.Call) -> str | None:
    """The dotted name that is called, with `super.method` for `super().method`."""
    function = call.func
    if isinstance(function, ast.Attribute) and isinstance(function.value, ast.Call):
        return f"super.{function.attr}" if dotted(function.value.func) == "super" else None
    return dotted(function)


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
