"""What a file's code does to other things: the modules that it loads, the namespaces that it
fills by computed name, and the methods that it calls."""

import ast
import bisect
from collections.abc import Iterator
from typing import NamedTuple

from .syntax import (
    Data,
    Function,
    NodesByKind,
    annotation_of,
    compact,
    dotted,
    last_name,
    string_of,
    walk,
)

IMPORTERS = frozenset({"import_module", "__import__"})
# What these set, a copy or a subclass already had, or the live witness has asked for.
NOT_FILLING = frozenset(
    {"__getattr__", "__init_subclass__", "__setstate__", "__copy__", "__deepcopy__", "copy"}
)
OF_CONTAINERS = frozenset(name for kind in (str, list, dict, set) for name in dir(kind))
THIS_MODULE = "sys.modules[__name__]"


class Enclosure(NamedTuple):
    """A function that stands in a module or class body."""

    function: Function
    owner: str
    """The dotted name of its class, if it has one."""

    @property
    def receiver(self) -> str | None:
        """What a method calls its `self` or `cls`."""
        arguments = [*self.function.args.posonlyargs, *self.function.args.args]
        return (
            arguments[0].arg if self.owner and arguments and not self.has("staticmethod") else None
        )

    def has(self, decorator: str) -> bool:
        """Whether it has that decorator."""
        return decorator in map(last_name, self.function.decorator_list)


class Effects:
    """Reads one file, given all of its nodes."""

    def __init__(self, tree: ast.Module, nodes: NodesByKind) -> None:
        self._tree = tree
        self._nodes = nodes
        self._calls = nodes.of(ast.Call)
        self._enclosures = sorted(_enclosures(tree.body, ""), key=lambda e: e.function.lineno)
        self._starts = [enclosure.function.lineno for enclosure in self._enclosures]

    def _around(self, node: ast.expr) -> Enclosure | None:
        at = bisect.bisect_right(self._starts, node.lineno)
        last = self._enclosures[at - 1] if at else None
        return last if last and node.lineno <= (last.function.end_lineno or 0) else None

    def imports(self) -> list[Data]:
        """Its import statements. Those that are `sure` run whenever the file does."""
        sure = set(self._tree.body)
        for_typing = {
            node
            for statement in self._tree.body
            if isinstance(statement, ast.If) and last_name(statement.test) == "TYPE_CHECKING"
            for node in statement.body
        }
        found: list[Data] = []
        for plain in self._nodes.of(ast.Import):
            if plain not in for_typing:
                found += [{"module": alias.name, "sure": plain in sure} for alias in plain.names]
        for node in self._nodes.of(ast.ImportFrom):
            if node not in for_typing:
                origin = {"module": node.module, "level": node.level, "sure": node in sure}
                found.append({**origin, "names": [alias.name for alias in node.names]})
        return list(map(compact, found))

    def imports_by_name(self) -> bool:
        """Whether it imports a module whose name is a value."""
        return any(last_name(call) in IMPORTERS for call in self._calls)

    def method_calls(self, module_names: set[str]) -> list[tuple[object, ...]]:
        """Each as: the class and method that make it on `self`, if it is so made; the name that
        is called; how many positionals; which keywords; and whether `*` or `**` adds more."""
        found = set()
        for call in self._calls:
            if type(call.func) is not ast.Attribute:
                continue
            receiver, name, around = call.func.value, call.func.attr, self._around(call)
            head = receiver.id if type(receiver) is ast.Name else None
            if around and head and head == around.receiver:
                caller = around.owner, around.function.name
            elif head in module_names or name in OF_CONTAINERS or last_name(receiver) == "super":
                continue
            else:
                caller = "", ""
            positional = sum(type(argument) is not ast.Starred for argument in call.args)
            keywords = tuple(sorted(keyword.arg for keyword in call.keywords if keyword.arg))
            partial = positional + len(keywords) < len(call.args) + len(call.keywords)
            found.add((*caller, name, positional, keywords, partial))
        return [*sorted(found)]

    def fillings(self) -> list[Data]:
        """What it assigns into by computed name, other than a method's own `self`.

        Each is `module` for this one, an `object` by its dotted name, an `instance` of a type,
        the `attribute` of an `object` that is a class, or nothing where the source does not say.
        """
        found = []
        for node in (*self._calls, *self._nodes.of(ast.Subscript)):
            if (target := _filled_by(node)) is not None:
                around = self._around(node)
                if around is None or around.function.name not in NOT_FILLING:
                    found.append(
                        {**self._describe(target, around), "early": self._is_early(around)}
                    )
        for call in self._calls:
            arguments = (*call.args, *(keyword.value for keyword in call.keywords))
            if any(map(_is_globals, arguments)) and (callee := dotted(call.func)):
                found.append({"module": True, "lent_to": callee})
        return [compact(filling) for filling in found if not filling.get("own")]

    def _is_early(self, around: Enclosure | None) -> bool:
        """Whether code runs only as the file is imported, where the live witness sees it."""
        if around is None:
            return True
        name = around.function.name
        if around.owner:
            return name.startswith("_") and around.has("classmethod")
        callers = [self._around(call) for call in self._calls if dotted(call.func) == name]
        is_seen = (caller is None or caller.function.name == "__getattr__" for caller in callers)
        return name.startswith("_") and bool(callers) and all(is_seen)

    def _describe(self, target: ast.expr, around: Enclosure | None) -> Data:
        name = dotted(target) or ""
        head, _, rest = name.partition(".")
        if _is_globals(target) or (not name and ast.unparse(target) == THIS_MODULE):
            return {"module": True}
        if around and (receiver := around.receiver):
            if ast.unparse(target) in (f"type({receiver})", f"{receiver}.__class__"):
                return {"object": around.owner}
            if name == receiver:
                return {"object": around.owner} if around.has("classmethod") else {"own": True}
            if head == receiver:
                return {"object": around.owner, "attribute": rest}
        local = _local_meaning(head, around.function) if around and name else None
        return {"object": name} if local is None else {} if rest else local


