"""A fix writes the replacement, keeps what the code did, and changes no other byte."""

import ast
import json
import re
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from apiwitness.commands.upgrade.merging import findings_with_fixes
from tests.support.checking import notebook, write_files
from tests.support.fixing import NEW, OLD, fix_files, results_of

_, *PARTS = re.split(r"(?m)^=== (.*)\n", Path(__file__).with_name("edit_cases.txt").read_text())
CASES = {name: text.split("---\n") for name, text in zip(PARTS[::2], PARTS[1::2], strict=True)}


def fixed(folder, content, name="use.py", others=None, **options):
    fixing = fix_files(folder, {name: content, **(others or {})}, **options)
    return fixing.drafts[name].content if name in fixing.drafts else content


@pytest.mark.parametrize("name", CASES)
def test_case(tmp_path, name):
    before, after = CASES[name][0], CASES[name][-1]
    assert fixed(tmp_path, before.encode()).decode() == after
    assert not fix_files(tmp_path, {"use.py": after}).drafts


@pytest.mark.parametrize(
    ("name", "others", "is_whole_project"),
    [
        ("__init__.py", {}, True),
        ("use.py", {"test.py": "patch('use.product')"}, True),
        ("use.py", {"more.py": "from use import *"}, True),
        ("use.py", {}, False),
    ],
)
def test_a_name_that_another_file_may_take_stays(tmp_path, name, others, is_whole_project):
    content = b"from lib import product\nproduct(1)\n"
    assert fixed(tmp_path, content, name, others, is_whole_project=is_whole_project) == (
        b"from lib import prod as product\nproduct(1)\n"
    )


def test_findings_keep_the_lines_that_they_had(tmp_path):
    text = "import lib as l\nfrom lib.old import Client\nl.escape(1)\nClient('h', 1)\nl.lone(1)\n"
    fixing = fix_files(tmp_path, {"use.py": text})
    assert sorted((f.line, f.fixed) for f in findings_with_fixes([], fixing, True, bool)) == [
        (2, True),
        (3, True),
        (4, True),
        (5, False),
    ]


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    folders = tmp_path_factory.mktemp("old"), tmp_path_factory.mktemp("new")
    for folder, files in zip(folders, (OLD, NEW), strict=True):
        write_files(folder, files)
    return folders


NAMES = ["keep", "product", "total", "escape", "quote", "float"]
CALLS = [f"{{}}.{name}(1)" for name in NAMES] + [
    "{}.SHARP + 0",
    "{}.plot(1, (2),  # é\n 3)",
    "{0}.drop({0}.product(1), {0}.float(2))",
    "{}.field(missing=3)",
    "{}.Series().iteritems()",
    "{}.old.run()",
    "{}.nested.tool.use()",
]
GAPS = [", ", ",", " , ", ",\n    ", ",  # é\n    ", "\n    , ", ",\n\n    # own line\n    "]
CLASHES = ["", "prod = summed = 0", "builtins = tool = 0", "lib_markup = '😀'"]


@st.composite
def from_imports(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, unique=True))
    aliases = [draw(st.sampled_from([name, f"{name}_2"])) for name in names]
    parts = [
        n if n == alias else f"{n} as {alias}" for n, alias in zip(names, aliases, strict=True)
    ]
    if draw(st.booleans()):
        opening = draw(st.sampled_from(["(", "(\n    ", "(  # é\n    "]))
        gaps = [draw(st.sampled_from(GAPS)) for _ in parts[1:]]
        closing = draw(st.sampled_from([")", ",)", ",\n)", "\n)", ",  # é\n)", "  # é\n)"]))
    else:
        opening, closing = "", ""
        gaps = [draw(st.sampled_from([", ", ",", ", \\\n    "])) for _ in parts[1:]]
    listed = "".join(gap + part for gap, part in zip([opening, *gaps], parts, strict=True))
    end = draw(st.sampled_from(["", "  # é", "; out.append(0)"]))
    calls = ", ".join(f"{alias}(1)" for alias in aliases)
    return f"from lib import {listed}{closing}{end}\nout.append([{calls}])"


@st.composite
def attribute_uses(draw):
    name = draw(st.sampled_from(["lib", "l"]))
    calls = ", ".join(draw(st.lists(st.sampled_from(CALLS), min_size=1, max_size=3)))
    first = draw(st.sampled_from(["{}", "{}  # é", "é = 1; {}", "if True: {}"]))
    statement = "import lib" if name == "lib" else "import lib as l"
    return f"{first.format(statement)}\nout.append([{calls.replace('{}', '{0}').format(name)}])"


@st.composite
def programs(draw):
    blocks = draw(st.lists(from_imports() | attribute_uses(), min_size=1, max_size=3))
    for at, block in enumerate(blocks):
        if draw(st.booleans()):
            indent = draw(st.sampled_from(["    ", "\t"]))
            blocks[at] = f"def f():\n{block}".replace("\n", f"\n{indent}") + "\nf()"
    return "\n".join([draw(st.sampled_from(CLASHES)), *blocks]) + draw(st.sampled_from(["", "\n"]))


def code_of(name, content, encoding):
    text = content.decode(encoding).lstrip("\ufeff")
    return "".join(json.loads(text)["cells"][1]["source"]) if name.endswith("nb") else text


@settings(max_examples=120)
@given(
    programs(),
    st.sampled_from(["use.py", "use.py", "use.ipynb"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_fix_keeps_the_meaning_touches_only_its_spans_and_is_final(
    tmp_path_factory, sides, program, name, encoding, line_end
):
    assume(encoding != "utf-16" or name.endswith("nb"))  # Python reads no UTF-16
    folder, text = tmp_path_factory.mktemp("fix"), program
    if name.endswith("nb"):
        text = json.dumps(notebook(("markdown", "lib.product"), ("code", program)), indent=1)
    content = text.replace("\n", line_end).encode(encoding)
    fixing = fix_files(folder, {name: content})
    draft = fixing.drafts.get(name)
    result = draft.content if draft else content
    after = code_of(name, result, encoding)
    ast.parse(after)
    assert not [finding for finding in fixing.findings if finding.severity == "breaking"]
    assert results_of(after, sides[1]) == results_of(program, sides[0])
    assert re.findall("#[^\r\n]*", after) == re.findall("#.*", program)
    assert set(re.findall("\r?\n", result.decode(encoding))) == {line_end}
    for edit in draft.edits if draft else ():
        removed = content[edit.start : edit.end].replace(b"\0", b"")
        assert re.fullmatch(rb'[\w\s.,\\"]*', removed)
        assert not re.search(rb"keep|out|\d\b(?<!_2)", removed)
    assert not fix_files(folder, {name: result}).drafts
