"""The sandboxes that a system may have, each as the words to put before a command."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from reconcile.snapshot import Isolation

from ...environments.interpreters import own_interpreter

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
SETTINGS = (
    *("alternatives", "fonts", "group", "hosts", "ld.so.cache", "localtime", "mime.types"),
    *("nsswitch.conf", "os-release", "passwd", "protocols", "services"),
    *("ssl/certs", "pki/tls/certs"),
)
LINUX = (*SYSTEM, "/sys/devices/system/cpu", *(f"/etc/{name}" for name in SETTINGS))
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
# The parts of /proc that are about the machine, and not about the user's processes.
MACHINE = (
    *("cpuinfo", "filesystems", "loadavg", "meminfo", "stat", "uptime", "version", "vmstat"),
    *("sys/crypto", "sys/fs", "sys/kernel", "sys/vm"),
)
SMALL_TMPFS = ("--size", str(256 << 20))
NEWEST_LANDLOCK_ABI = 6
# Importing it by its full name would import the application too.
LAUNCH = "import sys; sys.path.append(sys.argv.pop(1)); from landlock.launcher import main; main()"

SANDBOX_EXEC = "/usr/bin/sandbox-exec"
# Not all of /System, under which the volume with the user's files is mounted.
MACOS = (
    *SYSTEM,
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes"),
    *("/Library/Apple", "/Library/Frameworks", "/Library/Developer/CommandLineTools"),
    *("/opt/homebrew/Cellar", "/opt/homebrew/opt", "/opt/homebrew/lib", "/opt/local/lib"),
    *("/var/db/dyld", "/var/db/oah", "/var/db/timezone", "/var/select"),
    *(f"/etc/{name}" for name in (*SETTINGS, "apache2/mime.types", "ssl")),
)
# Not every sysctl: `kern.procargs2` gives the environment variables of other processes.
SEATBELT_RULES = """\
(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax") (sysctl-name "kern.boottime") (sysctl-name "kern.hostname")
  (sysctl-name "kern.maxfilesperproc") (sysctl-name "kern.secure_kernel")
  (sysctl-name "kern.usrstack64") (sysctl-name "kern.version") (sysctl-name "vm.loadavg")
  (sysctl-name "sysctl.proc_cputype") (sysctl-name "sysctl.proc_translated"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow ipc-posix-sem)
(allow file-read* (literal "/"))
(allow file-read* file-write-data (subpath "/dev/fd"))
"""


class Access(NamedTuple):
    """What a sandboxed command can reach, beside the system's own files."""

    readable: Sequence[str]
    writable: Sequence[str]
    cwd: str


class Backend(NamedTuple):
    """One way to start a command in a sandbox."""

    isolation: Isolation
    wrapper: Callable[[Access], list[str]] | None
    """None if it is not installed."""


def backends() -> Iterator[Backend]:
    """The sandboxes to try on this system, the strongest first."""
    if sys.platform == "linux":
        if program := shutil.which("bwrap"):
            # `--size` came in 0.7, and a setuid bubblewrap refuses it.
            for size in (SMALL_TMPFS, ()):
                yield Backend("bubblewrap", partial(bubblewrap, program, size))
        else:
            yield Backend("bubblewrap", None)
        yield Backend("landlock", landlock)
    elif sys.platform == "darwin":
        yield Backend("sandbox-exec", sandbox_exec if os.path.exists(SANDBOX_EXEC) else None)


def bubblewrap(program: str, size: Sequence[str], access: Access) -> list[str]:
    """New namespaces, in which only the given files are mounted."""
    command = [program, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    command += ["--hostname", "localhost", "--proc", "/proc", "--dev", "/dev"]
    command += [*size, "--tmpfs", "/tmp"]
    for option, paths in (("--ro-bind", (*LINUX, *access.readable)), ("--bind", access.writable)):
        command += [word for path in _existing(paths) for word in (option, path, path)]
    return [*command, "--remount-ro", "/", "--chdir", access.cwd, "--"]


def landlock(access: Access, newest_abi: int = NEWEST_LANDLOCK_ABI) -> list[str]:
    """Our own launcher, which uses what the kernel has of Landlock up to that version."""
    command = [own_interpreter().path, "-I", "-S", "-c", LAUNCH, str(Path(__file__).parent)]
    command.append(str(newest_abi))
    readable = (*LINUX, *(f"/proc/{name}" for name in MACHINE), *access.readable)
    for option, paths in (("--read", readable), ("--write", (*DEVICES, *access.writable))):
        command += [word for path in _existing(paths) for word in (option, path)]
    return [*command, "--"]


def sandbox_exec(access: Access) -> list[str]:
    """A Seatbelt profile. Paths are given as parameters, so that none can be read as a rule."""
    readable = _existing((*MACOS, *access.readable))
    devices, writable = _existing(DEVICES), _existing(access.writable)
    # Rules are matched against real paths. The links and folders on the way must be looked at.
    named = [Path(path) for path in (*readable, *devices, *writable)]
    on_the_way = {
        str(step.parent.resolve() / step.name)
        for path in named
        for step in (path, *path.parents, *path.resolve().parents)
    }
    grants = (
        ("file-read-metadata", "literal", sorted(on_the_way)),
        ("file-read* file-map-executable", "subpath", map(os.path.realpath, readable)),
        ("file-read* file-write-data", "literal", devices),
        ("file-read* file-map-executable file-write*", "subpath", map(os.path.realpath, writable)),
    )
    profile = SEATBELT_RULES
    parameters: list[str] = []
    for operations, match, paths in grants:
        for path in paths:
            name = f"PATH_{len(parameters) // 2}"
            profile += f'(allow {operations} ({match} (param "{name}")))\n'
            parameters += ["-D", f"{name}={path}"]
    return [SANDBOX_EXEC, "-p", profile, *parameters, "--"]


def _existing(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if os.path.exists(path)]
