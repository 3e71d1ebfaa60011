"""List a package's files, from indexes and `--find-links`."""

import contextlib
import hashlib
import time
from datetime import datetime
from pathlib import Path

from packaging.utils import (
    InvalidSdistFilename,
    InvalidWheelFilename,
    parse_sdist_filename,
    parse_wheel_filename,
)
from pydantic import TypeAdapter

from reconcile.symbols import Frozen

from ..environments import Sources, wheel_requires_python
from ..errors import InputError
from ..support.files import local_path, write_atomically
from ..support.folders import is_nearby


class ReleaseFile(Frozen):
    """A wheel or source archive, as an index lists it."""

    filename: str
    version: str
    requires_python: str | None = None
    yanked: bool = False
    uploaded: datetime | None = None

    @property
    def is_wheel(self) -> bool:
        return self.filename.endswith(".whl")


def list_files(name: str, sources: Sources, cache: Path, fresh_for: float = 0) -> list[ReleaseFile]:
    """Offline, or within `fresh_for` seconds of the last look, the last answer stands."""
    local = [path for link in sources.find_links if (path := local_path(link))]
    files = [file for path in local for file in _local_files(name, path)]
    links = [link for link in sources.find_links if local_path(link) is None]
    indexes = [] if sources.no_index else [*sources.extra_index_urls, sources.index_url]
    if not links and not indexes:
        return files
    remembered = cache / "index" / hashlib.sha256(repr((name, indexes, links)).encode()).hexdigest()
    listing = TypeAdapter(list[ReleaseFile])
    with contextlib.suppress(OSError, ValueError):
        is_at_hand = any(is_nearby(place) for place in (*indexes, *links) if place)
        fresh_for = 0 if is_at_hand else fresh_for
        if sources.offline or time.time() - remembered.stat().st_mtime < fresh_for:
            return files + listing.validate_json(remembered.read_bytes())
    if sources.offline:
        return files
    from ..indexes.pages import remote_files  # its libraries take half a second to import

    remote = [
        ReleaseFile(
            filename=filename,
            version=version,
            requires_python=python,
            yanked=yanked,
            uploaded=uploaded,
        )
        for filename, python, yanked, uploaded in remote_files(name, indexes, links)
        if (version := version_of(filename, name))
    ]
    write_atomically(remembered, listing.dump_json(remote), durable=False)
    return files + remote


def version_of(filename: str, name: str) -> str | None:
    """None unless it is a wheel or sdist of that package."""
    try:
        parse = parse_wheel_filename if filename.endswith(".whl") else parse_sdist_filename
        project, version = parse(filename)[:2]
    except (InvalidWheelFilename, InvalidSdistFilename):
        return None
    return str(version) if project == name else None


def _local_files(name: str, place: Path) -> list[ReleaseFile]:
    if not place.exists():
        raise InputError(f"--find-links {place} does not exist. Give a folder of wheels, or a URL.")
    if place.is_file() and place.suffix.lower() in (".html", ".htm"):
        from ..indexes.pages import linked_files

        paths = [place.parent / filename for filename, *_ in linked_files(place.read_bytes())]
    else:
        paths = sorted(place.iterdir()) if place.is_dir() else [place]
    return [
        ReleaseFile(
            filename=path.name, version=version, requires_python=wheel_requires_python(path)
        )
        for path in paths
        if (version := version_of(path.name, name))
    ]
