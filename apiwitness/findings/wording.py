"""A finding in words. Every command and every format says it this way."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..analysis.hints import spell_hints
from ..analysis.models import Finding, UnfollowedUse
from ..analysis.problems import NOT_CHECKED, Examined, Place
from ..support.words import count, listing, sentence, spans
from .models import Unchecked

FEW_PLACES = 3


def place_of(finding: Finding | UnfollowedUse | Place) -> str:
    """Where a finding is, as an editor would be told."""
    line = f":{finding.line}" if finding.line else ""
    return (finding.file or "") + line + (f" (cell {finding.cell})" if finding.cell else "")


def describe(
    message: str,
    hint: str,
    on: str = "",
    places: Iterable[str] = (),
    most_places: int | None = FEW_PLACES,
) -> str:
    """What is wrong, `on` which releases and at which places, and what to do about it."""
    places = list(filter(None, dict.fromkeys(places)))
    where = listing(places, most_places)
    where = f"{count(len(places), 'place')}: {where}" if places[1:] else where
    text = message.rstrip(".") + (f", on {on}" if on else "") + (f" ({where})" if where else "")
    return f"{text}. {sentence(hint)}".rstrip()


class Tried(NamedTuple):
    """The problems of one target."""

    problems: Iterable[Examined]
    version: str = ""
    """Empty if it is the only one."""
    counts: bool = True
    """False outside the supported range, where nothing decides the exit code."""
    label: str = ""
    """What messages call it. Those that differ in nothing else become one entry."""

    def unnamed(self, text: str) -> str:
        """The text, for a place after the releases that it is said of."""
        named = rf"\bin {re.escape(self.label)}(?![\w+]|\.\w)"
        return re.sub(named, "there", text) if self.label else text


def list_unchecked(targets: Sequence[Tried], package: str = "") -> list[Unchecked]:
    """One entry for each thing that was not checked, however many of the targets it concerns."""
    found: defaultdict[tuple[str, str, str], list[tuple[Tried, bool, Place]]] = defaultdict(list)
    naming = set()
    for target in targets:
        for problem, place in (pair for examined in target.problems for pair in examined):
            if problem.kind == NOT_CHECKED:
                message = target.unnamed(problem.message)
                key = problem.path, message, target.unnamed(spell_hints(problem.hints))
                found[key].append((target, problem.decisive, place))
                naming |= {message} - {problem.message}
    entries, versions = [], [target.version for target in targets]
    for (path, message, hint), cases in found.items():
        places = list(dict.fromkeys(place for _, _, place in cases if place.file))
        text = describe(message, hint, places=map(place_of, places))
        on = {target.version for target, _, _ in cases}
        if package and (path == package or message in naming or on != set(versions)):
            text = f"{package} {spans(on, versions)}: {text}"
        is_decisive = any(decisive and target.counts for target, decisive, _ in cases)
        lines = tuple((place.file or "", place.line) for place in places)
        entries.append(Unchecked(path=path, text=text, decisive=is_decisive, places=lines))
    return sorted(entries, key=lambda entry: not entry.decisive)
