"""Real drift: the incident that the manual walks through, and culprits that people hunted."""

import re
import shlex
import shutil
import subprocess

import pytest

from tests.support.project import ROOT, Project

pytestmark = pytest.mark.real
TODAY = "--as-of=2026-12-24"


@pytest.fixture
def user(tmp_path):
    return Project(tmp_path, real=True)


def culprits(result):
    return {c["name"]: (c["last_good"], c["first_bad"]) for c in result.json["culprits"]}


@pytest.mark.slow
def test_the_manuals_walk_through(user):
    shutil.copy(ROOT / "apiwitness.toml", user.folder)
    page = (ROOT / "docs/drift.md").read_text(encoding="utf-8")
    commands = [shlex.split(line)[1:] for line in re.findall(r"(?m)^apiwitness .*", page)]
    assert [command[0] for command in commands] == ["drift", "reproduce", "reproduce", "drift"]
    by_time = user.ask(*commands[0]).json
    assert [by_time["packages"][0][key] for key in ("name", "a", "b")] == [
        "agentscope",
        "2.0.4.post1",
        "2.0.7",
    ]
    assert [(probe["a"], probe["b"]) for probe in by_time["probes"]] == [("ASK", "ALLOW")]
    assert by_time["pins"] == ["agentscope==2.0.4.post1"]
    assert user.cli(*commands[1]).code == 0
    installed = user.ask(*commands[2]).json["packages"]
    version = [
        user.folder / ".venv-ci/bin/python",
        "-c",
        "import agentscope; print(agentscope.__version__)",
    ]
    assert subprocess.check_output(version, text=True).strip() == "2.0.7"
    user.write(
        "ci.log",
        "2026-08-27T12:00:00.0Z Successfully installed "
        + " ".join(map("-".join, installed.items())),
    )
    by_log = user.ask(*commands[3]).json
    assert [by_log[key] for key in ("packages", "changes", "probes")] == [
        by_time[key] for key in ("packages", "changes", "probes")
    ]


@pytest.mark.slow
def test_three_culprits_at_once(user):
    result = user.ask("bisect", "agentscope==1.0.21", TODAY)
    assert culprits(result) == {
        "mcp": ("1.30.0", "2.0.0"),
        "openai": ("3.2.0", "3.3.0"),
        "sqlalchemy": ("2.0.59", "2.1.0"),
    }
    assert {c["name"]: c["stopped_requiring"] for c in result.json["culprits"]} == {
        "mcp": [],
        "openai": ["tqdm"],
        "sqlalchemy": ["greenlet"],
    }
    assert result.json["trials"] <= 40


@pytest.mark.slow
def test_a_culprit_that_only_a_call_shows(user):
    user.write("use.py", "import openai\nopenai.OpenAI(api_key='a')")
    result = user.ask("bisect", "openai==1.55.2", "--command", "python use.py", TODAY)
    assert culprits(result) == {"httpx": ("0.27.2", "0.28.0")}
    assert "httpx.Client" in [found["path"] for found in result.json["culprits"][0]["changes"]]
