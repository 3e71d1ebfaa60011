"""The manual's examples run, and its lists match the code."""

import copy
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from apiwitness.cli.quick import LOOKUPS
from apiwitness.manifests.config.models import Limits, Options, PackageConfig
from reconcile.join.reasons import REASONS
from tests.support import library
from tests.support.manual import PAGES, blocks, commands_in, follow, real_date
from tests.support.project import ROOT

COMMANDS = [
    line
    for page in PAGES.values()
    for line in re.findall(
        r"(?m)^apiwitness (?!.*--scheduler)\w+ .*(?:\blib\b|bad\.txt|\bsite\b|--dry-run).*", page
    )
]
# For each command, or for a command and its last word: its exit code, and words that its output must hold.
OUTCOMES = {
    "run": (0, "lib: 2 releases", "breaking changes to the API", "Window: >=1.0,<=2.0"),
    "diff": (1, "lib 1.0 → 2.0", "lib.OldAgent: the class is gone", "moved to lib.tools.Redis"),
    "check": (1, "use.py:1", "lib.OldAgent does not exist", "lib >=1 ==1.0 incompatible"),
    "check --details": (1, "from lib import OldAgent", "Window: ==1.0"),
    "check --show-unresolved": (0, "Checked 1 use in 1 file."),
    "upgrade": (
        1,
        "your project breaks in 1 place",
        "lib.OldAgent does not exist (use.py:1)",
        "lib==1.0",
    ),
    "drift": (1, "1 package differs", "use.py:1", "lib.OldAgent does not exist"),
    "reproduce": (0, "Made .venv-ci with Python", "source .venv-ci/bin/activate"),
    "bisect": (0, "lib: last good 1.0, first bad 2.0", "lib<2.0"),
    "init": (0, "Wrote apiwitness.toml", "Wrote noxfile.py", "Watching lib>=1"),
    "clean": (0, "Comparisons of snapshots", "Its limit is 4.0 GB"),
}
# What a command leaves in the reader's folder, by the option that asks for it.
WRITTEN = {
    "--out": ("report/report.md", "| 2.0 | compatible |"),
    "--update": ("COMPATIBILITY.md", "| 2.0 | compatible |"),
    "--into": (".venv-ci/pyvenv.cfg", "home = "),
}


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


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_does_what_the_page_says(reader, line):
    arguments = shlex.split(line)[1:]
    result = (reader.plain if arguments[0] in (*LOOKUPS, "publish", "clean") else reader.cli)(
        *arguments
    )
    (reader.folder / "apiwitness.toml").unlink(missing_ok=True)  # no page builds on another's
    code, *phrases = OUTCOMES.get(f"{arguments[0]} {arguments[-1]}") or OUTCOMES[arguments[0]]
    missing = [phrase for phrase in phrases if phrase not in result.words]
    assert (result.code, missing) == (code, []), result.out + result.err
    for name, text in (WRITTEN[option] for option in arguments if option in WRITTEN):
        assert text in (reader.folder / name).read_text(encoding="utf-8")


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
