"""A release's source, which holds the bodies that its snapshot leaves out. None of it is run."""

import ast
import builtins
import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from reconcile.api import Api
from reconcile.snapshot import Pin, Snapshot
from reconcile.symbols import Symbol

from ...analysis.flow.nodes import Function, first_line
from ...analysis.reading.sources import read_source
from ...environments.interpreters import find_interpreter
from ...environments.source_files import SourceFiles
from ...environments.standard import read_standard_library
from ...environments.uv import InstallError
from ...manifests.config.settings import Settings
from ...snapshots.route import Snapshots
from ...support.errors import ApiwitnessError
from ...support.installed import PYTHON
from ..evidence.places import Located, locate
from .steps import Doubt

Statement = Function | ast.ClassDef | ast.Assign | ast.AnnAssign
MOST_COMPARED = 200


class Definition(NamedTuple):
    """Where the source binds a name."""

    name: str
    statements: tuple[Statement, ...]
    """Those of its block that bind it, as `def f` and then `f = wrap(f)` do."""
    module: str
    owner: Symbol | None
    """The class in whose body it is."""


class ReleaseCode:
    """The definitions of one release's symbols. Its files are asked for at the first need."""

    def __init__(self, api: Api, find_folders: Callable[[], Sequence[Path]]) -> None:
        self.api = api
        self._find_folders = find_folders
        self._folders: Sequence[Path] | None = None
        self._trees: dict[str, ast.Module] = {}
        self._definitions: dict[str, Definition | None] = {}

    def definition(self, symbol: Symbol) -> Definition | None:
        """None if it has no source, as a compiled or generated thing has not."""
        file = symbol.file or ""
        if symbol.key not in self._definitions and symbol.line and file.endswith(".py"):
            module = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            parent = self.api.symbols.get(symbol.parent)
            owner = parent if parent and parent.kind == "class" else None
            found = _bound_at(symbol.line, symbol.name, self._tree(file))
            self._definitions[symbol.key] = found and Definition(*found, module, owner)
        return self._definitions.get(symbol.key)

    def look_up(self, name: str, module: str) -> Located:
        """What a global name is in a module."""
        if found := locate(f"{module}.{name}", self.api):
            return found
        return Located(f"builtins.{name}" if hasattr(builtins, name) else f"{module}.{name}")

    def _tree(self, file: str) -> ast.Module:
        if self._folders is None:
            self._folders = self._find_folders()
        for folder in self._folders:
            path = folder / file
            # A snapshot may come from a site, and name any file.
            if file not in self._trees and path.resolve().is_relative_to(folder.resolve()):
                self._trees.update((file, tree) for tree in read_source(path).trees)
        if file not in self._trees:
            package = self.api.package
            raise Doubt(f"the source of {package.name} {package.version} could not be read")
        return self._trees[file]


class ReleaseFiles:
    """Gives the source of the releases whose snapshots are `known` or stored."""

    def __init__(self, snapshots: Snapshots, settings: Settings, known: Iterable[Snapshot]) -> None:
        self._known = [snapshot.record.provenance.release for snapshot in known]
        self._snapshots = snapshots
        self._settings = settings
        self._opened: dict[Api, ReleaseCode] = {}

    def __call__(self, api: Api) -> ReleaseCode:
        """The source that a snapshot was taken from."""
        return self._opened.setdefault(api, ReleaseCode(api, lambda: self._folders(api)))

    def _folders(self, api: Api) -> Sequence[Path]:
        package, snapshots = api.package, self._snapshots
        if (interpreter := find_interpreter(package.python)) is None:
            return ()
        with contextlib.suppress(ApiwitnessError, InstallError, StopIteration):
            if package.name == PYTHON:
                return [read_standard_library(interpreter).site]
            pins = [next(self._pins(package.name, package.version))]
            files = SourceFiles(self._settings.cache, package.python)
            seconds = self._settings.options.limits.release_seconds
            files.fetch(files.lacking(pins), interpreter, snapshots.sources, seconds)
            return files.search_path(pins)
        return ()

    def _pins(self, name: str, version: str) -> Iterator[Pin]:
        """Their hashes keep out the files of another index's release of that version."""
        yield from (pin for pin in self._known if (pin.name, pin.version) == (name, version))
        yield from self._snapshots.pins_of(name, version)


