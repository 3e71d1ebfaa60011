"""Stop the threads of one piece of work, and no others."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from typing import TypeVar

Result = TypeVar("Result")

POLL_SECONDS = 0.1
# Ctrl-C, and the signals that mean the same.
SIGNALS: list[int] = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    if hasattr(signal, name)
]

# One for each pool that this thread works for, directly or through another pool's thread.
_stop_signs: ContextVar[tuple[threading.Event, ...]] = ContextVar("stop_signs", default=())


class Writes:
    """What this process has done to the user's files, for whatever ends it early."""

    NONE = "No file was changed."

    def __init__(self) -> None:
        self.lock = threading.Lock()
        """Held while only some of the files are changed."""
        self.outcome = ""
        """A sentence for the user."""


writes = Writes()


@contextlib.contextmanager
def threads(number: int) -> Iterator[ThreadPoolExecutor]:
    """A pool of threads, which are stopped if the block fails or is interrupted."""
    stop = threading.Event()
    signs = (*_stop_signs.get(), stop)
    with ThreadPoolExecutor(number, initializer=_stop_signs.set, initargs=(signs,)) as pool:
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
