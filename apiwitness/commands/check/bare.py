"""Where the search starts in a check that names no package."""

from collections.abc import Sequence
from datetime import timedelta

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ...environments.interpreters import interpreters_by_nearness
from ...environments.releases import ListedRelease
from ...manifests.config.settings import Settings

# As long as a Python is supported. Older releases seldom import, and no installer picks them.
YEARS_BACK = 5


def wheel_pythons(settings: Settings) -> list[str]:
    """The Pythons of which a release needs a wheel for one; none if it may be built."""
    if settings.options.allow_builds:
        return []
    return list(settings.options.python) or [one.minor for one in interpreters_by_nearness()]


def worth_searching(
    releases: Sequence[ListedRelease],
    declared: SpecifierSet,
    in_use: Version | None,
    pythons: Sequence[str],
) -> list[Version]:
    """The newest, the one in use, and those that can be installed.

    A range with no lower bound starts at the release that was current some years before its newest.
    """
    newest, start = releases[-1], releases[0].version
    has_floor = any(part.operator in (">=", ">", "==", "===", "~=") for part in declared)
    if not has_floor and (uploaded := newest.uploaded()):
        then = uploaded - timedelta(days=365 * YEARS_BACK)
        start = max(
            (r.version for r in releases if (r.uploaded() or uploaded) <= then), default=start
        )

    def can_be_installed(release: ListedRelease) -> bool:
        return not (release.files and pythons) or any(map(release.wheels_for, pythons))

    return [
        release.version
        for release in releases
        if release.version in (in_use, newest.version)
        or (release.version >= start and can_be_installed(release))
    ]
