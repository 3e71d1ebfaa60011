"""The part of a user's Markdown file that lies between two markers.

Every other byte of the file stays as it is, as do its encoding and its kind of line break.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from .errors import InputError
from .files import decode_exactly, encoding_of, read_bytes, write_atomically

START, END = "<!-- apiwitness:start -->", "<!-- apiwitness:end -->"
MARKER = re.compile(
    r"(?i)\ufeff?( *)<!--\s*apiwitness\s*:\s*(start|end)(?:\s+([\w.-]+?))?\s*-->\s*"
)
LINE = re.compile(r"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")


def without_marked_parts(text: str) -> str:
    """With every other line where it was."""
    lines, start = text.split("\n"), None
    for at, line in enumerate(lines):
        if marker := MARKER.fullmatch(line):
            if start is not None and marker[2].lower() == "end":
                lines[start : at + 1] = [""] * (at + 1 - start)
            start = at if marker[2].lower() == "start" else None
    return "\n".join(lines)


@dataclass(frozen=True)
class Part:
    """The lines between one pair of markers."""

    start: int
    end: int
    """The lines of its markers."""
    package: str | None
    indent: str


class MarkedFile:
    """A Markdown file that has places for our table."""

    def __init__(self, path: Path) -> None:
        self.path = path
        content = read_bytes(path)
        self._encoding = encoding_of(content)
        self._lines: list[str] = LINE.findall(decode_exactly(content, path))
        self.parts = self._find_parts()

    def update(self, markdown_of: Callable[[str | None], str], write: bool) -> bool:
        """Whether a part was stale. One for which there is no text is left as it is."""
        lines, is_stale = list(self._lines), False
        for part in reversed(self.parts):
            text = markdown_of(part.package)
            wanted = ["", *text.splitlines(), ""]
            if text.strip() and _words(wanted) != _words(lines[part.start + 1 : part.end]):
                marker = lines[part.start]
                ending = marker[len(marker.rstrip("\r\n")) :]
                lines[part.start + 1 : part.end] = [
                    (part.indent + line).rstrip() + ending for line in wanted
                ]
                is_stale = True
        if is_stale and write:
            write_atomically(self.path, "".join(lines).encode(self._encoding))
        return is_stale

    def headings(self, part: Part) -> set[str]:
        """The headings in a part, which name the packages if it holds several tables."""
        lines = (line.strip() for line in self._lines[part.start + 1 : part.end])
        return {line.lstrip("# ").replace("\\", "") for line in lines if line.startswith("#")}

    def _find_parts(self) -> list[Part]:
        from markdown_it import MarkdownIt

        plain = "\n".join(line.rstrip("\r\n") for line in self._lines).lstrip("\ufeff")
        shown = {
            at
            for token in MarkdownIt().disable("inline").parse(plain)
            if token.type in ("fence", "code_block") and token.map
            for at in range(*token.map)
        }
        parts, opened = [], None
        for at, line in enumerate(self._lines):
            marker = MARKER.fullmatch(line)
            if marker is None or at in shown:
                continue
            if (marker[2].lower() == "start") == (opened is not None):
                raise InputError(
                    f"{self.path}, line {at + 1}: this marker is out of turn. "
                    f"Each {START} needs one {END} after it."
                )
            if opened:
                start, (indent, _, name) = opened
                parts.append(Part(start, at, canonicalize_name(name) if name else None, indent))
            opened = None if opened else (at, marker.groups())
        if opened:
            raise InputError(f"{self.path}, line {opened[0] + 1}: add {END} after this marker.")
        if not parts:
            raise InputError(
                f"{self.path} has no place for the table. Add the lines {START} and {END}."
            )
        return parts


def _words(lines: list[str]) -> list[list[str]]:
    """A formatter may pad a table or wrap a paragraph without making it stale."""
    text = re.sub(r"(?<=\|)\s*:?-+:?\s*(?=\|)", " - ", "\n".join(line.strip() for line in lines))
    return [block.split() for block in text.split("\n\n") if block.strip()]
