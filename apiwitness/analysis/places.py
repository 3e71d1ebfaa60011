"""Say where in the user's files a problem is."""

from pathlib import Path

from ..support.files import shown_path
from ..support.words import shorten
from .problems import Place
from .reading.sources import Source

LONGEST_LINE = 300


class Places:
    """The places that findings point to, each made once."""

    def __init__(self, shown_from: Path) -> None:
        self._shown_from = shown_from
        self._known: dict[tuple[Path, int], Place] = {}
        self._shown: dict[Path, str] = {}

    def at(self, source: Source, line: int) -> Place:
        """The place of a line of a source's text."""
        if (source.path, line) not in self._known:
            if source.path not in self._shown:
                self._shown[source.path] = shown_path(source.path, self._shown_from)
            text = source.lines[line - 1].strip() if 0 < line <= len(source.lines) else ""
            cell, file_line = source.cells.get(line, (None, line))
            self._known[source.path, line] = Place(
                self._shown[source.path], file_line, shorten(text, LONGEST_LINE), cell
            )
        return self._known[source.path, line]
