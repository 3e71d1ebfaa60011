"""`apiwitness drift` and `reproduce`."""

import subprocess

import pytest

from apiwitness.environments.interpreters import find_interpreter

pytestmark = pytest.mark.reads_only

CONFIG = 'requirement = "lib"\n[[probes]]\nname = "decision"\ncode = "import lib; lib.decide()"'
EARLY, LATE = "2020-06-01", "2021-06-01T12:00Z"


@pytest.fixture
def drifted(project, index):
    for version, uploaded in (("1.0", "2020-01-01T00:00:00Z"), ("2.0", "2021-01-01T00:00:00Z")):
        index.add(
            "aaa",
            version,
            f"ANSWER = '{'ASK' if version == '1.0' else 'ALLOW'}'",
            uploaded=uploaded,
        )
    source = "import aaa\ndef decide(): return aaa.ANSWER\n"
    index.add(
        "lib", "1.0", source + "def old(): ...", uploaded="2020-01-01T00:00:00Z", requires=["aaa"]
    )
    index.add("lib", "1.1", source, uploaded="2021-01-01T00:00:00Z", requires=["aaa"])
    project.write("apiwitness.toml", CONFIG)
    project.write("use.py", "import lib\nlib.old()\nlib.never_there")
    return project


def essence(result):
    return {key: result.json[key] for key in ("packages", "changes", "probes", "findings", "pins")}


def test_it_names_the_likeliest_cause_and_what_to_do(drifted):
    result = drifted.ask("drift", EARLY, LATE)
    assert [(p["name"], p["a"], p["b"]) for p in result.json["packages"]] == [
        ("lib", "1.0", "1.1"),
        ("aaa", "1.0", "2.0"),
    ]
    assert [(change["kind"], change["path"]) for change in result.json["changes"]] == [
        ("name-removed", "lib.old")
    ]
    assert [(probe["a"], probe["b"]) for probe in result.json["probes"]] == [("ASK", "ALLOW")]
    assert [(f["file"], f["line"], f["releases"]) for f in result.json["findings"]] == [
        ("use.py", 2, ["1.1"])
    ]
    assert (result.code, result.json["pins"], result.json["commands"][0]) == (
        1,
        ["lib==1.0"],
        "pip install lib==1.1",
    )
    assert drifted.cli("reproduce", EARLY, "--into", ".venv").code == 0
    log = "Using CPython 3.11.1\nInstalled 2 packages in 1ms\n + aaa==2.0\n + lib==1.1"
    assert essence(drifted.ask("drift", ".venv", "-", stdin=log)) == essence(result)
    assert not drifted.store.exists()


def test_a_probe_shows_drift_in_a_dependency_alone(drifted):
    result = drifted.ask(
        "drift",
        drifted.write("a.txt", "lib==1.0\naaa==1.0"),
        drifted.write("b.txt", "lib==1.0\naaa"),
    )
    assert ([probe["b"] for probe in result.json["probes"]], result.json["pins"]) == (
        ["ALLOW"],
        ["aaa==1.0"],
    )
    assert "resolved as an installer would today" in result.json["b"]["notes"][0]


def test_a_different_python_is_noticed(drifted):
    (drifted.folder / "use.py").unlink()  # or both standard libraries would be described
    logs = [
        drifted.write(f"{python}.log", f"Python {python}\nSuccessfully installed lib-1.0")
        for python in ("3.11.9", "3.13.1")
    ]
    result = drifted.cli("drift", *logs)
    assert (result.code, "Python differs: 3.11.9 in A, 3.13.1 in B." in result.words) == (0, True)


def test_reproduce_builds_checks_and_replaces_only_its_own(drifted):
    def decision():
        return subprocess.check_output(
            [drifted.folder / "env/bin/python", "-c", "import lib; print(lib.decide())"], text=True
        ).strip()

    result = drifted.ask("reproduce", drifted.write("a.txt", "lib==1.0"), "--into", "env")
    assert (result.json["added"], result.json["activate"], decision()) == (
        ["aaa"],
        "source env/bin/activate",
        "ALLOW",
    )
    assert drifted.cli("reproduce", EARLY, "--into", "env").code == 0
    assert decision() == "ASK"
    for listing, message in (
        ("lib==9", "cannot be installed here"),
        ("lib==1.1 --hash=sha256:00", "has a hash"),
    ):
        failed = drifted.cli("reproduce", drifted.write("b.txt", listing), "--into", "env")
        assert (failed.code, message in failed.error, decision()) == (3, True, "ASK")
    precious = drifted.write("mine/precious.txt", "keep")
    assert "did not make it" in drifted.cli("reproduce", EARLY, "--into", "mine").error
    assert precious.read_text() == "keep"


def test_a_failed_install_gives_the_old_environment_back(drifted, index):
    drifted.cli("reproduce", EARLY, "--into", "env")
    index.faults["lib-1.1"] = "corrupt"
    assert drifted.cli("reproduce", LATE, "--into", "env").code == 3
    assert [path.name for path in drifted.folder.glob("*env*/lib/*/site-packages/lib-*")] == [
        "lib-1.0.dist-info"
    ]


def test_reproduce_uses_the_same_python_or_says_that_it_could_not(drifted):
    def python_for(version):
        log = drifted.write("ci.log", f"Python {version}\nSuccessfully installed aaa-1.0")
        return drifted.ask("reproduce", log, "--into", "env")

    missing = python_for("3.99.0")
    assert (missing.code, "3.99 is not installed" in missing.json["mismatches"][0]) == (1, True)
    if other := next(filter(find_interpreter, ("3.9", "3.10", "3.12", "3.13")), None):
        assert python_for(f"{other}.0").json["python"].startswith(other)


def test_a_snapshot_is_an_environment_too(drifted):
    drifted.cli("run", "lib==1.0", "--as-of", EARLY)
    (snapshot,) = drifted.store.rglob("py*.json")
    assert drifted.ask("reproduce", snapshot, "--into", "env").json["packages"] == {
        "aaa": "1.0",
        "lib": "1.0",
    }
