"""Summarise each file once, however many releases hold it: a summary depends only on its bytes."""

import ast
import contextlib
import hashlib
import marshal
import os
import re
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .effects import Effects
from .functions import Surroundings
from .notices import body_notices, variables_in, warning_of
from .scopes import CONDITIONAL, Body
from .syntax import Data, NodesByKind, compact, docstring_of, dotted, last_name, string_of, walk

LARGEST_FILE = 32 << 20
FEWEST_SHARED = 20
ROLES = ("source", "stub")

# Ways in which code binds module names that no statement spells out.
BINDS_BY_NAME = re.compile(rb"\b(?:globals|vars|locals)\(\)|\bexec\(|\bsys\.modules\b")


def summarise_files(
    root: Path, modules: dict[str, Data], cache: Path, idle_core: str = ""
) -> dict[str, Data]:
    """Each module's files, with their summaries.

    `modules` gives each module's `source` and `stub` file under `root`, where it has them. Once the
    file `idle_core` exists, a second process helps.
    """
    own_code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    salt = hashlib.sha256(own_code + sys.version.encode()).digest()
    found = {name: {**files, "summaries": {}} for name, files in modules.items()}
    waiting = [(one, role) for one in found.values() for role in ROLES if one.get(role)][::-1]
    with contextlib.ExitStack() as helping:
        while waiting:
            if idle_core and len(waiting) > FEWEST_SHARED and os.path.exists(idle_core):
                idle_core, paths = "", [root / one[role] for one, role in waiting]
                helping.enter_context(_helper(paths, salt, cache))
            one, role = waiting.pop()
            one["summaries"][role] = _summarise(root / one[role], salt, cache)
    return found


@contextlib.contextmanager
def _helper(paths: list[Path], salt: bytes, cache: Path) -> Iterator[None]:
    """A process that puts these files' summaries into the cache, until the block ends."""
    child = -1
    with contextlib.suppress(OSError):
        if sys.platform != "win32":
            child = os.fork()
    try:
        if child:
            yield
        else:
            for path in paths:
                _summarise(path, salt, cache)
    finally:
        if not child:
            os._exit(0)
        if child > 0:
            os.kill(child, signal.SIGTERM)
            os.waitpid(child, 0)


def _summarise(path: Path, salt: bytes, cache: Path) -> Any:
    try:
        if path.stat().st_size > LARGEST_FILE:
            return {"error": f"the file is larger than {LARGEST_FILE >> 20} MB"}
        source = path.read_bytes()
    except OSError as error:
        return {"error": f"the file cannot be read: {error.strerror}"}
    entry = cache / hashlib.sha256(salt + source).hexdigest()
    with contextlib.suppress(OSError, ValueError, EOFError, TypeError):
        return marshal.loads(entry.read_bytes())
    try:
        summary = summarise_module(ast.parse(source), source)
    except (SyntaxError, ValueError):
        # The parser's own words differ between Python versions, and would reach the digest.
        return {"error": "the source does not parse"}
    except (RecursionError, MemoryError):
        return {"error": "the source is nested too deeply"}
    partial = entry.with_suffix(f".{os.getpid()}")
    try:
        partial.write_bytes(marshal.dumps(summary))
        partial.replace(entry)
    except OSError:
        partial.unlink(missing_ok=True)
    return summary


def summarise_module(tree: ast.Module, source: bytes) -> Data:
    """What a file binds, exports and sets on other objects."""
    nodes = NodesByKind(tree.body)
    coroutines = {node.name for node in nodes.of(ast.AsyncFunctionDef)}
    scope = Body(Surroundings(coroutines, variables_in(tree.body)))
    scope.read(tree.body)
    scope.note_twins()
    is_lacking = any(set(node.names) - scope.bindings.keys() for node in nodes.of(ast.Global))
    for declared in (n for n in (walk(tree.body) if is_lacking else ()) if type(n) is ast.Global):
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
