"""Compare what the command did on a baseline and on a target. Nothing here runs anything."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from ..analysis.hints import Remark
from ..analysis.problems import NOT_CHECKED, Place, Problem
from ..support.words import code, count, listing, shorten
from .results import Failure, Run, contains, lacked_package

MOST_NAMED = 3
LONGEST_COMMAND = 60
NO_SERVICE = re.compile(
    r"ConnectionRefusedError|gaierror|(?i:connection refused|actively refused|no route to host"
    r"|network is unreachable|name resolution|name or service not known|nodename nor servname"
    r"|all connection attempts failed|connect call failed|(can't|could not) connect to)"
)


@dataclass
class Comparison:
    """What the target broke, and what could not be checked."""

    command: str
    passed: int = 0
    """How many tests passed on the target."""
    failures: list[Failure] = field(default_factory=list)
    """Those that the target is to blame for. One without a test is the command's own."""
    flaky: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    """Tests that passed on the baseline, and neither passed nor failed on the target."""
    problems: list[tuple[Problem, Place]] = field(default_factory=list)
    """What was not checked."""
    wants_rerun: bool = False
    """Something newly failed, and one side has run only once."""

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
    unsteady, cut_off, lacking = [], [], []
    left_out = target[0].left_out.difference(*(run.left_out for run in baseline))
    for failure in suspects:
        if not all(failure.test in keys for keys in steady):
            unsteady.append(failure)
        elif needs_service(failure) and not target[0].is_trusted:
            cut_off.append(failure)
        elif left_out and lacked_package(failure.message):
            lacking.append(failure)
        else:
            result.failures.append(failure)
    _note_flaky(result, unsteady, target)
    _note_no_service(result, cut_off, target[0])
    if lacking:
        result.add_unchecked(
            lacking[0].test,
            f"{shown_command(result.command)} misses a module in {target[0].label}, where "
            f"{listing(sorted(left_out), MOST_NAMED)} could not be installed",
            f"`--allow-builds` builds what has no wheel. {lacking[0].summary}",
        )
    if baseline:
        _note_baseline(result, baseline[0])
        _note_lost(result, baseline[0], target, suspects)
    elif not suspects:
        _note_nothing_tested(result, target[0])
    return result


def failures_among(tests: Collection[str], baseline: Run, run: Run) -> dict[str, Failure] | None:
    """How each of these tests fails in a run, of those that do. None if one has no result.

    A test that a failure elsewhere kept from running fails by that. The empty name is the command.
    """
    if run.obstacle:
        return None
    new, failing = _new_failures([baseline], run), {}
    ran = {*run.passed, *_keys(run.failures)}
    for test in tests:
        # A case whose id holds a version has another id on each side.
        name = test if test in baseline.passed else without_case(test)
        own = [
            failure
            for failure in new
            if not test or name in (failure.test, without_case(failure.test))
        ]
        if test:
            has_run = name in ran or name in map(without_case, ran)
        else:
            has_run = not lost_tests(baseline.passed, run.passed)
        around = [failure for failure in new if contains(failure.test, test)]
        if causes := own or ([] if has_run else around or new):
            failing[test] = causes[0]
        elif not has_run:
            return None
    return failing


def tests_under(name: str, baseline: Run) -> list[str]:
    """The tests that passed in a module or class that now fails as a whole; else just that name."""
    is_group = name not in baseline.passed and "[" not in name
    return sorted(test for test in baseline.passed if is_group and contains(name, test)) or [name]


def needs_service(failure: Failure) -> bool:
    """Whether it failed to reach another machine or process."""
    functions = {frame.function for frame in failure.frames[-2:]}
    is_connecting = not functions.isdisjoint({"create_connection", "getaddrinfo"})
    return is_connecting or bool(NO_SERVICE.search(f"{failure.exception} {failure.message}"))


