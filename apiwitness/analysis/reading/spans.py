"""Trace a piece of a syntax tree back to the bytes of its file, so that they can be rewritten."""

import ast
import codecs
import json
import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...support.errors import InputError
from ...support.files import read_bytes
from ..models import Extent
from .sources import LARGEST_NOTEBOOK, Source, cells_in, encoding_for, parse_source

Placed = ast.expr | ast.stmt | ast.alias | ast.keyword
LINE_BREAK = re.compile(r"\r\r\n|\r\n|\r|\n|\Z")
JSON_STRING = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*:)?')
JSON_CHARACTER = re.compile(r"(?i)\\ud[89ab]..\\ud[c-f]..|\\u....|\\.|.", re.DOTALL)


class _Line(NamedTuple):
    """Where each character of a line starts and ends in the file's decoded text."""

    starts: Sequence[int]
    ends: Sequence[int]


def extent_of(node: Placed) -> Extent:
    """Where a node is in the text that was parsed."""
    return node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0


class FileText:
    """A file's exact text, with its byte order mark and its own line ends."""

    def __init__(self, path: Path, content: bytes) -> None:
        self.content = content
        self.encoding = encoding_for(path, content)
        self.text, self.offsets = _decoded(content, self.encoding)

    def start_of(self, line: int) -> int:
        """The offset of a line's first byte."""
        return self.offsets[self._starts[min(line, len(self._starts)) - 1]]

    def position_of(self, offset: int) -> tuple[int, int]:
        """The line of a byte and its column in characters, both counted from 1."""
        character = bisect_left(self.offsets, offset)
        line = bisect_right(self._starts, character)
        return line, character - self._starts[line - 1] + 1

    @cached_property
    def _starts(self) -> list[int]:
        first = len(self.text) - len(self.text.lstrip("\ufeff"))
        return [first, *(found.end() for found in LINE_BREAK.finditer(self.text) if found[0])]


class Locator:
    """Finds places of one file's trees in its bytes. It reads the file again to do so."""

    def __init__(self, source: Source) -> None:
        content = source.draft or read_bytes(source.path, LARGEST_NOTEBOOK)
        self.source = parse_source(source.path, content)
        if self.source.text != source.text:
            raise InputError(f"{source.path} changed while it was being checked. Try again.")
        self.file = FileText(source.path, content)
        text = self.file.text
        self._lines = list(
            _notebook_lines(text)
            if source.is_notebook
            else _split(text, range(len(text)), range(1, len(text) + 1))
        )

    def encode(self, code: str) -> bytes:
        """Code, as this file would spell it."""
        spelled = json.dumps(code)[1:-1] if self.source.is_notebook else code
        return spelled.encode(self.file.encoding)

    def offset(self, line: int, column: int) -> int | None:
        """The byte at a position of `self.source.trees`; None if that is not in the file.

        Between two lines there may be more than a line break: prompts, or a notebook's quotes.
        """
        at = self._column(line, column)
        starts, ends = self._lines[line - 1] if at is not None else ((), ())
        if at is None or not ends:
            return None
        return self.file.offsets[starts[at] if at < len(starts) else ends[-1]]

    def line_break(self, line: int) -> str:
        """What ends a line that has text, or else the file's other lines."""
        if self.source.is_notebook:
            return "\n"
        searches = (self._lines[line - 1].ends[-1], 0)
        found = (LINE_BREAK.search(self.file.text, start) for start in searches)
        return next((one[0] for one in found if one and one[0]), "\n")

    def _column(self, line: int, offset: int) -> int | None:
        """Reading changes only how a line begins, so a column is counted from its end."""
        if not 0 < line <= len(self.source.lines) or line not in self.source.parsed:
            return None
        parsed = self.source.parsed[line].encode(errors="surrogatepass")
        after = len(parsed[offset:].decode(errors="ignore"))
        column = len(self.source.lines[line - 1]) - after
        return column if column >= 0 and offset <= len(parsed) else None


def _decoded(content: bytes, encoding: str) -> tuple[str, Sequence[int]]:
    """The text, and the offset of each character and of the end."""
    text = content.decode(encoding, "replace")
    if len(text) == len(content):
        return text, range(len(text) + 1)
    decoder, offsets = codecs.getincrementaldecoder(encoding)("replace"), array("q", [0])
    for at in range(len(content)):
        # Several characters come at once where this byte shows those before it to be invalid.
        if found := len(decoder.decode(content[at : at + 1], at + 1 == len(content))):
            offsets.extend([at] * (found - 1) + [at + 1])
    return text, offsets


def _split(text: str, starts: Sequence[int], ends: Sequence[int]) -> Iterator[_Line]:
    at = len(text) - len(text.lstrip("\ufeff"))
    for line_break in LINE_BREAK.finditer(text):
        yield _Line(starts[at : line_break.start()], ends[at : line_break.start()])
        at = line_break.end()


def _notebook_lines(text: str) -> Iterator[_Line]:
    # With each string value replaced by its position, the JSON parser says where cells are.
    outline = JSON_STRING.sub(lambda found: found[0] if found[2] else str(found.start()), text)
    for cell, key in cells_in(json.loads(outline.strip("\ufeff"))):
        positions = cell[key] if isinstance(cell[key], list) else [cell[key]]
        characters = [
            character
            for position in positions
            if (string := JSON_STRING.match(text, position))
            for character in JSON_CHARACTER.finditer(text, position + 1, string.end(1) - 1)
        ]
        yield from _split(
            "".join(json.loads(f'"{character[0]}"') for character in characters),
            [character.start() for character in characters],
            [character.end() for character in characters],
        )
