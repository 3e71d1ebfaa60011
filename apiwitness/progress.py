"""How long work tells its caller what it is doing. This one stays silent."""

import contextlib
from collections.abc import Iterator


class Progress:
    """Hears of long work: each phase, and each step in it. Subclass it to show them."""

    @contextlib.contextmanager
    def phase(self, title: str, total: int | None) -> Iterator[None]:
        yield

    @contextlib.contextmanager
    def step(self, label: str) -> Iterator[None]:
        """Called from several threads at once."""
        yield
