"""Read a wheel's metadata without installing it."""

import contextlib
import zipfile
from email.parser import BytesHeaderParser
from pathlib import Path


def wheel_metadata(wheel: Path, field: str) -> list[str]:
    """Each value of one field; none if the file is no whole wheel."""
    with (
        contextlib.suppress(OSError, zipfile.BadZipFile, StopIteration),
        zipfile.ZipFile(wheel) as archive,
    ):
        entry = next(
            n for n in archive.namelist() if n.count("/") == 1 and n.endswith(".dist-info/METADATA")
        )
        with archive.open(entry) as stream:
            return BytesHeaderParser().parsebytes(stream.read(1 << 20)).get_all(field, [])
    return []


def wheel_requires_python(wheel: Path) -> str | None:
    """The Pythons that a wheel says it supports."""
    return next(iter(wheel_metadata(wheel, "Requires-Python")), None)
