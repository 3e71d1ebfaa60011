"""Find a package's releases, and choose those that a command is to try."""

from collections.abc import Sequence

from packaging.version import Version

from ...manifests.config.models import PackageConfig, fixed_time
from ...manifests.config.settings import Settings
from ...snapshots.store.folder import SnapshotSummary, Store
from ...snapshots.store.origins import PUBLIC, of_one_origin
from ...support.errors import CouldNotFindOut, InputError
from ..indexes import Sources, find_sources
from .files import list_files
from .selection import ListedRelease, group_releases, select_releases

# How old a list of releases may be, for the several steps or processes of one command.
JUST_LISTED = 60
# And for a check, which is repeated while one edits.
LATELY_LISTED = 600


def find_releases(
    name: str, settings: Settings, fresh_for: float = 0, sources: Sources | None = None
) -> list[ListedRelease]:
    """Every release, in version order. A list up to `fresh_for` seconds old will do."""
    sources = sources or find_sources(settings)
    if name in sources.unfollowed:
        raise CouldNotFindOut(
            f"{sources.refusal(name)} To compare two of its versions, give `diff` their folders."
        )
    seconds = settings.options.limits.release_seconds
    releases = group_releases(list_files(name, sources, settings.cache, seconds, fresh_for))
    if sources.offline:
        stored = stored_offline(name, settings, sources)
        unlisted = {Version(s.version) for s in stored}.difference(r.version for r in releases)
        releases += [ListedRelease(version, ()) for version in unlisted]
        releases.sort(key=lambda release: release.version)
    if releases:
        return releases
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


def stored_offline(name: str, settings: Settings, sources: Sources) -> list[SnapshotSummary]:
    """The stored snapshots that can stand for a package when no index can be asked.

    They are those from its own sources. Where nothing says where it comes from, any one origin's
    will do; and unless the project says, so will those whose origin was not noted.
    """
    own, stored = sources.origin_of(name), Store(settings.store).summaries(name)
    if own == PUBLIC:
        return of_one_origin(stored, lambda _: own)
    allowed = (own,) if sources.is_declared(name) else (own, None)
    return [summary for summary in stored if summary.origin in allowed]


def choose_among(
    listed: list[ListedRelease],
    package: PackageConfig,
    settings: Settings,
    sources: Sources,
    only: Sequence[str],
) -> list[ListedRelease]:
    """Those of the listed releases that are in range, and existed as of the time asked for."""
    as_of = settings.options.as_of
    cutoff = fixed_time(as_of)
    releases = select_releases(package.parsed, listed, only, cutoff)
    is_undated = any(release.files and release.uploaded() is None for release in releases)
    if is_undated and (as_of == "release" or (cutoff and not sources.find_links)):
        raise CouldNotFindOut(
            f"--as-of needs upload dates, and where {package.name} comes from there are none. "
            "Leave it out, or use an index that gives them."
        )
    return releases
