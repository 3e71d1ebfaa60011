"""A snapshot: one release's API, how it was obtained, and what was seen while it ran."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from .api import Api
from .symbols import FORMAT, Frozen

State = Literal["ok", "import-failed", "install-failed", "no-interpreter"]
Isolation = Literal["bubblewrap", "landlock", "sandbox-exec", "process"]


class Pin(Frozen):
    """One distribution at one version."""

    name: str
    version: str
    hashes: tuple[str, ...] = ()
    """SHA-256 of the files that could be installed for it."""


class Provenance(Frozen):
    """Enough to build the same environment again. It holds no URL, so no index can leak."""

    release: Pin
    dependencies: tuple[Pin, ...] = ()
    python: str
    platform: str
    extras: tuple[str, ...] = ()
    additions: tuple[str, ...] = ()
    """Further requirements that were installed with it."""
    setup: str = ""
    as_of: str = "now"
    """What was asked for: now, release or a time."""
    cutoff: datetime
    """No file uploaded after this was considered."""
    uploaded: datetime | None = None
    isolation: Isolation
    no_sandbox: str = ""
    """Why there was no real sandbox where the snapshot was taken. Older snapshots do not say."""
    maker: str
    """A hash of the code that made the snapshot."""
    origin: str | None = None
    """`public`, or a hash of the indexes that the release came from. None if it was not noted."""


class ProbeResult(Frozen):
    """What a user's few lines of Python came to on a release."""

    outcome: Literal["value", "raised", "unknown"]
    text: str
    """The value, the exception's type, or why there is no result."""
    detail: str = ""


class Counts(Frozen):
    """Public symbols by status."""

    verified: int = 0
    explained: int = 0
    conflict: int = 0
    unverified: int = 0

    @property
    def total(self) -> int:
        """All the public symbols."""
        return self.verified + self.explained + self.conflict + self.unverified


class Record(Frozen):
    """All of a snapshot but its API."""

    format: int = FORMAT
    name: str
    version: str
    digest: str
    state: Literal["ok", "import-failed"]
    error: str | None = None
    """Why it does not import with the dependencies asked for."""
    own_day: bool = False
    """The API was taken with the dependencies of the release's own day instead."""
    resolution: str
    """A hash of the pins that were asked for, to tell when they change."""
    roots: tuple[str, ...] = ()
    """The names that it is imported by."""
    symbols: Counts
    provenance: Provenance
    probes: dict[str, ProbeResult] = {}
    """By the hash of each probe's code."""
    event_bases: tuple[str, ...] = ()
    unexamined: tuple[str, ...] = ()
    """The modules that a partial snapshot leaves out. No store or site has such a one."""

    @property
    def may_have_gaps(self) -> bool:
        """Whether some part did not import, or has yet to be tried."""
        return bool(self.symbols.unverified or self.unexamined)

    @property
    def has_api(self) -> bool:
        """Whether it imported, with the dependencies asked for or with those of its own day."""
        return not self.error or self.own_day


@dataclass(frozen=True)
class Snapshot:
    """What was seen of one release on one Python."""

    record: Record
    api: Api
