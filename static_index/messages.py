"""Spell the text that an expression builds, as far as the source shows it."""

import ast
import re
from collections.abc import Mapping

from .syntax import OMITTED, dotted, last_name, string_of

Variables = Mapping[str, ast.expr]

PERCENT_SLOT = re.compile(r"%(?:\((\w+)\))?[srd]")
BRACE_SLOT = re.compile(r"\{(\w*)[^{}]*\}")
KEEP_THE_WORDS = frozenset({"dedent", "cleandoc", "strip", "lstrip", "rstrip"})
MOST_PARTS = 200
LONGEST_MESSAGE = 1000


def variables_in(body: list[ast.stmt]) -> dict[str, ast.expr]:
    """What the statements assign to plain names."""
    return {
        statement.targets[0].id: statement.value
        for statement in body
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)
    }


def message_of(node: ast.expr | None, variables: Variables) -> str | None:
    """The text on one line, with `…` for each part that is not known; None if none is."""
    text = " ".join(_Speller(variables).spell(node).split())
    return text[:LONGEST_MESSAGE] if text.strip(f"{OMITTED} ") else None


class _Speller:
    def __init__(self, variables: Variables) -> None:
        self._variables = variables
        self._parts = 0

    def spell(self, node: ast.expr | None) -> str:
        self._parts += 1  # a variable may be built from itself
        return self._text(node)[: 4 * LONGEST_MESSAGE] if self._parts < MOST_PARTS else OMITTED

    def _text(self, node: ast.expr | None) -> str:
        match node:
            case ast.Constant(value=str() | float() | int() as value) if type(value) is not bool:
                return str(value) if type(value) is not int or abs(value) < 10**9 else OMITTED
            case ast.Name(id=name) if name in self._variables:
                return self.spell(self._variables[name])
            case ast.Attribute(value=owner, attr="__name__" | "__qualname__"):
                name = (dotted(owner) or "self").rpartition(".")[2]
                return OMITTED if name in ("self", "cls", "__class__") else name
            case ast.JoinedStr(values=parts):
                return "".join(map(self.spell, parts))
            case ast.FormattedValue(value=inner):
                return self.spell(inner)
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                return ", ".join(map(self.spell, parts))
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self.spell(left) + self.spell(right)
            case ast.BinOp(left=left, op=ast.Mod(), right=ast.Dict(keys=keys, values=values)):
                named = dict(zip(map(string_of, keys), values, strict=True))
                return self._filled(left, PERCENT_SLOT, [], named)
            case ast.BinOp(left=left, op=ast.Mod(), right=right):
                return self._filled(left, PERCENT_SLOT, getattr(right, "elts", [right]), {})
            case ast.Call(func=ast.Attribute(value=template, attr="format")):
                named = {keyword.arg: keyword.value for keyword in node.keywords}
                named.update({str(at): value for at, value in enumerate(node.args)})
                return self._filled(template, BRACE_SLOT, node.args, named)
            case ast.Call(args=[first, *_]) if _keeps_the_words(node):
                return self.spell(first)
            case ast.Call(func=ast.Attribute(value=text)) if _keeps_the_words(node):
                return self.spell(text)
        return OMITTED

    def _filled(
        self,
        template: ast.expr,
        slot: re.Pattern[str],
        in_order: list[ast.expr],
        named: Mapping[str | None, ast.expr],
    ) -> str:
        values = iter(in_order)
        return slot.sub(
            lambda found: self.spell(named.get(found[1]) if found[1] else next(values, None)),
            self.spell(template),
        )


def _keeps_the_words(call: ast.Call) -> bool:
    return last_name(call) in KEEP_THE_WORDS or last_name(call).endswith(("Warning", "Error"))
