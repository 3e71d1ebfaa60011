"""The search for culprits, in made-up environments where a function stands for the tests."""

import dataclasses
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version

from apiwitness.analysis.problems import Place
from apiwitness.environments.indexes import find_sources
from apiwitness.environments.installer import Lock
from apiwitness.environments.interpreters import Interpreter
from apiwitness.environments.virtual import Installation
from apiwitness.execution.causes import by_cause
from apiwitness.execution.culprits import CulpritSearch
from apiwitness.execution.mixing import Layout, Mixer, versions_of
from apiwitness.execution.results import Failure, Run
from apiwitness.execution.tracebacks import Frame
from apiwitness.execution.trials import SELECTION, Trials
from apiwitness.manifests.config.settings import load_settings
from apiwitness.support.progress import Progress
from reconcile.snapshot import Pin

NAMES = [f"p{number}" for number in range(12)]
TESTS = ["t.py::a", "t.py::b", "t.py::c"]
LAST = 9


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    return load_settings(folder=folder, cache=folder / "cache", store=str(folder / "store"))


def with_budget(base, trials):
    limits = base.options.limits.model_copy(update={"search_trials": trials})
    return dataclasses.replace(base, options=base.options.model_copy(update={"limits": limits}))


def fails(line, through=None):
    frames = [Frame("app.py", line, source="call()")]
    frames += [Frame(f"/site-packages/{through}/core.py", 1)] if through else []
    place = Place("app.py", line)
    return Failure("", "", "KeyError", "", tuple(frames), place)


class World(Mixer):
    """Each package moves from release 1 to `LAST`. `outcome` gives a test's failure, or None."""

    def __init__(self, base, outcome, drag=lambda versions: versions, pythons=("3.11", "3.11")):
        self.outcome, self.drag, self.log = outcome, drag, []
        self.settings, self.sources = base, find_sources(base)
        ends = (
            self.installation(dict.fromkeys(NAMES, str(release)) | {"python": python})
            for release, python in zip((1, LAST), pythons, strict=True)
        )
        super().__init__(*ends, base)
        self.layouts = (Layout(owners={name: [name] for name in NAMES}),) * 2

    def installation(self, versions):
        pins = tuple(Pin(name=name, version=versions[name]) for name in NAMES)
        lock = Lock(text="", pins=pins, cutoff=datetime.now(UTC))
        python = Interpreter(path="", version=f"{versions['python']}.0", prefix="")
        return Installation(python, self.sources, self.settings.options.limits, lock, None)

    def _mix(self, held):
        versions = self.drag(self.bad | held)
        return self.installation(versions) if held.items() <= versions.items() else None

    def _list(self, name):
        return dict.fromkeys(Version(str(release)) for release in range(1, LAST + 1))

    def search(self):
        good, bad = (Command(self, end).at_least(1)[0] for end in self.ends)
        trials = Trials(*(Command(self, end) for end in self.ends), self, Progress())
        search = CulpritSearch(trials, good, bad)
        self.log.clear()
        search.trace(bad.failures)
        search.finish()
        return search.found


class Command:
    def __init__(self, world, installation, tests=TESTS):
        self.world, self.installation, self.tests, self.runs = world, installation, tests, []

    def varied(self, inputs, installation, label):
        return Command(self.world, installation, inputs[SELECTION].split() if inputs else TESTS)

    def remember(self): ...

    def at_least(self, times):
        versions = {n: int(v.split(".")[-1]) for n, v in versions_of(self.installation).items()}
        while len(self.runs) < times:
            self.world.log.append(self.tests)
            outcomes = {test: self.world.outcome(test[-1], versions) for test in self.tests}
            failures = tuple(dataclasses.replace(f, test=t) for t, f in outcomes.items() if f)
            passed = frozenset(test for test in self.tests if not outcomes[test])
            results = {"programs": ("pytest",), "passed": passed, "failures": failures}
            self.runs.append(Run("pytest", "", code=int(bool(failures)), **results))
        return self.runs


def blamed(found):
    return {
        (blame.cause[0].place.line, *blame.culprit[:3])
        for blame in found.blames
        if not blame.is_side_effect
    }


