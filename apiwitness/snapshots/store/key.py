"""The snapshot that a command asks for, and whether a stored one will do."""

import platform
import sys
from pathlib import Path

from reconcile.outlines import modules_along
from reconcile.snapshot import Record
from reconcile.symbols import Frozen
from reconcile.versions import minor_of

from ...manifests.config.models import Probe
from ...manifests.origins import PUBLIC
from ...support.own_code import maker
from ...support.processes import was_cut_short
from .folder import slot_of

PLATFORM = f"{sys.platform}_{platform.machine().lower()}"


class Reach(Frozen):
    """What is needed of a release, where a partial snapshot will do."""

    paths: tuple[str, ...]
    store: Path
    """The folder in the cache that a partial one goes to."""
    names: tuple[str, ...] = ()
    """They are likely to be sought in every module, so a new snapshot takes in those with one."""


class SnapshotKey(Frozen):
    """A snapshot that is asked for: one release, in one kind of environment."""

    name: str
    version: str
    python: str | None = None
    """None until the nearest one that the release supports is chosen."""
    platform: str = PLATFORM
    origin: str | None = PUBLIC
    """Which indexes it comes from; see `Sources.origin_of`."""
    extras: tuple[str, ...] = ()
    additions: tuple[str, ...] = ()
    among: tuple[str, ...] | None = None
    """The pins of an environment of the user's, if it is to be seen in that."""
    beside: tuple[str, ...] = ()
    """The requirements of the other packages that are installed with it, among those pins."""
    folder: Path | None = None
    """Where that one environment is installed for them all. None for an environment of its own."""
    without: tuple[str, ...] = ()
    """Dependencies that are left out, since they cannot be installed."""
    wheel: str | None = None
    """A file to install, in place of the index's."""
    as_of: str = "now"
    setup: str = ""
    probes: tuple[Probe, ...] = ()
    event_bases: tuple[str, ...] = ()
    suffix: str = ""
    """What tells it from the same release on other Pythons."""
    reach: Reach | None = None
    """None for a whole snapshot."""

    @classmethod
    def like(cls, record: Record) -> "SnapshotKey":
        """What was asked for when that snapshot was taken."""
        taken = record.provenance
        return cls(
            name=record.name,
            version=record.version,
            python=minor_of(taken.python),
            origin=taken.origin,
            **taken.model_dump(include={"platform", "extras", "additions", "as_of", "setup"}),
        )

    @property
    def label(self) -> str:
        """Its name in messages, and that of its nox session."""
        return f"{self.name}-{self.version}{self.suffix}"

    @property
    def requirement(self) -> str:
        """The release, as an installer is asked for it."""
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        which = f" @ {Path(self.wheel).as_uri()}" if self.wheel else f"=={self.version}"
        return self.name + extras + which

    @property
    def slot(self) -> str:
        """Its file's path in a store."""
        variant = [self.extras, sorted(self.additions), self.setup, self.as_of, *(self.among or ())]
        variant += [self.without] if self.without else []
        variant += [] if self.origin in (PUBLIC, None) else [self.origin]
        return slot_of(self.name, self.version, self.python or "", self.platform, variant)

    def store_of(self, record: Record, store: Path) -> Path:
        """Where a snapshot that answers it belongs: in that store only if it is whole."""
        if not record.unexamined:
            return store
        assert self.reach is not None
        return self.reach.store


def is_current(
    record: Record, wanted: SnapshotKey, resolution: str | None = None, offline: bool = False
) -> bool:
    """Whether the snapshot in a slot stands, or is taken again.

    It stands if this apiwitness took it, and ran the probes that are wanted. A caller that has
    just resolved the dependencies gives their `resolution`: then they must not have moved, and a
    probe that gave no answer, or an import that was cut short, is tried again. A caller that is
    `offline` takes whatever there is. A partial one must have all that is reached.
    """
    if left_out := set(record.unexamined):
        reach = wanted.reach
        if reach is None or any(any(modules_along(path, left_out)) for path in reach.paths):
            return False
    if offline:
        return True
    if resolution is not None and was_cut_short(record.error):
        return False
    retried = resolution is not None and record.state == "ok"
    ran = {key for key, got in record.probes.items() if got.outcome != "unknown" or not retried}
    return (
        record.provenance.maker == maker()
        and resolution in (None, record.resolution)
        and ran.issuperset(probe.key for probe in wanted.probes)
    )
