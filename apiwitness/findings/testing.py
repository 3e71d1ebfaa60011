"""Run the user's command on each side, and choose what each result is set against."""

from collections import defaultdict
from collections.abc import Iterable

from ..analysis.problems import Examined, Place, Problem, not_checked
from ..environments.project import UserProject
from ..environments.uv import InstallError
from ..execution.comparison import lost_tests, not_run
from ..execution.runner import Runner, compare_sides
from ..support.progress import Progress
from ..support.words import code, listing
from .sides import Comparison, Side

TEST_KINDS = ("test-failed", "command-failed")


class CommandCheck:
    """The user's command, on one state of the project. It runs once on each side."""

    def __init__(
        self,
        command: str,
        project: UserProject,
        progress: Progress,
        original: "CommandCheck | None" = None,
    ) -> None:
        """An edited project is set against the `original` on the baseline."""
        self.command = command
        self._project = project
        self._progress = progress
        self._original = original or self
        self._runners: dict[Side, Runner | None] = {}
        self._gaps: defaultdict[Side, list[tuple[Problem, Place]]] = defaultdict(list)
        self._compared: dict[tuple[Runner | None, Runner], list[tuple[Problem, Place]]] = {}

    def add_problems(
        self, comparison: Comparison, target: Side, found: defaultdict[str, Examined]
    ) -> None:
        """Add the tests that fail on a target, and those that did not run there."""
        only, *others = {*comparison.changed, *(p.name for p in comparison.packages)} or {""}
        examined = found["" if others or only not in found else only]
        if not comparison.is_move and not all(r.record for r in target.releases.values()):
            return  # it cannot be installed, which its row says
        if runner := self.runner(target):
            baseline, run = self._baseline(comparison, target, runner), runner.first
            lost = lost_tests(baseline.first.passed, run.passed) if baseline else []
            # What fails on the baseline hides nothing of a target on which all passes.
            if lost or not run.is_clean:
                if comparison.is_move and comparison.baseline and not baseline:
                    examined.add_all(self._original._gaps[comparison.baseline])
                else:
                    examined.add_all(self._compare(baseline, runner))
        examined.add_all(self._gaps[target])

    def runner(self, side: Side) -> Runner | None:
        """The command on a side, once it has run there; None if the side cannot be installed."""
        if side not in self._runners:
            with self._progress.phase("Running", 1), self._progress.step(side.label):
                self._runners[side] = self._run(side)
        return self._runners[side]

    def exit_code(self, side: Side) -> int | None:
        """None where it could not be run, or gave no result."""
        return runner.first.code if (runner := self.runner(side)) else None

    def _run(self, side: Side) -> Runner | None:
        try:
            environment, unlike = side.install_for(self._project, self.command)
        except InstallError as error:
            why = f"{side.label} cannot be installed. {error}"
            self._gaps[side].append(not_run(self.command, why))
            return None
        if unlike:
            why = (
                f"{code(self.command)} ran in {side.label} without its own release of "
                f"{listing(unlike, 8)}. `--allow-builds` builds those that have no wheel."
            )
            self._gaps[side].append((not_checked(self.command, why, decisive=False), Place()))
        runner = Runner(self.command, self._project, environment, label=side.label)
        runner.first  # noqa: B018  while the progress shows
        return runner

    def _baseline(self, comparison: Comparison, target: Side, own: Runner) -> Runner | None:
        """The side that the project runs on. Without one, the nearest on which most goes well that
        does not on the target, or None if there is no other side at all."""
        if (baseline := comparison.baseline_of(target)) and (
            (runner := self._original.runner(baseline)) or comparison.is_move
        ):
            return runner
        others = self._runners_of(comparison.contrasts(target))
        if not others and not own.first.is_clean:
            others = self._runners_of(filter(None, [comparison.earlier()]))

        def better(other: Runner) -> tuple[int, bool]:
            return len(set(other.first.passed) - set(own.first.passed)), other.first.is_clean

        return max(others, key=better, default=None)

    def _runners_of(self, sides: Iterable[Side]) -> list[Runner]:
        installed = (side for side in sides if all(r.record for r in side.releases.values()))
        return list(filter(None, map(self.runner, installed)))

    def _compare(self, baseline: Runner | None, runner: Runner) -> list[tuple[Problem, Place]]:
        if (baseline, runner) not in self._compared:
            with self._progress.phase("Running", 1), self._progress.step(runner.label):
                self._compared[baseline, runner] = list(compare_sides(baseline, runner).problems)
        return self._compared[baseline, runner]
