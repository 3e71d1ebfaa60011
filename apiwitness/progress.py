"""How long work tells its caller what it is doing. This one stays silent."""

import contextlib
from collections.abc import Iterator


class Progress:
    @contextlib.contextmanager
    def phase(self, title: str, total: int | None) -> Iterator[None]:
        yield

    @contextlib.contextmanager
    def step(self, label: str) -> Iterator[None]:
        """Called from several threads at once."""
        yield
