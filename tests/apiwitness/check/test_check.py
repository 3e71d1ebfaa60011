"""`apiwitness check`: its files, its targets, its formats and its command."""

import json
import shlex
import shutil
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from apiwitness.analysis.reading.syntax import parse_fragment
from apiwitness.check.sampling import first_sample, next_sample
from apiwitness.environments.interpreters import find_interpreter
from tests.support import library
from tests.support.wheels import repack, write_buildable

BREAKS = "import lib\nlib.OldAgent(), 'é'\n"


@pytest.fixture(scope="module")
def stocked(shared_project):
    return library.stock(shared_project)


@pytest.fixture
def fresh(stocked):
    shutil.rmtree(stocked.folder)
    stocked.folder.mkdir()
    return stocked


def places(result):
    return {(finding["file"], finding["line"]) for finding in result.package["findings"]}


def notebook(*cells):
    body = [
        {"cell_type": kind, "metadata": {}, "source": text.splitlines(keepends=True)}
        for kind, text in cells
    ]
    return json.dumps({"cells": body, "nbformat": 4}, indent=1)


def test_files_as_they_come(fresh):
    files = {
        "bom.py": (BREAKS.encode("utf-8-sig"), 2),
        "crlf.PY": (BREAKS.replace("\n", "\r\n").encode(), 2),
        "utf16.py": (BREAKS.encode("utf-16"), 2),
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
        "book.ipynb": (
            notebook(
                ("code", "!pip install lib\nimport lib"),
                ("code", "%%bash\nlib.Nope"),
                ("code", "%time x = 1\nlib.OldAgent"),
            ),
            24,
        ),
    }
    if any(map(find_interpreter, ("3.12", "3.13", "3.14"))):
        files["nested.py"] = ('import lib\nf"{lib.OldAgent("a")}"', 2)
    for name, (content, _) in files.items():
        fresh.write(name, content)
    result = fresh.ask("check", "--against", "lib")
    assert places(result) == {(name, line) for name, (_, line) in files.items()}
    assert result.package["unreadable"] == []
    assert "lib.OldAgent" in (fresh.folder / "book.ipynb").read_text().split("\n")[23]


def test_an_unreadable_file_is_named_and_the_rest_are_checked(fresh):
    for name, content in {
        "good.py": BREAKS,
        "bad.py": "def (:",
        "bad.ipynb": "{",
        "deep.py": "(" * 900,
        "binary.py": bytes(range(256)),
    }.items():
        fresh.write(name, content)
    result = fresh.ask("check", "--against", "lib")
    assert [file["file"] for file in result.package["unreadable"]] == [
        "bad.ipynb",
        "bad.py",
        "binary.py",
        "deep.py",
    ]
    assert [release["verdict"] for release in result.package["releases"]] == [
        "compatible",
        "incompatible",
    ]
    fresh.write("bad.py", "import lib\ndef (:")
    assert fresh.cli("check", "--against", "lib==1.0").code == 3


def test_what_did_not_import_is_unknown_not_absent(fresh):
    fresh.write("a.py", "from lib.extra import Fancy, Invented")
    result = fresh.ask("check", "--against", "lib")
    assert (result.code, result.package["window"]) == (3, None)
    assert {(f["kind"], f["severity"]) for f in result.package["findings"]} == {
        ("not-checked", "risky")
    }


def test_gitignore_and_environments_are_honoured(fresh):
    for name in (
        "kept.py",
        "build/a.py",
        "sub/gen_a.py",
        "sub/gen_keep.py",
        "venv/a.py",
        ".hidden/a.py",
    ):
        fresh.write(name, BREAKS)
    fresh.write(".gitignore", "/build/\r\n".encode("utf-8-sig"))
    fresh.write("sub/.gitignore", "gen_*\n!gen_keep.py")
    fresh.write("venv/pyvenv.cfg", "")
    assert places(fresh.ask("check", "--against", "lib")) == {
        ("kept.py", 2),
        ("sub/gen_keep.py", 2),
    }
    assert places(fresh.ask("check", "build/a.py", "--against", "lib")) == {("build/a.py", 2)}


def test_documents_raise_no_false_alarm(fresh):
    fresh.write("CHANGELOG.md", "We dropped `lib.OldAgent`.")
    fresh.write("hooks.md", "Unlike lib, the editor has `SessionStart`.")
    fresh.write(
        "guide.md",
        "With lib:\n```python\nAgent.reply(message)\n```\n`lib.Agent`, `lib.md`, `agent.whatever`",
    )
    assert fresh.ask("check", "--against", "lib").package["findings"] == []


