"""A copy of the project in which its own tool writes the lock, where a failure does no harm."""

import abc
import contextlib
import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import tomli
import tomli_w
from packaging.requirements import Requirement

from ...manifests.config.settings import Settings
from ...manifests.editing import line_end
from ...manifests.models import Table
from ...manifests.origins import Unfollowed
from ...manifests.project import declared_origins
from ...support import processes
from ...support.errors import CouldNotFindOut
from ...support.files import decode, encoding_of, local_path, read_bytes, shown_path
from ...support.installed import ENVIRONMENT_FOLDERS
from ...support.redaction import ESCAPE, USER_INFO, without_urls
from ...support.transaction import Writes
from ...support.words import code, listing
from ..contents import LEFT_OUT, Contents
from ..copies import copy_project
from ..indexes import Sources
from ..interpreters import Interpreter
from ..uv import uv_program

# These would have a tool work on another project or environment, or not write the lock.
DROPPED_VARIABLES = re.compile(
    r"CONDA_\w+|PYTHONPATH|FORCE_COLOR|PIPENV_(PIPFILE|ACTIVE|IGNORE_VIRTUALENVS|NO_IGNORE_\w+)"
    r"|UV_(FROZEN|LOCKED|PROJECT\w*|WORKING_DIR\w*|PYTHON)|PDM_(PROJECT|\w*LOCK\w*|IGNORE_ACTIVE_VENV)"
)
NEEDS_BUILD = re.compile(
    r"(?i)no usable wheels|building from source|no matching distribution|unable to find candidates"
    r"|could not find a version|no implementation for"
)
# What virtualenv says when Poetry is kept from building.
REFUSED_BUILD = "No implementation for"
ERROR_END = 450


class LockError(CouldNotFindOut):
    """The project's tool could not write its lock."""


class Scratch:
    """The copy, with an empty virtual environment that tells each tool which Python is meant."""

    def __init__(
        self, settings: Settings, sources: Sources, interpreter: Interpreter, folder: Path
    ) -> None:
        self.settings, self.sources, self.interpreter = settings, sources, interpreter
        self.project = settings.project
        self.wheelless: Collection[str] = ()
        """The locked packages that have no wheel, at which a tool may stop."""
        self.furthest: dict[Path, str] = {}
        """What each lock came to at first. Later plans only hold more back."""
        self._folder = folder
        # As deep as the original, so that each relative path has room to lead out of it.
        nest = folder.joinpath(*["d"] * len(self.project.resolve().parts))
        self._copy = copy_project(Contents(self.project, settings, is_light=True), nest)
        for place in self._outside:
            self._bring(place)

    def path_of(self, real: Path) -> Path:
        """Where a file of the project lies in the copy."""
        return Path(os.path.normpath(self._copy.path / os.path.relpath(real, self.project)))

    def put(self, real: Path, content: bytes | str) -> None:
        """Write a file of the copy."""
        path = self.path_of(real)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    def get(self, real: Path) -> str:
        """The text of a file of the copy."""
        return decode(read_bytes(self.path_of(real)), real)

    @contextlib.contextmanager
    def editing(self, real: Path) -> Iterator[Table]:
        """The tables of a TOML file of the copy, which loses its comments."""
        data = tomli.loads(self.get(real))
        yield data
        self.put(real, tomli_w.dumps(data))

    def with_real_paths(self, text: str) -> str:
        """What a tool wrote in the copy, as it would have in the project."""
        for place in self._outside:
            there, here = (shown_path(place, top) for top in (self._copy.path, self.project))
            text = re.sub(rf"(?<![\w./]){re.escape(there)}(?![\w.-])", here, text)
        copied, real = self._copy.top, self._copy.original_top
        text = text.replace(copied.as_uri(), real.as_uri())
        return text.replace(copied.as_posix(), real.as_posix())

    def run(
        self, command: Sequence[str], variables: Mapping[str, str] = {}, cwd: Path | None = None
    ) -> str:
        """Run a tool with the user's own settings, and return what it said."""
        own = {k: v for k, v in os.environ.items() if not DROPPED_VARIABLES.fullmatch(k)}
        own |= {"VIRTUAL_ENV": str(self._environment), "NO_COLOR": "1", "COLUMNS": "400"}
        seconds = self.settings.options.limits.release_seconds
        name = Path(command[0]).stem
        if (
            self.sources.offline
            and name != "uv"
            and any(p.is_remote for p in self.sources.everywhere)
        ):
            raise LockError(f"{name} cannot lock offline. {Writes.NONE} Run without --offline.")
        try:
            finished = processes.run(
                [command[0], *map(self._copy.redirect, command[1:])],
                seconds=seconds,
                cwd=self.path_of(cwd or self.project),
                env={**self._copy.variables(own), **variables},
            )
        except OSError as error:
            raise LockError(f"{name} does not start: {error.strerror}. {Writes.NONE}") from error
        if finished.timed_out:
            raise LockError(
                f"{name} took more than {seconds:g} s. {Writes.NONE} Raise limits.release_seconds."
            )
        if finished.code:
            raise LockError(self._failure(name, finished.output))
        return finished.output

    def _failure(self, name: str, output: str) -> str:
        said = without_urls(self.with_real_paths(ESCAPE.sub("", output)))
        said = re.sub(r"(?m)^Traceback .*(\n[ \t].*)*", "", said)
        said = " ".join(re.sub(r"[×╰├─▶│]", " ", said).split())
        if REFUSED_BUILD in said:
            said = "It would have had to build a package from source."
        hint = "Mend that, and run again."
        if self.wheelless:
            hint = (
                f"For {listing(sorted(self.wheelless), 3)}, without a wheel, give --allow-builds."
            )
        elif NEEDS_BUILD.search(output) and not self.sources.allow_builds:
            hint = "If a package has no wheel, --allow-builds lets it be built."
        # uv starts with the cause, and the others end with it.
        if len(said) > 2 * ERROR_END:
            said = f"{said[:ERROR_END]} … {said[-ERROR_END:]}"
        said = said.rstrip(".")
        return f"{name} could not lock the upgrade: {said}. {Writes.NONE} {hint}"

    @cached_property
    def _environment(self) -> Path:
        folder = self._folder / "venv"
        command = [uv_program(), "venv", "--no-config", "--no-project", "--python"]
        made = processes.run(
            [*command, self.interpreter.path, str(folder)],
            seconds=60,
            cwd=self._folder,
            env=os.environ,
        )
        if made.code:
            raise LockError(self._failure("uv", made.output))
        return folder

    @cached_property
    def _outside(self) -> list[Path]:
        """The local packages, indexes and requirements files that lie outside the project."""
        manifest = self.settings.manifest
        direct = declared_origins(manifest).by_package.values()
        places = [origin.location for origin in direct if isinstance(origin, Unfollowed)]
        places += [index.url for index in self.sources.everywhere]
        paths = [*map(local_path, filter(None, places)), *(d.file for d in manifest.requirements)]
        found = {Path(os.path.abspath(path)) for path in paths if path and os.path.exists(path)}
        return sorted(path for path in found if not path.is_relative_to(self.project))

    def _bring(self, place: Path) -> None:
        there = self.path_of(place)
        if os.path.lexists(there) or self.project.is_relative_to(place):
            return
        there.parent.mkdir(parents=True, exist_ok=True)
        if place.is_dir():
            unwanted = shutil.ignore_patterns(*LEFT_OUT, *ENVIRONMENT_FOLDERS)
            shutil.copytree(
                place,
                there,
                ignore=unwanted,
                copy_function=_link_wheel,
                ignore_dangling_symlinks=True,
            )
        else:
            _link_wheel(str(place), str(there))


