"""Carry jobs out on a Dask cluster, whose workers share no folder with this process.

Tasks and answers are JSON, and a snapshot travels as bytes.
"""

import contextlib
import functools
import gzip
import logging
import os
import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any, TypeVar, cast

from reconcile.serialization import DamagedSnapshot, split_snapshot
from reconcile.snapshot import Record
from reconcile.symbols import Frozen

from ...environments.indexes import Sources
from ...environments.installer import FreshPages, Lock
from ...environments.interpreters import (
    Interpreter,
    by_nearness,
    find_interpreter,
    interpreters_by_nearness,
)
from ...support.cache import trim, workspace
from ...support.errors import CouldNotFindOut, InputError
from ...support.files import local_path
from ...support.folders import default_cache, locate_store
from ...support.own_code import maker
from ...support.parallel import POLL_SECONDS, stop_if_asked, within
from ...support.redaction import bare_urls, redact
from ..store.folder import Store, check_place
from ..store.key import PLATFORM
from .jobs import BuildFailure, Job, Outcome, without_building
from .machine import ThisMachine

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
FETCH_SECONDS = 300
MOST_AT_ONCE = 1024

DESCRIBE = f"__import__('importlib').import_module('{__name__}').describe()"

Answer = TypeVar("Answer")


class Lost(Exception):
    """A task got no answer, or the worker that got it is unfit for it."""


class Description(Frozen):
    """What a worker says of itself before it is given a job."""

    maker: str
    platform: str
    interpreters: tuple[Interpreter, ...]


class AnyTask(Frozen):
    """What a worker must have in common with the run."""

    maker: str
    platform: str


class Task(AnyTask):
    """A job on its way to a worker."""

    run: str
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


@contextlib.contextmanager
def connect(address: str, width: int | None) -> Iterator["Cluster"]:
    """The cluster at that address, for the length of the block."""
    try:
        import distributed
        from distributed.comm.addressing import get_address_host_port
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask. Install apiwitness again with the extra: pip install '.[dask]'"
        ) from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # each failure is told once, here
    shown = bare_urls(address)
    client_of: Callable[..., Any] = distributed.Client
    try:
        get_address_host_port(address)  # a client that fails on it hangs as it is freed
        # Dask waits for ever on a port that accepts it and is no scheduler's.
        client = within(
            CONNECT_SECONDS * 1.5,
            lambda: client_of(address, timeout=CONNECT_SECONDS, set_as_default=False),
        )
    except (ValueError, TypeError) as error:
        raise InputError(
            f"--scheduler {shown} cannot be used: {error}. Write it like tcp://host:8786."
        ) from error
    except OSError as error:
        raise CouldNotFindOut(
            f"The scheduler at {shown} does not answer. Check that it runs, "
            "and that this is not its dashboard's address."
        ) from error
    try:
        yield Cluster(client, width)
    finally:
        with contextlib.suppress(OSError):
            client.close(timeout=5)


