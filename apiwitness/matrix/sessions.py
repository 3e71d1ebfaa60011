"""The nox sessions. A project's noxfile and `apiwitness run` both get theirs from here."""

from collections.abc import Callable
from pathlib import Path

import nox

from reconcile.snapshot import Record

from ..environments.installer import Lock, resolve
from ..environments.uv import InstallError
from ..support.workspace import workspace
from .building import build_snapshot
from .jobs import Job, Obstacle, machine_obstacle

TAG = "apiwitness"


def register_session(
    job: Job, lock: Lock | None = None, on_obstacle: Callable[[Obstacle], object] = lambda _: None
) -> None:
    """Without a lock, the session resolves its own."""

    def snapshot(session: nox.Session) -> None:
        record = job.obstacle or _build(job, lock, Path(session.virtualenv.location).resolve())
        if isinstance(record, Obstacle):
            on_obstacle(record)
            session.error(f"{record.state}: {record.error}")
        session.log(f"{record.symbols.verified} of {record.symbols.total} symbols verified")
        session.log(f"Stored {job.store / job.slot}")
        if record.error:
            session.error(f"{record.state}: {record.error}")

    snapshot.__doc__ = f"Take a snapshot of {job.requirement}."
    register = nox.session(
        name=job.session,
        python=job.interpreter.path if job.interpreter and not job.obstacle else False,
        venv_backend="uv",
        venv_params=["--no-config", "--no-project"],
        download_python="never",
        tags=[TAG],
        allow_parallel=True,
    )
    register(snapshot)


def _build(job: Job, lock: Lock | None, environment: Path) -> Record | Obstacle:
    try:
        with workspace(job.cache) as folder:
            return build_snapshot(job, lock or resolve(job, folder), environment, folder)
    except InstallError as error:
        return error.obstacle
    except OSError as error:
        return machine_obstacle(error)
