"""Put the advice on one name or keyword together."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from reconcile.api import Api
from reconcile.snapshot import Snapshot

from ..snapshots.histories import Histories
from ..snapshots.sources import source_of
from .certainty.steps import Repair
from .evidence.statements import Statement
from .models import Advice
from .past import PastReleases
from .questions import Sought
from .successors import Successor, keyword_successor, statements_on, successor_of

ADVICE = re.compile(r"(?i)\b(?:use|instead|favou?r|replace\w*|moved)\b")


def advise(
    path: str, releases: Sequence[Api], parameter: str | None = None, consecutive: bool = False
) -> Advice:
    """What to write in the last of the `releases`, oldest first, for a name or for its keyword.

    It reads only these snapshots. If they are `consecutive`, no release lies between two of them.
    """
    return _advice_on(Sought(path, parameter), PastReleases.given(releases, consecutive))


def advise_from(
    histories: Histories,
    path: str,
    target: Snapshot,
    known: Iterable[Snapshot] = (),
    parameter: str | None = None,
) -> Advice:
    """As `advise`, from the releases that hold the evidence. `known` are some that are at hand."""
    return _advice_on(Sought(path, parameter), PastReleases.searched(histories, target, known))


def _advice_on(sought: Sought, past: PastReleases) -> Advice:
    """What to write in the target for a name or keyword that it lacks or deprecates."""
    if sought.presence(past.target) == "present" and not sought.is_deprecated(past.target):
        return Advice()
    if sought.parameter:
        return _advice(sought, keyword_successor(sought, past), "", past)
    silent = []
    for path in _subjects(sought.path, past):
        rest, successor = sought.path.removeprefix(path), successor_of(path, past)
        api = successor.api if successor and rest else None
        if successor and api and Sought(successor.paths[0] + rest).presence(api) == "absent":
            # The class went somewhere, and its member went too.
            later = successor_of(successor.paths[0] + rest, past)
            reasons = (*successor.reasons, *later.reasons) if later else ()
            doubt = "its class has been replaced too"
            successor = later and replace(later, reasons=reasons).with_doubt(doubt)
            path, rest = sought.path, ""
        if successor:
            return _advice(Sought(path), successor, rest, past)
        silent.append(_advice(Sought(path), None, "", past))
    return next((advice for advice in silent if advice.evidence), silent[0])


def _subjects(path: str, past: PastReleases) -> list[str]:
    """The part of the path that is gone, after the name in it if that part is a module."""
    parts = path.split(".")
    prefixes = [".".join(parts[: end + 1]) for end in range(len(parts))]
    own = [p for p in prefixes if past.target.root_of(p)] or prefixes
    gone = [p for p in own if Sought(p).presence(past.target) != "present"]
    if not gone[1:] or (last := past.last_with(Sought(gone[0]))) is None:
        return gone[:1] or [path]
    modules = [p for p in gone if last.module(p).presence == "present"]
    return [*gone[len(modules) : len(modules) + 1], *reversed(modules)]


def _advice(sought: Sought, successor: Successor | None, rest: str, past: PastReleases) -> Advice:
    said = statements_on(sought, past)
    telling = [statement for statement in said if statement.deprecates or statement.pointers]
    telling.sort(key=_weight, reverse=True)
    reasons = list(successor.reasons if successor else ())
    if not any(statement.quote in reasons for statement in said):
        reasons[1:1] = [
            statement.quote
            for statement in telling[:1]
            if not successor or statement.source != "call"
        ]
    advice = _dates(sought, past, is_wanted=bool(reasons))
    if not reasons:
        return advice
    evidence = " ".join(filter(None, (*reasons, advice.dates)))
    if successor is None:
        return advice.model_copy(update={"evidence": evidence})
    new, *others = successor.paths
    home = successor.api.package.name if successor.api else None
    is_abroad = not sought.parameter and past.target.root_of(new) is None
    replacement = Repair(
        old=sought.path,
        new=new,
        module="" if sought.parameter else successor.module,
        parameter=sought.parameter,
        others=() if is_abroad else tuple(others),
        evidence=evidence,
        drop_in=successor.drop_in,
        steps=successor.steps,
        home=successor.api,
        doubt=successor.doubt,
        requires=home if is_abroad and home and source_of(home).is_indexed else None,
        since=_since(Sought(sought.path, new) if sought.parameter else Sought(new), past),
        deprecated_in=advice.deprecated_in,
        removed_in=advice.removed_in,
    )
    found = {"replacement": replacement, "instead": new + rest, "evidence": evidence}
    return advice.model_copy(update=found)


def _weight(statement: Statement) -> tuple[bool, bool, int]:
    """A statement is worth quoting if it gives advice, and above all in a sentence."""
    advises = bool(statement.pointers or ADVICE.search(statement.text))
    return advises, statement.source != "call", min(statement.text.count(" "), 12)


def _dates(sought: Sought, past: PastReleases, is_wanted: bool) -> Advice:
    last, first_bad = past.last_with(sought), past.first_without(sought)
    return Advice(
        last_good=last.package.version if last and first_bad else None,
        first_bad=first_bad.package.version if first_bad else None,
        deprecated_in=past.deprecated_in(sought) if is_wanted else None,
        removed_in=past.removed_in(sought),
    )


def _since(new: Sought, past: PastReleases) -> str | None:
    """The earliest release from which each that was seen has it."""
    since = None
    for api in reversed(past.seen()):
        if new.presence(api) != "present":
            break
        since = api.package.version
    return since
