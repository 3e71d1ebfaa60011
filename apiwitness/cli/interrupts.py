"""Ctrl-C, and the signals that mean the same, end a command promptly."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from typing import NoReturn

from ..support import processes
from ..support.transaction import SIGNALS, writes
from .output import Exit

SECONDS_TO_TIDY_UP = 1.2
# With one of these, a command that ends early says what became of the user's files.
WRITING_OPTIONS = {"--fix", "--apply"}


@contextlib.contextmanager
def interruptible(arguments: Sequence[str] = ()) -> Iterator[None]:
    """The first signal unwinds the command. What has not ended soon after is cut short.

    That loses nothing: a write to the user's files is waited for, our own are written whole, and
    the next run removes scratch folders.
    """
    writes.outcome = writes.NONE if WRITING_OPTIONS.intersection(arguments) else ""
    deadline = threading.Timer(SECONDS_TO_TIDY_UP, _cut_short)
    deadline.daemon = True
    is_interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal is_interrupted
        if not is_interrupted:  # a second one would only break off the tidying
            is_interrupted = True  # first, since the next signal may come inside `start`
            deadline.start()
            raise KeyboardInterrupt

    before = {n: signal.getsignal(n) for n in SIGNALS if signal.getsignal(n) != signal.SIG_IGN}
    try:
        for number in before:
            signal.signal(number, interrupt)
        yield
    finally:
        if is_interrupted:  # Python's own exit would wait for threads, and free memory
            _cut_short()
        for number, handler in before.items():
            signal.signal(number, handler)


def _cut_short() -> NoReturn:
    writes.lock.acquire()  # for good, so that no write starts and the message comes once
    processes.kill_all()
    with contextlib.suppress(OSError):  # after SIGHUP the terminal is gone
        if os.isatty(2):
            os.write(2, b"\x1b[?25h\n")  # a progress bar hides the cursor
        if writes.outcome:
            os.write(2, f"Interrupted. {writes.outcome}\n".encode())
    os._exit(Exit.INTERRUPTED)
