"""Put the advice on one name or keyword together."""

import re
from collections.abc import Sequence
from dataclasses import replace

from reconcile.api import Api

from ..analysis.models import Replacement
from ..support.standard import PYTHON
from .chronicles import Chronicle, Ending
from .evidence.statements import Statement
from .models import Advice
from .questions import Sought
from .successors import Successor, keyword_successor, statements_on, successor_of

ADVICE = re.compile(r"(?i)\b(?:use|instead|favou?r|replace\w*|moved)\b")


def advise(
    path: str, releases: Sequence[Api], parameter: str | None = None, consecutive: bool = False
) -> Advice:
    """What to write in the last of the `releases`, oldest first, for a name or for its keyword.

    It reads only these snapshots. If they are `consecutive`, no release lies between two of them.
    """
    return advice_on(Sought(path, parameter), Chronicle(releases, consecutive))


def advice_on(sought: Sought, chronicle: Chronicle) -> Advice:
    """The advice that a chronicle gives."""
    if sought.presence(chronicle.target) == "present" and not sought.is_deprecated(
        chronicle.target
    ):
        return Advice()
    if sought.parameter:
        return _advice(sought, keyword_successor(sought, chronicle), "", chronicle)
    silent = []
    for path in _subjects(sought.path, chronicle):
        rest, successor = sought.path.removeprefix(path), successor_of(path, chronicle)
        api = successor.api if successor and rest else None
        if successor and api and Sought(successor.paths[0] + rest).presence(api) == "absent":
            # The class went somewhere, and its member went too.
            later = successor_of(successor.paths[0] + rest, chronicle)
            reasons = (*successor.reasons, *later.reasons) if later else ()
            successor = later and replace(later, reasons=reasons, drop_in=False)
            path, rest = sought.path, ""
        if successor:
            return _advice(Sought(path), successor, rest, chronicle)
        silent.append(_advice(Sought(path), None, "", chronicle))
    return next((advice for advice in silent if advice.evidence), silent[0])


def _subjects(path: str, chronicle: Chronicle) -> list[str]:
    """The part of the path that is gone, after the name in it if that part is a module."""
    parts = path.split(".")
    prefixes = [".".join(parts[: end + 1]) for end in range(len(parts))]
    own = [p for p in prefixes if chronicle.target.root_of(p)] or prefixes
    gone = [p for p in own if Sought(p).presence(chronicle.target) != "present"]
    if not gone[1:] or (ending := chronicle.ending(Sought(gone[0]))) is None:
        return gone[:1] or [path]
    modules = [p for p in gone if ending.last.module(p).presence == "present"]
    return [*gone[len(modules) : len(modules) + 1], *reversed(modules)]


def _advice(sought: Sought, successor: Successor | None, rest: str, chronicle: Chronicle) -> Advice:
    ending = chronicle.ending(sought)
    said = statements_on(sought, ending, chronicle.target)
    telling = [statement for statement in said if statement.deprecates or statement.pointers]
    telling.sort(key=_weight, reverse=True)
    reasons = list(successor.reasons if successor else ())
    if not any(statement.quote in reasons for statement in said):
        reasons[1:1] = [
            statement.quote
            for statement in telling[:1]
            if not successor or statement.source != "call"
        ]
    advice = _dates(sought, ending, chronicle, is_wanted=bool(reasons))
    if not reasons:
        return advice
    evidence = " ".join(filter(None, (*reasons, advice.dates)))
    if successor is None:
        return advice.model_copy(update={"evidence": evidence})
    new, *others = successor.paths
    home = successor.api.package.name if successor.api else None
    is_abroad = not sought.parameter and chronicle.target.root_of(new) is None
    replacement = Replacement(
        old=sought.path,
        new=new,
        module="" if sought.parameter else successor.module,
        parameter=sought.parameter,
        others=() if is_abroad else tuple(others),
        evidence=evidence,
        drop_in=successor.drop_in,
        requires=home if is_abroad and home != PYTHON else None,
        since=_since(Sought(sought.path, new) if sought.parameter else Sought(new), chronicle),
        deprecated_in=advice.deprecated_in,
        removed_in=advice.removed_in,
    )
    found = {"replacement": replacement, "instead": new + rest, "evidence": evidence}
    return advice.model_copy(update=found)


def _weight(statement: Statement) -> tuple[bool, bool, int]:
    """A statement is worth quoting if it gives advice, and above all in a sentence."""
    advises = bool(statement.pointers or ADVICE.search(statement.text))
    return advises, statement.source != "call", min(statement.text.count(" "), 12)


def _dates(sought: Sought, ending: Ending | None, chronicle: Chronicle, is_wanted: bool) -> Advice:
    if ending is None:
        return Advice()
    is_deprecated = is_wanted and sought.is_deprecated(ending.last)
    first_bad = ending.first_bad.package.version if ending.first_bad else None
    return Advice(
        last_good=ending.last.package.version if first_bad else None,
        first_bad=first_bad,
        deprecated_in=chronicle.deprecated_in(sought, ending.last) if is_deprecated else None,
        removed_in=first_bad if ending.is_exact else None,
    )


def _since(new: Sought, chronicle: Chronicle) -> str | None:
    """The earliest release from which each that was seen has it."""
    since = None
    for api in reversed(chronicle.seen()):
        if new.presence(api) != "present":
            break
        since = api.package.version
    return since
