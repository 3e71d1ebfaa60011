"""Put this process and its children under Landlock's rules for files, and a seccomp filter.

Landlock decides which files can be opened. The filter refuses what Landlock does not cover, or did
not in its first versions, and passes the calls that need a closer look to the supervisor.
"""

import ctypes
import errno
import os
import struct

libc = ctypes.CDLL(None, use_errno=True)

# Each call's number on x86_64 and on aarch64, which lacks the oldest ones.
# fmt: off
NUMBERS = {
    "access": (21, None), "add_key": (248, 217), "bpf": (321, 280), "capset": (126, 91),
    "chmod": (90, None), "chown": (92, None), "connect": (42, 203), "faccessat": (269, 48),
    "faccessat2": (439, 439), "fanotify_init": (300, 262), "fchmod": (91, 52),
    "fchmodat": (268, 53), "fchown": (93, 55), "fchownat": (260, 54), "fcntl": (72, 25),
    "fremovexattr": (199, 16), "fsetxattr": (190, 7), "futimesat": (261, None),
    "getxattr": (191, 8), "inotify_add_watch": (254, 27), "io_uring_setup": (425, 425),
    "ioctl": (16, 29), "ioprio_set": (251, 30), "keyctl": (250, 219), "kill": (62, 129),
    "landlock_add_rule": (445, 445), "landlock_create_ruleset": (444, 444),
    "landlock_restrict_self": (446, 446), "lchown": (94, None), "lgetxattr": (192, 9),
    "link": (86, None), "linkat": (265, 37), "listen": (50, 201), "listxattr": (194, 11),
    "llistxattr": (195, 12), "lremovexattr": (198, 15), "lsetxattr": (189, 6), "lstat": (6, None),
    "mq_open": (240, 180), "mq_unlink": (241, 181), "msgctl": (71, 187), "msgget": (68, 186),
    "msgrcv": (70, 188), "msgsnd": (69, 189), "newfstatat": (262, 79), "open": (2, None),
    "open_tree": (428, 428), "openat": (257, 56), "openat2": (437, 437),
    "perf_event_open": (298, 241),
    "pidfd_open": (434, 434), "prctl": (157, 167), "prlimit64": (302, 261), "readlink": (89, None),
    "readlinkat": (267, 78), "removexattr": (197, 14), "request_key": (249, 218),
    "rt_sigqueueinfo": (129, 138), "rt_tgsigqueueinfo": (297, 240),
    "sched_setaffinity": (203, 122), "sched_setattr": (314, 274), "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119), "seccomp": (317, 277), "semctl": (66, 191),
    "semget": (64, 190), "semop": (65, 193), "semtimedop": (220, 192), "sendmmsg": (307, 269),
    "sendmsg": (46, 211), "sendto": (44, 206), "setpriority": (141, 140), "setxattr": (188, 5),
    "shmat": (30, 196), "shmctl": (31, 195), "shmget": (29, 194), "socket": (41, 198),
    "socketpair": (53, 199), "stat": (4, None), "statx": (332, 291), "syslog": (103, 116),
    "tgkill": (234, 131), "tkill": (200, 130), "truncate": (76, 45), "unlink": (87, None),
    "unlinkat": (263, 35), "userfaultfd": (323, 282), "utime": (132, None),
    "utimensat": (280, 88), "utimes": (235, None),
}
# fmt: on
# Later calls are refused as unknown, since some change files: `fchmodat2`, `setxattrat`.
LAST_KNOWN_CALL = 450
# Each machine's place in `NUMBERS`, and its AUDIT_ARCH.
MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

