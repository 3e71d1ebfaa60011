"""Names that documents cite."""

from tests.support.checking import check_files


def test_documents_raise_no_false_alarm(tmp_path):
    files = {
        "CHANGELOG.md": "We dropped `lib.OldAgent`.",
        "hooks.md": "Unlike lib, the editor has `SessionStart`.",
        "guide.md": "With lib:\n```python\nAgent.reply(message)\n```\n`lib.Agent`, `lib.md`, `agent.whatever`",
    }
    assert check_files(tmp_path, files).findings == []
