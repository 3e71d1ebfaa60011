"""Do work in threads, with progress."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import TypeVar

from .cancelling import threads
from .progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    workers: int,
    progress: Progress,
    title: str,
    label: Callable[[Item], str],
) -> list[Result]:
    """The work's result for each item, in order. The first failure stops the rest."""

    def step(item: Item) -> Result:
        with progress.step(label(item)):
            return work(item)

    if not items:
        return []
    with progress.phase(title, len(items)), threads(workers) as pool:
        return list(pool.map(step, items))


@contextlib.contextmanager
def meanwhile(work: Callable[[], Result]) -> Iterator[Future[Result]]:
    """Do work that waits on a child process beside the block. It is done when the block ends."""
    with threads(1) as pool:
        future = pool.submit(work)
        yield future
        future.result()
