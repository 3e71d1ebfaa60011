"""agentscope's real releases, against answers that were measured by running them."""

import json
import shutil

import pytest

from tests.support.project import ROOT, Project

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
    shutil.copy(ROOT / "apiwitness.toml", project.folder)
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
