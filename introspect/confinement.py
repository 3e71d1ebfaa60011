"""The limits that a process can put on itself before it runs a release's code."""

from __future__ import annotations

import contextlib
import errno
import sys
from typing import Any

MEBIBYTE = 1 << 20
LARGEST_FILE = 1024 * MEBIBYTE
LOOKUPS = frozenset({"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"})
SENDS = frozenset({"socket.connect", "socket.sendto", "socket.sendmsg"})


def confine(limits: dict[str, Any]) -> None:
    """Limit this process's memory, file sizes, time and, if asked, network."""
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
