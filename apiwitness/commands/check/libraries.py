"""The files that the type checker reads for a release: its own, and those of its dependencies."""

from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from reconcile.snapshot import Pin, Snapshot
from reconcile.versions import minor_of

from ...analysis.checker.running import CheckerError, CheckerSetup
from ...environments.source_files import SourceFiles
from ...snapshots.matrix import Job
from ...snapshots.route import Snapshots
from ...snapshots.store.key import SnapshotKey


@dataclass(frozen=True)
class PinnedRelease:
    """What a snapshot says of the environment that it was taken in."""

    wanted: SnapshotKey
    pin: Pin
    dependencies: tuple[Pin, ...]
    requires: tuple[str, ...]
    python: str

    @classmethod
    def of(cls, snapshot: Snapshot, wanted: SnapshotKey) -> "PinnedRelease":
        """Leave out what was added by URL: an index's package of that name is somebody else's."""
        taken = snapshot.record.provenance
        by_url = {canonicalize_name(r.name) for r in map(Requirement, taken.additions) if r.url}
        dependencies = tuple(pin for pin in taken.dependencies if pin.name not in by_url)
        requires = snapshot.api.package.requires
        return cls(wanted, taken.release, dependencies, requires, minor_of(taken.python))

    def allows(self, pin: Pin) -> bool:
        """Whether its own requirements admit that version of a dependency."""
        named = [
            r for r in map(Requirement, self.requires) if canonicalize_name(r.name) == pin.name
        ]
        return not named or any(r.specifier.contains(pin.version, prereleases=True) for r in named)


class Libraries:
    """Gets releases' files from the cache, or else from where their snapshots' came."""

    def __init__(self, snapshots: Snapshots, cache: Path) -> None:
        self._snapshots = snapshots
        self._cache = cache
        self._failures: dict[Pin, str] = {}

    def setup(self, release: PinnedRelease, shared: PinnedRelease) -> CheckerSetup:
        """The release, on the Python of `shared` and among its dependencies where it allows them.

        A dependency that cannot be had, as one that was built, only leaves its types unknown.
        """
        own = {pin.name: pin for pin in release.dependencies}
        common = [
            pin
            for pin in shared.dependencies
            if own.get(pin.name, pin) == pin or release.allows(pin)
        ]
        rest = [pin for name, pin in own.items() if all(name != one.name for one in common)]
        folders = self._folders([release.pin, *rest], release)
        if release.pin in self._failures:
            raise CheckerError(f"Its files could not be had. {self._failures[release.pin]}")
        platform = shared.wanted.platform.partition("_")[0]
        return CheckerSetup(shared.python, platform, (*folders, *self._folders(common, shared)))

    def _folders(self, pins: list[Pin], release: PinnedRelease) -> tuple[Path, ...]:
        files = SourceFiles(self._cache, release.python)
        if lacking := [pin for pin in files.lacking(pins) if pin not in self._failures]:
            job = self._snapshots.job(release.wanted)
            if isinstance(job, Job):
                why = files.fetch(lacking, job.interpreter, job.sources, job.limits.release_seconds)
            else:
                why = dict.fromkeys((pin.name for pin in lacking), job.reason)
            self._failures.update((pin, why[pin.name]) for pin in lacking if pin.name in why)
        return files.search_path(pins)
