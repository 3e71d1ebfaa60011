"""What the engine is given: the sides of a comparison, and the packages that differ on them."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from reconcile.api import Presence
from reconcile.snapshot import Record, Snapshot
from reconcile.symbols import Frozen

from ..analysis.binding.open_names import look_up_code, read_answers
from ..analysis.binding.values import OpenName
from ..analysis.checker.standard import on_no_platform
from ..analysis.problems import Place, Problem
from ..environments.project import UserProject
from ..environments.uv import InstallError
from ..environments.virtual import Installation
from ..execution.modules import Needs
from ..manifests.config.models import Accepted, Probe
from ..snapshots.matrix.jobs import Job, Outcome, resolve
from ..snapshots.route import Snapshots
from ..snapshots.sandbox.witnesses import LiveWitness
from ..snapshots.sources import source_of
from ..snapshots.store.derived import remembered
from ..support.cache import workspace
from ..support.files import empty_quickly
from ..support.processes import was_cut_short
from ..support.words import sentence, shorten

LONGEST_ERROR = 240
MOST_LOOKED_UP = 500


@dataclass
class Release:
    """A package as one side has it."""

    version: str
    outcome: Outcome
    """Its snapshot, which on a baseline may be that of a release which stands in for it."""
    has_own_pins: bool = False
    """It was seen with just the dependencies that the user's environment gives it."""
    left_out: Collection[str] = ()
    """Its dependencies that could not be installed."""
    is_kept: bool = False
    """Its snapshot stays in memory. A long range could not hold them all."""
    _snapshot: Snapshot | None = None

    @property
    def record(self) -> Record | None:
        """None if it has no snapshot."""
        return self.outcome.record

    @property
    def imports(self) -> bool:
        """Whether it was installed and imported."""
        return self.record is not None and not self.record.error

    @property
    def import_error(self) -> str:
        """Empty if it imports, or was never installed."""
        error = self.record.error if self.record else None
        return shorten((error or "").partition(": ")[2], LONGEST_ERROR)

    @property
    def trouble(self) -> str:
        """Why it could not be seen as the side has it; empty if it could."""
        if (record := self.record) is None or not record.error:
            return sentence(self.outcome.reason)
        what = "Its import was stopped" if was_cut_short(record.error) else "Does not import"
        own_day = " Its API was taken with the dependencies of its upload date." * record.own_day
        return sentence(f"{what}: {self.import_error}") + own_day

    def load(self) -> Snapshot:
        """The snapshot of a release that has a record."""
        snapshot = self._snapshot or self.outcome.load()
        self._snapshot = snapshot if self.is_kept else None
        return snapshot


class Side(ABC):
    """One environment that the project is tried in.

    It has one virtual environment, which is made only if something has to run there.
    """

    def __init__(
        self, label: str, snapshots: Snapshots, scratch: contextlib.ExitStack, series: str = ""
    ) -> None:
        """`scratch` removes its files. Sides of one `series` are on the same Python."""
        self.label = label
        self.series = series
        self.snapshots = snapshots
        self.releases: dict[str, Release] = {}
        """Of the packages that are compared, those that it has."""
        self.asks_stubs = False
        """The type checker's stubs may settle which standard names no platform has."""
        self.present: Collection[str] = ()
        """The packages' names that were found here with the project's own settings loaded."""
        self._scratch = scratch

    @cached_property
    def folder(self) -> Path:
        """For its virtual environment and scratch files."""
        folder = self._scratch.enter_context(workspace(self.snapshots.settings.cache))
        self._scratch.callback(empty_quickly, folder)
        return folder

    @property
    def is_whole(self) -> bool:
        """Whether the user's environment too lacks each package that this one does."""
        return False

    def seen(self, name: str) -> Release | None:
        """The package, if its snapshot here shows an API."""
        release = self.releases.get(name)
        return release if release and release.outcome.has_api else None

    def accepted_in(self, name: str) -> list[Accepted]:
        """What the configuration accepts of a package's findings."""
        return self.snapshots.settings.accepted_in(name)

    def beside(self, name: str) -> list[Snapshot]:
        """Its other packages' snapshots, which decide the tests that guard this one's uses."""
        return [r.load() for other, r in self.releases.items() if other != name and r.imports]

    def is_faithful(self, snapshot: Snapshot) -> bool:
        """Whether an import that fails in this snapshot would fail for the user too."""
        return self.releases[snapshot.record.name].has_own_pins

    def look_up(self, name: str, names: Sequence[OpenName]) -> Mapping[OpenName, Presence]:
        """What the running package says of names that its snapshot leaves open."""
        if not source_of(name).is_indexed:  # this build of Python does not speak for the others
            python, cache = self.releases[name].version, self.snapshots.settings.cache
            return on_no_platform(names, python, cache) if self.asks_stubs else {}
        names = sorted(names)[:MOST_LOOKED_UP]
        return read_answers(names, self.probe(name, look_up_code(names))) if names else {}

    def probe(self, name: str, code: str) -> str:
        """What some code gives beside the running package; empty if it cannot be run."""
        return _run_probe(self.releases[name].outcome, code, self.snapshots, lambda: self.folder)

    @abstractmethod
    def installation(self, project: UserProject, command: str) -> Installation:
        """Its environment, with all that the command needs. Raises `InstallError`."""

    @abstractmethod
    def requirements_for(self, needs: Needs) -> dict[str, str]:
        """The packages that supply these here, each with the line that asks for it."""

    @abstractmethod
    def installation_of(self, requirements: Mapping[str, str]) -> Installation:
        """Its environment, with no more than these need. Raises `InstallError`."""

    def alternatives(
        self, requirements: Mapping[str, str], like: Installation
    ) -> list[Callable[[], Installation]]:
        """Other environments that the project could have with it, if its own is only our choice."""
        return []


