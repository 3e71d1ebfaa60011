"""Start the supervisor and the command, and leave no process of the command's behind.

The arguments are `ABI [--read PATH | --write PATH]... -- COMMAND...`. There are three processes.
The first only waits, and may be killed with its group at any time. The supervisor then hears of
that, and ends the third, which is the command, with all that it started.
"""

import _socket
import _thread
import contextlib
import os
import signal
import struct
import sys
import time
import warnings  # noqa: F401  `execvp` imports it, when it can no longer be read
from collections.abc import Callable

from . import kernel
from .supervisor import Supervisor, descendants

COULD_NOT_START = 125


def main() -> None:
    """Exit with the command's code, or 128 and the number of the signal that ended it."""
    abi, *words = sys.argv[1:]
    paths: dict[str, list[str]] = {"--read": [], "--write": []}
    while (option := words.pop(0)) != "--":
        paths[option].append(words.pop(0))
    launcher = os.getpid()
    _fork(lambda: _supervise(launcher, words, paths["--read"], paths["--write"], int(abi)))
    os._exit(_exit_code(os.wait()[1]))


def _supervise(
    launcher: int, command: list[str], readable: list[str], writable: list[str], abi: int
) -> int:
    awaited = {signal.SIGCHLD, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    os.setsid()
    kernel.drop_privileges()
    kernel.call("prctl", kernel.PR_SET_CHILD_SUBREAPER, 1)
    kernel.call("prctl", kernel.PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.getppid() != launcher:
        return COULD_NOT_START
    if os.readlink("/proc/self") != str(os.getpid()):
        raise OSError(0, "/proc shows the processes of another namespace")
    ours, theirs = _socket.socketpair()
    child = _fork(lambda: _execute(command, readable, writable, abi, theirs))
    try:
        theirs.close()
        for _, _, data in ours.recvmsg(1, _socket.CMSG_LEN(4))[1]:
            supervisor = Supervisor(struct.unpack("i", data)[0], readable, writable)
            _thread.start_new_thread(supervisor.serve, ())
        while signal.sigwait(awaited) == signal.SIGCHLD:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == child:
                    return _exit_code(ended[1])
        return 128 + signal.SIGTERM
    finally:
        _end_descendants()


def _execute(
    command: list[str], readable: list[str], writable: list[str], abi: int, back: _socket.socket
) -> int:
    os.setsid()  # so that it has no terminal, and a signal to its group does not reach us
    kernel.call("prctl", kernel.PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    kernel.restrict_files(readable, writable, abi)
    listener = struct.pack("i", kernel.restrict_calls())  # it is closed as the command starts
    back.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, listener)])
    os.execvp(command[0], command)


def _fork(work: Callable[[], int]) -> int:
    if pid := os.fork():
        return pid
    code = COULD_NOT_START
    try:
        code = work()
    except Exception as error:
        print(getattr(error, "strerror", None) or repr(error), file=sys.stderr, flush=True)
    finally:
        os._exit(code)


def _end_descendants() -> None:
    with contextlib.suppress(ChildProcessError):  # raised when none is left
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for pid in descendants():
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                time.sleep(0.005)


def _exit_code(status: int) -> int:
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code
