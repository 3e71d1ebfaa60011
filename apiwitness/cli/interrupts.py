"""Ctrl-C, and the signals that mean the same, end a command promptly."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator
from typing import NoReturn

from ..support import processes
from .output import Exit

SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")
SECONDS_TO_TIDY_UP = 1.2


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """The first signal unwinds the command. What has not ended soon after is cut short.

    That loses nothing, since files are written whole and the next run removes scratch folders.
    """
    deadline = threading.Timer(SECONDS_TO_TIDY_UP, _cut_short)
    deadline.daemon = True

    def interrupt(*_: object) -> None:
        if deadline.ident is None:  # a second one would only break off the tidying
            deadline.start()
            raise KeyboardInterrupt

    numbers = [getattr(signal, name) for name in SIGNALS if hasattr(signal, name)]
    before = {n: signal.getsignal(n) for n in numbers if signal.getsignal(n) != signal.SIG_IGN}
    for number in before:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        if deadline.ident is not None:  # Python's own exit would wait for threads, and free memory
            _cut_short()
        for number, handler in before.items():
            signal.signal(number, handler)


def _cut_short() -> NoReturn:
    processes.kill_all()
    if os.isatty(2):
        os.write(2, b"\x1b[?25h\n")  # a progress bar hides the cursor
    os._exit(Exit.INTERRUPTED)
