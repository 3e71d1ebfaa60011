"""Import the project on the sides of a comparison, and on as few of a long range as will do."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import pairwise

from ...analysis.flow.codebase import Codebase
from ...analysis.hints import Remark
from ...analysis.problems import Examined, Place, not_checked
from ...environments.project import UserProject
from ...execution.modules import ImportPlan, ProjectModules
from ...support.installed import PYTHON
from ...support.parallel import in_parallel
from ...support.progress import Progress
from ...support.words import sentence
from ..sides import Comparison, Side
from .import_failures import Found, ImportFailures, add_found, note_unimported
from .side_import import MOST_ROUNDS, SUBJECT, SideImport
from .testing import CommandCheck, Pair

# A range of more releases is searched.
MOST_IMPORTED = 5


class ImportCheck:
    """The import of one state of the project."""

    def __init__(
        self,
        project: UserProject,
        progress: Progress,
        tests: CommandCheck | None = None,
        original: "ImportCheck | None" = None,
    ) -> None:
        """The environments of the `tests` are used. An edited project is set against the `original`
        on the baseline."""
        self.project = project
        self.progress = progress
        self.tests = tests
        self.original = original or self
        self._modules: tuple[Codebase, ProjectModules] | None = None
        self._imports: dict[tuple[Side, str], SideImport] = {}

    def pairs(
        self,
        codebase: Codebase,
        comparison: Comparison,
        problems: Mapping[Side, defaultdict[str, Examined]],
    ) -> Iterator[Pair]:
        """Import on the targets of `problems`, and add there what does not import."""
        if not comparison.packages:
            return
        if self._modules is None or self._modules[0] is not codebase:
            self._modules = codebase, ProjectModules(codebase, self.project.settings)
        tops = {path.partition(".")[0] for one in comparison.packages for path in one.paths}
        is_python = any(package.name == PYTHON for package in comparison.packages)
        plan = self._modules[1].plan(None if is_python else tops)
        if plan.files:
            yield from _Search(self, codebase, comparison, plan, problems).run()

    def on(self, side: Side, plan: ImportPlan) -> SideImport:
        """The import on one side, which is made once."""
        if (side, plan.text) not in self._imports:
            self._imports[side, plan.text] = SideImport(side, plan, self.project, self.tests)
        return self._imports[side, plan.text]


class _Search:
    """Imports on as few of a comparison's sides as will do."""

    def __init__(
        self,
        check: ImportCheck,
        codebase: Codebase,
        comparison: Comparison,
        plan: ImportPlan,
        problems: Mapping[Side, defaultdict[str, Examined]],
    ) -> None:
        self._check = check
        self._codebase = codebase
        self._comparison = comparison
        self._plan = plan
        self._problems = problems

    def run(self) -> Iterator[Pair]:
        comparison, series = self._comparison, defaultdict(list)
        for side in filter(self._can_import, self._problems):
            series[side.series].append(side)
        for sides in series.values():
            tried = self._search(sides)
            last: list[Found] = []
            for side in sides:
                if side in tried:
                    own, contrasts = self._on(side), self._contrasts(side, tried)
                    last = self._judge(own, contrasts)
                    add_found(last, self._problems[side], self._codebase)
                    if own.runner and contrasts and (baseline := contrasts[0].runner):
                        name = "" if comparison.packages[1:] else comparison.packages[0].name
                        progress = self._check.progress
                        yield Pair(comparison, side, own.runner, baseline, name, progress, True)
                else:  # it lies between two that agree
                    add_found(last, self._problems[side], self._codebase)

    def _search(self, sides: list[Side]) -> set[Side]:
        """The ends, and the middle of each stretch whose ends differ."""
        is_whole = self._comparison.is_exhaustive or len(sides) <= MOST_IMPORTED
        baseline = self._comparison.baseline_of(sides[0])
        tried = set(range(len(sides)) if is_whole else (0, len(sides) - 1))
        tried |= {sides.index(baseline)} if baseline in sides else set()
        while True:
            self._start([*filter(None, [baseline]), *(sides[at] for at in sorted(tried))])
            middles = {
                (low + high) // 2
                for low, high in pairwise(sorted(tried))
                if _outcome(self._on(sides[low])) != _outcome(self._on(sides[high]))
            }
            if middles <= tried:
                return {sides[at] for at in tried}
            tried |= middles

    def _contrasts(self, target: Side, tried: set[Side]) -> list[SideImport]:
        """The baseline and then the nearest releases; one before the range if there is no other."""
        comparison = self._comparison
        baseline = comparison.baseline_of(target)
        sides = [s for s in comparison.contrasts(target) if s in tried or s is baseline]
        own = self._on(target).run
        is_unexplained = own.failures and not any(
            failure.test in self._on(side).run.passed for side in sides for failure in own.failures
        )
        if is_unexplained and not baseline and (earlier := self._earlier):
            sides.append(earlier)
        self._start(sides)
        return [self._on(side) for side in sides if self._can_import(side)]

    @cached_property
    def _earlier(self) -> Side | None:
        return self._comparison.earlier()

    def _judge(self, own: SideImport, others: list[SideImport]) -> list[Found]:
        blocked = own if own.obstacle else None
        if own.run.failures and self._comparison.is_move:
            blocked = next((other for other in others if other.obstacle), None)
        if blocked:
            what = "Your project was not imported" if blocked is own else "Importing shows nothing"
            hints = (Remark(sentence(blocked.obstacle)),)
            return [("", not_checked(SUBJECT, what, decisive=False, hints=hints), Place())]
        failures, found = ImportFailures(self._comparison, own, others), []
        if failures.new():
            progress = self._check.progress
            with progress.phase("Importing", 1), progress.step(own.side.label):
                for _ in range(MOST_ROUNDS):
                    if not ((new := failures.new()) and own.complete(new)):
                        break
                found = list(failures.problems())
        blamed = {failure.test for failure in failures.new()}
        old = [failure for failure in own.run.failures if failure.test not in blamed]
        return [*found, *note_unimported(old, own.run, self._plan)]

    def _on(self, side: Side) -> SideImport:
        is_old = self._comparison.is_move and side is self._comparison.baseline
        return (self._check.original if is_old else self._check).on(side, self._plan)

    def _start(self, sides: Iterable[Side]) -> None:
        imports = map(self._on, filter(self._can_import, dict.fromkeys(sides)))
        if fresh := [one for one in imports if not (one.runner or one.obstacle)]:
            settings, progress = self._check.project.settings, self._check.progress
            workers = 1 if settings.trust else settings.jobs
            start = SideImport.start
            in_parallel(start, fresh, workers, progress, "Importing", lambda one: one.side.label)

    def _can_import(self, side: Side) -> bool:
        """The row of a release that does not import by itself says so already."""
        return self._comparison.is_move or all(one.imports for one in side.releases.values())


def _outcome(one: SideImport) -> object:
    return bool(one.obstacle), {(f.test, f.exception, f.place) for f in one.run.failures}