@settings(max_examples=15, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(NAMES), st.integers(2, LAST), st.sampled_from("ab")),
        min_size=1,
        max_size=4,
        unique_by=lambda fault: fault[0],
    ),
    st.sampled_from([None, "right", "p0"]),
)
def test_each_fault_gets_its_line_package_and_release_though_one_hides_the_next(base, faults, clue):
    def outcome(test, versions):
        for line, (name, release, failing) in enumerate(faults, 1):
            if failing == test and versions[name] >= release:
                return fails(line, name if clue == "right" else clue)
        return None

    found = World(base, outcome).search()
    expected = {(line, n, str(r - 1), str(r)) for line, (n, r, _) in enumerate(faults, 1)}
    assert {(b.cause[0].place.line, *b.culprit[:3]) for b in found.blames} == expected
    assert found.held == {name: str(release - 1) for name, release, _ in faults}
    assert found.is_verified and not (found.untraced or found.flaky)


def test_a_clue_in_the_traceback_spares_runs_and_only_the_failing_test_is_run(base):
    world = World(base, lambda test, v: test == "a" and v["p7"] >= 6 and fails(1, "p7"))
    assert blamed(world.search()) == {(1, "p7", "5", "6")}
    assert len(world.log) <= 8 and world.log.count(TESTS) == 1


@pytest.mark.parametrize(
    ("broken", "expected"), [((4, 5), ("7", "8", ())), ((5, 6, 7), ("4", "8", ("5", "6", "7")))]
)
def test_a_release_that_fails_in_another_way_is_neither_blamed_nor_pinned(base, broken, expected):
    def outcome(test, versions):
        return fails(9) if versions["p7"] in broken else versions["p7"] >= 8 and fails(1, "p7")

    found = World(base, outcome).search()
    assert ([blame.culprit[1:4] for blame in found.blames], found.is_verified) == ([expected], True)


def test_a_test_that_fails_only_in_company_is_traced_with_all(base):
    def outcome(test, versions):
        return test == "b" and len(world.log[-1]) == 3 and versions["p3"] >= 4 and fails(1, "p0")

    world = World(base, outcome)
    assert blamed(world.search()) == {(1, "p3", "3", "4")}


@pytest.mark.parametrize("flake", range(1, 8))
def test_a_flake_in_the_middle_of_a_search_blames_no_wrong_release(base, flake):
    def outcome(test, versions):
        is_bad = versions["p7"] >= 6
        if test == "b":
            return is_bad != (is_searching and len(world.log) == flake) and fails(2, "p7")
        return test == "a" and is_bad and fails(1, "p7")

    class Searching(World):
        def holding(self, held):
            nonlocal is_searching
            is_searching = True
            return super().holding(held)

    world, is_searching = Searching(base, outcome), False
    found = world.search()
    rest = set() if found.flaky else {(2, "p7", "5", "6")}
    assert blamed(found) == {(1, "p7", "5", "6"), *rest} and found.flaky <= {"t.py::b"}


def test_a_test_that_fails_at_random_is_named_as_flaky(base):
    world = World(base, lambda test, _: test == "a" and len(world.log) in (2, 3, 5) and fails(1))
    found = world.search()
    assert (found.blames, found.untraced, found.flaky, found.held) == ([], [], {"t.py::a"}, {})


@pytest.mark.parametrize(("guilty", "clue"), [("p1", "p2"), ("p2", "p1"), ("p1", None)])
def test_a_package_that_only_drags_the_culprit_back_is_not_blamed(base, guilty, clue):
    def drag(versions):  # p1 needs a p2 that is no older, and from 3 on works with any
        return versions | {"p1": min(versions["p1"], versions["p2"])}

    def outcome(test, versions):
        if versions["p1"] < 3 and versions["p2"] > 7:
            return fails(9, "p1")
        return test == "a" and versions[guilty] >= 6 and fails(1, clue)

    found = World(base, outcome, drag).search()
    assert (blamed(found), found.held) == ({(1, guilty, "5", "6")}, {guilty: "5"})


def test_packages_that_work_only_together_are_one_culprit_with_two_pins(base):
    def outcome(test, versions):
        if (versions["p4"] >= 5) != (versions["p8"] >= 5):
            return fails(9, "p8")
        return test == "a" and versions["p4"] >= 5 and fails(1, "p4")

    found = World(base, outcome).search()
    assert (blamed(found), found.blames[0].culprit.together) == ({(1, "p4", "4", "5")}, ("p8",))
    assert found.is_verified and found.held.keys() == {"p4", "p8"}


