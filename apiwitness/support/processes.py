"""Run child processes under a time limit, and leave none of them behind."""

import contextlib
import math
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

from .files import plain_lines
from .parallel import POLL_SECONDS, stop_if_asked

Command = tuple[str, ...]

KEPT_OUTPUT = 256 << 10
GRACE_SECONDS = 0.5
# Its standard input closes when we die, however we die. Then it ends the child's process group.
GUARD = 'read line; kill -s TERM -- "-$1" && { sleep 1; kill -s KILL -- "-$1"; }'
STOPPED = re.compile(r"it ran past the \w+ limit|it crashed the interpreter \(SIGKILL\)")


class _Ending(NamedTuple):
    grace: float
    guards: "list[subprocess.Popen[bytes]]"


# Only these may be signalled: the id of a child that has been ended may be another's by now.
_running: "dict[subprocess.Popen[bytes], _Ending]" = {}
_shared: list["Standby"] = []


@dataclass(frozen=True)
class Finished:
    """How a child process ended."""

    code: int
    output: str
    """The end of standard output and error, with plain line ends."""
    timed_out: bool
    flooded: bool = False
    """It was stopped for printing too much."""


def run(
    command: Sequence[str] | str,
    *,
    seconds: float,
    cwd: Path,
    env: Mapping[str, str],
    is_stuck: Callable[[], bool] = lambda: False,
    pass_fds: Sequence[int] = (),
    kept: int = KEPT_OUTPUT,
    most: float = math.inf,
) -> Finished:
    """Run a command until it ends, passes its time limit, is seen to be stuck, or has printed
    `most` bytes."""
    deadline = time.monotonic() + seconds
    tail, flood = bytearray(), threading.Event()
    with started(
        command,
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=pass_fds,
    ) as process:
        reader = _in_background(_drain, process.stdout, tail, kept, most, flood)
        has_ended = _wait(
            _in_background(process.wait),
            lambda: time.monotonic() > deadline or flood.is_set() or is_stuck(),
        )
    reader.join(1)  # something that escaped the process group may still hold the pipe
    output = plain_lines(bytes(tail).decode(errors="replace"))
    flooded = not has_ended and flood.is_set()
    return Finished(process.returncode, output, not (has_ended or flooded), flooded)


def was_cut_short(error: str | None) -> bool:
    """Whether a limit on time or memory ended an import, which then says nothing of the code."""
    return bool(error and STOPPED.search(error))


def ask(process: "subprocess.Popen[bytes]", line: bytes, seconds: float) -> bytes | None:
    """Send a line, and return the one that answers it. Without an answer, the process is ended."""
    assert process.stdin is not None and process.stdout is not None
    answers: list[bytes] = []
    reader = _in_background(lambda stream: answers.append(stream.readline()), process.stdout)
    with contextlib.suppress(OSError):  # a broken pipe, which Windows calls an invalid argument
        process.stdin.write(line + b"\n")
        process.stdin.flush()
    deadline, is_answered = time.monotonic() + seconds, False
    try:
        is_answered = _wait(reader, lambda: time.monotonic() > deadline) and b"\n" in answers[0]
    finally:
        if not is_answered:
            _end(process)
    return answers[0] if is_answered else None


def answer_of(
    command: Sequence[str], question: bytes, seconds: float, env: Mapping[str, str] | None = None
) -> str | None:
    """What a short command prints for that input; None if it fails or takes too long."""
    pipe, answers, deadline = subprocess.PIPE, [], time.monotonic() + seconds
    with started(command, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        talk = _in_background(lambda: answers.append(process.communicate(question)[0]))
        is_answered = _wait(talk, lambda: time.monotonic() > deadline) and not process.returncode
    return answers[0].decode(errors="replace") if is_answered else None


@contextlib.contextmanager
def started(
    command: Sequence[str] | str, grace: float = GRACE_SECONDS, **options: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    """A child in a process group of its own, which ends with the block, or if we are killed.

    It has `grace` seconds to end by itself.
    """
    stop_if_asked()
    if sys.platform == "win32":
        from .windows import GroupedProcess

        process = GroupedProcess(command, **options)
    else:
        process = subprocess.Popen(command, start_new_session=True, **options)
    ending = _running[process] = _Ending(grace, [])
    try:
        if sys.platform != "win32":
            ending.guards.append(_guard(process))
        yield process
    finally:
        _end(process)
        if process.stdin is not None and process.stdout is not None:
            with contextlib.suppress(OSError), contextlib.closing(process.stdout):
                process.stdin.close()


def kill_all() -> None:
    """End every child at once, for a program that is about to exit."""
    for process, ending in list(_running.items()):
        for each in (process, *ending.guards):
            _signal(each, forcibly=True)


def end_marked(marker: str) -> None:
    """End what left its process group, known by an environment entry that only our child had."""
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if os.fsencode(marker) in environment.read_bytes().split(b"\0"):
                os.kill(int(environment.parent.name), signal.SIGKILL)


class Standby(contextlib.ExitStack):
    """Processes that wait for their next request on standard input, since starting one is slow.

    They all end with the block.
    """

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

    def dismiss(self, command: Command) -> None:
        """End the idle ones."""
        for process in self._idle.pop(command, ()):
            _end(process)

    def _start(self, command: Command) -> "subprocess.Popen[bytes]":
        pipe = subprocess.PIPE
        grace = 2 * GRACE_SECONDS  # it has children of its own to end first
        return self.enter_context(
            started(command, grace, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        )


def standby() -> contextlib.AbstractContextManager[Standby]:
    """The processes that the whole program shares, if it does; else some for this block alone."""
    return contextlib.nullcontext(_shared[0]) if _shared else Standby()


def warm_up_shared(command: Command, number: int) -> None:
    """If the program shares its processes, let some do their imports before there is a job."""
    if _shared:
        _shared[0].warm_up(command, number)


@contextlib.contextmanager
def shared_standby() -> Iterator[None]:
    """Let all the work in the block share its processes. Only a program's top may call this."""
    with standby() as kept:
        _shared.append(kept)
        try:
            yield
        finally:
            _shared.pop()


def _wait(thread: threading.Thread, gives_up: Callable[[], bool]) -> bool:
    """Whether the thread ended first."""
    while True:
        thread.join(POLL_SECONDS)
        stop_if_asked()
        if not thread.is_alive() or gives_up():
            return not thread.is_alive()


def _guard(process: "subprocess.Popen[bytes]") -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        ["/bin/sh", "-c", GUARD, "apiwitness-guard", str(process.pid)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath},
        start_new_session=True,
    )


def _end(process: "subprocess.Popen[bytes]") -> None:
    ending = _running.get(process)
    if ending is None:
        return
    try:
        _signal(process, forcibly=False)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(ending.grace)
    finally:
        _signal(process, forcibly=True)
        del _running[process]
        for guard in ending.guards:
            guard.kill()
            guard.communicate()
    process.wait()


def _signal(process: "subprocess.Popen[bytes]", forcibly: bool) -> None:
    with contextlib.suppress(OSError):
        if sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL if forcibly else signal.SIGTERM)
        else:
            process.kill()


def _in_background(function: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _drain(
    stream: IO[bytes], tail: bytearray, kept: int, most: float, flood: threading.Event
) -> None:
    with stream:
        while chunk := os.read(stream.fileno(), 1 << 16):
            tail += chunk
            del tail[:-kept]
            if (most := most - len(chunk)) < 0:
                flood.set()
