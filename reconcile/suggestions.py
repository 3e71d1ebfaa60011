"""What a missing name may have been meant to be.

Look-ups use it too, so it imports only the standard library.
"""

from __future__ import annotations

import difflib
import functools
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api import Api, Resolved
    from .symbols import Symbol

WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
MOST_SUGGESTIONS = 3


@functools.lru_cache(maxsize=50_000)
def words_of(name: str) -> tuple[str, ...]:
    """The words of a name in snake or camel case, in lower case."""
    return tuple(word.lower() for word in WORD.findall(name))


@functools.lru_cache(maxsize=50_000)
def likeness(first: str, second: str) -> float:
    """From 0 to 1: by spelling, or by the words that two names share."""
    one, other = set(words_of(first)), set(words_of(second))
    shared = len(one & other) / max(len(one | other), 1)
    contained = (
        0.62 + 0.3 * shared
        if one and other and (one <= other or other <= one) and shared >= 1 / 3
        else 0
    )
    matcher = difflib.SequenceMatcher(None, first.lower(), second.lower())
    spelled = (
        matcher.ratio() if matcher.real_quick_ratio() > 0.75 and matcher.quick_ratio() > 0.75 else 0
    )
    stem = sum(takewhile(bool, map(str.__eq__, first.lower(), second.lower())))
    same_stem = 0.7 if stem >= max(4, min(len(first), len(second)) - 1) else 0
    return max(
        spelled if spelled > 0.75 else 0, same_stem, contained, shared if shared >= 0.5 else 0
    )


def closest(name: str, candidates: list[str]) -> list[str]:
    """The few candidates that are most like a name, the best first."""
    scores = {candidate: likeness(name, candidate) for candidate in candidates if candidate != name}
    ranked = sorted(
        (candidate for candidate in scores if scores[candidate]), key=lambda c: (-scores[c], c)
    )
    return [
        candidate
        for candidate in ranked[:MOST_SUGGESTIONS]
        if scores[candidate] > scores[ranked[0]] - 0.1
    ]


def look_alikes(name: str, *circles: Iterable[tuple[str, str]]) -> list[str]:
    """The closest paths in the first circle of names and paths that has any like the name."""
    for circle in circles:
        paths = dict(reversed(list(circle)))  # the first of each name
        if alike := closest(name, list(paths)):
            return [paths[other] for other in alike]
    return []


class Suggester:
    """Finds what a release has in place of a missing name."""

    def __init__(self, api: Api) -> None:
        self._api = api

    def elsewhere(self, found: Resolved, rest: str = "") -> list[str]:
        """Public paths that have the very name that is missing from a module, and its `rest`."""
        if found.blocker is not None and found.blocker.kind != "module":
            return []
        paths = [symbol.path for symbol in self.named(found.missing or "")]
        if rest:
            longer = (f"{path}.{rest}" for path in paths)
            paths = [path for path in longer if self._api.resolve(path).presence == "present"]
        return paths[:MOST_SUGGESTIONS]

    def alike(self, found: Resolved) -> list[str]:
        """Similar public names: beside the missing one, else anywhere in the release."""
        owner, name = found.blocker, found.missing or ""
        if owner is None or owner.kind != "class":
            return look_alikes(name, self._beside(name, owner), self._anywhere(name, owner))
        members = self._api.members(owner)
        public = (other for other, member in members.items() if member.exists and other[0] != "_")
        return look_alikes(name, ((other, f"{owner.path}.{other}") for other in public))

    def _beside(self, name: str, module: Symbol | None) -> Iterator[tuple[str, str]]:
        for other in (*module.members, *module.names) if module else ():
            if (
                module
                and other[0] != "_"
                and likeness(name, other)
                and self._is_public(module, other)
            ):
                yield other, f"{module.path}.{other}"

    def _anywhere(self, name: str, module: Symbol | None) -> Iterator[tuple[str, str]]:
        words = [word.title() if name[:1].isupper() else word for word in words_of(name)]
        needed = 2 if module else 1
        for other in self._api.keys_by_name:
            is_related = other[0] != "_" and sum(word in other for word in words) >= needed
            if is_related and likeness(name, other) and (symbols := self.named(other)):
                yield other, symbols[0].path

    def _is_public(self, module: Symbol, name: str) -> bool:
        symbol = self._api.attribute(module, name).symbol
        return (
            symbol is not None
            and symbol.public
            and f"{module.path}.{name}" not in symbol.incidental
        )

    def named(self, name: str) -> list[Symbol]:
        """The public modules, classes, functions and constants of that name."""
        return [symbol for symbol in self._api.at_top(name) if symbol.public and symbol.exists]
