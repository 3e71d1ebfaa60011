"""What one run of the project shows of each place in its source."""

import functools
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from reconcile.behaviour.usage import FileUsage, Seen, usage_of

from ....analysis.operations import Operation, operations_of
from ....analysis.reading.sources import Source
from ....execution import recordings
from ....execution.runner import Runner
from ....support.errors import InputError
from ....support.files import decode, read_bytes
from ..testing import Pair

PATCHING = re.compile(r"patch|setattr|__dict__|\bvars\(|\bmodules\b")
QUOTED = re.compile(r"""["']([\w.]+)["']""")
ASSIGNED = re.compile(r"\.(\w+)\s*(?::[^=\n]*)?=(?!=)")
KEYWORD = re.compile(r"(\w+)\s*=(?!=)")
BY_KEYWORD = re.compile(r"patch\.(?:multiple|dict)|(?:__dict__|\bvars\(.*\))\.update")
REPLACED = re.compile(r"""(?:patch|patch\.object|setattr)\([^()"']*["'](?:[\w.]+\.)?(\w+)["']""")


class Observation:
    """One runner's first recording, by the lines that the project has now."""

    def __init__(self, runner: Runner, pair: Pair) -> None:
        self.runner = runner
        self.is_import = pair.is_import
        project = pair.target.project
        is_before_edits = project.drafts and not runner.project.drafts
        lines = recordings.moved_lines(project) if is_before_edits else {}
        path = next((path for run in runner.runs for path in run.recordings), None)
        usage = (_read(path, lines) if lines else _read_once(path)) if path else None
        self.is_recorded = usage is not None
        self.files = {project.folder / file: used for file, used in (usage or {}).items()}
        imported = runner.first.passed if pair.is_import else ()
        self._imported = {project.folder / file for file in imported}
        self.failed_lines = {
            (project.folder / frame.file, frame.line)
            for run in runner.runs
            for failure in (*run.failures, *filter(None, [run.uncaught]))
            for frame in failure.frames
            if frame.source
        }

    def seen(self, source: Source, operation: Operation) -> Seen | None:
        """What happened there. None unless each such operation on its line reached a package."""
        seen = None if operation.runs_before else self._at(source, operation)
        return (
            seen if seen and len(seen.sites) >= operations_of(source.text).like(operation) else None
        )

    def has_raised(self, source: Source, operation: Operation) -> bool:
        """Whether it did, or one like it on its line, even if the error was caught."""
        return bool((seen := self._at(source, operation)) and seen.has_raised)

    def _at(self, source: Source, operation: Operation) -> Seen | None:
        used = self.files.get(source.path)
        return used.on(operation.lines, operation.spot) if used else None

    def has_loaded(self, source: Source) -> bool:
        """Whether any of a file ran."""
        return source.path in self.files or source.path in self._imported

    def went_past(self, source: Source, operation: Operation) -> bool:
        """Whether an operation that the recorder does not watch must have run."""
        if not (lines := operation.runs_before):
            return False
        is_imported = operation.is_top_level and source.path in self._imported
        used = self.files.get(source.path)
        return is_imported or bool(used and any(line in lines for line in used.lines))

    def has_failed_at(self, source: Source, operation: Operation) -> bool:
        """Whether a failure passed through its lines."""
        lines = {*operation.lines, *range(operation.extent[0], operation.extent[2] + 1)}
        return any((source.path, line) in self.failed_lines for line in lines)


def _read(path: Path, lines: dict[str, dict[int, int]]) -> dict[str, FileUsage] | None:
    try:
        with recordings.opened(path) as recording:
            return usage_of(replace(recording, lines=lines))
    except (OSError, zipfile.BadZipFile):
        return None  # the comparison of behaviour reports it


@functools.lru_cache(32)
def _read_once(path: Path) -> dict[str, FileUsage] | None:
    """A long range is examined several times, as its sample grows."""
    return _read(path, {})


class PatchedNames:
    """The names that the project may set or replace anywhere, also in files that were not read.

    The recorder cannot tell a constant that a test has put on a module from the module's own.
    """

    def __init__(self, files: Iterable[Path]) -> None:
        self.replaced: set[str] = set()
        """Those that are given to `patch` or `setattr`."""
        self.stubbed: set[str] = set()
        """The modules that `sys.modules` may have a stand-in for."""
        self.suspected: set[str] = set()
        """Also those that are assigned, and any that is quoted in a file that patches."""
        for text in _texts(files):
            self.suspected.update(ASSIGNED.findall(text))
            if PATCHING.search(text):
                self.replaced.update(REPLACED.findall(text))
                self.suspected.update(name.rpartition(".")[2] for name in QUOTED.findall(text))
            if "sys.modules" in text:
                self.stubbed.update(QUOTED.findall(text))
            if BY_KEYWORD.search(text):
                self.suspected.update(KEYWORD.findall(text))


def _texts(files: Iterable[Path]) -> Iterator[str]:
    for file in files:
        try:
            yield decode(read_bytes(file), errors="replace") if file.suffix == ".py" else ""
        except (InputError, OSError):
            continue
