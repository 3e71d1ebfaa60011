"""Add `await` or `async` where a package's function or object has become asynchronous."""

import ast
from collections.abc import Iterator

from ...analysis.flow.nodes import last_name
from ..edits.drafts import Edit
from ..edits.editor import NeedsJudgement, end_of, start_of
from .files import File
from .models import OMITTED, Break, Candidate

KINDS = ("missing-await", "wrong-protocol")


def awaiting_candidates(use: Break) -> Iterator[Candidate]:
    """Only in a function that is asynchronous already."""
    file, node = use.file, use.nodes[0]
    if use.nodes[1:] or not isinstance(node, ast.Call):
        return
    if not isinstance(file.scopes.scope_of(node), ast.AsyncFunctionDef):
        return
    word, edits = _awaited(node, file) if use.finding.kind == KINDS[0] else _made_async(node, file)
    spans = (file.span_of(node),)
    # No name or argument is guessed, so its control is the code without it.
    yield Candidate(
        *(use, word, "It is asynchronous now.", last_name(node.func), spans, OMITTED),
        (use.finding.path, word),
        edits=edits,
        must_run=spans,
        works_before=False,
    )


def _awaited(call: ast.Call, file: File) -> tuple[str, tuple[Edit, ...]]:
    parent, start, end = file.editor.parents[call], start_of(call), end_of(call)
    is_inner = call is getattr(parent, "func", None)
    if is_inner or (isinstance(parent, ast.Attribute | ast.Subscript) and parent.value is call):
        return "await", (
            file.editor.replace(start, start, "(await "),
            file.editor.replace(end, end, ")"),
        )
    return "await", (file.editor.replace(start, start, "await "),)


def _made_async(call: ast.Call, file: File) -> tuple[str, tuple[Edit, ...]]:
    holder = file.editor.parents[call]
    holder = file.editor.parents[holder] if isinstance(holder, ast.withitem) else holder
    if not (isinstance(holder, ast.For) or (isinstance(holder, ast.With) and not holder.items[1:])):
        raise NeedsJudgement
    word = "async with" if isinstance(holder, ast.With) else "async for"
    return word, (file.editor.replace(start_of(holder), start_of(holder), "async "),)
