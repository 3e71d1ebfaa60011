"""Do work in threads, with progress, and stop all of it at once."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from ..progress import Progress
from . import processes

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
    def step(item: Item) -> Result:
        with progress.step(label(item)):
            return work(item)

    if not items:
        return []
    with progress.phase(title, len(items)), ThreadPoolExecutor(workers) as pool:
        try:
            return list(pool.map(step, items))
        except BaseException:
            with processes.stopping_all():
                pool.shutdown(cancel_futures=True)
            raise


@contextlib.contextmanager
def meanwhile(work: Callable[[], Result]) -> Iterator[Future[Result]]:
    """For work that waits on a child process. It is done when the block ends."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work)
        try:
            yield future
            future.result()
        except BaseException:
            with processes.stopping_all():
                pool.shutdown()
            raise
