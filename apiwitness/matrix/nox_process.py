"""The process that runs nox, once for each order on standard input, and answers with a line.

It stays for the next order, since importing nox and the judge takes as long as a small release.
"""

import _thread
import contextlib
import gc
import io
import os
import queue
import signal
import sys
import threading
from pathlib import Path

import nox

from .jobs import Obstacle
from .pool import Order, Reply
from .sessions import register_session

NOXFILE = Path(__file__).with_name("noxfile.py")


class Turn:
    """The order that the noxfile is to register, and what was in its way."""

    order: Order
    obstacle: Obstacle | None = None

    @classmethod
    def register(cls) -> None:
        register_session(
            cls.order.job, cls.order.lock, lambda found: setattr(cls, "obstacle", found)
        )


def serve() -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.default_int_handler)
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    orders: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read_orders, args=(orders,), daemon=True).start()
    gc.disable()  # nearly all that a session makes stays in use to its end
    gc.freeze()
    while line := orders.get():
        replies.write(
            _carry_out(Order.model_validate_json(line)).model_dump_json().encode() + b"\n"
        )
        gc.collect()


def _read_orders(orders: "queue.SimpleQueue[bytes]") -> None:
    """Standard input closes when the parent dies, however it dies."""
    with open(os.dup(0), "rb") as stream:
        for line in stream:
            orders.put(line)
    orders.put(b"")
    _thread.interrupt_main()


def _carry_out(order: Order) -> Reply:
    Turn.order, Turn.obstacle = order, None
    os.environ.clear()
    os.environ.update(order.variables)
    sys.argv[1:] = [
        "--noxfile",
        str(NOXFILE),
        "--envdir",
        str(order.environments),
        "--error-on-missing-interpreters",
    ]
    log = io.StringIO()
    with contextlib.redirect_stderr(log):
        try:
            nox.main()
        except SystemExit as ending:
            if ending.code == 128 + signal.SIGINT:
                raise
    return Reply(obstacle=Turn.obstacle, log=log.getvalue()[-10_000:])