REFUSED = {
    errno.ENETUNREACH: "connect listen",
    # Code that copies files expects this of some file systems, and goes on.
    errno.ENOTSUP: "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr "
    "getxattr lgetxattr listxattr llistxattr",
    # These go round the filter, or reach the user's keys, shared memory, queues and file names.
    errno.ENOSYS: "io_uring_setup openat2 open_tree bpf perf_event_open userfaultfd syslog "
    "add_key request_key keyctl shmget shmat shmctl semget semop semtimedop semctl "
    "msgget msgsnd msgrcv msgctl mq_open mq_unlink inotify_add_watch fanotify_init "
    "utime utimes futimesat",
}
# These take a process's id first, where 0 is the caller or its own group.
ON_A_PROCESS = (
    *("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "pidfd_open"),
    *("prlimit64", "sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler"),
)
ON_A_PATH = (
    *("stat", "lstat", "access", "faccessat", "faccessat2", "readlink", "readlinkat"),
    *("link", "linkat", "unlink", "unlinkat", "truncate", "utimensat"),
    *("chmod", "fchmod", "fchmodat", "chown", "lchown", "fchown", "fchownat"),
)

# Landlock's rights on files are the lowest bits, and this many of them in each version.
RIGHTS_BY_ABI = {1: 13, 2: 14, 3: 15, 4: 15, 5: 16, 6: 16}
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, TRUNCATE, IOCTL_DEV = 1, 2, 4, 8, 1 << 14, 1 << 15
SCOPES_ABI, SCOPE_SOCKETS_AND_SIGNALS = 6, 3

LOAD, AND, IF_EQUAL, IF_ABOVE, RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
ALLOW, SUPERVISE, FAIL, KILL = 0x7FFF0000, 0x7FC00000, 0x00050000, 0x80000000
NEW_LISTENER, ACCESS_MODE, AT_EMPTY_PATH, MSG_FASTOPEN = 8, 3, 0x1000, 0x20000000
AF_UNIX, AF_INET, AF_INET6, TCP, UDP = 1, 2, 10, 6, 17
SOCK_STREAM, SOCK_DGRAM, SOCK_SEQPACKET, SOCK_TYPE = 1, 2, 5, 0xF
TIOCSTI, TIOCLINUX, FIOSETOWN, SIOCSPGRP = 0x5412, 0x541C, 0x8901, 0x8902
F_SETOWN, F_SETOWN_EX = 8, 15
TERMINAL_IOCTLS, SOCKET_IOCTLS = 0x5400, 0x8900
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 1, 36, 38


def numbers(machine: str) -> dict[str, int]:
    """The number of each system call that the machine has."""
    if machine not in MACHINES or struct.calcsize("P") != 8:
        raise OSError(errno.ENOSYS, "it needs a 64-bit Python on x86_64 or aarch64")
    column = MACHINES[machine][0]
    return {name: number for name, row in NUMBERS.items() if (number := row[column]) is not None}


def call(name: str, *arguments: int | bytes | None) -> int:
    """Make a system call. Raises OSError."""
    padded = (*arguments, 0, 0, 0, 0, 0)[:5]
    words = (ctypes.c_long(one) if isinstance(one, int) else one for one in padded)
    result: int = libc.syscall(ctypes.c_long(numbers(os.uname().machine)[name]), *words)
    if result < 0:
        raise OSError(code := ctypes.get_errno(), f"{name}: {os.strerror(code)}")
    return result


def drop_privileges() -> None:
    """Give up root's capabilities, as in a container, and all means of gaining any."""
    call("prctl", PR_SET_NO_NEW_PRIVS, 1)
    call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))


def restrict_files(readable: list[str], writable: list[str], newest_abi: int) -> None:
    """Allow only these files and folders, by the rules of Landlock up to that version."""
    abi = min(call("landlock_create_ruleset", None, 0, 1), newest_abi, max(RIGHTS_BY_ABI))
    every = (1 << RIGHTS_BY_ABI[abi]) - 1
    scopes = SCOPE_SOCKETS_AND_SIGNALS if abi >= SCOPES_ABI else 0
    ruleset = call("landlock_create_ruleset", struct.pack("QQQ", every, 0, scopes), 24)
    for paths, rights in ((readable, EXECUTE | READ_FILE | READ_DIR), (writable, every)):
        for path in paths:
            on_a_file = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV
            allowed = rights if os.path.isdir(path) else rights & on_a_file
            handle = os.open(path, os.O_PATH)
            call("landlock_add_rule", ruleset, 1, struct.pack("=Qi", allowed, handle))
            os.close(handle)
    call("landlock_restrict_self", ruleset)
    os.close(ruleset)


def restrict_calls() -> int:
    """Install the filter, and return the descriptor on which the supervisor hears of calls."""
    code = seccomp_filter(os.uname().machine)
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))
    return call("seccomp", 1, NEW_LISTENER, program)