@dataclass
class ImportedPackage:
    """A package that differs between the sides, and that the code may use."""

    name: str
    paths: Collection[str]
    """What the code imports of it."""
    roots: Collection[str] = ()
    """Its import names, beyond those of its snapshots."""
    supplied: Collection[str] = ()
    """Modules that other packages supply where this one, the standard library, lacks them."""
    is_named: bool = False
    """The user asked about it, so it counts whichever files import it."""
    is_typed: bool = True
    """The type checker is to compare its releases."""
    stays: bool = False
    """Only its dependencies differ."""
    doubt: str = ""
    """Why a target that seems to lack it may not differ in that from the baseline."""


class Gap(NamedTuple):
    """Something that differs between the sides, and that cannot be examined."""

    subject: str
    reason: str
    """With the next step."""
    paths: Collection[str] = ()
    """The imports through which it can reach the project."""
    may_change: bool = True
    """False if it is the same on all sides, so that no target is to blame."""


@dataclass
class Comparison:
    """One question for the engine. Commands differ only in how they fill this in."""

    packages: Sequence[ImportedPackage]
    targets: Sequence[Side]
    baseline: Side | None = None
    """What the project runs on, if that is known. It may be one of the targets."""
    is_move: bool = False
    """The question is what the move from the baseline breaks, not where the project works."""
    is_exact: bool = False
    """The baseline is just what the project ran on, so what fails there is no target's doing."""
    with_deprecations: bool = False
    """A move lists what was deprecated on the baseline too."""
    is_exhaustive: bool = False
    """No step may pass over a target between two that agree."""
    changed: Mapping[str, Collection[str]] = field(default_factory=dict)
    """Every package that a move changes, imported or not, with its import names."""
    unchanged_imports: Collection[str] | None = None
    """The imports that were seen to be the same on all sides; None for all but the packages'."""
    foreign_modules: Collection[str] = ()
    """The top-level modules of the standard library and of the project, which no package has."""
    gaps: Sequence[Gap] = ()
    earlier: Callable[[], Side | None] = field(default=lambda: None)
    """A release before the targets, to tell a break from our own mistake."""
    others: Callable[[], Iterable[Snapshot]] = field(default=tuple)
    """Releases far from the targets, which may have a name that none of the targets has."""
    on_load: Callable[[Side, Snapshot], Iterable[tuple[Problem, Place]]] = field(
        default=lambda side, snapshot: ()
    )
    """Is shown each snapshot while it is in memory, and may give more problems of its side."""

    @property
    def sides(self) -> list[Side]:
        """Those whose problems are wanted. A move is judged by those of its baseline too."""
        return [*([self.baseline] if self.baseline and self.is_move else []), *self.targets]

    def contrasts(self, target: Side) -> list[Side]:
        """The other sides: the baseline, and then the targets from the nearest to this one."""
        series = [side for side in self.targets if side.series == target.series]
        at = series.index(target)
        nearest = sorted(series, key=lambda side: abs(series.index(side) - at))
        others = dict.fromkeys(filter(None, [self.baseline_of(target), *nearest]))
        return [side for side in others if side is not target]

    def baseline_of(self, target: Side) -> Side | None:
        """The baseline, on the target's own Python where it was tried on several."""
        if self.baseline is None or self.baseline not in self.targets:
            return self.baseline
        own = _versions(self.baseline)
        alike = (s for s in self.targets if s.series == target.series and _versions(s) == own)
        return next(alike, self.baseline)


def _versions(side: Side) -> dict[str, str]:
    return {name: release.version for name, release in side.releases.items()}


class _Result(Frozen):
    text: str


def _run_probe(
    outcome: Outcome, code: str, snapshots: Snapshots, folder: Callable[[], Path]
) -> str:
    """What that code gives in the release; empty if it cannot be run. The answer is remembered.

    `folder` gives the place for the virtual environment, if one is needed.
    """
    record = outcome.record
    if record is None or record.error or snapshots.settings.site:
        return ""
    probe = Probe(name="look-up", code=code)
    question, cache = (record.digest, record.resolution, probe.key), snapshots.settings.cache
    with contextlib.suppress(InstallError, OSError):  # the names then stay open
        return remembered(
            _Result, question, lambda: _install_and_run(outcome, probe, snapshots, folder()), cache
        ).text
    return ""


def _install_and_run(outcome: Outcome, probe: Probe, snapshots: Snapshots, folder: Path) -> _Result:
    """Install the very versions that the snapshot was taken with."""
    if not isinstance(job := snapshots.job(outcome.wanted), Job):
        raise InstallError(job.reason)
    pins = outcome.load().record.provenance.dependencies
    job = job.asking(among=tuple(f"{pin.name}=={pin.version}" for pin in pins))
    with (
        snapshots.progress.phase("Looking up", 1),
        snapshots.progress.step(outcome.wanted.label),
        workspace(job.cache) as scratch,
    ):
        lock = resolve(job, job.resolver(scratch))
        where = Installation(
            job.interpreter, job.sources, job.limits, lock, lambda: folder, is_shared=True
        )
        result = LiveWitness(job.conditions, where.location(), scratch).probe(probe)
    return _Result(text=result.text if result.outcome == "value" else "")
