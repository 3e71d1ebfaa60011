"""Whether a successor takes the old name's calls, and whether they then mean the same."""

from reconcile.api import Api
from reconcile.keywords import treatment_of
from reconcile.symbols import FUNCTION_KINDS, Delegation, Parameter, Symbol

from .proofs import MOST_OF_A_MODULE, has_same_summary, offered_names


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


def is_a_copy(old: Symbol, new: Symbol) -> bool:
    """Whether two definitions take the same, and have one name or one summary."""
    names = [[parameter.name for parameter in one.parameters or ()] for one in (old, new)]
    is_alike = old.name == new.name or has_same_summary(old, new)
    is_known = old.parameters is not None and not any(p.variadic for p in old.parameters[:1])
    return is_alike and is_known and old.kind == new.kind and names[0] == names[1]


def has_same_signature(old: Symbol, new: Symbol) -> bool:
    """Whether each argument of the old one goes to a parameter of that name, with that default."""
    if old.parameters is None or new.parameters is None:
        return old.parameters == new.parameters and old.kind == new.kind
    if all(parameter.variadic for parameter in old.parameters) and old.parameters:
        return _same_style(old, new)  # a stub that takes whatever its successor does
    names = {parameter.name for parameter in old.parameters if not parameter.variadic}
    shared = names & {parameter.name for parameter in new.parameters}
    needed = {p.name for p in old.parameters if p.required}
    return needed <= shared and _keeps(old, {name: name for name in shared}, new, None)


def keeps_meaning(
    old: Symbol, call: Delegation, then: Symbol | None, new: Symbol | None, target: Api
) -> bool:
    """Whether any call that binds to `new` does what it did when `old` handed it on.

    `then` is the successor in the release that has the `call`.
    """
    if call.arguments is None:
        return True
    if new and not _same_style(old, new):
        return False
    if call.arguments and all(argument.startswith("*") for argument in call.arguments):
        # A wrapper's own `*args` stand before a signature that it copied.
        is_wrapper = any(notice.source == "wrapper" for notice in old.notices)
        return is_wrapper or len({parameter.variadic for parameter in old.parameters or ()}) < 2
    positional = [a for a in call.arguments if "=" not in a and not a.startswith("*")]
    by_keyword = dict(a.split("=")[::-1] for a in call.arguments if "=" in a)
    named = [parameter for parameter in old.parameters or () if not parameter.variadic]
    slots = [p.name for p in (then or new or old).parameters or () if p.positional]
    if new is None or new.parameters is None or len(slots) < len(positional):
        is_straight = [parameter.name for parameter in named] == positional
        return is_straight and all(parameter.required for parameter in named)
    return _keeps(old, {**dict(zip(positional, slots, strict=False)), **by_keyword}, new, target)


def _keeps(old: Symbol, goes_to: dict[str, str], new: Symbol, target: Api | None) -> bool:
    """An argument that the new one refuses is no danger: the call is then seen not to bind."""
    theirs = {parameter.name: parameter for parameter in new.parameters or ()}
    slots = [parameter for parameter in theirs.values() if parameter.positional]
    for at, parameter in enumerate(old.parameters or ()):
        if parameter.variadic:
            continue
        name = goes_to.get(parameter.name)
        if parameter.positional and at < len(slots) and slots[at].name != name and name in theirs:
            return False
        if parameter.positional and at < len(slots) and name is None:
            return False
        is_renamed = target and name != parameter.name and parameter.keywords
        if target and is_renamed and treatment_of(parameter.name, new, target) == "taken":
            return False
        if name in theirs and not _same_default(parameter, theirs[name]):
            return False
    return _same_style(old, new)


def _same_default(old: Parameter, new: Parameter) -> bool:
    if old.required or new.required:
        return True
    if old.value and new.value:
        return old.value == new.value
    return (old.default or "").rpartition(".")[2] == (new.default or "").rpartition(".")[2]


def _same_style(old: Symbol, new: Symbol) -> bool:
    """A plain function may hand out what a coroutine or generator function gives it."""
    return old.call in (new.call, "plain", "unknown")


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
