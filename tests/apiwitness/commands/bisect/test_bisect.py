"""`apiwitness bisect`."""

import shlex
import signal
import subprocess

import pytest

OLD, NEW = "2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z"


@pytest.fixture
def broken(project, index):
    """`app` has not changed. One dependency dropped a name, and another a requirement."""
    index.add("helper", "1.0", "", uploaded=OLD)
    for minor in range(7):
        uploaded = NEW if minor else OLD
        index.add(
            "wire",
            f"1.{minor}",
            "def connect(): ..." if minor < 4 else "",
            uploaded=uploaded,
            requires=["nowhere"] * (minor == 3),
        )
        index.add("client", f"1.{minor}", "", uploaded=uploaded, requires=["helper"] * (minor < 2))
        index.add("bystander", f"1.{minor}", "", uploaded=uploaded)
    index.add(
        "app",
        "1.0",
        "from wire import connect\nimport helper",
        uploaded="2020-02-01T00:00:00Z",
        requires=["wire", "client", "bystander"],
    )
    return project


def culprits(result):
    return {
        c["name"]: (c["last_good"], c["first_bad"], c["skipped"]) for c in result.json["culprits"]
    }


@pytest.mark.slow
def test_it_finds_every_culprit_with_its_cause_and_pins_that_work(broken):
    result = broken.ask("bisect", "app")
    assert (result.code, culprits(result)) == (
        0,
        {"wire": ("1.2", "1.4", ["1.3"]), "client": ("1.1", "1.2", [])},
    )
    wire, client = result.json["culprits"]
    assert ([change["path"] for change in wire["changes"]], client["stopped_requiring"]) == (
        ["wire.connect"],
        ["helper"],
    )
    assert result.json["pins"] == ["wire<=1.2", "client<1.2"]
    assert (
        broken.ask("run", "app", *(f"--with={pin}" for pin in result.json["pins"])).releases["1.0"][
            "state"
        ]
        == "ok"
    )


@pytest.mark.slow
def test_it_takes_given_ends_and_a_command_and_resumes(broken):
    good = broken.write("good.txt", "app==1.0\nwire==1.0\nclient==1.0\nbystander==1.0")
    bad = broken.write("bad.txt", "app==1.0\nwire==1.0\nclient==1.0\nbystander==1.6")
    broken.write(
        "use.py",
        "import importlib.metadata, sys\nsys.exit(importlib.metadata.version('bystander') > '1.4')",
    )
    arguments = ["bisect", "app", "--good", good, "--bad", bad, "--command", "python use.py"]
    with subprocess.Popen(
        broken.command(*arguments),
        cwd=broken.folder,
        env=broken.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert any(line.startswith("Trial 3") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert (process.returncode, broken.processes()) == (130, [])
    result = broken.ask(*arguments)
    assert culprits(result) == {"bystander": ("1.4", "1.5", [])}
    assert result.json["resumed"] >= 2
    assert "end" not in result.err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("true", "passes in the bad environment"),
        ("false", "passes in none of"),
        ("if rm {mark}; then true; else touch {mark}; false; fi", "is flaky"),
    ],
)
def test_no_release_is_blamed_without_two_steady_ends(broken, command, message):
    result = broken.cli("bisect", "app", "--command", command.format(mark=broken.base / "mark"))
    assert (result.code, message in result.error) == (3, True), result.err


def test_the_good_end_moves_to_the_first_day_that_has_wheels_for_this_python(project, index):
    index.add("app", "1.0", "from wire import connect", uploaded=OLD, requires=["wire"])
    index.add("wire", "1.0", "def connect(): ...", uploaded=OLD, tag="cp27-cp27m-win32")
    index.add("wire", "1.1", "def connect(): ...", uploaded="2020-01-20T00:00:00Z")
    index.add("wire", "2.0", "", uploaded="2020-01-25T00:00:00Z")
    result = project.ask("bisect", "app", "--as-of", "2020-02-01")
    assert culprits(result) == {"wire": ("1.1", "2.0", [])}
    assert result.json["good_as_of"].startswith("2020-01-20")
    never = project.cli("bisect", "app", "--as-of", "2020-01-10")
    assert (never.code, "bad environment cannot be installed" in never.error) == (3, True)


