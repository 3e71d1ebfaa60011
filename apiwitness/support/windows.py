"""Windows's job objects, which do there what process groups do elsewhere.

`taskkill /t` would miss a process whose parent has ended, and could not run if we are killed.
"""

import ctypes
import subprocess
import sys
import weakref
from ctypes import wintypes
from typing import Any

assert sys.platform == "win32"

CREATE_SUSPENDED = 0x4
KILL_ON_JOB_CLOSE = 0x2000
EXTENDED_LIMIT_INFORMATION = 9

_kernel = ctypes.WinDLL("kernel32")
_kernel.CreateJobObjectW.restype = wintypes.HANDLE


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are used."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("counters", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class GroupedProcess(subprocess.Popen[bytes]):
    """A child whose `kill` ends all that it has started too. So does our own death."""

    def __init__(self, command: Any, **options: Any) -> None:
        # It must start nothing before it is in the job, and Ctrl-C is for us to act on.
        flags = CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP
        super().__init__(command, creationflags=flags, **options)
        process = wintypes.HANDLE(self._handle)  # type: ignore[attr-defined]
        self._job = job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
        weakref.finalize(self, _kernel.CloseHandle, job)
        limits = _Limits(flags=KILL_ON_JOB_CLOSE)
        _kernel.SetInformationJobObject(
            job, EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
        )
        _kernel.AssignProcessToJobObject(job, process)
        ctypes.WinDLL("ntdll").NtResumeProcess(process)

    def kill(self) -> None:
        """End the job, and the child itself in case Windows refused it a job."""
        _kernel.TerminateJobObject(self._job, 1)
        super().kill()
