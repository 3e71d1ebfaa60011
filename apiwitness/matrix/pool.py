"""A pool of processes that run nox sessions, one at a time each."""

import contextlib
import subprocess
import sys
from pathlib import Path

from reconcile.snapshot import Record
from reconcile.symbols import Frozen

from ..environments.installer import Lock
from ..environments.uv import uv_environment, uv_program
from ..store.folder import Store
from ..support import processes
from ..support.redaction import scrub
from ..support.workspace import workspace
from .jobs import Job, Obstacle

# -P, since the user's own `nox.py` or `reconcile.py` must not shadow ours.
COMMAND = (sys.executable, "-P", "-c", "from apiwitness.matrix.nox_process import serve; serve()")


class Order(Frozen):
    """It may hold an index's credentials, so it travels by pipe."""

    job: Job
    lock: Lock
    environments: Path
    variables: dict[str, str]


class Reply(Frozen):
    obstacle: Obstacle | None = None
    log: str


class Runners(contextlib.ExitStack):
    """They start as they are needed, and end with the block."""

    def __init__(self) -> None:
        super().__init__()
        self._idle: list[subprocess.Popen[bytes]] = []

    def run_session(self, job: Job, lock: Lock) -> Record | Obstacle:
        # Each step has a limit of its own; this one only catches a session that is lost.
        seconds = 8 * job.limits.release_seconds + len(job.probes) * job.limits.import_seconds
        runner = self._take()
        with workspace(job.cache) as folder:
            variables = {**uv_environment(job.sources), "UV": uv_program()}
            order = Order(job=job, lock=lock, environments=folder, variables=variables)
            line = processes.ask(runner, order.model_dump_json(by_alias=True).encode(), seconds)
        if line is None:
            return _failed(f"its process ended with exit code {runner.returncode}", job)
        self._idle.append(runner)
        reply = Reply.model_validate_json(line)
        if reply.obstacle:
            return reply.obstacle
        is_stored = f"Stored {job.store / job.slot}" in reply.log
        if is_stored and (record := Store(job.store).checked_record(job.slot)):
            return record
        said = [
            line for line in reply.log.splitlines() if line.strip() and not line.endswith("failed.")
        ]
        return _failed(said[-1] if said else "it said nothing", job)

    def prepare(self, number: int) -> None:
        """Let some do their imports while this process waits for the index."""
        self._idle += [self._start() for _ in range(number)]

    def _take(self) -> "subprocess.Popen[bytes]":
        with contextlib.suppress(IndexError):
            return self._idle.pop()
        return self._start()

    def _start(self) -> "subprocess.Popen[bytes]":
        pipe = subprocess.PIPE
        return self.enter_context(
            processes.started(COMMAND, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        )


def _failed(reason: str, job: Job) -> Obstacle:
    reason = scrub(reason, {str(job.cache): "<cache>"})[:400]
    return Obstacle(
        state="install-failed", error=f"Its nox session failed: {reason}", transient=True
    )
