"""Read a published site, from a folder or a URL, trusting nothing that was not checked."""

import contextlib
import gzip
import hashlib
import io
import os
import re
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit, urlunsplit

from reconcile.serialization import DamagedSnapshot, NewerSnapshot, decode_snapshot
from reconcile.snapshot import Record, Snapshot

from ...support.errors import CouldNotFindOut, InputError
from ...support.files import write_atomically
from ...support.folders import MANIFEST, SITE_SECONDS, is_nearby
from ...support.parallel import stop_if_asked, within
from ...support.redaction import bare_urls
from .folder import SnapshotSummary, Store
from .manifest import (
    LARGEST_FILE,
    LARGEST_MANIFEST,
    BadManifest,
    File,
    Manifest,
    NewerManifest,
    Published,
    decode_whole_manifest,
)

CONNECT_SECONDS = 10
READ_SECONDS = 30
FILE_SECONDS = 900
PACKAGE_PAGE = re.compile(r"(?<![^/\\])packages[/\\][a-z0-9-]+[/\\]?$")


class BadFile(Exception):
    """A file is not what the manifest says. The message says how."""


class MissingFile(BadFile):
    """A file that the site does not have."""


class Site:
    """A published site, in a folder or at a URL."""

    def __init__(self, place: str, may_be_page: bool = True) -> None:
        """The place `may_be_page`: that of one package, two folders below the site's own."""
        place = place.strip()
        self.shown = bare_urls(place) if place.strip("./") else str(Path(place).resolve())
        self._url = urlsplit(place) if "://" in place else None
        if self._url and self._url.scheme not in ("http", "https", "file"):
            raise InputError(
                f"{self.shown} cannot be read. Give a folder, or an http or https URL."
            )
        path = self._url.path if self._url else place
        for page in (MANIFEST, "index.html"):  # people paste what their browser shows
            path = path.removesuffix(page) if Path(path).name == page else path
        is_page = may_be_page and PACKAGE_PAGE.search(path)
        self._paths = [path, PACKAGE_PAGE.sub("", path)] if is_page else [path]

    @property
    def folder(self) -> Path | None:
        """Where it is on this machine, if it is."""
        return self._folder(self._paths[0])

    def _folder(self, path: str) -> Path | None:
        if self._url and self._url.scheme != "file":
            return None
        return Path(unquote(path) if self._url else path).expanduser().resolve()

    def read(self, path: str, largest: int) -> bytes:
        """A file's content, unless it is larger than that or too slow in coming."""
        try:
            return within(FILE_SECONDS, lambda: self._find(path, largest))
        except TimeoutError as error:
            raise self._unreachable(f"took more than {FILE_SECONDS} s over {path}") from error

    def _find(self, path: str, largest: int) -> bytes:
        """The first file that is found settles where the site is."""
        for top in self._paths:
            with contextlib.suppress(MissingFile):
                content = self._read(top, path, largest)
                self._paths = [top]
                return content
        raise MissingFile("it is missing")

    def _read(self, top: str, path: str, largest: int) -> bytes:
        content, folder = bytearray(), self._folder(top)
        for chunk in _open(folder, path) if folder else self._download(top, path):
            content += chunk
            if len(content) > largest:
                raise BadFile(f"it is larger than the {largest:,} bytes that it may have")
        return bytes(content)

    def read_checked(self, file: File) -> bytes:
        """A file's content, if it is what the manifest says."""
        _refuse_past_limit(file.size)
        content = self.read(file.path, file.size)
        if hashlib.sha256(content).hexdigest() != file.sha256:
            raise BadFile("its SHA-256 is not the one in the manifest")
        return content

    def read_snapshot(self, file: File, listed: Published) -> tuple[Snapshot, bytes]:
        """The snapshot, and its bytes once decompressed."""
        _refuse_past_limit(listed.expanded)
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(self.read_checked(file))).read(
                listed.expanded + 1
            )
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise BadFile("it does not decompress") from error
        if len(content) > listed.expanded:
            raise BadFile(f"it expands past the {listed.expanded:,} bytes that the manifest states")
        try:
            snapshot = decode_snapshot(content)
        except DamagedSnapshot as error:
            raise BadFile(str(error)) from error
        except NewerSnapshot as error:
            raise CouldNotFindOut(
                f"{file.path} cannot be read: {error}. Upgrade apiwitness."
            ) from error
        record = snapshot.record
        if (record.name, record.version) != (listed.name, listed.version):
            raise BadFile(
                f"it holds {record.name} {record.version}, not {listed.name} {listed.version}"
            )
        for key, value in SnapshotSummary.of(listed.slot, record):
            if value != getattr(listed, key):
                raise BadFile(f"its {key} is not the one in the manifest")
        return snapshot, content

    def _download(self, top: str, path: str) -> Iterator[bytes]:
        import requests  # slow to import, and a warm cache does not need it
        from urllib3.exceptions import HTTPError

        assert self._url is not None
        url = urlunsplit(self._url._replace(path=f"{top.rstrip('/')}/{quote(path)}", fragment=""))
        try:
            with requests.get(
                url,
                headers={"Accept-Encoding": "identity", "Cache-Control": "no-cache"},
                timeout=(CONNECT_SECONDS, READ_SECONDS),
                stream=True,
            ) as response:
                if response.status_code in (404, 410):
                    raise MissingFile("it is missing")
                if not response.ok:
                    raise self._unreachable(f"answered {response.status_code} for {path}")
                # Some hosts call a .gz file's own compression a Content-Encoding.
                while chunk := response.raw.read1(1 << 16, decode_content=not path.endswith(".gz")):
                    yield chunk
                    stop_if_asked()
        except (requests.RequestException, HTTPError) as error:
            raise self._unreachable("is unreachable") from error

    def _unreachable(self, trouble: str) -> CouldNotFindOut:
        return CouldNotFindOut(f"The site {self.shown} {trouble}. Check the address, or try later.")


def _open(folder: Path, path: str) -> Iterator[bytes]:
    file = (folder / path).resolve()
    if not file.is_relative_to(folder):
        raise BadFile("it is a link that leaves the site's folder")
    if not file.is_file():
        raise MissingFile("it is missing")
    with file.open("rb") as stream:
        yield from iter(lambda: stream.read(1 << 20), b"")


def _refuse_past_limit(size: int) -> None:
    if size > LARGEST_FILE:
        raise BadFile(f"it is stated to pass the limit of {LARGEST_FILE >> 20} MB")


class Mirror(Store):
    """A published site as a store: its snapshots are fetched into the cache as they are needed.

    A copy's slot holds its file's hash, so that a copy that exists is never out of date.
    """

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
