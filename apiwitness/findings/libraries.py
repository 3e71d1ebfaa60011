"""The files that the type checker reads on a side: its packages', and their dependencies'."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from reconcile.snapshot import Pin, Snapshot
from reconcile.versions import minor_of

from ..analysis.checker.running import CheckerError, CheckerSetup
from ..environments.source_files import SourceFiles
from ..environments.virtual import ENVIRONMENT, shared_folder
from ..snapshots.matrix.jobs import Job
from ..snapshots.sources import source_of
from .sides import Side


@dataclass(frozen=True)
class _Installed:
    """What a snapshot says of the environment that it was taken in."""

    pin: Pin
    dependencies: tuple[Pin, ...]
    requires: tuple[str, ...]
    python: str
    platform: str

    def allows(self, pin: Pin) -> bool:
        """Whether its own requirements admit that version of a dependency."""
        named = [
            r for r in map(Requirement, self.requires) if canonicalize_name(r.name) == pin.name
        ]
        return not named or any(r.specifier.contains(pin.version, prereleases=True) for r in named)


class Libraries:
    """Gets the files from the cache, else from the side's environment or the index."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._installed: dict[tuple[Side, str], _Installed] = {}
        self._failures: dict[Pin, str] = {}
        self._found: dict[tuple[Pin, str], tuple[Path, ...]] = {}

    def note(self, side: Side, snapshot: Snapshot) -> None:
        """Leave out what was added by URL: an index's package of that name is somebody else's."""
        taken = snapshot.record.provenance
        by_url = {canonicalize_name(r.name) for r in map(Requirement, taken.additions) if r.url}
        self._installed[side, snapshot.record.name] = _Installed(
            taken.release,
            tuple(pin for pin in taken.dependencies if pin.name not in by_url),
            snapshot.api.package.requires,
            minor_of(taken.python),
            taken.platform.partition("_")[0],
        )

    def setup(self, side: Side, shared: Side, names: Sequence[str]) -> CheckerSetup:
        """A side's packages, on the Python of `shared` and among its dependencies where they allow.

        A dependency that cannot be had, as one that was built, only leaves its types unknown.
        """
        packages: list[Path] = []
        dependencies: list[Path] = []
        for name in (name for name in names if source_of(name).is_indexed):
            own, other = self._of(side, name), self._of(shared, name)
            needed = {pin.name: pin for pin in own.dependencies}
            common = [p for p in other.dependencies if needed.get(p.name, p) == p or own.allows(p)]
            rest = [pin for pin in needed.values() if all(pin.name != p.name for p in common)]
            self._fetch([own.pin, *rest], side, name)
            self._fetch(common, shared, name)
            if own.pin in self._failures:
                raise CheckerError(f"Its files could not be had. {self._failures[own.pin]}")
            packages += self._folders([own.pin], own)
            dependencies += (*self._folders(rest, own), *self._folders(common, other))
        # The packages come first, since a stand-in's dependencies may be other releases of them.
        folders, first = dict.fromkeys([*packages, *dependencies]), self._of(shared, names[0])
        return CheckerSetup(first.python, first.platform, tuple(folders))

    def _of(self, side: Side, name: str) -> _Installed:
        if (side, name) not in self._installed:
            self.note(side, side.releases[name].load())
        return self._installed[side, name]

    def _folders(self, pins: Iterable[Pin], installed: _Installed) -> tuple[Path, ...]:
        files, keys = (
            SourceFiles(self._cache, installed.python),
            [(p, installed.python) for p in pins],
        )
        for key in (key for key in keys if not self._found.get(key)):
            self._found[key] = files.search_path(key[:1])
        return tuple(folder for key in keys for folder in self._found[key])

    def _fetch(self, pins: Sequence[Pin], side: Side, name: str) -> None:
        files = SourceFiles(self._cache, python := self._of(side, name).python)
        pins = [pin for pin in pins if not self._found.get((pin, python))]
        outcome = side.releases[name].outcome
        record, folder = outcome.record, outcome.wanted.folder
        # Outside a sandbox, the release could have rewritten its own source.
        if record and folder and not record.own_day and record.provenance.isolation != "process":
            files.adopt(files.lacking(pins), shared_folder(folder, record.resolution) / ENVIRONMENT)
        if not (lacking := [pin for pin in files.lacking(pins) if pin not in self._failures]):
            return
        job = side.snapshots.job(outcome.wanted)
        if isinstance(job, Job):
            why = files.fetch(lacking, job.interpreter, job.sources, job.limits.release_seconds)
        else:
            why = dict.fromkeys((pin.name for pin in lacking), job.reason)
        self._failures.update((pin, why[pin.name]) for pin in lacking if pin.name in why)
