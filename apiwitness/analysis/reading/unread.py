"""The files and folders that were not read, and whether a verdict depends on them."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .discovery import (
    DEAD_LINK,
    IGNORED,
    INSTALLED,
    LINK_TOO_LARGE,
    LINK_UPWARDS,
    Listed,
    Role,
    TrackedFiles,
    role_of,
)
from .sources import Source, read_source

LINKS = (DEAD_LINK, LINK_UPWARDS, LINK_TOO_LARGE)
SILENCE = "put `# apiwitness: ignore-file` in it"


@dataclass(frozen=True)
class Unread:
    """A file or folder that was skipped, or of which some or all could not be read."""

    source: Source
    """What could be seen of it, which may be only its path."""
    reason: str
    is_skipped: bool
    """It was passed over, as opposed to tried and found unreadable."""
    tracked: bool | None
    """None outside a repository, and where git could not be asked."""
    may_run: bool
    """It may be code that the project runs, and that the user has not silenced."""

    @property
    def path(self) -> Path:
        """Where it is."""
        return self.source.path

    @property
    def role(self) -> Role:
        """What it is for."""
        return self.source.role

    @property
    def next_step(self) -> str:
        """What the user can do about it."""
        if self.reason == DEAD_LINK:
            return "Restore what the link leads to."
        if self.reason == "Cython":
            return f"Check it by hand, and then {SILENCE}."
        if self.is_skipped:
            return "To check what it holds, name that on the command line."
        return f"Correct it, or {SILENCE}." if self.source.text else "Make it readable."

    def matters(self, tops: Collection[str], has_uses: bool = True) -> bool:
        """Whether a change of these packages can reach shipped code or tests through it.

        A file that the user named matters whatever its role. One odd cell of a notebook matters
        only if no use of the packages was checked anywhere, which `has_uses` tells.
        """
        source = self.source
        if not (self.may_run and tops):
            return False
        if source.was_named:
            return source.may_import(tops) or source.mentions(tops)
        runs_nowhere = source.is_python_2 or bool(source.left_out and has_uses)
        return source.role != "other" and not runs_nowhere and source.may_import(tops)


def list_unread(
    skipped: Iterable[Listed],
    sources: Sequence[Source],
    imported: Sequence[Path],
    project: Path,
    tracked: TrackedFiles,
) -> Iterator[Unread]:
    """What was skipped, and then what could not be read. `imported` are the user's modules."""
    for path, reason in skipped:
        assert reason
        is_cython, is_tracked = reason == "Cython", tracked.has(path)
        source = Source(path, read_source(path).text if is_cython else "")
        source.role = "other" if reason == INSTALLED else role_of(path, project)
        if reason in LINKS:
            # Editors leave dead links as locks, and many a link leads to data.
            may_run = bool(is_tracked and path.suffix == ".py") or _is_imported(path, sources)
        elif reason == IGNORED:  # where git cannot be asked, it may be tracked after all
            may_run = is_tracked is None and any(file.is_relative_to(path) for file in imported)
        else:
            may_run = os.path.isfile(path) and not _is_silenced(source)
        yield Unread(source, reason, True, is_tracked, may_run)
    for source in sources:
        if source.problem:
            may_run = not _is_silenced(source)
            yield Unread(source, source.problem, False, tracked.has(source.path), may_run)


def _is_silenced(source: Source) -> bool:
    return source.ignores("not-checked", 0, 0)


def _is_imported(module: Path, sources: Sequence[Source]) -> bool:
    statement = re.compile(rf"(?m)^[ \t]*(?:from|import) .*\b{re.escape(module.stem)}\b")
    return any(statement.search(each.text) for each in sources if each.role != "other")