def _enclosures(body: list[ast.stmt], owner: str) -> Iterator[Enclosure]:
    for statement in body:
        if isinstance(statement, Function):
            yield Enclosure(statement, owner)
        elif isinstance(statement, ast.ClassDef):
            yield from _enclosures(statement.body, f"{owner}.{statement.name}".lstrip("."))
        elif isinstance(statement, ast.If | ast.Try):
            yield from _enclosures([*statement.body, *statement.orelse], owner)


def _is_globals(node: ast.expr) -> bool:
    return type(node) is ast.Call and dotted(node.func) == "globals"


def _filled_by(node: ast.expr) -> ast.expr | None:
    """The object to which this gives an attribute whose name the source may not show."""
    if isinstance(node, ast.Subscript):
        return _owner_of_dict(node.value) if type(node.ctx) is ast.Store else None
    assert isinstance(node, ast.Call)
    name = last_name(node)
    if name in ("setattr", "__setattr__") and len(node.args) == 3:
        return node.args[0] if string_of(node.args[1]) is None else None
    if name in ("update", "setdefault") and isinstance(node.func, ast.Attribute):
        is_copy = any(map(_owner_of_dict, node.args))
        return None if is_copy else _owner_of_dict(node.func.value)
    return None


def _owner_of_dict(node: ast.expr) -> ast.expr | None:
    if isinstance(node, ast.Attribute) and node.attr == "__dict__":
        return node.value
    if isinstance(node, ast.Call) and dotted(node.func) == "vars" and node.args:
        return node.args[0]
    return node if _is_globals(node) else None


def _local_meaning(name: str, function: Function) -> Data | None:
    """What a function's own variable holds, as a filling. None if it has no such variable."""
    nodes = walk([function])
    for node in nodes:
        if isinstance(node, ast.arg) and node.arg == name:
            return {"instance": annotation_of(node.annotation)}
        if isinstance(node, ast.AnnAssign) and dotted(node.target) == name:
            return {"instance": annotation_of(node.annotation)}
        if isinstance(node, ast.Assign) and name in map(dotted, node.targets):
            if _is_globals(node.value) or ast.unparse(node.value) == THIS_MODULE:
                return {"module": True}
            return {"instance": dotted(node.value.func) if type(node.value) is ast.Call else None}
    stored = (node.id for node in nodes if type(node) is ast.Name and type(node.ctx) is ast.Store)
    return {} if name in stored else None
