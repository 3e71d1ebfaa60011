"""Find the two releases between which something came or went."""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from packaging.version import Version

from reconcile.api import Presence

from .models import Border, Trial
from .shelf import Shelf

MOST_PROBES = 4
"""How many releases may be installed in search of one that has the thing at all."""


class BorderSearch:
    """One search, outwards from a release that lacks something: back in time, or `forwards`.

    `guesses` are versions that a message names, which are tried first.
    """

    def __init__(
        self, shelf: Shelf, trial: Trial, guesses: Sequence[Version] = (), forwards: bool = False
    ) -> None:
        self._shelf = shelf
        self._trial = trial
        self._guesses = guesses
        self._forwards = forwards
        self._answers: dict[Version, Presence] = {}

    def border(self, lacking: Version, probes: int = MOST_PROBES) -> Border | None:
        """The nearest release that was seen to have it, and its neighbour that lacks it."""
        versions = sorted({*self._shelf.versions, lacking}, reverse=not self._forwards)
        line = versions[versions.index(lacking) :]
        self._answers[lacking] = "absent"
        starts = self._starts(line, probes)
        if (having := next((v for v in starts if self._ask(v) == "present"), None)) is None:
            return None
        line = line[: line.index(having) + 1]
        while True:
            answers = [self._answers.get(version) for version in line]
            end = answers.index("present")
            line = line[max(at for at in range(end) if answers[at] == "absent") : end + 1]
            if (version := self._next(line)) is None:
                break
            self._ask(version)
        opened, unseen = self._shelf.opened, tuple(map(str, sorted(line[1:-1])))
        is_exact = self._shelf.is_complete and not unseen
        return Border(opened[line[-1]], opened[line[0]], unseen, is_exact)

    def _ask(self, version: Version) -> Presence:
        if version not in self._answers:
            answers = map(self._trial, self._shelf.looks(version))
            self._answers[version] = next((a for a in answers if a != "unknown"), "unknown")
        return self._answers[version]

    def _starts(self, line: list[Version], probes: int) -> Iterator[Version]:
        """Where it may be: in what is at hand, then in series that lie ever further off."""
        opened = self._shelf.opened
        yield from (version for version in line[1:] if version in opened)
        yield from _galloping([version for version in line[1:] if self._shelf.is_free(version)])
        usable = [line[0], *filter(self._shelf.can_take, line[1:])] if probes else []
        named = (far for near, far in pairwise(usable) if self._is_guessed(near, far))
        majors, minors = ([far for _, far in _steps(usable, depth)] for depth in (1, 2))
        ends = usable[-1:] if self._forwards else []
        order = [*ends, *named, *majors[:1], *minors[:1], *majors[1:2], *_galloping(minors)]
        fresh = (v for v in dict.fromkeys([*order, *usable[-1:]]) if v not in self._answers)
        yield from islice(fresh, probes)

    def _next(self, line: list[Version]) -> Version | None:
        """A stored release if there is one, else one beside the likeliest step between series."""
        waiting = [version for version in line[1:-1] if version not in self._answers]
        if free := [version for version in waiting if self._shelf.is_free(version)]:
            return free[len(free) // 2]
        if not (waiting := [version for version in waiting if self._shelf.can_take(version)]):
            return None
        usable = [line[0], *waiting, line[-1]]
        guessed = [step for step in pairwise(usable) if self._is_guessed(*step)]
        steps = guessed or _steps(usable, 1) or _steps(usable, 2)
        if not steps:
            return waiting[len(waiting) // 2]
        return min(version for version in steps[len(steps) // 2] if version in waiting)

    def _is_guessed(self, one: Version, other: Version) -> bool:
        return any(min(one, other) < guess <= max(one, other) for guess in self._guesses)


def _steps(line: list[Version], depth: int) -> list[tuple[Version, Version]]:
    """The neighbours that differ in their major version or, with a `depth` of 2, in their minor."""
    return [(a, b) for a, b in pairwise(line) if a.release[:depth] != b.release[:depth]]


def _galloping(line: list[Version]) -> list[Version]:
    """The first, second, fourth and so on, and the last."""
    return [*(line[2**power - 1] for power in range(len(line).bit_length())), *line[-1:]]
