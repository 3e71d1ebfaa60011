"""Find a package's releases, and choose those that a command is to try."""

from collections.abc import Sequence

from packaging.version import Version

from ..config.models import PackageConfig, fixed_time
from ..config.settings import Settings
from ..environments import find_sources
from ..errors import CouldNotFindOut, InputError
from ..store.folder import Store
from .files import list_files
from .selection import ListedRelease, group_releases, select_releases

# How old a list of releases may be, for the several steps or processes of one command.
JUST_LISTED = 60
# And for a check, which is repeated while one edits.
LATELY_LISTED = 600


def find_releases(name: str, settings: Settings, fresh_for: float = 0) -> list[ListedRelease]:
    """Every release, in version order. A list up to `fresh_for` seconds old will do."""
    sources = find_sources(settings.options, settings.project)
    releases = group_releases(list_files(name, sources, settings.cache, fresh_for))
    if sources.offline:
        stored = {
            Version(record.version) for record in Store(settings.store).records(name).values()
        }
        unlisted = stored.difference(release.version for release in releases)
        releases = sorted(
            [*releases, *(ListedRelease(version, ()) for version in unlisted)],
            key=lambda r: r.version,
        )
    if releases:
        return releases
    if sources.offline:
        raise CouldNotFindOut(
            f"Nothing is known of '{name}' offline. Run once without --offline, "
            "or give --find-links."
        )
    place = "in --find-links" if sources.no_index else "on the index"
    raise InputError(
        f"There is no package named '{name}' {place}. Check the spelling, "
        "or give --index-url or --find-links."
    )


def choose_releases(
    package: PackageConfig, settings: Settings, only: Sequence[str] = (), fresh_for: float = 0
) -> list[ListedRelease]:
    """The releases in the package's range, or `only` those of them."""
    return choose_among(find_releases(package.name, settings, fresh_for), package, settings, only)


def choose_among(
    listed: list[ListedRelease], package: PackageConfig, settings: Settings, only: Sequence[str]
) -> list[ListedRelease]:
    """Those of the listed releases that are in range, and existed as of the time asked for."""
    as_of = settings.options.as_of
    cutoff = fixed_time(as_of)
    releases = select_releases(package.parsed, listed, only, cutoff)
    is_undated = any(release.files and release.uploaded() is None for release in releases)
    if is_undated and (as_of == "release" or (cutoff and not settings.options.find_links)):
        raise CouldNotFindOut(
            f"--as-of needs upload times, and where {package.name} comes from there are none. "
            "Leave it out, or use an index that gives them."
        )
    return releases
