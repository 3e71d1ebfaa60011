"""A store: a folder of snapshot files, `NAME/VERSION/pyX.Y-PLATFORM-VARIANT.json`.

Files are replaced atomically and none depends on another, so runs can share a store without a
lock, and a run that is killed leaves it whole.
"""

import contextlib
import hashlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated

from packaging.version import Version
from pydantic import AfterValidator, AwareDatetime, Field

from reconcile.serialization import (
    DamagedSnapshot,
    NewerSnapshot,
    canonical,
    decode_record,
    encode_snapshot,
    split_snapshot,
)
from reconcile.snapshot import Record, Snapshot
from reconcile.symbols import Frozen
from reconcile.versions import minor_of

from ...support.files import write_atomically
from ...support.snapshot_files import (
    LARGEST_SNAPSHOT,
    explaining,
    plain_content,
    read_snapshot,
    too_new,
)

ABANDONED_SECONDS = 3600


def _normal_version(text: str) -> str:
    if str(Version(text)) != text:
        raise ValueError(f"'{text}' is not a version in its normal form")
    return text


# Checks for the names that become parts of paths, since they may come from someone else's file.
NAME = Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$", max_length=200)
VERSION = AfterValidator(_normal_version)
SHA256 = Field(pattern=r"^[0-9a-f]{64}$")
# No part starts with a dot, and none can hold a drive, a scheme, a query or an escape.
RELATIVE_PATH = Field(
    pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.+!-]*(/[A-Za-z0-9_][A-Za-z0-9_.+!-]*)*$", max_length=600
)


def slot_of(name: str, version: str, python: str, platform: str, variant: object) -> str:
    """`variant` is whatever else makes one environment of a release differ from another."""
    fingerprint = hashlib.sha256(canonical(variant)).hexdigest()[:8]
    return f"{name}/{version}/py{python}-{platform}-{fingerprint}.json"


class SnapshotSummary(Frozen):
    """Enough of a snapshot to choose it by."""

    slot: Annotated[str, RELATIVE_PATH]
    name: Annotated[str, NAME]
    version: Annotated[str, VERSION]
    digest: Annotated[str, SHA256]
    python: str
    platform: str
    extras: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()
    event_bases: tuple[str, ...] = ()
    verified: int
    uploaded: AwareDatetime | None = None
    cutoff: AwareDatetime
    origin: str | None = None

    @classmethod
    def of(cls, slot: str, record: Record) -> "SnapshotSummary":
        """The summary of the snapshot in a slot."""
        taken = record.provenance
        return SnapshotSummary.model_construct(
            **record.model_dump(include={"name", "version", "digest", "roots", "event_bases"}),
            **taken.model_dump(include={"platform", "extras", "uploaded", "cutoff", "origin"}),
            slot=slot,
            python=minor_of(taken.python),
            verified=record.symbols.verified,
        )


class Store:
    """A folder of snapshots."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, slot: str, content: bytes) -> None:
        """Write a snapshot's file, and clear away what killed runs left beside it."""
        path = self.folder / slot
        # A power cut can only damage a new file, which is noticed and built again.
        write_atomically(path, content, durable=path.exists())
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
            record, _ = split_snapshot(plain_content(path))
        except NewerSnapshot as error:
            raise too_new(path, error) from error
        check_place(record, slot)
        return record

    def load(self, slot: str) -> Snapshot:
        """The snapshot in a slot. Raises `InputError` if it is missing or damaged."""
        return read_snapshot(self.folder / slot)

    def content(self, slot: str) -> bytes:
        """The file as apiwitness writes it, however it has been saved since."""
        path = self.folder / slot
        with explaining(path):
            record, encoded_api = split_snapshot(plain_content(path))
            check_place(record, slot)
        return encode_snapshot(record, encoded_api)

    def summaries(self, name: str = "*") -> list[SnapshotSummary]:
        """Of one package's snapshots, or of all."""
        return [SnapshotSummary.of(slot, record) for slot, record in self._records(name, "*")]

    def records(self, name: str = "*", version: str = "*") -> dict[str, Record]:
        """By slot."""
        return dict(self._records(name, version))

    def _records(self, name: str, version: str) -> Iterator[tuple[str, Record]]:
        """From each file's first line alone. Files that are not snapshots are left out."""
        for path in sorted(self.folder.glob(f"{name}/{version}/py*.json")):
            with (
                contextlib.suppress(OSError, DamagedSnapshot, NewerSnapshot),
                path.open("rb") as stream,
            ):
                try:
                    record = decode_record(stream.readline(LARGEST_SNAPSHOT))
                except DamagedSnapshot:
                    record, _ = split_snapshot(plain_content(path))
                yield path.relative_to(self.folder).as_posix(), record


def check_place(record: Record, slot: str) -> None:
    """Raise if a slot holds another release than its path says."""
    if [record.name, record.version] != slot.split("/")[:2]:
        raise DamagedSnapshot(f"it holds {record.name} {record.version}")


def of_one_origin(
    summaries: Iterable[SnapshotSummary], own_origin: Callable[[str], str]
) -> list[SnapshotSummary]:
    """Of each name, those from the project's own origin, else from the one that was used last.

    A snapshot whose origin was not noted stays, since it may be of any.
    """
    by_name: defaultdict[str, list[SnapshotSummary]] = defaultdict(list)
    for summary in summaries:
        by_name[summary.name].append(summary)
    chosen = []
    for name, own in by_name.items():
        origins = [s.origin for s in sorted(own, key=lambda s: s.cutoff) if s.origin]
        origin = own_origin(name) if len(set(origins)) > 1 else None
        origin = origin if origin in origins else next(reversed(origins), None)
        chosen += [summary for summary in own if summary.origin in (origin, None)]
    return chosen