@pytest.mark.parametrize(
    ("name", "release", "expected"), [("python", 11, ("3.10", "3.11")), ("p5", 3, ("2", "3"))]
)
def test_python_is_told_from_a_package_whose_old_releases_need_the_old_python(
    base, name, release, expected
):
    class Wheels(World):
        def _mix(self, held):
            is_old = int(held.get("p5", LAST)) < 4 and "python" not in held
            return super()._mix(held | {"python": "3.9"} if is_old else held)

    def drag(versions):  # from 4 on, p5 needs Python 3.10, and before it has no wheel for that
        is_old = versions["python"] == "3.9"
        return versions | {"p5": min(versions["p5"], "3") if is_old else max(versions["p5"], "4")}

    def outcome(test, versions):
        return test == "a" and versions[name] >= release and fails(1)

    found = Wheels(base, outcome, drag, ("3.9", "3.12")).search()
    assert blamed(found) == {(1, name, *expected)}


@pytest.mark.parametrize("trials", [1, 3])
def test_past_its_budget_a_search_says_what_it_has(base, trials):
    base = with_budget(base, trials)
    found = World(base, lambda test, v: test == "a" and v["p7"] >= 7 and fails(1, "p7")).search()
    assert "limits.search_trials" in found.stopped
    if trials == 1:
        assert (found.blames, len(found.untraced), found.held) == ([], 1, {})
    else:
        ((_, culprit, *_),) = found.blames
        assert (culprit.name, "7" in culprit.skipped, found.is_verified) == ("p7", True, True)


def test_a_cause_that_was_traced_before_the_budget_ran_out_keeps_its_package(base):
    def outcome(test, versions):
        if test == "a":
            return versions["p7"] >= 7 and fails(1, "p7")
        return test == "b" and versions["p9"] >= 7 and fails(2)

    found = World(with_budget(base, 3), outcome).search()
    assert (blamed(found), len(found.untraced)) == ({(1, "p7", "1", "9")}, 1)


def test_tests_that_meet_one_error_are_one_cause_and_each_assertion_is_its_own():
    def in_test(line, exception, message):
        frames = (Frame("test_a.py", line, source="call()"),)
        return Failure(f"t{line}", "", exception, message, frames, Place("test_a.py", line))

    same = [in_test(line, "TypeError", f"no keyword 'x' at 0x{line}f") for line in (1, 2)]
    asserts = [in_test(line, "AssertionError", "assert 1 == 2") for line in (3, 4)]
    causes = by_cause([*asserts, *same, fails(1), fails(1), fails(1), fails(2)])
    assert list(map(len, causes)) == [3, 2, 1, 1, 1]


def lacks_imp(package=None):
    frames = fails(1, package).frames
    return Failure(
        "", "", "ModuleNotFoundError", "No module named 'imp'", frames, Place("app.py", 1)
    )


@pytest.mark.parametrize(
    ("package", "since", "at_fault", "held"),
    [
        (None, 1, "python", {"python": "3.11"}),
        ("p2", 1, "p2", {"python": "3.11"}),
        ("p2", 5, "p2", {"p2": "4"}),
    ],
)
def test_a_package_whose_own_code_fails_on_the_new_python_is_at_fault(
    base, package, since, at_fault, held
):
    def outcome(test, versions):
        return versions["python"] == 12 and versions["p2"] >= since and lacks_imp(package)

    found = World(base, outcome, pythons=("3.11", "3.12")).search()
    assert ([blame.culprit.at_fault for blame in found.blames], found.held) == ([at_fault], held)


def test_python_is_not_blamed_for_a_release_that_only_the_new_python_gets(base):
    def drag(versions):
        return versions | {"p5": "1"} if versions["python"] == "3.11" else versions

    def outcome(test, versions):
        return fails(1) if versions["p5"] > 1 else versions["python"] == 12 and fails(2)

    found = World(base, outcome, drag, ("3.11", "3.12")).search()
    assert {(line, name) for line, name, *_ in blamed(found)} == {(1, "p5"), (2, "python")}
