"""Run jobs side by side, building only those whose stored snapshot will not do."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from reconcile.serialization import DamagedSnapshot
from reconcile.snapshot import Record

from ...environments.installer import FreshPages, Lock
from ...environments.uv import InstallError
from ...support.errors import InputError, did_you_mean
from ...support.parallel import in_parallel
from ...support.progress import Progress
from ..store.folder import Store
from ..store.key import SnapshotKey
from .jobs import BuildFailure, Job, Outcome, unpacked
from .machine import Executor, ThisMachine


def run_jobs(
    jobs: Sequence[Job],
    workers: int,
    pages: FreshPages,
    progress: Progress,
    cluster: Executor | None,
    checks_extras: Callable[[str], bool],
    on_outcome: Callable[[Outcome], None],
) -> list[Outcome]:
    """Each job's outcome, in order. `checks_extras` names the packages that must have theirs."""
    with ThisMachine(workers, pages) as here:
        executor = cluster or here
        if not cluster:
            here.warm_up(sum(not _filled(job.wanted, job.store) for job in jobs))
        locks = _resolve_ahead(jobs, executor, progress, checks_extras)

        def perform(at: int) -> Outcome:
            stored, notes = stored_record(jobs[at].wanted, jobs[at].store)
            outcome = executor.perform(jobs[at], stored, locks.pop(at, None))
            on_outcome(outcome)
            return outcome.model_copy(update={"notes": notes})

        order = _spread(list(range(len(jobs))), executor.width)
        if len({job.wanted.name for job in jobs}) == len(jobs):  # so that no long one comes last
            order.sort(key=lambda at: -_size(jobs[at], locks[at]))
        performed = in_parallel(
            perform, order, executor.width, progress, "Trying", lambda at: jobs[at].wanted.label
        )
    outcomes = dict(zip(order, performed, strict=True))
    return [outcomes[at] for at in range(len(jobs))]


def stored_record(wanted: SnapshotKey, store: Path) -> tuple[Record | None, tuple[str, ...]]:
    """What is in the wanted snapshot's slot, with a note if that was damaged.

    A partial one that is younger than the whole was taken because that would not do.
    """
    filled = _filled(wanted, store)
    store = max(filled, key=lambda place: (place / wanted.slot).stat().st_mtime_ns, default=store)
    try:
        return Store(store).checked_record(wanted.slot), ()
    except DamagedSnapshot as error:
        note = f"The stored snapshot {wanted.slot} was damaged ({error}), so it was not used."
        return None, (note,)


def _size(job: Job, lock: Lock | BuildFailure) -> float:
    return lock.size_of(job.wanted.name) if isinstance(lock, Lock) else 0


def _filled(wanted: SnapshotKey, store: Path) -> list[Path]:
    stores = [store, wanted.reach.store] if wanted.reach else [store]
    return [place for place in stores if (place / wanted.slot).exists()]


def _resolve_ahead(
    jobs: Sequence[Job],
    executor: Executor,
    progress: Progress,
    checks_extras: Callable[[str], bool],
) -> dict[int, Lock | BuildFailure]:
    """Each package's newest release goes ahead, and fetches what the others will need."""
    by_package: defaultdict[str, list[int]] = defaultdict(list)
    for at, job in enumerate(jobs):
        by_package[job.wanted.name].append(at)
    locks = _resolve(jobs, [positions[-1] for positions in by_package.values()], executor, progress)
    for name, (*older, newest) in by_package.items():
        if checks_extras(name) and _unknown_extras(jobs[newest], [locks[newest]]):
            locks.update(_resolve(jobs, older, executor, progress))
            _refuse_unknown_extras(jobs[newest], [locks[at] for at in (*older, newest)])
    return locks


def _unknown_extras(job: Job, locks: list[Lock | BuildFailure]) -> list[str]:
    """The job's extras that none of the locks shows its release to have."""
    resolved = [lock for lock in locks if isinstance(lock, Lock)]
    return [
        e
        for e in job.wanted.extras
        if all((job.wanted.name, e) in lock.unknown_extras for lock in resolved)
    ]


def _refuse_unknown_extras(job: Job, locks: list[Lock | BuildFailure]) -> None:
    """Raise for an extra that none of the releases has, since an installer only warns."""
    if any(isinstance(lock, BuildFailure) and lock.transient for lock in locks):
        return
    if any(isinstance(lock, Lock) for lock in locks) and (unknown := _unknown_extras(job, locks)):
        known: tuple[str, ...] = ()
        with contextlib.suppress(InstallError, OSError), unpacked(job) as release:
            known = release.package.extras
        choices = f" {job.wanted.version} has: {', '.join(known)}." if known else " Leave it out."
        raise InputError(
            f"No chosen release of {job.wanted.name} has an extra named "
            f"'{unknown[0]}'.{did_you_mean(unknown[0], known) or choices}"
        )


def _resolve(
    jobs: Sequence[Job], chosen: list[int], executor: Executor, progress: Progress
) -> dict[int, Lock | BuildFailure]:
    """The packages that share an environment share its lock too."""
    first: dict[object, int] = {}
    same_as = {at: first.setdefault(_environment_of(jobs[at].wanted) or at, at) for at in chosen}
    width = 2 * executor.width  # resolving mostly waits for the index
    found = in_parallel(
        lambda at: executor.resolve(jobs[at]),
        list(first.values()),
        width,
        progress,
        "Resolving",
        lambda at: jobs[at].wanted.label,
    )
    locks = dict(zip(first.values(), found, strict=True))
    return {at: locks[same_as[at]] for at in chosen}


def _environment_of(wanted: SnapshotKey) -> object:
    asked = wanted.folder, wanted.python, wanted.beside, wanted.among, wanted.without
    return asked if wanted.folder and wanted.beside else None


def _spread(positions: list[int], width: int) -> list[int]:
    """Newest first, and far apart at any one time: a release then finds the files that it shares
    with its neighbour already parsed and compiled, not in the making."""
    stretch = -(-len(positions) // width)
    newest_first = positions[::-1]
    return [at for start in range(stretch) for at in newest_first[start::stretch]]
