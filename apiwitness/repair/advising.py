"""Choose a replacement from the snapshots at hand."""

from collections.abc import Sequence

from reconcile.api import Api

from ..findings.models import Replacement
from ..render.words import code
from .models import Advice, Neighbours
from .questions import Sought


def advise(
    path: str,
    releases: Sequence[Api],
    parameter: str | None = None,
    neighbours: Neighbours = lambda _: None,
    consecutive: bool = False,
) -> Advice:
    """What to write in the last of the `releases`, oldest first, for a name or for its keyword.

    It reads only these snapshots. If they are `consecutive`, no release lies between two of them.
    """
    sought, target = Sought(path, parameter), releases[-1]
    having = (
        at for at in reversed(range(len(releases))) if sought.presence(releases[at]) == "present"
    )
    if (at := next(having, None)) is None or releases[at] is target:
        return Advice()
    last, first_bad = releases[at], releases[at + 1].package.version
    removed_in = first_bad if consecutive else None
    advice = Advice(last_good=last.package.version, first_bad=first_bad, removed_in=removed_in)
    symbol = last.resolve(path).symbol
    if parameter or not symbol or not symbol.public or symbol.kind not in ("class", "function"):
        return advice
    if target.resolve(symbol.path).presence != "present":
        return advice
    evidence = f"In {last.package.version} it is the same object as {code(symbol.path)}."
    replacement = Replacement(
        old=path, new=symbol.path, evidence=evidence, drop_in=True, removed_in=removed_in
    )
    found = {"replacement": replacement, "instead": symbol.path, "evidence": evidence}
    return advice.model_copy(update=found)
