"""A virtual environment in which the user's own command runs, with the user's own rights."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..manifests.config.models import Limits
from ..support import processes
from ..support.errors import InputError
from ..support.redaction import scrub
from ..support.shells import SHELL
from .distribution import installed_versions
from .indexes import Sources
from .installer import Lock, install
from .interpreters import Interpreter, python_in
from .uv import run_uv

LONGEST_LAST_WORDS = 400


@dataclass(frozen=True)
class Ran:
    """What the user's command did."""

    code: int
    output: str
    timed_out: bool

    @property
    def last_words(self) -> str:
        """The last line of its output that says something."""
        # An exception group is printed inside a frame of these characters.
        shown = (line.strip() for line in self.output.splitlines() if line.strip(" \t+-|"))
        lines = [line.removeprefix("| ") for line in shown]
        return lines[-1][:LONGEST_LAST_WORDS] if lines else ""


class Environment:
    """A new virtual environment."""

    def __init__(
        self,
        interpreter: Interpreter,
        sources: Sources,
        folder: Path,
        limits: Limits,
        location: Path | None = None,
    ) -> None:
        """`folder` is for scratch files, and by default holds the environment too. One that is
        given a `location` can be moved from there."""
        self.location = location or folder / "environment"
        self.python = python_in(self.location)
        self._sources = sources
        self._folder = folder
        self._limits = limits
        self._uv(
            "venv",
            "--no-project",
            "--allow-existing",
            *(["--relocatable"] if location else []),
            "--python",
            interpreter.path,
            str(self.location),
        )

    def install(self, lock: Lock, wheel: Path | None = None) -> None:
        """The wheel goes in without its requirements, which could replace what the lock says."""
        install(lock, self.python, self._sources, self._folder, self._limits.release_seconds)
        if wheel:
            self._uv(
                "pip",
                "install",
                "--no-deps",
                "--no-index",
                "--python",
                str(self.python),
                str(wheel),
            )

    def installed(self) -> dict[str, str]:
        """The version of each package that it holds now."""
        return installed_versions(self.location)

    def run(self, command: str, cwd: Path, importable: Sequence[Path]) -> Ran:
        """The user's own PYTHONPATH is dropped, since it could hold another release."""
        variables = {
            name: value
            for name, value in os.environ.items()
            if name not in ("PYTHONHOME", "CONDA_PREFIX")
        }
        location = str(self.location)
        variables.update(
            PATH=os.pathsep.join([str(self.python.parent), *os.get_exec_path()]),
            PYTHONPATH=os.pathsep.join(map(str, importable)),
            VIRTUAL_ENV=location,
            # So that `uv run` uses this environment as it is.
            UV_PROJECT_ENVIRONMENT=location,
            UV_NO_SYNC="1",
            COLUMNS="400",
        )
        self._refuse_outside_tool(command, variables["PATH"])
        seconds = self._limits.command_seconds
        try:
            finished = processes.run(
                SHELL.invocation(command), seconds=seconds, cwd=cwd, env=variables
            )
        finally:
            processes.end_marked(f"VIRTUAL_ENV={location}")
        ran = Ran(
            finished.code,
            scrub(finished.output, {location: "<environment>", str(cwd): "."}),
            finished.timed_out,
        )
        if SHELL.found_no_program(command, ran.code, variables["PATH"]):
            raise InputError(
                f"The command cannot be run: {ran.last_words}. Install what it needs with --with."
            )
        return ran

    def _refuse_outside_tool(self, command: str, path: str) -> None:
        """A Python tool from elsewhere would run with its own packages, and test nothing here."""
        word = SHELL.program_of(command)
        if word is None:
            raise InputError(f"--command '{command}' is not a command. Check its quotes.")
        program = shutil.which(word, path=path)
        if (
            program is None
            or not Path(program).is_absolute()
            or Path(program).parent == self.python.parent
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

    def _uv(self, *arguments: str) -> None:
        run_uv(arguments, self._sources, self._folder, self._limits.release_seconds)
