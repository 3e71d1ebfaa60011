"""Which files are read, and that each use keeps its line."""

import ast
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apiwitness.analysis.flow.codebase import read_codebase
from apiwitness.analysis.reading import discovery, sources, syntax
from apiwitness.analysis.reading.discovery import find_files, role_of
from apiwitness.analysis.reading.syntax import parse_fragment
from apiwitness.environments.interpreters import find_interpreter
from apiwitness.support.errors import InputError
from tests.support.checking import check_files, notebook, write_files

BREAKS = "import lib\nlib.OldAgent(), 'é'\n"
ODD_LINES = [
    "def f():",
    "    x = (",
    ")",
    ">>> a",
    "...",
    "!ls",
    "f(a=1, ...)",
    "'''",
    "\tif",
    "",
    "  y",
    "try:",
    "else:",
    "@a",
    "def <name>():",
    "# (",
    "a \\",
]


def notebook_3(code):
    cell = {"cell_type": "code", "input": code.splitlines(keepends=True), "language": "python"}
    return {"worksheets": [{"cells": [cell, {"cell_type": "heading", "source": "A"}]}]}


def skipped_in(result):
    return {each.file: each.reason for each in result.skipped}


def test_files_as_they_come(tmp_path):
    files = {
        "bom.py": (BREAKS.encode("utf-8-sig"), 2),
        "crlf.PY": (BREAKS.replace("\n", "\r\n").encode(), 2),
        "latin.py": (f"# coding: latin-1\n{BREAKS}".encode("latin-1"), 3),
        "magic.py": (f"%matplotlib inline\n{BREAKS}", 3),
        "await.py": ("import lib\nawait lib.OldAgent()", 2),
        "newer.py": (f"type A[T] = list[T]\ndef f[T: (int, str)](a: T): ...\n{BREAKS}", 4),
        "prompts.md": (
            "```pycon\n>>> import lib\n>>> print(1,\n... 2)\n1 2\n>>> lib.OldAgent\n<class>\n```",
            6,
        ),
        "fragment.md": (
            "- a\n  ```python\n  import lib\n  lib.load(...)\n  lib.Agent(name='a', ...)\n  <your code>\n  lib.OldAgent\n  ```",
            7,
        ),
        "cell.md": (
            "```{code-cell} ipython3\n:tags: [a]\nimport lib\n```\n```js\nlib.Nope\n```\n```\nlib.OldAgent()\n```",
            9,
        ),
        "guide.rst": (
            ".. code-block:: python\n   :linenos:\n\n   import lib\n\nThen::\n\n   lib.OldAgent()\n",
            8,
        ),
        "script": (f"#!/usr/bin/env python3\n{BREAKS}", 3),
        "doctest.py": (f'!ls\n"""\n>>> 1\n"""\n{BREAKS}', 6),
        "doctest.md": (f'```python\n"""\n>>> 1\n"""\n{BREAKS}```', 6),
        "placeholders.md": ("```python\n" + "<your value> here\n" * 200 + f"{BREAKS}```", 203),
        "inside.md": (
            "```py\nimport lib\ndef f():\n" + "  <a> b\n" * 200 + "  lib.OldAgent\n```",
            204,
        ),
        "argument.md": ("```py\nimport lib\nlib.OldAgent(key=<your key>,\n  <more>)\n```", 3),
        "unlabelled.md": (f"```\n{BREAKS}<your code>\n```", 3),
        "list.md": ("```py\nimport lib\na = [\n  ...\n  lib.OldAgent,\n]\n```", 5),
        "try.md": ("```py\nimport lib\ntry:\n  lib.OldAgent\n```", 4),
        "tab.md": (f"````{{tab}} Python\n```python\n{BREAKS}```\n````", 4),
        "quarto.qmd": (f"```{{python}}\n{BREAKS}```", 3),
        "three.ipynb": (json.dumps(notebook_3(BREAKS), indent=1), 8),
        "book.ipynb": (
            json.dumps(
                notebook(
                    ("code", "!pip install lib\nimport lib"),
                    ("code", "%%bash\nlib.Nope"),
                    ("code", "%time x = 1\nlib.OldAgent"),
                ),
                indent=1,
            ),
            24,
        ),
    }
    if any(map(find_interpreter, ("3.12", "3.13", "3.14"))):
        files["nested.py"] = ('import lib\nf"{lib.OldAgent("a")}"', 2)
    result = check_files(tmp_path, {name: content for name, (content, _) in files.items()})
    assert result.places == {(name, line) for name, (_, line) in files.items()}
    assert result.unreadable == ()
    assert "lib.OldAgent" in (tmp_path / "book.ipynb").read_text().split("\n")[23]


