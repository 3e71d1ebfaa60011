"""Split Markdown and reStructuredText into code and prose, and find the names that prose cites."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from reconcile.suggestions import words_of

from .syntax import indent_of

PYTHON = re.compile(
    r"(?i)\{?\.?(python3?|py3?|pycon|ipython3?|code-cell\}?(\s+i?python3?)?\s*$|(code-block|code|sourcecode)\}\s+i?py\w*|doctest|testcode)\b|\{code-cell\}\s*$"
)
DIRECTIVE = re.compile(r"\s*\.\. +([\w-]+):: *(.*)")
OPTION = re.compile(r"\s*:[\w-]+:( .*)?$")
CODE_DIRECTIVES = ("code", "code-block", "sourcecode")
PYTHON_DIRECTIVES = ("doctest", "testcode", "testsetup", "ipython", "jupyter-execute")
FENCE = re.compile(r"(?m)^[ \t]*(?:```|~~~)")

NAME = re.compile(
    r"``(?P<double>[^`\n]+)``|`(?:[^`<\n]*+<)?[~!]?(?P<single>[^`\n]+?)>?`"
    r"|(?<![\w./@-])(?P<plain>[a-zA-Z_]\w*+(?:\.[a-zA-Z_]\w*+)++)(?![\w/@-])"
)
LINK = re.compile(r"\b\w++://\S+|\]\([^)\n]{0,2000}+\)")
ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")
UNDERLINE = re.compile(r"\s*([-=~^\"*+#])\1{2,}\s*$")
SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)[.!?;](?=\s)|[\u3002\uff1b]|,\s+(?:but|so|while)\b"
)
STAND_IN = "\0"
"""Takes the place of a cited name, so that the words in names are not read as prose."""

GONE = (
    r"\b(?:gone|removed|removal|dropped|deleted|deprecat\w+|obsolete|renamed|replaced|superseded"
    r"|retired|no longer|any ?more|used to (?:be|have|exist)|was called|non-?existent"
    r"|made[ -]up|invented|hallucinated|unavailable|absent|no such|there (?:is|are|was) no"
    r"|ha(?:s|ve) no|lacks?"
    r"|(?:not|n['\u2019]t|never)(?: \w+){0,2}? "
    r"(?:exist\w*|available|real|found|use|have|provide\w*)"
    r"|(?:is|are) missing|moved (?:to|from|in)|(?:added|new|introduced|arrives?) in (?:\w+ )?v?\d)"
    r"|不存在|移除|已删除|弃用|废弃|不再|重命名"
)
SAYS_GONE = re.compile(GONE, re.IGNORECASE)
PAST_HEADING = re.compile(
    rf"{GONE}|\b(?:old|before|former\w*|previous\w*|legacy|wrong|as written|breaking changes)\b",
    re.IGNORECASE,
)
FILLER = r"(?:\s+(?:an?|the|class|function|method))*[\s:*_(\[]*(?::[\w:]+:)?$"
RECOMMENDS = re.compile(
    r"(?:(?<!not )(?<!n't )(?<!never )(?<!longer )\b(?:use|prefer|try|see)"
    r"|\b(?:by|with|to|favou?r of|now)"
    rf"|->|\u2192|使用|改为){FILLER}",
    re.IGNORECASE,
)
REJECTS = re.compile(
    r"(?:not|n['\u2019]t|never) (?:use|call|import|write)"
    + FILLER
    + r"|\b(?:not|no|never|instead of|rather than|in place of|formerly|previously|replaces?|old)"
    + FILLER,
    re.IGNORECASE,
)
ARROW = re.compile(r"\s*(?:[-=]>|\u2192)")
PLACEHOLDER_WORDS = frozenset({"your", "my", "foo", "baz", "xxx", "xyz", "something", "whatever"})


class Passage(NamedTuple):
    """A block of code or a line of prose, and the line that it starts on."""

    line: int
    text: str
    is_python: bool = False
    """For code: labelled as Python, rather than not labelled at all."""


def split_markdown(text: str) -> tuple[list[Passage], list[Passage]]:
    """The code blocks that may be Python, and the lines of prose."""
    from markdown_it import MarkdownIt

    lines = text.split("\n")
    code = []
    for token in MarkdownIt("commonmark").disable(["inline", "html_block"]).parse(text):
        if token.type not in ("fence", "code_block") or token.map is None:
            continue
        start, end = token.map
        label = token.info.strip()
        lines[start:end] = [""] * (end - start)
        is_directive = label.startswith("{") and not PYTHON.match(label)
        if is_directive or (token.type == "code_block" and FENCE.search(token.content)):
            # A container, such as a tab or a note, which holds more of the document.
            split = split_rst if label == "{eval-rst}" else split_markdown
            offset = start + is_directive
            inner_code, inner_prose = split(token.content)
            code += [passage._replace(line=passage.line + offset) for passage in inner_code]
            for passage in inner_prose if is_directive else ():
                lines[passage.line + offset - 1] = passage.text
        elif not label or PYTHON.match(label):
            body = _without_options(token.content.split("\n"))
            code.append(Passage(start + (2 if token.type == "fence" else 1), body, bool(label)))
    return code, _prose(lines)


def split_rst(text: str) -> tuple[list[Passage], list[Passage]]:
    """The code blocks that may be Python, and the lines of prose."""
    lines = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(), text).split("\n")
    code = []
    at = 0
    while at < len(lines):
        line = lines[at]
        directive = DIRECTIVE.match(line)
        start, end, is_python = at + 1, at + 1, None
        if directive and directive[1] in (*CODE_DIRECTIVES, *PYTHON_DIRECTIVES):
            end = _end_of_block(lines, at)
            if directive[1] in PYTHON_DIRECTIVES or PYTHON.match(directive[2]):
                is_python = True
            elif not directive[2]:
                is_python = False
        elif line.rstrip().endswith("::") and not directive:
            end, is_python = _end_of_block(lines, at), False
        elif line.lstrip().startswith(">>>"):
            start, is_python = at, True
            while end < len(lines) and lines[end].strip():
                end += 1
        if is_python is not None:
            code.append(Passage(start + 1, _without_options(lines[start:end]), is_python))
        lines[start:end] = [""] * (end - start)
        at = end
    return code, _prose(lines)


def _without_options(lines: list[str]) -> str:
    return "\n".join("" if OPTION.match(line) else line for line in lines)


def _prose(lines: list[str]) -> list[Passage]:
    return [Passage(at, line) for at, line in enumerate(lines, 1) if line.strip()]


def _end_of_block(lines: list[str], opener: int) -> int:
    depth = indent_of(lines[opener])
    end = opener + 1
    while end < len(lines) and (not lines[end].strip() or indent_of(lines[end]) > depth):
        end += 1
    return end


class Mention(NamedTuple):
    """What may be a name, in a line of prose."""

    text: str
    line: int
    is_marked: bool
    """It is written as code."""


def is_placeholder(path: str) -> bool:
    """Whether a name in an example reads as one that the reader is to replace."""
    return any(
        words[:1] == ("some",) or words[:2] == ("name", "of") or PLACEHOLDER_WORDS & {*words}
        for words in map(words_of, path.replace("MySQL", "").split("."))
    )


def mentions_in(prose: Sequence[Passage]) -> Iterator[Mention]:
    """The names that the prose speaks of as if they could be used."""
    is_past_section = is_past_list = False
    past_columns: set[int] | None = None
    for paragraph in _paragraphs(prose):
        first = paragraph[0].text.lstrip()
        if first.startswith("|"):
            cells = first.split("|")
            if past_columns is None:
                past_columns = {at for at, cell in enumerate(cells) if _is_past(cell)}
            kept = "|".join(cell for at, cell in enumerate(cells) if at not in past_columns)
            yield from _in_paragraph(
                [paragraph[0]._replace(text=kept)], is_past_section and not past_columns
            )
            continue
        past_columns = None
        is_item = ITEM.match(first) is not None
        if first.startswith("#") or UNDERLINE.match(paragraph[-1].text):
            is_past_section, is_past_list = _is_past(first), False
        elif not is_item:
            last = NAME.sub(STAND_IN, " ".join(line.text for line in paragraph)).rstrip(" *_")
            is_past_list = last.endswith(":") and bool(
                SAYS_GONE.search(SENTENCE_END.split(last)[-1])
            )
        yield from _in_paragraph(paragraph, is_item and (is_past_section or is_past_list))


def _is_past(heading: str) -> bool:
    return PAST_HEADING.search(NAME.sub(STAND_IN, heading)) is not None


def _paragraphs(prose: Sequence[Passage]) -> Iterator[Sequence[Passage]]:
    """A heading, an item of a list and a row of a table each count as one."""
    starts = [
        at
        for at, (line, text, *_) in enumerate(prose)
        if not at
        or prose[at - 1].line != line - 1
        or ITEM.match(text)
        or UNDERLINE.match(prose[at - 1].text)
        or any(each.lstrip().startswith(("#", "|")) for each in (text, prose[at - 1].text))
    ]
    return (prose[start:end] for start, end in pairwise([*starts, len(prose)]))


def _in_paragraph(paragraph: Sequence[Passage], is_past: bool) -> Iterator[Mention]:
    texts = [(line.line, LINK.sub(" ", line.text).replace(STAND_IN, " ")) for line in paragraph]
    mentions = (
        Mention(found[found.lastgroup or 0].strip(), line, not found["plain"])
        for line, text in texts
        for found in NAME.finditer(text)
    )
    masked = " ".join(NAME.sub(STAND_IN, text.strip()) for _, text in texts)
    for sentence in SENTENCE_END.split(masked):
        says_gone = STAND_IN in sentence and (is_past or SAYS_GONE.search(sentence))
        for before, after in pairwise(sentence.split(STAND_IN)):
            mention, lead = next(mentions), before[-60:]
            is_denied = REJECTS.search(lead) or ARROW.match(after)
            if not is_denied and (not says_gone or RECOMMENDS.search(lead)):
                yield mention
