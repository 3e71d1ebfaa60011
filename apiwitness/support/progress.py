"""How long work tells its caller what it is doing. A plain `Progress` shows nothing."""

import contextlib
from collections.abc import Iterator

from .redaction import redact


class Progress:
    """Hears of long work: each phase, and each step in it. Subclass it to show them."""

    @contextlib.contextmanager
    def phase(self, title: str, total: int | None) -> Iterator[None]:
        """Surrounds a phase of `total` steps, or of an unknown number."""
        yield

    @contextlib.contextmanager
    def step(self, label: str) -> Iterator[None]:
        """Called from several threads at once."""
        yield


class RedactedProgress(Progress):
    """Passes work on to another `Progress`, without secrets."""

    def __init__(self, shown: Progress) -> None:
        self._shown = shown

    @contextlib.contextmanager
    def phase(self, title: str, total: int | None) -> Iterator[None]:
        """Pass a phase on."""
        with self._shown.phase(redact(title), total):
            yield

    @contextlib.contextmanager
    def step(self, label: str) -> Iterator[None]:
        """Pass a step on."""
        with self._shown.step(redact(label)):
            yield


class OneTotal(RedactedProgress):
    """Can show many rounds of work as one phase."""

    @contextlib.contextmanager
    def whole(self, title: str, total: int) -> Iterator[Progress]:
        """One phase, in which only the steps told to what this yields are shown."""
        shown, self._shown = self._shown, Progress()
        try:
            with shown.phase(title, total):
                yield shown
        finally:
            self._shown = shown
