"""The pieces that candidates are made of."""

import ast
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apiwitness.analysis.reading.sources import read_source
from apiwitness.repair.candidates.proposed import hunks
from apiwitness.repair.candidates.words import code_in, names_in, values_for
from apiwitness.repair.edits.arguments import add_keyword
from apiwitness.repair.edits.drafts import Draft
from apiwitness.repair.edits.editor import Editor, NeedsJudgement
from introspect.reporting.controls import altered

PATH = Path("app.py")
CONTENTS = st.lists(st.sampled_from([b"a\n", b"b\r\n", b"\n", b"c"]), max_size=8).map(b"".join)


@settings(derandomize=True)
@given(CONTENTS, CONTENTS)
def test_hunks_make_one_content_of_another(old, new):
    assert Draft(PATH, old, hunks(old, new)).content == new


@settings(derandomize=True)
@given(st.integers() | st.booleans() | st.text(max_size=3) | st.lists(st.integers(), min_size=1))
def test_the_first_alteration_gives_another_value_of_the_same_kind(value):
    other = altered(value, 0)
    assert (type(other), other != value) == (type(value), True)


def with_keyword(text):
    editor = Editor(read_source(PATH, draft=text.encode()))
    edit = add_keyword(editor, editor.source.trees[0].body[0].value, "k=1")
    return Draft(PATH, text.encode(), [edit]).content.decode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("f()", "f(k=1)"),
        ("f((a), (é))  # c", "f((a), (é), k=1)  # c"),
        ("f(a, b=(1, 2),)", "f(a, b=(1, 2), k=1,)"),
        ("f(\r\n  a,  # c\r\n)", "f(\r\n  a,  # c\r\n  k=1,\r\n)"),
        ("f(a  # c\n)", "f(a, k=1  # c\n)"),
    ],
)
def test_a_keyword_is_added_in_the_calls_own_style(before, after):
    assert with_keyword(before) == after


def test_a_bare_generator_takes_no_keyword():
    with pytest.raises(NeedsJudgement):
        with_keyword("f(a for a in b)")


def test_names_and_values_are_taken_from_any_phrasing():
    said = "Old style `@validator` is going. Migrate to `@field_validator`, see https://x.y/a_b"
    assert names_in(said) == ["validator", "field_validator"]
    warned = "The default value of `n_init` will change from 10 to 'auto'. Pass n_init='auto'."
    assert list(map(ast.unparse, values_for("n_init", warned))) == ["10", "'auto'"]


def test_code_is_taken_whole_from_a_sentence():
    said = "old(x) is going (sorry). Use `T.of(dict(items), ...)`, or rows[key].pop() (see a.b)."
    assert list(map(ast.unparse, code_in(said))) == [
        "old(x)",
        "T.of(dict(items))",
        "rows[key].pop()",
    ]


@pytest.mark.parametrize("how", [0, 1])
def test_equal_dictionaries_are_altered_alike(how):
    one, other = (altered(value, how) for value in ({"a": 1, "b": 2}, {"b": 2, "a": 1}))
    assert (one, len(one)) == (other, 1)
