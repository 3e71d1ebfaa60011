"""Start a command in a copy of the project: with the user's rights, or in a sandbox."""

import contextlib
import os
import shutil
import sys
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..environments.copies import Copy
from ..environments.distribution import site_packages
from ..environments.interpreters import Interpreter
from ..environments.project import UserProject
from ..environments.uv import uv_program
from ..environments.virtual import Environment
from ..snapshots.sandbox.box import Box
from ..snapshots.sandbox.bytecode import bytecode_folder, compiler_command
from ..support import processes
from ..support.errors import InputError
from ..support.own_code import OWN_PACKAGES
from ..support.shells import SHELL

VARIABLE = "APIWITNESS_RESULTS"
BYTECODE = "APIWITNESS_BYTECODE"
# Unlike that one, this reaches the processes that tests start.
WARNINGS = "APIWITNESS_WARNINGS"
PRIVATE_NAME = "_apiwitness_reporting"
# A .pth file, unlike PYTHONPATH or sitecustomize, outlasts wrappers and shadows nothing.
START_UP = f"""\
import os; {BYTECODE!r} in os.environ and exec("import {PRIVATE_NAME}.compiled as c; c.use_cache()")
import os; {WARNINGS!r} in os.environ and __import__({PRIVATE_NAME!r}).start()
"""
MISSED, LARGEST_MISSED = "missed-sources", 256 << 20
LARGEST_OUTPUT = 1 << 30
SYSTEM_PROGRAMS = ("/usr/local/bin", "/usr/bin", "/bin")


class NoSandbox(Exception):
    """Code that is not trusted cannot run here. The message says why each sandbox failed."""


@dataclass(frozen=True)
class Launch:
    """One start of a command."""

    line: str
    project: UserProject
    interpreter: Interpreter
    environment: Environment
    copy: Copy
    scratch: Path
    """It holds the copy and the results. A sandboxed command can write nowhere else."""
    more_variables: dict[str, str] = field(default_factory=dict)

    @property
    def results(self) -> Path:
        """The folder through which we and the command's processes talk."""
        return self.scratch / "results"

    def trusted(self, seconds: float) -> processes.Finished:
        """Run it with the user's variables. Their PYTHONPATH could hold another release."""
        variables = self.copy.variables(os.environ)
        for name in ("PYTHONHOME", "CONDA_PREFIX"):
            variables.pop(name, None)
        variables |= self._variables(variables["PATH"])
        _refuse_outside_tool(self.line, variables["PATH"], self.environment)
        try:
            with self._prepared() as invocation:
                return processes.run(
                    invocation,
                    seconds=seconds,
                    cwd=self.copy.path,
                    env=variables,
                    most=LARGEST_OUTPUT,
                )
        finally:
            processes.end_marked(f"APIWITNESS_COPY={self.copy.path}")

    def sandboxed(self, seconds: float) -> processes.Finished:
        """Run it without the network, or the user's files and variables. Raises `NoSandbox`."""
        uv, programs = Path(uv_program()), self.scratch / "programs"
        readable = [self._bytecode, uv, *self.copy.borrowed]
        box = Box(self.environment.location, self.interpreter, self.scratch, readable)
        if not box.is_real:
            raise NoSandbox(box.no_sandbox)
        programs.mkdir()
        (programs / "uv").symlink_to(uv)
        variables = self._variables(os.pathsep.join([str(programs), *SYSTEM_PROGRAMS]))
        variables |= {"PYTHONDONTWRITEBYTECODE": "", "UV_OFFLINE": "1"}
        with self._prepared() as invocation:
            assert isinstance(invocation, list)  # no sandbox is real on Windows
            finished = box.run(
                invocation, seconds, cwd=self.copy.path, variables=variables, most=LARGEST_OUTPUT
            )
        remove_special_files(self.results)
        return finished

    def found_no_program(self, code: int) -> bool:
        """Whether the exit code says that a program is missing."""
        path = os.pathsep.join([str(self.environment.python.parent), *os.get_exec_path()])
        return SHELL.found_no_program(self.line, code, path)

    @property
    def _bytecode(self) -> Path:
        return bytecode_folder(self.project.settings.cache)

    def _variables(self, path: str) -> dict[str, str]:
        location, copy = str(self.environment.location), self.copy.path
        # A project that is no package is made importable where it lies.
        importable = [] if self.project.wheel else [copy, copy / "src"]
        return {
            "PATH": os.pathsep.join([str(self.environment.python.parent), path]),
            "PYTHONPATH": os.pathsep.join(map(str, importable)),
            "VIRTUAL_ENV": location,
            # So that `uv run` uses this environment as it is.
            "UV_PROJECT_ENVIRONMENT": location,
            "UV_NO_SYNC": "1",
            # Marks its processes, and no others that use the environment.
            "APIWITNESS_COPY": str(copy),
            BYTECODE: f"{self._bytecode}\n{self.results / MISSED}",
            VARIABLE: str(self.results),
            WARNINGS: str(self.results),
            **self.more_variables,
        }

    @contextlib.contextmanager
    def _prepared(self) -> Iterator[list[str] | str]:
        _install_reporting(self.environment)
        (self.results / "installed").write_text(_modules_in(self.project.wheel), encoding="utf-8")
        site = site_packages(self.environment.location)[0]
        drafts = {site / name: content for name, content in self.project.installed_drafts.items()}
        with _holding({**dict(_redirected_editables(self.environment, self.copy)), **drafts}):
            yield SHELL.invocation(self.copy.redirect(self.line))

    def keep_bytecode(self, seconds: float) -> None:
        """Compile, outside the sandbox, the sources that its processes missed in the cache."""
        missed = self.results / MISSED
        if (
            sys.platform == "win32"
            or not missed.is_file()
            or missed.stat().st_size > LARGEST_MISSED
        ):
            return
        command = compiler_command(
            self.interpreter, self.project.settings.cache, self.scratch.parent
        )
        processes.answer_of(command, missed.read_bytes(), seconds)


