"""The manual's examples run, and its lists match the code."""

import copy
import re
import shutil
import subprocess
import sys

import pytest

from apiwitness.manifests.config.models import Limits, Options, PackageConfig
from reconcile.join.reasons import REASONS
from tests.support import library
from tests.support.manual import PAGES, blocks, commands_in, follow, real_date
from tests.support.project import ROOT


@pytest.fixture(scope="module")
def reader(shared_project):
    library.stock(shared_project)
    shared_project.write("use.py", "from lib import OldAgent")
    shared_project.write("good.txt", "lib==1.0")
    shared_project.write("bad.txt", "lib==2.0")
    shared_project.cli("run", "lib")
    return shared_project


@pytest.fixture
def newcomer(reader, tmp_path):
    """The reader with a folder and a store of their own, so that no page builds on another's."""
    own = copy.copy(reader)
    own.folder, own.store = tmp_path / "project", tmp_path / "store"
    own.env = {**reader.env, "APIWITNESS_STORE": str(own.store)}
    shutil.copytree(reader.store, own.store)
    for name in ("use.py", "good.txt", "bad.txt"):
        own.write(name, (reader.folder / name).read_text())
    return own


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "console") and not real_date(p)])
def test_a_page_shows_what_its_commands_print(newcomer, page):
    follow(newcomer, PAGES[page])


@pytest.mark.parametrize("wrong", ["a\nc", "a\nb", "b\n...", "...\nd\n...", "a b c\n[exit 1]"])
def test_an_example_with_other_output_fails(project, wrong):
    page = "```console\n$ printf 'a\\nb\\nc'\n{}\n```"
    follow(project, page.format("a\n...\nc"))
    with pytest.raises(AssertionError, match="It printed"):
        follow(project, page.format(wrong))


def test_no_example_elides_all_of_its_output():
    shown = [each for p in PAGES for block in blocks(p, "console") for each in commands_in(block)]
    assert [each.command for each in shown if each.output.strip() == "..."] == []


def test_the_example_of_an_accepted_break(reader):
    result = reader.ask(
        "diff",
        "lib==1.0",
        "2.0",
        "--config",
        reader.write("example/b.toml", blocks("configuration.md", "toml")[-1]),
    )
    assert [change["parameter"] for change in result.json["changes"] if change["accepted"]] == [
        "proxies"
    ]


def test_the_example_of_ignore_comments(reader):
    assert (
        reader.cli(
            "check",
            reader.write(".example/a.py", blocks("uses.md", "python")[0]),
            "--against",
            "lib",
        ).code
        == 0
    )


def test_the_example_in_python(reader):
    script = blocks("python.md", "python")[0] + "print(*breaks)"
    assert (
        "lib.OldAgent"
        in subprocess.check_output(
            [sys.executable, "-c", script], cwd=reader.folder, env=reader.env, text=True
        ).split()
    )


def test_the_example_rule_is_a_real_one():
    assert (
        blocks("CONTRIBUTING.md", "python")[0]
        in (ROOT / "reconcile/changes/rules/metadata.py").read_text()
    )


def test_the_example_noxfile_is_this_repositorys():
    (block,) = (text for text in blocks("run.md", "python") if "register_sessions" in text)
    assert block in (ROOT / "noxfile.py").read_text()


def test_ci_runs_the_readmes_test_command():
    assert blocks("README.md", "sh")[1] in (ROOT / ".ci/run").read_text()


def test_every_reason_and_key_is_documented():
    assert [reason for reason in REASONS if f"| `{reason}` |" not in PAGES["snapshots.md"]] == []
    keys = [
        field.alias or name
        for model in (PackageConfig, Options, Limits)
        for name, field in model.model_fields.items()
    ]
    assert [
        key for key in keys if not re.search(rf"[`.]{key}[`.]", PAGES["configuration.md"])
    ] == []


def test_links_lead_somewhere():
    for name, page in PAGES.items():
        for target, anchor in re.findall(r"\]\(([^):#]+)(?:#([^)]+))?\)", page):
            folder = ROOT if (ROOT / name).exists() else ROOT / "docs"
            text = (folder / target).read_text(encoding="utf-8", errors="replace")
            assert not anchor or re.search(rf"(?mi)^#+ {anchor.replace('-', '[- ]')}$", text), (
                name,
                target,
                anchor,
            )
