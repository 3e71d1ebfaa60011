"""Run jobs side by side, building only those whose stored snapshot will not do."""

import json
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from reconcile.serialization import DamagedSnapshot
from reconcile.snapshot import Record

from ..errors import InputError, did_you_mean
from ..progress import Progress
from ..redaction import scrub
from ..store.folder import Store
from ..workspace import workspace
from . import processes
from .installer import InstallError, Lock, resolve, uv_environment, uv_program
from .jobs import Job, Obstacle, Outcome, machine_obstacle, maker
from .peeking import peek_at

MOST_JOBS = 50_000
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class _Task:
    job: Job
    stored: Record | None = None
    lock: Lock | None = None
    outcome: Outcome | None = None
    notes: list[str] = field(default_factory=list)

    def finish(self, result: Record | Obstacle, built: bool = False) -> None:
        record, obstacle = (result, None) if isinstance(result, Record) else (None, result)
        self.outcome = Outcome(
            job=self.job,
            record=record,
            obstacle=obstacle,
            built=built,
            notes=tuple(self.notes),
            resolved={pin.name: pin.version for pin in (self.lock.pins if self.lock else ())},
        )


def run_jobs(
    jobs: Sequence[Job],
    workers: int,
    progress: Progress,
    trust_store: bool = False,
    strict_extras: bool = True,
) -> list[Outcome]:
    """With `trust_store`, a stored snapshot is used without asking whether its dependencies
    moved."""
    if len(jobs) > MOST_JOBS:
        raise InputError(
            f"That is {len(jobs):,} environments, past the limit of {MOST_JOBS:,}. "
            "Narrow the range."
        )
    tasks = [_consult_store(_Task(job), trust_store) for job in jobs]
    # Resolving mostly waits for the index, so more of it can run at once.
    in_parallel(
        _resolve, _open(tasks), 2 * workers, progress, "Resolving", lambda task: task.job.session
    )
    if strict_extras:
        _refuse_unknown_extras(tasks)
    in_parallel(_build, _open(tasks), workers, progress, "Verifying", lambda task: task.job.session)
    return [task.outcome for task in tasks if task.outcome]


def in_parallel(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    workers: int,
    progress: Progress,
    title: str,
    label: Callable[[Item], str],
) -> list[Result]:
    def step(item: Item) -> Result:
        with progress.step(label(item)):
            return work(item)

    if not items:
        return []
    with progress.phase(title, len(items)), ThreadPoolExecutor(workers) as pool:
        try:
            return list(pool.map(step, items))
        except BaseException:
            with processes.stopping_all():
                pool.shutdown(cancel_futures=True)
            raise


def _open(tasks: list[_Task]) -> list[_Task]:
    return [task for task in tasks if task.outcome is None]


def _consult_store(task: _Task, trust_store: bool) -> _Task:
    job = task.job
    try:
        task.stored = Store(job.store).checked_record(job.slot)
    except DamagedSnapshot as error:
        task.notes.append(
            f"The stored snapshot {job.slot} was damaged ({error}), so it was not used."
        )
    if task.stored and trust_store and task.stored.provenance.maker == maker():
        task.finish(task.stored)
    elif job.obstacle:
        task.finish(job.obstacle)
    return task


def _resolve(task: _Task) -> None:
    job = task.job
    try:
        with workspace(job.cache) as folder:
            task.lock = resolve(job, folder)
    except InstallError as error:
        task.finish(task.stored if task.stored and job.sources.offline else error.obstacle)
    else:
        if task.stored and job.is_met_by(task.stored, task.lock.resolution):
            task.finish(task.stored)


def _refuse_unknown_extras(tasks: list[_Task]) -> None:
    """An installer only warns. An extra that some release has is not a mistake, and gets a note."""
    for name in {task.job.name for task in tasks}:
        resolved = [(task.job, task.lock) for task in tasks if task.lock and task.job.name == name]
        if not resolved or any(t.stored and not t.lock and t.job.name == name for t in tasks):
            continue
        job, _ = resolved[-1]
        for extra in job.extras:
            if all((name, extra) in lock.unknown_extras for _, lock in resolved):
                known = _extras_of(job)
                choices = f" {job.version} has: {', '.join(known)}." if known else " Leave it out."
                raise InputError(
                    f"No chosen release of {name} has an extra named "
                    f"'{extra}'.{did_you_mean(extra, known) or choices}"
                )


def _extras_of(job: Job) -> tuple[str, ...]:
    try:
        return peek_at(job).extras
    except InstallError:
        return ()


def _build(task: _Task) -> None:
    assert task.lock is not None
    try:
        task.finish(_run_session(task.job, task.lock), built=True)
    except OSError as error:
        task.finish(machine_obstacle(error))


def _run_session(job: Job, lock: Lock) -> Record | Obstacle:
    with workspace(job.cache) as folder:
        obstacle = folder / "obstacle.json"
        order = {
            "job": job.model_dump(mode="json", by_alias=True),
            "lock": lock.model_dump(mode="json"),
            "obstacle": str(obstacle),
        }
        noxfile = Path(__file__).with_name("noxfile.py")
        finished = processes.run(
            [
                sys.executable,
                "-P",
                "-m",
                "nox",
                "--noxfile",
                str(noxfile),
                "--envdir",
                str(folder),
                "--error-on-missing-interpreters",
            ],
            # Each step has a limit of its own; this one only catches a session that is lost.
            seconds=8 * job.limits.release_seconds + len(job.probes) * job.limits.import_seconds,
            cwd=folder,
            env={**uv_environment(job.sources), "UV": uv_program()},
            lifeline=json.dumps(order).encode() + b"\n",
        )
        if obstacle.exists() and obstacle.stat().st_size:
            return Obstacle.model_validate_json(obstacle.read_bytes())
    if f"Stored {job.store / job.slot}" in finished.output and (
        record := Store(job.store).checked_record(job.slot)
    ):
        return record
    said = [
        line
        for line in finished.output.splitlines()
        if line.strip() and not line.endswith("failed.")
    ]
    reason = scrub(said[-1] if said else f"exit code {finished.code}", {str(job.cache): "<cache>"})
    return Obstacle(
        state="install-failed", error=f"Its nox session failed: {reason[:400]}", transient=True
    )
