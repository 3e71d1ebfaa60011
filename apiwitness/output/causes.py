"""Findings grouped by their cause, each with a count and its first few places."""

from collections import defaultdict
from collections.abc import Iterable

from ..analysis.models import Finding
from ..support.words import count, listing, sentence
from .findings import place_of

FEW_PLACES = 3


def cause_lines(findings: Iterable[Finding], most_places: int | None = FEW_PLACES) -> list[str]:
    """One line for each cause, the commonest first."""
    by_cause: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for finding in findings:
        by_cause[finding.message, finding.hint].append(place_of(finding))
    lines = []
    for (message, hint), places in sorted(by_cause.items(), key=lambda item: -len(item[1])):
        places = list(filter(None, dict.fromkeys(places)))
        where = listing(places, most_places)
        where = f"{count(len(places), 'place')}: {where}" if places[1:] else where
        lines.append(
            f"{message.rstrip('.')}{f' ({where})' if where else ''}. {sentence(hint)}".rstrip()
        )
    return lines
