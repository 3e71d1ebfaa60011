"""`apiwitness check`: its files, its targets, its formats and its command."""

import json
import shlex
import shutil
import sys
from xml.etree import ElementTree

import pytest

from tests.support import library
from tests.support.wheels import repack, write_buildable

pytestmark = pytest.mark.reads_only

BREAKS = "import lib\nlib.OldAgent(), 'é'\n"


@pytest.fixture(scope="module")
def stocked(shared_project):
    return library.stock(shared_project)


@pytest.fixture
def fresh(stocked):
    shutil.rmtree(stocked.folder)
    stocked.folder.mkdir()
    return stocked


def places(result):
    return {(finding["file"], finding["line"]) for finding in result.package["findings"]}


def test_what_did_not_import_is_unknown_not_absent(fresh):
    fresh.write("a.py", "from lib.extra import Fancy, Invented")
    result = fresh.ask("check", "--against", "lib")
    assert (result.code, result.package["window"]) == (3, None)
    assert {(f["kind"], f["severity"]) for f in result.package["findings"]} == {
        ("not-checked", "risky")
    }


def test_a_document_gets_the_table_of_its_names(fresh):
    fresh.wheel("lib", "3.0", "class FutureThing: ...")
    fresh.write("mine.py", "class OwnThing: ...")
    cited = "`lib.Agent` `OldAgent` `lib.FutureThing` `HarnessAgent` `Agent.on_start` lib.Redis `Agent(proxies=)` `OwnThing` `ValueError` `lib.io`"
    fresh.write(
        "design.md", "| Design |\n|---|\n" + "\n".join(f"| {name} |" for name in cited.split())
    )
    try:
        result = fresh.ask("check", "design.md", "mine.py", "--against", "lib==2.0")
        text = fresh.cli("check", "design.md", "--against", "lib==2.0", "--format", "markdown").out
    finally:
        next(fresh.wheels.glob("lib-3.0*")).unlink()
    assert {
        c["written"]: (c["real"], c["releases"], c["instead"]) for c in result.package["citations"]
    } == {
        "lib.Agent": ("yes", ["2.0"], []),
        "OldAgent": ("older", ["1.0"], ["lib.Agent"]),
        "lib.FutureThing": ("newer", ["3.0"], []),
        "HarnessAgent": ("never", [], ["lib.Agent"]),
        "Agent.on_start": ("older", ["1.0"], []),
        "lib.Redis": ("older", ["1.0"], ["lib.tools.Redis"]),
        "Agent(proxies=)": ("older", ["1.0"], ["proxy="]),
    }
    assert [f["line"] for f in result.package["findings"] if f["severity"] == "risky"] == [6]
    assert "| As written | Is it real? | In which releases | Use instead |" in text


@pytest.mark.parametrize(
    ("code", "declared", "advice"),
    [
        (
            "import lib; lib.ExcelParser",
            "lib>=1,<3",
            "its lower bound is too low. Declare lib>=2.0,<3.",
        ),
        ("import lib; lib.OldAgent", "lib>=1", "its upper bound is too high. Declare lib>=1,<2.0."),
        ("import lib; lib.Invented", "lib", "no release in that range is known to work."),
        ("import other_name; other_name.new", "Some-Dist>=1", "Declare some-dist>=2.0."),
    ],
)
def test_declared_dependencies_are_checked_and_their_bounds_corrected(
    fresh, code, declared, advice
):
    for version, source in (("1.0", ""), ("2.0", "new = 1")):
        fresh.wheel("some-dist", version, {"other_name.py": source})
    fresh.write(
        "pyproject.toml",
        f'[project]\ndependencies = ["{declared}", "pydantic", "not-on-the-index"]',
    )
    fresh.write("a.py", code)
    result = fresh.cli("check")
    assert (result.code, advice in result.words, "pydantic" in result.out) == (1, True, False), (
        result.out
    )


