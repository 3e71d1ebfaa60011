"""Turn a file's findings into fixes where the edit is certain, and check the edited code."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from reconcile.keywords import treatment_of

from ...analysis.flow.codebase import Codebase
from ...analysis.flow.references import Constructor, Member, dotted, is_under
from ...analysis.models import Finding
from ...analysis.reading.sources import Source
from ...analysis.reading.spans import Placed
from ...support.words import code, listing
from ..certainty.judging import Call, Sources, Uses, binds, check_repair
from ..certainty.steps import Doubt, Repair
from .arguments import keeps_positions, keywords_for, name_positionals, rename_keyword
from .drafts import Draft, Edit, overlapping
from .editor import Editor, NeedsJudgement, Scopes, end_of
from .imports import ImportRewriter, can_import, imported_path
from .names import Respelling, Sides, moves_for, rename_use, spelling_of
from .uses import Project, call_in, uses_at

BRANCHING = (ast.If, ast.Try, ast.TryStar, ast.Match)


class Fix(NamedTuple):
    """The edits that repair one finding."""

    finding: Finding
    edits: tuple[Edit, ...]
    path: str
    """What the finding's path is called after them."""
    works_before: bool
    """The edited code works in the old environment too."""
    is_called: bool = False
    """The finding's own line calls it."""
    calls: tuple[Call, ...] = ()
    """The calls of a name that is replaced, as they were written."""
    proof: str = ""
    """What running showed, if it is not certain."""


class Declined(NamedTuple):
    """A finding whose replacement is left to the user."""

    finding: Finding
    reason: str


def propose(
    source: Source, findings: Iterable[tuple[Finding, Sides]], project: Project, sources: Sources
) -> Iterator[Fix | Declined]:
    """For each of a file's findings that has a replacement, its fix or the reason against one."""
    proposer = _Proposer(source, project, sources)
    fixes: list[Fix] = []
    for finding, sides in findings:
        try:
            if isinstance(finding.repair, Repair):
                fixes += proposer.consider(finding, finding.repair, sides)
        except Doubt as doubt:
            yield Declined(finding, str(doubt))
    for statement, moved in proposer.moved.items():
        try:
            edits = proposer.imports.names(statement, {a: move for a, (_, move) in moved.items()})
            fixes += (fix._replace(edits=tuple(edits)) for fix, _ in moved.values())
        except Doubt as doubt:
            yield from (Declined(fix.finding, str(doubt)) for fix, _ in moved.values())
    clashing = overlapping(edit for fix in fixes for edit in fix.edits)
    for fix in fixes:
        is_clear = clashing.isdisjoint(fix.edits)
        yield fix if is_clear else Declined(fix.finding, "another edit changes the same text")


