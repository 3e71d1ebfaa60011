"""Do work in threads, and stop those of one piece of work and no others."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from typing import TypeVar

from .progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

POLL_SECONDS = 0.1

# One for each pool that this thread works for, directly or through another pool's thread.
_stop_signs: ContextVar[tuple[threading.Event, ...]] = ContextVar("stop_signs", default=())


@contextlib.contextmanager
def threads(number: int) -> Iterator[ThreadPoolExecutor]:
    """A pool of threads, which are stopped if the block fails or is interrupted.

    They start with this thread's context variables.
    """
    stop = threading.Event()
    inherited = {**copy_context(), _stop_signs: (*_stop_signs.get(), stop)}

    def inherit() -> None:
        for variable, value in inherited.items():
            variable.set(value)

    with ThreadPoolExecutor(number, initializer=inherit) as pool:
        try:
            yield pool
        except BaseException:
            stop.set()
            pool.shutdown(cancel_futures=True)
            raise


def stop_if_asked() -> None:
    """End this thread's work if its pool was stopped. Whatever waits calls this as it does."""
    if any(sign.is_set() for sign in _stop_signs.get()):
        raise KeyboardInterrupt


def within(seconds: float, work: Callable[[], Result]) -> Result:
    """The result of work that may wait for ever on a network. Raises `TimeoutError` if it does.

    The work is left to a thread that nobody waits for, so Ctrl-C is not kept waiting either.
    """
    future: Future[Result] = Future()

    def settle() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    abandoned, context = threading.Event(), copy_context()
    context.run(_stop_signs.set, (*_stop_signs.get(), abandoned))
    threading.Thread(target=context.run, args=(settle,), daemon=True).start()
    deadline = time.monotonic() + seconds
    try:
        while not wait([future], POLL_SECONDS).done:
            stop_if_asked()
            if time.monotonic() > deadline:
                raise TimeoutError
    finally:
        abandoned.set()
    return future.result()


class TimeBudget:
    """The seconds that several pieces of work may take in all."""

    def __init__(self, seconds: float) -> None:
        self.seconds = self.left = seconds

    def spend(self, work: Callable[[], Result]) -> Result:
        """The work's result. If the time runs out, it is stopped, and `TimeoutError` is raised."""
        if self.left <= 0:
            raise TimeoutError
        deadline = time.monotonic() + self.left
        try:
            with threads(1) as pool:
                future = pool.submit(work)
                while not wait([future], POLL_SECONDS).done:
                    stop_if_asked()
                    if time.monotonic() > deadline:
                        raise TimeoutError
                return future.result()
        finally:
            self.left = deadline - time.monotonic()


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


def together(works: Sequence[Callable[[], object]], workers: int) -> None:
    """Do pieces of work that wait on child processes: all at once, unless there is one worker."""
    width = len(works) if workers > 1 else 1
    in_parallel(lambda work: work(), works, width, Progress(), "", lambda work: "")


@contextlib.contextmanager
def meanwhile(work: Callable[[], Result]) -> Iterator[Future[Result]]:
    """Do work that waits on a child process beside the block. It is done when the block ends."""
    with threads(1) as pool:
        future = pool.submit(work)
        yield future
        future.result()


def ahead(
    work: Callable[[], object] | None, workers: int
) -> contextlib.AbstractContextManager[object]:
    """As `meanwhile`, for work that a later step would do itself. One worker leaves it to that."""
    return meanwhile(work) if work and workers > 1 else contextlib.nullcontext()
