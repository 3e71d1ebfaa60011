"""Run jobs side by side, building only those whose stored snapshot will not do."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from reconcile.serialization import DamagedSnapshot
from reconcile.snapshot import Record

from ..environments.installer import Lock
from ..environments.uv import InstallError
from ..errors import InputError, did_you_mean
from ..progress import Progress
from ..store.folder import Store
from ..support.parallel import in_parallel
from .jobs import Job, Obstacle, Outcome, maker
from .machine import Machines, ThisMachine
from .peeking import peek_at
from .pool import Runners
from .resolving import Resolutions

MOST_JOBS = 50_000


def run_jobs(
    jobs: Sequence[Job],
    workers: int,
    progress: Progress,
    trust_store: bool = False,
    strict_extras: bool = True,
    cluster: Machines | None = None,
    on_outcome: Callable[[Outcome], None] = lambda _: None,
) -> list[Outcome]:
    """With `trust_store`, a stored snapshot is used without asking whether its dependencies
    moved."""
    if len(jobs) > MOST_JOBS:
        raise InputError(
            f"That is {len(jobs):,} environments, past the limit of {MOST_JOBS:,}. "
            "Narrow the range."
        )
    outcomes = {
        at: outcome for at, job in enumerate(jobs) if (outcome := _settled(job, trust_store))
    }
    by_package: defaultdict[str, list[int]] = defaultdict(list)
    for at, job in enumerate(jobs):
        if at not in outcomes:
            by_package[job.name].append(at)
    waiting = [at for positions in by_package.values() for at in positions]
    with Runners() as runners:
        machines = cluster or ThisMachine(workers, runners, Resolutions())
        unstored = sum(not (jobs[at].store / jobs[at].slot).exists() for at in waiting)
        runners.prepare(0 if cluster else min(unstored, workers))
        # Each package's newest release goes ahead, and fetches what the others will need.
        locks = _resolve(
            jobs, [positions[-1] for positions in by_package.values()], machines, progress
        )
        seen = {outcome.job.name for outcome in outcomes.values() if outcome.record}
        for name, (*older, newest) in by_package.items() if strict_extras else ():
            if name not in seen and _unknown_extras(jobs[newest], [locks[newest]]):
                locks.update(_resolve(jobs, older, machines, progress))
                _refuse_unknown_extras(jobs[newest], [locks[at] for at in (*older, newest)])

        def perform(at: int) -> Outcome:
            stored, notes = _stored(jobs[at])
            outcome = machines.perform(jobs[at], stored, locks.pop(at, None))
            on_outcome(outcome)
            return outcome.model_copy(update={"notes": notes})

        order = _spread(waiting, machines.width)
        performed = in_parallel(
            perform, order, machines.width, progress, "Trying", lambda at: jobs[at].session
        )
    outcomes.update(zip(order, performed, strict=True))
    return [outcomes[at] for at in range(len(jobs))]


def _settled(job: Job, trust_store: bool) -> Outcome | None:
    stored = _stored(job)[0] if trust_store else None
    if stored and stored.provenance.maker == maker():
        return Outcome.of(job, stored)
    return Outcome.of(job, job.obstacle) if job.obstacle else None


def _stored(job: Job) -> tuple[Record | None, tuple[str, ...]]:
    """With a note, if it was damaged."""
    try:
        return Store(job.store).checked_record(job.slot), ()
    except DamagedSnapshot as error:
        return None, (f"The stored snapshot {job.slot} was damaged ({error}), so it was not used.",)


def _resolve(
    jobs: Sequence[Job], chosen: list[int], machines: Machines, progress: Progress
) -> dict[int, Lock | Obstacle]:
    width = 2 * machines.width  # resolving mostly waits for the index
    found = in_parallel(
        lambda at: machines.resolve(jobs[at]),
        chosen,
        width,
        progress,
        "Resolving",
        lambda at: jobs[at].session,
    )
    return dict(zip(chosen, found, strict=True))


def _spread(positions: list[int], width: int) -> list[int]:
    """Newest first, and far apart at any one time: a release then finds the files that it shares
    with its neighbour already parsed and compiled, not in the making."""
    stretch = -(-len(positions) // width)
    newest_first = positions[::-1]
    return [at for start in range(stretch) for at in newest_first[start::stretch]]


def _unknown_extras(job: Job, locks: list[Lock | Obstacle]) -> list[str]:
    """Those that none of the locks shows it to have."""
    resolved = [lock for lock in locks if isinstance(lock, Lock)]
    return [e for e in job.extras if all((job.name, e) in lock.unknown_extras for lock in resolved)]


def _refuse_unknown_extras(job: Job, locks: list[Lock | Obstacle]) -> None:
    """An installer only warns. An extra that some release has is not a mistake, and gets a note."""
    if any(isinstance(lock, Obstacle) and lock.transient for lock in locks):
        return
    if any(isinstance(lock, Lock) for lock in locks) and (unknown := _unknown_extras(job, locks)):
        known = _extras_of(job)
        choices = f" {job.version} has: {', '.join(known)}." if known else " Leave it out."
        raise InputError(
            f"No chosen release of {job.name} has an extra named "
            f"'{unknown[0]}'.{did_you_mean(unknown[0], known) or choices}"
        )


def _extras_of(job: Job) -> tuple[str, ...]:
    try:
        return peek_at(job).extras
    except (InstallError, OSError):
        return ()
