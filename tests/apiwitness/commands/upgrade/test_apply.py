"""`apiwitness upgrade --apply`, with uv and with no lock. tests/real has the other tools."""

import shutil
import subprocess

import pytest

from apiwitness.environments.uv import uv_program
from tests.support.applying import FIXED, USE, Shop, apply, files_of, held, moved, tool

pytestmark = pytest.mark.reads_only
JSON, LATEST = ("--format", "json"), ("--to", "latest")
PYPROJECT = """[project]
name = "app"
version = "1"
requires-python = ">=3.9"
dependencies = [
    "lib >= 1, < 2",  # the main one
    'frail~=1.0',
]

[dependency-groups]
dev = ["built", "ancient"]

[[tool.uv.index]]
url = "{url}"
default = true
"""


@pytest.fixture(scope="module")
def shop(shared_project):
    index = Shop(shared_project.base / "served")
    shared_project.use_index(index)
    yield index
    index.close()


@pytest.fixture
def user(shared_project, shop):
    shutil.rmtree(shared_project.folder)
    shared_project.write("use.py", USE)
    shop.mark.unlink(missing_ok=True)
    return shared_project


def uv(user, shop, *arguments):
    with shop.as_it_was():
        tool(user, uv_program(), *arguments, "--no-cache")
    shop.mark.unlink(missing_ok=True)


def test_uv_writes_the_lock_and_a_second_run_changes_nothing(user, shop):
    manifest = user.write("pyproject.toml", PYPROJECT.format(url=shop.url))
    uv(user, shop, "lock")
    result = apply(user, *LATEST, *JSON)
    assert (result.code, result.json["verdict"]) == (0, "compatible")
    assert moved(result) == {"lib": "2.0", "frail": "2.0", "under": "2.0"}
    assert held(result) == {"frail": ("2.0", "breaks"), "built": ("1.0", "no-wheel")}
    assert result.json["pins"] == ["built==1.0", "frail==2.0"]
    assert [f["path"] for f in result.json["applied"]["held"][1]["findings"]] == ["frail.run"]
    wanted = PYPROJECT.format(url=shop.url).replace("< 2", "< 3").replace("~=1.0", "~=2.0")
    after = files_of(user)
    assert (manifest.read_text(), after["use.py"].decode()) == (wanted, FIXED)
    assert b"lib-2.0.tar.gz" in after["uv.lock"]
    assert not shop.mark.exists()
    tool(user, uv_program(), "lock", "--check")
    again = apply(user, *LATEST)
    assert "There is nothing to write, and 2 are held back." in again.words
    assert (again.code, files_of(user)) == (0, after)


def test_diff_shows_all_that_would_be_written_to_a_plain_requirements_file(user, shop):
    before = "# ours\r\nlib==1.0  # why\r\nfrail>=1\r\n"
    user.write("requirements.txt", before.encode())
    user.write("old.txt", "lib==1.0\nfrail==1.0\nunder==1.0")
    untouched = files_of(user)
    shown = apply(user, "--from", "old.txt", *LATEST, "--diff", *JSON)
    assert (shown.code, files_of(user)) == (0, untouched)
    assert not any(finding["fixed"] for finding in shown.json["findings"])
    patch = shown.json["applied"]["diff"].encode()
    subprocess.run(["git", "apply"], input=patch, cwd=user.folder, check=True)
    assert files_of(user) == untouched | {
        "requirements.txt": b"# ours\r\nlib==2.0  # why\r\nfrail>=1,<3.0\r\n",
        "use.py": FIXED.encode(),
    }


def test_a_missing_tool_changes_nothing_and_gives_the_command(user, monkeypatch):
    user.write("pyproject.toml", '[tool.poetry.dependencies]\nlib = "^1"\n')
    user.write("poetry.lock", 'package = []\n[metadata]\nlock-version = "2.0"\ncontent-hash = ""\n')
    monkeypatch.setitem(user.env, "PATH", "")
    before, result = files_of(user), apply(user, *LATEST)
    assert (result.code, files_of(user)) == (3, before)
    assert "`uv tool install poetry`" in result.err and "`poetry update --lock`" in result.err
