"""The main commands from end to end, written to pass on Windows and macOS as on Linux.

These are the tests that `nox -s windows` and the nightly jobs for those two run. Each command has a
process of its own, in a folder whose name has a space and a letter from outside ASCII.
"""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock
from uv import find_uv_bin

from apiwitness.support import processes
from apiwitness.support.cache import workspace
from apiwitness.support.files import write_atomically
from apiwitness.support.shells import SHELL
from tests.support.project import Project
from tests.support.wheels import repack

COMMON = "import getpass, platform\nassert getpass.getuser() and platform.machine()\ndef prod(x): return x * 2\n"
RELEASES = {
    "1.0": COMMON + "product = prod\ndef greet(): return 'héllo'\n",
    "2.0": COMMON + "def greet(): return 'hi'\n",
}
APP = b"import lib\r\n\r\n\r\ndef double(x):\r\n    return lib.product(x)\r\n"
GREETER = "import lib\n\n\ndef welcome():\n    return lib.greet()\n"
PYPROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["lib", "frail"]\n'


@pytest.fixture
def user(tmp_path):
    user = Project(tmp_path / "my café")
    for version, text in RELEASES.items():
        user.wheel("lib", version, text)
    user.write("requirements.txt", b"lib==1.0\r\n")
    return user


def cli(user, *arguments):
    return user.cli(*arguments, encoding="utf-8", timeout=600)


def ask(user, *arguments):
    return cli(user, *arguments, "--jobs", "2", "--format", "json")


@pytest.mark.slow
def test_run_makes_the_table_from_claims_and_tests_and_publishes_it(user):
    user.write("apiwitness.toml", 'requirement = "lib"\nsupports = ">=1"\nclaims = ["lib.product"]')
    user.write("tests/check.py", "import lib\nassert lib.greet() != 'hi', 'too short'\n")
    result = ask(user, "run", "--command", f"python {os.path.join('tests', 'check.py')}")
    assert (result.code, result.package["window"]) == (1, "==1.0"), result.out
    assert [row["state"] for row in result.releases.values()] == ["ok", "ok"]
    (failure,) = result.releases["2.0"]["tests"]["failures"]
    assert (failure["exception"], failure["file"], failure["line"]) == (
        "AssertionError",
        "tests/check.py",
        2,
    )
    assert "too short" in result.out and "\ufffd" not in json.dumps(result.json, ensure_ascii=False)
    assert "memory" not in result.out, "Windows has no limit on it"
    user.source = []
    assert [cli(user, command, "site").code for command in ("publish", "verify")] == [0, 0]
    assert "lib.prod" in cli(user, "show", "lib.product", "--in", "lib==2.0").out


@pytest.mark.slow
def test_fix_writes_the_edit_and_keeps_the_line_ends(user):
    app = user.write("app.py", APP)
    result = ask(user, "upgrade", "--to", "latest", "--fix")
    assert (result.code, [f["fixed"] for f in result.json["findings"]]) == (0, [True]), result.out
    assert app.read_bytes() == APP.replace(b"product", b"prod")


@pytest.mark.slow
def test_the_type_checker_finds_what_reading_cannot(user):
    user.wheel("kit", "1.0", "class Box:\n    def open(self): ...\ndef make() -> list[Box]: ...")
    user.wheel("kit", "2.0", "class Box: ...\ndef make() -> list[Box]: ...")
    user.write("requirements.txt", "kit==1.0")
    user.write("src/use.py", "import kit\ndef f():\n    max(kit.make(), key=id).open()\n")
    result = ask(user, "upgrade", "--to", "latest", "--no-run")
    assert [(f["file"], f["line"]) for f in result.json["findings"]] == [("src/use.py", 3)]


@pytest.mark.slow
def test_importing_finds_what_reading_cannot(user):
    user.write("shop/__init__.py", "import lib\nlib.greet().index('llo')\n")
    result = ask(user, "upgrade", "--to", "latest", "--no-checker", "--trust")
    assert [(f["kind"], f["file"], f["line"]) for f in result.json["findings"]] == [
        ("import-failed", "shop/__init__.py", 2)
    ], result.out


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "darwin", reason="it needs macOS")
def test_the_sandbox_of_macos_passes_its_self_test(user):
    cli(user, "run", "lib==1.0")
    provenance = user.snapshot("lib").record.provenance
    assert provenance.isolation == "sandbox-exec", provenance.no_sandbox


