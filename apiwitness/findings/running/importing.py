"""Import the project on the sides of a comparison, and on as few of a long range as will do."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise

from ...analysis.flow.codebase import Codebase
from ...analysis.problems import Examined
from ...environments.project import UserProject
from ...execution.modules import ImportPlan, ProjectModules
from ...execution.results import Failure
from ...support.installed import PYTHON
from ...support.parallel import in_parallel
from ...support.progress import Progress
from ..sides import Comparison, Side
from .failures import Failures
from .fields import newly_required
from .import_failures import ImportFailures, may_be_a_releases, only_package
from .import_findings import add_found, note
from .joining import Found, KnownProblems
from .side_import import SideImport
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
        self.project = replace(project, is_light=True)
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
        failures: Failures,
    ) -> Iterator[Pair]:
        """Import on the targets of `problems`, and add there what does not import."""
        if not (planned := self._planned(codebase, comparison)):
            return
        modules, changed, plan = planned
        search = _Search(self, codebase, comparison, plan, problems)
        if not plan.settings and modules.learn_variable(search.first_errors()):
            search = _Search(self, codebase, comparison, modules.plan(changed), problems)
        yield from search.run(failures)

    def ahead(self, codebase: Codebase, comparison: Comparison) -> Callable[[], None] | None:
        """The first imports of a move, for a thread. They do not touch the codebase."""
        if not (planned := self._planned(codebase, comparison)):
            return None
        return partial(_Search(self, codebase, comparison, planned[2], {}).start, comparison.sides)

    def _planned(
        self, codebase: Codebase, comparison: Comparison
    ) -> tuple[ProjectModules, set[str] | None, ImportPlan] | None:
        if not (comparison.packages or comparison.changed):
            return None
        if self._modules is None or self._modules[0] is not codebase:
            self._modules = codebase, ProjectModules(codebase, self.project.settings)
        modules = self._modules[1]
        plan = modules.plan(changed := _changed_modules(comparison, modules))
        return (modules, changed, plan) if plan.files else None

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
        self._progress = check.progress
        self._codebase = codebase
        self._comparison = comparison
        # An old release with no wheel does not show which modules it has.
        modules = plan.needs.paths | plan.needs.optional
        names = (one.name for one in comparison.packages if not modules.isdisjoint(one.paths))
        self._plan = replace(plan, needs=replace(plan.needs, names=frozenset(names)))
        self._problems = problems

    def run(self, failures: Failures) -> Iterator[Pair]:
        comparison, series = self._comparison, defaultdict(list)
        for side in filter(self._can_import, self._problems):
            series[side.series].append(side)
        for sides in series.values():
            tried = self._search(sides)
            last: list[Found] = []
            present: Collection[str] = ()
            for side in sides:
                known = KnownProblems(self._problems[side], self._check.project)
                # One that was passed over lies between two that agree.
                if side in tried:
                    own, contrasts = self._on(side), self._contrasts(side, tried)
                    last, present = self._judge(own, contrasts, known, failures), own.run.present
                add_found(last, known, self._codebase)
                side.present = present
                if side in tried and own.runner and contrasts and (other := contrasts[0].runner):
                    name = only_package(comparison)
                    yield Pair(comparison, side, own.runner, other, name, self._progress, True)

    def first_errors(self) -> Iterator[str]:
        """The messages of the modules that fail on the last target."""
        sides = [*filter(self._can_import, self._problems)][-1:]
        self.start([*filter(None, [self._comparison.baseline]), *sides] if sides else ())
        return (failure.message for side in sides for failure in self._on(side).run.failures)

    def _search(self, sides: list[Side]) -> set[Side]:
        """The ends, and the middle of each stretch whose ends differ."""
        is_whole = self._comparison.is_exhaustive or len(sides) <= MOST_IMPORTED
        baseline = self._comparison.baseline_of(sides[0])
        tried = set(range(len(sides)) if is_whole else (0, len(sides) - 1))
        tried |= {sides.index(baseline)} if baseline in sides else set()
        while True:
            self.start([*filter(None, [baseline]), *(sides[at] for at in sorted(tried))])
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
        passed = frozenset().union(*(self._on(side).run.passed for side in sides))
        failures = (f for f in self._on(target).run.failures if f.test not in passed)
        if not baseline and any(map(may_be_a_releases, failures)) and (earlier := self._earlier):
            sides.append(earlier)
        self.start(sides)
        return [self._on(side) for side in sides if self._can_import(side)]

    @cached_property
    def _earlier(self) -> Side | None:
        return self._comparison.earlier()

    def _judge(
        self, own: SideImport, others: list[SideImport], known: KnownProblems, failures: Failures
    ) -> list[Found]:
        if own.obstacle:
            return [note("Your project was not imported", own.obstacle)]
        if own.run.failures and self._comparison.is_move and others and others[0].obstacle:
            return [note("Your project was not imported on the baseline", others[0].obstacle)]

        def is_known(failure: Failure) -> bool:
            there = known.explaining(failure)
            return there is not None and there.problem.severity == "breaking"

        progress = self._progress if own.run.failures else Progress()
        judge = ImportFailures(self._comparison, own, others)
        with progress.phase("Importing", 1), progress.step(own.side.label):
            found = list(judge.problems(is_known, list(failures.floors), progress))
        if judge.search:
            failures.import_searches[own.side] = judge.search
        return [*found, *newly_required(self._comparison, own, others, self._codebase)]

    def _on(self, side: Side) -> SideImport:
        is_old = self._comparison.is_move and side is self._comparison.baseline
        return (self._check.original if is_old else self._check).on(side, self._plan)

    def start(self, sides: Iterable[Side]) -> None:
        """Import on those of the sides where that is yet to be done."""
        imports = map(self._on, filter(self._can_import, dict.fromkeys(sides)))
        due = [one for one in imports if not (one.runner or one.obstacle)]
        settings, progress, start = self._check.project.settings, self._progress, SideImport.start
        # With the user's rights, two imports may share a database or a port.
        workers = 1 if settings.trust else settings.jobs
        while due := [one for one in due if one.prepare()]:
            in_parallel(start, due, workers, progress, "Importing", lambda one: one.side.label)

    def _can_import(self, side: Side) -> bool:
        """The row of a release that does not import by itself says so already."""
        return self._comparison.is_move or all(one.imports for one in side.releases.values())


def _changed_modules(comparison: Comparison, modules: ProjectModules) -> set[str] | None:
    """The top-level names through which a change reaches the project; None if Python changes."""
    if any(package.name == PYTHON for package in comparison.packages):
        return None
    tops = {path.partition(".")[0] for one in comparison.packages for path in one.paths}
    if comparison.is_move and modules.frameworks:
        # A framework imports the add-ons that its settings name.
        named = comparison.targets[0].requirements_for(modules.needs((), modules.frameworks))
        if named.keys() & comparison.changed.keys():
            tops.update(framework.package for framework in modules.frameworks)
    return tops


def _outcome(one: SideImport) -> object:
    failures = {(failure.test, failure.exception, failure.place) for failure in one.run.failures}
    return bool(one.obstacle), failures, one.run.present, one.run.models
