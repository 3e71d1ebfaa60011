"""Decide which sides the type checker reads the code on, and what each is set against."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from packaging.version import Version

from reconcile.snapshot import Snapshot

from ..analysis.checker.comparing import (
    CheckedEnvironment,
    TypeChecker,
    TypeFinding,
    add_type_findings,
)
from ..analysis.checker.running import CheckerError, CheckerSetup, checker_name
from ..analysis.flow.codebase import Codebase
from ..analysis.problems import Examined, not_checked
from ..manifests.config.settings import Settings
from ..support.progress import Progress
from .libraries import Libraries
from .models import CheckerGap, CheckerReport
from .sides import Comparison, Side

# The checker is run on each release of a range up to this long.
WHOLE = 4
ON_A_SITE = "The store is a published site, so nothing is installed."
Problems = Mapping[Side, defaultdict[str, Examined]]


@contextlib.contextmanager
def type_check(
    codebase: Codebase, settings: Settings, progress: Progress, is_wanted: bool | None
) -> Iterator["TypeCheck | None"]:
    """None if the checker is turned off, by `is_wanted` or else by the configuration."""
    if not (settings.options.checker if is_wanted is None else is_wanted):
        yield None
        return
    seconds = settings.options.limits.checker_seconds
    with TypeChecker(codebase, settings.cache, seconds, settings.jobs) as checker:
        yield TypeCheck(checker, Libraries(settings.cache), progress)


@dataclass(frozen=True)
class TypeCheck:
    """The type checker, on one state of the project's code."""

    checker: TypeChecker
    libraries: Libraries
    progress: Progress
    compared: dict[tuple[object, ...], list[TypeFinding]] = field(default_factory=dict)
    """A long range is examined several times, as its sample grows."""

    def note(self, side: Side, snapshot: Snapshot) -> None:
        """Keep what the checker will need of a snapshot that is at hand."""
        self.libraries.note(side, snapshot)

    def ahead(self, comparison: Comparison) -> Callable[[], None] | None:
        """The checker's first run on each side of a move, for a thread."""
        names = _compared(comparison) if comparison.is_move else []

        def run() -> None:
            for side in comparison.sides:
                with contextlib.suppress(CheckerError):  # it is raised again when it is asked for
                    self.checker.errors(self.libraries.setup(side, side, names))

        return run if names and not comparison.sides[0].snapshots.settings.site else None

    def add_problems(self, comparison: Comparison, problems: Problems) -> CheckerReport | None:
        """Add what the checker newly objects to. None if there is nothing for it to compare."""
        if not (names := _compared(comparison)):
            return None
        search = _Search(self, comparison, names)
        rows = [
            _Row(target, any(examined.fails for examined in problems[target].values()))
            for target in comparison.targets
            if all(map(target.seen, names))
        ]
        with self.progress.phase("Type checking", None):
            for series in dict.fromkeys(row.side.series for row in rows):
                search.check([row for row in rows if row.side.series == series])
        for row in rows:
            for name in dict.fromkeys(found.package or "" for found in row.findings):
                own = (found for found in row.findings if (found.package or "") == name)
                add_type_findings(own, problems[row.side][name])
        for reason, sides in search.gaps.items():
            problem = not_checked("checker", f"The type checker could not run. {reason}", "", False)
            # What the checker lacks on a contrast, it lacks for every target.
            for target in [side for side in sides if side in problems] or problems:
                problems[target][""].add(problem)
        return search.report()


def _compared(comparison: Comparison) -> list[str]:
    return [
        package.name
        for package in comparison.packages
        if package.is_typed and any(target.seen(package.name) for target in comparison.targets)
        if not comparison.is_move or all(side.seen(package.name) for side in comparison.sides)
    ]


@dataclass(eq=False)
class _Row:
    side: Side
    fails: bool = False
    """Something else has ruled it out already."""
    setup: CheckerSetup | None = None
    """Set once the checker has run on it."""
    findings: list[TypeFinding] = field(default_factory=list)


