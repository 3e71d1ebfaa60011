"""Pick names and values out of what a package says. Anything will do that running can refute."""

import ast
import contextlib
import re
from collections.abc import Iterator

from ..evidence.sentences import without_markup

PATH = r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*"
MARKED = re.compile(rf"`[@.]?({PATH})[`(=]|(?i:\b(?:use|using|to|with|mean:?)) [@.]?({PATH})")
LOOKS_LIKE_CODE = re.compile(r"\w[._]\w|[a-z][A-Z]")
CALLED = re.compile(rf"(?<![\w.]){PATH}[(\[]")
LONGEST_CODE = 120
LITERAL = r"""True|False|None|-?\d+(?:\.\d+)?|'[^'\n]{0,60}'|"[^"\n]{0,60}\""""


def names_in(text: str) -> list[str]:
    """Those that are marked as code or offered for use, and then those that look like code."""
    plain = re.sub(r"https?://\S+", "", " ".join(map(without_markup, text.split("\n"))))
    marked = [name for found in MARKED.findall(plain) for name in found if name]
    return list(dict.fromkeys([*marked, *filter(LOOKS_LIKE_CODE.search, re.findall(PATH, plain))]))


def code_in(text: str) -> Iterator[ast.expr]:
    """The calls and subscripts that a text shows, without a `...` for further arguments."""
    end = 0
    for found in CALLED.finditer(text):
        rest = text[found.start() :][:LONGEST_CODE] if found.start() >= end else ""
        for closing in reversed(list(re.finditer(r"[)\]]", rest))):
            written = re.sub(r", ?\.\.\.(?=\))", "", rest[: closing.end()])
            with contextlib.suppress(SyntaxError, ValueError):
                shown = ast.parse(written, mode="eval").body
                if isinstance(shown, ast.Call | ast.Subscript):
                    end = found.start() + closing.end()
                    yield shown
                    break


def mentions(text: str, name: str) -> bool:
    """Whether a name stands in a text as a whole word."""
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


def values_for(keyword: str, text: str) -> Iterator[ast.expr]:
    """The literals that a warning gives as a keyword's present default, or asks one to pass."""
    text = text.replace("`", "")
    patterns = rf"\bfrom ({LITERAL}) to\b", rf"\b{re.escape(keyword)} ?= ?({LITERAL})"
    for pattern in patterns if mentions(text, keyword) else ():
        for written in re.findall(pattern, text):
            with contextlib.suppress(SyntaxError):
                yield ast.parse(written, mode="eval").body
