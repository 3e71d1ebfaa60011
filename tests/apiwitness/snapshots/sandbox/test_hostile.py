"""Whatever a release does when it is imported, it ends as a row."""

import socket
import sys
from pathlib import Path

import pytest

from tests.support.project import Project
from tests.support.sandboxes import (
    needs_bubblewrap,
    needs_landlock,
    needs_linux,
    put_bwrap,
    without_landlock,
)

SECRET = "hunter2-very-secret"
CONTAINED = """
import os, pathlib, socket, sys, threading, time
sys.stdin.read()
os.write(1, b"x" * 30_000_000)
pathlib.Path("~/litter").expanduser().write_text("x")
pathlib.Path("litter").write_text("x")
threading.Thread(target=time.sleep, args=(600,)).start()
os.fork()
if os.fork() == 0:
    os.setsid()
    time.sleep(600)
def connect(key=os.environ.get("SERVICE_API_KEY"), pid=os.getpid(), at=time.time(), home=os.getcwd()): ...
"""
FATAL = {
    "2.0": ("import time; time.sleep(600)", "time limit of 1 s"),
    "3.0": ("import ctypes; ctypes.string_at(0)", "crashed the interpreter (SIGSEGV)"),
    "4.0": ("import os; os._exit(0)", "ended the process with exit code 0"),
    "5.0": ("hoard = [bytearray(10**8) for _ in range(10**4)]", "memory limit"),
    "6.0": ("import sys\nwhile True: sys.stderr.write('x' * 9999)", "time limit"),
    "7.0": ("input()", "EOFError"),
    "8.0": ("import socket; socket.create_connection(('127.0.0.1', PORT), 2)", "Error"),
    "9.0": ("import sys; sys.exit('\\x1b[2Jbye')", "it called sys.exit(bye)"),
}
ENDLESS = ("2.0", "6.0")  # only these get a short time limit, which a busy machine can pass


REAL = [
    pytest.param("bubblewrap", marks=needs_bubblewrap),
    pytest.param("landlock", marks=needs_landlock),
]


def use(project, isolation):
    """Hide the stronger sandboxes. Returns the options that a command needs for that."""
    if isolation != "bubblewrap":
        project.env["PATH"] = put_bwrap(project.base)
    return {"preexec_fn": without_landlock} if isolation == "process" else {}


@pytest.fixture(scope="module", params=[*REAL, pytest.param("process", marks=needs_linux)])
def outcome(request, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("hostile"))
    (home := project.base / "home").mkdir()
    options = use(project, request.param)
    project.env.update(HOME=str(home), SERVICE_API_KEY=SECRET)
    with socket.create_server(("127.0.0.1", 0)) as server:
        for version, (source, _) in FATAL.items():
            project.wheel("lib", version, source.replace("PORT", str(server.getsockname()[1])))
        submodules = {
            "lib/a_crash.py": FATAL["3.0"][0],
            "lib/b_exit.py": FATAL["4.0"][0],
            "lib/c_fine.py": "def f(): ...",
        }
        project.wheel("lib", "1.0", {"lib/__init__.py": CONTAINED, **submodules})
        project.write("apiwitness.toml", "limits = { import_seconds = 1 }")
        endless = project.ask(
            "run", "lib", *(f"--release={version}" for version in ENDLESS), **options
        )
        project.write("apiwitness.toml", "limits = { import_seconds = 30, memory_mb = 300 }")
        result = project.ask(
            "run", "lib!=2.0,!=6.0", "--out", "out", stdin="typed by the user", **options
        )
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    return project, result, request.param, endless


@pytest.mark.parametrize("version", FATAL)
def test_a_fatal_import_is_a_row_with_its_cause(outcome, version):
    release = outcome[3 if version in ENDLESS else 1].releases[version]
    assert (release["state"], release["verdict"]) == ("import-failed", "unknown")
    assert FATAL[version][1] in release["error"]
    assert release["changes"] == []


def test_a_fatal_submodule_costs_only_itself(outcome):
    project, result, isolation, _ = outcome
    release = result.releases["1.0"]
    assert (result.code, release["state"], release["isolation"]) == (0, "ok", isolation)
    assert [gap["path"] for gap in release["unverified"]] == ["lib.a_crash", "lib.b_exit"]
    assert project.snapshot("lib", "1.0").api.resolve("lib.c_fine.f").symbol.status == "verified"
    assert ("not in a sandbox" in (project.folder / "out/report.md").read_text()) == (
        isolation == "process"
    )


def test_nothing_is_left_behind_and_nothing_leaks(outcome):
    project, result, *_ = outcome
    assert project.processes() == []
    assert list(project.base.rglob("litter")) == []
    written = [
        path.read_text()
        for folder in (project.store, project.folder)
        for path in folder.rglob("*.*")
        if path.is_file()
    ]
    for text in (*written, result.out, result.err):
        assert SECRET not in text
        assert str(project.base) not in text
    values = [
        parameter.value
        for parameter in project.snapshot("lib", "1.0").api.resolve("lib.connect").symbol.parameters
    ]
    assert values == ["None", None, None, None]


@pytest.mark.parametrize("isolation", REAL)
def test_the_box_hides_the_users_files_and_protects_the_caches(project, isolation):
    use(project, isolation)
    (home := project.base / "home").mkdir()
    project.env["HOME"] = str(home)
    (private := home / "private.txt").write_text(SECRET)
    checks = {
        "reads": f"open({str(private)!r}).read()",
        "writes": f"open({str(private)!r}, 'w')",
        "plants": f"open({str(project.cache / 'bytecode/x')!r}, 'w')",
        "edits": "open(__file__, 'a')",
    }
    api = project.api_of(
        {"lib/__init__.py": "", **{f"lib/{name}.py": code for name, code in checks.items()}}
    )
    assert [api.symbols[f"lib.{name}"].status for name in checks] == ["unverified"] * 4
    assert project.snapshot("lib").record.provenance.isolation == isolation
    assert private.read_text() == SECRET


def test_a_package_may_share_a_name_with_the_witness(project):
    assert (
        project.api_of("def mine(): ...", name="introspect")
        .resolve("introspect.mine")
        .symbol.status
        == "verified"
    )


def test_modules_in_the_users_folder_do_not_shadow_the_sessions(project):
    project.write("nox.py", "raise SystemExit('shadowed')")
    project.wheel("lib", "1.0", "")
    script = Path(sys.executable).with_name("apiwitness")
    project.command = lambda *arguments: [str(script), *arguments, *project.source]
    assert project.ask("run", "lib", timeout=120).releases["1.0"]["state"] == "ok"


def test_many_fatal_modules_leave_the_earlier_ones_verified(project):
    crashing = {f"lib/m{number:02}.py": "import os; os._exit(1)" for number in range(25)}
    api = project.api_of({"lib/__init__.py": "def f(): ...", **crashing})
    assert api.resolve("lib.f").presence == "present"
    assert "not tried" in api.symbols["lib.m24"].error
