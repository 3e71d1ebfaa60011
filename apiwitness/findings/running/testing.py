"""Run a command on each side, and choose what each result is set against."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from ...analysis.problems import Examined, Place, Problem, not_checked
from ...environments.installer import lacking_wheels
from ...environments.project import UserProject
from ...environments.uv import InstallError
from ...execution.comparison import compare, not_run
from ...execution.hangs import Hangs
from ...execution.runner import Runner
from ...manifests.config.settings import Command
from ...support.parallel import in_parallel
from ...support.progress import Progress
from ...support.words import code, listing
from ..sides import Comparison, Side


class Pair(NamedTuple):
    """A command on a target, and on what that is set against. Each has run at least once."""

    comparison: Comparison
    side: Side
    target: Runner
    baseline: Runner | None
    """None if there is no other side at all."""
    package: str
    """The package that differs between the sides; empty if several do."""
    progress: Progress
    is_import: bool = False
    """The command is our import of the project, whose tests are its files."""


class CommandCheck:
    """A command, on one state of the project. It runs once on each side."""

    def __init__(
        self,
        command: Command,
        project: UserProject,
        progress: Progress,
        original: "CommandCheck | None" = None,
    ) -> None:
        """An edited project is set against the `original` on the baseline."""
        self.command = command
        self.results: dict[Side, Runner | InstallError] = {}
        """The command on each side where it has run, or why it could not."""
        if original and not original._project.only_for_tests:
            project = replace(project, only_for_tests=frozenset())
        self._project: UserProject = project
        self._progress = progress
        self._original = original or self
        self._hangs: Hangs = original._hangs if original else Hangs()
        self._gaps: defaultdict[Side, list[tuple[Problem, Place]]] = defaultdict(list)

    def pairs(
        self, comparison: Comparison, problems: Mapping[Side, defaultdict[str, Examined]]
    ) -> Iterator[Pair]:
        """Run on each target of `problems`, and add there what keeps it from being compared."""
        only, *others = {*comparison.changed, *(p.name for p in comparison.packages)} or {""}
        # Where a release of a range cannot be installed, its row says so.
        targets = [side for side in problems if comparison.is_move or _is_installable(side)]
        is_unedited = comparison.is_move and self._original is self
        # The ends of a range come first. If the command hangs on both, the rest are spared.
        first = [*filter(None, [comparison.baseline] * is_unedited), *targets[:1], *targets[-1:]]
        self._run_all([*first, *targets])
        if is_unedited and comparison.baseline and self.drop_additions(comparison.baseline):
            self._run_all(targets)
        for side in targets:
            found = problems[side]
            package = "" if others or only not in found else only
            found[package].add_all(self._gaps[side])
            if runner := self.runner(side):
                baseline = self._baseline(comparison, side, runner)
                if baseline or not (comparison.is_move and comparison.baseline):
                    yield Pair(comparison, side, runner, baseline, package, self._progress)
                elif not runner.first.is_clean:
                    found[package].add_all(self._original._gaps[comparison.baseline])

    def runner(self, side: Side) -> Runner | None:
        """The command on a side, once it has run there; None if the side cannot be installed."""
        self._run_all([side])
        return result if isinstance(result := self.results[side], Runner) else None

    def exit_code(self, side: Side) -> int | None:
        """None where it could not be run, or gave no result."""
        return runner.first.code if (runner := self.runner(side)) else None

    def drop_additions(self, baseline: Side) -> bool:
        """Go on with the pins alone, if the test tools that we added to them stop the command."""
        runner, line = self.runner(baseline), self.command.line
        if not runner or runner.first.obstacle or runner.first.has_worked:
            return False
        bare = replace(self._project, only_for_tests=frozenset())
        installed = runner.installation.lock.versions.keys()
        try:
            if baseline.installation(bare, line).lock.versions.keys() == installed:
                return False
        except InstallError:
            return False
        check = CommandCheck(self.command, bare, self._progress)
        if not ((other := check.runner(baseline)) and other.first.has_worked):
            return False
        self._project, self.results, self._gaps = bare, check.results, check._gaps
        return True

    def _run_all(self, sides: Iterable[Side]) -> None:
        fresh = [side for side in dict.fromkeys(sides) if side not in self.results]
        settings = self._project.settings
        width = settings.workers.width if settings.workers else settings.jobs
        # With the user's rights, two runs may share a database or a port.
        workers = 1 if self.command.is_trusted else width
        done = in_parallel(self._run, fresh, workers, self._progress, "Running", lambda s: s.label)
        self.results.update(zip(fresh, done, strict=True))

    def _run(self, side: Side) -> Runner | InstallError:
        line = self.command.line
        try:
            installation = side.installation(self._project, line)
            runner = Runner(self.command, self._project, installation, side.label, records=True)
            self._hangs.start(runner)
        except InstallError as error:
            why = str(error)
            if lacking := lacking_wheels(error):  # uv's account is too long to be shown whole
                why = f"There is no wheel of {listing(lacking, 3)}. `--allow-builds` builds one."
            self._gaps[side].append(not_run(line, f"{side.label} cannot be installed. {why}"))
            return error
        if error_text := self._project.build_error:
            why = f"{code(line)} ran on your source folder. {error_text}"
            self._gaps[side].append((not_checked(line, why, decisive=False), Place()))
        if installation.unlike:
            why = (
                f"{code(line)} ran in {side.label} without its own release of "
                f"{listing(installation.unlike, 8)}. "
                "`--allow-builds` builds those that have no wheel."
            )
            self._gaps[side].append((not_checked(line, why, decisive=False), Place()))
        return runner

    def _baseline(self, comparison: Comparison, target: Side, own: Runner) -> Runner | None:
        """The side that the project runs on. Without one, the nearest on which most goes well that
        does not on the target, or None if there is no other side at all.

        A range asks where the project works. So there, what fails on the baseline too still counts
        if another release passes it.
        """

        def mends(other: Runner) -> int:
            return len(compare([other.first], [own.first]).failures)

        def better(other: Runner) -> tuple[int, int, bool]:
            return mends(other), len(other.first.passed - own.first.passed), other.first.is_clean

        baseline = comparison.baseline_of(target)
        known = self._original.runner(baseline) if baseline else None
        if (baseline and comparison.is_move) or (known and (own.first.is_clean or mends(known))):
            return known
        others = self._runners_of(comparison.contrasts(target))
        if known:
            return max([known, *others], key=mends)
        if not (own.first.is_clean or any(map(mends, others))):
            others += self._runners_of(filter(None, [comparison.earlier()]))
        return max(others, key=better, default=None)

    def _runners_of(self, sides: Iterable[Side]) -> list[Runner]:
        return list(filter(None, map(self.runner, filter(_is_installable, sides))))


def _is_installable(side: Side) -> bool:
    return all(release.record for release in side.releases.values())