class _Search:
    """Runs the checker on as few of a comparison's sides as it takes."""

    def __init__(self, check: TypeCheck, comparison: Comparison, names: Sequence[str]) -> None:
        self._check = check
        self._comparison = comparison
        self._names = names
        self._ran_on: list[Side] = []
        self.gaps: defaultdict[str, list[Side]] = defaultdict(list)

    def report(self) -> CheckerReport:
        """Where the checker ran, and where it could not."""

        def versions(sides: list[Side]) -> tuple[str, ...]:
            return tuple(map(str, sorted(set(map(self._version, sides)))))

        gaps = (CheckerGap(releases=versions(on), reason=why) for why, on in self.gaps.items())
        return CheckerReport(name=checker_name(), ran_on=versions(self._ran_on), gaps=tuple(gaps))

    def check(self, rows: list[_Row]) -> None:
        """Fill in the findings of the targets on one Python, which are in version order."""
        if rows[0].side.snapshots.settings.site:
            self.gaps[ON_A_SITE] += (row.side for row in rows)
            return
        baseline = self._comparison.baseline_of(rows[0].side)
        tried = (row for row in rows if row.side is baseline)
        working = next(tried, None) or next(iter(self._outside(baseline)), None)
        if rows == [working]:
            return  # there is nothing to set it against
        shared = None if self._comparison.is_move else (working or rows[-1]).side
        attempted: set[_Row] = set()

        def run(chosen: Sequence[_Row]) -> list[_Row]:
            for row in chosen:
                if row not in attempted:
                    attempted.add(row)
                    self._run(row, shared or row.side)
            return [row for row in chosen if row.setup]

        contrasts = run([working] if working else [])
        if not contrasts:
            working, sound = None, [row for row in rows if not row.fails]
            contrasts = run(list(dict.fromkeys([*_ends(sound), *_ends(rows)])))
        if len(rows) == 1 and contrasts == rows:
            contrasts = run(self._earlier(rows[0]))
        is_whole = self._comparison.is_exhaustive or len(rows) <= WHOLE
        chosen = rows if is_whole else _borders(rows)
        while chosen and contrasts:
            for row in run(chosen):
                if row is not working:
                    row.findings = self._set_against(contrasts, row, row, working)
            chosen = [row for row in _middles(rows) if row not in attempted]
        # What is confirmed on both sides of some releases is put to their snapshots too.
        for low, between, high in _stretches(rows):
            common = {_key(found) for found in low.findings if found.is_confirmed} & _keys(high)
            for row in between if common else ():
                if row not in attempted:
                    found = self._set_against(contrasts, row, high, working)
                    row.findings = [finding for finding in found if _key(finding) in common]

    def _version(self, side: Side) -> Version:
        return Version(side.releases[self._names[0]].version)

    def _environment(
        self, row: _Row, setup: CheckerSetup | None, asks: bool = False
    ) -> CheckedEnvironment:
        assert setup
        snapshots = [row.side.releases[name].load() for name in self._names]
        return CheckedEnvironment(setup, snapshots, row.side.look_up if asks else None)

    def _outside(self, side: Side | None) -> list[_Row]:
        return [_Row(side)] if side and all(map(side.seen, self._names)) else []

    def _earlier(self, only: _Row) -> list[_Row]:
        """A release before the only one, if that could turn a doubt into a finding."""
        has_doubts = self._check.checker.has_doubts(self._environment(only, only.setup))
        return self._outside(self._comparison.earlier()) if has_doubts else []

    def _run(self, row: _Row, shared: Side) -> None:
        try:
            with self._check.progress.step(row.side.label):
                setup = self._check.libraries.setup(row.side, shared, self._names)
                self._check.checker.errors(setup)
        except CheckerError as error:
            self.gaps[str(error)].append(row.side)
        else:
            row.setup = setup
            self._ran_on.append(row.side)

    def _set_against(
        self, contrasts: list[_Row], row: _Row, typed_as: _Row, working: _Row | None
    ) -> list[TypeFinding]:
        """The findings on a side, given the types that the checker saw on `typed_as`."""
        found: dict[tuple[object, ...], TypeFinding] = {}
        for other in contrasts:
            # Older releases have worse annotations, so going back to one is only ever confirmed.
            is_later = other is working or self._version(other.side) < self._version(row.side)
            for finding in (
                self._compare(other, row, typed_as, is_later) if other is not row else ()
            ):
                if finding.is_confirmed or (is_later and row is typed_as):
                    found.setdefault(_key(finding), finding)
        return list(found.values())

    def _compare(self, other: _Row, row: _Row, typed_as: _Row, is_later: bool) -> list[TypeFinding]:
        """Members that a `__getattr__` hides take another run, so only later releases get that."""
        key = other.setup, typed_as.setup, other.side, row.side, is_later
        if key not in self._check.compared:
            try:
                self._check.compared[key] = self._check.checker.compare(
                    self._environment(other, other.setup),
                    self._environment(row, typed_as.setup, is_later),
                )
            except CheckerError as error:
                self.gaps[str(error)].append(row.side)
        return self._check.compared.get(key, [])


def _ends(rows: list[_Row]) -> list[_Row]:
    return rows[:1] + rows[1:][-1:]


def _borders(rows: list[_Row]) -> list[_Row]:
    """The ends of the range, and of each run of releases that nothing else has ruled out."""
    runs = (list(run) for fails, run in groupby(rows, lambda row: row.fails) if not fails)
    return list(dict.fromkeys([*_ends(rows), *(row for run in runs for row in _ends(run))]))


def _stretches(rows: list[_Row]) -> list[tuple[_Row, list[_Row], _Row]]:
    """Each two neighbours that the checker ran on, with the releases between them."""
    checked = (at for at, row in enumerate(rows) if row.setup)
    return [(rows[low], rows[low + 1 : high], rows[high]) for low, high in pairwise(checked)]


def _middles(rows: list[_Row]) -> list[_Row]:
    """The middle of each stretch whose ends differ, unless its verdicts are settled."""
    differing = (between for low, between, high in _stretches(rows) if _keys(low) != _keys(high))
    open_rows = ([row for row in between if not row.fails] for between in differing)
    return [between[len(between) // 2] for between in open_rows if between]


def _key(finding: TypeFinding) -> tuple[object, ...]:
    problem = finding.problem
    return finding.place, problem.kind, problem.path.rpartition(".")[2], problem.parameter


def _keys(row: _Row) -> set[tuple[object, ...]]:
    return set(map(_key, row.findings))