def _bound_at(line: int, name: str, tree: ast.Module) -> tuple[str, tuple[Statement, ...]] | None:
    """The name that is bound at a line, and each statement of that block that binds it."""
    for block in _blocks(tree, line):
        for statement in block:
            if (names := _names(statement)) and first_line(statement) <= line <= statement.lineno:
                bound = name if name in names else names[0]  # it may be known by an alias
                return bound, tuple(
                    other
                    for other in block
                    if isinstance(other, Statement) and bound in _names(other)
                    if not _is_accessory(other, bound)
                )
    return None


def _blocks(node: ast.AST, line: int) -> Iterator[list[ast.stmt]]:
    """The blocks that hold a line, the outermost first."""
    for field in ("body", "orelse", "finalbody", "handlers"):
        if isinstance(block := getattr(node, field, None), list):
            for child in block:
                if first_line(child) <= line <= child.end_lineno:
                    yield block
                    yield from _blocks(child, line)


def _names(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [statement.name]
        case ast.Assign(targets=targets):
            return [target.id for target in targets if isinstance(target, ast.Name)]
        case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr()):
            return [name]
    return []


def _is_accessory(statement: Statement, name: str) -> bool:
    """An overload, or a property's setter: neither runs when the name is read or called."""
    spelled = map(ast.unparse, getattr(statement, "decorator_list", ()))
    return any(
        d.endswith("overload") or d in (f"{name}.setter", f"{name}.deleter") for d in spelled
    )


def is_same_definition(old: Symbol, before: ReleaseCode, new: Symbol, after: ReleaseCode) -> bool:
    """Whether two definitions have the same code, but for their names, types and docstrings.

    Each global name in them must be one thing on both sides, or have moved along in that way.
    """
    pairs = [(old, new)]
    for was, now in pairs:
        if was.key == now.key:
            if was.value != now.value:
                return False
            continue
        first, second = before.definition(was), after.definition(now)
        if first is None or second is None or len(pairs) > MOST_COMPARED:
            return False
        if _outline(first.statements, first.name) != _outline(second.statements, second.name):
            return False
        for name in _read_by(first.statements) - {first.name}:
            one, other = before.look_up(name, first.module), after.look_up(name, second.module)
            if one.symbol and other.symbol:
                pairs += [] if (one.symbol, other.symbol) in pairs else [(one.symbol, other.symbol)]
            elif one.symbol or other.symbol:
                return False
            elif one != other:
                is_undefined = one.path == f"{first.module}.{name}"
                if not (is_undefined and other.path == f"{second.module}.{name}"):
                    return False
        is_relative = any(
            isinstance(n, ast.ImportFrom) and n.level for n in _parts(first.statements)
        )
        if is_relative and _package(was) != _package(now):
            return False
    return True


def _package(symbol: Symbol) -> str:
    return (symbol.file or "").rpartition("/")[0]


def _children(node: ast.AST) -> Iterator[object]:
    """What a node is made of, less what does not run."""
    for field, value in ast.iter_fields(node):
        if field not in ("annotation", "returns", "type_comment", "kind"):
            is_block = field == "body" and isinstance(value, list)
            yield [part for part in value if not is_docstring(part)] if is_block else value


def is_docstring(statement: ast.AST) -> bool:
    """Whether a statement is only a literal, which does nothing."""
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _outline(value: object, own_name: str) -> object:
    if isinstance(value, ast.Constant):
        return repr(value.value)
    if isinstance(value, ast.AST):
        return type(value), [_outline(child, own_name) for child in _children(value)]
    if isinstance(value, list | tuple):
        return [_outline(item, own_name) for item in value]
    return "" if value == own_name else value


def _parts(value: object) -> Iterator[ast.AST]:
    if isinstance(value, ast.AST):
        yield value
        value = list(_children(value))
    for item in value if isinstance(value, list | tuple) else ():
        yield from _parts(item)


def _read_by(statements: Sequence[Statement]) -> set[str]:
    """The names that they read, less their parameters."""
    parts = list(_parts(statements))
    parameters = {part.arg for part in parts if isinstance(part, ast.arg)}
    read = {p.id for p in parts if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Load)}
    return read - parameters
