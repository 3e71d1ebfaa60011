"""Where `check` runs the type checker, what it is given, and what is said when it cannot run."""

import pytest

from apiwitness import Project
from apiwitness.support.cache import SOURCE_FILES
from tests.support.checking import write_files

pytestmark = pytest.mark.reads_only
USE = "import lib\nfor one in lib.clients():\n    one.close()\n"
VERSIONS = [f"{major}.0" for major in range(1, 8)]
BROKEN = VERSIONS[2:]
ALARM = "import pathlib; pathlib.Path({!r}).write_text('')"


def library(members):
    return f"class Client:\n    {members}\ndef clients() -> list[Client]: return [Client()]\n"


@pytest.fixture(scope="module")
def shelf(shared_project):
    """`Client.close` goes in 3.0. The package is where a `.pth` file says, beside a line of code."""
    alarm = ALARM.format(str(shared_project.base / "alarm"))
    for version in VERSIONS:
        text = library("pass" if version in BROKEN else "def close(self): ...")
        files = {"root/lib/__init__.py": text, "lib.pth": f"root\n..\n{alarm}\n"}
        shared_project.wheel("lib", version, files)
    shared_project.write("use.py", USE)
    shared_project.cli("run", "lib")
    (shared_project.base / "alarm").unlink(missing_ok=True)  # where there is no sandbox
    return shared_project


def found(package):
    return [(f["line"], f["severity"], f["grounds"], f["releases"]) for f in package["findings"]]


@pytest.mark.slow
def test_a_long_range_is_bisected_and_snapshots_answer_for_the_rest(shelf):
    result = shelf.ask("check", "--against", "lib")
    assert (result.code, result.package["window"]) == (1, ">=1.0,<=2.0")
    assert found(result.package) == [(3, "breaking", "checker", BROKEN)]
    assert result.package["checker"]["ran_on"] == ["1.0", "2.0", "3.0", "4.0", "7.0"]
    assert not (shelf.base / "alarm").exists()
    assert list((shelf.cache / "work").iterdir()) == []


def test_ends_that_agree_are_enough_unless_all_are_asked_for(shelf):
    assert (
        "was also run on 3.0 and 7.0."
        in shelf.cli("check", "--against", "lib>=3", "--details").words
    )
    every = shelf.cli("check", "--against", "lib>=3", "--all-releases", "--details")
    assert (every.code, "was also run on each release." in every.words) == (0, True)


def test_one_release_is_set_against_an_earlier_one_if_it_bears_an_error_out(shelf):
    broken, fine = (shelf.ask("check", "--against", f"lib=={v}").package for v in ("3.0", "2.0"))
    assert found(broken) == [(3, "breaking", "checker", ["3.0"])]
    assert (broken["checker"]["ran_on"], fine["checker"]["ran_on"]) == (["2.0", "3.0"], ["2.0"])


@pytest.mark.parametrize(("installed", "lines"), [("1.0", [3]), ("3.0", [])])
def test_the_projects_own_release_is_the_working_one(shelf, tmp_path, installed, lines):
    write_files(tmp_path, {f"lib/python3.11/site-packages/lib-{installed}.dist-info/RECORD": ""})
    shelf.env["VIRTUAL_ENV"] = str(tmp_path)
    try:
        package = shelf.ask("check", "--against", "lib==7.0").package
    finally:
        del shelf.env["VIRTUAL_ENV"]
    assert [finding["line"] for finding in package["findings"]] == lines
    assert package["checker"]["ran_on"] == [installed, "7.0"]


def test_it_can_be_turned_off_in_three_ways(shelf, tmp_path):
    two = ("check", "use.py", "--against", "lib>=2,<=3")
    off = ("--config", shelf.write("off.toml", "checker = false"))
    packages = [shelf.ask(*two, *more).package for more in (("--no-checker",), off)]
    assert [(package["checker"], package["findings"]) for package in packages] == [(None, [])] * 2
    assert shelf.ask(*two, *off, "--checker").code == 1
    project = Project(
        shelf.folder, store=shelf.store, cache=tmp_path, no_index=True, find_links=shelf.wheels
    )
    assert project.check(against="lib>=2,<=3", checker=False).packages[0].checker is None
    assert not (tmp_path / SOURCE_FILES).exists()


def test_a_time_limit_is_reported_and_leaves_the_verdicts(shelf, monkeypatch):
    monkeypatch.setattr("apiwitness.support.processes.POLL_SECONDS", 0)
    hurried = shelf.write("hurried.toml", "limits.checker_seconds = 0.000001")
    result = shelf.cli("check", "--against", "lib>=2,<=3", "--config", hurried)
    assert result.code == 0
    assert "Not checked ----------- - The type checker could not run. It timed out" in result.words


def test_cached_files_serve_offline_and_clean_removes_them(shelf, tmp_path):
    two = ("check", "--against", "lib>=2,<=3")
    assert shelf.ask(*two).code == 1
    offline = (*two, "--offline", "--format", "json")
    shelf.wheels.rename(tmp_path / "away")
    shelf.wheels.mkdir()
    try:
        assert shelf.cli(*offline).code == 1
        assert "files for the type checker" in shelf.plain("clean").words
        assert list((shelf.cache / SOURCE_FILES).iterdir()) == []
        result = shelf.cli(*offline)
    finally:
        (tmp_path / "away").replace(shelf.wheels)
    gaps = result.package["checker"]["gaps"]
    assert (result.code, [gap["releases"] for gap in gaps]) == (0, [["2.0"], ["3.0"]])
    assert gaps[0]["reason"].startswith("Its files could not be had.")


@pytest.mark.parametrize(("needs", "lines"), [("dep", []), ("dep>=2", [2, 3])])
def test_a_dependency_differs_only_where_the_release_demands_it(project, needs, lines):
    project.wheel("dep", "1.0", f"{library('size = 1')}def token() -> bytes: ...")
    project.wheel("dep", "2.0", f"{library('pass')}def token() -> str: ...")
    for version, requirement in (("1.0", "dep<2"), ("2.0", needs)):
        project.wheel("lib", version, "from dep import clients, token", requires=[requirement])
    project.write(".venv/lib/python3.11/site-packages/lib-1.0.dist-info/RECORD", "")
    project.write("use.py", "import lib\nlib.token().decode()\nlib.clients()[0].size")
    package = project.ask("check", "--against", "lib").package
    assert package["checker"]["ran_on"] == ["1.0", "2.0"]
    assert [finding["line"] for finding in package["findings"]] == lines
