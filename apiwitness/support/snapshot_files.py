"""Read a snapshot's file, which may be compressed or have been saved again by another tool."""

import contextlib
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

from reconcile.serialization import DamagedSnapshot, NewerSnapshot, decode_snapshot
from reconcile.snapshot import Snapshot

from .errors import InputError
from .files import decode, read_bytes

LARGEST_SNAPSHOT = 1 << 30


def read_snapshot(path: Path, content: bytes | None = None) -> Snapshot:
    """With `content`, the path is only for messages."""
    with explaining(path):
        return decode_snapshot(plain_content(path, content))


@contextlib.contextmanager
def explaining(path: Path) -> Iterator[None]:
    """Turn what is wrong with a snapshot into an error that names its file."""
    try:
        yield
    except NewerSnapshot as error:
        raise too_new(path, error) from error
    except DamagedSnapshot as error:
        raise InputError(
            f"{path} is not a whole snapshot: {error}. `apiwitness run` builds it again."
        ) from error


def too_new(path: Path, error: NewerSnapshot) -> InputError:
    """The error for a file that a later apiwitness wrote."""
    return InputError(f"{path} cannot be read: {error}. Upgrade apiwitness.")


def plain_content(path: Path, content: bytes | None = None) -> bytes:
    """The file's bytes, decompressed and in UTF-8."""
    content = content or read_bytes(path, LARGEST_SNAPSHOT)
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(LARGEST_SNAPSHOT + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise DamagedSnapshot("it does not decompress") from error
        if len(content) > LARGEST_SNAPSHOT:
            raise DamagedSnapshot(f"it expands past the limit of {LARGEST_SNAPSHOT >> 20} MB")
    is_as_written = content.startswith(b'{"') and b"\r" not in content[-4:]
    return content if is_as_written else decode(content, errors="replace").encode()
