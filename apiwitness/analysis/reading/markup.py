"""Split Markdown and reStructuredText into code and prose."""

import re
from typing import NamedTuple

PYTHON = re.compile(
    r"(?i)\{?\.?(python3?|py3?|pycon|ipython3?|code-cell\}?(\s+i?python3?)?\s*$|(code-block|code|sourcecode)\}\s+i?py\w*|doctest|testcode)\b|\{code-cell\}\s*$"
)
DIRECTIVE = re.compile(r"\s*\.\. +([\w-]+):: *(.*)")
OPTION = re.compile(r"\s*:[\w-]+:( .*)?$")
CODE_DIRECTIVES = ("code", "code-block", "sourcecode")
PYTHON_DIRECTIVES = ("doctest", "testcode", "testsetup", "ipython", "jupyter-execute")
FENCE = re.compile(r"(?m)^[ \t]*(?:```|~~~)")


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
            body = "\n".join(
                "" if OPTION.match(line) else line for line in token.content.split("\n")
            )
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
            is_python = (
                True
                if directive[1] in PYTHON_DIRECTIVES or PYTHON.match(directive[2])
                else None
                if directive[2]
                else False
            )
        elif line.rstrip().endswith("::") and not directive:
            end, is_python = _end_of_block(lines, at), False
        elif line.lstrip().startswith(">>>"):
            start, is_python = at, True
            while end < len(lines) and lines[end].strip():
                end += 1
        if is_python is not None:
            code.append(
                Passage(
                    start + 1,
                    "\n".join("" if OPTION.match(line) else line for line in lines[start:end]),
                    is_python,
                )
            )
        lines[start:end] = [""] * (end - start)
        at = end
    return code, _prose(lines)


def _prose(lines: list[str]) -> list[Passage]:
    return [Passage(at, line) for at, line in enumerate(lines, 1) if line.strip()]


def _end_of_block(lines: list[str], opener: int) -> int:
    def indent(line: str) -> int:
        return len(line) - len(line.lstrip())

    end = opener + 1
    while end < len(lines) and (
        not lines[end].strip() or indent(lines[end]) > indent(lines[opener])
    ):
        end += 1
    return end
