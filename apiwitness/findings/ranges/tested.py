"""What a release's row says of running the project.

Rows are stored and published, and what ran may have seen secrets. So a row takes no text from a
run: it is worded here, from tests' names, counts, exceptions' types and the project's own files.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ...analysis.problems import NOT_CHECKED, Examined, Place, Problem
from ...environments.uv import InstallError
from ...execution.results import Failure, Run, contains
from ...execution.runner import Runner
from ...snapshots.store.runs import CommandResult, FailedTest
from ...support.words import code, shorten

MOST_FAILURES = 100
LONGEST_NAME = 200
TYPE_NAME = re.compile(r"[\w.<>]{1,200}")
NO_RESULT = {
    "ran": "no test passed",
    "not-installed": "could not be installed with your project and its tests",
    "timed-out": "your tests ran past the time limit",
    "no-result": "your tests gave no result",
}
VERBS = {"import-failed": "breaks the import of", "behaviour-changed": "behaves differently in"}


def tally(
    result: Runner | InstallError, found: Examined, fullest: Collection[str]
) -> CommandResult:
    """How the command did on one release, whose problems are `found`.

    `fullest` are the tests that passed where most did. They show how many a module holds that does
    not even load here.
    """
    if isinstance(result, InstallError):
        return CommandResult(status="not-installed")
    first = result.first
    if first.obstacle:
        return CommandResult(status="timed-out" if first.timed_out else "no-result")
    runs = [run for run in result.runs if not run.obstacle]
    # A flaky test counts as passed, so that the row does not depend on which run came first.
    run = min(runs, key=lambda run: (not run.is_clean, len(run.failures), -len(run.passed)))
    failures = list(run.failures) or ([run.as_a_whole] if run.code else [])
    is_one_test = not (run.programs or fullest)
    passed = int(run.is_clean) if is_one_test else len(run.passed)
    failed = int(not run.is_clean) if is_one_test else _count_failed(run, fullest)
    return CommandResult(
        passed=passed,
        failed=failed,
        skipped=len(run.skipped),
        total=passed + failed + len(run.unfinished),
        failures=_described(failures, found),
    )


def publishable(
    found: Examined, from_running: Collection[str], tests: CommandResult | None
) -> Examined:
    """The problems, with our own words in place of each `brief` that came `from_running`."""
    worded = Examined()
    for problem, place in found:
        is_ran = problem.brief in from_running
        for brief in _briefs(problem, place, tests) if is_ran else [problem.brief]:
            worded.add(replace(problem, brief=brief), place)
    return worded


def function_of(test: str) -> str:
    """A test's name without its parameters, whose values may be secrets."""
    return shorten(test.partition("[")[0], LONGEST_NAME)


def _briefs(problem: Problem, place: Place, tests: CommandResult | None) -> Iterator[str]:
    names = _tests_of(problem)
    if problem.kind == NOT_CHECKED and tests and not tests.passed:
        yield NO_RESULT[tests.status]
    elif problem.kind == NOT_CHECKED:
        yield f"could not check all of your {'tests' if tests else 'modules'}"
    elif failures := [one for one in (tests.failures if tests else ()) if _fails(one.test, names)]:
        yield from (f"fails {one.brief}" for one in failures)
    else:
        verb = VERBS.get(problem.kind, "breaks")
        yield f"{verb} {code(place.file) if place.file else 'your project'}"


def _tests_of(problem: Problem) -> set[str]:
    if problem.kind == "command-failed":
        return {""}
    return set(map(function_of, problem.tests or [problem.path]))


def _fails(failure: str, tests: Collection[str]) -> bool:
    """Whether a failure is of one of these tests, or of a module or class that holds one."""
    return failure in tests or (bool(failure) and any(contains(failure, test) for test in tests))


def _count_failed(run: Run, fullest: Collection[str]) -> int:
    names = {failure.test for failure in run.failures}
    if not (run.programs or run.is_clean):
        return len(fullest)  # pytest did not even start
    groups = [name for name in names if name not in fullest and "[" not in name]
    lacking = set(fullest).difference(run.passed, run.skipped, run.unfinished, names)
    return len(names) + sum(
        max(sum(contains(group, test) for test in lacking) - 1, 0) for group in groups
    )


def _described(failures: Sequence[Failure], found: Examined) -> tuple[FailedTest, ...]:
    """One entry for each test function, those that the release is to blame for first."""
    blamed = {t for p in found.problems if p.severity == "breaking" for t in _tests_of(p)}
    cases = Counter(function_of(failure.test) for failure in failures)
    first = {function_of(failure.test): failure for failure in reversed(failures)}
    described = [
        FailedTest(
            test=name,
            cases=cases[name],
            exception=failure.exception if TYPE_NAME.fullmatch(failure.exception) else "",
            file=failure.place.file,
            line=failure.place.line,
            blamed=_fails(name, blamed),
        )
        for name, failure in first.items()
    ]
    return tuple(sorted(described, key=lambda one: (not one.blamed, one.test))[:MOST_FAILURES])