def test_a_document_gets_the_table_of_its_names(fresh):
    fresh.wheel("lib", "3.0", "class FutureThing: ...")
    fresh.write("mine.py", "class OwnThing: ...")
    cited = "`lib.Agent` `OldAgent` `lib.FutureThing` `HarnessAgent` `Agent.on_start` lib.Redis `Agent(proxies=)` `OwnThing` `ValueError` `lib.io`"
    fresh.write(
        "design.md", "| Design |\n|---|\n" + "\n".join(f"| {name} |" for name in cited.split())
    )
    try:
        result = fresh.ask("check", "--against", "lib==2.0")
        text = fresh.cli("check", "--against", "lib==2.0", "--format", "markdown").out
    finally:
        next(fresh.wheels.glob("lib-3.0*")).unlink()
    assert {
        c["written"]: (c["real"], c["releases"], c["instead"]) for c in result.package["citations"]
    } == {
        "lib.Agent": ("yes", ["2.0"], []),
        "OldAgent": ("older", ["1.0"], ["lib.Agent"]),
        "lib.FutureThing": ("newer", ["3.0"], []),
        "HarnessAgent": ("never", [], ["lib.Agent"]),
        "Agent.on_start": ("older", ["1.0"], []),
        "lib.Redis": ("older", ["1.0"], ["lib.tools.Redis"]),
        "Agent(proxies=)": ("older", ["1.0"], ["proxy="]),
    }
    assert [f["line"] for f in result.package["findings"] if f["severity"] == "risky"] == [6]
    assert "| As written | Is it real? | In which releases | Use instead |" in text


@pytest.mark.parametrize(
    ("code", "declared", "advice"),
    [
        (
            "import lib; lib.ExcelParser",
            "lib>=1,<3",
            "its lower bound is too low. Declare lib>=2.0,<3.",
        ),
        ("import lib; lib.OldAgent", "lib>=1", "its upper bound is too high. Declare lib>=1,<2.0."),
        ("import lib; lib.Invented", "lib", "no release in that range is known to work."),
        ("import other_name; other_name.new", "Some-Dist>=1", "Declare some-dist>=2.0."),
    ],
)
def test_declared_dependencies_are_checked_and_their_bounds_corrected(
    fresh, code, declared, advice
):
    for version, source in (("1.0", ""), ("2.0", "new = 1")):
        fresh.wheel("some-dist", version, {"other_name.py": source})
    fresh.write(
        "pyproject.toml",
        f'[project]\ndependencies = ["{declared}", "pydantic", "not-on-the-index"]',
    )
    fresh.write("a.py", code)
    result = fresh.cli("check")
    assert (result.code, advice in result.words, "pydantic" in result.out) == (1, True, False), (
        result.out
    )


def test_a_long_range_is_sampled_and_bisected(project):
    for number in range(60):
        project.wheel("lib", f"1.{number}", "def f(): ..." if number >= 23 else "")
    project.write("a.py", "from lib import f")
    package = project.ask("check", "--against", "lib").package
    assert package["window"] == ">=1.23,<=1.59"
    assert len(package["releases"]) + len(package["untried"]) == 60
    assert len(package["releases"]) <= 13


@given(st.integers(1, 900), st.data())
def test_sampling_finds_both_ends_of_a_window_that_it_touches(count, data):
    tried = first_sample([Version(f"1.{n}") for n in range(count)])
    inside = data.draw(st.sampled_from(sorted(tried)))
    low, high = data.draw(st.integers(0, inside)), data.draw(st.integers(inside, count - 1))
    while more := next_sample(
        {at: "compatible" if low <= at <= high else "incompatible" for at in tried}
    ):
        tried |= more
    assert {low, high, max(low - 1, 0), min(high + 1, count - 1)} <= tried


@given(
    st.lists(
        st.sampled_from(
            [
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
            ]
        ),
        max_size=8,
    )
)
def test_any_fragment_parses_with_its_lines_in_place(lines):
    tree, _ = parse_fragment("\n".join(lines))
    assert all(statement.lineno <= max(len(lines), 1) for statement in tree.body)


