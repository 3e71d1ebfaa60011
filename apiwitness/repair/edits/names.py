"""Rewrite a name or a member where it is used, with the import that this takes."""

import ast
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from reconcile.api import Api
from reconcile.symbols import Symbol

from ...analysis.flow.references import is_under
from ...analysis.models import Replacement
from ...support.installed import PYTHON
from ...support.words import code
from ..certainty.steps import Doubt
from .drafts import Edit
from .editor import Editor, NeedsJudgement, Scopes, bound_by, end_of, start_of


class Sides(NamedTuple):
    """A package's API in the old environment, if that was seen, and in the new one."""

    before: Api | None
    after: Api
    moved: tuple[tuple[str, str], ...] = ()
    """The paths that fixes have written, each with the one that stood there."""

    def symbol_before(self, path: str) -> Symbol | None:
        """What the code meant in the old environment, where it now means that path."""
        was = (old + path.removeprefix(new) for new, old in self.moved if is_under(path, [new]))
        return self.before.resolve(next(was, path)).symbol if self.before else None


class Respelling(NamedTuple):
    """One way to write a name that is gone."""

    old: str
    new: str
    module: str
    """The part of `new` that is imported."""
    works_before: bool
    """It can be written so in the old environment too."""

    def applied_to(self, path: str) -> str:
        """A path at or below the old one, as it is now. Any other stays as it is."""
        return self.new + path.removeprefix(self.old) if is_under(path, [self.old]) else path


def moves_for(replacement: Replacement, sides: Sides) -> list[Respelling]:
    """Each spelling of a replacement, those that work on both sides first."""
    moves = [
        Respelling(
            replacement.old,
            path,
            _module_of(path, sides.after) or replacement.module,
            _works_before(path, sides),
        )
        for path in (replacement.new, *replacement.others)
    ]
    return sorted((move for move in moves if move.module), key=lambda move: not move.works_before)


def _module_of(path: str, api: Api) -> str:
    while path and api.module(path).symbol is None:
        path = path.rpartition(".")[0]
    return path


def _works_before(path: str, sides: Sides) -> bool:
    """Another distribution's name asks for no newer release of this one."""
    if sides.after.root_of(path) is None:
        return True
    return sides.before is not None and sides.before.resolve(path).presence == "present"


def rename_use(
    editor: Editor, scopes: Scopes, use: ast.expr, path: str, move: Respelling, api: Api
) -> list[Edit]:
    """Write the move's new path in a use of `path`, which is its old one or is below that."""
    node = spelling_of(use.func if isinstance(use, ast.Call) else use, path, move.old)
    first = node
    while isinstance(first, ast.Attribute):
        first = first.value
    bindings = scopes.visible(first.id, node) if isinstance(first, ast.Name) else []
    if len(set(filter(None, map(scopes.path_of, bindings)))) > 1:
        raise Doubt(f"{code(ast.unparse(first))} is imported from more than one place")
    holder = move.old.rpartition(".")[0]
    if isinstance(node, ast.Attribute) and (ending := _ending(holder, move, api)):
        line, end = end_of(node)
        return [editor.replace_name((line, end - len(node.attr.encode())), node.attr, ending)]
    if not isinstance(first, ast.Name) or (first is node and bindings):
        raise NeedsJudgement
    written = ast.unparse(node)
    spelled = f"{scopes.meaning(first.id, node)}{written.removeprefix(first.id)}"
    if spelled != move.old and api.module(holder).symbol is None:
        raise NeedsJudgement  # a member of an object cannot do without that object
    anchors = _imports_of(first.id, node, editor, scopes)
    spelling = Speller(editor, scopes, move, api).spell(node, anchors)
    return [editor.replace_name(start_of(node), written, spelling.code), *spelling.edits]


def spelling_of(node: ast.expr, path: str, old: str) -> ast.expr:
    """The part of a chain of attributes that ends with the name that is gone."""
    for _ in range(path.removeprefix(old).count(".") if is_under(path, [old]) else 0):
        node = node.value if isinstance(node, ast.Attribute) else node
    if getattr(node, "attr", getattr(node, "id", None)) != old.rpartition(".")[2]:
        raise NeedsJudgement
    return node


def _ending(holder: str, move: Respelling, api: Api) -> str | None:
    """What to write after the last dot, if the new name is found where the old one was."""
    if move.new.startswith(f"{holder}.") and is_under(holder, [move.module]):
        return move.new.removeprefix(f"{holder}.")
    name, cls, new = move.new.rpartition(".")[2], api.resolve(holder), api.resolve(move.new)
    is_class = cls.symbol is not None and cls.symbol.kind == "class"
    return name if is_class and new.symbol and api.step(cls, name).symbol == new.symbol else None