def test_an_unreadable_file_is_named_and_the_rest_are_checked(tmp_path):
    files = {
        "bad.ipynb": "{",
        "bad.py": "def (:",
        "binary.py": bytes(range(256)),
        "deep.py": "(" * 900,
    }
    result = check_files(tmp_path, {"good.py": BREAKS, **files})
    assert [file.file for file in result.unreadable] == list(files)
    assert result.verdicts == ["compatible", "incompatible"]
    assert check_files(tmp_path, {"bad.py": "import lib\ndef (:"}).verdicts[0] == "unknown"


@pytest.mark.parametrize(
    ("name", "content", "verdict"),
    [
        ("bad.py", "from lib import (", "unknown"),
        ("bad.py", "# Unlike lib\ndef (:", "compatible"),
        ("merged.ipynb", '<<<<<<< HEAD\n"a\\nimport lib\\n"', "unknown"),
        ("two.ipynb", json.dumps(notebook_3("import lib\nprint 1")), "compatible"),
        ("large.py", "#" * 2000 + "\nimport os, lib", "unknown"),
        ("large.py", ("#" * 2000 + "\nimport lib").encode("utf-16"), "unknown"),
        ("large.py", "data = 'lib'\n" * 200, "compatible"),
        ("large.md", "`lib.Agent`\n" * 200, "compatible"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else None,
)
def test_an_unreadable_file_counts_only_if_it_may_use_the_package(
    tmp_path, monkeypatch, name, content, verdict
):
    monkeypatch.setattr(sources, "LARGEST_SOURCE", 1000)
    result = check_files(tmp_path, {"good.py": BREAKS, name: content})
    assert ([file.file for file in result.unreadable], result.verdicts[0]) == ([name], verdict)


def test_all_that_is_skipped_is_named(tmp_path):
    files = {
        **dict.fromkeys(("a.py", "build/b/c.py", "gen.py", ".github/a.py", "fast.pyx"), BREAKS),
        **dict.fromkeys(("logs/a.log", "venv/pyvenv.cfg", "venv/a.py", "NEWS.md"), ""),
        ".gitignore": "build\nlogs\ngen.py",
        "guide.md": "```python\nimport lib\n<your code>\nlib.f(1 2)\n```",
    }
    write_files(folder := tmp_path / "project", files)
    links = {"loop.py": "loop.py", "loop": "loop", "again": ".", "up": ".."}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    result = check_files(folder, {})
    assert skipped_in(result) == {
        ".github/": "hidden",
        "NEWS.md": "a changelog",
        "build/": "ignored by git",
        "fast.pyx": "Cython",
        "gen.py": "ignored by git",
        "guide.md": "lines 3 and 4 are not Python",
        "loop.py": "a link that leads to no file",
        "loop": "a link that leads to no file",
        "up/": "a link to a folder above the project",
    }
    assert result.verdicts == ["unknown", "incompatible"]  # for the Cython file alone
    (folder / "fast.pyx").write_text(f"# apiwitness: ignore-file\n{BREAKS}")
    assert check_files(folder, {}).verdicts == ["compatible", "incompatible"]
    named = check_files(folder, {}, paths=["gen.py", "build", "."])
    assert skipped_in(result).keys() - skipped_in(named).keys() == {"gen.py", "build/"}
    with pytest.raises(InputError, match="link that leads nowhere"):
        check_files(folder, {}, paths=["loop.py"])


def track(folder, *names):
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    subprocess.run(["git", "add", "--force", *names], cwd=folder, check=True)


def test_what_git_tracks_is_read_although_it_is_ignored(tmp_path):
    names = ("src/app/a.py", "src/app/made.py", "src/out/b.py", "gen.py", "node_modules/c.py")
    write_files(tmp_path, {".gitignore": "src/\ngen.py", **dict.fromkeys(names, BREAKS)})
    track(tmp_path, "src/app/a.py", "gen.py", "node_modules")
    result = check_files(tmp_path, {})
    assert result.places == {("src/app/a.py", 2), ("gen.py", 2)}
    assert skipped_in(result) == {
        "node_modules/": "installed packages or a cache",
        "src/app/made.py": "ignored by git",
        "src/out/": "ignored by git",
    }
    assert result.verdicts == ["compatible", "incompatible"]


def test_an_ignored_module_that_is_imported_matters_if_git_cannot_say_whether_it_is_tracked(
    tmp_path,
):
    files = {".gitignore": "made.py", "a.py": "import lib, made\nlib.load", "made.py": BREAKS}
    assert check_files(tmp_path, files).verdicts == ["unknown"] * 2
    track(tmp_path, "a.py")
    assert check_files(tmp_path, {}).verdicts == ["compatible"] * 2


def test_asking_git_runs_no_program_that_the_repository_names(tmp_path):
    write_files(tmp_path, {".gitignore": "a.py", "a.py": BREAKS})
    track(tmp_path, "a.py")
    subprocess.run(["git", "config", "core.fsmonitor", "touch ran #"], cwd=tmp_path, check=True)
    assert check_files(tmp_path, {}).places == {("a.py", 2)}
    assert not (tmp_path / "ran").exists()


def test_links_are_followed_and_each_folder_is_read_once(tmp_path, monkeypatch):
    names = ("outside/a.py", "outside/deep/b.py", "one.py", "p/real/c.py", "p/.store/d.py")
    write_files(tmp_path, dict.fromkeys(names, BREAKS))
    links = {"out": "../outside", "one.py": "../one.py", "alias": "real", "kept": ".store"}
    for name, target in {**links, "../outside/deep/round": ".."}.items():
        (tmp_path / "p" / name).symlink_to(target)
    read = {file for file, _ in check_files(tmp_path / "p", {}).places}
    assert read == {"out/a.py", "out/deep/b.py", "one.py", "real/c.py", "kept/d.py"}
    monkeypatch.setattr(discovery, "MOST_LINKED_ENTRIES", 2)
    assert skipped_in(check_files(tmp_path / "p", {}))["out/"] == discovery.LINK_TOO_LARGE


def test_what_is_not_read_matters_only_where_shipped_code_or_tests_may_use_the_package(tmp_path):
    invalid = ("app/bad.py", "tests/bad.py", "docs/conf.py", "docs/tour.ipynb", "noxfile.py")
    files = {"app/a.py": "from . import shared", "app/other.py": "def (:"}
    write_files(tmp_path, {**files, **dict.fromkeys(invalid, "import lib\ndef (:")})
    for name in ("app/shared", "app/gone.py", "app/.#a.py", "data"):
        (tmp_path / name).symlink_to("nowhere")
    track(tmp_path, "app/bad.py", "app/gone.py", "app/shared", "docs", "data")
    unread = read_codebase([Path()], tmp_path, tmp_path).unread
    assert {
        u.path.relative_to(tmp_path).as_posix(): (u.tracked, u.matters({"lib"})) for u in unread
    } == {
        "app/bad.py": (True, True),
        "app/gone.py": (True, True),
        "app/shared": (True, True),
        "tests/bad.py": (False, True),
        "app/.#a.py": (False, False),
        "app/other.py": (False, False),
        "data": (True, False),
        "docs/conf.py": (True, False),
        "docs/tour.ipynb": (True, False),
        "noxfile.py": (False, False),
    }


def test_the_role_of_a_file(tmp_path):
    project = tmp_path / "tests" / "app"
    write_files(project, {"app/__init__.py": ""})
    roles = {
        "shipped": ["a.py", "src/app/a.py", "app/testing/a.py", "app/contest.py", "../b/a.py"],
        "test": ["test/a.py", "app/tests/a.py", "app/test_a.py", "conftest.py"],
        "other": ["docs/conf.py", "docs/test_a.py", "README.md", "setup.py", ".github/a.py"],
    }
    for role, names in roles.items():
        assert {role_of(project / name, project) for name in names} == {role}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    places = ("", "a/", "a/a/", "a/b/", "b/", "b/a/", "b/a/b/")
    write_files(folder, {f"{place}{name}": "" for place in places for name in ("x.py", "y.md")})
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    return folder


PATTERNS = "* */ /* ** **/ a a/ /a /a/ a/* a/** a/**/ **/b a/**/x.py *.py /*.py b/a x.p? [ab] #a"
GITIGNORES = st.lists(
    st.tuples(*map(st.sampled_from, (["", "!"], PATTERNS.split(), ["", " "]))).map("".join),
    max_size=4,
).map("\n".join)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@settings(max_examples=60, deadline=None)
@given(GITIGNORES, GITIGNORES)
def test_the_files_are_those_that_git_sees(repository, top, below):
    write_files(repository, {".gitignore": top.encode(), "b/.gitignore": below.encode()})
    listed = subprocess.check_output(
        ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"], cwd=repository
    )
    seen = {repository / os.fsdecode(name) for name in listed.split() if b".git" not in name}
    assert set(find_files([Path()], repository)) == seen


def test_a_gitignore_may_allow_by_exception(tmp_path):
    files = {".gitignore": "*\n!*/\n!*.py", "src/a/b.py": BREAKS, ".git/HEAD": ""}
    assert check_files(tmp_path, files).places == {("src/a/b.py", 2)}
    assert check_files(tmp_path, {}, paths=["src/a"]).places == {("src/a/b.py", 2)}


@pytest.mark.parametrize("line", ["!ls", "<your code>", "f(a=1, ...)", "f(", "else:", "if a:"])
@pytest.mark.parametrize("start", ["", "def f():\n "])
def test_the_text_that_is_parsed_grows_in_step_with_the_input(monkeypatch, start, line):
    def parsed_size(lines):
        sizes = []
        monkeypatch.setattr(
            syntax, "parse", lambda text: sizes.append(len(text)) or ast.parse(text)
        )
        parse_fragment(start + f"{line}\n{start[-1:]}" * lines)
        return sum(sizes)

    assert parsed_size(600) < 2.3 * parsed_size(300)


def test_gitignore_and_environments_are_honoured(tmp_path):
    names = (
        "kept.py",
        "build/a.py",
        "sub/gen_a.py",
        "sub/gen_keep.py",
        "venv/a.py",
        ".hidden/a.py",
    )
    files = {
        **dict.fromkeys(names, BREAKS),
        ".gitignore": "/build/\r\n".encode("utf-8-sig"),
        "sub/.gitignore": "gen_*\n!gen_keep.py",
        "venv/pyvenv.cfg": "",
    }
    assert check_files(tmp_path, files).places == {("kept.py", 2), ("sub/gen_keep.py", 2)}
    assert check_files(tmp_path, {}, paths=["build/a.py"]).places == {("build/a.py", 2)}


def marked_lines(tree):
    return {node.id: node.lineno for node in ast.walk(tree) if getattr(node, "id", "")[:2] == "at"}


@given(st.lists(st.sampled_from([*ODD_LINES, None]), max_size=8))
def test_any_fragment_parses_with_its_lines_in_place(lines):
    tree = parse_fragment(
        "\n".join(f"at{n}" if line is None else line for n, line in enumerate(lines, 1))
    ).tree
    assert all(statement.lineno <= max(len(lines), 1) for statement in tree.body)
    assert all(name == f"at{line}" for name, line in marked_lines(tree).items())


@given(
    st.lists(
        st.sampled_from(["!ls", "f(a=1, ...)", "<your code>", ")", "", "%time x", None]), max_size=8
    )
)
def test_no_good_line_is_lost_among_odd_ones(lines):
    tree = parse_fragment(
        "\n".join(f"at{n}" if line is None else line for n, line in enumerate(lines, 1))
    ).tree
    assert marked_lines(tree) == {f"at{n}": n for n, line in enumerate(lines, 1) if line is None}
