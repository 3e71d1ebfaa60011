"""Docstrings for a reader: reST is taken out or put in words, and only backticks mark code."""

import re
import textwrap
from collections.abc import Iterator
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
DIRECTIVE = re.compile(r"( *)\.\. ([\w:-]{1,40}?) ?::(?: +|$)(.*)")
CODE_DIRECTIVES = frozenset(
    {"code", "code-block", "sourcecode", "doctest", "testcode", "testoutput", "ipython", "math"}
)
DATED = {
    "versionadded": "Added in",
    "versionchanged": "Changed in",
    "versionremoved": "Removed in",
    "deprecated": "Deprecated since",
}
TITLES = {"seealso": "See also", "admonition": "", "rubric": ""}
# Only Sphinx reads these: a link's target, a setting, and the rule under a heading.
UNSEEN = re.compile(
    r" *(\.\. _[^:]{1,200}:|\.\. (currentmodule|index|highlight)::.*|([-=~^*+])\3\3+) *"
)
FIELD = re.compile(r"( *):(\w[\w-]{0,30})(?: ([^:`]{1,200}))?:(?: +|$)(.*)")
# By a field's name: the words before what it is about.
FIELDS = {
    **dict.fromkeys(("param", "parameter", "arg", "argument", "key", "keyword"), ""),
    **dict.fromkeys(("var", "ivar", "cvar"), "Attribute"),
    **dict.fromkeys(("raise", "raises", "except", "exception"), "Raises"),
    **dict.fromkeys(("type", "vartype"), "Type of"),
    "return": "Returns",
    "rtype": "Return type",
}


class Block(NamedTuple):
    """One paragraph of a docstring."""

    is_code: bool
    """Then it is shown as it is. Other text may be wrapped anew, and its backticks mark code."""
    text: str


def summary_of(doc: str) -> str:
    """A docstring's first paragraph, on one line."""
    first = "\n".join(_worded(doc.partition("\n\n")[0]))
    return shorten(" ".join(_plain(first).split()), LONGEST_SUMMARY)


def blocks_of(doc: str) -> list[Block]:
    """A whole docstring, paragraph by paragraph."""
    blocks: list[Block] = []
    for at, part in enumerate(FENCED.split(doc)):
        if at % 2:
            blocks.append(Block(True, textwrap.dedent("\n".join(part.split("\n")[1:-1]))))
            continue
        for is_code, text in _paragraphs(part):
            if is_code or ">>>" in text or TABLE.search(text):
                blocks.append(Block(True, textwrap.dedent(text).strip("\n")))
            else:
                blocks.append(Block(False, _plain("\n".join(_worded(_unwrapped(text))))))
    return [block for block in blocks if block.text.strip()]


def _paragraphs(text: str) -> Iterator[tuple[bool, str]]:
    """Each with whether it is code: what is indented under `::`, or under a directive for code."""
    lines: list[str] = []
    code_under = None
    for line in text.split("\n"):
        indent = len(line) - len(line.lstrip())
        if code_under is not None:
            if not line.strip() or indent > code_under:
                if lines or not FIELD.fullmatch(line):  # else it is an option of the directive
                    lines.append(line)
                continue
            yield True, "\n".join(lines)
            lines, code_under = [], None
        directive = DIRECTIVE.fullmatch(line)
        if directive and directive[2] in CODE_DIRECTIVES:
            yield False, "\n".join(lines)
            lines, code_under = [directive[3]] if directive[2] == "math" else [], indent
        elif not line.strip() or (line.rstrip().endswith("::") and not directive):
            yield False, "\n".join([*lines, line]).rstrip()
            lines, code_under = [], indent if line.strip() else None
        else:
            lines.append(line)
    yield code_under is not None, "\n".join(lines)


def _worded(paragraph: str) -> Iterator[str]:
    """A paragraph's lines, with directives and fields put in words."""
    for line in paragraph.split("\n"):
        if UNSEEN.fullmatch(line):
            continue
        if directive := DIRECTIVE.fullmatch(line):
            indent, name, rest = directive.groups()
            if name in DATED:
                version, _, rest = rest.partition(" ")
                title = f"{DATED[name]} {version}".strip() + "."
            else:
                title = TITLES.get(name, name.capitalize())
                title = title and f"{title}:"
            yield indent + f"{title} {rest}".strip()
        elif field := FIELD.fullmatch(line):
            indent, name, about, rest = field.groups()
            title = f"{FIELDS.get(name, name.capitalize())} {f'`{about}`' if about else ''}"
            yield f"{indent}{title.strip()}: {rest}".rstrip()
        else:
            # `so::` reads `so:`, and `so ::` reads `so`.
            yield re.sub(r"(?<=\S):(?=:$)|(?<!\S)::$", "", line).rstrip()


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
