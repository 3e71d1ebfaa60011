"""The job of taking one snapshot: how it is planned, and what came of it."""

import contextlib
import dataclasses
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from pydantic import Field

from reconcile.snapshot import Record, Snapshot, State
from reconcile.symbols import Frozen

from ...environments.distribution import Distribution, read_distribution
from ...environments.indexes import Sources
from ...environments.installer import FreshPages, Lock, Resolver, install
from ...environments.interpreters import (
    Interpreter,
    find_interpreter,
    interpreters_by_nearness,
)
from ...environments.project import UserProject
from ...environments.releases import ListedRelease
from ...environments.uv import InstallError
from ...manifests.config.models import Limits
from ...manifests.config.settings import Settings
from ...manifests.origins import PUBLIC
from ...support.cache import workspace
from ...support.snapshot_files import read_snapshot
from ..sandbox.witnesses import WitnessSettings
from ..sources import source_of
from ..store.key import SnapshotKey, is_current


class BuildFailure(Frozen):
    """Why a release has no snapshot."""

    state: State = "install-failed"
    error: str
    transient: bool = False
    """The network or the machine is at fault, not the release."""
    ruled_out: bool = False
    """The release itself does not support that Python."""

    @classmethod
    def of(cls, error: InstallError | OSError) -> "BuildFailure":
        """What an error on the way to a snapshot means."""
        if isinstance(error, InstallError):
            return cls(error=str(error), transient=error.transient)
        message = f"{error.filename or 'The cache'}: {error.strerror}. Fix that and run again."
        return cls(error=message, transient=True)


class Job(Frozen):
    """How a wanted snapshot is to be taken: with which Python, from where, and into which store."""

    wanted: SnapshotKey
    interpreter: Interpreter
    uploaded: datetime | None = None
    limits: Limits
    sources: Sources
    store: Path
    cache: Path
    needs_sandbox: bool = False
    """The package is only our guess, so it may be a stranger's."""
    idle_core: Path | None = None
    """A file that exists while the job may use a second core. None if it always may."""

    @property
    def conditions(self) -> WitnessSettings:
        """What the witnesses see the release under."""
        setup = self.wanted.setup
        return WitnessSettings(self.interpreter, self.limits, self.cache, setup, self.idle_core)

    def resolver(self, folder: Path, pages: FreshPages | None = None) -> Resolver:
        """A resolver for this job's Python and sources, with `folder` for scratch files."""
        return Resolver(self.interpreter, self.sources, folder, self.limits.release_seconds, pages)

    def beside(self, project: UserProject) -> "Job":
        """The same job, in an environment that gets the user's own project apart."""
        sources = self.sources.model_copy(update={"provided": project.names})
        return self.model_copy(update={"sources": sources})

    def asking(self, **changes: object) -> "Job":
        """The same job, for a snapshot that differs in these fields of `SnapshotKey`."""
        return self.model_copy(update={"wanted": self.wanted.model_copy(update=changes)})


class Outcome(Frozen):
    """What came of asking for a snapshot: its record and file, or an obstacle."""

    wanted: SnapshotKey
    record: Record | None = None
    """Without its dependencies' pins, which would fill the memory of a long run."""
    file: Path | None = None
    obstacle: BuildFailure | None = None
    built: bool = False
    resolved: dict[str, str] = {}
    """The versions that were asked for, which are not the provenance's if they did not import."""
    notes: tuple[str, ...] = ()
    kept: Callable[[], Snapshot] | None = Field(default=None, exclude=True)
    """Gives a partial snapshot, always the same one, which can widen."""

    @classmethod
    def of(
        cls,
        wanted: SnapshotKey,
        store: Path,
        result: Record | BuildFailure,
        resolved: Mapping[str, str] = {},
        built: bool = False,
    ) -> "Outcome":
        """The outcome of a record in that store, or of an obstacle."""
        versions = {sys.intern(name): sys.intern(version) for name, version in resolved.items()}
        if isinstance(result, BuildFailure):
            return cls(wanted=wanted, obstacle=result, resolved=versions)
        provenance = result.provenance.model_copy(update={"dependencies": ()})
        record = result.model_copy(update={"provenance": provenance})
        file = wanted.store_of(result, store) / wanted.slot
        return cls(wanted=wanted, record=record, file=file, resolved=versions, built=built)

    @property
    def reason(self) -> str:
        """Why there is no snapshot; empty if there is one."""
        return self.obstacle.error if self.obstacle else ""

    @property
    def has_api(self) -> bool:
        """Whether there is a snapshot, of a release that imported."""
        return self.record is not None and self.record.has_api

    def load(self) -> Snapshot:
        """The snapshot, of an outcome that has a record."""
        assert self.file is not None
        return self.kept() if self.kept else read_snapshot(self.file)


def resolve(job: Job, resolver: Resolver, own_day: bool = False) -> Lock:
    """The job's lock. With `own_day`, as of the release's upload, whatever the job asks for."""
    return source_of(job.wanted.name).lock(job.wanted, resolver, job.uploaded, own_day)


