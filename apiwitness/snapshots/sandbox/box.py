"""Run other people's code in a restricted process.

The child always gets a cleared environment and a scratch home folder. In a real sandbox it also has
no network, and sees only the system, its interpreter, its environment and the folders it is given.
"""

import contextlib
import math
import os
import secrets
import select
import socket
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from reconcile.snapshot import Isolation, Record

from ...environments.interpreters import Interpreter, python_in
from ...support import processes
from ...support.files import remove
from ...support.redaction import scrub
from .backends import Access, Backend, backends

NO_SANDBOX = Backend("process", None)
SELF_TEST_SECONDS = 30
LONGEST_REASON = 300
# Windows tells of itself only through these, as for `platform.machine()` and `shutil.which`.
WINDOWS = (
    *("COMSPEC", "NUMBER_OF_PROCESSORS", "OS", "PATHEXT", "PROCESSOR_ARCHITECTURE"),
    *("PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)", "SYSTEMDRIVE", "SYSTEMROOT", "WINDIR"),
)
# It tries to read a file, to write to it and to reach a listener, all of which are ours.
SELF_TEST = """
import _socket, sys
path, family, address = sys.argv[1], int(sys.argv[2]), eval(sys.argv[3])
open("own", "w").close()
for attempt in (
    lambda: print(open(path).read()),
    lambda: open(path, "a").write("changed"),
    lambda: _socket.socket(family).connect(address),
):
    try:
        attempt()
    except OSError:
        pass
print("finished")
"""

# What the self-tests found, by the interpreter and the PATH on which sandboxes were looked for.
_tested: dict[tuple[str, str | None], tuple[Backend, str]] = {}