def test_each_format_carries_the_finding(fresh):
    fresh.write("src/a b,c.py", "import lib\nlib.OldAgent  # <b>%0A</b>")

    def output(name):
        result = fresh.cli("check", "--against", "lib", "--format", name)
        assert result.code == 1
        return result.out

    assert "src/a b,c.py:2\n\n    lib.OldAgent  # <b>%0A</b>\n" in output("text")
    assert "```text\nlib.OldAgent  # <b>%0A</b>\n```" in output("markdown")
    assert output("github").startswith(
        "::error file=src/a b%2Cc.py,line=2,title=apiwitness missing-name::`lib.OldAgent` does not exist, on lib 2.0."
    )
    (result,) = json.loads(output("sarif"))["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "src/a%20b%2Cc.py"},
        "region": {"startLine": 2},
    }
    suite = ElementTree.fromstring(output("junit"))[0]
    assert (suite.get("tests"), suite.get("failures"), [len(case) for case in suite]) == (
        "2",
        "1",
        [0, 1],
    )


def test_run_takes_its_verdicts_from_the_configured_paths(fresh):
    fresh.write("src/a.py", BREAKS)
    fresh.write("apiwitness.toml", 'requirement = "lib"\nsupports = "<2"\npaths = ["src"]')
    result = fresh.ask("run")
    assert (result.code, result.package["window"], places(result)) == (
        0,
        "==1.0",
        {("src/a.py", 2)},
    )
    assert result.releases["2.0"]["reason"] == "Lacks `OldAgent`."


def test_the_command_runs_on_the_release_under_test_and_names_failing_tests(fresh):
    repack(fresh.wheels, "pytest")
    fresh.wheel("helper", "1.0", "")
    fresh.write("src/mine.py", "")
    fresh.write(
        "pyproject.toml",
        '[project]\ndependencies = ["lib==1.0"]\n[dependency-groups]\ndev = ["helper"]',
    )
    fresh.write(
        "tests/test_it.py",
        "import helper, lib, mine\ndef test_fine(): open('litter', 'w')\ndef test_old(): assert vars(lib)['__version__'] == '1.0'",
    )
    result = fresh.ask("check", "--against", "lib", "--command", "pytest")
    assert [
        (f["kind"], f["path"], f["line"], f["releases"]) for f in result.package["findings"]
    ] == [("test-failed", "tests/test_it.py::test_old", 3, ["2.0"])]
    assert (result.code, result.package["window"], (fresh.folder / "litter").exists()) == (
        1,
        "==1.0",
        False,
    )


def test_a_packaged_project_is_installed_without_its_own_pin(fresh):
    write_buildable(fresh.folder, "mine", "1.0", "import helper", requires=["lib==1.0", "helper"])
    fresh.wheel("helper", "1.0", "")
    result = fresh.ask(
        "check", "--against", "lib", "--command", "python -c 'import mine, lib; lib.ExcelParser'"
    )
    assert [release["verdict"] for release in result.package["releases"]] == [
        "incompatible",
        "compatible",
    ]


@pytest.mark.parametrize(
    ("command", "code", "said"),
    [
        ("python -c 'raise SystemExit(\"no luck\")'", 1, "No luck."),
        ('rm -r "$VIRTUAL_ENV"/lib/*/site-packages/lib-*', 3, "not the release under test"),
        ("sleep 60", 3, "ran past the limit"),
        ("no-such-tool", 2, "cannot be run"),
        (f"{shlex.quote(sys.executable)} -c pass", 2, "from outside the environment"),
    ],
)
def test_a_command_that_proves_nothing_is_no_pass(fresh, command, code, said):
    fresh.write("apiwitness.toml", "limits.command_seconds = 3")
    result = fresh.cli("check", "--against", "lib==1.0", "--command", command)
    assert (result.code, said in result.words + result.err) == (code, True), result.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.py"], "Nothing to check against"),
        (["b.py"], "does not exist"),
        (["a.txt"], "cannot be checked"),
        (["empty"], "no Python files"),
    ],
)
def test_bad_input_is_exit_2(fresh, arguments, message):
    for name in ("a.py", "a.txt", "empty/.keep"):
        fresh.write(name, "import lib")
    result = fresh.cli("check", *arguments)
    assert (result.code, message in result.error) == (2, True)


def test_a_special_name_that_is_served_on_request_is_there(project):
    hook = "import warnings\ndef __getattr__(name):\n    if name == '__version__':\n        warnings.warn('__version__ goes', DeprecationWarning)\n        return '1'\n    raise AttributeError(name)"
    project.wheel("lib", "1.0", hook)
    project.write("app.py", "import lib\nprint(lib.__version__)")
    result = project.ask("check", "--against", "lib")
    assert (result.code, [finding["kind"] for finding in result.package["findings"]]) == (
        0,
        ["deprecated"],
    )
    assert [project.plain("show", name).code for name in ("lib.__author__", "other.Thing")] == [
        1,
        3,
    ]
