"""Make a candidate of an edit that somebody else proposes, with the controls that fit it."""

import ast
import difflib
from collections.abc import Iterable, Iterator
from itertools import accumulate, product

from ...analysis.reading.sources import read_source
from ...support.errors import InputError
from ..edits.drafts import Draft, Edit
from ..edits.editor import WORD
from .files import File
from .models import Break, Candidate, Controls, unit_doubt


def proposed_candidate(use: Break, content: bytes) -> Candidate:
    """For the file of a break, which is to hold that content."""
    old, original = use.file, use.file.draft.original
    source = read_source(old.source.path, draft=content)
    if source.problem:
        raise InputError(f"With the edit, {old.name} could not be read: {source.problem}")
    edits = hunks(original, content)
    new = File(source, old.name, Draft(source.path, original, edits), ())
    was, now = _changed(old, new), _changed(new, old)
    gone, added = _arguments(was, now), _arguments(now, was)
    texts = [sorted(map(ast.unparse, some)) for some in (gone, added)]
    kept = {ast.unparse(call.func) for call in was if isinstance(call, ast.Call)}
    reads = [node.func if isinstance(node, ast.Call) else node for node in now]
    reads = [read for read in reads if ast.unparse(read) not in kept]
    reads += (read for alias in _new_imports(new, old) for read in new.reads_of(alias))
    reads = list(dict.fromkeys(reads))

    def control(more: Iterable[Edit]) -> tuple[Edit, ...]:
        draft = Draft(source.path, content, more)
        return hunks(original, draft.content) if draft.edits else ()

    controls = Controls(
        control(new.altering(added)),
        () if added else control(new.idling(reads)),
        altered_before=old.altering(gone) if texts[0] == texts[1] else (),
        is_whole_file=True,
    )
    calls = tuple(dict.fromkeys(new.span_of(node) for node in now if isinstance(node, ast.Call)))
    spans = tuple(dict.fromkeys((*calls, *(new.span_of(new.with_call(read)) for read in reads))))
    words = [set(WORD.findall(file.source.text)) for file in (old, new)]
    pairs = product(words[0] - words[1], words[1] - words[0])
    doubts = (unit_doubt(before, after, is_backed=False) for before, after in pairs)
    return Candidate(
        *(use, "the edit", "", "", spans, controls),
        group="proposed",
        edits=edits,
        must_run=calls,
        unit_doubt=max(doubts, default="") if texts[0] == texts[1] else "",
    )


def hunks(old: bytes, new: bytes) -> tuple[Edit, ...]:
    """The edits that make one content of another. Each keeps the line break that it ends with."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    starts, edits = [0, *accumulate(map(len, before))], []
    for step, i, j, k, m in difflib.SequenceMatcher(None, before, after, False).get_opcodes():
        is_in_step = j - i == m - k
        parts = [(i + n, i + n + 1, k + n, k + n + 1) for n in range(j - i)]
        for a, b, c, d in () if step == "equal" else parts if is_in_step else [(i, j, k, m)]:
            text = b"".join(after[c:d])
            ending = int(a < b and text[-1:] == before[b - 1][-1:] == b"\n")
            edits.append(Edit(starts[a], starts[b] - ending, text[: len(text) - ending]))
    return tuple(edits)


def _uses(file: File) -> Iterator[ast.expr]:
    parents = file.editor.parents
    for node, parent in parents.items():
        is_read = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)
        is_called = isinstance(parent, ast.Call) and parent.func is node
        if isinstance(node, ast.Call | ast.Attribute) and (
            isinstance(node, ast.Call) or (is_read and not is_called)
        ):
            yield node


def _changed(file: File, other: File) -> list[ast.expr]:
    """The innermost calls and reads that the other text does not have."""
    known = set(map(ast.unparse, _uses(other)))
    fresh = {node for node in _uses(file) if ast.unparse(node) not in known}
    outer = {above for node in fresh for above in file.editor.above(node)}
    return sorted(fresh - outer, key=lambda node: (node.lineno, node.col_offset))


def _arguments(nodes: list[ast.expr], others: list[ast.expr]) -> list[ast.expr]:
    """The values of the keywords that the other calls do not pass so."""

    def keywords(some: list[ast.expr]) -> list[ast.keyword]:
        return [k for node in some if isinstance(node, ast.Call) for k in node.keywords if k.arg]

    known = set(map(ast.unparse, keywords(others)))
    return [keyword.value for keyword in keywords(nodes) if ast.unparse(keyword) not in known]


def _new_imports(file: File, other: File) -> list[ast.alias]:
    known = set(map(other.scopes.path_of, other.scopes.imports))
    return [alias for alias in file.scopes.imports if file.scopes.path_of(alias) not in known]
