"""Run a release's code where it can do no harm.

The child always gets a cleared environment and a scratch home and working folder. Under
bubblewrap it also has no network, and sees only the system, its interpreter and its environment.
"""

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from reconcile.snapshot import Isolation

from ..environments import Interpreter, python_in
from ..support import processes
from ..support.files import remove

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
SMALL_TMPFS = str(256 << 20)


class Box:
    """The sandbox around one virtual environment."""

    def __init__(
        self, environment: Path, interpreter: Interpreter, scratch: Path, readable: Sequence[Path]
    ) -> None:
        """`scratch` is the one folder that the child can write to."""
        self.python = python_in(environment)
        self.scratch = scratch
        self._home = scratch / "home"
        self._prefixes = {interpreter.prefix, os.path.realpath(interpreter.prefix)}
        self._environment = environment
        self._wrapper = self._bubblewrap([environment, *readable])
        if self._wrapper and self.run([str(self.python), "-I", "-S", "-c", ""], seconds=30).code:
            self._wrapper = []  # installed, but not permitted here

    @property
    def isolation(self) -> Isolation:
        return "bubblewrap" if self._wrapper else "process"

    @property
    def places(self) -> dict[str, str]:
        """This run's folders, and what stands for each in a stored message."""
        return {
            **{prefix: "<python>" for prefix in self._prefixes if prefix not in ("/", "/usr")},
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
            variables.update(TEMP=temporary, TMP=temporary, SYSTEMROOT=os.environ["SYSTEMROOT"])
        # Some builds of Python find their own shared library only through this.
        if "LD_LIBRARY_PATH" in os.environ:
            variables["LD_LIBRARY_PATH"] = os.pathsep.join(
                f"{prefix}/lib" for prefix in sorted(self._prefixes)
            )
        return variables

    def _bubblewrap(self, readable: Sequence[Path]) -> list[str]:
        program = shutil.which("bwrap")
        if program is None:
            return []
        command = [program, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
        command += ["--hostname", "localhost", "--proc", "/proc", "--dev", "/dev"]
        command += ["--size", SMALL_TMPFS, "--tmpfs", "/tmp"]
        settings = (f"/etc/{name}" for name in SYSTEM_SETTINGS)
        for path in (*SYSTEM, *settings, *sorted(self._prefixes - {"/"}), *map(str, readable)):
            command += ["--ro-bind-try", path, path]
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