@pytest.mark.slow
def test_a_long_range_is_sampled_and_bisected(project):
    for number in range(60):
        project.wheel("lib", f"1.{number}", "def f(): ..." if number >= 23 else "")
    project.write("a.py", "from lib import f")
    package = project.ask("check", "--against", "lib").package
    assert package["window"] == ">=1.23,<=1.59"
    assert len(package["releases"]) + len(package["untried"]) == 60
    assert len(package["releases"]) <= 13


def test_each_format_carries_the_finding(fresh):
    fresh.write("src/a b,c.py", "import lib\nlib.OldAgent  # <b>%0A</b>")

    def output(name):
        result = fresh.cli("check", "--against", "lib", "--details", "--format", name)
        assert result.code == 1
        return result.out

    assert "src/a b,c.py:2\n\n    lib.OldAgent  # <b>%0A</b>\n" in output("text")
    assert "```text\nlib.OldAgent  # <b>%0A</b>\n```" in output("markdown")
    assert output("github").startswith(
        "::error file=src/a b%2Cc.py,line=2,title=apiwitness missing-name::`lib.OldAgent` does not exist, on lib 2.0."
    )
    (result,) = json.loads(output("sarif"))["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "src/a%20b%2Cc.py"},
        "region": {"startLine": 2, "startColumn": 1, "endLine": 2, "endColumn": 13},
    }
    suite = ElementTree.fromstring(output("junit"))[0]
    assert (suite.get("tests"), suite.get("failures"), [len(case) for case in suite]) == (
        "2",
        "1",
        [0, 1],
    )


def test_out_holds_the_details_and_is_not_checked_next_time(fresh):
    fresh.write("a.py", BREAKS)
    said = fresh.cli("check", "--against", "lib", "--out", "out").words
    assert said.startswith("Your project breaks in 1 place, on releases of lib.")
    assert "lib.OldAgent(), 'é'" in (fresh.folder / "out/report.md").read_text(encoding="utf-8")
    again = fresh.ask("check", "--against", "lib")
    assert places(again) == {("a.py", 2)}
    saved = json.loads((fresh.folder / "out/report.json").read_text())
    assert saved["packages"][0]["findings"] == again.package["findings"]


def test_run_takes_its_verdicts_from_the_configured_paths(fresh):
    fresh.write("src/a.py", BREAKS)
    fresh.write("apiwitness.toml", 'requirement = "lib"\nsupports = "<2"\npaths = ["src"]')
    result = fresh.ask("run")
    assert (result.code, result.package["window"], places(result)) == (
        0,
        "==1.0",
        {("src/a.py", 2)},
    )
    assert result.releases["2.0"]["reason"] == "Lacks `OldAgent`."


def test_the_command_runs_on_the_release_under_test_and_names_failing_tests(fresh):
    repack(fresh.wheels, "pytest")
    fresh.wheel("helper", "1.0", "")
    fresh.write("src/mine.py", "")
    fresh.write(
        "pyproject.toml",
        '[project]\ndependencies = ["lib==1.0"]\n[dependency-groups]\ndev = ["helper"]',
    )
    fresh.write(
        "tests/test_it.py",
        "import helper, lib, mine\ndef test_fine(): open('litter', 'w')\ndef test_old(): assert vars(lib)['__version__'] == '1.0'",
    )
    result = fresh.ask("check", "--against", "lib", "--command", "pytest")
    assert [
        (f["kind"], f["path"], f["line"], f["releases"]) for f in result.package["findings"]
    ] == [("test-failed", "tests/test_it.py::test_old", 3, ["2.0"])]
    assert (result.code, result.package["window"], (fresh.folder / "litter").exists()) == (
        1,
        "==1.0",
        False,
    )


