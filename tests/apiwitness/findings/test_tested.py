"""A row is worded from an allow-list, whatever a finding from running holds."""

from types import SimpleNamespace

import pytest

from apiwitness.analysis.hints import Remark
from apiwitness.analysis.kinds import KINDS
from apiwitness.analysis.problems import Examined, Place, Problem
from apiwitness.execution.results import Failure, Run
from apiwitness.findings.ranges.tested import publishable, tally

MARKER = "xyzzy value"
ALL = frozenset({"a.py::one", "a.py::two", "b.py::three"})


def counted(*runs, fullest=ALL, found=None):
    runs = [Run("pytest", "lib", **{"programs": ("pytest",), "code": 1, **run}) for run in runs]
    return tally(SimpleNamespace(first=runs[0], runs=runs), found or Examined(), fullest)


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_no_text_of_a_finding_from_running_reaches_a_row(kind):
    failure = Failure(f"a.py::one[{MARKER}]", MARKER, MARKER, MARKER, place=Place(source=MARKER))
    tests = counted({"failures": (failure,), "output": MARKER})
    texts = dict.fromkeys(("path", "message", "brief", "parameter", "before", "after"), MARKER)
    for names in (), (failure.test,):
        found = Examined()
        problem = Problem(kind.name, kind.severity, **texts, hints=(Remark(MARKER),), tests=names)
        found.add(problem, Place("app.py", 3, MARKER))
        reason = publishable(found, {MARKER}, tests).reason()
        assert bool(reason) == (found.fails or found.unchecked)
        assert "xyzzy" not in (reason + tests.model_dump_json()).lower()


@pytest.mark.parametrize(
    ("runs", "fullest", "score"),
    [
        ([{"failures": (Failure("a.py"),), "passed": {"b.py::three"}}], ALL, "1 of 3"),
        ([{"failures": (Failure("a.py"),), "unfinished": {"b.py::three"}}], ALL, "0 of 3"),
        ([{"programs": ()}], ALL, "0 of 3"),
        ([{"programs": ()}], (), "0 of 1"),
        ([{"programs": (), "code": 0}], (), "1 of 1"),
        ([{"failures": (Failure("a.py::one"),)}, {"passed": ALL, "code": 0}], ALL, "3 of 3"),
        ([{"obstacle": "it hung", "timed_out": True}], ALL, "no result"),
    ],
)
def test_the_count(runs, fullest, score):
    assert counted(*runs, fullest=fullest).score == score


def test_a_module_that_does_not_load_is_blamed_with_its_tests():
    found = Examined()
    problem = Problem("test-failed", "breaking", "a.py", "", "ran", tests=("a.py::one",))
    found.add(problem, Place("app.py", 1))
    failures = (Failure("a.py", exception="ImportError"), Failure("b.py"))
    tests = counted({"failures": failures}, found=found)
    assert {one.test: one.blamed for one in tests.failures} == {"a.py": True, "b.py": False}
    assert publishable(found, {"ran"}, tests).reason() == "Fails `a.py` (ImportError)."
