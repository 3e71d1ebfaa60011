"""Answer the system calls that the seccomp filter passes on, from outside the sandbox.

A caller can change a path in its memory after we have read it. So a call on a path is let through
only where Landlock will check it again, or where it just looks at a file's metadata. A change of
mode, owner, time or length is made here, on a handle whose place has been checked.
"""

import _socket
import contextlib
import errno
import fcntl
import os
import struct

from . import kernel

RECEIVE, SEND, ADD_DESCRIPTOR, SET_FLAGS = 0xC0502100, 0xC0182101, 0x40182103, 0x40082104
LET_THROUGH, WAKE_ON_THIS_CORE = 1, 1
NOTIFICATION, RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
AT_FDCWD, AT_SYMLINK_NOFOLLOW = -100, 0x100
LONGEST_PATH = 4096
SHARED_MEMORY = "/dev/shm/"
OWN_PROCESS = ("/proc/self/", "/proc/thread-self/")
# What can be read of a process in the sandbox. None of these leads elsewhere.
PROCESS_FILES = (
    *("auxv", "cgroup", "cmdline", "comm", "fd", "limits", "maps", "mountinfo", "mounts"),
    *("smaps", "stat", "statm", "status", "task"),
)
# These take a folder's descriptor before the path, or a file's in place of it.
FROM_A_FOLDER = {"faccessat2", "statx", *(name for name in kernel.NUMBERS if name.endswith("at"))}
FROM_A_FOLDER -= {"stat", "lstat"}
ON_A_DESCRIPTOR = ("fchmod", "fchown")
CHANGES = (
    *("chmod", "fchmod", "fchmodat", "chown", "lchown", "fchown", "fchownat"),
    *("truncate", "utimensat"),
)


