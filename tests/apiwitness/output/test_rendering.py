from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from apiwitness.output.document import Bullets, Code, Grid, Heading, Paragraph
from apiwitness.output.markdown import to_markdown
from apiwitness.output.terminal import to_text
from apiwitness.support.words import spans

PIECES = [
    "<b>",
    "`",
    "``",
    "|",
    "\\",
    "*a*",
    "_a_",
    "[a](b)",
    "![a](b)",
    "\n",
    "# ",
    "- ",
    "12. ",
    "> ",
    "~~a~~",
    "&amp;",
    "\x1b[2J",
    "\u202e",
    "word",
    " ",
    "---",
]
texts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join).map(lambda text: text + "x")


def document(text):
    return [
        Heading(text),
        Paragraph(text),
        Bullets([text]),
        Grid(["a", "b"], [[text, text]], prose_last=True),
        Code(text),
    ]


def structure(text):
    tokens = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .parse(to_markdown(document(text)))
    )
    inline = {child.type for token in tokens for child in token.children or ()}
    return [token.type for token in tokens], inline - {"text", "code_inline"}


@given(texts)
def test_text_stays_text_in_markdown(text):
    assert structure(text) == structure("plain")


@given(texts, st.integers(40, 120))
def test_text_cannot_drive_a_terminal_and_fits_it(text, width):
    shown = to_text(document(text * 9)[:-1], width)
    assert not {"\x1b", "\u202e"} & set(shown)
    assert max(map(len, shown.splitlines())) <= width


def test_versions_are_told_as_runs():
    assert spans({"1", "2", "3", "5", "7", "8"}, list("12345678")) == "1 to 3, 5, 7 and 8"