def remove_special_files(folder: Path) -> None:
    """A sandboxed process could leave a link to a file of the user's, or a pipe that never ends."""
    if folder.is_symlink() or not folder.is_dir():
        folder.unlink(missing_ok=True)
        folder.mkdir()
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files)):
            if path.is_symlink() or not (path.is_dir() or path.is_file()):
                path.unlink()


def _modules_in(wheel: Path | None) -> str:
    """The project's own files among those in site-packages, one to a line."""
    if wheel is None:
        return ""
    with zipfile.ZipFile(wheel) as archive:
        return "\n".join(name for name in archive.namelist() if name.endswith(".py"))


def _install_reporting(environment: Environment) -> None:
    site = site_packages(environment.location)[0]
    start_up = site / f"{PRIVATE_NAME}.pth"
    if not start_up.exists():
        source, ignored = OWN_PACKAGES / "introspect/reporting", shutil.ignore_patterns("*.pyc")
        shutil.copytree(source, site / PRIVATE_NAME, ignore=ignored, dirs_exist_ok=True)
        others = shutil.ignore_patterns("__pycache__", source.name)
        witness = site / PRIVATE_NAME / "witness"
        shutil.copytree(source.parent, witness, ignore=others, dirs_exist_ok=True)
        start_up.write_text(START_UP, encoding="ascii")


def _redirected_editables(environment: Environment, copy: Copy) -> Iterator[tuple[Path, bytes]]:
    """What makes editable installs that lead into the project lead into the copy."""
    for site in site_packages(environment.location):
        for path in (*site.glob("*.pth"), *site.glob("_*editable*.py")):
            yield path, os.fsencode(copy.redirect(os.fsdecode(path.read_bytes())))


@contextlib.contextmanager
def _holding(contents: Mapping[Path, bytes]) -> Iterator[None]:
    """Give some of an environment's files other contents for a while."""

    def rewrite(path: Path, content: bytes) -> None:
        path.unlink()  # it may be a hard link into uv's cache
        path.write_bytes(content)

    with contextlib.ExitStack() as restoring:
        for path in filter(Path.is_file, contents):
            if (original := path.read_bytes()) != contents[path]:
                rewrite(path, contents[path])
                restoring.callback(rewrite, path, original)
        yield


def _refuse_outside_tool(command: str, path: str, environment: Environment) -> None:
    """A Python tool from elsewhere would run with its own packages, and test nothing here."""
    word = SHELL.program_of(command)
    if word is None:
        raise InputError(f"--command '{command}' is not a command. Check its quotes.")
    program = shutil.which(word, path=path)
    if (
        program is None
        or not Path(program).is_absolute()
        or Path(program).parent == environment.python.parent
    ):
        return
    with open(program, "rb") as stream:
        first = stream.readline(400)
    is_own_python = first.startswith(b"#!") and b"python" in first and b"/env " not in first
    if (
        is_own_python
        or Path(program).parent.name == "shims"
        or Path(program).match("Scripts/*.[eE][xX][eE]")  # a launcher, on Windows
        or Path(program).name.startswith("python")
    ):
        raise InputError(
            f"'{word}' would run from outside the environment under test. "
            "Install it there with --with, and call it by its bare name."
        )
