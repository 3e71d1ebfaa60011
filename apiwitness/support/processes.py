"""Run child processes under a time limit, and leave none of them behind."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

KEPT_OUTPUT = 256 << 10
GRACE_SECONDS = 3
POLL_SECONDS = 0.25

_running: set["subprocess.Popen[bytes]"] = set()
_stopping = threading.Event()


@dataclass(frozen=True)
class Finished:
    code: int
    output: str
    """The end of standard output and error."""
    timed_out: bool


def run(
    command: Sequence[str],
    *,
    seconds: float,
    cwd: Path,
    env: Mapping[str, str],
    is_stuck: Callable[[], bool] = lambda: False,
    pass_fds: Sequence[int] = (),
    kept: int = KEPT_OUTPUT,
) -> Finished:
    deadline = time.monotonic() + seconds
    tail = bytearray()
    with started(
        command,
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=pass_fds,
    ) as process:
        reader = _in_background(_drain, process.stdout, tail, kept)
        waiter = _in_background(process.wait)
        timed_out = False
        while waiter.is_alive() and not timed_out:
            waiter.join(POLL_SECONDS)
            timed_out = waiter.is_alive() and (time.monotonic() > deadline or is_stuck())
    reader.join(1)  # something that escaped the process group may still hold the pipe
    stop_if_asked()
    return Finished(process.returncode, bytes(tail).decode(errors="replace"), timed_out)


def ask(process: "subprocess.Popen[bytes]", line: bytes, seconds: float) -> bytes | None:
    """Send a line, and return the one that answers it. Without an answer, the process is ended."""
    assert process.stdin is not None and process.stdout is not None
    answers: list[bytes] = []
    reader = _in_background(lambda stream: answers.append(stream.readline()), process.stdout)
    with contextlib.suppress(BrokenPipeError):
        process.stdin.write(line + b"\n")
        process.stdin.flush()
    deadline = time.monotonic() + seconds
    while reader.is_alive() and time.monotonic() < deadline and not _stopping.is_set():
        reader.join(POLL_SECONDS)
    is_answered = bool(answers) and answers[0].endswith(b"\n")
    if not is_answered:
        _end(process)
    stop_if_asked()
    return answers[0] if is_answered else None


def stop_if_asked() -> None:
    if _stopping.is_set():
        raise KeyboardInterrupt


@contextlib.contextmanager
def started(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """A child in a process group of its own, which ends with the block."""
    stop_if_asked()
    process = subprocess.Popen(command, start_new_session=True, **options)
    _running.add(process)
    try:
        stop_if_asked()
        yield process
    finally:
        _end(process)
        if process.stdin is not None and process.stdout is not None:
            with contextlib.suppress(OSError), process.stdout:
                process.stdin.close()


def _end(process: "subprocess.Popen[bytes]") -> None:
    if process in _running:
        _signal(process, signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(GRACE_SECONDS)
        _signal(process, getattr(signal, "SIGKILL", signal.SIGTERM))
        process.wait()
        _running.discard(process)


@contextlib.contextmanager
def stopping_all() -> Iterator[None]:
    """Tell every child to end, and start no new one until the block is over."""
    _stopping.set()
    try:
        for process in list(_running):
            _signal(process, signal.SIGTERM)
        yield
    finally:
        _stopping.clear()


def end_marked(marker: str) -> None:
    """End what left its process group, known by an environment entry that only our child had."""
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if os.fsencode(marker) in environment.read_bytes().split(b"\0"):
                os.kill(int(environment.parent.name), signal.SIGKILL)


def _signal(process: "subprocess.Popen[bytes]", number: int) -> None:
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, number)


def _in_background(function: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _drain(stream: IO[bytes], tail: bytearray, kept: int) -> None:
    with stream:
        while chunk := os.read(stream.fileno(), 1 << 16):
            tail += chunk
            del tail[:-kept]
