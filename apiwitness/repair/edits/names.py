"""Rewrite a name or a member where it is used."""

import ast

from reconcile.api import Api

from ...analysis.flow.references import is_under
from .drafts import Edit
from .editor import Editor, NeedsJudgement, end_of, start_of
from .moves import Respelling
from .scopes import Scopes
from .spelling import Speller


def rename_use(
    editor: Editor, scopes: Scopes, use: ast.expr, path: str, move: Respelling, api: Api
) -> list[Edit]:
    """Write the move's new path in a use of `path`, which is its old one or is below that."""
    node = _spelling_of(use.func if isinstance(use, ast.Call) else use, path, move.old)
    first = node
    while isinstance(first, ast.Attribute):
        first = first.value
    bindings = scopes.visible(first.id, node) if isinstance(first, ast.Name) else []
    if len(set(filter(None, map(scopes.path_of, bindings)))) > 1:
        raise NeedsJudgement  # it is one module here, and another somewhere else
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


def _spelling_of(node: ast.expr, path: str, old: str) -> ast.expr:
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
