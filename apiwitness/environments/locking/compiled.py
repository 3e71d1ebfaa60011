"""Requirements files that pip-compile or uv wrote. The command in the heading is run again."""

import os
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from packaging.requirements import Requirement

from ...manifests.config.settings import Settings
from ...manifests.requirement_files import open_on_disk, requirement_lines
from ...manifests.tools.pip import source_of
from ...support.errors import InputError
from ...support.files import read_text, shown_path
from ...support.transaction import Writes
from ..uv import uv_program
from .scratch import Locker, LockError, Scratch
from .tools import WHEELS_ONLY, index_variables

COMMAND = re.compile(r"(?m)^#\s+(?P<tool>pip-compile|uv pip compile|uv export)(?P<rest>( .*)?)$")
# The comments and options above the first requirement.
PREAMBLE = re.compile(r"(?:(?:#.*|--(?!editable).*|-[if] .*|[ \t]*)\n)*")
COMPILED_WITH = re.compile(r"(?i)(?<=pip-compile with python )3\.\d+")
PIN = re.compile(r"(?m)^([A-Za-z0-9][\w.-]*+)(?:\[.*?\])?==([^\s;]++)")
HASH = re.compile(r"\s*+\\\n\s*+--hash=\S++")
OUTPUT = ("-o", "--output-file")
# Some releases of pip-tools put options into the heading that nobody gave, and all hide passwords.
SPURIOUS = re.compile(r"--[\w-]+=None|--no-index|.*\*{4}.*")
# Whether the lock may move is for us to say.
OURS = ("--upgrade", "-U", "--locked")
UNSAFE = re.compile(r"(?m)^(pip|setuptools)==")


