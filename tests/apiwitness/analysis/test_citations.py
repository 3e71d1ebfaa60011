"""Names that documents cite."""

import pytest

from apiwitness.analysis.reading.documents import mentions_in, split_markdown
from tests.support.checking import check_files
from tests.support.witnesses import snapshot_of


def test_documents_raise_no_false_alarm(tmp_path):
    files = {
        "CHANGELOG.md": "We dropped `lib.OldAgent`.",
        "hooks.md": "Unlike lib, the editor has `SessionStart`.",
        "guide.md": "With lib:\n```python\nAgent.reply(message)\n```\n`lib.Agent`, `lib.md`, `agent.whatever`",
    }
    assert check_files(tmp_path, files).findings == []


def test_prose_decides_a_verdict_only_in_a_document_that_is_named(tmp_path):
    files = {"a.md": "Call `lib.OldAgent`.", "b.md": "Call `lib.OldAgent`."}
    found = check_files(tmp_path, files)
    assert found.verdicts == ["compatible", "compatible"]
    assert [(f.file, f.severity) for f in found.findings] == [("a.md", "risky"), ("b.md", "risky")]
    named = check_files(tmp_path, {}, paths=[".", "b.md"])
    assert named.verdicts == ["compatible", "incompatible"]
    assert [f.severity for f in named.findings] == ["risky", "breaking"]


@pytest.mark.parametrize(
    "text",
    [
        "`Old` does not exist. Call `New`.",
        "There is no `Old`; there is `New`.",
        "`Old` was\nremoved in 2.0, so call `New`.",
        "`Old` is deprecated in favour of `New`.",
        "lib.Old has been renamed to lib.New.",
        "We dropped `Old` (use the class `New`).",
        "Use `New` instead of `Old`.",
        "Use `New`, not `Old`.",
        "Don't use `Old`! `New` is faster.",
        "`New` (formerly `Old`) is fast.",
        "`New` replaces :class:`~Old`.",
        "`Old` was added in version 3. `New` removes a row.",
        "- `Old` -> `New`",
        "- `Old` is gone\n- `New`",
        "These are gone:\n\n- `Old`\n\nThese stay:\n\n- `New`",
        "# Removed\n\n* `Old`\n\n# Usage\n\n* `New`",
        "Removed\n-------\n\n* ``Old``\n\nUsage\n-----\n\n* ``New``",
        "| Before | After |\n|---|---|\n| `Old` | `New` |",
        "| Name | State |\n|---|---|\n| `Old` | removed |\n| `New` | fine |",
        "`Old` 已移除。请调用 `New`。",
    ],
)
def test_a_sentence_that_says_a_name_is_gone_is_no_use_of_it(text):
    (mention,) = mentions_in(split_markdown(text)[1])
    assert mention.text.endswith("New")
    assert mention.text in text.split("\n")[mention.line - 1]


def test_the_words_in_a_name_are_not_prose():
    prose = split_markdown("Call `lib.removed` or lib.deprecated, then `no such`.")[1]
    assert len(list(mentions_in(prose))) == 3


def test_a_type_alias_and_a_factory_are_real_names(tmp_path):
    release = snapshot_of(
        "class Start: ...\nclass Stop: ...\nAgentEvent = Start | Stop\ndef UserMsg(): ..."
    )
    files = {"a.md": "In lib, `AgentEvent`, `UserMsg` and `lib.AgentEvent`."}
    result = check_files(tmp_path, files, [release], paths=["a.md"])
    assert (result.findings, [row.real for row in result.citations]) == ([], ["yes"] * 3)


@pytest.mark.parametrize("path", [".", "a.md"])
def test_a_placeholder_is_blamed_on_nobody(tmp_path, path):
    text = """
        Subclass `lib.Agent` as `YourAgent`, or call `lib.some_function`.
        ```python
        import lib
        from lib.your_module import MyClass
        lib.Agent("a", your_option=NameOfModel())
        lib.foo(<arguments>)
        ```
        """
    result = check_files(tmp_path, {"a.md": text}, paths=[path])
    assert (result.findings, [row.written for row in result.citations]) == ([], ["lib.Agent"])


def test_a_name_that_no_release_has_is_blamed_only_in_a_named_document(tmp_path):
    files = {"a.md": "Give `lib.Agent` a `PluginHook`."}
    assert check_files(tmp_path, files).findings == []
    (finding,) = check_files(tmp_path, {}, paths=["a.md"]).findings
    assert (finding.path, finding.severity, finding.grounds) == ("PluginHook", "risky", "name")
