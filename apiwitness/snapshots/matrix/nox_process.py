"""The process that runs nox, once for each order on standard input, and answers with a line.

It stays for the next order, since importing nox and the judge takes as long as a small release.
"""

import _thread
import contextlib
import gc
import io
import json
import os
import queue
import signal
import sys
import threading
from pathlib import Path

import nox

from . import sessions  # noqa: F401  so that the first order does not wait for it
from .jobs import SessionRequest

NOXFILE = Path(__file__).with_name("noxfile.py")


def serve() -> None:
    """Carry out orders until standard input closes."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.default_int_handler)
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # On Windows, a child or a library that only looks at a pipe waits until our read of it ends.
    pipe = os.dup(0)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    orders: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read_orders, args=(pipe, orders), daemon=True).start()
    gc.disable()  # nearly all that a session makes stays in use to its end
    gc.freeze()
    while line := orders.get():
        replies.write(json.dumps(_run_nox(line.decode())).encode() + b"\n")
        gc.collect()
        _give_back_memory()


def _give_back_memory() -> None:
    """The GNU C library keeps what a large release needed, unless it is asked."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).malloc_trim(0)


def _read_orders(pipe: int, orders: "queue.SimpleQueue[bytes]") -> None:
    """Standard input closes when the parent dies, however it dies."""
    with open(pipe, "rb") as stream:
        for line in stream:
            orders.put(line)
    orders.put(b"")
    _thread.interrupt_main()


def _run_nox(line: str) -> str:
    """Nox's last words, which explain a session that left no result."""
    order = SessionRequest.model_validate_json(line)
    os.environ.clear()
    os.environ.update(order.variables)
    options = ["--noxfile", str(NOXFILE), "--envdir", str(order.folder)]
    # Only this list changes: other users, who can read the real command line, see no order.
    sys.argv[1:] = [*options, "--error-on-missing-interpreters", "--", line]
    with contextlib.redirect_stderr(io.StringIO()) as log:
        try:
            nox.main()
        except SystemExit as ending:
            if ending.code == 128 + signal.SIGINT:
                raise
    said = [text for text in log.getvalue().splitlines() if text.strip()]
    return next((text for text in reversed(said) if not text.endswith("failed.")), "")


if __name__ == "__main__":
    serve()
