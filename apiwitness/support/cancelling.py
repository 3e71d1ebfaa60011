"""Stop the threads of one piece of work, and no others."""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

POLL_SECONDS = 0.1

# One for each pool that this thread works for, directly or through another pool's thread.
_stop_signs: ContextVar[tuple[threading.Event, ...]] = ContextVar("stop_signs", default=())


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
