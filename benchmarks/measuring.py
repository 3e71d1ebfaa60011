"""Time a command, and watch how much memory its processes take."""

import contextlib
import ctypes
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parent.parent
APIWITNESS = [sys.executable, "-m", "apiwitness"]
SAMPLE_SECONDS = 0.25
SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Measured:
    seconds: float
    own_mb: float
    """The peak resident size of the command's own process."""
    largest_mb: float
    """That of the largest process among it and its descendants."""
    output: str
    cpu_seconds: float
    """Of the command and all its children."""
    total_mb: float
    """The most that all its processes were seen to hold at once."""


def environment(folder: Path, **extra: str) -> dict[str, str]:
    """A store and a cache of their own. uv's downloads stay shared, as they are for the peers."""
    variables = {**os.environ, **extra}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    return {
        **variables,
        "APIWITNESS_STORE": str(folder / "store"),
        "APIWITNESS_CACHE": str(folder / "cache"),
    }


def measure(
    command: list[str],
    env: dict[str, str],
    cwd: Path = ROOT,
    codes: tuple[int, ...] = (0,),
    watches_memory: bool = True,
) -> Measured:
    _adopt_orphans()
    peaks: dict[int, float] = {}
    total_mb, began, cpu_before = 0.0, time.perf_counter(), _children_cpu()
    interval = SAMPLE_SECONDS if watches_memory else None
    with subprocess.Popen(
        command, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        while True:
            try:
                output, errors = process.communicate(timeout=interval)
                break
            except subprocess.TimeoutExpired:
                total_mb = max(total_mb, _sample(process.pid, peaks))
    seconds = time.perf_counter() - began
    if process.returncode not in codes:
        raise SystemExit(f"{' '.join(command)} exited with {process.returncode}:\n{errors[-2000:]}")
    own_mb, largest_mb = peaks.get(process.pid, 0), max(peaks.values(), default=0)
    cpu_seconds = _children_cpu() - cpu_before
    return Measured(seconds, own_mb, largest_mb, output, cpu_seconds, max(total_mb, largest_mb))


def _adopt_orphans() -> None:
    """bubblewrap ends without waiting for its sandbox, whose CPU time would then be lost."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _children_cpu() -> float:
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error, ChildProcessError):
            if child.status() == psutil.STATUS_ZOMBIE:
                os.waitpid(child.pid, os.WNOHANG)
    times = os.times()
    return times.children_user + times.children_system


def _sample(pid: int, peaks: dict[int, float]) -> float:
    """Note each process's peak so far, and return what all of them hold now."""
    total = 0.0
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            with contextlib.suppress(OSError, IndexError):
                if process is not parent and _has_yet_to_start(process):
                    continue
                status = Path(f"/proc/{process.pid}/status").read_text()
                peaks[process.pid] = int(status.split("VmHWM:")[1].split()[0]) / 1024
                total += int(status.split("VmRSS:")[1].split()[0]) / 1024
    return total


def _has_yet_to_start(process: psutil.Process) -> bool:
    """Between `vfork` and `exec`, a child shows its parent's memory as its own."""
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(process.ppid())
        return parent.cmdline() == process.cmdline() and (
            parent.memory_info().rss == process.memory_info().rss
        )
    return False
