"""Keep the Python files of pinned releases, for a type checker to read. Nothing in them is run."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from reconcile.serialization import canonical
from reconcile.snapshot import Pin

from ..support.cache import SOURCE_FILES, workspace
from ..support.errors import ApiwitnessError
from .distribution import metadata_folder, recorded_files, site_packages
from .indexes import Sources
from .installer import Resolver, install
from .interpreters import Interpreter
from .uv import InstallError

KEPT_SUFFIXES = (".py", ".pyi", ".typed", ".pth")
USED = ".used"


class SourceFiles:
    """The cache's copies of releases' files for one minor version of Python, a folder to a pin."""

    def __init__(self, cache: Path, python: str) -> None:
        self._cache = cache.resolve()
        self._python = python

    def lacking(self, pins: Iterable[Pin]) -> list[Pin]:
        """The pins that have yet to be fetched."""
        return [pin for pin in pins if not self._folder(pin).is_dir()]

    def search_path(self, pins: Iterable[Pin]) -> tuple[Path, ...]:
        """The folders that imports start from, for those of the pins that are here."""
        found: list[Path] = []
        for folder in filter(Path.is_dir, map(self._folder, pins)):
            with contextlib.suppress(OSError):
                (folder / USED).touch()  # the cache is trimmed by time of use
            found += [folder, *_added_by_pth(folder)]
        return tuple(found)

    def adopt(self, pins: Sequence[Pin], environment: Path) -> None:
        """Take the pins' files from an environment that was just filled with them, if it was."""
        if pins and environment.is_dir():
            with contextlib.suppress(InstallError, OSError), workspace(self._cache) as folder:
                self._take(pins, site_packages(environment), folder)

    def fetch(
        self, pins: Sequence[Pin], interpreter: Interpreter, sources: Sources, seconds: float
    ) -> dict[str, str]:
        """Fetch the pins' files, and say by name why any could not be had."""
        try:
            if pins:
                self._fetch(pins, interpreter, sources, seconds)
        except (ApiwitnessError, OSError) as error:
            return dict.fromkeys((pin.name for pin in pins), str(error))
        except InstallError as error:
            if len(pins) == 1 or (error.transient and not sources.offline):
                return dict.fromkeys((pin.name for pin in pins), str(error))
            halves = pins[: len(pins) // 2], pins[len(pins) // 2 :]
            first, second = (self.fetch(half, interpreter, sources, seconds) for half in halves)
            return first | second
        return {}

    def _folder(self, pin: Pin) -> Path:
        key = hashlib.sha256(canonical([pin.model_dump(), self._python])).hexdigest()[:32]
        return self._cache / SOURCE_FILES / key

    def _fetch(
        self, pins: Sequence[Pin], interpreter: Interpreter, sources: Sources, seconds: float
    ) -> None:
        with workspace(self._cache) as folder:
            requirements = [f"{pin.name}=={pin.version}" for pin in pins]
            resolver = Resolver(interpreter, sources, folder, seconds)
            lock = resolver.lock(requirements, with_dependencies=False)
            offered = {pin.name: set(pin.hashes) for pin in lock.pins}
            for pin in pins:
                if (
                    pin.hashes
                    and offered.get(pin.name)
                    and offered[pin.name].isdisjoint(pin.hashes)
                ):
                    raise InstallError(f"The wheels of {pin.name} are not those of its snapshot.")
            install(lock, Path(interpreter.path), sources, folder, seconds, folder / "site")
            self._take(pins, [folder / "site"], folder)

    def _take(self, pins: Sequence[Pin], sites: list[Path], folder: Path) -> None:
        for number, pin in enumerate(pins):
            _link_sources(metadata_folder(canonicalize_name(pin.name), sites), folder / str(number))
            self._keep(folder / str(number), self._folder(pin))

    def _keep(self, draft: Path, kept: Path) -> None:
        kept.parent.mkdir(exist_ok=True)
        try:
            draft.rename(kept)
        except OSError:
            if not kept.is_dir():  # else another command was quicker
                raise


def _link_sources(info: Path, target: Path) -> None:
    site, made = str(info.parent), {""}
    target.mkdir()
    (target / USED).touch()
    for file in {file for file in recorded_files(info) if file.endswith(KEPT_SUFFIXES)}:
        is_inside = not os.path.isabs(file) and ".." not in file.replace("\\", "/").split("/")
        if is_inside and os.path.isfile(source := os.path.join(site, file)):
            if (parent := os.path.dirname(file)) not in made:
                made.add(parent)
                os.makedirs(os.path.join(target, parent), exist_ok=True)
            try:
                os.link(source, os.path.join(target, file))
            except OSError:
                shutil.copyfile(source, os.path.join(target, file))


def _added_by_pth(folder: Path) -> list[Path]:
    """The release's own folders that its `.pth` files name. Their code is passed over."""
    texts = (file.read_text("utf-8", "replace") for file in sorted(folder.glob("*.pth")))
    lines = (line.strip() for text in texts for line in text.splitlines())
    named = (Path(os.path.normpath(folder / line)) for line in lines if line)
    return [path for path in named if folder in path.parents and os.path.isdir(path)]
