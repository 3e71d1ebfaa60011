"""Look-ups: on the command line, in process and over MCP."""

import asyncio
import re
import subprocess
import sys
import time

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters

from apiwitness.lookup import Lookup, catalogue
from apiwitness.lookup.names import tidy
from tests.support.manual import blocks
from tests.support.project import ROOT
from tests.support.wheels import repack

CORE = '''
from pydantic import BaseModel
class Event: ...
class Start(Event):
    type = "start"
    def __init__(self):
        self.at = 0
class Config(BaseModel):
    max_iters: int = {iterations}
    """How often to loop, for an :class:`~lib.Agent`."""
class _Base:
    async def reply(self, message: str, *, stream: bool = False):
        """Answer a message. 回复消息。\\x1b[2J

        Args:
            message: What was said.

        Example:
            >>> from lib import Agent
            >>> await Agent("a").reply("hi")
        """
class Agent(_Base):
    """Talks to people."""
    def __init__(self, name): ...
Bot = Agent
def _reply_helper():
    """Answer a message, privately."""
'''
README = "Make an agent:\n```python\nimport lib\nlib.Agent('a', sandbox=1)\n```"


def release(project, version, more=""):
    files = {
        "lib/__init__.py": "from ._core import Agent, Bot, Config, Event, Start\n" + more,
        "lib/_core.py": CORE.format(iterations=20 if version == "1.0" else 50),
        "lib/storage.py": "class Redis: ...",
        "lib/tui.py": "import not_installed\nclass Screen: ...",
    }
    project.wheel("lib", version, files, requires=["pydantic"], readme=README)


@pytest.fixture(scope="module")
def user(shared_project):
    shared_project.share_compilations()
    repack(shared_project.wheels, "pydantic")
    release(shared_project, "1.0", "from .storage import Redis\nclass OldAgent: ...")
    release(shared_project, "1.9", "class Parser: ...")
    release(shared_project, "1.10", "class Parser: ...")
    shared_project.cli("run", "lib", "--event-base", "lib.Event")
    shared_project.source = []
    shared_project.env.pop("VIRTUAL_ENV", None)
    return shared_project


@pytest.fixture(scope="module")
def lookup(user):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("APIWITNESS_CACHE", str(user.cache))
        patch.chdir(user.folder)
        found = Lookup(store=user.store, offline=True)
        yield found
        found.close()


@pytest.mark.parametrize(
    "name",
    ["lib.Agent.reply", "Agent.reply", "agent.REPLY", "lib._core.Agent.reply", "Agent.reply()"],
)
def test_show_takes_any_spelling(user, name):
    shown = user.ask("show", name).json
    assert (
        shown["path"].endswith("Agent.reply"),
        shown["version"],
        shown["kind"],
        shown["status"],
    ) == (True, "1.10", "method", "verified")
    assert [
        (p["name"], p["kind"], p["required"], p["description"]) for p in shown["parameters"]
    ] == [
        ("message", "positional_or_keyword", True, "What was said."),
        ("stream", "keyword_only", False, None),
    ]


def test_show_as_text(user):
    assert "lib.Agent (class)\n\nAgent(name)\n\nTalks to people." in user.cli("show", "Bot").out
    config = user.cli("show", "Config", "--in", "lib==1.0").words
    for part in (
        "lib 1.0",
        "max_iters: How often to loop,",
        "max_iters: int = 20",
        "Source: lib/_core.py:8",
        "Known: explained: pydantic",
    ):
        assert part in config
    assert "Since: 1.9" in user.cli("show", "Parser").out
    assert "\x1b" not in user.cli("show", "reply").out


@pytest.mark.parametrize(
    ("name", "code", "present", "suggestion"),
    [
        ("OldAgent", 1, ["1.0"], "lib.Agent"),
        ("lib.Redis", 1, ["1.0"], "lib.storage.Redis"),
        ("lib.HarnessAgent", 1, [], "lib.Agent"),
        ("Config.max_iter", 1, [], "lib.Config.max_iters"),
        ("lib.tui.Screens", 3, [], "lib.tui.Screen"),
    ],
)
def test_a_missing_name_says_whether_it_ever_was_and_what_to_use(
    user, name, code, present, suggestion
):
    result = user.ask("show", name)
    assert (result.code, result.json["present"], result.json["suggestions"][0]) == (
        code,
        present,
        suggestion,
    )