class Compiled(Locker):
    """Its heading and its index options stay as they are, so none of this machine's gets in."""

    is_universal = False

    def __init__(self, file: Path, settings: Settings) -> None:
        super().__init__(file, settings)
        self._preamble = _preamble(self.text)
        said = COMMAND.search(self._preamble)
        is_pips = said["tool"] == "pip-compile" if said else "by pip-compile" in self._preamble
        self.tool, self.package = ("pip-compile", "pip-tools") if is_pips else ("uv", "uv")
        self.is_export = bool(said and said["tool"] == "uv export")
        shown = shown_path(file, settings.shown_from)
        self._verb = [] if is_pips else ["export"] if self.is_export else ["pip", "compile"]
        try:
            self._given = shlex.split(said["rest"]) if said else self._guessed()
        except ValueError as error:
            raise InputError(f"The command at the top of {shown} is cut short. Mend it.") from error
        self.is_universal = "--universal" in self._given

    @cached_property
    def program(self) -> str:
        """For uv, our own."""
        return uv_program() if self.tool == "uv" else super().program

    @property
    def by_hand(self) -> str:
        """The heading's command."""
        return shlex.join([self.tool, *self._verb, "--upgrade", *self._given])

    @cached_property
    def needs(self) -> set[Path]:
        """The files that it is compiled from, with all that they include."""
        inputs = [path for word in self._arguments if (path := self._folder / word).is_file()]
        found = set(inputs)
        for path in (path for path in inputs if path.suffix in (".in", ".txt")):
            found |= {line.path for line in requirement_lines(read_text(path), path, open_on_disk)}
        return {Path(os.path.normpath(path)) for path in found}

    def upgrade(
        self, scratch: Scratch, limits: Sequence[Requirement], kept: Collection[str]
    ) -> None:
        """Both tools leave these options out of the heading."""
        scratch.put(self.file, self.text)
        options = ["--upgrade", *(f"--upgrade-package={limit}" for limit in limits)]
        self._compile(scratch, options, scratch.sources.allow_builds)

    def settle(self, scratch: Scratch, kept: Collection[str]) -> None:
        """Held to wheels, a tool would hash no other files. It need not be held to them now, since
        each version is fixed, and has a wheel."""
        if self.is_export:
            self._compile(scratch, ["--frozen"], may_build=True)
            return
        text = scratch.get(self.file)
        scratch.put(self.file, HASH.sub("", text))
        pins = PIN.findall(text)
        names = [name for name, _ in pins]
        fixed = [f"--upgrade-package={n}=={v}" for n, v in pins if names.count(n) == 1]
        self._compile(scratch, fixed, may_build=True)

    def _compile(self, scratch: Scratch, options: list[str], may_build: bool) -> None:
        sources, is_uv = scratch.sources, self.tool == "uv"
        output = os.path.relpath(self.file, self._folder)
        options = [word for word in options if word not in self._arguments]
        command = [self.program, *self._verb, *self._arguments, "--output-file", output, *options]
        variables = index_variables(sources.everywhere, sources, "UV" if is_uv else "PIP")
        if not is_uv:
            command += ["--quiet"]
            variables |= {} if may_build else {"PIP_ONLY_BINARY": WHEELS_ONLY}
            variables |= {} if sources.searched else {"PIP_NO_INDEX": "1"}
        elif not self.is_export:
            command += ["--offline"] * sources.offline + ["--no-index"] * (not sources.searched)
            command += (
                [] if may_build or "--no-build" in command else ["--only-binary", WHEELS_ONLY]
            )
            variables |= {"UV_PYTHON_DOWNLOADS": "never"}
        scratch.run(command, variables, self._folder)
        text = scratch.get(self.file)
        preamble = _preamble(text)
        scratch.put(self.file, self._heading(preamble, scratch) + text.removeprefix(preamble))

    def _heading(self, fresh: str, scratch: Scratch) -> str:
        """pip-compile resolves for the Python that it is installed in."""
        before, now = (COMPILED_WITH.search(text) for text in (self._preamble, fresh))
        if not (before and now) or before[0] == now[0]:
            return self._preamble
        if now[0] != (wanted := scratch.interpreter.minor):
            raise LockError(
                f"pip-compile runs on Python {now[0]}, and {self.file.name} is for {wanted}. "
                f"{Writes.NONE} Run `uv tool install --python {wanted} pip-tools`, and try again."
            )
        self.notes = [f"{self.file.name} was for Python {before[0]}, and is now for {now[0]}."]
        return COMPILED_WITH.sub(now[0], self._preamble)

    @cached_property
    def _arguments(self) -> list[str]:
        return list(_without_output(self._given))

    @cached_property
    def _folder(self) -> Path:
        """Where the command was run: the folder from which most of its paths lead to files."""
        project = self.settings.project
        inside = [folder for folder in self.file.parents if folder.is_relative_to(project)]
        paths = [word.rpartition("=")[2] for word in self._given]
        return max([project, *inside], key=lambda f: sum(os.path.isfile(f / p) for p in paths))

    def _guessed(self) -> list[str]:
        """Without a command in the heading, the options are those that the file shows."""
        source = source_of(self.file)
        if source == self.file:
            raise InputError(
                f"{self.file.name} does not say what it was compiled from. {Writes.NONE} "
                "Put the whole command into its heading, as pip-compile does."
            )
        via = re.search(rf"-r (\S*{re.escape(source.name)})", self.text)
        shown = {
            "--generate-hashes": "--hash=" in self.text,
            "--no-annotate": "# via" not in self.text,
            "--annotation-style=line": re.search(r"(?m)^\w.*# via", self.text),
            "--allow-unsafe": self.tool != "uv" and UNSAFE.search(self.text),
        }
        name = (
            via[1] if via and via[1] == source.name else shown_path(source, self.settings.project)
        )
        return [name, *(option for option, is_on in shown.items() if is_on)]


def _preamble(text: str) -> str:
    match = PREAMBLE.match(text)
    return match[0] if match else ""


def _without_output(words: list[str]) -> Iterator[str]:
    for before, word in zip(["", *words], words, strict=False):
        is_output = before in OUTPUT or word.partition("=")[0] in OUTPUT or word.startswith("-o")
        if not (is_output or word in OURS or SPURIOUS.fullmatch(word)):
            yield word
