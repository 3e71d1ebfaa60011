"""agentscope's real releases, against answers that were measured by running them."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from packaging.version import Version

from apiwitness.environments.uv import uv_program
from apiwitness.lookup import Lookup
from apiwitness.models import Report
from apiwitness.output.formats import render
from tests.support.manual import blocks, matches
from tests.support.project import ROOT, Project
from tests.support.sites import served

pytestmark = pytest.mark.real
AS_OF = "2026-12-01T00:00Z"
RELEASES = [
    "2.0.0",
    "2.0.1",
    "2.0.2",
    "2.0.4",
    "2.0.4.post1",
    "2.0.5",
    "2.0.7",
    "2.0.7.post1",
    "2.0.10",
    "2.0.11",
]
BREAKS = {
    "2.0.2": """
        embedding.DashScopeTextEmbedding embedding.DashScopeMultiModalEmbedding embedding.OpenAITextEmbedding
        embedding.GeminiTextEmbedding embedding.OllamaTextEmbedding embedding.EmbeddingModelBase
        embedding.EmbeddingModelBase.__call__ embedding.EmbeddingModelBase.model_name app.message_bus.MessageBus
    """,
    "2.0.5": """
        app.storage.KnowledgeBaseRecord.name app.storage.KnowledgeBaseRecord.description
        app.storage.KnowledgeBaseRecord.embedding_model_config app.storage.KnowledgeBaseRecord.collection_name
        app.storage.KnowledgeDocumentData.status app.storage.KnowledgeDocumentData.lease_expires_at
        message.UserMsg message.SystemMsg message.AssistantMsg state.AgentState.reply_id state.AgentState.cur_iter
        event.ReplyEndEvent.finished_reason
    """,
    "2.0.7.post1": "",
    "2.0.11": "mcp",
}


@pytest.fixture(scope="module")
def customer(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("agentscope"), real=True)
    project.source = ["--as-of", AS_OF, "--python", "3.11"]
    config = (ROOT / "apiwitness.toml").read_text(encoding="utf-8")
    # Looking for replacements would install a dozen releases of 1.x, and no test here reads them.
    project.write("apiwitness.toml", f"limits.history_snapshots = 0\n{config}")
    return project


@pytest.fixture(scope="module")
def table(customer):
    return customer.ask("run", *(f"--release={version}" for version in RELEASES))


def test_the_table(table):
    rows = [(release["verdict"], release["events"]) for release in table.package["releases"]]
    assert rows == [
        *(("incompatible", events) for events in (25, 27, 27, 28)),
        *[("compatible", 28)] * 6,
    ]
    assert (table.code, table.package["window"]) == (0, ">=2.0.4.post1,<=2.0.11")
    assert "rag.ExcelParser" in table.releases["2.0.4"]["reason"]
    assert "goes from `ASK` to `ALLOW`" in table.releases["2.0.5"]["key_differences"]
    assert not any(
        "credential" in release["key_differences"] for release in table.package["releases"]
    )
    assert {gap["path"]: gap["extra"] for gap in table.releases["2.0.11"]["unverified"]} == {
        "agentscope.tui": "tui",
        "agentscope.app.storage.AsyncSQLAlchemyStorage": "storage-sql",
    }
    assert not any(release["conflicts"] for release in table.package["releases"])


def test_the_readme_shows_this_table(table):
    """Its counts of names are those of one day's dependencies, so they are not compared."""
    shown = re.sub(r"[\d,]+ of [\d,]+", "...", blocks("README.md", "text")[-1])
    printed = render(Report.model_validate(table.json), "text", 80, False)
    assert matches(shown, printed), printed


@pytest.mark.parametrize("version", BREAKS)
def test_the_real_breaks_and_no_others(table, version):
    breaking = {
        c["path"].removeprefix("agentscope.")
        for c in table.releases[version]["changes"]
        if c["severity"] == "breaking"
    }
    assert breaking == set(BREAKS[version].split())


def test_what_only_may_break_is_risky(table):
    risky = {
        (c["kind"], c["path"])
        for release in table.package["releases"]
        for c in release["changes"]
        if c["severity"] == "risky"
    }
    assert risky >= {
        ("attribute-source-changed", "agentscope.workspace.DockerWorkspace.workdir"),
        ("parameter-removed", "agentscope.workspace.DockerWorkspace"),
        ("parameter-required", "agentscope.app.storage.KnowledgeBaseRecord"),
        ("default-changed", "agentscope.agent.ReActConfig"),
        ("deprecated", "agentscope.event.ExceedMaxItersEvent"),
    }


@pytest.mark.slow
def test_the_example_design_document(table, customer):
    result = customer.ask(
        "check", ROOT / "examples/design.md", "--release", "2.0.4", "--release", "2.0.5"
    )
    real = {
        citation["written"].removeprefix("agentscope."): citation["real"]
        for citation in result.package["citations"]
    }
    assert (
        real.items()
        >= {
            "agent.Agent": "yes",
            "rag.ExcelParser": "partly",
            "ReActAgent": "older",
            "pipeline.MsgHub": "older",
            "Toolkit.register_tool_function": "older",
            "pipeline.GoalPipeline": "newer",
            "agent.HarnessAgent": "never",
            "HumanInTheLoop": "never",
            "middleware.BudgetMiddleware": "never",
        }.items()
    ), json.dumps(real)


def test_a_release_that_no_longer_imports_keeps_its_api(table, customer):
    release = customer.ask("run", "agentscope[ollama]==1.0.21").releases["1.0.21"]
    assert (release["state"], release["own_day"]) == ("import-failed", True)
    assert "streamablehttp_client" in release["error"]
    assert release["symbols"]["verified"] > 1000


