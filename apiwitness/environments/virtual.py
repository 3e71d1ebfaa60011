"""Make a virtual environment, and install a lock in it."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from ..manifests.config.models import Limits
from .distribution import installed_versions
from .indexes import Sources
from .installer import Lock, install
from .interpreters import Interpreter, python_in
from .uv import run_uv

ENVIRONMENT = "environment"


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
        self.location = location or folder / ENVIRONMENT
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

    def installed(self) -> dict[str, str]:
        """The version of each package that it holds now."""
        return installed_versions(self.location)

    def _uv(self, *arguments: str) -> None:
        run_uv(arguments, self._sources, self._folder, self._limits.release_seconds)


def shared_folder(folder: Path, resolution: str) -> Path:
    """The folder of the one environment in which all that a side runs on some lock can be run."""
    return folder / resolution


def made_once(
    interpreter: Interpreter, sources: Sources, folder: Path, limits: Limits
) -> Environment:
    """The environment in a folder, which the first process to come makes."""
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "making"):
        return Environment(interpreter, sources, folder, limits)


def install_once(
    lock: Lock, environment: Path, sources: Sources, folder: Path, seconds: float
) -> None:
    """Only the first process to come installs. Others may be running there."""
    mark = environment / "resolution"
    with FileLock(environment / "installing"):
        if not (mark.exists() and mark.read_text("ascii") == lock.resolution):
            install(lock, python_in(environment), sources, folder, seconds)
            mark.write_text(lock.resolution, "ascii")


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
    is_shared: bool = False
    """What runs there cannot change it, so it may be the one that snapshots are taken in."""
    _made: dict[tuple[Path, ...], Environment] = field(default_factory=dict, init=False)

    def environment(self, wheels: Sequence[Path] = ()) -> Environment:
        """The virtual environment, with these wheels too. Raises `InstallError`.

        It is new, and is filled in one step. uv starts an environment's Python outside any sandbox,
        which would run the start-up hooks of what is installed there already.
        """
        if self.is_shared and not (wheels or self._made):
            folder = shared_folder(self.folder(), self.lock.resolution)
            environment = made_once(self.interpreter, self.sources, folder, self.limits)
            seconds = self.limits.release_seconds
            install_once(self.lock, environment.location, self.sources, folder, seconds)
            environment.versions, self._made[()] = environment.installed(), environment
        if tuple(wheels) not in self._made:
            folder = Path(tempfile.mkdtemp(prefix="", dir=self.folder()))
            environment = Environment(self.interpreter, self.sources, folder, self.limits)
            environment.install(self.lock.with_wheels(wheels))
            self._made[tuple(wheels)] = environment
        return self._made[tuple(wheels)]

    def location(self) -> Path:
        """Where its packages can be read. Raises `InstallError`."""
        return (next(iter(self._made.values()), None) or self.environment()).location
