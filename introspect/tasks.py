"""Carry out one request: dump a release, run a probe, or compile for a sandboxed process."""

from __future__ import annotations

import contextlib
import errno
import gc
import json
import os
import sys
import warnings
from typing import Any

from . import bytecode

MEBIBYTE = 1 << 20
LARGEST_FILE = 1024 * MEBIBYTE
LOOKUPS = frozenset({"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"})
SENDS = frozenset({"socket.connect", "socket.sendto", "socket.sendmsg"})


def perform(request_file: str) -> None:
    """Carry out the request in a JSON file, write the result, and end the process."""
    with open(request_file, encoding="utf-8") as stream:
        request = json.load(stream)
    # Importing makes millions of objects and almost no garbage; collecting costs a quarter of it.
    gc.set_threshold(3_000_000, 50, 50)
    warnings.simplefilter("ignore")
    if request["task"] == "compile":
        bytecode.serve(request["bytecode"], request["turns"])
        return
    if request.get("compiler"):
        bytecode.use_cache(request["bytecode"], *request["compiler"])
    from .dump import dump_release
    from .failures import Journal
    from .probe import run_probe

    journal = Journal(request["journal"])
    confine(request["limits"])
    task = dump_release if request["task"] == "dump" else run_probe
    result = json.dumps(task(request, journal), check_circular=False)
    journal.leave_if_forked()
    with open(request["result"], "w", encoding="utf-8") as stream:
        stream.write(result)
    journal.note("done", "")
    # The release's threads and exit handlers must not keep the process alive.
    os._exit(0)


def confine(limits: dict[str, Any]) -> None:
    """Limit our memory, file sizes, time and, if asked, network, before a release's code runs."""
    if sys.platform == "win32":
        return
    import resource
    import signal

    for kind, size in (
        (resource.RLIMIT_DATA, limits["memory_mb"] * MEBIBYTE),
        (resource.RLIMIT_FSIZE, LARGEST_FILE),
        (resource.RLIMIT_CORE, 0),
    ):
        with contextlib.suppress(ValueError, OSError):  # a lower limit is already in force
            resource.setrlimit(kind, (size, size))
    # The supervisor enforces the time limit; this ends the process if the supervisor is gone.
    signal.alarm(int(limits["seconds"]) + 30)
    if limits["refuse_network"]:
        sys.addaudithook(_refuse_network)


def _refuse_network(event: str, arguments: tuple[Any, ...]) -> None:
    """Stop ordinary socket use where no sandbox does. Determined code can get around it."""
    if event in LOOKUPS or (event in SENDS and isinstance(arguments[1], tuple)):
        raise OSError(errno.ENETUNREACH, "Network is unreachable")
