"""Exit 0 is earned: all that changes is checked, or is listed under `not_checked`."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.checking import write_files
from tests.support.wheels import repack

pytestmark = pytest.mark.reads_only

NO_WHEEL = "py3-none-no_such_platform"
FILES = {"app.py": True, "tests/test_app.py": True, "docs/conf.py": False, "examples/a.py": False}
"""Each with whether a change counts if it reaches that file."""
CHANGING = {"fine": True, "unbuilt": False, "moved": False, "needy": False}
"""Each with whether it can be checked."""


@pytest.fixture(scope="module")
def stocked(shared_project):
    for version in ("1.0", "2.0"):
        shared_project.wheel("fine", version, "def f(): ...")
        shared_project.wheel("unbuilt", version, "def f(): ...", tag=NO_WHEEL)
        shared_project.wheel("needy", version, "raise RuntimeError('set me up')\ndef f(): ...")
        shared_project.wheel("moved", version, "def f(): ...")
    shared_project.wheel("still", "1.0", "def f(): ...")
    shared_project.wheel("native", "1.0", "", tag=NO_WHEEL)
    for version, source in (
        ("1.0", "def f(a): ...\ndef g(a): ..."),
        ("2.0", "def f(a, b=1): ...\ndef g(): ..."),
    ):
        shared_project.wheel("wrapper", version, f"import native\n{source}", requires=["native"])
    return shared_project


@pytest.fixture
def user(stocked):
    return start(stocked)


def start(project):
    shutil.rmtree(project.folder)
    for file, version in (("old.txt", "1.0"), ("new.txt", "2.0")):
        wheel = next(project.wheels.glob(f"moved-{version}-*")).as_uri()
        pins = [f"{name}=={version}" for name in ("fine", "unbuilt", "needy", "wrapper")]
        project.write(file, "\n".join([*pins, "still==1.0", "native==1.0", f"moved @ {wheel}"]))
    return project


def upgrade(user, *options, ask="ask"):
    sides = ("--from", "old.txt", "--to", "new.txt")
    return getattr(user, ask)("upgrade", *sides, "--no-checker", *options)


@settings(max_examples=12)
@given(
    st.dictionaries(
        st.sampled_from(sorted(FILES)),
        st.tuples(st.sets(st.sampled_from([*CHANGING, "still"]), min_size=1), st.booleans()),
        min_size=1,
    )
)
def test_every_changed_import_and_every_file_is_checked_or_listed(stocked, files):
    user = start(stocked)
    user.write("main.py", "import still")
    for name, (imports, is_readable) in files.items():
        text = "".join(f"import {module}\n{module}.f()\n" for module in sorted(imports))
        user.write(name, text + ("" if is_readable else "def (:"))
    result = upgrade(user).json
    listed, rows = " ".join(result["not_checked"]), {row["name"]: row for row in result["packages"]}
    is_unknown = False
    for name, (imports, is_readable) in files.items():
        assert is_readable or name in listed
        for package in imports & CHANGING.keys():
            is_checked = is_readable and CHANGING[package]
            assert rows[package]["uses"] if is_checked else not is_readable or package in listed
            is_unknown |= FILES[name] and not is_checked
    assert result["verdict"] == ("unknown" if is_unknown else "compatible")


def test_it_shows_in_every_format(user):
    user.write("app.py", "import moved, fine\nmoved.f()")
    said = {
        name: upgrade(user, "--format", name, ask="cli")
        for name in ("text", "markdown", "json", "github", "sarif", "junit")
    }
    assert {result.code for result in said.values()} == {3}
    (entry,) = (text for text in said["json"].json["not_checked"] if text.startswith("moved"))
    assert "moves from 1.0 to 2.0" in entry
    assert [name for name in said if "moved moves from 1.0 to 2.0" not in said[name].words] == []
    assert said["github"].out.startswith("::warning title=apiwitness not-checked::moved")
    (run,) = json.loads(said["sarif"].out)["runs"]
    assert (run["results"][0]["ruleId"], run["invocations"][0]["executionSuccessful"]) == (
        "not-checked",
        False,
    )
    assert ElementTree.fromstring(said["junit"].out)[-1].get("errors") == "1"
    drift = user.ask("drift", "old.txt", "new.txt")
    assert (drift.code, drift.json["not_checked"][0]["reason"]) == (3, entry)


def test_finding_no_import_of_any_package_earns_nothing(user):
    user.write("app.py", "import importlib\nimportlib.import_module(input()).f()")
    result = upgrade(user)
    assert (result.code, "no import of any package" in " ".join(result.json["not_checked"])) == (
        3,
        True,
    )


@pytest.mark.parametrize(("use", "code"), [("f(1)", 0), ("g(1)", 3)])
def test_a_package_that_lacks_a_wheel_on_both_sides_is_judged_by_its_source(user, use, code):
    user.write("app.py", f"import wrapper\nwrapper.{use}")
    result = upgrade(user)
    assert (result.code, result.package["verdict"]) == (code, "unknown")
    assert any(
        text.startswith("wrapper 2.0 could not be checked") for text in result.json["not_checked"]
    )


def test_a_package_that_may_be_gone_is_not_compatible(user):
    user.write("old.txt", "fine==1.0\nstill==1.0")
    user.write("new.txt", "fine==2.0")
    user.write("app.py", "import fine\nif fine.f():\n    import still")
    rows = {row["name"]: row["verdict"] for row in upgrade(user).json["packages"]}
    assert rows == {"fine": "compatible", "still": "incompatible"}


def test_the_headline_says_that_behaviour_was_not_checked(user):
    user.write("app.py", "import fine\nfine.f()")
    for result in (upgrade(user, ask="cli"), user.cli("check", "--against", "fine")):
        assert (result.code, "Behaviour was not checked; --command" in result.words) == (0, True)


@pytest.fixture
def tested(project):
    repack(project.wheels, "pytest")
    for version in ("1", "2", "3"):
        project.wheel("lib", f"{version}.0", f"def f(): return {version}")
        project.wheel("other", f"{version}.0", "")
    write_files(
        project.folder, {"old.txt": "lib==1.0\nother==1.0", "new.txt": "lib==3.0\nother==3.0"}
    )
    return project


def test_no_row_is_compatible_beside_a_failure_that_was_not_traced(tested):
    tested.write("app.py", "import lib, other\nassert lib.f() == 1")
    tested.write("apiwitness.toml", "limits.search_trials = 0")
    result = upgrade(tested, "--no-run", "--command", "python app.py")
    assert (result.code, {row["verdict"] for row in result.json["packages"]}) == (1, {"unknown"})
    tested.write("new.txt", "lib==3.0\nother==1.0")
    result = upgrade(tested, "--command", "python app.py").json
    assert ([f["package"] for f in result["findings"]], result["pins"]) == (["lib"], ["lib==1.0"])


def test_a_range_is_set_against_the_release_on_which_a_test_passes(tested):
    tested.write(
        "test_a.py",
        "import lib, pytest\ndef test_known(): assert False\ndef test_fine(): ...\n"
        "def test_f():\n    if lib.f() == 3: pytest.skip()\n    assert lib.f() == 1",
    )
    result = tested.ask("check", "--against", "lib", "--command", "pytest", "--no-checker")
    verdicts = [release["verdict"] for release in result.package["releases"]]
    assert verdicts == ["compatible", "incompatible", "unknown"]
    assert [(f["path"], f["releases"]) for f in result.package["findings"]] == [
        ("test_a.py::test_f", ["2.0"])
    ]
    assert any(
        text.startswith("lib 3.0") and "test_f" in text for text in result.json["not_checked"]
    )
