"""Pick out the passages of a docstring that speak of an old name and a new one."""

import inspect
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from ..symbols import Notice

OUTDATED = re.compile(
    r"deprecat|obsolete|\b(?:alias|synonym) (?:of|for|to)\b|renamed|superseded|backwards?.compat"
    r"|replaced (?:by|with)|\breplaces\b|moved to|in favou?r of|formerly|previously (?:nam|call)"
)
# A docstring without any of these is passed over at once.
STEMS = (
    *("eprecat", "bsolete", "lias", "ynonym", "enamed", "uperseded", "ackward", "eplaced"),
    *("eplaces", "oved to", "n favo", "ormerly", "reviously"),
)
# How reST, NumPy and Google style, and plain lists, open the description of a parameter.
MARKED_ENTRY = re.compile(r":(?:param|arg|keyword|key)\b[^:]*?(\w+):|(\w+(?:, \w+)*) : ")
PLAIN_ENTRY = re.compile(r"(?:[-*] )?[`*]*(\w+)[`*]*(?: \(.*\))?(?::| --? |$)")
ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")
LONGEST_LEAD = 200
LONGEST_PASSAGE = 700
MOST_PASSAGES = 40


@dataclass
class _Passage:
    indent: int
    about: tuple[str, ...]
    lines: list[str] = field(default_factory=list)


def docstring_notices(doc: str | None, parameters: Collection[str]) -> list[Notice]:
    """Each such paragraph, directive or parameter's description, on one line."""
    if not doc or not any(stem in doc for stem in STEMS):
        return []
    notices = []
    for passage in _passages(inspect.cleandoc(doc), parameters):
        text = ADDRESS.sub("…", " ".join(" ".join(passage.lines).split()))
        if not text.startswith(">>>") and (found := OUTDATED.search(text.lower())):
            start = text.rfind(". ", 0, max(found.start() - LONGEST_LEAD, 0)) + 1
            excerpt = text[start : start + LONGEST_PASSAGE].strip()
            notices.append(Notice(source="docstring", text=excerpt, about=passage.about))
    return notices[:MOST_PASSAGES]


def _passages(doc: str, parameters: Collection[str]) -> Iterator[_Passage]:
    current, follows_gap = _Passage(0, ()), False
    for line in doc.splitlines():
        if not (text := line.lstrip()):
            follows_gap = True
            continue
        indent, about = len(line) - len(text), _entry(text[:300], parameters)
        is_inside = indent > current.indent and (bool(current.about) or not about)
        if not is_inside and (follows_gap or about or current.about or text.startswith(".. ")):
            yield current
            current = _Passage(indent, about)
        current.lines.append(text)
        follows_gap = False
    yield current


def _entry(line: str, parameters: Collection[str]) -> tuple[str, ...]:
    if marked := MARKED_ENTRY.match(line):
        return tuple((marked[1] or marked[2]).split(", "))
    plain = PLAIN_ENTRY.match(line)
    return (plain[1],) if plain and plain[1] in parameters else ()