def test_history(user):
    def changes(name):
        history = user.ask("history", name).json
        return history["present"], [
            (change["version"], change["kind"]) for change in history["changes"]
        ]

    assert (
        changes("Config.max_iters")
        == changes("Config")
        == (["1.0", "1.9", "1.10"], [("1.9", "default-changed")])
    )
    assert changes("lib.Redis") == (["1.0"], [("1.9", "name-moved")])
    assert changes("Parser") == (["1.9", "1.10"], [("1.9", "added")])
    assert (
        user.cli("history", "Nothing").code,
        user.ask("history", "Screen").json["unverified"],
    ) == (1, ["1.0", "1.9", "1.10"])


def test_events(user):
    assert user.ask("events").json["events"] == [
        {"path": "lib.Start", "discriminator": "type", "value": "start", "fields": ["at"]}
    ]
    assert "has no lib.Nothing" in user.cli("events", "--event-base", "lib.Nothing").error


def test_search(user):
    def paths(*arguments):
        return [result["path"] for result in user.ask("search", *arguments).json["results"]]

    assert paths("bot")[0] == "lib.Agent"
    assert paths("talk", "people", "privately") == ["lib.Agent", "lib._core._reply_helper"]
    assert paths("how often", "loop") == ["lib.Config", "lib.Config.max_iters"]
    assert paths("消息") == ["lib.Agent", "lib.Agent.reply"]
    (field,) = user.ask("search", "max iters", "--kind", "field").json["results"]
    assert field["path"] == "lib.Config.max_iters"
    assert field["summary"] == "How often to loop, for an `Agent`."
    assert paths("redis agent", "--module", "lib.storage") == ["lib.storage.Redis"]
    assert "not a kind of symbol" in user.cli("search", "a", "--kind", "widget").error


def test_a_class_may_declare_what_a_private_base_supplies(project):
    project.api_of("""
        from typing import TYPE_CHECKING
        class _Base:
            def close(self, wait): ...
        class Pool(_Base):
            if TYPE_CHECKING:
                def close(self): ...
    """)
    assert project.ask("show", "Pool.close").json["signature"] == "close(wait)"
    assert project.ask("search", "close").json["results"][0]["path"] == "lib.Pool.close"


@given(
    st.text()
    | st.sampled_from(
        ['"', "a AND", "NEAR(a b)", "name:*", "-a", "\0", "\ud800", "." * 9, "a" * 10**5]
    )
)
def test_any_text_is_a_safe_query(lookup, text):
    # The standard library is not stored here.
    assume(tidy(text).partition(".")[0] not in sys.stdlib_module_names)
    assert len(lookup.query_api(text)["results"]) <= 5
    assert len(lookup.search_examples(text)["examples"]) <= 3
    assert lookup.get_method_signature(text)["version"] == "1.10"


def test_examples_are_checked_and_failing_ones_marked(user):
    user.write("samples/hello.py", "from lib import Agent, OldAgent\nAgent('a')")
    config = user.write("with-samples.toml", 'examples = ["samples"]')

    def verdicts(release):
        found = user.ask("examples", "agent", "--config", config, "--in", release).json["examples"]
        return [(example["origin"].split()[0], example["verdict"]) for example in found]

    assert verdicts("lib")[0] == ("docstring", "checked")
    assert set(verdicts("lib")[1:]) == {("README", "fails"), ("samples/hello.py", "fails")}
    assert ("samples/hello.py", "checked") in verdicts("lib<1.5")


def test_without_a_snapshot_it_gives_the_command(user, tmp_path):
    for arguments, command in (
        (["--in", "lib==7"], "apiwitness run 'lib==7'"),
        (["--store", tmp_path], "apiwitness run"),
    ):
        result = user.cli("show", "Agent", "--offline", *arguments)
        assert (result.code, command in result.error) == (3, True)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:5000][:-9] + b"x"),
    ],
)
def test_a_damaged_index_rebuilds_itself(project, damage):
    project.api_of("def greet(): ...")
    project.source = []
    before = project.ask("search", "greet").json
    for path in [path for path in (project.cache / "lookup").rglob("*") if path.is_file()]:
        damage(path)
    assert project.ask("search", "greet").json == before


