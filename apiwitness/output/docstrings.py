"""Docstrings for a reader: reST's inline markup is taken out, and only backticks mark code."""

import re
from itertools import pairwise
from typing import NamedTuple

from ..support.words import shorten

LONGEST_SUMMARY = 240
# Each part is bounded, so that text which never closes a mark still takes linear time.
INLINE = re.compile(
    r"``(?P<literal>.{1,400}?)``(?!`)"
    r"|(?P<role>(?::[\w+.-]{1,30}){1,2}:)?`(?P<marked>[^`]{1,400})`(?P<link>__?(?!\w))?"
    r"|(?<![\w*])(?P<stars>\*\*?)(?P<stressed>\w(?:[^*`]{0,200}[\w.:!?)])?)(?P=stars)(?![\w*])",
    re.DOTALL,
)
PROSE_ROLES = (":ref:", ":doc:", ":term:", ":abbr:", ":dfn:", ":emphasis:", ":strong:")
NUMBERED_ROLES = (":pep:", ":rfc:")
# The start of a line that is laid out by hand: indented, an item, a field, a directive or a rule.
LAID_OUT = re.compile(
    r"\s|[-*+] |\d+[.)] |:[^:`]+:(\s|$)|\.\. |[-=~^]{3}|\*{0,2}\w+ ?(\(.*\))?:(\s|$)"
)
TABLE = re.compile(r"^ *(\+[-=]{2}|\|.*\|$|==+ +==)", re.MULTILINE)
# A line that is at least this long was probably broken only because it was full.
FULL_LINE = 50
FENCED = re.compile(r"^( *```.*\n(?:(?! *```).*\n)* *```)$", re.MULTILINE)


class Block(NamedTuple):
    """One paragraph of a docstring."""

    is_code: bool
    """Then it is shown as it is. Other text may be wrapped anew, and its backticks mark code."""
    text: str


def summary_of(doc: str) -> str:
    """A docstring's first paragraph, on one line."""
    return shorten(" ".join(_plain(doc.partition("\n\n")[0]).split()), LONGEST_SUMMARY)


def blocks_of(doc: str) -> list[Block]:
    """A whole docstring, paragraph by paragraph."""
    blocks: list[Block] = []
    for at, part in enumerate(FENCED.split(doc)):
        if at % 2:
            blocks.append(Block(True, "\n".join(part.split("\n")[1:-1])))
            continue
        is_literal = False
        for paragraph in filter(str.strip, part.strip("\n").split("\n\n")):
            is_literal = is_literal and paragraph[0].isspace()
            if is_literal or ">>>" in paragraph or TABLE.search(paragraph):
                blocks.append(Block(True, paragraph))
            else:
                blocks.append(Block(False, _plain(_unwrapped(paragraph))))
                is_literal = paragraph.endswith("::") or ".. code-block::" in paragraph
    return blocks


def _unwrapped(paragraph: str) -> str:
    lines = paragraph.split("\n")
    parts = lines[:1]
    for above, line in pairwise(lines):
        indent = above[: len(above) - len(above.lstrip())]
        rest = line.removeprefix(indent)
        is_open = len(above) >= FULL_LINE and not above.endswith(":")
        goes_on = is_open and line.startswith(indent) and not LAID_OUT.match(rest)
        parts.append(f" {rest}" if goes_on else f"\n{line}")
    return "".join(parts)


def _plain(text: str) -> str:
    return INLINE.sub(_unmarked, text)


def _unmarked(match: re.Match[str]) -> str:
    if match["stressed"]:
        return match["stressed"]
    text, role = match["literal"] or match["marked"], match["role"] or ""
    if role in NUMBERED_ROLES:
        return f"{role.strip(':').upper()} {text}"
    title, bracket, target = text.rpartition("<")
    has_title = bool(bracket and title.strip()) and target.endswith(">")
    if match["link"]:
        return f"{title.strip()} ({target[:-1]})" if has_title else text
    if role:
        text = title.strip() if has_title else text.lstrip(".!")
        text = text.rpartition(".")[2].lstrip("~") if text.startswith("~") else text
    return text if role in PROSE_ROLES else f"`{text}`"
