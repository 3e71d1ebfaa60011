"""The blocks that results are made of.

In their text, backticks mark code and nothing else is markup.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from ..support.words import code


@dataclass(frozen=True)
class Heading:
    """The title of a section."""

    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    """Running text."""

    text: str


@dataclass(frozen=True)
class Bullets:
    """A list."""

    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    """Kept line for line, and never wrapped."""

    text: str


@dataclass(frozen=True)
class Patch:
    """A unified diff, which stays one that `git apply` takes."""

    text: str


@dataclass(frozen=True)
class Grid:
    """A table."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    prose_last: bool = False
    """The last column is a sentence, which a narrow terminal puts under its row."""


Block = Heading | Paragraph | Bullets | Code | Patch | Grid
Document = list[Block]


@functools.singledispatch
def words_for(result: object, brief: bool) -> Document:
    """A command's result in words. `brief` asks for short lists, as a terminal needs.

    The module that defines a result registers its words, so no command loads another's.
    """
    raise TypeError(f"{type(result).__name__} is not the result of a command")


def section(title: str, lines: list[str]) -> Document:
    """A titled list; nothing if there are no lines."""
    return [Heading(title), Bullets(lines)] if lines else []


def cut_short(lines: list[str], most: int, command: str) -> list[str]:
    """The first lines, and the command that shows the rest."""
    return (
        lines
        if len(lines) <= most + 1
        else [*lines[:most], f"{len(lines) - most:,} more: {code(command)}"]
    )


def explained_grid(
    header: Sequence[str], rows: Sequence[Sequence[str]], prose: bool = True
) -> Grid:
    """A table whose last column explains some rows, and is left out if it explains none."""
    if any(row[-1] for row in rows):
        return Grid(header, rows, prose)
    return Grid(header[:-1], [row[:-1] for row in rows])
