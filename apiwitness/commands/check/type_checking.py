"""Decide which of a package's releases the type checker is run on, and what each is set against."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from packaging.utils import canonicalize_version
from packaging.version import Version

from reconcile.snapshot import Snapshot

from ...analysis.checker.comparing import CheckedEnvironment, Objection, TypeChecker
from ...analysis.checker.merging import add_objections
from ...analysis.checker.running import CheckerError, CheckerSetup, checker_name
from ...analysis.flow.codebase import Codebase
from ...analysis.problems import Examined
from ...findings.models import CheckerGap, CheckerReport
from ...manifests.config.settings import Settings
from ...snapshots.matrix import Outcome
from ...snapshots.route import Snapshots
from ...snapshots.store.key import SnapshotKey
from ...support.progress import Progress
from .libraries import Libraries, PinnedRelease

# The checker is run on each release of a range up to this long.
WHOLE = 4
ON_A_SITE = "The store is a published site, so nothing is installed."


@dataclass(frozen=True)
class TypeCheck:
    """What the type checker's examiners share during one check."""

    checker: TypeChecker
    libraries: Libraries | None
    """None where nothing may be installed."""
    progress: Progress
    codebase: Codebase
    compared: dict[tuple[object, ...], list[Objection]] = field(default_factory=dict)
    """A long range is examined several times, as its sample grows."""

    def concerns(self, roots: Iterable[str]) -> bool:
        """Whether the code imports a package with these import names."""
        tops = {module.partition(".")[0] for module in self.codebase.modules}
        return any(root.partition(".")[0] in tops for root in roots)


@contextlib.contextmanager
def type_check(
    codebase: Codebase,
    snapshots: Snapshots,
    settings: Settings,
    progress: Progress,
    is_wanted: bool | None,
) -> Iterator[TypeCheck | None]:
    """None if the checker is turned off, by `is_wanted` or else by the configuration."""
    if not (settings.options.checker if is_wanted is None else is_wanted):
        yield None
        return
    libraries = None if settings.site else Libraries(snapshots, settings.cache)
    seconds = settings.options.limits.checker_seconds
    with TypeChecker(codebase, settings.cache, seconds, settings.jobs) as checker:
        yield TypeCheck(checker, libraries, progress, codebase)


@dataclass(eq=False)
class _Candidate:
    release: PinnedRelease
    load: Callable[[], Snapshot]
    examined: Examined = field(default_factory=Examined)
    setup: CheckerSetup | None = None
    """Set once the checker has run on it."""
    objections: list[Objection] = field(default_factory=list)

    @property
    def version(self) -> Version:
        return Version(self.release.wanted.version)


