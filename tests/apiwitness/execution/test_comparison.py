"""Comparing the runs of a baseline and a target."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apiwitness.execution.comparison import compare
from apiwitness.execution.results import Failure, Run

TESTS = ["a.py::one", "a.py::two", "b.py::three"]
OUTCOMES = st.sampled_from(["passed", "passed", "failed", "skipped", "unfinished", "absent"])


def run(outcomes, **fields):
    def having(outcome):
        return frozenset(test for test in outcomes if outcomes[test] == outcome)

    failures = tuple(Failure(*test.split()) for test in sorted(having("failed")))
    results = {name: having(name) for name in ("passed", "skipped", "unfinished")}
    fields = {"code": int(bool(failures)), "programs": ("pytest",), **fields}
    return Run("pytest", "side", failures=failures, **results, **fields)


RUNS = st.lists(
    st.fixed_dictionaries(dict.fromkeys(TESTS, OUTCOMES)).map(run), min_size=2, max_size=2
)


def decisive(result):
    return [problem for problem, _ in result.problems if problem.decisive]


@given(RUNS, RUNS)
def test_each_test_of_the_baseline_passes_or_is_named(baseline, target):
    result = compare(baseline, target)
    named = " ".join([*(p.message for p in decisive(result)), *(f.test for f in result.failures)])
    for test in baseline[0].passed - target[0].passed - target[1].passed:
        assert test in named
    for failure in result.failures:
        assert all(failure in each.failures for each in target)
        assert not any(failure in each.failures for each in baseline)
        assert all(failure.test in each.passed or each.is_clean for each in baseline)


@given(RUNS)
def test_a_side_that_does_as_the_baseline_is_not_blamed(runs):
    result = compare(runs[:1], runs[:1])
    assert (result.failures, result.wants_rerun) == ([], False)
    assert bool(decisive(result)) == bool(runs[0].unfinished or not runs[0].passed)


def test_a_subtest_is_not_hidden_by_another_that_failed_before():
    known = {"a.py::fine": "passed", "a.py::one (i=1)": "failed"}
    result = compare([run(known)] * 2, [run({**known, "a.py::one (i=2)": "failed"})] * 2)
    assert result.failures == [Failure("a.py::one", "(i=2)")]


def test_a_case_whose_id_differs_is_not_lost_but_a_missing_one_is():
    old = run({"a.py::one[x]": "passed", "a.py::one[1.0]": "passed"})
    assert not compare(
        [old], [run({"a.py::one[x]": "passed", "a.py::one[2.0]": "passed"})]
    ).problems
    assert decisive(compare([old], [run({"a.py::one[x]": "passed"})]))


@pytest.mark.parametrize(("is_trusted", "step"), [(True, "Start it"), (False, "`--trust`")])
def test_a_service_that_cannot_be_reached_blames_nobody(is_trusted, step):
    good = run({"a.py::one": "passed", "a.py::two": "passed"}, is_trusted=is_trusted)
    refused = Failure("a.py::two", exception="ConnectionRefusedError")
    down = replace(good, code=1, passed=frozenset(["a.py::one"]), failures=(refused,))
    result = compare([down] * 2, [down] * 2)
    assert (result.failures, [step in p.hints[0].text for p in decisive(result)]) == ([], [True])
    # With the user's rights, a release that newly wants the network does fail.
    assert compare([good] * 2, [down] * 2).failures == [refused] * is_trusted


def test_a_skipped_subtest_is_no_pass():
    passed = {"a.py::one": "passed"}
    assert decisive(compare([run(passed)], [run(passed, skipped_subtests={"a.py::one": 1})]))


def test_a_timeout_on_either_side_blames_nobody():
    late = run({"a.py::one": "failed"}, code=None, timed_out=True, obstacle="it ran past the limit")
    good, bad = run({"a.py::one": "passed"}), run({"a.py::one": "failed"})
    for sides in (([good], [late]), ([late], [bad]), ([good, good], [bad, late]), ([], [late])):
        assert [problem.kind for problem in decisive(compare(*sides))] == ["not-checked"]


@pytest.mark.parametrize(
    ("command", "scripts", "may_hide"),
    [
        ("cd tests && uv run pytest", "", False),
        ("pytest a && pytest b", "", True),
        ("./test.sh", "#!/bin/sh\nset -e\npytest \\\n  -q\n# done\n", False),
        ("./test.sh", "set -e\npytest\npython smoke.py", True),
        ("make test", "test:\n\tpytest\n", False),
        ("make", "all: test smoke\nsmoke:\n\tpython smoke.py\ntest:\n\tpytest\n", True),
        ("npm test", "", True),
    ],
)
def test_an_old_failure_may_hide_the_later_steps(command, scripts, may_hide):
    side = run({"a.py::one": "passed", "a.py::two": "failed"})
    side = replace(side, command=command, scripts=scripts)
    assert bool(decisive(compare([side], [side]))) == may_hide


@pytest.mark.parametrize(
    ("module", "left_out", "is_blamed"),
    [("yaml", {"pyyaml"}, False), ("yaml", set(), True), ("distutils", {"pyyaml"}, True)],
)
def test_a_package_that_we_left_out_is_no_break(module, left_out, is_blamed, monkeypatch):
    monkeypatch.setattr("sys.stdlib_module_names", {"distutils"})
    old = run({"a.py::one": "passed"})
    missed = Failure("a.py::one", "", "ModuleNotFoundError", f"No module named '{module}'")
    new = replace(run({"a.py::one": "failed"}, left_out=frozenset(left_out)), failures=(missed,))
    result = compare([old, old], [new, new])
    assert bool(result.failures) == is_blamed
    assert any(problem.decisive for problem, _ in result.problems) != is_blamed
