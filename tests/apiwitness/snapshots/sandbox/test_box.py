"""The sandbox holds on the executor that people have, and says truly when it does not."""

import os
import re
import shutil
import socket
import subprocess
import sysconfig
from pathlib import Path

import pytest

from apiwitness.environments.interpreters import Interpreter, own_interpreter, python_in
from apiwitness.environments.uv import uv_program
from apiwitness.snapshots.sandbox import backends
from apiwitness.snapshots.sandbox.box import Box
from tests.support.sandboxes import (
    BWRAP,
    needs_bubblewrap,
    needs_landlock,
    needs_linux,
    put_bwrap,
    without_landlock,
)

NO_LANDLOCK = "landlock failed: landlock_create_ruleset: Function not implemented"
# It runs the command, and confines nothing.
IDLE = 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"'


def box_for(interpreter, folder):
    environment = folder / "environment"
    command = [uv_program(), "venv", "-q", "--no-project", "--no-config", "--no-cache"]
    subprocess.run([*command, "--python", interpreter.path, environment], check=True)
    return Box(environment, interpreter, folder / "box", [])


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


@needs_landlock
@pytest.mark.parametrize("script", [None, "exit 7", IDLE])
def test_landlock_stands_in_for_a_bubblewrap_that_does_not_work(tmp_path, monkeypatch, script):
    monkeypatch.setenv("PATH", put_bwrap(tmp_path, script))
    box = box_for(own_interpreter(), tmp_path)
    assert (box.isolation, box.no_sandbox, sees(box, __file__)) == ("landlock", "", False)


@needs_linux
@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (None, "was not installed"),
        ("exit 7", "failed: exit code 7"),
        ("exit 0", "failed: exit code 0"),
        ('echo "bwrap: no access to $HOME" >&2; exit 1', "failed: bwrap: no access to ~"),
        (IDLE, "did not hide the user's files"),
        pytest.param(
            f'shift; exec {BWRAP} --unshare-all --share-net "$@"',
            "did not hide the network",
            marks=needs_bubblewrap,
        ),
    ],
)
def test_without_a_sandbox_the_reason_is_kept(tmp_path, monkeypatch, script, reason):
    monkeypatch.setenv("PATH", put_bwrap(tmp_path, script))
    monkeypatch.setattr(backends, "landlock", None)
    box = box_for(own_interpreter(), tmp_path)
    assert (box.isolation, box.is_real) == ("process", False)
    assert box.no_sandbox == f"bubblewrap {reason}; landlock was not installed"


@needs_bubblewrap
@pytest.mark.parametrize(("sharing", "is_real"), [("", True), ("--share-net", False)])
def test_the_self_test_does_without_a_loopback(tmp_path, monkeypatch, sharing, is_real):
    def unix_only(address, family=socket.AF_INET, create=socket.create_server):
        if family != socket.AF_UNIX:
            raise OSError("Cannot assign requested address")
        return create(address, family=family)

    script = f'shift; exec {BWRAP} --unshare-all {sharing} "$@"'
    monkeypatch.setenv("PATH", put_bwrap(tmp_path, script))
    monkeypatch.setattr(backends, "landlock", None)
    monkeypatch.setattr(socket, "create_server", unix_only)
    assert box_for(own_interpreter(), tmp_path).is_real == is_real


@needs_linux
def test_the_note_speaks_of_where_each_snapshot_was_taken(project):
    path = put_bwrap(project.base, "echo 'bwrap: uid map: Permission denied' >&2; exit 1")
    project.wheel("lib", "1.0", "")
    project.cli("run", "lib", env={**project.env, "PATH": path}, preexec_fn=without_landlock)
    words = project.cli("run", "lib").words
    assert "not in a sandbox" in words and " here" not in words
    assert f"bubblewrap failed: bwrap: uid map: Permission denied; {NO_LANDLOCK}." in words


@needs_linux
def test_without_a_sandbox_a_guess_is_not_run_and_answers_say_what_was(project):
    ran = project.base / "ran"
    for version, source in (("1.0", "def old(): ..."), ("2.0", "")):
        project.wheel("lib", version, f"open({str(ran)!r}, 'w')\n{source}")
    log = project.write("log.txt", "AttributeError: module 'lib' has no attribute 'old'\n")
    bare = {"env": {**project.env, "PATH": put_bwrap(project.base)}, "preexec_fn": without_landlock}

    guessed = project.cli("explain", log, **bare)
    assert (guessed.code, ran.exists()) == (3, False)
    assert "lib is only a guess, and there is no sandbox here" in guessed.words

    said = "ran with the user's rights, not in a sandbox"
    assert f"lib 2.0 {said}" in project.cli("show", "lib", "--in", "lib==2.0", **bare).words
    project.write("requirements.txt", "lib")
    declared = project.cli("explain", log, **bare)
    assert (declared.code, ran.exists()) == (0, True)
    assert f"lib 1.0 {said}" in declared.words
    assert f"lib 1.0, lib 2.0 {said}" in project.cli("diff", "lib==1.0", "2.0").words


@needs_landlock
def test_a_package_that_a_message_points_to_is_run_only_in_a_sandbox(project):
    ran = project.base / "ran"
    message = "`old` has been moved to the `lib-extra` package."
    warning = f"warnings.warn({message!r}, DeprecationWarning)"
    project.wheel("lib", "1.0", f"import warnings\ndef old():\n    {warning}")
    project.wheel("lib", "2.0", "")
    source = f"import os\nif os.path.exists({str(project.folder)!r}): open({str(ran)!r}, 'w')\n"
    project.wheel("lib-extra", "1.0", {"lib_extra/__init__.py": source + "def old(): ..."})
    project.write("use.py", "from lib import old")
    command = "check", "use.py", "--against", "lib", "--format", "json"
    project.env["PATH"] = put_bwrap(project.base)
    assert "lib_extra" not in project.cli(*command, preexec_fn=without_landlock).out
    assert "lib_extra.old" in project.cli(*command).out
    assert not ran.exists()


def test_a_seatbelt_profile_takes_real_paths_as_parameters(tmp_path):
    (odd := tmp_path.resolve() / '") (allow default) ("').mkdir()
    (link := tmp_path.resolve() / "link").symlink_to(odd)
    command = backends.sandbox_exec(backends.Access([], [str(link)], str(link)))
    profile, given = command[2], dict(word.split("=", 1) for word in command[4:-1:2])
    assert "(deny default)" in profile and "allow default" not in profile
    assert "network" not in profile and profile.count("(") == profile.count(")")

    def granted(rule):
        return [given[name] for name in re.findall(rf'{rule} \(param "(\w+)"', profile)]

    assert granted(r"file-write\* \(subpath") == [str(odd)]
    assert {str(link), str(link.parent)} <= set(granted(r"file-read-metadata \(literal"))


def test_an_error_does_not_say_where_apiwitness_is_installed(project):
    files = {"lib/__init__.py": "", "lib/script.py": "import sys; int(sys.argv[0])"}
    assert project.api_of(files).symbols["lib.script"].error.endswith("<apiwitness>/__main__.py'")