def test_a_packaged_project_is_installed_without_its_own_pin(fresh):
    write_buildable(fresh.folder, "mine", "1.0", "import helper", requires=["lib==1.0", "helper"])
    fresh.wheel("helper", "1.0", "")
    result = fresh.ask(
        "check", "--against", "lib", "--command", "python -c 'import mine, lib; lib.ExcelParser'"
    )
    assert [release["verdict"] for release in result.package["releases"]] == [
        "incompatible",
        "compatible",
    ]


@pytest.mark.parametrize(
    ("command", "code", "said"),
    [
        ("python -c 'raise SystemExit(\"no luck\")'", 1, "No luck."),
        ("python -c 'raise ExceptionGroup(\"all\", [KeyError(7)])'", 1, "KeyError: 7."),
        ('rm -r "$VIRTUAL_ENV"/lib/*/site-packages/lib-*', 3, "not the release under test"),
        ("sleep 60", 3, "ran past the limit"),
        ("no-such-tool", 3, "needs a program that is not there"),
        ("yes", 3, "printed more than the limit"),
        (f"{shlex.quote(sys.executable)} -c pass", 2, "from outside the environment"),
    ],
)
def test_a_command_that_proves_nothing_is_no_pass(fresh, command, code, said):
    fresh.write("apiwitness.toml", "limits.command_seconds = 3" if "sleep" in command else "")
    result = fresh.cli("check", "--against", "lib==1.0", "--command", command)
    assert (result.code, said in result.words + result.err) == (code, True), result.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.py"], "Nothing to check against"),
        (["b.py"], "does not exist"),
        (["a.txt"], "cannot be checked"),
        (["empty"], "no Python files"),
    ],
)
def test_bad_input_is_exit_2(fresh, arguments, message):
    for name in ("a.py", "a.txt", "empty/.keep"):
        fresh.write(name, "import lib")
    result = fresh.cli("check", *arguments)
    assert (result.code, message in result.error) == (2, True)


def test_a_special_name_that_is_served_on_request_is_there(project):
    hook = "import warnings\ndef __getattr__(name):\n    if name == '__version__':\n        warnings.warn('__version__ goes', DeprecationWarning)\n        return '1'\n    raise AttributeError(name)"
    project.wheel("lib", "1.0", hook)
    project.write("app.py", "import lib\nprint(lib.__version__)")
    result = project.ask("check", "--against", "lib")
    assert (result.code, [finding["kind"] for finding in result.package["findings"]]) == (
        0,
        ["deprecated"],
    )
    assert [project.plain("show", name).code for name in ("lib.__author__", "other.Thing")] == [
        1,
        3,
    ]


def test_the_verdict_is_shown_with_what_it_rests_on(fresh):
    fresh.write("a.py", "import json")
    assert "No use of lib was found in 1 file" in fresh.cli("check", "--against", "lib").words
    fresh.write("a.py", "import lib\nlib.make()[0].size_of()\nlib.send(timeout=1)")
    said = fresh.cli("check", "--against", "lib", "--show-unresolved").words
    assert "Checked 3 uses in 1 file; 1 more could not be followed. 1 place may break." in said
    assert "a.py:2: the type of the object is not known: lib.make()[0].size_of()" in said


def test_a_single_release_is_set_against_an_earlier_one(fresh):
    fresh.write("a.py", "import lib\nlib.make().memory, lib.make().invented")
    (finding,) = fresh.ask("check", "--against", "lib==2.0").package["findings"]
    assert (finding["path"], finding["severity"], finding["grounds"]) == (
        "lib.Agent.memory",
        "breaking",
        "inferred",
    )


def test_a_name_that_another_package_has_is_no_evidence(fresh):
    fresh.wheel("other", "1.0", "class Job:\n    def on_start(self): ...")
    fresh.write("a.py", "import lib, other\ndef f(thing): thing.on_start()")
    assert places(fresh.ask("check", "--against", "lib")) == {("a.py", 2)}
    assert places(fresh.ask("check", "--against", "lib", "--against", "other")) == set()
