"""Rewrite a call's arguments: rename a keyword, or give a positional one its keyword."""

import ast
from collections.abc import Sequence

from .drafts import Edit
from .editor import Editor, NeedsJudgement, Point, end_of, start_of


def rename_keyword(editor: Editor, call: ast.Call, old: str, new: str) -> list[Edit]:
    """`old=` becomes `new=`."""
    keywords = {keyword.arg: keyword for keyword in call.keywords}
    if old not in keywords or new in keywords:
        raise NeedsJudgement
    return [editor.replace_name(start_of(keywords[old]), old, new)]


def name_positionals(editor: Editor, call: ast.Call, names: Sequence[str]) -> list[Edit]:
    """Pass the last positional arguments by these keywords."""
    first = len(call.args) - len(names)
    is_taken = any(keyword.arg in names for keyword in call.keywords)
    is_bare = any(isinstance(a, ast.NamedExpr | ast.GeneratorExp) for a in call.args[first:])
    if first < 0 or is_taken or is_bare or any(isinstance(a, ast.Starred) for a in call.args):
        raise NeedsJudgement
    before = [call.func, *call.args]
    starts = (_argument_after(editor, node) for node in before[first:-1])
    return [editor.replace(at, at, f"{name}=") for at, name in zip(starts, names, strict=True)]


def _argument_after(editor: Editor, node: ast.expr) -> Point:
    """`ast` leaves out the parentheses around a value, and a keyword has to go before them."""
    (line, column), character = editor.next_token(end_of(node))
    while character == ")":
        (line, column), character = editor.next_token((line, column + 1))
    if character not in (",", "("):
        raise NeedsJudgement
    return editor.next_token((line, column + 1))[0]
