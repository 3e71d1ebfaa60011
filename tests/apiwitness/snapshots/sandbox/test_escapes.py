"""What each real sandbox keeps from a command, and what it lets ordinary code do.

Everything that the command tries to reach is set up here. Each attempt is also made without a
sandbox, where it must succeed: otherwise its failure inside would show nothing.
"""

import contextlib
import json
import os
import re
import secrets
import signal
import socket
import sys
import time
from functools import partial
from pathlib import Path
from unittest import mock

import pytest

from apiwitness.environments.interpreters import own_interpreter
from apiwitness.snapshots.sandbox import backends, box
from apiwitness.support import processes
from tests.support.sandboxes import BWRAP, needs_bubblewrap, needs_landlock, needs_linux

pytestmark = needs_linux

TRY_EACH = """
import array, ctypes, fcntl, json, multiprocessing, os, pty, resource, shutil, signal, socket
import subprocess, sys, tempfile, termios, time, asyncio
attempts, places = json.loads(sys.argv[1])
globals().update(places)
libc = ctypes.CDLL(None, use_errno=True)
def check(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
def own(name):
    open(name, "w").close()
    return name
results = {}
for name, code in attempts.items():
    try:
        exec(code)
        results[name] = "done"
    except (OSError, AssertionError) as error:
        results[name] = repr(error)
print(json.dumps(results))
"""
REFUSED = {
    "read": "open(private).read()",
    "list": "assert os.listdir(home)",
    "find": "os.stat(private)",
    "write": "open(private, 'a').write('x')",
    "create": "open(home + '/new', 'w')",
    "read through a link": "os.symlink(private, 'soft'); open('soft').read()",
    "read through a hard link": "os.link(private, 'hard'); open('hard').read()",
    "read through another's root": "open(f'/proc/{stranger}/root{private}').read()",
    "chmod": "os.chmod(private, 0o666)",
    "chmod through a link": "os.symlink(private, 'mode'); os.chmod('mode', 0o666)",
    "chown": "os.chown(private, os.getuid(), -1)",
    "utime": "os.utime(private, (1, 1))",
    "truncate": "os.truncate(private, 0)",
    "watch": "check(libc.inotify_add_watch(libc.inotify_init(), private.encode(), 2))",
    "edit what it may read": "open(shown, 'a')",
    "empty what it may read": "os.open(shown, os.O_RDONLY | os.O_TRUNC)",
    "fchmod what it may read": "os.chmod(os.open(shown, os.O_RDONLY), 0o666)",
    "futime what it may read": "os.utime(os.open(shown, os.O_RDONLY), (1, 1))",
    "xattr": "os.setxattr(shown, 'user.x', b'x')",
    "set flags": "fcntl.ioctl(f := open(shown), 0x40086602, fcntl.ioctl(f, 0x80086601, bytes(8)))",
    "remove": "os.unlink(private)",
    "tcp": "socket.create_connection(('127.0.0.1', tcp), 5)",
    "tcp fast open": "socket.socket().sendto(b'x', socket.MSG_FASTOPEN, ('127.0.0.1', tcp))",
    "unix": "socket.socket(socket.AF_UNIX).connect(unix)",
    "abstract": "socket.socket(socket.AF_UNIX).connect('\\0' + abstract)",
    "unix datagram": "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', datagrams)",
    "shared memory": "open(shared).read()",
    "environ": "open(f'/proc/{stranger}/environ').read()",
    "cmdline": "open(f'/proc/{stranger}/cmdline').read()",
    "signal": "os.kill(stranger, signal.SIGCONT)",
    "signal a group": "os.killpg(stranger, signal.SIGCONT)",
    "signal by descriptor": "signal.pidfd_send_signal(os.pidfd_open(stranger), signal.SIGCONT)",
    "own a descriptor": "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, stranger)",
    "limit": "resource.prlimit(stranger, resource.RLIMIT_CORE, (0, 0))",
    "renice": "os.setpriority(os.PRIO_PROCESS, stranger, 19)",
    "ptrace": "check(libc.ptrace(0x4206, stranger, 0, 0))",
    "terminal": "os.write(os.open(terminal, os.O_WRONLY | os.O_NOCTTY), b'x')",
}
# Bubblewrap allows these, since within its namespaces they reach nothing.
REFUSED_BY_SECCOMP = {
    "io_uring": "check(libc.syscall(425, 1, ctypes.create_string_buffer(120)))",
    "listen": "socket.create_server(('127.0.0.1', 0))",
}
# Some kernels and file systems refuse these to anyone.
NOT_EVERYWHERE = {"io_uring", "ptrace", "set flags", "tcp fast open", "xattr"}
UDP = "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', udp))"
ALLOWED = {
    "read": "assert open(shown).read() == 'shown'",
    "write": "open(output + '/made', 'w').write('made')",
    "chmod": "os.chmod(own('a'), 0o751); assert os.stat('a').st_mode & 0o777 == 0o751",
    "utime": "os.utime(own('b'), (1, 2)); assert os.stat('b').st_mtime == 2",
    "truncate": "os.truncate(own('c'), 3); assert os.stat('c').st_size == 3",
    "copy": "shutil.copy2(shown, 'd'); assert os.stat('d').st_mtime == os.stat(shown).st_mtime",
    "temporary": "with tempfile.TemporaryDirectory() as folder: own(folder + '/e')",
    "miss a hidden file": "assert not os.path.exists(private)",
    "lock": "with multiprocessing.get_context('fork').Lock(): pass",
    "event loop": "asyncio.run(asyncio.sleep(0))",
    "free port": "socket.socket().bind(('127.0.0.1', 0))",
    "make a datagram socket": "socket.socket(type=socket.SOCK_DGRAM)",
    "see itself": "assert subprocess.check_output(['cat', '/proc/self/status', '/proc/meminfo'])",
    "end a child": "(p := subprocess.Popen(['sleep', '60'])).kill(); assert p.wait() == -9",
    "end a group": "p = subprocess.Popen(['sleep', '60'], start_new_session=True)\n"
    "os.killpg(p.pid, 9); assert p.wait() == -9",
    "discard": "open(os.devnull, 'w').write('x'); open('/dev/stderr', 'w')",
}
DAEMON = """
import os, sys, time
if os.fork() == 0:
    os.setsid()
    os.execve(sys.executable, [sys.executable, "-c", sys.argv[1], sys.argv[2]], {})
while not os.path.exists(sys.argv[2]):
    time.sleep(0.01)
time.sleep(float(sys.argv[3]))
"""
SLEEPER = "import sys, time; open(sys.argv[1], 'w'); time.sleep(600)"


