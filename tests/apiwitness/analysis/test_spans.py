"""A use's spans are exactly its bytes, however the file was saved."""

import ast
import json
import threading
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apiwitness.analysis.flow.codebase import read_codebase
from apiwitness.analysis.reading.spans import Locator, extent_of
from apiwitness.support.errors import InputError
from apiwitness.support.files import encoding_of
from tests.support.checking import notebook

CALL = "lib.Ägent('é\\\\', clé = [\"ü\"], *rest)"
PARTS = [CALL, "lib.Ägent", "'é\\\\'", 'clé = ["ü"]', '["ü"]', "*rest"]


def indented(prefix, lines):
    return "".join(f"{prefix}{line}\n" for line in lines)


CONTAINERS = {
    "plain.py": lambda lines: indented("", lines),
    "magic.py": lambda lines: indented("", ["%load_ext é", *lines]),
    "fence.md": lambda lines: "é\n```python\n" + indented("", lines) + "```",
    "list.md": lambda lines: "1. é\n\n" + indented("   ", ["```py", *lines, "```"]),
    "quote.md": lambda lines: indented("> ", ["```py", *lines, "```"]),
    "tabs.md": lambda lines: '=== "é"\n\n' + indented("\t", ["```py", *lines, "```"]),
    "session.md": lambda lines: "```pycon\n" + indented(">>> ", lines) + "é\n```",
    "block.rst": lambda lines: ".. code:: python\n   :name: é\n\n" + indented("\t ", lines),
    "doctest.rst": lambda lines: "é\n\n" + indented("  >>> ", lines),
    "escaped.ipynb": lambda lines: json.dumps(
        notebook(("markdown", '"source": 😀\n'), ("code", "\r\n".join(lines))), indent=1
    ),
    "three.ipynb": lambda lines: json.dumps(
        {"worksheets": [{"cells": [{"input": "\n".join(lines), "cell_type": "code"}]}]}
    ),
    "one-string.ipynb": lambda lines: json.dumps(
        {"cells": [{"source": "\n".join(lines), "cell_type": "code"}]}, ensure_ascii=False
    ),
}
SURROUNDINGS = [
    "{}",
    "x = 'ñ\t€'; {}  # é",
    "def f[Ü: int](a={}): pass",
    "type Ü = {}",
    "y = ['😀', {}, '😀']",
]
IN_EXAMPLES = ["%time {}", "g({}, a=1, ...)", "g(a=1, ..., b={})", "if {}:  # ü"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]


def locate(path, content):
    path.write_bytes(content)
    codebase = read_codebase([path], path.parent, path.parent)
    uses = [use for found in codebase.questions.values() for _, use in found]
    return Locator(codebase.sources[0]), sorted(uses, key=lambda use: use.extent)


def span_of(locator, extent):
    return slice(locator.offset(*extent[:2]), locator.offset(*extent[2:]))


def assert_call_is_located(path, content):
    locator, uses = locate(path, content)
    (use,) = (use for use in uses if use.arguments and "clé" in dict(use.arguments.keywords))
    nodes = (node for tree in locator.source.trees for node in ast.walk(tree))
    call = next(n for n in nodes if isinstance(n, ast.Call) and extent_of(n) == use.extent)
    (first, starred), (keyword,) = call.args, call.keywords
    parts = [call, call.func, first, keyword, keyword.value, starred]
    spans = [span_of(locator, extent_of(part)) for part in parts]
    found = [content[span] for span in spans]
    if path.suffix == ".ipynb":
        encoding = encoding_of(content)
        assert [json.loads(f'"{part.decode(encoding)}"') for part in found] == PARTS
    else:
        assert found == list(map(locator.encode, PARTS))
    renamed = content[: spans[1].start] + locator.encode("lib.Öther") + content[spans[1].stop :]
    assert locate(path, renamed)[0].source.text == locator.source.text.replace("Ägent", "Öther")


@settings(max_examples=70)
@given(st.sampled_from(list(CONTAINERS)), st.sampled_from(ENCODINGS), st.data())
def test_a_call_is_located_in_any_file(tmp_path_factory, name, encoding, data):
    encoding = encoding if name.endswith((".md", ".rst", ".ipynb")) or "8" in encoding else "utf-8"
    around = SURROUNDINGS + (IN_EXAMPLES if not name.endswith(".py") else [])
    before = data.draw(st.lists(st.sampled_from(["", "# 😀\x0c é", "s = '\u2028'"]), max_size=2))
    lines = ["import lib", *before, data.draw(st.sampled_from(around)).format(CALL)]
    text = CONTAINERS[name](lines).replace("\n", data.draw(st.sampled_from(["\n", "\r\n", "\r"])))
    content = ("\ufeff" * (encoding == "utf-16-be") + text).encode(encoding)
    assert_call_is_located(tmp_path_factory.getbasetemp() / name, content)


@pytest.mark.parametrize(
    "content",
    [
        f"# coding: latin-1\nimport lib\n'ÿ', {CALL}".encode("latin-1"),
        f"# coding: gb18030\nimport lib\n'日本', {CALL}".encode("gb18030"),
        f"import lib\ntry: pass\nexcept A, B: {CALL}".encode(),
    ],
)
def test_a_coding_line_and_newer_syntax_move_nothing(tmp_path, content):
    assert_call_is_located(tmp_path / "a.py", content)


def test_imports_strings_and_annotations_are_located(tmp_path):
    content = (
        b"import os, lib.a as b\nfrom lib import (\n  c as d,\n)\nfrom unittest.mock import patch\n"
        b"def f(x: ' list[b.E]'): patch('lib.g'), b.h(\n  1)\n"
    )
    locator, uses = locate(tmp_path / "a.py", content)
    assert [content[span_of(locator, use.extent)] for use in uses] == [
        b"lib.a as b",
        b"c as d",
        b"b.E",
        b"'lib.g'",
        b"b.h(\n  1)",
    ]


def test_a_call_that_an_example_leaves_open_has_no_span(tmp_path):
    locator, uses = locate(tmp_path / "a.md", b"```python\nimport lib\nlib.f(1\n```\nMore text.")
    assert [locator.offset(*use.extent[2:]) for use in uses if use.arguments] == [None]


def test_a_file_that_changed_is_not_located(tmp_path):
    locator, _ = locate(tmp_path / "a.py", b"import lib")
    (tmp_path / "a.py").write_text("\nimport lib")
    with pytest.raises(InputError, match="changed"):
        Locator(locator.source)


def test_reading_in_threads_neither_warns_nor_hides_others_warnings(tmp_path):
    (tmp_path / "a.py").write_text("import lib\n" + "lib.f('\\d')\n" * 200)
    read = []
    threads = [
        threading.Thread(target=lambda: read.append(read_codebase([tmp_path], tmp_path, tmp_path)))
        for _ in range(4)
    ]
    with warnings.catch_warnings(record=True, action="always") as caught:
        for thread in threads:
            thread.start()
            warnings.warn("mine", stacklevel=1)
        for thread in threads:
            thread.join()
    assert [str(warning.message) for warning in caught] == ["mine"] * 4
    assert [codebase.dotted_paths for codebase in read] == [{"lib", "lib.f"}] * 4
