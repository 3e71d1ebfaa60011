"""List a package's releases, and choose those that a requirement stands for."""

import contextlib
import functools
import hashlib
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from packaging import tags
from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version
from pydantic import TypeAdapter

from reconcile.symbols import Frozen
from reconcile.versions import spell_requirement

from ..manifests.config.settings import Settings
from ..support.cache import workspace
from ..support.errors import CouldNotFindOut, InputError
from ..support.files import local_path, write_atomically
from ..support.folders import is_nearby
from .distribution import wheel_requires_python
from .index_pages import IndexFault, Link, search, version_of
from .indexes import PackageIndex, Sources, find_sources
from .installer import Resolver
from .interpreters import own_interpreter
from .uv import InstallError

# How old a list of releases may be, for the several steps or processes of one command.
JUST_LISTED = 60
# And for a check, which is repeated while one edits.
LATELY_LISTED = 600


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


@dataclass(frozen=True)
class ListedRelease:
    """One version of a package, with the files that an index lists for it."""

    version: Version
    files: tuple[ReleaseFile, ...]

    @property
    def yanked(self) -> bool:
        """Whether every one of its files was yanked."""
        return bool(self.files) and all(file.yanked for file in self.files)

    @property
    def requires_python(self) -> str | None:
        """The range of Pythons that the first file to give one has."""
        return next((file.requires_python for file in self.files if file.requires_python), None)

    def uploaded(self, python: str | None = None) -> datetime | None:
        """When it could first be installed on that Python: wheels can follow years later."""
        files = (self.wheels_for(python) if python else ()) or self.files
        return min((file.uploaded for file in files if file.uploaded), default=None)

    def allows(self, python: str) -> bool:
        """By Requires-Python, for a full version such as 3.11.7."""
        return _allows(self.requires_python or "", python)

    def wheels_for(self, python: str) -> list[ReleaseFile]:
        """The wheels that install on this platform, under that version of CPython."""
        usable = _usable_tags(python)
        return [f for f in self.files if f.is_wheel and usable & _tags_of(f.filename)]


# A search through history asks these of every release, for every installed Python.
@functools.lru_cache(maxsize=1024)
def _allows(specifiers: str, python: str) -> bool:
    with contextlib.suppress(InvalidSpecifier):  # installers ignore a malformed one too
        return SpecifierSet(specifiers).contains(python, prereleases=True)
    return True


def _tags_of(wheel: str) -> frozenset[tags.Tag]:
    return _parse_tags("-".join(wheel.removesuffix(".whl").split("-")[-3:]))


_parse_tags = functools.lru_cache(maxsize=1024)(tags.parse_tag)


@functools.cache
def _usable_tags(python: str) -> frozenset[tags.Tag]:
    version = tuple(map(int, python.split(".")[:2]))
    interpreter = f"cp{version[0]}{version[1]}"
    return frozenset(
        [*tags.cpython_tags(version, [interpreter]), *tags.compatible_tags(version, interpreter)]
    )


def find_releases(
    name: str,
    settings: Settings,
    fresh_for: float = 0,
    sources: Sources | None = None,
    also: Iterable[str] = (),
) -> list[ListedRelease]:
    """Every release, in version order. A list up to `fresh_for` seconds old will do.

    The versions in `also` count although no file of them is listed.
    """
    sources = sources or find_sources(settings)
    if name in sources.unfollowed:
        raise CouldNotFindOut(
            f"{sources.refusal(name)} To compare two of its versions, give `diff` their folders."
        )
    seconds = settings.options.limits.release_seconds
    releases = group_releases(list_files(name, sources, settings.cache, seconds, fresh_for))
    unlisted = set(map(Version, also)).difference(release.version for release in releases)
    releases += [ListedRelease(version, ()) for version in unlisted]
    if releases:
        return sorted(releases, key=lambda release: release.version)
    if sources.offline:
        raise CouldNotFindOut(
            f"Nothing is known of '{name}' offline. Run once without --offline, "
            "or give --find-links."
        )
    if sources.index_of(name):
        raise InputError(
            f"There is no package named '{name}' on the index that the project assigns it to. "
            "Check that source, and your credentials for it."
        )
    place = "on the index" if sources.searched else "in --find-links"
    raise InputError(
        f"There is no package named '{name}' {place}. Check the spelling, "
        "or give --index-url or --find-links."
    )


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
    """An unchanged file is only touched: a new file would make the cache's size be measured."""
    with contextlib.suppress(OSError):
        if path.read_bytes() == content:
            path.touch()
            return
    write_atomically(path, content, durable=False)


def _search(
    name: str, sources: Sources, cache: Path, seconds: float
) -> list[tuple[PackageIndex, Link]]:
    """Some hosts answer 403 for a package that they lack. One is skipped if uv skips it too."""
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


def group_releases(files: Sequence[ReleaseFile]) -> list[ListedRelease]:
    """In version order, which is not the order of upload."""
    grouped: defaultdict[Version, list[ReleaseFile]] = defaultdict(list)
    parsed = {text: Version(text) for text in {file.version for file in files}}
    for file in files:
        grouped[parsed[file.version]].append(file)
    return [ListedRelease(version, tuple(grouped[version])) for version in sorted(grouped)]


def select_releases(
    requirement: Requirement,
    releases: list[ListedRelease],
    only: Sequence[str],
    cutoff: datetime | None,
) -> list[ListedRelease]:
    """Yanked releases and pre-releases count only when they are named."""
    specifier, asked = requirement.specifier, spell_requirement(requirement)
    existing = [r for r in releases if not cutoff or (r.uploaded() or cutoff) <= cutoff]
    in_range = [
        release for release in existing if specifier.contains(release.version, prereleases=True)
    ]
    when = f" as of {cutoff:%Y-%m-%d %H:%M} UTC" if cutoff else ""
    if only:
        wanted = {_version(text) for text in only}
        if missing := wanted.difference(release.version for release in in_range):
            raise InputError(
                f"--release {min(missing)} is not a release of {asked}{when}. "
                f"{_span(in_range or existing or releases)}"
            )
        return [release for release in in_range if release.version in wanted]
    is_pinned = any(
        part.operator in ("==", "===") and "*" not in part.version for part in specifier
    )
    standing = [release for release in in_range if is_pinned or not release.yanked]
    final = [r for r in standing if specifier.prereleases or not r.version.is_prerelease]
    if not standing:
        yanked = " that is not yanked" if in_range else ""
        raise InputError(f"No release{yanked} matches {asked}{when}. {_span(existing or releases)}")
    return final or standing


def _version(text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise InputError(f"--release '{text}' is not a version. Write it like 2.0.5.") from None


def _span(releases: list[ListedRelease]) -> str:
    first, last = releases[0].version, releases[-1].version
    return f"There is only {first}." if first == last else f"Choose from {first} to {last}."
