"""Docstrings as the page and a search show them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apiwitness.output.docstrings import blocks_of, summary_of


@pytest.mark.parametrize(
    ("doc", "summary"),
    [
        (":class:`~lib.net.Client` or :py:meth:`.close`", "`Client` or `close`"),
        ("A :class:`reply <lib.Reply>` for ``a < b``", "A `reply` for `a < b`"),
        ("See :ref:`the guide <guide>` and :pep:`440`", "See the guide and PEP 440"),
        ("As `RFC 1 <https://example.org>`_ says", "As RFC 1 (https://example.org) says"),
        ("**Never** call\n*this* one.\n\nMore.", "Never call this one."),
        ("Takes *args, **kwargs and a*b*c", "Takes *args, **kwargs and a*b*c"),
        ("A `List<int>` and ``*x*``", "A `List<int>` and `*x*`"),
        (".. deprecated:: 2.0\n   Use ``b``.", "Deprecated since 2.0. Use `b`."),
        ("Title\n=====\nIt adds.", "Title It adds."),
        ("a" * 230 + " ``long.name.of.it``", "a" * 230 + " `long.na…`"),
    ],
)
def test_a_summary_has_no_markup_but_backticks(doc, summary):
    assert summary_of(doc) == summary


def test_full_lines_are_joined_and_code_is_kept():
    full = "word " * 11 + "end"
    doc = (
        f"{full}\ngoes on.\n\nArgs:\n    a: {full}\n    b: short\n        {full}\n        more\n\n"
        "Like so::\n\n    f(*a*)\n\n>>> `x`\n1\n\n```python\na\n\nb\n```\nDone."
    )
    assert blocks_of(doc) == [
        (False, f"{full} goes on."),
        (False, f"Args:\n    a: {full}\n    b: short\n        {full} more"),
        (False, "Like so:"),
        (True, "f(*a*)"),
        (True, ">>> `x`\n1"),
        (True, "a\n\nb"),
        (False, "Done."),
    ]


def test_directives_and_fields_are_put_in_words():
    doc = """\
.. _target:

Usage
-----
.. note:: Mind
    this.

Example:
    .. code-block:: python
        :caption: unseen

        if a:

            b(*c*)

    And then ::

        d

.. math:: x^2
.. versionadded:: 1.2

:param int size: How many.
:type size: int
:raises ValueError: If :class:`lib.Box` is full.
:returns: Nothing.
:class:`lib.Box` is no field."""
    assert blocks_of(doc) == [
        (False, "Usage\nNote: Mind\n    this."),
        (False, "Example:"),
        (True, "if a:\n\n    b(*c*)"),
        (False, "    And then"),
        (True, "d"),
        (True, "x^2"),
        (False, "Added in 1.2."),
        (
            False,
            "`int size`: How many.\nType of `size`: int\n"
            "Raises `ValueError`: If `lib.Box` is full.\nReturns: Nothing.\n`lib.Box` is no field.",
        ),
    ]


@given(st.lists(st.sampled_from(["word", " ", "\n", "\n\n", "    ", "`", "``", "*", "::", "- "])))
def test_no_word_is_lost(pieces):
    doc = " ".join(pieces)
    shown = " ".join(block.text for block in blocks_of(doc))
    assert re.findall("word", shown) == re.findall("word", doc)
