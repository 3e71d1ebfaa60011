"""Spell a dotted path at a place in a file, with the import that this takes."""

import ast
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from reconcile.api import Api

from ...analysis.flow.references import is_under
from ...support.standard import PYTHON
from .drafts import Edit
from .editor import Editor, NeedsJudgement, Scopes, bound_by
from .moves import Respelling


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
