"""Results go to standard output; errors and progress go to standard error."""

import contextlib
import enum
import os
import shutil
import sys
import textwrap
import threading
import time
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NoReturn

from ..support.progress import Progress
from ..support.redaction import printable, redact

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich import progress as bars

WIDEST = 160


class Exit(enum.IntEnum):
    """The exit codes."""

    FINE = 0
    WRONG = 1
    BAD_INPUT = 2
    UNKNOWN = 3
    INTERRUPTED = 130


def width() -> int:
    """How many columns text may take."""
    return max(40, min(shutil.get_terminal_size((80, 24)).columns, WIDEST))


def finish(result: "BaseModel", chosen: str) -> NoReturn:
    """Print the result, and exit with the code that it calls for."""
    from ..output.formats import render

    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    text = render(result, chosen, width(), colour)
    if sys.stdout.isatty():
        text, patch = text if colour else printable(text.replace("\r\n", "\n")), ""
    else:  # a patch has its files' own bytes, whatever the stream's encoding and line ends
        start = text.find("\ndiff --git ") + 1 or len(text)
        text, patch = text[:start], text[start:]
    sys.stdout.write(text)
    sys.stdout.flush()
    if patch:
        sys.stdout.buffer.write(patch.encode(errors="surrogateescape"))
        sys.stdout.buffer.flush()
    sys.exit(Exit[getattr(result, "standing", "fine").upper()])


def complain(message: str) -> None:
    """Print an error."""
    say(f"error: {message}")


def say(message: str) -> None:
    """Print a line that is no part of the result."""
    text = printable(redact(message))
    if sys.stderr.isatty():
        text = textwrap.fill(
            text, width(), subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
    print(text, file=sys.stderr)


def progress(pause: float = 0) -> Progress:
    """A bar on a terminal, and lines in a log, at least `pause` seconds apart."""
    return _Bar() if sys.stderr.isatty() else _Lines(pause)


@dataclass
class _Phase:
    title: str
    total: int | None
    done: int = 0
    active: list[str] = field(default_factory=list)


# Phases nest, and threads each start their own. Inside a step, there is none until one is started.
_phase: ContextVar[_Phase | None] = ContextVar("phase", default=None)


class _Counting(Progress):
    """Counts each step in the phase that it is a part of."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: list[_Phase] = []

    @contextlib.contextmanager
    def phase(self, title: str, total: int | None) -> Iterator[None]:
        phase = _Phase(title, total)
        with self._lock:
            self._open.append(phase)
            self._changed()
        outer = _phase.set(phase)
        try:
            yield
        finally:
            _phase.reset(outer)
            with self._lock:
                self._open = [other for other in self._open if other is not phase]
                self._changed()

    @contextlib.contextmanager
    def step(self, label: str) -> Iterator[None]:
        if (phase := _phase.get()) is None:
            yield
            return
        with self._lock:
            phase.active.append(label)
            self._changed()
        outer = _phase.set(None)
        try:
            yield
        finally:
            _phase.reset(outer)
        with self._lock:
            phase.active.remove(label)
            phase.done += 1
            self._changed()
            self._ended(phase, label)

    def _changed(self) -> None:
        """A phase or a step has begun or ended."""

    def _ended(self, phase: _Phase, label: str) -> None:
        """A step has ended."""


class _Lines(_Counting):
    """For logs: a line as each step ends."""

    def __init__(self, pause: float) -> None:
        super().__init__()
        self._pause, self._last_line = pause, time.monotonic()

    def _ended(self, phase: _Phase, label: str) -> None:
        if time.monotonic() - self._last_line >= self._pause:
            self._last_line, total = time.monotonic(), f"/{phase.total}" if phase.total else ""
            line = f"{phase.title} {phase.done}{total}: {printable(label)}"
            print(line, file=sys.stderr, flush=True)


class _Bar(_Counting):
    """For a terminal: a bar for each phase that is going on."""

    def __init__(self) -> None:
        super().__init__()
        self._bars: bars.Progress | None = None
        self._tasks: dict[int, bars.TaskID] = {}

    def _changed(self) -> None:
        shown = self._bars = self._bars or _start_bars()
        for gone in self._tasks.keys() - set(map(id, self._open)):
            shown.remove_task(self._tasks.pop(gone))
        for phase in self._open:
            title, _, rest = phase.title.partition(". ")  # a long title would squeeze every bar
            if id(phase) not in self._tasks:
                self._tasks[id(phase)] = shown.add_task(rest, total=phase.total, title=title)
            active = printable(", ".join(phase.active) or rest)
            shown.update(self._tasks[id(phase)], description=active, completed=phase.done)
        if not self._open:
            shown.stop()
            self._bars = None


def _start_bars() -> "bars.Progress":
    from rich import progress as bars
    from rich.console import Console
    from rich.table import Column

    shown = bars.Progress(
        bars.SpinnerColumn(),
        bars.TextColumn("{task.fields[title]}", markup=False),
        bars.BarColumn(20),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn(
            "{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)
        ),
        console=Console(stderr=True),
        transient=True,
        expand=True,
        refresh_per_second=4,
    )
    shown.start()
    return shown