class Box:
    """The strongest sandbox that works here, around one virtual environment."""

    def __init__(
        self,
        environment: Path,
        interpreter: Interpreter,
        scratch: Path,
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
    ) -> None:
        """The child can write to `scratch`, which holds its home, and to `writable`.

        No folder may lie inside a writable one, where one run could leave a link for the next.
        """
        self.python = python_in(environment)
        self.scratch = scratch
        self._home = scratch / "home"
        self._prefixes = _names_of(interpreter.prefix, self.python)
        self._environment = environment
        self._readable = readable
        self._writable = writable
        key = interpreter.path, os.environ.get("PATH")
        self._backend, reason = _tested.get(key) or self._choose_backend()
        if self.is_real:  # a failure may be this environment's, or a busy moment's
            _tested[key] = self._backend, reason
        self.no_sandbox = reason
        """Why there is no real sandbox; empty if there is one."""

    @property
    def isolation(self) -> Isolation:
        """Which sandbox is in use, or `process` if none is."""
        return self._backend.isolation

    @property
    def is_real(self) -> bool:
        """Whether a self-test has shown that it hides the user's files and the network."""
        return self._backend is not NO_SANDBOX

    @property
    def places(self) -> dict[str, str]:
        """This run's folders, and what stands for each in a stored message."""
        return {
            **{prefix: "<python>" for prefix in self._prefixes if prefix not in ("/", "/usr")},
            **dict.fromkeys(map(str, self._readable), "<apiwitness>"),
            str(self._environment): "<environment>",
            str(self._home): "~",
            str(self.scratch): "<scratch>",
        }

    def run(
        self,
        command: Sequence[str],
        seconds: float,
        is_stuck: Callable[[], bool] = lambda: False,
        pass_fds: Sequence[int] = (),
        cwd: Path | None = None,
        variables: Mapping[str, str] = {},
        most: float = math.inf,
    ) -> processes.Finished:
        """Run a command with an empty home folder, which is also where it starts by default.

        `variables` are set inside the sandbox: one such as LD_PRELOAD must not reach the program
        that makes it. The command is stopped once it has printed `most` bytes.
        """
        remove(self._home)  # so that no run depends on what an earlier one left
        (self._home / "tmp").mkdir(parents=True, exist_ok=True)
        access = Access(
            [*sorted(self._prefixes - {"/"}), *map(str, (self._environment, *self._readable))],
            [*map(str, (self.scratch, *self._writable))],
            str(cwd or self._home),
        )
        wrapper = self._backend.wrapper(access) if self._backend.wrapper else []
        setting = ["env", *map("=".join, variables.items())] if variables else []
        try:
            return processes.run(
                [*wrapper, *setting, *command],
                seconds=seconds,
                cwd=cwd or self._home,
                env=self._variables(),
                is_stuck=is_stuck,
                pass_fds=pass_fds,
                most=most,
            )
        finally:
            if not wrapper:
                processes.end_marked(f"HOME={self._home}")

    def _variables(self) -> dict[str, str]:
        home, temporary = str(self._home), str(self._home / "tmp")
        variables = {
            "PATH": os.pathsep.join([str(self.python.parent), os.defpath]),
            "HOME": home,
            "TMPDIR": temporary,
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "PYTHONHASHSEED": "0",
            "PYTHONUTF8": "1",
            "PYTHONNOUSERSITE": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
            # Numerical libraries reserve memory for each core as they load.
            "OPENBLAS_NUM_THREADS": "1",
            "OMP_NUM_THREADS": "1",
        }
        if sys.platform == "win32":
            variables.update(dict.fromkeys(("USERPROFILE", "APPDATA", "LOCALAPPDATA"), home))
            system = os.environ["SYSTEMROOT"]
            variables.update(TEMP=temporary, TMP=temporary, USERNAME="user")
            variables.update({name: os.environ[name] for name in WINDOWS if name in os.environ})
            variables["PATH"] = f"{self.python.parent};{system}\\System32;{system}"
        # Some builds of Python find their own shared library only through this. Ours may
        # be one, and it starts Landlock.
        if "LD_LIBRARY_PATH" in os.environ:
            variables["LD_LIBRARY_PATH"] = os.pathsep.join(
                f"{prefix}/lib" for prefix in (*sorted(self._prefixes), sys.base_prefix)
            )
        return variables

    def _choose_backend(self) -> tuple[Backend, str]:
        """The first sandbox that passes the self-test, or else none and why."""
        failures: dict[str, str] = {}
        for self._backend in backends():
            failure = self._self_test() if self._backend.wrapper else "was not installed"
            if not failure:
                return self._backend, ""
            failures[self._backend.isolation] = failure
        reason = "; ".join(f"{name} {failure}" for name, failure in failures.items())
        return NO_SANDBOX, reason or "the system was neither Linux nor macOS"

    def _self_test(self) -> str:
        """What is wrong with the sandbox in use; empty if nothing is."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        secret = secrets.token_hex(8)
        with tempfile.TemporaryDirectory(dir=self.scratch.parent) as folder, _listener() as server:
            (file := Path(folder, "private")).write_text(secret)
            arguments = [str(file), str(server.family.value), repr(server.getsockname())]
            try:
                command = [str(self.python), "-I", "-S", "-c", SELF_TEST, *arguments]
                trial = self.run(command, SELF_TEST_SECONDS)
            except OSError as error:
                return f"failed: {error.strerror}"
            if secret in trial.output or file.read_text() != secret:
                return "did not hide the user's files"
            if select.select([server], [], [], 0)[0]:
                return "did not hide the network"
        if trial.timed_out:
            return f"did not start within {SELF_TEST_SECONDS} s"
        if not trial.code and "finished" in trial.output.split():
            return ""
        said = " ".join(scrub(trial.output, {**self.places, str(Path.home()): "~"}).split())
        return f"failed: {said[:LONGEST_REASON] or f'exit code {trial.code}'}"


def sandbox_notes(records: Iterable[Record]) -> list[str]:
    """What an answer must say if it rests on releases that ran outside a real sandbox."""
    releases: dict[str, dict[str, None]] = {}
    for record in records:
        if record.provenance.isolation == "process":
            why = record.provenance.no_sandbox
            releases.setdefault(why, {})[f"{record.name} {record.version}"] = None
    return [no_sandbox_note(", ".join(names), why) for why, names in releases.items()]


def no_sandbox_note(releases: str, why: str = "") -> str:
    """The snapshot may be from another machine, so this does not say "here"."""
    where = f" Where it ran, {why.rstrip('.')}." if why else ""
    return f"The code of {releases} ran with the user's rights, not in a sandbox.{where}"


def _listener() -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", 0))
    except OSError:
        if sys.platform != "linux":
            raise
    # There is no loopback. An abstract socket is part of the machine's network too.
    return socket.create_server(f"\0apiwitness-{secrets.token_hex(8)}", family=socket.AF_UNIX)


def _names_of(prefix: str, python: Path) -> set[str]:
    """Each path by which an environment reaches its Python's installation.

    uv goes through a link named for the minor version, so that the environment follows upgrades.
    """
    real = os.path.realpath(prefix)
    names = {prefix, real}
    with contextlib.suppress(OSError):
        folders = (python.parent / python.readlink()).parents
        names.update(str(folder) for folder in folders if os.path.realpath(folder) == real)
    return names