class TypeExaminer:
    """Adds the checker's findings to those of the examiners that conclude before it."""

    def __init__(
        self,
        check: TypeCheck,
        outcomes: Sequence[Outcome],
        installed: str | None,
        baseline: Callable[[str | None], Snapshot | None],
        every_release: bool,
    ) -> None:
        """`baseline` gives a release outside the range: that version, or else an earlier one."""
        self._check = check
        self._outcomes = {(o.wanted.version, o.wanted.python): o for o in outcomes if o.record}
        self._installed = installed
        self._baseline = baseline
        self._every_release = every_release
        self._series: defaultdict[str, list[_Candidate]] = defaultdict(list)
        self._ran_on: set[Version] = set()
        self._gaps: defaultdict[str, set[Version]] = defaultdict(set)

    def examine(self, snapshot: Snapshot, python: str | None, examined: Examined) -> None:
        """Note a release. Its snapshot is loaded again if the checker needs it."""
        outcome = self._outcomes[snapshot.record.version, python]
        row = _Candidate(PinnedRelease.of(snapshot, outcome.wanted), outcome.load, examined)
        self._series[outcome.wanted.suffix].append(row)

    def conclude(self) -> None:
        """Run the checker, once for each Python that was asked for."""
        for rows in self._series.values():
            if self._check.libraries is None:
                self._gaps[ON_A_SITE].update(row.version for row in rows)
                continue
            with self._check.progress.phase("Type checking", None):
                self._check_range(rows, self._check.libraries)
            for row in rows:
                add_objections(row.objections, row.examined)

    def report(self) -> CheckerReport:
        """Where the checker ran, and where it could not."""
        return CheckerReport(
            name=checker_name(),
            ran_on=tuple(map(str, sorted(self._ran_on))),
            gaps=tuple(
                CheckerGap(releases=tuple(map(str, sorted(versions))), reason=reason)
                for reason, versions in self._gaps.items()
            ),
        )

    def _check_range(self, rows: list[_Candidate], libraries: Libraries) -> None:
        working = self._working(rows)
        if rows == [working]:
            return  # there is nothing to set it against
        shared = (working or rows[-1]).release
        attempted: set[_Candidate] = set()

        def run(chosen: Sequence[_Candidate]) -> list[_Candidate]:
            for row in chosen:
                if row not in attempted:
                    attempted.add(row)
                    self._run(row, libraries, shared)
            return [row for row in chosen if row.setup]

        sound = [row for row in rows if not row.examined.fails]
        contrasts = run([working] if working else [])
        if not contrasts:
            working = None
            contrasts = run(list(dict.fromkeys([*_ends(sound), *_ends(rows)])))
        if len(rows) == 1 and contrasts == rows:
            contrasts = run(self._earlier(rows[0]))
        chosen = rows if self._every_release or len(rows) <= WHOLE else _borders(rows)
        while chosen and contrasts:
            for row in run(chosen):
                row.objections = (
                    [] if row is working else self._set_against(contrasts, row, row, working)
                )
            chosen = [row for row in _middles(rows) if row not in attempted]
        self._fill_in(rows, contrasts, working, attempted)

    def _working(self, rows: list[_Candidate]) -> _Candidate | None:
        """The release that the project runs on, if that is known."""
        if not self._installed:
            return None
        own = canonicalize_version(self._installed)
        tried = (row for row in rows if canonicalize_version(row.version) == own)
        return next(tried, None) or next(iter(self._outside(self._installed)), None)

    def _earlier(self, only: _Candidate) -> list[_Candidate]:
        """A release before the only one, if that could turn a doubt into a finding."""
        assert only.setup
        environment = CheckedEnvironment(only.setup, [only.load()])
        return self._outside(None) if self._check.checker.has_doubts(environment) else []

    def _outside(self, version: str | None) -> list[_Candidate]:
        if (snapshot := self._baseline(version)) is None:
            return []
        return [
            _Candidate(
                PinnedRelease.of(snapshot, SnapshotKey.like(snapshot.record)), lambda: snapshot
            )
        ]

    def _run(self, row: _Candidate, libraries: Libraries, shared: PinnedRelease) -> None:
        try:
            with self._check.progress.step(row.release.wanted.label):
                setup = libraries.setup(row.release, shared)
                self._check.checker.errors(setup)
        except CheckerError as error:
            self._gaps[str(error)].add(row.version)
        else:
            row.setup = setup
            self._ran_on.add(row.version)

    def _set_against(
        self,
        contrasts: list[_Candidate],
        row: _Candidate,
        typed_as: _Candidate,
        working: _Candidate | None,
    ) -> list[Objection]:
        """The objections to a release, given the types that the checker saw on `typed_as`."""
        found: dict[tuple[object, ...], Objection] = {}
        for other in contrasts:
            # Older releases have worse annotations, so going back to one is only ever confirmed.
            is_upgrade = row is typed_as and (other is working or other.version < row.version)
            for objection in self._compare(other, row, typed_as) if other is not row else ():
                if objection.is_confirmed or is_upgrade:
                    found.setdefault(_key(objection), objection)
        return list(found.values())

    def _compare(self, other: _Candidate, row: _Candidate, typed_as: _Candidate) -> list[Objection]:
        before, after = other.setup, typed_as.setup
        assert before and after
        key = before, after, other.release.wanted, row.release.wanted
        if key not in self._check.compared:
            try:
                self._check.compared[key] = self._check.checker.compare(
                    CheckedEnvironment(before, [other.load()]),
                    CheckedEnvironment(after, [row.load()]),
                )
            except CheckerError as error:
                self._gaps[str(error)].add(row.version)
        return self._check.compared.get(key, [])

    def _fill_in(
        self,
        rows: list[_Candidate],
        contrasts: list[_Candidate],
        working: _Candidate | None,
        attempted: set[_Candidate],
    ) -> None:
        """What is confirmed on both sides of some releases is put to their snapshots too."""
        for low, between, high in _stretches(rows):
            common = {_key(o) for o in low.objections if o.is_confirmed} & _keys(high)
            for row in between if common else ():
                if row not in attempted:
                    found = self._set_against(contrasts, row, high, working)
                    row.objections = [objection for objection in found if _key(objection) in common]


def _ends(rows: list[_Candidate]) -> list[_Candidate]:
    return rows[:1] + rows[1:][-1:]


def _borders(rows: list[_Candidate]) -> list[_Candidate]:
    """The ends of the range, and of each run of releases that nothing else has ruled out."""
    runs = (list(run) for fails, run in groupby(rows, lambda row: row.examined.fails) if not fails)
    return list(dict.fromkeys([*_ends(rows), *(row for run in runs for row in _ends(run))]))


def _stretches(rows: list[_Candidate]) -> list[tuple[_Candidate, list[_Candidate], _Candidate]]:
    """Each two neighbours that the checker ran on, with the releases between them."""
    checked = (at for at, row in enumerate(rows) if row.setup)
    return [(rows[low], rows[low + 1 : high], rows[high]) for low, high in pairwise(checked)]


def _middles(rows: list[_Candidate]) -> list[_Candidate]:
    """The middle of each stretch whose ends differ, unless its verdicts are settled."""
    differing = (between for low, between, high in _stretches(rows) if _keys(low) != _keys(high))
    open_rows = ([row for row in between if not row.examined.fails] for between in differing)
    return [between[len(between) // 2] for between in open_rows if between]


def _key(objection: Objection) -> tuple[object, ...]:
    problem = objection.problem
    return objection.place, problem.kind, problem.path.rpartition(".")[2], problem.parameter


def _keys(row: _Candidate) -> set[tuple[object, ...]]:
    return set(map(_key, row.objections))
