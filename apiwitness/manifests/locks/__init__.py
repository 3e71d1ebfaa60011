"""Read lock files. Each format has a module here, and a place in `MODULES`."""

import contextlib
import functools
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ...support.errors import InputError
from ...support.files import read_text
from ..models import MALFORMED, Table
from ..origins import Index, Origins
from ..tools.uv import read_pyproject
from .models import Context, LockFile, LockFormat, UnknownVersion

# In the order in which a project's files count. A pylock.toml is usually exported from another.
MODULES = ("uv", "poetry", "pdm", "pipenv", "pixi", "pylock")
FORMATS: list[LockFormat] = [import_module(f".{name}", __name__).FORMAT for name in MODULES]


def looks_locked(text: str) -> bool:
    """Whether the text is meant as a lock file, sound or not."""
    return any(re.search(candidate.sign, text, re.MULTILINE) for candidate in FORMATS)


@functools.lru_cache(maxsize=4)
def parse_lock(text: str) -> tuple[LockFormat, Table]:
    """A lock file's format and its tables. Raises ValueError if it is none."""
    for candidate in reversed(FORMATS):  # uv's is recognised by the least
        if re.search(candidate.sign, text, re.MULTILINE):
            data = candidate.parse(text.strip())
            if candidate.recognises(data):
                return candidate, data
    raise ValueError("it is in no known format")


def origins_of(lock: LockFile) -> Origins:
    """The sources that a lock records, apart from the public index."""
    packages = (*(entry.package for entry in lock.passed), *lock.elsewhere, *lock.packages)
    by_name = {canonicalize_name(package.name): package.origin for package in packages}
    return Origins(
        [index for index in lock.indexes if not index.is_public],
        by_package={
            name: origin
            for name, origin in by_name.items()
            if origin and not (isinstance(origin, Index) and origin.is_public)
        },
    )


def lock_files(folder: Path) -> list[Path]:
    """The folder's lock files, the one that counts first."""
    paths = (folder / candidate.file_name for candidate in FORMATS)
    return [path for path in paths if path.is_file()]


def locked_origins(locks: list[Path], python: str) -> Origins:
    """The sources that a project's lock files record."""
    origins = Origins()
    for path in _in_a_format(locks):
        with _reading(path):
            kind, data = parse_lock(read_text(path))
            context = Context(python, path.parent, read_pyproject(path.parent))
            origins = origins.over(origins_of(kind.read(data, context)))
    return origins


def locked_pythons(locks: list[Path]) -> str | None:
    """The range of Pythons that a project's lock file was made for."""
    for path in _in_a_format(locks):
        with _reading(path):
            kind, data = parse_lock(read_text(path))
            return str(SpecifierSet(kind.pythons(data) or "")) or None
    return None


def _in_a_format(locks: list[Path]) -> list[Path]:
    """The others are pip-compile's, which are requirements files."""
    return [path for path in locks if path.suffix not in (".txt", ".pip")]


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except MALFORMED as error:
        raise malformed(path, "is malformed", error) from error


def malformed(path: Path, what: str, error: Exception) -> InputError:
    """The error for a file that a tool wrote, with the parser's words where they are of use."""
    if isinstance(error, UnknownVersion):
        return InputError(
            f"{path} is in {error}, which apiwitness cannot read. Upgrade apiwitness, or export "
            "the lock as a requirements file and give that."
        )
    cause = f": {str(error).splitlines()[0][:200]}" if isinstance(error, ValueError) else ""
    return InputError(f"{path} {what}{cause.rstrip('.')}. Make it again.")
