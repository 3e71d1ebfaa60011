"""A file with edits that are not written yet."""

import difflib
import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, Self

from ...analysis.reading.sources import Source
from ...analysis.reading.spans import FileText, Locator
from ...support.files import repository_of
from ...support.transaction import Change, identity_of

# As `patch` and git count lines.
PATCH_LINE = re.compile(r"[^\n]*\n|[^\n]+")
NEEDS_ESCAPE = re.compile(rb'[^ -~]|["\\]')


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

    @property
    def change(self) -> Change:
        """What to write."""
        return Change(self.path, self.original, self.content)


def at_odds(drafts: Collection[Draft], paths: Iterable[Path]) -> set[Path]:
    """The drafted names of each file that several of `paths` link to, unless all would hold the
    same."""
    contents = {draft.path: draft.content for draft in drafts}
    names = defaultdict(list)
    for path in paths:
        names[identity_of(path)].append(path)
    groups = (group for group in names.values() if len(set(map(contents.get, group))) > 1)
    return {path for group in groups for path in group if path in contents}


def patch_of(drafts: Iterable[Draft], folder: Path) -> str:
    """The edits as git writes a diff, for `git apply` in that folder or at its repository's top.

    Encoded as UTF-8 with `surrogateescape`, it has the files' own bytes.
    """
    # git refuses to patch through a symbolic link.
    files = {draft.path.resolve(): draft for draft in drafts if draft.content != draft.original}
    top = repository_of(folder) or folder.resolve()
    while top != top.parent and not all(file.is_relative_to(top) for file in files):
        top = top.parent
    return "".join(
        line
        for file, draft in sorted(files.items())
        for line in _diff(os.path.relpath(file, top).replace(os.sep, "/"), draft)
    )


def _diff(name: str, draft: Draft) -> Iterator[str]:
    a, b = _quoted(f"a/{name}"), _quoted(f"b/{name}")
    before, after = (
        PATCH_LINE.findall(side.decode(errors="surrogateescape"))
        for side in (draft.original, draft.content)
    )
    yield f"diff --git {a} {b}\n"
    for line in difflib.unified_diff(before, after, a, b):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _quoted(name: str) -> str:
    """As a C string, unless the name is plain."""
    escaped = NEEDS_ESCAPE.sub(lambda byte: b"\\%03o" % byte[0][0], os.fsencode(name)).decode()
    return name if escaped == name and " " not in name else f'"{escaped}"'
