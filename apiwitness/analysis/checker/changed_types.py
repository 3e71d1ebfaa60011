"""The new errors that no snapshot can confirm, and that are still worth reading.

Most new errors only mean that a release gained annotations. So each rule here wants a sign that
the working release had a type too, and that the type itself has changed.
"""

import ast
import re
from collections.abc import Sequence

from reconcile.symbols import Parameter, Symbol

from ...support.words import code, shorten
from ..hints import Remark
from ..problems import Problem
from .flagged import MISMATCH, PLAIN_TYPES, DisplayedType, FlaggedUse, alternatives

ANYTHING = re.compile(r"\b(?:Any|object)\b(?![^\[]*\])")
NUMBERS = frozenset({"int", "float", "bool", "complex"})
LONGEST_TYPE = 80


def changed_value(flagged: FlaggedUse, earlier: str, path: str, working: str) -> Problem | None:
    """An object that lacks what the use needs, and was of another type on the working release."""
    was = [one for one in alternatives(earlier) if one.is_known and one.name != "None"]
    if not was or not all(one.is_known for one in flagged.types):
        return None
    if not flagged.types or not _names(was).isdisjoint(_compatible_names(flagged.types)):
        return None
    lacks = (
        f"cannot be used in {code(flagged.statement)}"
        if flagged.statement
        else f"has no {code(flagged.methods[0])}"
    )
    now = " | ".join(one.name for one in flagged.types)
    return _changed(
        path,
        f"{_written(flagged.subject)} is of type {code(now)}, which {lacks}",
        f"On {working} it is {code(shorten(earlier, LONGEST_TYPE))}.",
    )


def lost_member(flagged: FlaggedUse, earlier: str, path: str) -> Problem | None:
    """An attribute that has left a class which no snapshot describes, such as a dependency's."""
    was = [one for one in alternatives(earlier) if one.name != "None"]
    if len(was) != 1 or not was[0].is_known or _names(was) != _names(flagged.types):
        return None
    message = f"The type checker no longer finds {_written(flagged.node)}"
    return Problem("missing-name", "risky", path, message, "", grounds="checker")


def changed_length(flagged: FlaggedUse, path: str) -> Problem:
    """A tuple that no longer has as many items as the code takes from it."""
    message = flagged.diagnostic.message
    if flagged.diagnostic.rule == "index-out-of-bounds":
        return _changed(path, f"A tuple is too short for {_written(flagged.node)}", "")
    amount = "many" if message.startswith("Too many") else "few"
    return _changed(path, f"A tuple has too {amount} items for {_written(flagged.node)}", "")


def refused_argument(flagged: FlaggedUse, earlier: Symbol, path: str) -> Problem | None:
    """A plain value that the working release declared a type for, and that no longer fits."""
    mismatch = MISMATCH.search(flagged.diagnostic.message)
    if not mismatch or not _was_declared(flagged, earlier):
        return None
    expected, found = (alternatives(display) for display in mismatch.groups())
    if len(found) != 1 or not found[0].is_plain:
        return None
    is_choice = mismatch[1].startswith("Literal[") and mismatch[2].startswith("Literal[")
    # What differs only in its items, or is asked for by its methods, is seldom checked at run time.
    is_other_kind = _compatible_names(found).isdisjoint(_names(expected)) and (
        "[" not in mismatch[2].removeprefix("Literal[")
        or _names(expected) <= PLAIN_TYPES | {"None"}
    )
    if not (is_choice or is_other_kind):
        return None
    argument = flagged.argument
    given = argument.value if isinstance(argument, ast.keyword) else argument
    return Problem(
        "wrong-argument-type",
        "risky",
        path,
        f"{code(path)} expects {code(shorten(mismatch[1], LONGEST_TYPE))}, "
        f"and is given {_written(given or flagged.node)}",
        "",
        argument.arg if isinstance(argument, ast.keyword) else None,
        grounds="checker",
    )


def _was_declared(flagged: FlaggedUse, callee: Symbol) -> bool:
    signatures = [callee.parameters or (), *(overload.parameters for overload in callee.overloads)]
    declared = [
        parameter.annotation
        for parameters in signatures[bool(callee.overloads) :]
        if (parameter := _parameter(flagged, parameters))
    ]
    return bool(declared) and all(text and not ANYTHING.search(text) for text in declared)


def _parameter(flagged: FlaggedUse, parameters: Sequence[Parameter]) -> Parameter | None:
    if isinstance(flagged.argument, ast.keyword):
        return next((p for p in parameters if flagged.argument.arg in p.keywords), None)
    given = flagged.call.args if flagged.call else []
    slots = (parameter for parameter in parameters if parameter.positional)
    return next(
        (p for p, node in zip(slots, given, strict=False) if node is flagged.argument), None
    )


def _changed(path: str, message: str, hint: str) -> Problem:
    return Problem(
        "changed-type", "risky", path, message, "", hints=(Remark(hint),), grounds="checker"
    )


def _names(types: Sequence[DisplayedType]) -> set[str]:
    return {one.name.rpartition(".")[2] for one in types}


def _compatible_names(types: Sequence[DisplayedType]) -> set[str]:
    """Their names, with all number types if one is among them, since those mostly mix."""
    names = _names(types)
    return names | NUMBERS if names & NUMBERS else names


def _written(node: ast.AST) -> str:
    return code(shorten(ast.unparse(node), 60))
