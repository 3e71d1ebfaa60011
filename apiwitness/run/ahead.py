"""Compare neighbouring releases while others are still being built, so that the report finds the
answers in the cache."""

import contextlib
import threading
from collections.abc import Sequence
from itertools import pairwise

from ..errors import InputError
from ..matrix.jobs import Job, Outcome
from ..store.derived import comparison_of, overview_for
from ..store.folder import Store


class ComparingAhead:
    def __init__(self, jobs: Sequence[Job]) -> None:
        series = sorted(jobs, key=lambda job: (job.name, job.python or ""))
        self._pairs: dict[str, list[tuple[Job, Job]]] = {job.session: [] for job in jobs}
        for old, new in pairwise(series):
            if (old.name, old.python) == (new.name, new.python):
                self._pairs[old.session].append((old, new))
                self._pairs[new.session].append((old, new))
        self._built: set[str] = set()
        self._turn = threading.Lock()  # so that two snapshots are in memory, not two a thread

    def note(self, outcome: Outcome) -> None:
        if not (outcome.built and outcome.record and outcome.record.has_api):
            return
        with self._turn, contextlib.suppress(InputError):  # the report will say so
            self._built.add(outcome.job.session)
            for pair in self._pairs[outcome.job.session]:
                if all(job.session in self._built for job in pair):
                    _compare(*pair)


def _compare(old: Job, new: Job) -> None:
    snapshots = [Store(job.store).load(job.slot) for job in (old, new)]
    comparison_of(snapshots[0], snapshots[1], new.event_bases, new.cache)
    for snapshot in snapshots:
        overview_for(snapshot, new.event_bases, new.cache)
