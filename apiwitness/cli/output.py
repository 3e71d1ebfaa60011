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
from typing import TYPE_CHECKING, NoReturn

from ..support.progress import Progress
from ..support.redaction import printable, redact

if TYPE_CHECKING:
    from pydantic import BaseModel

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


class _Lines(Progress):
    """For logs: a line as each step ends."""

    def __init__(self, pause: float) -> None:
        self._pause, self._last_line = pause, time.monotonic()
        self._lock = threading.Lock()
        self._title, self._done, self._total = "", 0, ""

    @contextlib.contextmanager
    def phase(self, title: str, total: int | None) -> Iterator[None]:
        outer = self._title, self._done, self._total
        self._title, self._done, self._total = title, 0, f"/{total}" if total else ""
        try:
            yield
        finally:
            self._title, self._done, self._total = outer

    @contextlib.contextmanager
    def step(self, label: str) -> Iterator[None]:
        yield
        with self._lock:
            self._done += 1
            if time.monotonic() - self._last_line < self._pause:
                return
            self._last_line = time.monotonic()
            print(
                f"{self._title} {self._done}{self._total}: {printable(label)}",
                file=sys.stderr,
                flush=True,
            )


class _Bar(Progress):
    def __init__(self) -> None:
        self._active: list[str] = []

    @contextlib.contextmanager
    def phase(self, title: str, total: int | None) -> Iterator[None]:
        from rich import progress as bars
        from rich.console import Console
        from rich.table import Column

        self._bar = bars.Progress(
            bars.SpinnerColumn(),
            bars.TextColumn(title),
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
        with self._bar:
            self._task = self._bar.add_task("", total=total)
            yield

    @contextlib.contextmanager
    def step(self, label: str) -> Iterator[None]:
        self._active.append(label)
        self._bar.update(self._task, description=printable(", ".join(self._active)))
        yield
        self._active.remove(label)
        self._bar.update(self._task, description=printable(", ".join(self._active)), advance=1)
