"""Read lock files. Each format has a module here, and a place in `FORMATS`."""

import functools
import json
import tomllib
from pathlib import Path

from packaging.utils import canonicalize_name

from ...support.errors import InputError
from ...support.files import read_text
from ..models import MALFORMED, Table
from ..origins import Index, Origins
from ..tools.uv import read_pyproject
from . import pdm, pipenv, poetry, pylock, uv
from .models import Context, LockFile, LockFormat

# uv's comes last, since it is recognised by the least.
FORMATS = (pylock.FORMAT, pipenv.FORMAT, pdm.FORMAT, poetry.FORMAT, uv.FORMAT)


@functools.lru_cache(maxsize=4)
def parse_lock(text: str) -> tuple[LockFormat, Table]:
    """A lock file's format and its tables. Raises ValueError if it is none."""
    text = text.strip()
    data = json.loads(text) if text.startswith("{") else tomllib.loads(text)
    for candidate in FORMATS:
        if candidate.recognises(data):
            return candidate, data
    raise ValueError("it is in no known format")


def origins_of(lock: LockFile) -> Origins:
    """The sources that a lock records, apart from the public index."""
    by_name = {canonicalize_name(p.name): p.origin for p in (*lock.left_out, *lock.packages)}
    return Origins(
        [index for index in lock.indexes if not index.is_public],
        by_package={
            name: origin
            for name, origin in by_name.items()
            if origin and not (isinstance(origin, Index) and origin.is_public)
        },
    )


def lock_files(folder: Path) -> list[Path]:
    """The folder's lock files. A pylock.toml is usually exported from another, so it is last."""
    paths = (folder / candidate.file_name for candidate in reversed(FORMATS))
    return [path for path in paths if path.is_file()]


def locked_origins(folder: Path, python: str) -> Origins:
    """The sources that the folder's lock file records."""
    lock = _own_lock(folder, python)
    return origins_of(lock) if lock else Origins()


def locked_release(name: str, folder: Path, python: str) -> str | None:
    """The version that the folder's lock file gives a package."""
    lock = _own_lock(folder, python)
    packages = lock.packages if lock else []
    return next((p.version for p in packages if canonicalize_name(p.name) == name), None)


def _own_lock(folder: Path, python: str) -> LockFile | None:
    for path in lock_files(folder)[:1]:
        try:
            kind, data = parse_lock(read_text(path))
            return kind.read(data, Context(python, folder, read_pyproject(folder)))
        except MALFORMED as error:
            raise InputError(
                f"{path} is malformed, so it cannot say where the project's packages come from. "
                "Make it again, or remove it."
            ) from error
    return None
