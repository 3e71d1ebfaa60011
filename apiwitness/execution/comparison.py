"""Compare what the command did on a baseline and on a target. Nothing here runs anything."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from ..analysis.hints import Remark
from ..analysis.problems import NOT_CHECKED, Place, Problem
from ..support.words import code, count, listing, shorten
from .results import Failure, Run, contains

MOST_REPORTED = 500
MOST_NAMED = 3
LONGEST_COMMAND = 60


@dataclass
class Comparison:
    """What the target broke, and what could not be checked."""

    command: str
    passed: int = 0
    """How many tests passed on the target."""
    failures: list[Failure] = field(default_factory=list)
    """Those that the target is to blame for. One without a test is the command's own."""
    problems: list[tuple[Problem, Place]] = field(default_factory=list)
    wants_rerun: bool = False
    """Something newly failed, and one side has run only once."""

    def blame(self, failure: Failure, run: Run) -> None:
        """Record a failure of the target's run as breaking."""
        self.failures.append(failure)
        if len(self.failures) > MOST_REPORTED:
            return
        if failure.test:
            kind, path = "test-failed", failure.test
            message = f"{code(f'{path} {failure.subtest}'.strip())} fails"
            brief = f"fails {code(path.rpartition('::')[2])}"
        else:
            kind, path = "command-failed", self.command
            message, brief = f"{_shown(path)} exits with {run.code}", "fails the command"
        hints = (Remark(failure.summary),) if failure.summary else ()
        problem = Problem(kind, "breaking", path, message, brief, hints=hints, grounds="run")
        self.problems.append((problem, failure.place))

    def add_unchecked(self, path: str, message: str, advice: str, decisive: bool = True) -> None:
        """Record what was not checked. `path` is a test, or else the command."""
        brief = "could not check all the tests"
        self.problems.append(_not_checked(path or self.command, message, brief, advice, decisive))


def compare(baseline: Sequence[Run], target: Sequence[Run]) -> Comparison:
    """Each side has its runs so far. With no baseline, each failure that repeats counts.

    Every test that passed on the baseline either passed on the target, is blamed on it, or is named
    in a not-checked problem.
    """
    result = Comparison(target[0].command, len(target[0].passed))
    if stopped := next((run for run in (*baseline, *target) if run.obstacle), None):
        why = f"in {stopped.label}, {stopped.obstacle}"
        result.problems.append(not_run(result.command, why, stopped.advice))
        return result
    suspects = _new_failures(baseline[:1], target[0])
    result.wants_rerun = bool(suspects) and 1 in (len(baseline), len(target))
    steady = [_keys(_new_failures([old], new)) for old in baseline for new in target]
    steady = steady or [_keys(_new_failures([], new)) for new in target]
    unsteady = []
    for failure in suspects:
        if all(failure.test in keys for keys in steady):
            result.blame(failure, target[0])
        else:
            unsteady.append(failure)
    _note_flaky(result, unsteady, target)
    if baseline:
        _note_baseline(result, baseline[0])
        _note_lost(result, baseline[0], target, suspects)
    elif not suspects:
        _note_nothing_tested(result, target[0])
    return result


def regression(unfixed: Run, fixed: Run) -> str:
    """How the fixed code did worse than the unfixed in one environment, if it did.

    A new failure alone shows nothing, since a fix may let more tests start.
    """
    if unfixed.obstacle:
        return ""
    if unfixed.code == 0 and (fixed.code != 0 or fixed.obstacle):
        return f"{_shown(fixed.command)} passes only without them"
    lost = lost_tests(unfixed.passed, () if fixed.obstacle else fixed.passed)
    if lost and (fixed.obstacle or len(fixed.passed) < len(unfixed.passed)):
        return "fewer tests pass with them than without"
    return f"{_named(lost)} would no longer pass" if lost else ""


def not_run(command: str, why: str, advice: str = "") -> tuple[Problem, Place]:
    """The problem of a command that gave no result on one side."""
    message = f"{_shown(command)} gave no result: {why}"
    return _not_checked(command, message, "could not run the command", advice, True)


def lost_tests(before: Collection[str], after: Collection[str]) -> list[str]:
    """The tests that passed and no longer do.

    A parameter's id may hold a version or a random value. So a test has lost cases only if fewer
    of them pass.
    """
    old, new = (Counter(map(_function, tests)) for tests in (before, after))
    missing = set(before).difference(after)
    return sorted(test for test in missing if new[_function(test)] < old[_function(test)])


def _new_failures(baseline: Sequence[Run], target: Run) -> list[Failure]:
    """The target's failures of what worked on the baseline, if there is one."""
    whole = [target.as_a_whole] if target.code and not target.failures else []
    if not baseline:
        is_empty = target.programs and not (target.passed or target.unfinished or target.uncaught)
        return list(target.failures) or ([] if is_empty else whole)
    (old,) = baseline
    if old.is_clean:
        return list(target.failures) or whole
    new = [failure for failure in target.failures if _worked(failure, old)]
    # pytest may not even start, or a later step of a shell line may fail.
    has_ended_early = whole and old.passed and not target.programs
    has_new_code = target.code and old.code == 0 and old.passed
    return new or ([target.as_a_whole] if has_ended_early or has_new_code else [])


def _worked(failure: Failure, baseline: Run) -> bool:
    """Whether the baseline was seen to pass what fails here."""
    if failure.test in baseline.passed:
        return True
    old = {each.subtest for each in baseline.failures if each.test == failure.test}
    if old:  # its other subtests passed, unless it was cut short
        return "" not in old and failure.subtest not in old and not baseline.unfinished
    is_group = "[" not in failure.test
    return is_group and any(contains(failure.test, test) for test in baseline.passed)


