"""Reading what a package's message points to."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apiwitness.repair.evidence.sentences import pointers_in, successions_in, versions_in

SAME = ["has been renamed to {}", "was moved to {}", "is a deprecated alias of {}"]
OTHER = [
    "is deprecated, use {} instead",
    "is deprecated. Please use {}",
    "is deprecated in favor of {} and will be removed in 3.0",
    "will be removed in 2.0. It is replaced by the {} function",
    "is deprecated; you should instead use {}",
]
MARKS = ["{}", "{}()", "`{}`", "``{}()``", "'{}'", '"{}"', ":func:`~{}`", ":py:meth:`it <{}>`"]
QUALIFIED = [
    "Use {} with a dtype instead.",
    "Do not use {}.",
    "If you need speed, use {}.",
    "For sparse input, use {} instead.",
    "Use {} to build one first.",
]
word = st.from_regex(r"z[a-z_]{1,6}[A-Z0-9]?", fullmatch=True)
path = st.lists(word, min_size=1, max_size=3).map(".".join)
marked = st.sampled_from(MARKS)


def names(text, subject="old"):
    return [pointer.names for pointer in pointers_in(text, (subject,))]


@given(path, marked, marked, st.sampled_from(SAME + OTHER), st.sampled_from([" ", "\n   "]))
def test_a_name_is_found_however_it_is_marked_and_wrapped(new, outer, inner, phrase, space):
    text = f"{outer.format('lib.old')} {phrase}.".replace(" ", space).replace(
        "{}", inner.format(new)
    )
    found = [(pointer.names, pointer.is_same) for pointer in pointers_in(text, ("old",))]
    assert found == [((new,), phrase in SAME)]


@given(path, marked, st.sampled_from(SAME + OTHER))
def test_what_is_said_of_another_name_points_nowhere(new, mark, phrase):
    assert names(f"`other` {phrase.format(mark.format(new))}.") == []


@given(path, marked, st.sampled_from(QUALIFIED))
def test_qualified_advice_points_nowhere(new, mark, phrase):
    assert names(f"old is deprecated. {phrase.format(mark.format(new))}") == []


@given(st.lists(st.sampled_from([*"`'\".,:()<>=… ", "use ", " or ", "the ", "a.b", " instead"])))
def test_any_text_gives_only_names_that_it_holds(parts):
    text = "".join(parts)
    for found in names(text):
        assert all(part in text for name in found for part in name.split("."))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Use LANCZOS or Resampling.LANCZOS instead.", [("LANCZOS", "Resampling.LANCZOS")]),
        ("`old` was a deprecated alias for the builtin `float`.", [("builtins.float",)]),
        ("`old` has been moved to `lib.tools:old`.", [("lib.tools.old",)]),
        ("`old` has been moved to the `lib-extra` package.", [("lib-extra",)]),
        (".. deprecated:: 1.5 Use ``obj.new(...)`` instead.", [("obj.new",)]),
        ("….old is deprecated. Use ….new instead.", [("new",)]),
        ("The 'old' argument is deprecated. Use the `new=` keyword.", [("new",)]),
        ("Use `from lib.tools import old` instead.", [("old",)]),
        ("old is deprecated. Please update your code to use a.b instead.", [("a.b",)]),
        ("old is deprecated. Others have moved to `a`. Use `b` instead.", [("b",)]),
        ("old is deprecated. See also:: from lib import other", []),
        ("Use `-np.inf` instead.", []),
        ("Use np.sort(a, axis=0) instead.", []),
        ("old is deprecated in favour of 'driver=gvd' keyword instead.", []),
        ("Passing a list is deprecated. Use `new` instead.", []),
        ("Calling old with a list is deprecated. Use `new` instead.", []),
        ("Alias of `new`, but without the checks.", []),
    ],
)
def test_sentences(text, expected):
    assert names(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (".. versionchanged:: 2.0 ``new`` replaces the ``old`` parameter.", [("new",)]),
        (".. versionchanged:: 4.0 Renamed from ``API.old``", [()]),
        ('This argument was previously called "old".', [()]),
        ("`old` was renamed to `new`.", [("new",)]),
        ("Renamed from ``older``.", []),
    ],
)
def test_what_a_successor_says_of_the_old_name(text, expected):
    assert [pointer.names for pointer in successions_in(text, "old")] == expected


def test_the_versions_that_a_message_names():
    text = "It is deprecated as of NumPy 1.25.0, and will be removed in Pillow 10 (2023-07-01)."
    assert [list(map(str, versions_in(text, verb))) for verb in ("deprecat", "remov")] == [
        ["1.25.0"],
        ["10"],
    ]
