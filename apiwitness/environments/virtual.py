"""Make a virtual environment, and install a lock in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..manifests.config.models import Limits
from .distribution import installed_versions
from .indexes import Sources
from .installer import Lock, install
from .interpreters import Interpreter, python_in
from .uv import run_uv


class Environment:
    """A virtual environment, which is made unless it is there."""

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
        self.versions: dict[str, str] = {}
        """What `install` put there."""
        self._sources = sources
        self._folder = folder
        self._limits = limits
        if self.python.exists():
            return
        self._uv(
            "venv",
            "--no-project",
            "--allow-existing",
            *(["--relocatable"] if location else []),
            "--python",
            interpreter.path,
            str(self.location),
        )

    def install(self, lock: Lock) -> None:
        """Make it hold just what the lock says."""
        install(lock, self.python, self._sources, self._folder, self._limits.release_seconds)
        self.versions = self.installed()

    def replace(self, wheels: Sequence[Path]) -> None:
        """Install wheels without their requirements, which could replace what the lock says."""
        if wheels:
            options = ("--no-deps", "--no-index", "--reinstall", "--python", str(self.python))
            self._uv("pip", "install", *options, *map(str, wheels))

    def installed(self) -> dict[str, str]:
        """The version of each package that it holds now."""
        return installed_versions(self.location)

    def _uv(self, *arguments: str) -> None:
        run_uv(arguments, self._sources, self._folder, self._limits.release_seconds)


@dataclass
class Installation:
    """A resolved environment, which is installed only when something has to run there."""

    interpreter: Interpreter
    sources: Sources
    limits: Limits
    lock: Lock
    folder: Callable[[], Path]
    """Gives the place for it."""
    unlike: Sequence[str] = ()
    """The packages that it has at other versions than it should, or not at all."""
    _environment: Environment | None = field(default=None, init=False)

    def environment(self) -> Environment:
        """The virtual environment. Raises `InstallError`."""
        if self._environment is None:
            environment = Environment(self.interpreter, self.sources, self.folder(), self.limits)
            environment.install(self.lock)
            self._environment = environment
        return self._environment
