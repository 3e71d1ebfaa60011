"""The noxfile that `apiwitness run` starts once for each job, which arrives on standard input."""

import _thread
import gc
import json
import os
import signal
import sys
import threading
from pathlib import Path


def end_with_parent() -> None:
    """Standard input closes when the parent dies, however it dies."""
    while os.read(sys.stdin.fileno(), 1):
        pass
    _thread.interrupt_main()


def main() -> None:
    gc.disable()  # the process is short-lived, and nearly all that it makes stays in use
    from apiwitness.matrix.installer import Lock
    from apiwitness.matrix.jobs import Job
    from apiwitness.matrix.sessions import register_session

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    order = json.loads(sys.stdin.buffer.readline())
    threading.Thread(target=end_with_parent, daemon=True).start()
    register_session(
        Job.model_validate(order["job"]),
        Lock.model_validate(order["lock"]),
        lambda obstacle: Path(order["obstacle"]).write_text(obstacle.model_dump_json(), "utf-8"),
    )


main()
