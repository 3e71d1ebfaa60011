"""`apiwitness run`, as a user meets it."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.project import ROOT, Project
from tests.support.wheels import write_buildable

pytestmark = pytest.mark.reads_only

BASE = """
class Event: ...
class Start(Event):
    type = "start"
class Agent:
    def __init__(self, name): ...
def decide():
    return "ASK"
"""
LATER = (
    BASE.replace("name)", "name, toolkit=None)")
    + "class Stop(Event):\n    type = 'stop'\nclass Parser: ...\n"
)
RELEASES = {"1.0": BASE, "1.0.post1": LATER, "1.9": BASE, "1.10": LATER.replace("ASK", "ALLOW")}
CONFIG = """
requirement = "lib>=1"
supports = ">=1.10"
event_bases = ["lib.Event"]
claims = ["lib.Parser", "lib.Agent(toolkit=)"]

[[probes]]
name = "decision"
code = "import lib; lib.decide()"
"""


def stock(project):
    for version, source in RELEASES.items():
        project.wheel("lib", version, source)
    project.write("apiwitness.toml", CONFIG)
    return project


@pytest.fixture(scope="module")
def stocked(shared_project):
    return stock(shared_project)


@pytest.fixture(scope="module")
def result(stocked):
    return stocked.ask("run", "--out", "out")


def test_each_release_gets_a_row_in_version_order(result):
    rows = [
        (r["version"], r["state"], r["verdict"], r["events"]) for r in result.package["releases"]
    ]
    assert rows == [
        ("1.0", "ok", "incompatible", 1),
        ("1.0.post1", "ok", "compatible", 2),
        ("1.9", "ok", "incompatible", 1),
        ("1.10", "ok", "compatible", 2),
    ]
    assert result.package["window"] == ">=1.0.post1,<=1.10,!=1.9"
    assert result.code == 0
    assert "Trying 4/4" in result.err


def test_a_row_gives_its_reason_and_its_key_differences(result):
    assert result.releases["1.9"]["reason"] == "Lacks `Parser` and `Agent(toolkit=)`."
    assert (
        result.releases["1.9"]["key_differences"]
        == "Removes `Parser`; drops `toolkit` from `Agent`; 1 more break."
    )
    assert result.releases["1.10"]["key_differences"].startswith(
        'The probe "decision" goes from `ASK` to `ALLOW`.'
    )


def test_claims_become_findings(result):
    findings = [
        (f["kind"], f["path"], f["file"], f["line"], f["releases"], f["hint"])
        for f in result.package["findings"]
    ]
    assert findings == [
        (
            "unknown-keyword",
            "lib.Agent",
            "apiwitness.toml",
            5,
            ["1.0", "1.9"],
            "It is back in 1.10.",
        ),
        ("missing-name", "lib.Parser", "apiwitness.toml", 5, ["1.0", "1.9"], "It is back in 1.10."),
    ]
    assert [(claim["first"], claim["last"]) for claim in result.package["claims"]] == [
        ("1.0.post1", "1.10")
    ] * 2


def test_out_holds_both_forms(result, stocked):
    assert json.loads((stocked.folder / "out/report.json").read_text()) == result.json
    assert "| 1.10 | compatible | 3." in (stocked.folder / "out/report.md").read_text()


def test_a_second_run_builds_nothing_and_fits_80_columns(result, stocked):
    again = stocked.cli("run")
    assert "new snapshots of 0 of 4 releases" in again.err
    assert max(map(len, again.out.splitlines())) <= 80
    assert "decision: ASK on 1.0 to 1.9; ALLOW on 1.10." in again.words


def test_another_folder_gives_the_same_digests(result, tmp_path):
    other = stock(Project(tmp_path / "somewhere else")).ask("run")
    digests = [
        [release["digest"] for release in side.package["releases"]] for side in (result, other)
    ]
    assert digests[0] == digests[1]
    assert len(set(digests[0])) == 4


@pytest.mark.parametrize(
    ("config", "declared", "code"),
    [
        ('claims = ["lib.Parser"]\nsupports = ">=1.9"', None, 1),
        ('claims = ["lib.Parser"]', "lib>=1.9", 1),
        ('claims = ["lib.Parser"]', "lib>=1.10", 0),
        ('claims = ["lib.Parser"]', None, 0),
        ('claims = ["lib.decide.anything"]\nsupports = ">=1"', None, 3),
        (
            'supports = ">=1.9"\n[[probes]]\nname = "d"\ncode = "import lib; lib.decide()"\nexpect = "ALLOW"',
            None,
            1,
        ),
        (
            'supports = ">=1.10"\n[[probes]]\nname = "d"\ncode = "import lib; lib.decide()"\nexpect = "ALLOW"',
            None,
            0,
        ),
    ],
)
def test_the_exit_code_follows_the_supported_releases(result, stocked, config, declared, code):
    path = stocked.write("other/config.toml", f'requirement = "lib>=1.9"\n{config}')
    stocked.write("other/requirements.txt", declared or "")
    assert stocked.cli("run", "--config", path).code == code


def test_probes_report_values_errors_and_silence(project):
    project.wheel("lib", "1.0", "async def get(): return {'b', 'a'}")
    codes = {
        "awaits": "import lib; await lib.get()",
        "prints": "print('hello')",
        "assigns": "result = 3",
        "raises": "1 / 0",
        "hangs": "import time; time.sleep(60)",
        "object": "object()",
    }
    probes = "".join(
        f'[[probes]]\nname = "{name}"\ncode = "{code}"\n' for name, code in codes.items()
    )
    project.write("apiwitness.toml", f'requirement = "lib"\nlimits.import_seconds = 3\n{probes}')
    results = project.ask("run").releases["1.0"]["probes"]
    assert {name: (result["outcome"], result["text"]) for name, result in results.items()} == {
        "awaits": ("value", "{'a', 'b'}"),
        "prints": ("value", "hello"),
        "assigns": ("value", "3"),
        "raises": ("raised", "ZeroDivisionError"),
        "hangs": ("unknown", "no result"),
        "object": ("value", "<object>"),
    }


def test_setup_runs_before_the_imports(project):
    project.wheel("lib", "1.0", "import os\nos.environ['CONFIGURED']")
    assert project.ask("run", "lib").releases["1.0"]["state"] == "import-failed"
    project.write(
        "apiwitness.toml",
        """requirement = "lib"\nsetup = "import os; os.environ['CONFIGURED'] = '1'" """,
    )
    assert project.ask("run").releases["1.0"]["state"] == "ok"


def test_nox_lists_and_runs_the_same_sessions(project):
    stock(project).write(
        "apiwitness.toml", f"no_index = true\nfind_links = ['../wheels']\n{CONFIG}"
    )
    project.write("noxfile.py", (ROOT / "noxfile.py").read_text())

    def nox(*arguments):
        command = [sys.executable, "-m", "nox", *arguments]
        return subprocess.run(
            command, cwd=project.folder, env=project.env, capture_output=True, text=True, check=True
        ).stdout

    assert [session["session"] for session in json.loads(nox("-l", "--json"))] == [
        f"lib-{version}" for version in RELEASES
    ]
    nox("-s", "lib-1.10")
    result = project.ask("run", "--release", "1.10")
    assert result.package["run"]["built"] == []
    assert result.releases["1.10"]["probes"]["decision"]["text"] == "ALLOW"


def test_several_packages_share_one_report(project):
    for name in ("one", "two"):
        project.wheel(name, "1.0", "def f(): ...")
    project.write(
        "pyproject.toml",
        '[[tool.apiwitness.packages]]\nrequirement = "one"\n[[tool.apiwitness.packages]]\nrequirement = "Two"',
    )
    assert [(p["name"], p["window"]) for p in project.ask("run").json["packages"]] == [
        ("one", "==1.0"),
        ("two", "==1.0"),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["libb"], "no package named 'libb'"),
        (["lib>=7"], "No release matches lib>=7. Choose from 1.0 to 2.0."),
        (["lib[fsat]"], "extra named 'fsat'. Did you mean 'fast'?"),
        (["lib=1"], "is not a requirement"),
        (["lib", "--release", "3"], "--release 3 is not a release of lib"),
        (["lib", "--python", "2.7"], "--python: '2.7' is not a Python that can be tried"),
        (["lib", "--as-of", "yesterday"], "--as-of: 'yesterday' is not now, release or a time"),
        (["lib", "--store", "https://example.invalid/site"], "can only be read"),
        (["lib", "--jobs", "0"], "--jobs:"),
        (["lib", "--with", "a b"], "--with"),
        (["lib", "--find-links", "nowhere"], "does not exist"),
        (["lib", "--config", "nowhere.toml"], "Cannot read nowhere.toml"),
        ([], "Name a package"),
    ],
)
def test_bad_input_gets_one_message_and_exit_2(project, arguments, message):
    for version in ("1.0", "2.0"):
        project.wheel("lib", version, "", extras=["fast"])
    result = project.cli("run", *arguments)
    assert message in result.error
    assert result.code == 2


def test_an_extra_that_only_some_releases_have_is_a_note(project):
    project.wheel("lib", "1.0", "")
    project.wheel("lib", "2.0", "", extras=["fast"])
    releases = project.ask("run", "lib[Fast]").releases
    assert [release["notes"] for release in releases.values()] == [
        ["It has no extra `fast`, so nothing was installed for it."],
        [],
    ]


def test_an_sdist_is_built_only_when_allowed(project):
    write_buildable(project.base / "lib-1.0", "lib", "1.0", "def f(): ...")
    shutil.make_archive(project.wheels / "lib-1.0", "gztar", project.base, "lib-1.0")
    project.write("apiwitness.toml", "allow_builds = true")  # as a stranger's branch may
    refused = project.ask("run", "lib")
    assert "--allow-builds" in refused.releases["1.0"]["error"]
    assert "`allow_builds` in the configuration is ignored" in refused.err
    assert project.ask("run", "lib", "--allow-builds").releases["1.0"]["symbols"]["verified"] == 2
    project.write("use.py", "import lib")
    checked = project.ask("check", "use.py", "--against", "lib", "--allow-builds", "--no-run")
    assert checked.package["checker"]["ran_on"] == ["1.0"]