def seccomp_filter(machine: str) -> bytes:
    """The filter, as a classic BPF program."""
    known = numbers(machine)
    # A process can also make the calls of a 32-bit machine, which have other numbers.
    code = _step(LOAD, 4) + _step(IF_EQUAL, MACHINES[machine][1], 1, 0) + _return(KILL)
    code += _step(LOAD, 0) + _step(IF_ABOVE, LAST_KNOWN_CALL, 0, 1) + _return(FAIL | errno.ENOSYS)
    for name, rule in _rules().items():
        if name in known:
            code += _step(IF_EQUAL, known[name], 0, len(rule) // 8) + rule
    return code + _return(ALLOW)


def _rules() -> dict[str, bytes]:
    allow, supervise, denied = _return(ALLOW), _return(SUPERVISE), FAIL | errno.EPERM

    def opening(flags: int) -> bytes:
        # Landlock lets these through: emptying a file that is opened to read, before its third
        # version, and opening one for neither reading nor writing.
        empties = _when(flags, [os.O_TRUNC], denied, ACCESS_MODE | os.O_TRUNC)
        return empties + _when(flags, [ACCESS_MODE], denied, ACCESS_MODE) + supervise

    def sending(flags: int) -> bytes:  # TCP Fast Open connects without `connect`
        return _when(flags, [0], ALLOW, MSG_FASTOPEN) + _return(FAIL | errno.ENETUNREACH)

    return {
        **{name: _return(FAIL | code) for code, names in REFUSED.items() for name in names.split()},
        **dict.fromkeys(ON_A_PATH, supervise),
        **dict.fromkeys(ON_A_PROCESS, _when(0, [0], ALLOW) + supervise),
        "setpriority": _unless(0, [0], denied) + supervise,  # of one process, not of a whole user
        "ioprio_set": _unless(0, [1], denied) + supervise,
        "open": opening(1),
        "openat": opening(2),
        "newfstatat": _when(3, [0], SUPERVISE, AT_EMPTY_PATH) + allow,
        "statx": _when(2, [0], SUPERVISE, AT_EMPTY_PATH) + allow,
        # A stream reaches nothing without `connect` or `listen`. A datagram could.
        "socket": _unless(0, [AF_UNIX, AF_INET, AF_INET6], FAIL | errno.EAFNOSUPPORT)
        + _unless(2, [0, TCP, UDP], denied)
        + _when(1, [SOCK_STREAM], ALLOW, SOCK_TYPE)
        + _when(1, [SOCK_DGRAM], SUPERVISE, SOCK_TYPE)
        + _return(denied),
        "socketpair": _unless(0, [AF_UNIX], denied)
        + _unless(1, [SOCK_STREAM, SOCK_SEQPACKET], denied, SOCK_TYPE)
        + allow,
        "sendto": sending(3),
        "sendmsg": sending(2),
        "sendmmsg": sending(3),
        # The owner of a descriptor is sent signals. Other ioctls change a file's attributes.
        "fcntl": _when(1, [F_SETOWN, F_SETOWN_EX], denied) + allow,
        "ioctl": _when(1, [TIOCSTI, TIOCLINUX, FIOSETOWN, SIOCSPGRP], denied)
        + _unless(1, [TERMINAL_IOCTLS, SOCKET_IOCTLS], FAIL | errno.ENOTTY, 0xFF00)
        + allow,
        # A listener of its own would answer in the supervisor's place.
        "seccomp": _unless(1, [0], denied, NEW_LISTENER) + allow,
    }


def _when(argument: int, values: list[int], action: int, mask: int = 0xFFFFFFFF) -> bytes:
    """Take the action if the argument has one of the values, and else go on."""
    tests = (_step(IF_EQUAL, value, 0, 1) + _return(action) for value in values)
    return _load(argument, mask) + b"".join(tests)


def _unless(argument: int, values: list[int], action: int, mask: int = 0xFFFFFFFF) -> bytes:
    """Go on if the argument has one of the values, and else take the action."""
    tests = (_step(IF_EQUAL, value, len(values) - at, 0) for at, value in enumerate(values))
    return _load(argument, mask) + b"".join(tests) + _return(action)


def _load(argument: int, mask: int) -> bytes:
    """The low half of an argument, which is all that the kernel reads of an `int`."""
    return _step(LOAD, 16 + 8 * argument) + _step(AND, mask)


def _return(action: int) -> bytes:
    return _step(RETURN, action)


def _step(operation: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, value)
