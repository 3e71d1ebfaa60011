"""The keywords that keep a call's positional arguments with the parameters they were meant for."""

from reconcile.symbols import Parameter, Symbol

from ...findings.models import Finding, Replacement
from ...render.words import code, listing
from .moves import Sides


def keywords_for(finding: Finding, sides: Sides) -> list[Parameter]:
    """The old parameters that its last positional arguments have to name; none if in doubt."""
    if not finding.positional or not (callees := _callees(finding.path, sides)):
        return []
    old, new = callees
    meant, first = _slots(old)[: finding.positional], _kept_positions(old, new)
    taken = _slots(new)[:first]
    free = {keyword for p in new.parameters or () if p not in taken for keyword in p.keywords}
    is_whole = len(meant) == finding.positional and all(p.name in free for p in meant[first:])
    return meant[first:] if is_whole else []


def by_keyword(finding: Finding, sides: Sides) -> Replacement | None:
    """The replacement for a positional argument that no longer reaches its parameter."""
    if not (meant := keywords_for(finding, sides)) or sides.before is None:
        return None
    names = listing([code(parameter.name) for parameter in meant], 8)
    return Replacement(
        old=finding.path,
        new=finding.parameter or meant[0].name,
        evidence=f"In {sides.before.package.version}, this call gives {names} by position.",
        drop_in=True,
    )


def keeps_positions(path: str, given: int, sides: Sides) -> bool:
    """False if that many positional arguments are seen to mean something else than they did."""
    callees = _callees(path, sides) if given else None
    return callees is None or _kept_positions(*callees) >= min(
        given, *(len(_slots(callee)) for callee in callees)
    )


def _callees(path: str, sides: Sides) -> tuple[Symbol, Symbol] | None:
    old, new = sides.symbol_before(path), sides.after.resolve(path).symbol
    return (old, new) if old and new and old.parameters and new.parameters else None


def _kept_positions(old: Symbol, new: Symbol) -> int:
    """How many leading positions mean what they did. A parameter may have a new name."""
    had, has = ({p.name for p in callee.parameters or ()} for callee in (old, new))
    pairs = list(zip(_slots(old), (p for p in new.parameters or () if p.positional), strict=False))
    moved = (
        at
        for at, (was, now) in enumerate(pairs)
        if was.name != now.name and (was.name in has or now.name in had)
    )
    return next(moved, len(pairs))


def _slots(callee: Symbol) -> list[Parameter]:
    """A decorator that deprecates passing by position shows those parameters as keyword-only."""
    parameters = callee.parameters or ()
    is_lenient = callee.loose and not any(p.kind == "var_positional" for p in parameters)
    return [p for p in parameters if p.positional or (is_lenient and p.kind == "keyword_only")]