class _Proposer:
    def __init__(self, source: Source, project: Project, sources: Sources) -> None:
        self._project, self._codebase, self._sources = project, project.codebase, sources
        self._editor = Editor(source)
        self._scopes = Scopes(self._editor)
        is_private = partial(project.is_private, source)
        self.imports = ImportRewriter(self._editor, self._scopes, is_private)
        self.moved: defaultdict[ast.ImportFrom, dict[ast.alias, tuple[Fix, Respelling]]]
        self.moved = defaultdict(dict)
        """The names in `from … import`, whose fixes wait for the others of their statement."""

    def consider(self, finding: Finding, repair: Repair, sides: Sides) -> list[Fix]:
        """The finding's fix, unless it waits in `moved`. Raises the `Doubt` that stops it."""
        if not (nodes := list(map(self._editor.use_at, finding.extents))):
            raise NeedsJudgement
        api = sides.before or sides.after
        # A proof needs the line to run, and so to break, on the new side.
        is_current = repair.is_tried and finding.kind != "deprecated"
        for node in nodes:
            check_place(node, finding.path, self._editor, self._codebase, is_current)
            self._project.check_owner(node, finding.path, api, self._editor, self._scopes)
        if finding.positional or repair.parameter:
            return [self._arguments(finding, repair, sides, nodes)]
        doubts: list[Doubt] = []
        for move in moves_for(repair, sides):
            try:
                self._check_name(move, sides, nodes)
                spelled = [self._spelled(node, finding.path, move.old) for node in nodes]
                uses = self._uses(spelled, move.old, sides)
                check_repair(repair, move.new, uses, sides.before, self._sources)
                is_named = finding.path == move.old
                fix = Fix(
                    finding,
                    (),
                    move.applied_to(finding.path)
                    if is_under(finding.path, [move.old])
                    else move.new,
                    move.works_before,
                    is_called=is_named and isinstance(nodes[0], ast.Call),
                    calls=uses.calls if is_named else (),
                )
                edits = tuple(edit for node in nodes for edit in self._name(fix, move, sides, node))
                return [fix._replace(edits=edits)] if edits else []
            except Doubt as doubt:
                doubts.append(doubt)
        raise next(iter(doubts), NeedsJudgement())

    def _spelled(self, node: Placed, path: str, old: str) -> ast.AST:
        """The part of a use that spells the old name."""
        if not isinstance(node, ast.expr):
            return node
        return spelling_of(node.func if isinstance(node, ast.Call) else node, path, old)

    def _uses(self, spelled: Sequence[ast.AST], path: str, sides: Sides) -> Uses:
        return uses_at(spelled, path, sides.before, self._editor, self._scopes, self._project)

    def _check_name(self, move: Respelling, sides: Sides, nodes: Sequence[Placed]) -> None:
        """Neither name may be one that the user's code sets, and `*` must capture no other."""
        codebase, holder = self._codebase, move.new.rpartition(".")[0]
        old, new = (path.rpartition(".")[2] for path in (move.old, move.new))
        if holder not in (move.module, "") and move.new != move.module:
            if new in codebase.subclass_members:
                raise Doubt(f"a subclass of yours defines {code(new)}, which it would then reach")
            if assigned := sorted({old, new} & codebase.stored):
                raise Doubt(f"your code assigns to {code(assigned[0])}")
        guards = (codebase.guard_at(self._editor.source.path, n.lineno, [new]) for n in nodes)
        if any(dotted(patch.owner) == holder for guard in guards for patch in guard.patches):
            raise Doubt(f"your code assigns to {code(move.new)}")
        top = move.new.partition(".")[0]
        if top != move.old.partition(".")[0] and top in self._project.modules:
            raise Doubt(f"{code(top)} would be your own module of that name")
        is_star = any(isinstance(n, ast.ImportFrom) and n.names[0].name == "*" for n in nodes)
        is_star |= any(isinstance(n, ast.alias) and n.name == "*" for n in nodes)
        if is_star and (module := sides.after.module(move.new).symbol):
            before = sides.before and sides.before.module(move.old).symbol
            had = sides.before.listed_names(before) if sides.before and before else set()
            captured = (sides.after.listed_names(module) - had) & self._scopes.reads.keys()
            if captured := {name for name in captured if name[0] != "_"}:
                raise Doubt(f"`*` would then import {listing(map(code, sorted(captured)), 3)} too")

    def _name(self, fix: Fix, move: Respelling, sides: Sides, use: Placed) -> list[Edit]:
        if isinstance(use, ast.expr):
            return rename_use(self._editor, self._scopes, use, fix.finding.path, move, sides.after)
        alias = use.names[0] if isinstance(use, ast.ImportFrom) else use
        statement = self._editor.parents[alias]
        if not (isinstance(alias, ast.alias) and can_import(imported_path(alias, statement), move)):
            raise Doubt(f"{code(move.new)} cannot be imported")
        if isinstance(statement, ast.Import):
            return self.imports.module(alias, statement, move, sides.after)
        if isinstance(statement, ast.ImportFrom):
            self.moved[statement][alias] = fix, move
        return []

    def _arguments(
        self, finding: Finding, repair: Repair, sides: Sides, nodes: Sequence[Placed]
    ) -> Fix:
        calls = [node for node in nodes if isinstance(node, ast.Call)]
        meant = keywords_for(finding.path, finding.positional, sides)
        edits: list[Edit] = []
        if len(calls) < len(nodes) or not (meant or repair.parameter):
            raise NeedsJudgement
        if meant:
            if len({len(call.args) for call in calls}) > 1:
                raise NeedsJudgement  # the finding knows of only one of them
            for call in calls:
                edits += name_positionals(self._editor, call, [p.name for p in meant])
            works_before = all(parameter.keywords for parameter in meant)
        else:
            for call in calls:
                edits += rename_keyword(self._editor, call, repair.parameter or "", repair.new)
            uses = self._uses([call.func for call in calls], finding.path, sides)
            check_repair(repair, repair.new, uses, sides.before, self._sources)
            works_before = _took(repair.new, finding.path, sides)
        return Fix(finding, tuple(edits), finding.path, works_before, is_called=True)


