"""Carry jobs out on this machine, each in one of a pool of processes that run nox."""

import contextlib
import json
import sys
from collections.abc import Iterable
from typing import Protocol

from reconcile.snapshot import Record

from ...environments.installer import FreshPages, Lock
from ...environments.uv import InstallError, uv_environment, uv_program
from ...support import processes
from ...support.cache import workspace
from ...support.processes import standby
from ...support.redaction import scrub
from .cores import Cores
from .jobs import (
    BuildFailure,
    Job,
    Outcome,
    SessionRequest,
    SessionResult,
    resolve,
    without_building,
)

# -P, since the user's own `nox.py` must not hide nox.
COMMAND = (sys.executable, "-P", "-m", "apiwitness.snapshots.matrix.nox_process")
LARGE = 2000


class Executor(Protocol):
    """Where jobs run: here, or on a cluster. `width` threads call the methods at once."""

    width: int

    def resolve(self, job: Job) -> Lock | BuildFailure:
        """The job's lock."""

    def perform(self, job: Job, stored: Record | None, lock: Lock | BuildFailure | None) -> Outcome:
        """Resolve, unless that is done, and build into the job's store, unless `stored` will do."""


class ThisMachine(contextlib.ExitStack):
    """This machine. Its processes start as they are needed, and wait on standby between jobs."""

    def __init__(self, width: int, pages: FreshPages) -> None:
        super().__init__()
        self.width = width
        self._pages = pages
        self._cores = Cores.of(width)
        self._standby = self.enter_context(standby())

    def warm_up(self, number: int) -> None:
        """Let some processes do their imports while this one waits for the index."""
        with self._cores.idle() as idle:
            self._standby.warm_up(COMMAND, min(number, idle))

    def resolve(self, job: Job) -> Lock | BuildFailure:
        """The job's lock."""
        try:
            with workspace(job.cache) as folder:
                return resolve(job, job.resolver(folder, None if job.wanted.wheel else self._pages))
        except InstallError as error:
            return BuildFailure.of(error)

    def perform(self, job: Job, stored: Record | None, lock: Lock | BuildFailure | None) -> Outcome:
        """Take the snapshot in a nox session, unless `stored` will do."""
        lock = lock or self.resolve(job)
        if outcome := without_building(job, stored, lock):
            return outcome
        assert isinstance(lock, Lock)
        try:
            result = self._run_session(job, lock)
        except OSError as error:
            return Outcome(wanted=job.wanted, obstacle=BuildFailure.of(error))
        return Outcome.of(job.wanted, job.store, result, lock.versions, built=True)

    def _run_session(self, job: Job, lock: Lock) -> Record | BuildFailure:
        # Each step has a limit of its own; this one only catches a session that is lost.
        limits = job.limits
        seconds = 8 * limits.release_seconds + len(job.wanted.probes) * limits.import_seconds
        size = lock.size_of(job.wanted.name)
        with workspace(job.cache) as folder, self._cores.one(size, sign := folder / "idle-core"):
            process, job = self._standby.take(COMMAND), job.model_copy(update={"idle_core": sign})
            variables = {**uv_environment(job.sources), "UV": uv_program()}
            order = SessionRequest(job=job, lock=lock, folder=folder, variables=variables)
            line = processes.ask(process, order.model_dump_json(by_alias=True).encode(), seconds)
            if line is None:
                return _failed(f"its process ended with exit code {process.returncode}", job)
            self._standby.give_back(COMMAND, process)
            with contextlib.suppress(FileNotFoundError, ValueError):
                return SessionResult.model_validate_json(order.result_file.read_bytes()).result
        return _failed(json.loads(line) or "it said nothing", job)


def free_memory(outcomes: Iterable[Outcome]) -> None:
    """End the idle processes if they have built a large snapshot, of which they keep 100 MB."""
    if any(one.built and one.record and one.record.symbols.total > LARGE for one in outcomes):
        with standby() as idle:
            idle.dismiss(COMMAND)


def _failed(reason: str, job: Job) -> BuildFailure:
    reason = scrub(reason, {str(job.cache): "<cache>"})[:400]
    return BuildFailure(error=f"Its nox session failed: {reason}", transient=True)
