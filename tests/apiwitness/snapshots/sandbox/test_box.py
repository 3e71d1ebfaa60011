"""The sandbox holds on the machines that people have, and says truly when it does not."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from apiwitness.environments.interpreters import Interpreter, own_interpreter, python_in
from apiwitness.environments.uv import uv_program
from apiwitness.snapshots.sandbox.box import Box

BWRAP = shutil.which("bwrap")
needs_bubblewrap = pytest.mark.skipif(not BWRAP, reason="bubblewrap is not installed")


def box_for(interpreter, folder):
    environment = folder / "environment"
    command = [uv_program(), "venv", "-q", "--no-project", "--no-config", "--no-cache"]
    subprocess.run([*command, "--python", interpreter.path, environment], check=True)
    return Box(environment, interpreter, folder / "box", [])


def put_bwrap(folder, script):
    """A PATH on which `bwrap` is that script."""
    (folder / "tools").mkdir()
    (folder / "tools/bwrap").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "tools/bwrap").chmod(0o755)
    return str(folder / "tools")


def sees(box, path):
    return box.run([str(box.python), "-c", f"open({str(path)!r})"], 60).code == 0


@needs_bubblewrap
def test_a_python_that_uv_manages_is_reached_through_its_minor_version_link(tmp_path, monkeypatch):
    own, pythons = own_interpreter(), tmp_path / "pythons"
    tail = f"linux-{os.uname().machine}-gnu"
    home, link = (pythons / f"cpython-{version}-{tail}" for version in (own.version, own.minor))
    unneeded = shutil.ignore_patterns("site-packages", "test", "idlelib", "config-*", "__pycache__")
    library = Path(sysconfig.get_path("stdlib"))
    shutil.copytree(library, home / "lib" / library.name, ignore=unneeded)
    for shared in library.parent.glob("libpython*.so*"):
        shutil.copy(shared, home / "lib")
    (home / "bin").mkdir()
    python = shutil.copy(own.path, home / f"bin/python{own.minor}")
    link.symlink_to(home)
    (pythons / "private").write_text("")
    monkeypatch.setenv("UV_PYTHON_INSTALL_DIR", str(pythons))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(home / "lib"))
    box = box_for(Interpreter(path=str(python), version=own.version, prefix=str(home)), tmp_path)
    assert python_in(tmp_path / "environment").readlink().is_relative_to(link)
    assert (box.isolation, box.no_sandbox) == ("bubblewrap", "")
    assert box.places[str(link)] == box.places[str(home)] == "<python>"
    assert (sees(box, link / "lib" / library.name / "os.py"), sees(box, pythons / "private")) == (
        True,
        False,
    )


@needs_bubblewrap
@pytest.mark.parametrize(
    "refusal", ["Unknown option $word", "The $word option is not permitted in setuid mode"]
)
def test_a_bubblewrap_without_the_newer_options_is_still_used(tmp_path, monkeypatch, refusal):
    script = f"""for word; do case $word in --size|--ro-bind-try)
        echo "bwrap: {refusal}" >&2; exit 1
    esac; done; exec {BWRAP} "$@" """
    monkeypatch.setenv("PATH", put_bwrap(tmp_path, script))
    box = box_for(own_interpreter(), tmp_path)
    assert (box.isolation, sees(box, __file__)) == ("bubblewrap", False)


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")
@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (None, "bubblewrap was not installed"),
        ("exit 7", "bubblewrap failed: exit code 7"),
        (
            'echo "bwrap: no access to $HOME" >&2; exit 1',
            "bubblewrap failed: bwrap: no access to ~",
        ),
    ],
)
def test_without_the_sandbox_the_reason_is_kept(tmp_path, monkeypatch, script, reason):
    monkeypatch.setenv("PATH", put_bwrap(tmp_path, script) if script else str(tmp_path))
    box = box_for(own_interpreter(), tmp_path)
    assert (box.isolation, box.no_sandbox) == ("process", reason)


def test_the_note_speaks_of_where_each_snapshot_was_taken(project):
    path = project.env["PATH"]
    project.env["PATH"] = put_bwrap(
        project.base, "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"
    )
    project.wheel("lib", "1.0", "")
    project.cli("run", "lib")
    project.env["PATH"] = path
    words = project.cli("run", "lib").words
    assert "1.0: The release's code ran" in words and " here" not in words
    assert (
        "Where its snapshot was taken, bubblewrap failed: bwrap: setting up uid map: Permission denied."
        in words
    )


def test_an_error_does_not_say_where_apiwitness_is_installed(project):
    files = {"lib/__init__.py": "", "lib/script.py": "import sys; int(sys.argv[0])"}
    assert project.api_of(files).symbols["lib.script"].error.endswith("<apiwitness>/__main__.py'")