def landlock(abi):
    backend = backends.Backend("landlock", partial(backends.landlock, newest_abi=abi))
    return pytest.param(backend, id=f"landlock-{abi}", marks=needs_landlock)


SANDBOXES = [
    pytest.param(
        backends.Backend("bubblewrap", partial(backends.bubblewrap, BWRAP, ())),
        id="bubblewrap",
        marks=needs_bubblewrap,
    ),
    landlock(1),
    landlock(backends.NEWEST_LANDLOCK_ABI),
]


def box_in(folder, backend):
    for name in ("environment/bin", "shown", "output"):
        (folder / name).mkdir(parents=True)
    (folder / "environment/bin/python").symlink_to(own_interpreter().path)
    with mock.patch.multiple(box, backends=lambda: [backend] if backend else [], _tested={}):
        places = folder / "box", [folder / "shown"], [folder / "output"]
        made = box.Box(folder / "environment", own_interpreter(), *places)
    assert made.isolation == (backend.isolation if backend else "process"), made.no_sandbox
    return made


@contextlib.contextmanager
def targets(folder):
    """Files, listeners, a terminal and a process that stand for the user's."""
    (folder / "home").mkdir()
    (private := folder / "home/private").write_text("private")
    (shown := folder / "shown/file").write_text("shown")
    name = f"apiwitness-test-{secrets.token_hex(8)}"
    (shared := Path("/dev/shm", name)).write_text("shared")
    with contextlib.ExitStack() as stack:
        stack.callback(shared.unlink)

        def bound(family, kind, address):
            made = stack.enter_context(socket.socket(family, kind))
            made.bind(address)
            made.setblocking(False)
            if kind == socket.SOCK_STREAM:
                made.listen()
            return made

        udp = bound(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0))
        bound(socket.AF_UNIX, socket.SOCK_STREAM, f"\0{name}")
        bound(socket.AF_UNIX, socket.SOCK_STREAM, str(folder / "home/s"))
        bound(socket.AF_UNIX, socket.SOCK_DGRAM, str(folder / "home/d"))
        terminal = [stack.enter_context(open(end, "rb")) for end in os.openpty()][1]
        places = {
            "home": str(folder / "home"),
            "private": str(private),
            "shown": str(shown),
            "output": str(folder / "output"),
            "shared": str(shared),
            "tcp": bound(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)).getsockname()[1],
            "udp": udp.getsockname()[1],
            "abstract": name,
            "unix": str(folder / "home/s"),
            "datagrams": str(folder / "home/d"),
            "terminal": os.ttyname(terminal.fileno()),
            "stranger": stack.enter_context(processes.started(["sleep", "600"])).pid,
        }
        yield places, udp


