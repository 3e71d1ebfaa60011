"""Trace a piece of a syntax tree back to the bytes of its file, so that they can be rewritten."""

import ast
import codecs
import json
import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from ...errors import InputError
from ...findings.models import Extent
from ...support.files import read_bytes
from .notebooks import cells_in
from .sources import LARGEST_NOTEBOOK, Source, encoding_for, parse_source

Placed = ast.expr | ast.stmt | ast.alias | ast.keyword
LINE_BREAK = re.compile(r"\r\r\n|\r\n|\r|\n|\Z")
JSON_STRING = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*:)?')
JSON_CHARACTER = re.compile(r"(?i)\\ud[89ab]..\\ud[c-f]..|\\u....|\\.|.", re.DOTALL)


class Span(NamedTuple):
    """A slice of a file's bytes.

    One of several lines also holds what stands between them: prompts, or a notebook's quotes.
    """

    start: int
    end: int


class ArgumentSpans(NamedTuple):
    """Where one argument of a call is."""

    whole: Span
    keyword: Span | None
    value: Span


class UseSpans(NamedTuple):
    """Where a use is."""

    whole: Span
    name: Span
    """What names the thing used: a call without its arguments, an import without its `as`."""
    arguments: tuple[ArgumentSpans, ...] = ()


class _Line(NamedTuple):
    """Where each character of a line starts and ends in the file's decoded text."""

    starts: Sequence[int]
    ends: Sequence[int]


def extent_of(node: Placed) -> Extent:
    """Where a node is in the text that was parsed."""
    return node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0


class Locator:
    """Finds one file's uses in its bytes. It reads the file again, as few files ever need it."""

    def __init__(self, source: Source) -> None:
        self.content = source.draft or read_bytes(source.path, LARGEST_NOTEBOOK)
        self.source = parse_source(source.path, self.content)
        if self.source.text != source.text:
            raise InputError(f"{source.path} changed while it was being checked. Try again.")
        self._encoding = encoding_for(source.path, self.content)
        text, self._offsets = _decoded(self.content, self._encoding)
        self._lines = list(
            _notebook_lines(text)
            if source.is_notebook
            else _split(text, range(len(text)), range(1, len(text) + 1))
        )
        self._nodes = {
            extent_of(node): node
            for tree in self.source.trees
            for node in ast.walk(tree)
            if isinstance(node, ast.Call | ast.alias)
        }

    def encode(self, code: str) -> bytes:
        """A piece of one line, as this file would spell it."""
        return (json.dumps(code)[1:-1] if self.source.is_notebook else code).encode(self._encoding)

    def spans(self, extent: Extent) -> UseSpans | None:
        """None for what is not all in the file, such as a call that an example leaves open."""
        node, whole = self._nodes.get(extent), self.span(extent)
        if whole is None:
            return None
        if isinstance(node, ast.alias):
            return UseSpans(whole, self._name_at(extent) or whole)
        if node is None:
            return UseSpans(whole, whole)
        arguments = []
        given: list[Placed] = [*node.args, *node.keywords]
        for argument in sorted(given, key=extent_of):
            span = value = self.span(extent_of(argument))
            keyword = None
            if isinstance(argument, ast.keyword) and argument.arg:
                keyword = self._name_at(extent_of(argument))
                value = self.span(extent_of(argument.value))
            if span is None or value is None:
                return None
            arguments.append(ArgumentSpans(span, keyword, value))
        return UseSpans(whole, self.span(extent_of(node.func)) or whole, tuple(arguments))

    def span(self, extent: Extent) -> Span | None:
        """The bytes of any node of `self.source.trees`."""
        first, last = self._column(*extent[:2]), self._column(*extent[2:])
        if first is None or not last:
            return None
        start, end = self._lines[extent[0] - 1].starts, self._lines[extent[2] - 1].ends
        return Span(self._offsets[start[first]], self._offsets[end[last - 1]])

    def _column(self, line: int, offset: int) -> int | None:
        """Reading changes only how a line begins, so a column is counted from its end."""
        if not 0 < line <= len(self.source.lines) or line not in self.source.parsed:
            return None
        parsed = self.source.parsed[line].encode(errors="surrogatepass")
        after = len(parsed[offset:].decode(errors="ignore"))
        column = len(self.source.lines[line - 1]) - after
        return column if column >= 0 and offset <= len(parsed) else None

    def _name_at(self, extent: Extent) -> Span | None:
        line, start = extent[:2]
        rest = self.source.parsed[line].encode()[start:].decode()
        name = "".join(takewhile(lambda letter: letter == "." or f"a{letter}".isidentifier(), rest))
        return self.span((line, start, line, start + len(name.encode())))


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
    for cell, key in cells_in(json.loads(outline.strip("\ufeff\x1a"))):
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
