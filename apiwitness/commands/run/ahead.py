"""Compare neighbouring releases while others are still being built, so that the report finds the
answers in the cache."""

import contextlib
import functools
import threading
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from ...snapshots.matrix import Outcome
from ...snapshots.store.derived import comparison_of, overview_for
from ...snapshots.store.key import SnapshotKey
from ...support.errors import InputError
from ...support.snapshot_files import read_snapshot

# A release that has just been compared with one neighbour is soon compared with the other.
KEPT_SNAPSHOTS = 4


class ComparingAhead:
    """Compares two neighbours as soon as both are built."""

    def __init__(self, wanted: Sequence[SnapshotKey], cache: Path) -> None:
        series = sorted(wanted, key=lambda one: (one.name, one.suffix))
        self._pairs: dict[str, list[tuple[str, str]]] = {one.label: [] for one in wanted}
        for old, new in pairwise(series):
            if (old.name, old.suffix) == (new.name, new.suffix):
                self._pairs[old.label].append((old.label, new.label))
                self._pairs[new.label].append((old.label, new.label))
        self._cache = cache
        self._built: dict[str, Outcome] = {}
        self._turn = threading.Lock()  # so that memory does not grow with the threads
        self._read = functools.lru_cache(KEPT_SNAPSHOTS)(read_snapshot)

    def note(self, outcome: Outcome) -> None:
        """Hear of a job that has ended."""
        if not (outcome.built and outcome.has_api):
            return
        with self._turn, contextlib.suppress(InputError):  # the report will say so
            self._built[outcome.wanted.label] = outcome
            for old, new in self._pairs[outcome.wanted.label]:
                if old in self._built and new in self._built:
                    self._compare(self._built[old], self._built[new])

    def _compare(self, old: Outcome, new: Outcome) -> None:
        snapshots, bases = (self._read(old.file), self._read(new.file)), new.wanted.event_bases
        comparison_of(*snapshots, bases, self._cache)
        for snapshot in snapshots:
            overview_for(snapshot, bases, self._cache)
