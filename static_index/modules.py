"""Summarise one file. The summary depends on nothing but the file's bytes."""

import ast
import re

from .deprecations import warning_of
from .effects import Effects
from .functions import Surroundings
from .messages import variables_in
from .notices import body_notices
from .scopes import CONDITIONAL, Body
from .syntax import Data, NodesByKind, compact, docstring_of, dotted, last_name, string_of, walk

# Ways in which code binds module names that no statement spells out.
BINDS_BY_NAME = re.compile(rb"\b(?:globals|vars|locals)\(\)|\bexec\(|\bsys\.modules\b")


def summarise_module(tree: ast.Module, source: bytes) -> Data:
    """What a file binds, exports and sets on other objects."""
    nodes = NodesByKind(tree.body)
    coroutines = {node.name for node in nodes.of(ast.AsyncFunctionDef)}
    scope = Body(Surroundings(coroutines, variables_in(tree.body)))
    scope.read(tree.body)
    scope.note_twins()
    for declared in nodes.of(ast.Global):
        for name in set(declared.names).difference(scope.bindings):
            scope.bind(name, {"kind": "attribute", "line": declared.lineno}, CONDITIONAL)
    keys = [string_of(call.args[1]) for call in nodes.of(ast.Call) if _sets_on_another(call)]
    stored, sets_unknown = set(filter(None, keys)), None in keys
    removed: set[str] = set()
    for node in nodes.of(ast.Attribute):
        if type(node.ctx) is not ast.Load and dotted(node.value) != "self":
            (stored if type(node.ctx) is ast.Store else removed).add(node.attr)
    used = {node.id for node in nodes.of(ast.Name)}
    for name, bindings in scope.bindings.items():
        for binding in bindings:
            if binding["kind"] == "import" and name in used and not binding.get("explicit"):
                binding["used"] = True
    effects = Effects(tree, nodes)
    holders = {name for name, found in scope.bindings.items() if found[-1]["kind"] != "attribute"}
    return compact(
        {
            "doc": docstring_of(tree.body[0]) if tree.body else None,
            "deprecated": warning_of(tree.body),
            "notices": body_notices(tree, {}),
            "bindings": dict(sorted(scope.bindings.items())),
            "stars": scope.stars,
            "deleted": sorted(scope.deleted),
            "exports": _exports(tree) if "__all__" in scope.bindings else None,
            "stored": sorted(stored),
            "removed": sorted(removed),
            "raises": any(isinstance(statement, ast.Raise) for statement in tree.body),
            "imports": effects.imports(),
            "imports_by_name": effects.imports_by_name(),
            "fillings": effects.fillings(),
            "calls": effects.method_calls(holders),
            "dynamic": sets_unknown or bool(BINDS_BY_NAME.search(source)),
        }
    )


def _sets_on_another(call: ast.Call) -> bool:
    return len(call.args) == 3 and dotted(call.func) == "setattr" and dotted(call.args[0]) != "self"


def _exports(tree: ast.Module) -> Data:
    """`__all__` as literal names and other modules' lists; `partial` if there is more to it."""
    exports: Data = {"names": [], "includes": [], "partial": False}
    for node in walk(tree.body, into_scopes=False):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if "__all__" in map(dotted, targets):
                _add_exports(node.value, exports)
                exports["partial"] |= node not in tree.body
        elif isinstance(node, ast.Call) and (dotted(node.func) or "").startswith("__all__."):
            if last_name(node) in ("append", "extend") and node.args:
                _add_exports(node.args[0], exports)
            exports["partial"] = True
        elif isinstance(node, ast.ImportFrom) and any(a.name == "__all__" for a in node.names):
            exports["partial"] = True
    return exports


def _add_exports(value: ast.expr, exports: Data) -> None:
    name = dotted(value)
    if (text := string_of(value)) is not None:
        exports["names"].append(text)
    elif isinstance(value, ast.List | ast.Tuple | ast.Set):
        for element in value.elts:
            _add_exports(element.value if isinstance(element, ast.Starred) else element, exports)
    elif isinstance(value, ast.BinOp) and isinstance(value.op, ast.Add | ast.BitOr):
        _add_exports(value.left, exports)
        _add_exports(value.right, exports)
    elif isinstance(value, ast.Call) and last_name(value) in ("sorted", "list", "tuple", "set"):
        for argument in value.args:
            _add_exports(argument, exports)
    elif name and name.endswith(".__all__"):
        exports["includes"].append(name.removesuffix(".__all__"))
    elif name != "__all__":
        exports["partial"] = True
