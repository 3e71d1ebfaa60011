"""Keep the Python files of pinned releases, for a type checker to read. Nothing in them is run."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from packaging.utils import canonicalize_name

from reconcile.serialization import canonical
from reconcile.snapshot import Pin

from ..support.cache import SOURCE_FILES, workspace
from ..support.errors import ApiwitnessError
from .distribution import metadata_folder, recorded_files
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
            for number, pin in enumerate(pins):
                info = metadata_folder(canonicalize_name(pin.name), [folder / "site"])
                _copy_sources(info, folder / str(number))
                self._keep(folder / str(number), self._folder(pin))

    def _keep(self, draft: Path, kept: Path) -> None:
        kept.parent.mkdir(exist_ok=True)
        try:
            draft.rename(kept)
        except OSError:
            if not kept.is_dir():  # else another command was quicker
                raise


def _copy_sources(info: Path, target: Path) -> None:
    site = info.parent
    target.mkdir()
    (target / USED).touch()
    for file in map(PurePosixPath, recorded_files(info)):
        is_inside = not file.is_absolute() and ".." not in file.parts
        if is_inside and file.suffix in KEPT_SUFFIXES and os.path.isfile(site / file):
            (target / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(site / file, target / file)


def _added_by_pth(folder: Path) -> list[Path]:
    """The release's own folders that its `.pth` files name. Their code is passed over."""
    texts = (file.read_text("utf-8", "replace") for file in sorted(folder.glob("*.pth")))
    lines = (line.strip() for text in texts for line in text.splitlines())
    named = (Path(os.path.normpath(folder / line)) for line in lines if line)
    return [path for path in named if folder in path.parents and os.path.isdir(path)]
