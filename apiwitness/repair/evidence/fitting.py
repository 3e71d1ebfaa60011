"""Whether a successor is the same sort of thing as the old name, and takes its calls."""

from reconcile.api import Api
from reconcile.symbols import FUNCTION_KINDS, Parameter, Symbol

from .proofs import MOST_OF_A_MODULE, offered_names


def can_stand_for(old: Symbol, last: Api, new: Symbol, target: Api) -> bool:
    """Whether it is the same sort of thing, and takes the least that the old one needed."""
    if "module" in (old.kind, new.kind):
        names = offered_names(old, last) if old.kind == new.kind else {}
        kept = sum(target.attribute(new, name).presence == "present" for name in names)
        return bool(names) and kept >= MOST_OF_A_MODULE * len(names)
    if _is_called(old) != _is_called(new):
        return old.callable or new.callable
    if old.parameters is None or new.parameters is None or new.loose:
        return True
    needs, wants = (sum(p.required for p in one.parameters or ()) for one in (old, new))
    is_open, takes_any = (any(p.variadic for p in one.parameters or ()) for one in (old, new))
    return (wants <= needs or is_open) and (needs <= len(new.parameters) or takes_any)


def _is_called(symbol: Symbol) -> bool:
    return symbol.kind in FUNCTION_KINDS or symbol.kind == "class"


def has_same_signature(old: Symbol, new: Symbol) -> bool:
    """Whether each argument of the old one goes to a parameter of that name, with that default."""
    if old.parameters is None or new.parameters is None:
        return old.parameters == new.parameters and old.kind == new.kind
    theirs = {parameter.name: parameter for parameter in new.parameters}
    slots = ([p.name for p in symbol.parameters or () if p.positional] for symbol in (old, new))
    return (
        old.call in (new.call, "plain", "unknown")
        and all(was == now for was, now in zip(*slots, strict=False))
        and all(
            not has_another_default(p, theirs[p.name]) if p.name in theirs else not p.required
            for p in old.parameters
        )
    )


def has_another_default(old: Parameter, new: Parameter) -> bool:
    """By value where both are constants, and otherwise by the last part of what is written."""
    if old.value and new.value:
        return old.value != new.value
    written = [(p.value or p.default or "").rpartition(".")[2] for p in (old, new)]
    return all(written) and written[0] != written[1]


def is_in_a_copy(old: str, last: Api, new: str, target: Api) -> bool:
    """Whether the successor is part of a copy of the old API, which is kept beside the new one.

    Its classes are not those that the rest of the user's code gets.
    """
    root = last.root_of(old) or ""
    home = target.resolve(new.rpartition(".")[0]).symbol
    prefix, _, rest = new.removeprefix(f"{root}.").partition(".")
    copy = target.module(f"{root}.{prefix}").symbol if home and rest else None
    if copy is None or old.startswith(f"{copy.path}."):
        return False
    twins = 0
    for name, symbol in offered_names(copy, target).items():
        outer = target.resolve(f"{root}.{name}").symbol
        if symbol and outer and symbol.kind == outer.kind == "class" and symbol.key != outer.key:
            before = (last.resolve(f"{module}.{name}").symbol for module in (root, copy.path))
            twins += len({found.key for found in before if found}) == 1
    return twins > 1
