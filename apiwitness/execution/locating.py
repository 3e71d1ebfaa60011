"""Find the project's own files among the frames of a failure."""

import functools
import os
import zipfile
from dataclasses import replace
from pathlib import Path

from ..analysis.problems import Place
from ..analysis.reading.discovery import role_of
from ..environments.project import UserProject
from ..support.errors import InputError
from ..support.files import decode, read_bytes, shown_path
from ..support.redaction import scrub
from .results import Failure, Run


class Locator:
    """Finds the project's own files among the frames of a failure."""

    def __init__(self, project: UserProject, copy: Path, places: dict[str, str]) -> None:
        self._project = project
        self._copy = copy
        self._places = places
        self._own = functools.cache(self.own_file)
        self._lines = functools.cache(self._read_lines)
        self.packaged: set[str] = set()
        if project.wheel:
            with zipfile.ZipFile(project.wheel) as wheel:
                self.packaged = set(wheel.namelist())

    def locate_all(self, run: Run) -> Run:
        """The run, with a place for each failure."""
        uncaught = run.uncaught
        # A step that failed earlier may have been tolerated.
        if uncaught and uncaught.exception.rpartition(".")[2] not in run.output:
            uncaught = None
        return replace(
            run,
            failures=tuple(map(self._locate, run.failures)),
            uncaught=self._locate(uncaught) if uncaught else None,
        )

    def place_of(self, file: str, line: int) -> Place:
        """A line that ran, as the project has it. The place is empty if the file is not its own."""
        return self._place(self._own(file), line)

    def _locate(self, failure: Failure) -> Failure:
        frames, place = [], self._place(self._own(failure.test.partition("::")[0]))
        is_shipped = False
        for frame in failure.frames:
            if file := self._own(frame.file):
                here = self._place(file, frame.line)
                frames.append(replace(frame, file=file, source=here.source or ""))
                # Shipped code that calls a test's stub is still what has to change.
                is_test = role_of(self._project.folder / file, self._project.folder) == "test"
                if not (is_test and is_shipped):
                    place, is_shipped = here, not is_test
            else:
                file = scrub(frame.file, self._places).replace("\\", "/")
                frames.append(replace(frame, file=file))
        return replace(failure, frames=tuple(frames), place=place)

    def own_file(self, file: str) -> str | None:
        """The path in the project of a file in the copy, or of one that its wheel installed."""
        installed = Path(file).as_posix().rpartition("/site-packages/")[2]
        if installed in self.packaged:
            paths = [self._copy / installed, *sorted(self._copy.glob(f"*/{installed}"))]
        else:
            paths = [Path(os.path.normpath(self._copy / file))]
        for path in paths:
            if path.is_relative_to(self._copy):
                name = path.relative_to(self._copy).as_posix()
                if os.path.isfile(self._project.folder / name):
                    return name
        return None

    def _place(self, file: str | None, line: int | None = None) -> Place:
        if file is None:
            return Place()
        shown = shown_path(self._project.folder / file, self._project.settings.shown_from)
        source = "".join(self._lines(file)[line - 1 : line]).strip() if line else ""
        return Place(shown, line, source or None)

    def _read_lines(self, file: str) -> list[str]:
        """Not from the copy, where the command may have put a link to any file in its place."""
        path = self._project.folder / file
        draft = (self._project.drafts or {}).get(path)
        try:
            return decode(read_bytes(path) if draft is None else draft, errors="replace").split(
                "\n"
            )
        except (InputError, OSError):
            return []