@pytest.mark.parametrize(
    ("in_bad", "message"),
    [("time.sleep(60)", "ran past the limit"), ("self.skipTest('')", "test_it did not run")],
)
def test_a_run_without_a_result_blames_no_release(project, in_bad, message):
    for name, version in (("good", "1.0"), ("bad", "2.0")):
        project.wheel("lib", version, f"is_bad = {name == 'bad'}")
        project.write(f"{name}.txt", f"lib=={version}")
    project.write("apiwitness.toml", "limits.command_seconds = 3" if "sleep" in in_bad else "")
    project.write(
        "test_a.py",
        f"import lib, time, unittest\nclass T(unittest.TestCase):\n def test_it(self): lib.is_bad and {in_bad}",
    )
    ends = ("--good", "good.txt", "--bad", "bad.txt")
    result = project.cli("bisect", "lib", *ends, "--command", "python -m unittest")
    assert (result.code, message in result.error) == (3, True), result.err


def test_a_given_side_wins_over_the_projects_pins(project, index):
    index.add("lib", "1.0", "import wire", uploaded=OLD, requires=["wire"])
    index.add("wire", "1.0", "VALUE = 1", uploaded=OLD)
    index.add("wire", "2.0", "VALUE = 2", uploaded=NEW)
    index.add("wire", "3.0", "VALUE = 1", uploaded=NEW)
    index.add("later", "1.0", "", uploaded=NEW)
    project.write("requirements.txt", "lib==1.0\nwire==3.0")
    project.write("bad.txt", "lib==1.0\nwire==2.0\nlater==1.0")
    project.write("apiwitness.toml", "command = 'python use.py'")
    project.write("use.py", "import lib\nassert lib.wire.VALUE == 1")
    result = project.ask("bisect", "--good", "2020-06-01", "--bad", "bad.txt", "--trust")
    assert culprits(result) == {"wire": ("1.0", "2.0", [])}
    assert result.json["environments"][0]["kind"] == "a time"


LOG = """Traceback (most recent call last):
  File "/ci/app.py", line 2, in <module>
    lib.parse("1")
  File "/ci/env/site-packages/lib/__init__.py", line 2, in parse
  File "/ci/env/site-packages/wire/__init__.py", line 2, in check
ValueError: no
"""


@pytest.mark.parametrize(
    ("installs", "requirements", "broken_from"),
    [
        ("", "lib==2.1\nwire==2.1", {"lib": "2.0"}),
        ("Successfully installed lib-2.1 wire-2.1\n", "", {"lib": "2.1", "wire": "2.0"}),
    ],
)
def test_the_command_that_explain_suggests_finds_the_culprits(
    project, installs, requirements, broken_from
):
    for version in ("1.0", "2.0", "2.1"):
        fault = {name: version >= broken_from.get(name, "9") for name in ("lib", "wire")}
        project.wheel("wire", version, f"def check(bad):\n assert not (bad or {fault['wire']})")
        code = f"import wire\ndef parse(text): wire.check({fault['lib']})"
        project.wheel("lib", version, code, requires=["wire"])
    project.write("requirements.txt", requirements)
    project.write("app.py", 'import lib\nlib.parse("1")')
    explained = project.cli("explain", stdin=installs + LOG)
    assert 'your code at app.py:2: lib.parse("1"). Raised at wire/__init__.py:2' in explained.words
    [line] = [line for line in explained.out.splitlines() if "apiwitness bisect" in line]
    result = project.plain(*shlex.split(line)[1:], "--format", "json")
    assert {name: found[1] for name, found in culprits(result).items()} == broken_from
