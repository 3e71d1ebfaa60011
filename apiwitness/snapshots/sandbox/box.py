"""Run a release's code in a restricted process.

The child always gets a cleared environment and a scratch home and working folder. Under
bubblewrap it also has no network, and sees only the system, its interpreter and its environment.
"""

import contextlib
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from reconcile.snapshot import Isolation

from ...environments.interpreters import Interpreter, python_in
from ...support import processes
from ...support.files import remove
from ...support.redaction import scrub

SYSTEM = (
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/sys/devices/system/cpu",
)
SYSTEM_SETTINGS = (
    *("alternatives", "fonts", "group", "hosts", "ld.so.cache", "localtime", "mime.types"),
    *(
        "nsswitch.conf",
        "os-release",
        "passwd",
        "protocols",
        "services",
        "ssl/certs",
        "pki/tls/certs",
    ),
)
SMALL_TMPFS = ("--size", str(256 << 20))
TRIAL_SECONDS = 30
LONGEST_REASON = 300


class Box:
    """The sandbox around one virtual environment."""

    def __init__(
        self, environment: Path, interpreter: Interpreter, scratch: Path, readable: Sequence[Path]
    ) -> None:
        """`scratch` is the one folder that the child can write to."""
        self.python = python_in(environment)
        self.scratch = scratch
        self._home = scratch / "home"
        self._prefixes = _names_of(interpreter.prefix, self.python)
        self._environment = environment
        self._wrapper: list[str] = []
        self._readable = readable
        self.no_sandbox = self._wrap([environment, *readable])
        """Why bubblewrap is not used; empty if it is."""

    @property
    def isolation(self) -> Isolation:
        """Which of the two levels of protection is in use."""
        return "bubblewrap" if self._wrapper else "process"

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
    ) -> processes.Finished:
        """Run a command in the sandbox, with an empty home folder."""
        remove(self._home)  # so that no run depends on what an earlier one left
        (self._home / "tmp").mkdir(parents=True, exist_ok=True)
        try:
            return processes.run(
                [*self._wrapper, *command],
                seconds=seconds,
                cwd=self._home,
                env=self._variables(),
                is_stuck=is_stuck,
                pass_fds=pass_fds,
            )
        finally:
            if not self._wrapper:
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
            variables.update(TEMP=temporary, TMP=temporary, SYSTEMROOT=system)
            variables["PATH"] = f"{self.python.parent};{system}\\System32;{system}"
        # Some builds of Python find their own shared library only through this.
        if "LD_LIBRARY_PATH" in os.environ:
            variables["LD_LIBRARY_PATH"] = os.pathsep.join(
                f"{prefix}/lib" for prefix in sorted(self._prefixes)
            )
        return variables

    def _wrap(self, readable: Sequence[Path]) -> str:
        """Use bubblewrap if Python starts in it, and else say why not."""
        program = shutil.which("bwrap")
        if program is None:
            return "bubblewrap was not installed" if sys.platform == "linux" else "it was not Linux"
        # `--size` came in 0.7, and a setuid bubblewrap refuses it.
        for size in (SMALL_TMPFS, ()):
            self._wrapper = self._bubblewrap(program, size, readable)
            try:
                trial = self.run([str(self.python), "-I", "-S", "-c", ""], TRIAL_SECONDS)
            except OSError as error:
                trial = processes.Finished(1, f"{program}: {error.strerror}", timed_out=False)
            if not trial.code:
                return ""
            if "--size" not in trial.output:
                break
        self._wrapper = []
        if trial.timed_out:
            return f"bubblewrap did not start within {TRIAL_SECONDS} s"
        said = " ".join(scrub(trial.output, {**self.places, str(Path.home()): "~"}).split())
        return f"bubblewrap failed: {said[:LONGEST_REASON] or f'exit code {trial.code}'}"

    def _bubblewrap(self, program: str, size: Sequence[str], readable: Sequence[Path]) -> list[str]:
        command = [program, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
        command += ["--hostname", "localhost", "--proc", "/proc", "--dev", "/dev"]
        command += [*size, "--tmpfs", "/tmp"]
        settings = (f"/etc/{name}" for name in SYSTEM_SETTINGS)
        for path in (*SYSTEM, *settings, *sorted(self._prefixes - {"/"}), *map(str, readable)):
            if os.path.exists(path):  # the oldest bubblewraps have no --ro-bind-try
                command += ["--ro-bind", path, path]
        scratch = str(self.scratch)
        return [
            *command,
            "--bind",
            scratch,
            scratch,
            "--remount-ro",
            "/",
            "--chdir",
            str(self._home),
            "--",
        ]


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