def _imports_of(name: str, place: ast.expr, editor: Editor, scopes: Scopes) -> list[ast.stmt]:
    """The statements that the name comes from there; none if it is not only imported."""
    bindings = scopes.visible(name, place)
    if bindings and scopes.meaning(name, place) is None:
        return []
    found = [editor.parents[binding] for binding in bindings] or [*scopes.stars]
    statements = sorted((one for one in found if isinstance(one, ast.stmt)), key=start_of)
    at_the_top = [
        statement
        for statement in statements
        if isinstance(editor.parents[statement], ast.Module) and statement.lineno < place.lineno
    ]
    return at_the_top[:1] or statements


class Spelling(NamedTuple):
    """The code for a path, and the edits that let it be written so."""

    code: str
    edits: Sequence[Edit] = ()


class Speller:
    """Spells the new path of one move, at one place."""

    def __init__(self, editor: Editor, scopes: Scopes, move: Respelling, api: Api) -> None:
        self._editor, self._scopes, self._move, self._api = editor, scopes, move, api

    def spell(self, place: ast.expr | ast.alias, anchors: Sequence[ast.stmt]) -> Spelling:
        """`anchors` are the imports that the old spelling came from. A new one goes beside them,
        so that it is under the same guards, and is there whenever they are."""
        new, module = self._move.new, self._move.module
        name = new.removeprefix("builtins.")
        if module == "builtins" and self._is_builtin(name.partition(".")[0], place):
            return Spelling(name)
        if spelled := self._through_imports(place, anchors):
            return Spelling(spelled)
        if not anchors:
            raise NeedsJudgement
        if self._may_bind(module.partition(".")[0], place, anchors):
            code, statement = new, f"import {module}"
        else:
            plain = module.replace(".", "_")
            alias = next(filter(self._scopes.is_free, (plain + "_" * n for n in count())))
            code, statement = alias + new.removeprefix(module), f"import {module} as {alias}"
        return Spelling(code, [self._editor.add_after(anchor, statement) for anchor in anchors])

    def _is_builtin(self, name: str, place: ast.AST) -> bool:
        """`import *` may bind any name, unless its module is seen to lack it."""
        starred = (f"{star.module}.{name}" for star in self._scopes.stars)
        return not self._scopes.visible(name, place) and all(
            self._api.root_of(path) and self._api.resolve(path).presence == "absent"
            for path in starred
        )

    def _through_imports(
        self, place: ast.expr | ast.alias, anchors: Sequence[ast.stmt]
    ) -> str | None:
        """The shortest spelling that the imports which surely ran before the place allow."""
        scopes, new = self._scopes, self._move.new
        sure = [alias for alias in scopes.imports if self._is_sure(alias, place, anchors)]
        loaded = [
            self._move.applied_to(path)
            for alias in sure
            for path in (scopes.path_of(alias) or "", self._plainly_imported(alias))
        ]
        spellings = [
            name + new.removeprefix(path)
            for alias in sure
            if (name := bound_by(alias)) and (path := scopes.meaning(name, place))
            if is_under(new, [path]) and self._is_reached(path, loaded)
        ]
        return min(spellings, key=len, default=None)

    def _plainly_imported(self, alias: ast.alias) -> str:
        return alias.name if isinstance(self._editor.parents[alias], ast.Import) else ""

    def _is_sure(
        self, alias: ast.alias, place: ast.expr | ast.alias, anchors: Sequence[ast.stmt]
    ) -> bool:
        parents = self._editor.parents
        statement = parents[alias]
        if anchors and all(anchor is statement for anchor in anchors):
            return True
        holder = parents[statement]
        is_beside = bool(anchors) and any(
            isinstance(block, list) and all(one in block for one in (statement, *anchors))
            for _, block in ast.iter_fields(holder)
        )
        return alias.lineno < place.lineno and (isinstance(holder, ast.Module) or is_beside)

    def _is_reached(self, start: str, loaded: Sequence[str]) -> bool:
        """Whether the new path's module is an attribute of its parents, from `start` down."""
        module = self._move.module
        if is_under(start, [module]) or any(is_under(path, [module]) for path in loaded):
            return True
        parent, _, name = module.rpartition(".")
        owner = self._api.module(parent).symbol if parent == start else None
        # What an interpreter loads by itself differs from one program to the next.
        if owner is None or self._api.package.name == PYTHON:
            return False
        return self._api.after_importing([start], owner, name).presence == "present"

    def _may_bind(self, top: str, place: ast.AST, anchors: Sequence[ast.stmt]) -> bool:
        """Whether importing a package beside the anchors changes the meaning of no name."""
        scopes = self._scopes
        if scopes.is_free(top):
            return True
        homes = {scopes.scope_of(binding) for binding in scopes.visible(top, place)}
        return scopes.meaning(top, place) == top and all(
            scopes.scope_of(anchor) in homes for anchor in anchors
        )