NAMES = {
    (
        "2.0.0",
        "2.0.11",
    ): "agent.Agent agent.ReActConfig workspace.DockerWorkspace permission.PermissionEngine tool.Toolkit.get_tool_schemas app.storage.RedisStorage",
    ("2.0.0", "2.0.0"): "app.ToolOffloadMiddleware app.RedisStorage",
    ("2.0.1", "2.0.11"): "event.CustomEvent event.HintBlockEvent",
    ("2.0.3", "2.0.11"): "rag.VectorStoreBase rag.KnowledgeBase",
    ("2.0.4", "2.0.11"): "rag.MilvusLiteStore event.UserInterruptEvent",
    ("2.0.4.post1", "2.0.11"): "rag.ExcelParser workspace.K8sWorkspace",
    ("2.0.7.post1", "2.0.11"): "pipeline.GoalPipeline",
    ("2.0.8", "2.0.9"): "realtime.TruncationSupport",
    (
        "9",
        "9",
    ): "agent.ReActAgent agent.AgentBase pipeline.SequentialPipeline pipeline.MsgHub agent.HarnessAgent EventSystem HumanInTheLoop workspace.SandboxConfig rag.VectorStore",
}


def test_look_ups_agree_on_every_name(table, customer, monkeypatch):
    monkeypatch.setenv("APIWITNESS_CACHE", str(customer.cache))
    lookup = Lookup("agentscope", customer.store, offline=True)
    for (first, last), names in NAMES.items():
        expected = [
            version for version in RELEASES if Version(first) <= Version(version) <= Version(last)
        ]
        for path in (f"agentscope.{name}" for name in names.split()):
            assert [
                version for version in lookup.history(path)["present"] if version in RELEASES
            ] == expected, path
            assert lookup.get_method_signature(path)["found"] == ("2.0.11" in expected), path
    lookup.close()


@pytest.mark.slow
def test_the_example_agent_gets_the_look_ups(table, customer):
    environment = customer.base / "agent"
    subprocess.run(
        [uv_program(), "venv", "-q", "--no-project", "--python", sys.executable, environment],
        check=True,
    )
    install = [uv_program(), "pip", "install", "-q", "--python", environment]
    subprocess.run([*install, ROOT], check=True)
    subprocess.run([*install, "--exclude-newer", AS_OF, "agentscope==2.0.11"], check=True)
    command = [environment / "bin/python", ROOT / "examples/agentscope_agent.py"]
    output = subprocess.check_output(command, cwd=customer.folder, env=customer.env, text=True)
    assert output.startswith("query_api get_method_signature search_examples\nagentscope 2.0.11")
    assert "agentscope.agent.Agent" in output


@pytest.mark.slow
def test_a_published_site_answers_as_the_store_does(customer, table, tmp_path):
    site, reader = customer.folder / "site", Project(tmp_path, real=True)
    published = customer.plain("publish", site, "--format", "json").json
    assert published["bytes"] / published["packages"][0]["snapshots"] < 10_000_000 / 14
    with served(site) as server:
        assert reader.cli("verify", server.url).code == 0
        question = ("diff", "agentscope==2.0.4.post1", "2.0.5")
        from_site = reader.ask(*question, "--store", server.url)
        from_store = customer.ask(*question)
        assert from_site.code == from_store.code
        note = f"Read from {server.url}; a release that it lacks was not tried."
        expected = from_store.as_from_a_site("2.0.4.post1", "2.0.5")
        assert from_site.json == {**expected, "notes": [note]}


def test_a_snapshot_is_rebuilt_from_its_provenance(customer, table, tmp_path):
    publisher = Project(tmp_path, real=True)
    shutil.copytree(customer.store / "agentscope/2.0.0", publisher.store / "agentscope/2.0.0")
    publisher.env["APIWITNESS_CACHE"] = str(customer.cache)
    publisher.cli("publish", "site")
    (rebuilt,) = publisher.ask("verify", "site", "--rebuild").json["rebuilt"]
    assert rebuilt["rebuilt_digest"] == table.releases["2.0.0"]["digest"]


ASKS = """
import asyncio

from agentscope.permission import PermissionContext, PermissionEngine
from agentscope.tool import FunctionTool

def look() -> str:
    "Read something."

def test_asks():
    engine, tool = PermissionEngine(PermissionContext()), FunctionTool(look, is_read_only=True)
    assert asyncio.run(engine.check_permission(tool, {})).behavior.value == "ask"
"""


@pytest.mark.slow
def test_a_table_from_tests_shows_the_silent_change(tmp_path, monkeypatch):
    project = Project(tmp_path, real=True)
    project.source = ["--as-of", AS_OF, "--python", "3.11"]
    project.write(
        "apiwitness.toml", 'requirement = "agentscope>=2.0.4,<=2.0.6"\ncommand = "pytest"'
    )
    project.write("requirements.txt", "agentscope\nmcp<2\ntqdm")
    project.write("test_app.py", ASKS)
    document = project.write("TABLE.md", "<!-- apiwitness:start -->\n<!-- apiwitness:end -->\n")
    assert project.cli("run", "--update", "TABLE.md").code == 1
    assert re.findall(r"(?m)^\| (2\S+) \| (\w+) \| (\d of \d) \|", document.read_text()) == [
        ("2.0.4", "compatible", "1 of 1"),
        ("2.0.4.post1", "compatible", "1 of 1"),
        ("2.0.5", "incompatible", "0 of 1"),
        ("2.0.6", "incompatible", "0 of 1"),
    ]
    monkeypatch.delattr("apiwitness.execution.launching.Launch.sandboxed")
    assert "is up to date" in project.cli("run", "--update", "TABLE.md", "--check").err
