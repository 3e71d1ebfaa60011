"""Turn a file's findings into fixes, wherever the edit is certain."""

import ast
import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from reconcile.keywords import treatment_of

from ...analysis.flow.codebase import Codebase
from ...analysis.flow.references import is_under
from ...analysis.models import Finding, Replacement
from ...analysis.reading.sources import Source
from .arguments import keywords_for, name_positionals, rename_keyword
from .drafts import Edit, overlapping
from .editor import Editor, Located, NeedsJudgement, Scopes
from .imports import ImportRewriter, can_import, imported_path
from .moves import Respelling, Sides, moves_for
from .names import rename_use
from .sharing import Sharing

BRANCHING = (ast.If, ast.Try, ast.TryStar, ast.Match)


class Fix(NamedTuple):
    """The edits that repair one finding."""

    finding: Finding
    edits: tuple[Edit, ...]
    path: str
    """What the finding's path is called after them."""
    works_before: bool
    """The edited code works in the old environment too."""


def propose(
    source: Source,
    codebase: Codebase,
    findings: Iterable[tuple[Finding, Sides]],
    sharing: Sharing,
) -> list[Fix]:
    """The fixes for those of a file's findings that take no judgement."""
    proposer = _Proposer(source, codebase, partial(sharing.is_private, source))
    fixes: list[Fix] = []
    for finding, sides in findings:
        if finding.repair and finding.repair.drop_in and finding.extents:
            with contextlib.suppress(NeedsJudgement):
                fixes += proposer.consider(finding, finding.repair, sides)
    fixes += proposer.split_imports()
    clashing = overlapping(edit for fix in fixes for edit in fix.edits)
    return [fix for fix in fixes if clashing.isdisjoint(fix.edits)]


class _Proposer:
    def __init__(
        self, source: Source, codebase: Codebase, is_private: Callable[[str], bool]
    ) -> None:
        self._codebase = codebase
        self._editor = Editor(source)
        self._scopes = Scopes(self._editor)
        self._imports = ImportRewriter(self._editor, self._scopes, is_private)
        self._moved: defaultdict[ast.ImportFrom, dict[ast.alias, tuple[Finding, Respelling]]]
        self._moved = defaultdict(dict)

    def consider(self, finding: Finding, repair: Replacement, sides: Sides) -> list[Fix]:
        """The finding's fix. That of a name in `from … import` waits for the others there."""
        uses = [self._editor.use_at(extent) for extent in finding.extents]
        if any(map(self._is_guarded, uses)):
            raise NeedsJudgement
        if finding.positional or repair.parameter:
            return [self._arguments(finding, repair, sides, uses)]
        for move in moves_for(repair, sides):
            with contextlib.suppress(NeedsJudgement):
                edits = [edit for use in uses for edit in self._name(finding, move, sides, use)]
                return [_fix(finding, move, edits)] if edits else []
        return []

    def split_imports(self) -> Iterator[Fix]:
        """The fixes that waited. Those of one statement share their edits."""
        for statement, moved in self._moved.items():
            with contextlib.suppress(NeedsJudgement):
                edits = self._imports.names(statement, {a: move for a, (_, move) in moved.items()})
                yield from (_fix(finding, move, edits) for finding, move in moved.values())

    def _is_guarded(self, use: Located) -> bool:
        """Whether it is in a branch that the code takes only on some releases."""
        branches = [node for node in self._editor.above(use) if isinstance(node, BRANCHING)]
        path = self._editor.source.path
        return bool(branches) and self._codebase.is_chosen_by_release(
            path, use.lineno, since=branches[-1].lineno
        )

    def _name(self, finding: Finding, move: Respelling, sides: Sides, use: Located) -> list[Edit]:
        if isinstance(use, ast.expr):
            is_member = move.new.rpartition(".")[0] not in (move.module, "")
            if is_member and move.new.rpartition(".")[2] in self._codebase.subclass_members:
                raise NeedsJudgement  # the use would reach the user's own override
            return rename_use(self._editor, self._scopes, use, finding.path, move, sides.after)
        alias = use.names[0] if isinstance(use, ast.ImportFrom) else use
        statement = self._editor.parents[alias]
        if not (isinstance(alias, ast.alias) and can_import(imported_path(alias, statement), move)):
            raise NeedsJudgement
        if isinstance(statement, ast.Import):
            return self._imports.module(alias, statement, move, sides.after)
        if isinstance(statement, ast.ImportFrom):
            self._moved[statement][alias] = finding, move
        return []

    def _arguments(
        self, finding: Finding, repair: Replacement, sides: Sides, uses: list[Located]
    ) -> Fix:
        calls = [use for use in uses if isinstance(use, ast.Call)]
        meant = keywords_for(finding, sides)
        edits: list[Edit] = []
        if len(calls) < len(uses) or not (meant or repair.parameter):
            raise NeedsJudgement
        if meant:
            if len({len(call.args) for call in calls}) > 1:
                raise NeedsJudgement  # the finding knows of only one of them
            for call in calls:
                edits += name_positionals(self._editor, call, [p.name for p in meant])
            return Fix(finding, tuple(edits), finding.path, all(p.keywords for p in meant))
        for call in calls:
            edits += rename_keyword(self._editor, call, repair.parameter or "", repair.new)
        return Fix(finding, tuple(edits), finding.path, _took(repair.new, finding.path, sides))


def _fix(finding: Finding, move: Respelling, edits: Iterable[Edit]) -> Fix:
    path = move.applied_to(finding.path) if is_under(finding.path, [move.old]) else move.new
    return Fix(finding, tuple(edits), path, move.works_before)


def _took(keyword: str, path: str, sides: Sides) -> bool:
    callee = sides.symbol_before(path)
    return bool(callee and sides.before and treatment_of(keyword, callee, sides.before) == "taken")
