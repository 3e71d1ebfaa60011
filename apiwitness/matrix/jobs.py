"""One release on one Python: what to do, and what came of it."""

import functools
import hashlib
import platform
import sys
from collections.abc import Mapping
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path

from reconcile.snapshot import Record, State
from reconcile.symbols import Frozen

from ..config.models import Limits, Probe
from ..environments.interpreters import Interpreter
from ..environments.sources import Sources
from ..store.folder import slot_of

PLATFORM = f"{sys.platform}_{platform.machine().lower()}"


class Obstacle(Frozen):
    """Why a release has no snapshot."""

    state: State
    error: str
    transient: bool = False
    """The network or the machine is at fault, not the release."""
    ruled_out: bool = False
    """The release itself does not support that Python."""


def machine_obstacle(error: OSError) -> Obstacle:
    message = f"{error.filename or 'The cache'}: {error.strerror}. Mend that and run again."
    return Obstacle(state="install-failed", error=message, transient=True)


class Job(Frozen):
    name: str
    version: str
    extras: tuple[str, ...] = ()
    additions: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    wheel: str | None = None
    """A file to install, in place of the index's."""
    published: str | None = None
    """The slot of a site's snapshot that stands in for building one."""
    python: str | None = None
    interpreter: Interpreter | None = None
    obstacle: Obstacle | None = None
    """What planning has already found in the way."""
    as_of: str = "now"
    uploaded: datetime | None = None
    setup: str = ""
    probes: tuple[Probe, ...] = ()
    event_bases: tuple[str, ...] = ()
    limits: Limits = Limits()
    sources: Sources = Sources()
    session: str
    store: Path
    cache: Path

    @property
    def requirement(self) -> str:
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        return (
            self.name
            + extras
            + (f" @ {Path(self.wheel).as_uri()}" if self.wheel else f"=={self.version}")
        )

    @property
    def slot(self) -> str:
        if self.published:
            return self.published
        variant = [self.extras, sorted(self.additions), self.setup, self.as_of, *self.constraints]
        return slot_of(self.name, self.version, self.python or "", PLATFORM, variant)

    def is_met_by(self, record: Record, resolution: str) -> bool:
        """Whether building again would give nothing new."""
        answered = {key for key, result in record.probes.items() if result.outcome != "unknown"}
        return (
            record.resolution == resolution
            and record.provenance.maker == maker()
            and all(
                probe.key in (answered if record.state == "ok" else record.probes)
                for probe in self.probes
            )
        )


class Outcome(Frozen):
    job: Job
    record: Record | None = None
    """Without its dependencies' pins, which would fill the memory of a long run."""
    obstacle: Obstacle | None = None
    built: bool = False
    resolved: dict[str, str] = {}
    """The versions that were asked for, which are not the provenance's if they did not import."""
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        job: Job,
        result: Record | Obstacle,
        resolved: Mapping[str, str] = {},
        built: bool = False,
    ) -> "Outcome":
        versions = {sys.intern(name): sys.intern(version) for name, version in resolved.items()}
        if isinstance(result, Obstacle):
            return cls(job=job, obstacle=result, resolved=versions)
        provenance = result.provenance.model_copy(update={"dependencies": ()})
        record = result.model_copy(update={"provenance": provenance})
        return cls(job=job, record=record, resolved=versions, built=built)

    @classmethod
    def unresolved(cls, job: Job, stored: Record | None, obstacle: Obstacle) -> "Outcome":
        """Offline, failing to resolve says nothing against what is stored."""
        return cls.of(job, stored if stored and job.sources.offline else obstacle)


def package_folder(name: str) -> Path:
    """Where one of the tool's own packages is, without importing it."""
    spec = find_spec(name)
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent


@functools.cache
def maker() -> str:
    """A hash of the code that decides what a snapshot says."""
    judge = package_folder("reconcile")
    folders = (package_folder("introspect"), package_folder("static_index"), judge / "join")
    files = [path for folder in folders for path in sorted(folder.glob("*.py"))]
    files += [judge / "symbols.py", package_folder("apiwitness") / "environments/distribution.py"]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16]
