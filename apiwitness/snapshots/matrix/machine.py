"""Carry jobs out on this machine, each in one of a pool of processes that run nox."""

import contextlib
import json
import re
import sys
import threading
from pathlib import Path
from typing import Protocol

from reconcile.snapshot import Record

from ...environments.installer import LOOKED_AT, Lock, Resolver
from ...environments.uv import LONGEST_LOG, InstallError, uv_environment, uv_program
from ...support import processes
from ...support.cache import workspace
from ...support.folders import is_nearby
from ...support.processes import standby
from ...support.redaction import scrub
from ..sources import source_of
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

REQUESTED = re.compile(r"(?m)^DEBUG .* (?:request|response) for: (\S+)")


class Resolutions:
    """The resolutions of one run, which ask the index about each package only once.

    An index that sends no cache headers is asked for every page again by every resolution. So a
    resolution is first tried from uv's cache alone. It stands if uv's log shows that nothing was
    missing there, and that each package it looked at has been fetched during this run. On such an
    index, a night with nothing new takes about a third of the time.
    """

    def __init__(self) -> None:
        self._fetched: set[str] = set()
        self._refreshing = threading.Lock()

    def resolve(self, job: Job, folder: Path) -> Lock:
        """The job's lock, from uv's cache where that is known to be fresh."""
        sources = job.sources
        # In a folder or on a local server, a file may have been replaced by another of its name.
        if (
            sources.offline
            or not sources.searched
            or job.wanted.wheel
            or not source_of(job.wanted.name).is_indexed
            or any(is_nearby(place.url) for place in sources.everywhere if place.url)
        ):
            return resolve(job, job.resolver(folder))
        with contextlib.suppress(InstallError):
            if job.wanted.name in self._fetched and (lock := self._from_cache(job, folder)):
                return lock
        online = job.resolver(folder)
        lock = resolve(job, online)
        self._note_fetched(online)
        return lock

    def _from_cache(self, job: Job, folder: Path) -> Lock | None:
        offline = job.model_copy(
            update={"sources": job.sources.model_copy(update={"offline": True})}
        )
        for is_retry in (False, True):
            known = set(self._fetched)
            resolver = offline.resolver(folder)
            lock = resolve(offline, resolver)
            log, *retries = resolver.log
            looked_at = set(LOOKED_AT.findall(log))
            is_complete = not retries and len(log) < LONGEST_LOG // 2 and not REQUESTED.search(log)
            if not is_complete or not looked_at.issuperset(pin.name for pin in lock.pins):
                break
            if looked_at <= known:
                return lock
            if not is_retry:
                self._refresh(looked_at, job, folder)
        return None

    def _refresh(self, names: set[str], job: Job, folder: Path) -> None:
        with self._refreshing:
            if stale := sorted(names - self._fetched):
                resolver = job.resolver(folder)
                resolver.lock(stale, with_dependencies=False)
                self._note_fetched(resolver)

    def _note_fetched(self, resolver: Resolver) -> None:
        """Note the pages that uv waited for. It also asks ahead for some that it may not read."""
        log = resolver.log[-1]
        pages = {url.rstrip("/").rpartition("/")[2] for url in REQUESTED.findall(log)}
        self._fetched |= pages.intersection(LOOKED_AT.findall(log))


class Executor(Protocol):
    """Where jobs run: here, or on a cluster. `width` threads call the methods at once."""

    width: int

    def resolve(self, job: Job) -> Lock | BuildFailure:
        """The job's lock."""

    def perform(self, job: Job, stored: Record | None, lock: Lock | BuildFailure | None) -> Outcome:
        """Resolve, unless that is done, and build into the job's store, unless `stored` will do."""


class ThisMachine(contextlib.ExitStack):
    """This machine. Its processes start as they are needed, and wait on standby between jobs."""

    def __init__(self, width: int, resolutions: Resolutions) -> None:
        super().__init__()
        self.width = width
        self._resolutions = resolutions
        self._standby = self.enter_context(standby())

    def warm_up(self, number: int) -> None:
        """Let some processes do their imports while this one waits for the index."""
        self._standby.warm_up(COMMAND, min(number, self.width))

    def resolve(self, job: Job) -> Lock | BuildFailure:
        """The job's lock."""
        try:
            with workspace(job.cache) as folder:
                return self._resolutions.resolve(job, folder)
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
        process = self._standby.take(COMMAND)
        with workspace(job.cache) as folder:
            variables = {**uv_environment(job.sources), "UV": uv_program()}
            order = SessionRequest(job=job, lock=lock, folder=folder, variables=variables)
            line = processes.ask(process, order.model_dump_json(by_alias=True).encode(), seconds)
            if line is None:
                return _failed(f"its process ended with exit code {process.returncode}", job)
            self._standby.give_back(COMMAND, process)
            with contextlib.suppress(FileNotFoundError, ValueError):
                return SessionResult.model_validate_json(order.result_file.read_bytes()).result
        return _failed(json.loads(line) or "it said nothing", job)


def _failed(reason: str, job: Job) -> BuildFailure:
    reason = scrub(reason, {str(job.cache): "<cache>"})[:400]
    return BuildFailure(error=f"Its nox session failed: {reason}", transient=True)
