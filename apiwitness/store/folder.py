"""A store: a folder of snapshot files, `NAME/VERSION/pyX.Y-PLATFORM-VARIANT.json`.

Files are replaced atomically and nothing else holds state, so runs can share a store without a
lock, and a run that is killed leaves it whole.
"""

import contextlib
import gzip
import hashlib
import io
import time
import zlib
from pathlib import Path

from reconcile.serialization import (
    DamagedSnapshot,
    NewerSnapshot,
    canonical,
    decode_record,
    decode_snapshot,
    split_snapshot,
)
from reconcile.snapshot import Record, Snapshot

from ..errors import InputError
from ..files import decode, read_bytes, write_atomically

LARGEST_SNAPSHOT = 1 << 30
ABANDONED_SECONDS = 3600


def slot_of(name: str, version: str, python: str, platform: str, variant: object) -> str:
    """`variant` is whatever else makes one environment of a release differ from another."""
    fingerprint = hashlib.sha256(canonical(variant)).hexdigest()[:8]
    return f"{name}/{version}/py{python}-{platform}-{fingerprint}.json"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, slot: str, content: bytes) -> None:
        path = self.folder / slot
        write_atomically(path, content)
        for partial in path.parent.glob(".*.partial"):
            with contextlib.suppress(OSError):
                if time.time() - partial.stat().st_mtime > ABANDONED_SECONDS:
                    partial.unlink()

    def checked_record(self, slot: str) -> Record | None:
        """None if the slot is empty. Raises `DamagedSnapshot` if its file is not whole."""
        path = self.folder / slot
        if not path.exists():
            return None
        try:
            record, _ = split_snapshot(_content(path))
        except NewerSnapshot as error:
            raise _too_new(path, error) from error
        if [record.name, record.version] != slot.split("/")[:2]:
            raise DamagedSnapshot(f"it holds {record.name} {record.version}")
        return record

    def load(self, slot: str) -> Snapshot:
        return read_snapshot(self.folder / slot)

    def records(self, name: str = "*", version: str = "*") -> dict[str, Record]:
        """By slot, from each file's first line alone. Files that are not snapshots are left out."""
        found = {}
        for path in sorted(self.folder.glob(f"{name}/{version}/py*.json")):
            with (
                contextlib.suppress(OSError, DamagedSnapshot, NewerSnapshot),
                path.open("rb") as stream,
            ):
                try:
                    record = decode_record(stream.readline(LARGEST_SNAPSHOT))
                except DamagedSnapshot:
                    record, _ = split_snapshot(_content(path))
                found[path.relative_to(self.folder).as_posix()] = record
        return found


def read_snapshot(path: Path, content: bytes | None = None) -> Snapshot:
    """With `content`, the path is only for messages."""
    try:
        return decode_snapshot(_content(path, content))
    except NewerSnapshot as error:
        raise _too_new(path, error) from error
    except DamagedSnapshot as error:
        raise InputError(
            f"{path} is not a whole snapshot: {error}. `apiwitness run` builds it again."
        ) from error


def _too_new(path: Path, error: NewerSnapshot) -> InputError:
    return InputError(f"{path} cannot be read: {error}. Upgrade apiwitness.")


def _content(path: Path, content: bytes | None = None) -> bytes:
    content = content or read_bytes(path, LARGEST_SNAPSHOT)
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(LARGEST_SNAPSHOT + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise DamagedSnapshot("it does not decompress") from error
        if len(content) > LARGEST_SNAPSHOT:
            raise DamagedSnapshot(f"it expands past the limit of {LARGEST_SNAPSHOT >> 20} MB")
    is_as_written = content.startswith(b'{"') and b"\r" not in content[-4:]
    return content if is_as_written else decode(content).encode()
