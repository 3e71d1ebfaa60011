"""Resolve many releases while asking the index about each package only once.

An index that sends no cache headers is asked for every page again by every resolution, and one
release's dependencies are mostly the next one's. So a resolution is first tried from uv's cache
alone. It stands if uv's log shows that nothing was missing there, and that each package it looked
at has been fetched during this run. A log that cannot be read shows neither.

On such an index, a night with nothing new takes about a third of the time for it.
"""

import contextlib
import re
import threading
from pathlib import Path

from ...environments.installer import LOOKED_AT, Lock, Resolver
from ...environments.uv import LONGEST_LOG, InstallError
from ...support.folders import is_nearby
from ..sources import source_of
from .jobs import Job

REQUESTED = re.compile(r"(?m)^DEBUG .* (?:request|response) for: (\S+)")


def resolve(job: Job, resolver: Resolver, own_day: bool = False) -> Lock:
    """The job's lock. With `own_day`, as of the release's upload, whatever the job asks for."""
    return source_of(job.wanted.name).lock(job.wanted, resolver, job.uploaded, own_day)


class Resolutions:
    """The resolutions of one run, which share the pages that any of them fetched."""

    def __init__(self) -> None:
        self._fetched: set[str] = set()
        self._refreshing = threading.Lock()

    def resolve(self, job: Job, folder: Path) -> Lock:
        """The job's lock, from uv's cache where that is known to be fresh."""
        sources = job.sources
        # Near at hand, a file may have been replaced by another of its name.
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
        """Those that it waited for: uv also asks ahead for pages that it may not need."""
        log = resolver.log[-1]
        pages = {url.rstrip("/").rpartition("/")[2] for url in REQUESTED.findall(log)}
        self._fetched |= pages.intersection(LOOKED_AT.findall(log))
