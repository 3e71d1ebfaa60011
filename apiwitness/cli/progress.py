"""Show progress on standard error."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

from ..support.progress import Progress
from ..support.redaction import printable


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
        self._title, self._done, self._total = title, 0, f"/{total}" if total else ""
        yield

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