@pytest.mark.slow
def test_a_recorded_command_shows_a_silent_change(user):
    repack(user.wheels, "pytest")
    user.write("shop/__init__.py", "")
    user.write("shop/door.py", GREETER)
    user.write(
        "tests/test_door.py", "from shop.door import welcome\ndef test_it(): assert welcome()"
    )
    result = ask(
        user,
        "upgrade",
        "--to",
        "latest",
        "--command",
        'pytest -k "it or other"',
        "--with",
        "pytest",
    )
    assert result.code == 1, result.out
    (finding,) = result.json["findings"]
    assert [finding[key] for key in ("kind", "file", "line", "tests")] == [
        *("behaviour-changed", "shop/door.py", 5),
        ["tests/test_door.py::test_it"],
    ]
    assert "'héllo'" in finding["before"] and "'hi'" in finding["after"]


@pytest.mark.slow
@pytest.mark.parametrize("pins", ["requirements.txt", "uv.lock"])
def test_apply_moves_what_works_and_holds_back_the_rest(user, pins):
    user.wheel("frail", "1.0", "def run(): return 1")
    user.write("requirements.txt", b"frail==1.0\r\nlib==1.0\r\n")
    if pins == "uv.lock":
        (user.folder / "requirements.txt").unlink()
        user.write(
            "pyproject.toml", f'{PYPROJECT}[tool.uv]\nno-index = true\nfind-links = ["../wheels"]\n'
        )
        lock = [find_uv_bin(), "lock", "-q", "--python", sys.executable, "-P", "lib==1.0"]
        subprocess.run(lock, cwd=user.folder, env=user.env, check=True)
    user.wheel("frail", "2.0", "def run(): return 2")
    app = user.write("app.py", APP)
    user.write("check.py", "import app, frail\nassert app.double(frail.run()) == 2\n")
    result = ask(
        user, "upgrade", "--to", "latest", "--apply", "--no-checker", "--command", "python check.py"
    )
    assert (result.code, result.json["pins"]) == (0, ["frail==1.0"]), result.out
    assert app.read_bytes() == APP.replace(b"product", b"prod")
    written = (user.folder / pins).read_bytes()
    if pins == "uv.lock":
        assert b"lib-2.0-" in written and b"frail-1.0-" in written and b"\\" not in written
    else:
        assert written == b"frail==1.0\r\nlib==2.0\r\n"


def test_threads_make_and_remove_workspaces_side_by_side(tmp_path):
    def work(_):
        with workspace(tmp_path) as folder:
            (folder / "file").touch()

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, range(200)))
    assert not any(path.is_dir() for path in (tmp_path / "work").iterdir())


def test_a_file_is_replaced_once_its_reader_is_done(tmp_path):
    (tmp_path / "file").touch()
    closing = threading.Timer(0.1, (tmp_path / "file").open().close)
    closing.start()
    write_atomically(tmp_path / "file", b"new")
    closing.join()
    assert (tmp_path / "file").read_bytes() == b"new"


def test_a_child_of_the_nox_process_does_not_share_its_pipe():
    script = (
        "import subprocess, sys\nfrom apiwitness.snapshots.matrix import nox_process\n"
        "reading = [sys.executable, '-c', 'print(len(open(0).read()))']\n"
        "nox_process._run_nox = lambda _: int(subprocess.check_output(reading))\n"
        "nox_process.serve()"
    )
    with processes.Standby() as standby:
        process = standby.take((sys.executable, "-c", script))
        assert processes.ask(process, b"order", seconds=120) == b"0\n"


def test_output_has_plain_line_ends(tmp_path):
    printing = [sys.executable, "-c", r"import os; os.write(1, b'a\r\nb\rc\n')"]
    assert processes.run(printing, seconds=60, cwd=tmp_path, env=os.environ).output == "a\nb\nc\n"


@pytest.mark.slow
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_command_leaves_no_child_when_it_is_stopped_or_we_are_killed(tmp_path, is_killed):
    (tmp_path / "hold.py").write_text(
        "import filelock, pathlib, time\nwith filelock.FileLock('held'):\n"
        "    pathlib.Path('ready').touch(); time.sleep(200)\n"
    )
    shell = SHELL.invocation(f"{SHELL.join([sys.executable, 'hold.py'])} && echo ended")
    script = (
        "import os\nfrom apiwitness.support import processes\n"
        f"is_ready = lambda: os.path.exists('ready') and ({is_killed} and os._exit(0) or True)\n"
        f"processes.run({shell!r}, seconds=120, cwd='.', env=os.environ, is_stuck=is_ready)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "ready").exists()
    with FileLock(tmp_path / "held", timeout=30):  # only the end of the child frees it
        pass
