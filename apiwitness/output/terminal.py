"""Write a document for a terminal of a given width."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from ..support.redaction import printable
from .document import Bullets, Code, Document, Grid, Heading, Paragraph, Patch
from .markdown import CODE_SPAN

GAP = "  "
NARROWEST_PROSE = 56
BOLD, DIM = "1", "2"
COLOURS = {
    "compatible": "32",
    "incompatible": "31",
    "breaking": "31",
    "unknown": "33",
    "risky": "33",
}
PATCH_STYLES = {"+": "32", "-": "31", "@": DIM}
COLOURED_WORD = re.compile(rf"(?<![^ ])({'|'.join(COLOURS)})(?=:|  |$)")


def to_text(document: Document, width: int = 80, colour: bool = False) -> str:
    """The document as plain or coloured text."""
    blocks = [
        _patch(block, colour)
        if isinstance(block, Patch)
        else "\n".join(line.rstrip() for line in _lines(block, width, colour))
        for block in document
    ]
    return "\n\n".join(blocks) + "\n"


def _patch(patch: Patch, colour: bool) -> str:
    """Without colour it stays exact, since `git apply` may read it."""
    text = patch.text.removesuffix("\n")
    if not colour:
        return text
    lines = (printable(line.removesuffix("\r")) for line in text.split("\n"))
    return "\n".join(
        _styled(line, PATCH_STYLES.get(line[:1], ""), line[:1] in PATCH_STYLES) for line in lines
    )


def _lines(
    block: Heading | Paragraph | Bullets | Code | Grid, width: int, colour: bool
) -> Iterator[str]:
    if isinstance(block, Heading):
        lines = _wrap(block.text, width)
        yield from (_styled(line, BOLD, colour) for line in lines)
        if block.level < 3:
            yield _styled("=-"[block.level - 1] * max(map(len, lines)), DIM, colour)
    elif isinstance(block, Paragraph):
        yield from _wrap(block.text, width)
    elif isinstance(block, Bullets):
        for item in block.items:
            yield from (_coloured(line, colour) for line in _wrap(item, width, "- ", "  "))
    elif isinstance(block, Code):
        yield from (f"    {line}" for line in printable(block.text).splitlines())
    else:
        yield from _table(block, width, colour)


def _table(table: Grid, width: int, colour: bool) -> Iterator[str]:
    rows = [[_plain(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(len(row[at]) for row in rows) for at in range(len(table.header))]
    fixed = sum(widths[:-1]) + len(GAP) * (len(widths) - 1)
    if table.prose_last and width - fixed < min(NARROWEST_PROSE, widths[-1]):
        # What fits in the last column stays there, and the rest goes below its row.
        beside = [row[-1] if len(row[-1]) <= width - fixed else "" for row in rows]
        beside[0] = beside[0] if any(beside[1:]) else ""
        for at, row in enumerate(rows):
            for line in _row([*row[:-1], beside[at]], [*_fit(widths[:-1], width), width]):
                yield _coloured(line, colour) if at else _styled(line, BOLD, colour)
            yield from _wrap(row[-1], width, "    ", "    ") if at and row[-1] != beside[at] else ()
        return
    widths = [*widths[:-1], width - fixed] if table.prose_last else _fit(widths, width)
    for at, row in enumerate(rows):
        for line in _row(row, widths):
            yield _coloured(line, colour) if at else _styled(line, BOLD, colour)


def _fit(widths: list[int], width: int) -> list[int]:
    """Narrow the widest columns until the table fits."""
    room = width - len(GAP) * (len(widths) - 1)
    cap = max(widths)
    while cap > 8 and sum(min(column, cap) for column in widths) > room:
        cap = min(cap - 1, room)
    return [max(1, min(column, cap)) for column in widths]


def _row(cells: Sequence[str], widths: Sequence[int]) -> Iterator[str]:
    columns = [_wrap(cell, max(width, 1)) for cell, width in zip(cells, widths, strict=True)]
    for at in range(max(map(len, columns))):
        parts = (column[at] if at < len(column) else "" for column in columns)
        yield GAP.join(
            part.ljust(width) for part, width in zip(parts, widths, strict=True)
        ).rstrip()


def _plain(text: str) -> str:
    return " ".join(CODE_SPAN.sub(r"\1", printable(text)).split())


def _wrap(text: str, width: int, first: str = "", rest: str = "") -> list[str]:
    return textwrap.wrap(
        _plain(text), width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    ) or [""]


def _styled(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if colour else text


def _coloured(line: str, colour: bool) -> str:
    return COLOURED_WORD.sub(lambda word: _styled(word[1], COLOURS[word[1]], colour), line, count=1)
