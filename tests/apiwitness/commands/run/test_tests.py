"""A table whose verdicts come from the project's own tests."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

from apiwitness.environments.interpreters import find_interpreter
from apiwitness.support.marked import END, START
from tests.support.project import ROOT
from tests.support.wheels import repack

MARKER = "xyzzy"
TESTS = f"""
import warnings, lib, pytest

def test_fine():
    warnings.warn("{MARKER}-warned", DeprecationWarning)
    print("{MARKER}-printed")

@pytest.mark.parametrize("word", ["{MARKER}-1", "{MARKER}-2"])
def test_asks(word):
    assert lib.decide(word) == "ask " + word

def test_hopeless():
    raise ConnectionError("{MARKER}-raised")

@pytest.mark.skip(reason="{MARKER}-skipped")
def test_never(): ...
"""
CHECK = """
import unittest, lib
class Case(unittest.TestCase):
    def test_fine(self): ...
    def test_asks(self):
        self.assertEqual(lib.decide(""), "ask ")
"""
UNITTEST = 'requirement = "lib"\ncommand = "python -m unittest"\n'


def release(project, version, answer, **options):
    text = f"def decide(word):\n    return '{answer} ' + word"
    project.wheel("lib", version, text, **options)


def verdicts(result):
    return {version: row["verdict"] for version, row in result.releases.items()}


@pytest.fixture(scope="module")
def owner(shared_project):
    repack(shared_project.wheels, "pytest")
    release(shared_project, "1.0", "ask")
    release(shared_project, "2.0", "allow")
    shared_project.write("test_it.py", TESTS)
    shared_project.write("requirements.txt", "lib==1.0")
    shared_project.write("TABLE.md", f"{START}\n{END}\n")
    shared_project.write(
        "apiwitness.toml",
        f'requirement = "lib"\nsupports = ">=1"\ncommand = "pytest -k \'not {MARKER}_typed\'"',
    )
    return shared_project


@pytest.fixture(scope="module")
def table(owner):
    return owner.ask("run", "--update", "TABLE.md")


def test_a_row_says_how_many_passed_and_why_the_others_failed(owner, table):
    assert (table.code, table.package["asked"], table.package["window"]) == (1, True, "==1.0")
    tests = table.releases["2.0"]["tests"]
    assert [tests[key] for key in ("passed", "failed", "skipped", "total")] == [1, 3, 1, 4]
    assert [tuple(failure.values()) for failure in tests["failures"]] == [
        ("test_it.py::test_asks", 2, "AssertionError", "test_it.py", 10, True),
        ("test_it.py::test_hopeless", 1, "ConnectionError", "test_it.py", 13, False),
    ]
    written = (owner.folder / "TABLE.md").read_text()
    assert "| 1.0 | compatible | 3 of 4, 1 skipped |" in written
    assert "| 2.0 | incompatible | 1 of 4, 1 skipped |" in written
    assert "Fails `test_asks` (AssertionError). Failing, but not traced to this release" in written
    assert "The verdicts rest on your tests, which ran on each release." in written
    assert owner.cli("run", "--update", "TABLE.md", "--check").err.endswith("is up to date.\n")


def test_nothing_that_the_tests_saw_or_said_is_stored_or_published(owner, table):
    assert MARKER in table.out
    assert owner.plain("publish", "../site").code == 0
    site = owner.base / "site"
    files = [owner.folder / "TABLE.md", *owner.store.rglob("*"), *site.rglob("*")]
    assert [f for f in files if f.is_file() and MARKER.encode() in f.read_bytes()] == []
    assert (
        "<code>test_it.py::test_asks</code> (2 cases): <code>AssertionError</code> "
        "at <code>test_it.py:10</code>"
    ) in (site / "index.html").read_text()
    assert "lib 2.0: incompatible, 1 of 4 tests pass" in (site / "feed.xml").read_text()
    assert "lib: tested ==1.0" in (site / "packages/lib/badge.svg").read_text()
    assert owner.plain("verify", site).code == 0


def test_check_has_the_same_counts(owner, table):
    said = owner.cli("check").words
    assert "lib: 3 of 4, 1 skipped on 1.0; 1 of 4, 1 skipped on 2.0." in said
    assert "2.0: Fails test_asks (AssertionError)." in said


def test_junit_has_a_case_for_each_test_that_fails(owner, table):
    suite = ElementTree.fromstring(owner.cli("run", "--format", "junit").out)[0]
    cases = [case for case in suite if case.get("classname").startswith("lib 2.0")]
    assert [(case.get("name"), case.get("line"), case[0].tag) for case in cases] == [
        ("test_it.py::test_asks", "10", "failure"),
        ("test_it.py::test_hopeless", "13", "skipped"),
    ]
    assert (cases[0][0].get("type"), "allow" in cases[0][0].text) == ("AssertionError", True)


def test_a_nox_session_runs_the_tests_and_the_run_does_not_again(project, monkeypatch):
    release(project, "1.0", "ask")
    release(project, "2.0", "allow")
    project.write("test_it.py", CHECK)
    project.write("apiwitness.toml", f"{UNITTEST}no_index = true\nfind_links = ['../wheels']")
    project.write("noxfile.py", (ROOT / "noxfile.py").read_text())
    options = {"cwd": project.folder, "env": project.env, "capture_output": True, "text": True}
    said = subprocess.run([sys.executable, "-m", "nox"], **options).stderr
    assert "compatible. Tests passed: 2 of 2." in said and "lib-1.0: success" in said
    assert "lib-2.0 aborted: incompatible. Tests passed: 1 of 2. Fails `test_it" in said
    monkeypatch.delattr("apiwitness.execution.launching.Launch.sandboxed")
    result = project.ask("run")
    assert (result.package["window"], result.package["run"]["previous"]) == ("==1.0", None)


def test_pins_give_way_and_bounds_do_not(project):
    for version in ("1.0", "2.0", "3.0"):
        project.wheel("helper", version, "raise OSError" if version == "3.0" else "")
    project.wheel("lib", "1.0", "import helper\ndecide = 'ask '.__add__", requires=["helper"])
    release(project, "2.0", "ask", requires=["helper==2.0"])
    project.write("test_it.py", CHECK)
    project.write("apiwitness.toml", UNITTEST)
    project.write("requirements.txt", "lib==1.0\nhelper==1.0")
    assert project.ask("run").package["window"] == ">=1.0,<=2.0"
    project.write("requirements.txt", "lib==1.0\nhelper<2")
    row = project.ask("run").releases["2.0"]
    assert (row["reason"], row["tests"]["status"]) == (
        "Cannot be installed with `helper<2`.",
        "not-installed",
    )


def test_one_packages_break_does_not_hide_anothers_table(project):
    project.wheel("first", "1.0", "")
    release(project, "1.0", "ask")
    release(project, "2.0", "allow")
    project.write("test_it.py", CHECK)
    project.write("requirements.txt", "first\nlib")
    project.write(
        "apiwitness.toml",
        'command = "python -m unittest"\npackages = [{requirement = "first"}, {requirement = "lib"}]',
    )
    first, lib = project.ask("run").json["packages"]
    assert (first["releases"][0]["tests"]["passed"], lib["window"]) == (2, "==1.0")


def test_a_test_counts_wherever_another_release_passes_it(project):
    release(project, "1.0", "ask")
    release(project, "2.0", "allow")
    project.write("test_it.py", CHECK)
    project.write("apiwitness.toml", UNITTEST)
    right = {"1.0": "compatible", "2.0": "incompatible"}
    assert verdicts(project.ask("run")) == right
    release(project, "2.1", "allow")
    assert set(verdicts(project.ask("run", "lib>=2")).values()) == {"incompatible"}
    project.write("requirements.txt", "lib==2.0")
    assert verdicts(project.ask("run", "lib<2.1")) == right


def test_a_night_without_a_result_changes_nothing(project):
    release(project, "1.0", "ask")
    project.write("test_it.py", CHECK)
    project.write("apiwitness.toml", UNITTEST)
    document = project.write("TABLE.md", f"{START}\n{END}\n")
    assert project.ask("run", "--update", "TABLE.md").code == 0
    written = document.read_text()

    project.write("test_it.py", f"import time; time.sleep(60)\n{CHECK}")
    project.write("apiwitness.toml", f"{UNITTEST}limits.command_seconds = 1")
    stuck = project.ask("run", "--update", "TABLE.md")
    assert (stuck.code, document.read_text()) == (3, written)
    assert [news["message"] for news in stuck.package["news"]] == [
        "1.0 could not be tried. Your tests ran past the time limit."
    ]

    project.write("test_it.py", CHECK.replace("...", "1 / 0"))
    project.write("apiwitness.toml", UNITTEST)
    assert project.ask("run").package["news"][0]["message"] == (
        "1.0 was compatible, and is now incompatible. "
        "Fails `test_it.Case.test_fine` (ZeroDivisionError). Your code changed."
    )


@pytest.mark.slow
def test_a_release_that_hangs_beside_one_that_works_gets_its_row(project):
    release(project, "1.0", "ask")
    project.wheel("lib", "2.0", "import time\ndef decide(word): time.sleep(60)")
    project.write("test_it.py", CHECK)
    project.write("apiwitness.toml", f"{UNITTEST}limits.command_seconds = 5")
    for _ in ("at first", "when 1.0 is remembered"):
        document = project.write("TABLE.md", f"{START}\n{END}\n")
        result = project.ask("run", "--update", "TABLE.md")
        assert verdicts(result) == {"1.0": "compatible", "2.0": "unknown"}
        assert "ran past the time limit" in document.read_text()


def test_only_a_project_is_told_that_behaviour_was_not_checked(project):
    release(project, "1.0", "ask")
    assert "Behaviour" not in project.cli("run", "lib").out
    project.write("apiwitness.toml", f'{UNITTEST}claims = ["lib.decide"]')
    assert "Behaviour was not checked" in project.cli("run", "--no-run").words


@pytest.mark.parametrize("paths", ["", 'paths = ["."]'])
def test_a_line_that_fails_is_told_what_to_write(project, paths):
    project.wheel("lib", "1.0", "def prod(x): return x * 2\nproduct = prod\ndef idle(): ...")
    project.wheel("lib", "2.0", "def prod(x): return x * 2")
    project.write("apiwitness.toml", f"{paths}\nchecker = false\nrequirement = 'lib'")
    project.write("check.py", "import lib\nlib.product(2)\n")
    project.write("unused.py", "import lib\ndef never(): lib.idle()\n")
    result = project.ask("run", "--command", "python check.py", "--no-run")
    first, *others = result.package["findings"]
    assert (first["line"], first["replacement"], len(others)) == (2, "lib.prod", bool(paths))
    assert "`lib.prod`." in first["hint"]


SILENT = "import lib\ndef welcome():\n    return lib.decide('you')\n"
WEAK = "import app, unittest\nclass It(unittest.TestCase):\n    def test(self): app.welcome()\n"


@pytest.mark.slow
@pytest.mark.skipif(not all(map(find_interpreter, ("3.9", "3.12"))), reason="needs two Pythons")
def test_on_several_pythons_each_recording_is_set_against_its_own_pythons(project):
    for version, answer in (("1.0", "'ask'"), ("1.1", "'ask'"), ("2.0", "'allow'")):
        text = f"import sys\ndef decide(word): return {answer}, sys.version_info >= (3, 10)"
        project.wheel("lib", version, text)
    for name, text in {
        "app.py": SILENT,
        "test_app.py": WEAK,
        "requirements.txt": "lib==1.0",
    }.items():
        project.write(name, text)
    pythons = ("--python", "3.9", "--python", "3.12")
    result = project.ask("run", "lib", "--command", "python -m unittest", *pythons)
    assert sorted((r["version"], r["verdict"]) for r in result.package["releases"]) == [
        *[("1.0", "compatible")] * 2,
        *[("1.1", "compatible")] * 2,
        *[("2.0", "incompatible")] * 2,
    ]
    found = [(f["kind"], f["line"], f["releases"]) for f in result.package["findings"]]
    assert found == [("behaviour-changed", 3, ["2.0"])]


@pytest.mark.slow
def test_drift_shows_a_silent_change_too(project):
    for version, answer in (("1.0", "ask"), ("2.0", "allow")):
        release(project, version, answer)
        project.write(f"{answer}.txt", f"lib=={version}")
    project.write("app.py", SILENT)
    project.write("test_app.py", WEAK)
    project.write("apiwitness.toml", UNITTEST)
    result = project.ask("drift", "ask.txt", "allow.txt", "--trust")
    (finding,) = result.json["findings"]
    assert (result.code, finding["kind"], finding["line"]) == (1, "behaviour-changed", 3)
    assert "ask you" in finding["before"] and "allow you" in finding["after"]


@pytest.mark.parametrize(("file", "code"), [("requirements-dev.txt", 0), ("requirements.txt", 3)])
def test_a_linter_whose_dependency_has_no_wheel_does_not_stop_the_tests(project, file, code):
    release(project, "1.0", "ask")
    project.wheel("linter", "1.0", "", requires=["parser"])
    project.wheel("parser", "1.0", "", tag="py3-none-no_such_platform")
    project.write(file, "linter")
    project.write("check.py", "import lib")
    result = project.cli("run", "lib", "--command", "python check.py", "--no-run")
    said = "There is no wheel of parser. --allow-builds" if code else "its own release of linter"
    assert (result.code, said in result.words) == (code, True), result.out