def without_building(job: Job, stored: Record | None, lock: Lock | BuildFailure) -> Outcome | None:
    """The outcome of a job that did not resolve, or whose stored snapshot will do."""
    if isinstance(lock, BuildFailure):
        # Offline, failing to resolve says nothing against what is stored.
        return Outcome.of(job.wanted, job.store, stored if stored and job.sources.offline else lock)
    if stored and is_current(stored, job.wanted, lock.resolution):
        return Outcome.of(job.wanted, job.store, stored, lock.versions)
    return None


class SessionRequest(Frozen):
    """A job for a nox process. It may hold an index's credentials, so it travels by pipe."""

    job: Job
    lock: Lock
    folder: Path
    """For the session's environment, and its result."""
    variables: dict[str, str]

    @property
    def result_file(self) -> Path:
        """Where the session leaves its `SessionResult`."""
        return self.folder / "result.json"


class SessionResult(Frozen):
    """What a session made of its job."""

    result: Record | BuildFailure


def plan(
    wanted: SnapshotKey,
    release: ListedRelease,
    settings: Settings,
    sources: Sources,
    store: Path,
    interpreters: Sequence[Interpreter] | None = None,
    usual: str | None = None,
) -> Job | Outcome:
    """A job, or the outcome if something is already seen to be in the way.

    `interpreters`, nearest first, stand in for this machine's. `usual` is the project's Python,
    from which the search starts if none is wanted.
    """
    if error := source_of(wanted.name).unsupported(wanted):
        return Outcome(wanted=wanted, obstacle=BuildFailure(state="no-interpreter", error=error))
    interpreter, obstacle = _choose_interpreter(
        release, wanted.python, sources, interpreters, usual
    )
    if interpreter:
        wanted = wanted.model_copy(update={"python": interpreter.minor})
    if obstacle or not interpreter:
        return Outcome(wanted=wanted, obstacle=obstacle)
    return Job(
        wanted=wanted,
        interpreter=interpreter,
        uploaded=release.uploaded(wanted.python),
        limits=settings.options.limits,
        sources=sources.model_copy(update={"provided": wanted.without}),
        store=store,
        cache=settings.cache,
    )


def _choose_interpreter(
    release: ListedRelease,
    wanted: str | None,
    sources: Sources,
    given: Sequence[Interpreter] | None,
    usual: str | None,
) -> tuple[Interpreter | None, BuildFailure | None]:
    needs = f"It needs Python {release.requires_python}"
    installed: Iterable[Interpreter]
    if given is not None:
        installed = [interpreter for interpreter in given if wanted in (None, interpreter.minor)]
        installed.sort(key=lambda interpreter: interpreter.minor != usual)
    elif wanted:
        installed = list(filter(None, [find_interpreter(wanted)]))
    else:
        installed = interpreters_by_nearness(usual)
    allowed = []
    for interpreter in installed:
        if release.allows(interpreter.version):
            if release.wheels_for(interpreter.minor) or not release.files:
                return interpreter, None
            allowed.append(interpreter)
            if not any(file.is_wheel for file in release.files):
                break
    if allowed and sources.allow_builds:
        return allowed[0], None
    if allowed:
        where = f"Python {wanted}" if wanted else "any installed Python"
        error = (
            f"It has no wheel for {where} on this platform. --allow-builds builds it from source."
        )
        return allowed[0], BuildFailure(state="install-failed", error=error)
    if wanted is None:
        return None, BuildFailure(
            state="no-interpreter",
            error=f"{needs}, and none is installed. Try `uv python install`.",
        )
    if release.allows(f"{wanted}.99") and not installed:
        error = f"Python {wanted} is not installed. Try `uv python install {wanted}`."
        return None, BuildFailure(state="no-interpreter", error=error)
    return None, BuildFailure(state="no-interpreter", error=f"{needs}.", ruled_out=True)


@contextlib.contextmanager
def unpacked(job: Job) -> Iterator[Distribution]:
    """The release's own files, for the length of the block. None of them is run."""
    wanted = job.wanted
    with unpacked_beside(job) as site:
        yield read_distribution(wanted.name, wanted.version, job.interpreter.minor, [site])


@contextlib.contextmanager
def unpacked_beside(job: Job, others: Mapping[str, str] = {}) -> Iterator[Path]:
    """A folder with just the job's wheel, and those of the `others` at these versions."""
    wanted, wheels_only = job.wanted, job.sources.model_copy(update={"allow_builds": False})
    pins = [f"{name}=={pin}" for name, pin in {wanted.name: wanted.version, **others}.items()]
    is_public = all(wheels_only.origin_of(name) == PUBLIC for name in (wanted.name, *others))
    with workspace(job.cache) as folder:
        resolver = dataclasses.replace(job.resolver(folder), sources=wheels_only)
        lines, is_fixed = [wanted.requirement, *pins[1:]], is_public and not wanted.wheel
        lock = is_fixed and resolver.from_cache(lines, None, pins, with_dependencies=False)
        lock = lock or resolver.lock(lines, with_dependencies=False)
        python, site = Path(job.interpreter.path), folder / "site"
        install(lock, python, wheels_only, folder, job.limits.release_seconds, target=site)
        yield site
