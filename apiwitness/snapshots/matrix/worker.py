"""What a cluster's worker does. Tasks and answers are JSON, and a snapshot travels as bytes."""

import functools
import gzip
import os
from pathlib import Path

from reconcile.snapshot import Record
from reconcile.symbols import Frozen

from ...environments.installer import Lock
from ...environments.interpreters import Interpreter, find_interpreter, interpreters_by_nearness
from ...support.cache import trim
from ...support.files import local_path
from ...support.folders import default_cache, locate_store
from ...support.own_code import maker
from ...support.workspace import workspace
from ..store.key import PLATFORM
from .jobs import BuildFailure, Job
from .machine import ThisMachine
from .resolving import Resolutions

DESCRIBE = f"__import__('importlib').import_module('{__name__}').describe()"


class Description(Frozen):
    """What a worker says of itself before it is given a job."""

    maker: str
    platform: str
    interpreters: tuple[Interpreter, ...]


class Task(Frozen):
    """A job on its way to a worker."""

    run: str
    maker: str
    platform: str
    job: Job
    builds: bool = True
    """False if it is only to be resolved."""
    stored: Record | None = None
    lock: Lock | None = None


class TaskResult(Frozen):
    """What a worker made of a task."""

    obstacle: BuildFailure | None = None
    lock: Lock | None = None
    resolved: dict[str, str] = {}


def describe() -> str:
    """This worker's `Description`."""
    interpreters = tuple(interpreters_by_nearness())
    return Description(
        maker=maker(), platform=PLATFORM, interpreters=interpreters
    ).model_dump_json()


def work(text: str) -> tuple[str, bytes]:
    """The answer, and the compressed snapshot if one was built."""
    task = Task.model_validate_json(text)
    cache = Path(default_cache())
    try:
        with workspace(cache) as folder, ThisMachine(1, _resolutions(task.run)) as machine:
            answer, snapshot = _work(task, machine, folder, cache)
    except OSError as error:
        answer, snapshot = TaskResult(obstacle=BuildFailure.of(error)), b""
    if snapshot:
        trim(cache, Path(locate_store()[0]), task.job.limits.cache_mb)
    return answer.model_dump_json(), snapshot


def _work(task: Task, machine: ThisMachine, store: Path, cache: Path) -> tuple[TaskResult, bytes]:
    sent = task.job
    interpreter = find_interpreter(sent.wanted.python or "")
    folders = [local_path(place.url) for place in sent.sources.everywhere if not place.is_remote]
    troubles = {  # it may have joined since the workers were checked
        "has another version of apiwitness": task.maker != maker(),
        f"is {PLATFORM}": task.platform != PLATFORM,
        f"has no Python {sent.wanted.python}": interpreter is None,
        "cannot see the --find-links folder; serve it over HTTP": not all(
            folder and folder.exists() for folder in folders
        ),
    }
    if trouble := next((text for text, holds in troubles.items() if holds), None):
        error = f"The worker that got it {trouble}."
        return TaskResult(obstacle=BuildFailure(error=error, transient=True)), b""
    settings = {k: v for k, v in sent.sources.uv_settings.items() if not os.path.isabs(v)}
    sources = sent.sources.model_copy(update={"uv_settings": settings})
    job = sent.model_copy(
        update={"interpreter": interpreter, "sources": sources, "store": store, "cache": cache}
    )
    if not task.builds:
        lock = machine.resolve(job)
        return TaskResult(lock=lock) if isinstance(lock, Lock) else TaskResult(obstacle=lock), b""
    outcome = machine.perform(job, task.stored, task.lock)
    is_new = outcome.built and outcome.record is not None
    snapshot = gzip.compress((store / job.wanted.slot).read_bytes(), 1) if is_new else b""
    return TaskResult(obstacle=outcome.obstacle, resolved=outcome.resolved), snapshot


@functools.lru_cache(maxsize=4)
def _resolutions(_run: str) -> Resolutions:
    return Resolutions()
