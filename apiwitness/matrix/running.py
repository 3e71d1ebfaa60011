"""Run jobs side by side, building only those whose stored snapshot will not do."""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

from reconcile.serialization import DamagedSnapshot
from reconcile.snapshot import Record

from ..errors import InputError, did_you_mean
from ..progress import Progress
from ..store.folder import Store
from .installer import InstallError, Lock
from .jobs import Job, Obstacle, Outcome, maker
from .machine import Machines, ThisMachine
from .parallel import in_parallel
from .peeking import peek_at
from .resolving import Resolutions
from .runners import Runners

MOST_JOBS = 50_000


def run_jobs(
    jobs: Sequence[Job],
    workers: int,
    progress: Progress,
    trust_store: bool = False,
    strict_extras: bool = True,
    cluster: Machines | None = None,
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
    with Runners() as runners:
        machines = cluster or ThisMachine(workers, runners, Resolutions())
        unstored = sum(
            at not in outcomes and not (job.store / job.slot).exists()
            for at, job in enumerate(jobs)
        )
        runners.prepare(0 if cluster else min(unstored, workers))

        def resolve(chosen: list[int]) -> dict[int, Lock | Obstacle]:
            some = [jobs[at] for at in chosen]
            # Resolving mostly waits for the index, so more of it can run at once.
            found = in_parallel(
                machines.resolve,
                some,
                2 * machines.width,
                progress,
                "Resolving",
                attrgetter("session"),
            )
            return dict(zip(chosen, found, strict=True))

        # Each package's newest release goes ahead, and fetches what the others will need.
        locks = resolve([positions[-1] for positions in by_package.values()])
        seen = {outcome.job.name for outcome in outcomes.values() if outcome.record}
        for name, positions in by_package.items() if strict_extras else ():
            if name not in seen and _unknown_extras(jobs[positions[-1]], [locks[positions[-1]]]):
                locks.update(resolve(positions[:-1]))
                _refuse_unknown_extras(jobs[positions[-1]], [locks[at] for at in positions])
        order = _spread(
            [at for positions in by_package.values() for at in positions], machines.width
        )
        performed = in_parallel(
            lambda at: _perform(jobs[at], locks.pop(at, None), machines),
            order,
            machines.width,
            progress,
            "Verifying",
            lambda at: jobs[at].session,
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


def _perform(job: Job, lock: Lock | Obstacle | None, machines: Machines) -> Outcome:
    stored, notes = _stored(job)
    return machines.perform(job, stored, lock).model_copy(update={"notes": notes})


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