def flaky_problem(tests: Sequence[str], command: str, decisive: bool) -> tuple[Problem, Place]:
    """The problem of tests that gave different results in one environment."""
    names = _named(test or shorten(command, LONGEST_COMMAND) for test in tests)
    return _not_checked(
        tests[0] or command,
        f"{names} gave different results in the same environment, so no release is blamed",
        "could not check all the tests",
        "Make the flaky test reliable, or leave it out of the command.",
        decisive,
    )


def lost_problem(tests: Sequence[str], baseline: Run, run: Run) -> tuple[Problem, Place]:
    """The problem of tests that passed on the baseline, and have no result in a run."""
    is_cut_short = run.code and (run.unfinished or not run.passed)
    return _not_checked(
        tests[0],
        f"{count(len(tests), 'test')} passed in {baseline.label} and did not run in full in "
        f"{run.label}: {_named(tests)}",
        "could not check all the tests",
        "The command stopped at a failure. Mend that, and run again."
        if is_cut_short
        else "Run the command there to see why they are skipped, not collected or not reached.",
        True,
    )


def regression(unfixed: Run, fixed: Run) -> str:
    """How the fixed code did worse than the unfixed in one environment, if it did.

    A new failure alone shows nothing, since a fix may let more tests start.
    """
    if unfixed.obstacle:
        return ""
    if unfixed.code == 0 and (fixed.code != 0 or fixed.obstacle):
        return f"{shown_command(fixed.command)} passes only without them"
    lost = lost_tests(unfixed.passed, () if fixed.obstacle else fixed.passed)
    if lost and (fixed.obstacle or len(fixed.passed) < len(unfixed.passed)):
        return "fewer tests pass with them than without"
    return f"{_named(lost)} would no longer pass" if lost else ""


def not_run(command: str, why: str, advice: str = "") -> tuple[Problem, Place]:
    """The problem of a command that gave no result on one side."""
    message = f"{shown_command(command)} gave no result: {why}"
    return _not_checked(command, message, "could not run the command", advice, True)


def lost_tests(before: Collection[str], after: Collection[str]) -> list[str]:
    """The tests that passed and no longer do.

    A parameter's id may hold a version or a random value. So a test has lost cases only if fewer
    of them pass.
    """
    old, new = (Counter(map(without_case, tests)) for tests in (before, after))
    missing = set(before).difference(after)
    return sorted(test for test in missing if new[without_case(test)] < old[without_case(test)])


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
    if failures:
        result.flaky = [failure.test for failure in failures]
        has_passed = all(any(_passes(failure, run) for run in target) for failure in failures)
        result.problems.append(flaky_problem(result.flaky, result.command, not has_passed))


def _note_no_service(result: Comparison, failures: list[Failure], run: Run) -> None:
    if failures:
        names = _named(
            failure.test or shorten(run.command, LONGEST_COMMAND) for failure in failures
        )
        step = "Start it" if run.is_trusted else "The sandbox has no network. Give `--trust`"
        result.add_unchecked(
            failures[0].test,
            f"{names} could not reach a service in {run.label}, so no release is blamed",
            f"{step}, or leave those tests out of the command. {failures[0].summary}",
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
    command, failed = shown_command(run.command), _keys(run.failures)
    cut_off = list(filter(needs_service, run.failures or [run.as_a_whole]))
    _note_no_service(result, cut_off, run)
    if cut_off and failed <= _keys(cut_off):
        return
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
        message = f"{shown_command(run.command)} {what} in {run.label}"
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
    result.lost = lost
    result.problems += [lost_problem(lost, baseline, run)] if lost else []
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


def without_case(test: str) -> str:
    """A test's id without its parameters."""
    return test.partition("[")[0]


def _named(tests: Iterable[str]) -> str:
    return listing(map(code, tests), MOST_NAMED)


def shown_command(command: str) -> str:
    """A command as code, short enough to leave room for what is said of it."""
    return code(shorten(command, LONGEST_COMMAND))