def test_a_reader_keeps_working_while_a_run_adds_a_release(project, monkeypatch):
    monkeypatch.setenv("APIWITNESS_CACHE", str(project.cache))
    project.api_of("def greet(): ...")
    project.wheel("lib", "2.0", "def greet(name): ...")
    reader, seen = Lookup("lib", project.store), set()
    with subprocess.Popen(
        project.command("run", "lib"),
        cwd=project.folder,
        env=project.env,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as run:
        while run.poll() is None:
            seen.add(reader.get_method_signature("greet")["signature"])
            time.sleep(0.02)
    time.sleep(catalogue.RECHECK_SECONDS)
    assert (reader.get_method_signature("greet")["signature"], "greet()" in seen) == (
        "greet(name)",
        True,
    )
    reader.close()


def test_the_python_class_is_light_once_indexed_and_cannot_be_shadowed(user, tmp_path):
    (tmp_path / "reconcile.py").write_text("raise SystemExit('shadowed')")
    example = blocks("python.md", "python")[1]
    light = """
import sys
from apiwitness.lookup import Lookup, text
missing = Lookup("lib").get_method_signature("lib.Agnet")
print(*missing["suggestions"], "lib.Agent" in text.describe_symbol(missing))
print(sorted({"pydantic", "typer", "rich"} & set(sys.modules)))
"""

    def lines(code, cache):
        env = {**user.env, "APIWITNESS_CACHE": str(cache)}
        command = [sys.executable, "-c", code]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).splitlines()

    assert lines(light, tmp_path / "empty")[0] == "lib.Agent True"
    assert lines(light, tmp_path / "empty") == ["lib.Agent True", "[]"]
    assert lines(example, user.cache) == ["lib.Agent", "Agent(name)", "checked"]


def test_the_mcp_server_through_the_real_client(user):
    calls = [
        ("query_api", {"query": "talks"}, "lib.Agent (class)"),
        ("get_method_signature", {"name": "OldAgent", "release": "lib==1.0"}, "OldAgent()"),
        ("search_examples", {"query": "agent"}, "FAILS on this release"),
        ("history", {"name": "Parser"}, "is in 1.9, 1.10"),
        (
            "check_snippet",
            {"code": "from lib import Agent\nAgent('a').reply('b')"},
            "line 2: breaking: `lib.Agent.reply` is async",
        ),
        ("check_snippet", {"code": "import lib\nlib.Agent('a')"}, ": compatible"),
        ("check_snippet", {"code": "import other as o, lib\nlib.Agent()"}, "Not checked: other"),
        ("check_snippet", {"code": "import lib\ndef (:"}, "unknown"),
        ("check_snippet", {"code": "import lib\n" + "lib.nothing\n" * 999}, "(cut; ask for less)"),
    ]

    async def talk():
        async with Client(
            StdioServerParameters(
                command=sys.executable,
                args=["-m", "apiwitness", "mcp"],
                env=user.env,
                cwd=user.folder,
            )
        ) as client:
            tools = (await client.list_tools()).tools
            answers = [await client.call_tool(name, arguments) for name, arguments, _ in calls]
            return (
                tools,
                answers,
                await client.call_tool("history", {"name": "a", "release": "lib==7"}),
            )

    tools, answers, refusal = asyncio.run(talk())
    assert {tool.name for tool in tools if "Use it" in tool.description} == {
        *("explain_traceback", "check_upgrade", "prove_edit"),
        *(name for name, _, _ in calls),
    }
    for answer, (_, _, expected) in zip(answers, calls, strict=True):
        text = answer.content[0].text
        assert (expected in text, text.startswith("lib 1."), len(text) <= 6000) == (
            True,
            True,
            True,
        ), text
    assert (refusal.is_error, "apiwitness run 'lib==7'" in refusal.content[0].text) == (True, True)


def test_the_skill_has_the_formats_front_matter():
    path = ROOT / "apiwitness/skills/apiwitness/SKILL.md"
    name, description = re.match(
        r"---\nname: ([a-z-]+)\ndescription: (.+)\n---\n", path.read_text()
    ).groups()
    assert (name, len(description) <= 1024, ": " in description) == (path.parent.name, True, False)
