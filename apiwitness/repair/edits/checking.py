"""Check a fix against the edited code: each call that it reaches must be seen to bind."""

from collections.abc import Iterator

from ...analysis.flow.references import Constructor, Member, dotted
from ...support.words import code
from ..certainty import Call, Repair, binds
from .arguments import keeps_positions
from .drafts import Draft
from .moves import Sides
from .proposing import Fix
from .uses import Project, call_in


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