def _link_wheel(source: str, destination: str) -> None:
    """Archives are large, and no tool writes to them."""
    if source.endswith((".whl", ".tar.gz", ".zip")):
        with contextlib.suppress(OSError):
            os.link(source, destination)
            return
    shutil.copy2(source, destination)


class Locker(abc.ABC):
    """One lock file, and the tool that writes it."""

    tool: str
    package: str
    """What to install to get the tool."""
    sync = ""
    """The command that installs the lock, if that holds the whole environment."""
    is_universal = True
    """The lock is for every Python that the project allows."""
    is_export = False
    """It only repeats another lock, and so is settled and never upgraded."""

    def __init__(self, file: Path, settings: Settings) -> None:
        self.file, self.settings = file, settings
        self.content = read_bytes(file)
        self.text = decode(self.content, file)
        self.notes: list[str] = []

    @abc.abstractmethod
    def upgrade(
        self, scratch: Scratch, limits: Sequence[Requirement], kept: Collection[str]
    ) -> None:
        """Move every package that comes from an index as far as the manifests and limits let it.

        The `kept` ones have no wheel, and stay as they are. The copy's manifests may be spoilt.
        """

    @abc.abstractmethod
    def settle(self, scratch: Scratch, kept: Collection[str]) -> None:
        """Keep those versions, and make the lock agree with the manifests that the copy now has."""

    def finished(self, scratch: Scratch, text: str) -> str:
        """The lock that was chosen, after any step that is too slow to take for every plan."""
        return text

    @property
    def by_hand(self) -> str:
        """The command with which the user would upgrade the lock."""
        return f"{self.tool} lock"

    @cached_property
    def program(self) -> str:
        """The project's virtual environment has the first say."""
        own = (self.settings.project / name for name in ENVIRONMENT_FOLDERS)
        folders = [str(folder / name) for folder in own for name in ("bin", "Scripts")]
        if found := shutil.which(self.tool, path=os.pathsep.join([*folders, *os.get_exec_path()])):
            return os.path.abspath(found)
        raise CouldNotFindOut(
            f"{self.tool} is not installed, and only it can write {self.file.name}. {Writes.NONE} "
            f"Install it with `uv tool install {self.package}`, and run again. To upgrade by hand, "
            f"use `--fix` without `--apply`, and then {code(self.by_hand)}."
        )

    def written(self, scratch: Scratch) -> str:
        """The text that the tool has left in the copy."""
        text = scratch.with_real_paths(scratch.get(self.file))
        added = set(USER_INFO.findall(text)) - set(USER_INFO.findall(self.text))
        if any(":" in secret and "$" not in secret for secret in added):
            raise LockError(
                f"{self.tool} would write a password into {self.file.name}. {Writes.NONE} "
                "Keep it out of the index's URL, in a variable or in .netrc."
            )
        return text

    def encoded(self, text: str) -> bytes:
        """A new text, with the encoding, the mark and the line ends that the file has."""
        encoding = encoding_of(self.content)
        old = self.content.decode(encoding)
        mark = "\ufeff" if old.startswith("\ufeff") else ""
        return (mark + text.replace("\n", line_end(old))).encode(encoding)
