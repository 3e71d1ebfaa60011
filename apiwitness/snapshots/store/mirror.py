"""A published site as a store: its snapshots are fetched into the cache as they are needed."""

import contextlib
import os
import time
from pathlib import Path

from reconcile.snapshot import Record, Snapshot

from ...support.errors import CouldNotFindOut, InputError
from ...support.files import write_atomically
from ...support.folders import MANIFEST, SITE_SECONDS, is_nearby
from .folder import SnapshotSummary, Store
from .manifest import LARGEST_MANIFEST, BadManifest, Manifest, NewerManifest, decode_whole_manifest
from .site import BadFile, MissingFile, Site


class Mirror(Store):
    """A copy's slot holds its file's hash, so that a copy that exists is never out of date."""

    def __init__(self, folder: Path, place: str, offline: bool = False) -> None:
        super().__init__(folder)
        self.site = Site(place)
        self.is_stale = False
        """The site could not be reached, so its last manifest stands."""
        self._offline = offline
        self.manifest = self._read_manifest(0 if is_nearby(place) else SITE_SECONDS)
        self._files = {file.path: file for file in self.manifest.files}
        self._listed = {
            _copy_slot(listed.slot, self._files[listed.file].sha256): listed
            for package in self.manifest.packages
            for listed in package.snapshots
            if not listed.superseded
        }

    def summaries(self, name: str = "*") -> list[SnapshotSummary]:
        """From the manifest alone, so that nothing is fetched."""
        return [
            listed.model_copy(update={"slot": slot})
            for slot, listed in self._listed.items()
            if name in ("*", listed.name)
        ]

    def records(self, name: str = "*", version: str = "*") -> dict[str, Record]:
        """By slot. Each snapshot that matches is fetched."""
        slots = (s.slot for s in self.summaries(name) if version in ("*", s.version))
        return {slot: self.load(slot).record for slot in slots}

    def load(self, slot: str) -> Snapshot:
        """The cache's copy, which is fetched first if it is missing or damaged."""
        listed = self._listed.get(slot)
        with contextlib.suppress(InputError):  # missing or damaged
            snapshot = super().load(slot)
            if listed is None or snapshot.record.digest == listed.digest:
                return snapshot
        if listed is None:
            raise CouldNotFindOut(f"The site {self.site.shown} has just changed. Ask again.")
        if self._offline and not self.site.folder:
            raise CouldNotFindOut(
                f"{listed.name} {listed.version} was never fetched from {self.site.shown}. "
                "Run once without --offline."
            )
        try:
            snapshot, content = self.site.read_snapshot(self._files[listed.file], listed)
        except BadFile as error:
            os.utime(self.folder / MANIFEST, (0, 0))  # the site may only have moved on
            raise self._refusal(listed.file, error) from error
        write_atomically(self.folder / slot, content, durable=False)
        return snapshot

    def _read_manifest(self, fresh_for: float) -> Manifest:
        copy, known = self.folder / MANIFEST, None
        with contextlib.suppress(OSError, ValueError):
            known = decode_whole_manifest(copy.read_bytes())
            if time.time() - copy.stat().st_mtime < fresh_for:
                return known
        try:
            if self._offline and not self.site.folder:
                raise CouldNotFindOut(
                    f"Nothing is known of {self.site.shown} offline. Run once without --offline."
                )
            content = self.site.read(MANIFEST, LARGEST_MANIFEST)
            manifest = decode_whole_manifest(content)
        except CouldNotFindOut:
            if known is None:
                raise
            self.is_stale = True
            return known
        except MissingFile as error:
            raise CouldNotFindOut(
                f"There is no {MANIFEST} at {self.site.shown}. "
                "Give the address of what `apiwitness publish` wrote."
            ) from error
        except NewerManifest as error:
            raise CouldNotFindOut(
                f"{self.site.shown} cannot be read: {error}. Upgrade apiwitness."
            ) from error
        except (BadFile, BadManifest) as error:
            raise self._refusal(MANIFEST, error) from error
        write_atomically(copy, content, durable=False)
        os.utime(self.folder.parent)  # tells the cache's limit that it may have grown
        return manifest

    def _refusal(self, path: str, error: Exception) -> CouldNotFindOut:
        return CouldNotFindOut(
            f"{path} at {self.site.shown} was refused: {error}. Try again, "
            "then tell the site's publisher."
        )


def _copy_slot(slot: str, sha256: str) -> str:
    release, _, file = slot.rpartition("/")
    return f"{release}/{sha256[:16]}/{file}"
