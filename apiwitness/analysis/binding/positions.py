"""Positional arguments that bind to another parameter on some releases.

Every such call is valid Python, so which binding was meant has to be inferred: from the names of
the variables that are passed, from the types of literals, and failing that from which release the
code is known to work on.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from reconcile.api import Api
from reconcile.changes.models import Severity
from reconcile.keywords import moves_of
from reconcile.symbols import Symbol

from ...support.words import code, local_name
from ..flow.references import NONE_LITERAL, Positional
from ..hints import Remark
from ..problems import Problem

PLAIN_TYPES = {
    "str": {"str"},
    "bytes": {"bytes"},
    "bool": {"bool", "int", "float"},
    "int": {"int", "float"},
    "float": {"float"},
}
NEVER_SCALAR = {"list", "dict", "set", "tuple", "List", "Dict", "None", "Optional", "Union"}


class Slot(NamedTuple):
    """A parameter that can be given by position."""

    name: str
    annotation: str | None
    default: str | None


class Binding(NamedTuple):
    """Where one release's callable puts its positional arguments."""

    slots: tuple[Slot, ...]
    names: frozenset[str]
    """Of all its parameters."""
    loose: bool
    moves: dict[str, str]
    """The new name of each parameter that is only kept for old callers."""


def binding_of(callee: Symbol, api: Api) -> Binding:
    """A callable's positional parameters."""
    parameters = callee.parameters or ()
    slots = tuple(Slot(p.name, p.annotation, p.value) for p in parameters if p.positional)
    names = frozenset(p.name for p in parameters if not p.variadic)
    return Binding(slots, names, callee.loose, moves_of(callee, api))


def rebindings(
    path: str,
    given: Sequence[Positional],
    bindings: dict[int, Binding],
    likeliest: Sequence[int],
    versions: Sequence[str],
) -> Iterator[tuple[int, Problem]]:
    """`bindings` is by a release's position; `likeliest` ranks the releases the code may be for."""
    orders = {tuple(slot.name for slot in one.slots[: len(given)]) for one in bindings.values()}
    if len(orders) < 2:
        return
    fitting = [at for at in likeliest if at in bindings and len(bindings[at].slots) >= len(given)]
    if not fitting:
        return
    baseline = max(fitting, key=lambda at: sum(map(_evidence, given, bindings[at].slots)))
    meant = bindings[baseline]
    for at, binding in bindings.items():
        for position, (argument, was, now) in enumerate(
            zip(given, meant.slots, binding.slots, strict=False), 1
        ):
            is_moved = was.name in binding.names or now.name in meant.names
            is_misfit = _evidence(argument, now) < 0 <= _evidence(argument, was)
            is_retyped = (
                was.annotation
                and now.annotation
                and _words(was.annotation) != _words(now.annotation)
            )
            is_same = now.name in (was.name, binding.moves.get(was.name))
            is_same |= meant.moves.get(now.name) == was.name
            if is_same or not (is_moved or is_misfit or is_retyped):
                continue
            is_certain = (
                (is_moved or is_misfit)
                and not binding.loose
                and not (argument[1] == NONE_LITERAL and was.default == now.default == "None")
            )
            message = (
                f"argument {position} of {code(path)} binds to {code(now.name)}, "
                f"not to {code(was.name)} as in {versions[baseline]}"
            )
            hint = f"Pass it as {code(was.name + '=')}." if was.name in binding.names else ""
            brief = f"rebinds an argument of {code(local_name(path))}"
            severity: Severity = "breaking" if is_certain else "risky"
            problem = Problem("positional-rebound", severity, path, message, brief, was.name)
            yield at, replace(problem, hints=(Remark(hint),), positional=len(given))
            if is_certain:
                break


def _words(annotation: str) -> set[str]:
    return set(re.findall(r"\w+", annotation.lower())) - {"optional", "union", "none", "typing"}


def _evidence(argument: Positional, slot: Slot) -> int:
    """Positive if the argument looks meant for the parameter, and negative if it cannot be."""
    name, literal = argument
    if literal is None:
        is_named_alike = name == slot.name.lstrip("_").lower()
        return 2 if is_named_alike else int(f"_{name}".endswith(f"_{slot.name}"))
    accepted = PLAIN_TYPES.get(literal[0])
    if accepted is None:
        return 0
    if slot.annotation:
        outer = set(
            re.findall(r"\w+", re.sub(r"(?<!Optional)(?<!Union)\[.*?\]", "", slot.annotation))
        )
        return -1 if outer <= {*PLAIN_TYPES, *NEVER_SCALAR} and not outer & accepted else 0
    return -1 if slot.default in ("True", "False") and literal[0] == "str" else 0