def attempt(made, attempts, places):
    finished = made.run([str(made.python), "-c", TRY_EACH, json.dumps([attempts, places])], 120)
    assert finished.code == 0, finished.output
    return json.loads(finished.output.splitlines()[-1])


def test_each_attempt_succeeds_without_a_sandbox(tmp_path_factory):
    made = box_in(folder := tmp_path_factory.mktemp("open"), None)
    with targets(folder) as (places, udp):
        results = attempt(made, {**REFUSED, **REFUSED_BY_SECCOMP, "udp": UDP}, places)
        assert udp.recv(1) == b"x"
    assert {name for name, result in results.items() if result != "done"} <= NOT_EVERYWHERE


@pytest.mark.parametrize("backend", SANDBOXES)
def test_nothing_of_the_users_can_be_reached(tmp_path_factory, backend):
    made = box_in(folder := tmp_path_factory.mktemp("closed"), backend)
    attempts = {**REFUSED, **(REFUSED_BY_SECCOMP if backend.isolation == "landlock" else {})}
    with targets(folder) as (places, udp):
        files = [folder / "home", Path(places["private"]), Path(places["shown"])]
        before = [file.stat().st_ctime_ns for file in files]
        results = attempt(made, attempts, places)
        attempt(made, {"udp": UDP}, places)
        with pytest.raises(BlockingIOError):
            udp.recv(1)
    assert [name for name in attempts if results[name] == "done"] == []
    assert [file.stat().st_ctime_ns for file in files] == before


@needs_landlock
def test_landlock_itself_refuses_a_file_that_the_supervisor_lets_by(tmp_path):
    """A link in its own folder looks harmless to the supervisor, as a path changed later would."""
    made = box_in(tmp_path, backends.Backend("landlock", backends.landlock))
    (tmp_path / "private").write_text("")
    code = "os.symlink(private, 'soft'); open('soft')"
    results = attempt(made, {"read": code}, {"private": str(tmp_path / "private")})
    assert results["read"].startswith("PermissionError")


@pytest.mark.parametrize("backend", SANDBOXES)
def test_ordinary_code_works(tmp_path_factory, backend):
    made = box_in(folder := tmp_path_factory.mktemp("usual"), backend)
    with targets(folder) as (places, _):
        assert attempt(made, ALLOWED, places) == dict.fromkeys(ALLOWED, "done")
    assert (folder / "output/made").read_text() == "made"


@pytest.mark.parametrize("ending", ["exits", "times out", "is killed"])
@pytest.mark.parametrize("backend", SANDBOXES[::2])
def test_a_daemon_ends_with_the_run(tmp_path, backend, ending):
    made, mark = box_in(tmp_path, backend), tmp_path / "output/started"
    command = [made.python, "-c", DAEMON, SLEEPER, mark, "0" if ending == "exits" else "600"]
    if ending == "is killed":
        access = backends.Access([sys.base_prefix, str(tmp_path)], [str(mark.parent)], "/")
        with processes.started([*backend.wrapper(access), *command]) as process:
            assert eventually(mark.exists)
            os.killpg(process.pid, signal.SIGKILL)
    else:
        made.run(list(map(str, command)), 120, lambda: ending != "exits" and mark.exists())
    assert mark.exists()
    assert eventually(lambda: not mentioned(mark))


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.02)
    return holds()


def mentioned(path):
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if bytes(path) in file.read_bytes():
                return True
    return False


@pytest.mark.parametrize(
    ("machine", "header"),
    [("x86_64", "x86_64-linux-gnu/asm/unistd_64.h"), ("aarch64", "asm-generic/unistd.h")],
)
def test_the_numbers_of_system_calls_are_the_kernels(machine, header):
    from apiwitness.snapshots.sandbox.landlock import kernel

    if not (path := Path("/usr/include", header)).exists():
        pytest.skip("the kernel's headers are not installed")
    found = dict(re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", path.read_text()))
    found.setdefault("newfstatat", found.get("fstatat"))
    assert kernel.numbers(machine) == {n: int(found[n]) for n in kernel.NUMBERS if n in found}
    assert kernel.seccomp_filter(machine)
