"""The work of taking one snapshot, and what came of it."""

import sys
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from reconcile.snapshot import Record, Snapshot, State
from reconcile.symbols import Frozen

from ...environments.indexes import Sources
from ...environments.installer import Lock, Resolver
from ...environments.interpreters import Interpreter
from ...environments.project import UserProject
from ...environments.uv import InstallError
from ...manifests.config.models import Limits
from ...support.snapshot_files import read_snapshot
from ..sandbox import Conditions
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

    @property
    def conditions(self) -> Conditions:
        """What the witnesses see the release under."""
        return Conditions(self.interpreter, self.limits, self.cache, self.wanted.setup)

    def resolver(self, folder: Path) -> Resolver:
        """A resolver for this job's Python and sources, with `folder` for scratch files."""
        return Resolver(self.interpreter, self.sources, folder, self.limits.release_seconds)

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
        file = store / wanted.slot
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
        """The whole snapshot, of an outcome that has a record."""
        assert self.file is not None
        return read_snapshot(self.file)


def without_building(job: Job, stored: Record | None, lock: Lock | BuildFailure) -> Outcome | None:
    """The outcome of a job that did not resolve, or whose stored snapshot will do."""
    if isinstance(lock, BuildFailure):
        # Offline, failing to resolve says nothing against what is stored.
        return Outcome.of(job.wanted, job.store, stored if stored and job.sources.offline else lock)
    if stored and is_current(stored, job.wanted, lock.resolution):
        return Outcome.of(job.wanted, job.store, stored, lock.versions)
    return None


class Order(Frozen):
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