def _note_flaky(result: Comparison, failures: list[Failure], target: Sequence[Run]) -> None:
    if not failures:
        return
    names = _named(failure.test or shorten(result.command, LONGEST_COMMAND) for failure in failures)
    has_passed = all(any(_passes(failure, run) for run in target) for failure in failures)
    result.add_unchecked(
        failures[0].test,
        f"{names} gave different results in the same environment, so no release is blamed",
        "Make the flaky test reliable, or leave it out of the command.",
        decisive=not has_passed,
    )


def _passes(failure: Failure, run: Run) -> bool:
    """Whether the run shows working what failed in another."""
    if not failure.test:
        return run.is_clean
    is_seen = any(contains(failure.test, test) for test in run.passed)
    return is_seen and failure.test not in _keys(run.failures)


def _note_baseline(result: Comparison, run: Run) -> None:
    """Say what the baseline's own failures hide."""
    if run.is_clean and not run.unfinished:
        return
    command, failed = _shown(run.command), _keys(run.failures)
    first = run.failures[0] if run.failures else run.as_a_whole
    cause = f"{code(first.test)} fails: {first.summary}" if first.test else first.summary
    advice = f"Make it pass in {run.label}, or leave out what fails there. {cause}".strip()
    if not run.passed and run.programs and not failed:
        _note_nothing_tested(result, run)
    elif not run.passed or (run.code and not failed):
        message = f"{command} shows nothing" if not run.passed else f"{command} is not all checked"
        result.add_unchecked(run.command, f"{message}: it fails in {run.label} too", advice)
    elif run.unfinished:
        rest = count(len(run.unfinished), "test")
        result.add_unchecked(run.command, f"{command} stops in {run.label} before {rest}", advice)
    elif run.code and _may_skip_steps(run):
        message = f"{command} fails in {run.label}, and may stop there before its later steps"
        result.add_unchecked(run.command, message, advice)
    else:
        message = f"{_named(sorted(failed))} failed in {run.label} too, which shows nothing"
        result.add_unchecked(run.command, message, "", decisive=False)


def _note_nothing_tested(result: Comparison, run: Run) -> None:
    if run.programs and (not run.passed or run.unfinished):
        what = (
            f"did not reach {count(len(run.unfinished), 'test')}" if run.passed else "ran no test"
        )
        message = f"{_shown(run.command)} {what} in {run.label}"
        result.add_unchecked(run.command, message, "Check its paths, and why tests are skipped.")


def _note_lost(
    result: Comparison, baseline: Run, target: Sequence[Run], suspects: list[Failure]
) -> None:
    """Name the tests that passed on the baseline and neither passed nor failed on the target."""
    run, explained = target[0], _keys(suspects)
    passed = frozenset().union(*(each.passed for each in target))
    groups = [name for name in _keys(result.failures) - baseline.passed if name or not run.passed]
    lost = [
        test
        for test in lost_tests(baseline.passed, passed)
        if test not in explained and not any(contains(group, test) for group in groups)
    ]
    lost += [
        test
        for test, skipped in run.skipped_subtests.items()
        if test in baseline.passed and skipped > baseline.skipped_subtests.get(test, 0)
    ]
    if lost:
        result.add_unchecked(
            lost[0],
            f"{count(len(lost), 'test')} passed in {baseline.label} and did not run in full in "
            f"{run.label}: {_named(lost)}",
            "Run the command there to see why they are skipped, not collected or not reached.",
        )
    old = _keys(baseline.failures)
    unproved = [
        test
        for test in sorted(_keys(run.failures) - explained - old)
        if not any(contains(group, test) for group in old)
    ]
    if unproved and baseline.passed:
        message = f"{_named(unproved)} failed in {run.label}, and did not run in {baseline.label}"
        result.add_unchecked(unproved[0], message, f"Make it run in {baseline.label}.")


def _may_skip_steps(run: Run) -> bool:
    """Whether failed tests may have kept a shell, a script or make from going on.

    They cannot have if the one step that runs them is the last.
    """

    def runs_tests(step: str) -> bool:
        return any(re.search(rf"\b{re.escape(program)}\b", step) for program in run.programs)

    steps = run.command.split("&&")
    if not runs_tests(steps[-1]):
        lines = re.sub(r"(?m)^\s*#.*", "", run.scripts.replace("\\\n", " "))
        if len(re.findall(r"(?m)^\t", lines)) > 1:  # make takes its recipes in any order
            return True
        steps += filter(str.strip, re.split(r"&&|\n", lines))
    return not runs_tests(steps[-1]) or any(map(runs_tests, steps[:-1]))


def _not_checked(
    path: str, message: str, brief: str, advice: str, decisive: bool
) -> tuple[Problem, Place]:
    hints = (Remark(advice),) if advice else ()
    problem = Problem(NOT_CHECKED, "risky", path, message, brief, None, hints, "run", decisive)
    return problem, Place()


def _keys(failures: Iterable[Failure]) -> set[str]:
    return {failure.test for failure in failures}


def _function(test: str) -> str:
    return test.partition("[")[0]


def _named(tests: Iterable[str]) -> str:
    return listing(map(code, tests), MOST_NAMED)


def _shown(command: str) -> str:
    return code(shorten(command, LONGEST_COMMAND))
