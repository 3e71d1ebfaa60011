"""Which files are read, and that each use keeps its line."""

import ast
import json

from hypothesis import given
from hypothesis import strategies as st

from apiwitness.analysis.reading.syntax import parse_fragment
from apiwitness.environments.interpreters import find_interpreter
from tests.support.checking import check_files, notebook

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
]


def test_files_as_they_come(tmp_path):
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
