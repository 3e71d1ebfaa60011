"""The nox sessions. A project's noxfile and `apiwitness run` both get theirs from here."""

import sys
from collections.abc import Callable
from pathlib import Path

import nox

from reconcile.snapshot import Record

from ...environments.installer import Lock
from ...environments.uv import InstallError
from ...support.cache import workspace
from .building import build_snapshot
from .jobs import BuildFailure, Job, Outcome, SessionRequest, SessionResult, resolve

TAG = "apiwitness"


def register_ordered_session() -> None:
    """Register the session of the order that nox was given, and leave its result in a file."""
    order = SessionRequest.model_validate_json(sys.argv[-1])

    def keep(result: Record | BuildFailure) -> None:
        order.result_file.write_bytes(SessionResult(result=result).model_dump_json().encode())

    register_session(order.job, order.lock, keep)


def register_session(
    planned: Job | Outcome,
    lock: Lock | None = None,
    on_result: Callable[[Record | BuildFailure], None] = lambda _: None,
) -> None:
    """Register a session that takes a snapshot, or says why it cannot. Without a lock, the session
    resolves its own."""

    def snapshot(session: nox.Session) -> None:
        if isinstance(planned, Outcome):
            assert planned.obstacle is not None
            session.error(f"{planned.obstacle.state}: {planned.obstacle.error}")
        own = None if planned.wanted.folder else Path(session.virtualenv.location).resolve()
        result = _build(planned, lock, own)
        on_result(result)
        if isinstance(result, Record):
            session.log(f"{result.symbols.verified} of {result.symbols.total} symbols verified")
            session.log(f"Stored {planned.store / planned.wanted.slot}")
        if result.error:
            session.error(f"{result.state}: {result.error}")

    snapshot.__doc__ = f"Take a snapshot of {planned.wanted.requirement}."
    register = nox.session(
        name=planned.wanted.label,
        python=isinstance(planned, Job) and not planned.wanted.folder and planned.interpreter.path,
        venv_backend="uv",
        venv_params=["--no-config", "--no-project"],
        download_python="never",
        tags=[TAG],
        allow_parallel=True,
    )
    register(snapshot)


def _build(job: Job, lock: Lock | None, environment: Path | None) -> Record | BuildFailure:
    try:
        with workspace(job.cache) as folder:
            lock = lock or resolve(job, job.resolver(folder))
            return build_snapshot(job, lock, environment, folder)
    except (InstallError, OSError) as error:
        return BuildFailure.of(error)