def check_place(
    node: Placed, path: str, editor: Editor, codebase: Codebase, is_current: bool
) -> None:
    """Raise a `Doubt` if the code there may be meant for other releases, or prints its own text."""
    above = list(editor.above(node))
    branches = [one for one in above if isinstance(one, BRANCHING) and not is_current]
    if branches and codebase.is_chosen_by_release(
        editor.source.path, node.lineno, branches[-1].lineno, path.partition(".")[0]
    ):
        raise Doubt("it is in a branch that the code takes only on some releases")
    for shown in (one.value for one in above if isinstance(one, ast.FormattedValue)):
        if editor.next_token(end_of(shown))[1] in ("=", ")"):
            raise Doubt("an f-string prints how it is spelled")


def _took(keyword: str, path: str, sides: Sides) -> bool:
    callee = sides.symbol_before(path)
    return bool(callee and sides.before and treatment_of(keyword, callee, sides.before) == "taken")


def objection_to(fix: Fix, draft: Draft, edited: Project, sides: Sides) -> str | None:
    """Why a fix does not hold in the code that has it; None if it does."""
    repair = fix.finding.repair
    # Calls of a built-in, and of the standard library if Python stays, are not recorded.
    calls = list(_calls_reached(fix, draft, edited, sides)) or [(fix.path, c) for c in fix.calls]
    if fix.is_called and not calls:
        return "the edited call could not be followed"
    assert isinstance(repair, Repair)
    home = repair.home or sides.after
    # Where the signature does not tell, it is enough that the shim's release was no more telling.
    earlier = repair.steps[-1].after if repair.steps else sides.before
    for path, call in calls:
        is_taken = binds(call, path, home)
        if is_taken is False or (is_taken is None and earlier and binds(call, path, earlier)):
            return f"{code(path)} is not seen to take the arguments that you give it"
        if not keeps_positions(path, len(call.given), sides):
            return f"{code(path)} takes its arguments in another order"
    return None


def _calls_reached(
    fix: Fix, draft: Draft, edited: Project, sides: Sides
) -> Iterator[tuple[str, Call]]:
    """Those on the fix's line or, if it is an import, those of what it brings in."""
    if not fix.is_called:
        is_module = sides.after.module(fix.path).symbol is not None
        inside = [
            path for path in edited.calls if is_module and path.rpartition(".")[0] == fix.path
        ]
        for path in (fix.path, *inside):
            yield from ((path, call_in(q, path, sides.after)) for q in edited.calls.get(path, ()))
        return
    names, cells = (fix.path.rpartition(".")[2], "__init__"), edited.sources[draft.path].cells
    for question, use in edited.uses[draft.path]:
        reference = question.reference
        is_it = dotted(reference) == fix.path or isinstance(reference, Constructor)
        is_it |= isinstance(reference, Member) and reference.name in names
        line = cells[use.line][1] if use.line in cells else use.line
        if question.arguments and is_it and draft.line_before(line) == fix.finding.line:
            yield fix.path, call_in(question, fix.path, sides.after)