class Cluster:
    """The workers of a Dask scheduler, as a place where jobs run."""

    def __init__(self, client: Any, width: int | None) -> None:
        self._client = client
        self._run = secrets.token_hex(8)
        self._worker_seen = time.monotonic()
        """When a worker was last seen."""
        while not (threads := client.nthreads()):
            if time.monotonic() - self._worker_seen > WORKER_SECONDS:
                raise CouldNotFindOut(
                    f"The cluster had no worker for {WORKER_SECONDS} s. "
                    "Start one with `dask worker`."
                )
            time.sleep(POLL_SECONDS)
        # Twice as many as can run, so that no worker waits for this process.
        self.width = width or min(2 * sum(threads.values()), MOST_AT_ONCE)
        self.interpreters = self._shared_interpreters()

    def resolve(self, job: Job) -> Lock | BuildFailure:
        """The job's lock, as a worker resolves it."""
        answer, _ = self._send(job, builds=False)
        return answer.lock or answer.obstacle or _lost("it gave no answer")

    def perform(self, job: Job, stored: Record | None, lock: Lock | BuildFailure | None) -> Outcome:
        """Have a worker take the snapshot, unless `stored` will do, and store it here."""
        if lock and (outcome := without_building(job, stored, lock)):
            return outcome
        answer, snapshot = self._send(job, stored=stored, lock=lock)
        if answer.obstacle or not snapshot:
            return Outcome.of(
                job.wanted,
                job.store,
                answer.obstacle or stored or _lost("it gave no answer"),
                answer.resolved,
            )
        try:
            record, _ = split_snapshot(content := gzip.decompress(snapshot))
            check_place(record, job.wanted.slot)
        except DamagedSnapshot as error:
            return Outcome.of(
                job.wanted, job.store, _lost(f"its snapshot came back damaged ({error})")
            )
        Store(job.store).put(job.wanted.slot, content)
        return Outcome.of(job.wanted, job.store, record, answer.resolved, built=True)

    def _shared_interpreters(self) -> list[Interpreter]:
        """Those that every worker has, since a job may go to any."""
        minors: list[dict[str, Interpreter]] = []
        # By name, so that a worker without apiwitness fails where that can be told.
        for address, said in self._client.run(eval, DESCRIBE, on_error="return").items():
            if isinstance(said, OSError):  # it has just left
                continue
            if isinstance(said, BaseException):
                raise InputError(
                    f"The worker {address} cannot run apiwitness ({said}). Install it there."
                )
            about = Description.model_validate_json(said)
            if about.maker != maker():
                raise InputError(
                    f"The worker {address} has another version of apiwitness. "
                    "Install the same one everywhere."
                )
            if about.platform != PLATFORM:
                raise InputError(
                    f"The worker {address} is {about.platform}, and this is {PLATFORM}. "
                    "Start the run on a machine like the workers."
                )
            minors.append({found.minor: found for found in about.interpreters})
        shared = {
            minor: found
            for own in minors
            for minor, found in own.items()
            if all(minor in other for other in minors)
        }
        return [shared[minor] for minor in by_nearness(shared)]

    def _send(self, job: Job, **more: Any) -> tuple[TaskResult, bytes]:
        task = Task(run=self._run, maker=maker(), platform=PLATFORM, job=job, **more)
        try:
            answer, snapshot = self.call(
                job.wanted.label, work, task.model_dump_json(by_alias=True)
            )
            return TaskResult.model_validate_json(answer), snapshot
        except Lost as error:
            return TaskResult(obstacle=_lost(str(error))), b""

    def call(self, label: str, function: Callable[..., Answer], *arguments: str | bytes) -> Answer:
        """What a worker returns. If it dies, the scheduler asks another. Raises `Lost`."""
        key = f"apiwitness-{label}-{secrets.token_hex(4)}"
        try:
            future = self._client.submit(function, *arguments, key=key)
            while True:
                stop_if_asked()
                # A short timeout would also cut off the fetching of a large answer, each time.
                if future.done():
                    with contextlib.suppress(TimeoutError):
                        return cast(Answer, within(FETCH_SECONDS, future.result))
                time.sleep(POLL_SECONDS)
                if self._has_no_workers():
                    break
        except (Exception, CancelledError) as error:  # the scheduler, or worker after worker, died
            reason = f"{type(error).__name__}: {error}".partition("\n")[0][:200]
            raise Lost(redact(reason)) from error
        raise Lost(f"no worker was left for {WORKER_SECONDS} s")

    def _has_no_workers(self) -> bool:
        if time.monotonic() - self._worker_seen > 1 and self._client.nthreads():
            self._worker_seen = time.monotonic()
        return time.monotonic() - self._worker_seen > WORKER_SECONDS


def _lost(reason: str) -> BuildFailure:
    message = f"The cluster could not run it: {reason}. Run again; what is stored is kept."
    return BuildFailure(error=message, transient=True)


def describe() -> str:
    """This worker's `Description`."""
    interpreters = tuple(interpreters_by_nearness())
    return Description(
        maker=maker(), platform=PLATFORM, interpreters=interpreters
    ).model_dump_json()


def work(text: str) -> tuple[str, bytes]:
    """On a worker: the answer to a task, and the compressed snapshot if one was built."""
    task = Task.model_validate_json(text)
    cache = Path(default_cache())
    try:
        with workspace(cache) as folder, ThisMachine(1, _pages(task.run)) as machine:
            answer, snapshot = _work(task, machine, folder, cache)
    except OSError as error:
        answer, snapshot = TaskResult(obstacle=BuildFailure.of(error)), b""
    if snapshot:
        trim(cache, Path(locate_store()[0]), task.job.limits.cache_mb)
    return answer.model_dump_json(), snapshot


def on_worker(task: AnyTask, python: str, sources: Sources) -> tuple[Interpreter, Sources]:
    """This worker's Python and sources for a task. Raises `Lost` if it cannot do it."""
    interpreter = find_interpreter(python)
    folders = [local_path(place.url) for place in sources.everywhere if not place.is_remote]
    troubles = {  # it may have joined since the workers were checked
        "has another version of apiwitness": task.maker != maker(),
        f"is {PLATFORM}": task.platform != PLATFORM,
        f"has no Python {python}": interpreter is None,
        "cannot see the --find-links folder; serve it over HTTP": not all(
            folder and folder.exists() for folder in folders
        ),
    }
    if trouble := next((text for text, holds in troubles.items() if holds), None):
        raise Lost(f"The worker that got it {trouble}.")
    assert interpreter
    settings = {k: v for k, v in sources.uv_settings.items() if not os.path.isabs(v)}
    return interpreter, sources.model_copy(update={"uv_settings": settings})


def _work(task: Task, machine: ThisMachine, store: Path, cache: Path) -> tuple[TaskResult, bytes]:
    sent = task.job
    try:
        interpreter, sources = on_worker(task, sent.wanted.python or "", sent.sources)
    except Lost as error:
        return TaskResult(obstacle=BuildFailure(error=str(error), transient=True)), b""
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
def _pages(_run: str) -> FreshPages:
    return FreshPages()
