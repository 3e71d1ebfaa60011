"""List a package's files, from indexes and `--find-links`."""

import contextlib
import hashlib
import time
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter

from reconcile.symbols import Frozen

from ...support.files import local_path, write_atomically
from ...support.folders import is_nearby
from ...support.workspace import workspace
from ..indexes import IndexFault, Link, PackageIndex, Sources, search, version_of
from ..installer import Resolver
from ..interpreters import own_interpreter
from ..uv import InstallError
from ..wheels import wheel_requires_python


class ReleaseFile(Frozen):
    """A wheel or source archive, as an index lists it."""

    filename: str
    version: str
    requires_python: str | None = None
    yanked: bool = False
    uploaded: datetime | None = None

    @property
    def is_wheel(self) -> bool:
        """Whether it installs without a build."""
        return self.filename.endswith(".whl")


def list_files(
    name: str, sources: Sources, cache: Path, seconds: float, fresh_for: float = 0
) -> list[ReleaseFile]:
    """A package's files. Offline, or within `fresh_for` seconds of it, the last answer stands."""
    places = sources.places_of(name)
    key = hashlib.sha256(f"{name} {sources.origin_of(name)}".encode()).hexdigest()
    remembered, listing = cache / "index" / key, TypeAdapter(list[ReleaseFile])
    fresh_for = 0 if any(is_nearby(place.url) for place in places if place.url) else fresh_for
    earlier: list[ReleaseFile] = []
    with contextlib.suppress(OSError, ValueError):
        is_fresh = time.time() - remembered.stat().st_mtime < fresh_for
        if is_fresh or sources.offline:
            earlier = listing.validate_json(remembered.read_bytes())
        if is_fresh:
            return earlier
    files, remote = [], []
    for index, link in _search(name, sources, cache, seconds):
        file = ReleaseFile(version=version_of(link.filename, name) or "", **link._asdict())
        if index.is_remote:
            remote.append(file)
        elif (folder := local_path(index.url)) and index.flat and not file.requires_python:
            wheel = (folder if folder.is_dir() else folder.parent) / file.filename
            file = file.model_copy(update={"requires_python": wheel_requires_python(wheel)})
        files.append(file)
    if remote:
        _remember(remembered, listing.dump_json(remote))
    return [*files, *earlier]


def _remember(path: Path, content: bytes) -> None:
    """The same answer only gets a new time, since a new file would have the cache measured."""
    with contextlib.suppress(OSError):
        if path.read_bytes() == content:
            path.touch()
            return
    write_atomically(path, content, durable=False)


def _search(
    name: str, sources: Sources, cache: Path, seconds: float
) -> list[tuple[PackageIndex, Link]]:
    """uv knows of hosts that refuse whatever they lack, so it is asked whether to go past one."""
    try:
        return search(name, sources, seconds)
    except IndexFault as fault:
        if (
            fault.status != 403
            or sources.index_of(name)
            or fault.index not in sources.searched[:-1]
        ):
            raise
        try:
            with workspace(cache) as folder:
                resolver = Resolver(own_interpreter(), sources, folder, seconds)
                resolver.lock([name], with_dependencies=False)
        except InstallError:
            raise fault from None
        others = tuple(index for index in sources.searched if index != fault.index)
    return _search(name, sources.model_copy(update={"searched": others}), cache, seconds)