class Supervisor:
    """Each handler returns the call's result, or None to let it through, or raises its error."""

    def __init__(self, listener: int, readable: list[str], writable: list[str]) -> None:
        self._listener = listener
        self._names = {number: name for name, number in kernel.numbers(os.uname().machine).items()}
        self._writable = tuple(f"{os.path.realpath(p)}/" for p in writable if os.path.isdir(p))
        shown = {name for path in (*readable, *writable) for name in (path, os.path.realpath(path))}
        self._allowed = tuple(f"{path}/" for path in shown if not path.startswith("/dev/"))
        shown |= {"/dev/fd", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/shm"}
        self._visible = (*(f"{path}/" for path in shown), *OWN_PROCESS)
        self._shared_memory: dict[str, int] = {}
        self._id = self._pid = 0

    def serve(self) -> None:
        """Answer calls for as long as this process lives."""
        with contextlib.suppress(OSError):  # it only saves time, from Linux 6.6 on
            fcntl.ioctl(self._listener, SET_FLAGS, WAKE_ON_THIS_CORE)
        while True:
            with contextlib.suppress(OSError):  # the caller was interrupted, or has ended
                heard = bytearray(NOTIFICATION.size)
                fcntl.ioctl(self._listener, RECEIVE, heard)
                self._id, self._pid, _, number, _, _, *arguments = NOTIFICATION.unpack(heard)
                try:
                    result, error = self._answer(self._names[number], arguments), 0
                except (OSError, ValueError, OverflowError) as failure:
                    result, error = 0, getattr(failure, "errno", None) or errno.EINVAL
                flags = LET_THROUGH if result is None else 0
                response = RESPONSE.pack(self._id, result or 0, -error, flags)
                fcntl.ioctl(self._listener, SEND, response)

    def _answer(self, name: str, arguments: list[int]) -> int | None:
        if name in kernel.ON_A_PROCESS:
            return _refuse_strangers(_signed(arguments[0]))
        if name in ("setpriority", "ioprio_set"):
            return _refuse_strangers(_signed(arguments[1]))
        if name == "socket":
            return self._mute_socket(_signed(arguments[0]), arguments[1])
        if name in ON_A_DESCRIPTOR:
            arguments.insert(1, 0)
        elif name not in FROM_A_FOLDER:
            arguments.insert(0, AT_FDCWD)
        folder, address, *rest = arguments
        if name in CHANGES:
            return self._change(name, self._path(folder, address), rest)
        try:
            path = self._path(folder, address)
        except OSError:  # the kernel has the right error for it
            return None
        if path.startswith(self._allowed) and "/.." not in path:  # thousands in an import
            return None
        if path.startswith(SHARED_MEMORY) and name.startswith(("open", "link", "unlink")):
            return self._in_shared_memory(name, path, rest)
        if name.startswith("open"):
            return self._open(path, rest[0])
        return self._refuse_hidden(path)

    def _open(self, path: str, flags: int) -> int | None:
        process, _, file = path.rpartition("/")
        if file in PROCESS_FILES and (pid := self._process_at(process)):
            return self._hand_over(os.open(f"/proc/{pid}/{file}", os.O_RDONLY), flags)
        return None if flags & os.O_CREAT else self._refuse_hidden(path)

    def _refuse_hidden(self, path: str) -> int | None:
        """Code that finds a file, such as a `.env` in a folder above, fails if it cannot read it.

        So what is out of reach does not exist, but for the folders on the way to what is in reach.
        """
        if f"{os.path.normpath(path)}/".startswith(self._visible):
            return None
        if self._process_at("/".join(path.split("/")[:3])):
            return None
        for name in (os.path.normpath(path), os.path.realpath(path)):
            folder = name.rstrip("/") + "/"
            if folder.startswith(self._visible) or any(v.startswith(folder) for v in self._visible):
                return None
        raise OSError(errno.ENOENT, path)

    def _change(self, name: str, path: str, rest: list[int]) -> int:
        flags = {"lchown": AT_SYMLINK_NOFOLLOW, "fchownat": rest[2], "utimensat": rest[1]}
        no_follow = os.O_NOFOLLOW if flags.get(name, 0) & AT_SYMLINK_NOFOLLOW else 0
        if path.startswith(OWN_PROCESS):
            path = f"/proc/{self._pid}/{path.split('/', 3)[3]}"
        handle = os.open(path, os.O_PATH | no_follow)
        try:
            held = f"/proc/self/fd/{handle}"
            if not f"{os.readlink(held)}/".startswith(self._writable):
                raise OSError(errno.EROFS, path)
            if "chmod" in name:
                os.chmod(held, rest[0] & 0o1777)
            elif "chown" in name:
                os.chown(held, _signed(rest[0]), _signed(rest[1]))
            elif name == "truncate":
                os.truncate(held, rest[0])
            else:
                times = self._read(rest[0], 32).ljust(32, b"\0") if rest[0] else None
                kernel.call("utimensat", AT_FDCWD, held.encode(), times)
        finally:
            os.close(handle)
        return 0

    def _in_shared_memory(self, name: str, path: str, rest: list[int]) -> int:
        """A /dev/shm of its own, in which `multiprocessing` makes its locks."""
        files = self._shared_memory
        if name.startswith("open") and rest[0] & os.O_CREAT:
            if path not in files:
                files[path] = os.memfd_create("shm")
            elif rest[0] & os.O_EXCL:
                raise OSError(errno.EEXIST, path)
        if path not in files:
            raise OSError(errno.ENOENT, path)
        if name.startswith("open"):
            return self._hand_over(os.open(f"/proc/self/fd/{files[path]}", os.O_RDWR), rest[0])
        if name.startswith("unlink"):
            os.close(files.pop(path))
        elif (new := self._path(AT_FDCWD, rest[1] if name == "linkat" else rest[0])) in files:
            raise OSError(errno.EEXIST, new)
        else:
            files[new] = os.dup(files[path])
        return 0

    def _mute_socket(self, family: int, kind: int) -> int:
        """A stream in place of a datagram socket: code expects sending to fail, but not this."""
        stream = _socket.socket(family, _socket.SOCK_STREAM | kind & os.O_NONBLOCK)
        return self._hand_over(stream.detach(), kind)

    def _hand_over(self, descriptor: int, flags: int) -> int:
        request = struct.pack("QIIII", self._id, 0, descriptor, 0, flags & os.O_CLOEXEC)
        try:
            return int(fcntl.ioctl(self._listener, ADD_DESCRIPTOR, bytearray(request)))
        finally:
            os.close(descriptor)

    def _process_at(self, folder: str) -> int | None:
        """The process that a folder of /proc stands for, if it is in the sandbox."""
        if f"{folder}/" in OWN_PROCESS:
            return self._pid
        number = folder.removeprefix("/proc/")
        return int(number) if number.isdecimal() and _is_descendant(int(number)) else None

    def _path(self, folder: int, address: int) -> str:
        """A path in the caller's memory, made absolute."""
        path = os.fsdecode(self._read(address, LONGEST_PATH).partition(b"\0")[0]) if address else ""
        if path.startswith("/"):
            return path
        start = "cwd" if _signed(folder) == AT_FDCWD else f"fd/{_signed(folder)}"
        link = f"/proc/{self._pid}/{start}"
        return f"{os.readlink(link)}/{path}" if path else link

    def _read(self, address: int, size: int) -> bytes:
        memory = os.open(f"/proc/{self._pid}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, address)
        finally:
            os.close(memory)


def descendants() -> list[int]:
    """Every process in the sandbox: as a subreaper, we inherit those whose parents end."""
    return [int(n) for n in os.listdir("/proc") if n.isdecimal() and _is_descendant(int(n))]


def _is_descendant(pid: int) -> bool:
    with contextlib.suppress(OSError, IndexError):
        while pid > 1:
            with open(f"/proc/{pid}/stat", "rb") as status:
                pid = int(status.read().rpartition(b")")[2].split()[1])
            if pid == os.getpid():
                return True
    return False


def _refuse_strangers(target: int) -> int | None:
    """Let a call through if it aims at a process of the sandbox, or at a group of them."""
    if target == 0 or _is_descendant(target):
        return None
    for pid in descendants() if target < -1 else ():
        with contextlib.suppress(ProcessLookupError):
            if os.getpgid(pid) == -target:  # a group lies within a session, and all are its own
                return None
    raise OSError(errno.EPERM if os.path.exists(f"/proc/{target}") else errno.ESRCH, "")


def _signed(argument: int) -> int:
    """A register's value as a C `int`."""
    return (argument + (1 << 31)) % (1 << 32) - (1 << 31)
