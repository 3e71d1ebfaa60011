"""What a missing name may have been meant to be."""

import difflib
import functools
import re
from itertools import takewhile

from .api import Api, Found
from .symbols import Symbol

WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
MOST_SUGGESTIONS = 3


@functools.lru_cache(maxsize=50_000)
def words_of(name: str) -> tuple[str, ...]:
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
    scores = {candidate: likeness(name, candidate) for candidate in candidates if candidate != name}
    ranked = sorted(
        (candidate for candidate in scores if scores[candidate]), key=lambda c: (-scores[c], c)
    )
    return [
        candidate
        for candidate in ranked[:MOST_SUGGESTIONS]
        if scores[candidate] > scores[ranked[0]] - 0.1
    ]


class Suggester:
    def __init__(self, api: Api) -> None:
        self._api = api

    def elsewhere(self, found: Found) -> list[str]:
        """Public paths that end in the very name that is missing from a module."""
        if found.blocker is not None and found.blocker.kind != "module":
            return []
        return [symbol.path for symbol in self.named(found.missing or "")][:MOST_SUGGESTIONS]

    def alike(self, found: Found) -> list[str]:
        """Similar public names: beside the missing one, else anywhere in the release."""
        owner, name = found.blocker, found.missing or ""
        if owner is not None and owner.kind == "class":
            members = self._api.members(owner)
            names = [
                other for other, member in members.items() if member.exists and other[0] != "_"
            ]
            return [f"{owner.path}.{other}" for other in closest(name, names)]
        near = (
            [other for other in (*owner.members, *owner.names) if other[0] != "_"] if owner else []
        )
        if owner and (
            beside := [other for other in closest(name, near) if self._is_public(owner, other)]
        ):
            return [f"{owner.path}.{other}" for other in beside]
        words = [word.title() if name[:1].isupper() else word for word in words_of(name)]
        needed = 2 if owner else 1
        related = [
            other
            for other in self._api.keys_by_name
            if sum(word in other for word in words) >= needed
        ]
        public = [
            other
            for other in related
            if other[0] != "_" and likeness(name, other) and self.named(other)
        ]
        return [self.named(other)[0].path for other in closest(name, public)]

    def _is_public(self, module: Symbol, name: str) -> bool:
        symbol = self._api.attribute(module, name).symbol
        return (
            symbol is not None
            and symbol.public
            and f"{module.path}.{name}" not in symbol.incidental
        )

    def named(self, name: str) -> list[Symbol]:
        """The public modules, classes, functions and constants of that name."""
        symbols = (self._api.symbols[key] for key in self._api.keys_by_name.get(name, ()))
        return [
            symbol
            for symbol in symbols
            if symbol.public
            and symbol.exists
            and (symbol.kind == "module" or self._api.symbols[symbol.parent].kind == "module")
        ]
