"""Child processes that wait for their next piece of work, since starting one is slow."""

import contextlib
import subprocess
from collections import defaultdict
from collections.abc import Iterator

from . import processes

Command = tuple[str, ...]

_shared: list["Standby"] = []


class Standby(contextlib.ExitStack):
    """Processes that take requests on standard input. They all end with the block."""

    def __init__(self) -> None:
        super().__init__()
        self._idle: defaultdict[Command, list[subprocess.Popen[bytes]]] = defaultdict(list)

    def warm_up(self, command: Command, number: int) -> None:
        """Have at least that many ready, or on their way."""
        idle = self._idle[command]
        idle += [self._start(command) for _ in range(number - len(idle))]

    def take(self, command: Command) -> "subprocess.Popen[bytes]":
        """An idle process, or else a new one."""
        with contextlib.suppress(IndexError):
            while (process := self._idle[command].pop()).poll() is not None:
                continue
            return process
        return self._start(command)

    def give_back(self, command: Command, process: "subprocess.Popen[bytes]") -> None:
        """Keep a process that has answered for the next request."""
        self._idle[command].append(process)

    def _start(self, command: Command) -> "subprocess.Popen[bytes]":
        pipe = subprocess.PIPE
        grace = 2 * processes.GRACE_SECONDS  # it has children of its own to end first
        return self.enter_context(
            processes.started(command, grace, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        )


def standby() -> contextlib.AbstractContextManager[Standby]:
    """The processes that the whole program shares, if it does; else some for this block alone."""
    return contextlib.nullcontext(_shared[0]) if _shared else Standby()


@contextlib.contextmanager
def shared_standby() -> Iterator[None]:
    """Let all the work in the block share its processes. Only a program's top may call this."""
    with standby() as kept:
        _shared.append(kept)
        try:
            yield
        finally:
            _shared.pop()
