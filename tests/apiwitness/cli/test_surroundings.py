"""Colour variables, the user's own modules and the reader of our output change no answer."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.project import ROOT

COLOURS = {"FORCE_COLOR": "1", "CLICOLOR_FORCE": "1", "PY_COLORS": "1", "PYTHON_COLORS": "1"}


@pytest.fixture(scope="module")
def user(shared_project):
    """Beside the user's code lie modules with the names of ours."""
    shared_project.wheel("lib", "1.0", "def greet(): ...")
    shared_project.write("reconcile.py", "MINE = 'mine'")
    for name in ("introspect/__init__.py", "introspect/__main__.py", "static_index.py"):
        shared_project.write(name, "raise SystemExit('shadowed')")
    shared_project.cli("run", "lib")
    return shared_project


def output_of(user, *command, **variables):
    done = subprocess.run(
        command, cwd=user.folder, env={**user.env, **variables}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_colour_variables_change_nothing(project):
    project.wheel("lib", "1.0", "def greet(): ...")
    project.wheel("lib", "2.0", "", requires=["missing"])
    project.write("use.py", "import lib\nlib.gone")
    project.env.update(COLOURS)
    command = r"printf '\033[31mFAILED\033[0m use.py::\033[1mtest_it\033[0m - no\n'; exit 1"
    result = project.ask("check", "--against", "lib", "--command", command)
    assert [release["state"] for release in result.package["releases"]] == ["ok", "install-failed"]
    assert result.releases["2.0"]["error"].startswith("No solution found")
    (failed,) = (f for f in result.package["findings"] if f["kind"] == "command-failed")
    assert "FAILED use.py::test_it - no" in failed["hint"]
    assert "u001b" not in result.out and "\x1b" not in result.err


@pytest.mark.slow
def test_the_users_modules_on_the_path_reach_no_process_of_ours(user, tmp_path):
    script = Path(sys.executable).with_name("apiwitness")
    places = {"APIWITNESS_STORE": str(tmp_path / "store"), "APIWITNESS_CACHE": str(tmp_path)}
    table = output_of(user, script, "run", "lib", *user.source, PYTHONPATH=".", **places)
    assert "compatible" in table and "2 of 2" in table
    user.plain("show", "greet")  # which leaves only the index for `search` to be built
    assert "lib.greet" in output_of(user, script, "search", "greet", PYTHONPATH=".")


def test_python_m_is_not_misled_by_the_working_folder(user):
    decoy = user.write("typer.py", "raise SystemExit('shadowed')")
    said = output_of(user, *user.command("diff", "lib==1.0", "lib==1.0"))
    decoy.unlink()
    assert said.startswith("lib 1.0 → 1.0")


def test_a_noxfile_keeps_both_its_own_module_and_our_sessions(user):
    user.write(
        "apiwitness.toml", "requirement = 'lib'\nno_index = true\nfind_links = ['../wheels']"
    )
    ours = (ROOT / "noxfile.py").read_text()
    user.write("noxfile.py", f"{ours}\nimport reconcile\nprint(reconcile.MINE)")
    said = output_of(user, sys.executable, "-m", "nox", "-l")
    assert ("mine" in said.split(), "lib-1.0" in said.split()) == (True, True)


def test_a_program_may_import_its_own_module_first(user):
    program = "import reconcile; from apiwitness.manifests.config.models import Limits; print(reconcile.MINE, Limits().memory_mb > 0)"
    assert output_of(user, sys.executable, "-c", program) == "mine True\n"


@pytest.mark.parametrize("arguments", [["show", "greet"], ["clean", "--dry-run"], ["--help"]])
def test_a_closed_pipe_ends_a_command_as_it_does_any_program(user, arguments):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "apiwitness", *arguments]
    with open(writing, "wb") as pipe:
        done = subprocess.run(
            command, cwd=user.folder, env=user.env, stdout=pipe, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_that_cannot_be_written_is_one_error(user):
    command = [sys.executable, "-m", "apiwitness", "show", "greet"]
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            command, cwd=user.folder, env=user.env, stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (done.returncode, done.stderr.count("\n"), "No space left" in done.stderr) == (
        3,
        1,
        True,
    ), done.stderr
