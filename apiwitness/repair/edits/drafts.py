"""A file with edits that are not written yet."""

import difflib
import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, Self

from ...analysis.reading.sources import Source
from ...analysis.reading.spans import FileText, Locator

# As `patch` and git count lines.
PATCH_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Edit(NamedTuple):
    """Bytes that take the place of a slice of a file."""

    start: int
    end: int
    content: bytes


def overlapping(edits: Iterable[Edit]) -> set[Edit]:
    """Those that want to change the same bytes as another."""
    found: set[Edit] = set()
    furthest = Edit(0, 0, b"")
    for edit in sorted(set(edits)):
        if edit.start < furthest.end:
            found |= {edit, furthest}
        furthest = max(furthest, edit, key=lambda one: one.end)
    return found


class Draft:
    """A file's bytes, and the edits to them. An edit's place is in the original."""

    def __init__(self, path: Path, original: bytes, edits: Iterable[Edit] = ()) -> None:
        self.path = path
        self.original = original
        # Insertions at one place keep the order in which they were made.
        self.edits = sorted(dict.fromkeys(edits), key=lambda edit: (edit.start, edit.end))
        growths = (len(edit.content) - (edit.end - edit.start) for edit in self.edits)
        self._shifts = [0, *accumulate(growths)]
        self._ends = [e.end + shift for e, shift in zip(self.edits, self._shifts[1:], strict=True)]

    @classmethod
    def of(cls, source: Source) -> Self:
        """A file as it was read, with no edits yet."""
        return cls(source.path, Locator(source).file.content)

    @cached_property
    def content(self) -> bytes:
        """The bytes as they would be written."""
        pieces, at = [], 0
        for edit in self.edits:
            pieces += [self.original[at : edit.start], edit.content]
            at = edit.end
        return b"".join([*pieces, self.original[at:]])

    @cached_property
    def before(self) -> FileText:
        """The original, as text."""
        return FileText(self.path, self.original)

    @cached_property
    def after(self) -> FileText:
        """The content, as text."""
        return FileText(self.path, self.content)

    def traced(self, edit: Edit) -> Edit | None:
        """An edit to `content`, as one to the original. None if it meets an earlier edit."""
        passed = bisect_right(self._ends, edit.start)
        shift = self._shifts[passed]
        if passed < len(self.edits) and self.edits[passed].start + shift < edit.end:
            return None
        return Edit(edit.start - shift, edit.end - shift, edit.content)

    def line_before(self, line: int) -> int:
        """The line of the original that a line of `content` was, or was added to."""
        offset = self.after.start_of(line)
        passed = bisect_right(self._ends, offset)
        offset -= self._shifts[passed]
        if passed < len(self.edits):
            offset = min(offset, self.edits[passed].start)
        return self.before.position_of(offset)[0]

    def patch(self, name: str) -> str:
        """The edits as a unified diff."""
        before, after = (PATCH_LINE.findall(side.text) for side in (self.before, self.after))
        lines = difflib.unified_diff(before, after, f"a/{name}", f"b/{name}")
        return "".join(
            line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
            for line in lines
        )
