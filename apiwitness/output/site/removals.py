"""What to write for each name that a release lost, worked out ahead like the comparisons.

A comparison speaks only of the outermost name that went. A reader may ask about any member of it.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

from reconcile.api import Api
from reconcile.history import PackageHistory
from reconcile.snapshot import Snapshot
from reconcile.suggestions import Suggester
from reconcile.symbols import Frozen

from ...repair.advice import advise
from ...repair.past import Sought
from ...snapshots.store.derived import remembered
from ...snapshots.store.manifest import Published
from ...support.own_code import hash_of

RULES = ("apiwitness/repair/**/*.py", "apiwitness/output/site/removals.py")


class Removal(Frozen):
    """What is known of a name in the first release that was seen to lack it."""

    path: str
    at: int
    """That release's position among those that have an API."""
    instead: str | None = None
    evidence: str | None = None
    alike: tuple[str, ...] = ()
    """Without a replacement, the names that only look like it."""


class Removals(Frozen):
    """Those of one release, as the cache keeps them."""

    found: tuple[Removal, ...]


def removals_of(
    history: PackageHistory,
    listed: Sequence[Published],
    load: Callable[[Published], Snapshot],
    cache: Path,
) -> list[Removal]:
    """The removals of which there is something to say, the oldest first."""
    api = functools.lru_cache(maxsize=2)(lambda at: load(listed[at]).api)

    def work_out(last: int, at: int, paths: list[str]) -> Removals:
        old, new = api(last), api(at)
        suggester = Suggester(new)
        # The page puts the rest together itself: an inherited member goes where its class went.
        asked = (p for p in paths if p in history.names or Sought(p).owner(new) or "." not in p)
        found = (_removal(path, at, old, new, suggester) for path in asked)
        return Removals(found=tuple(r for r in found if r.evidence or r.alike))

    removals: list[Removal] = []
    for (at, last), paths in sorted(_losses(history).items()):
        question = hash_of(*RULES), listed[last].digest, listed[at].digest, at, paths
        answer = functools.partial(work_out, last, at, paths)
        removals += remembered(Removals, question, answer, cache).found
    return removals


def _losses(history: PackageHistory) -> dict[tuple[int, int], list[str]]:
    """The paths, by a release that does not show them and the last before it that did."""
    losses = defaultdict(list)
    for path, timeline in {**history.names, **history.other_names}.items():
        last = None
        for old, new in pairwise(history.timelines[timeline]):
            if old.presence != "unknown":
                last = new.since - 1 if old.presence == "present" else None
            if last is not None and new.presence != "present" and new.definition is None:
                losses[new.since, last].append(path)
    return losses


def _removal(path: str, at: int, old: Api, new: Api, suggester: Suggester) -> Removal:
    if Sought(path).presence(new) != "absent":
        return Removal(path=path, at=at)
    advice = advise(path, [old, new])
    alike = () if advice.instead else _look_alikes(path, new, suggester)
    return Removal(path=path, at=at, instead=advice.instead, evidence=advice.evidence, alike=alike)


def _look_alikes(path: str, new: Api, suggester: Suggester) -> tuple[str, ...]:
    """The same name elsewhere, else similar ones. A member's are in what its class looks like."""
    found = new.resolve(path)
    rest = f"{path}.".partition(f".{found.missing}.")[2].rstrip(".")
    if homes := suggester.elsewhere(found, rest):
        return tuple(homes)
    longer = (f"{other}.{rest}".rstrip(".") for other in suggester.alike(found))
    return tuple(other for other in longer if new.resolve(other).presence == "present")
