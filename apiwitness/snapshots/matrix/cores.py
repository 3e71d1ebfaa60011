"""Share this machine's cores among the jobs of several threads."""

import contextlib
import itertools
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

from ...support.parallel import POLL_SECONDS, stop_if_asked

_shared: ContextVar["Cores | None"] = ContextVar("cores", default=None)


class Cores:
    """A job gets one core, which keeps its memory low, and is told while another is idle."""

    def __init__(self, number: int) -> None:
        self._number = number
        self._changed = threading.Condition()
        self._tickets = itertools.count()
        self._waiting: set[tuple[float, int]] = set()
        self._signs: set[Path] = set()

    @classmethod
    def of(cls, number: int) -> "Cores":
        """Those that this thread shares with others, if it does."""
        return _shared.get() or cls(number)

    @contextlib.contextmanager
    def shared(self) -> Iterator[None]:
        """Let the threads that the block starts share these."""
        outer = _shared.set(self)
        try:
            yield
        finally:
            _shared.reset(outer)

    @contextlib.contextmanager
    def idle(self) -> Iterator[int]:
        """How many have no job. None gets one during the block."""
        with self._changed:
            yield self._number - len(self._signs)

    @contextlib.contextmanager
    def one(self, size: float, sign: Path) -> Iterator[None]:
        """Wait for a core, after the larger jobs. The file `sign` exists while another is idle."""
        with self._changed:
            self._waiting.add(ticket := (-size, next(self._tickets)))
            try:
                while len(self._signs) >= self._number or ticket != min(self._waiting):
                    self._changed.wait(POLL_SECONDS)
                    stop_if_asked()
                self._signs.add(sign)
            finally:
                self._waiting.remove(ticket)
                self._tell()
        try:
            yield
        finally:
            with self._changed:
                self._signs.remove(sign)
                self._tell()

    def _tell(self) -> None:
        has_idle = len(self._signs) + len(self._waiting) < self._number
        for sign in self._signs:
            with contextlib.suppress(OSError):  # it only saves time
                sign.touch() if has_idle else sign.unlink()
        self._changed.notify_all()
