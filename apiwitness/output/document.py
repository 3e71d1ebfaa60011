"""The blocks that results are made of.

In their text, backticks mark code and nothing else is markup.
"""

from collections.abc import Sequence
from dataclasses import dataclass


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
