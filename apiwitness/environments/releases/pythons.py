"""The releases of the standard library, which are Python's minor versions. No index lists them."""

import contextlib
from collections.abc import Iterable

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from ..interpreters import OLDEST_MINOR, interpreters_by_nearness
from .selection import ListedRelease

LAST_OF_PYTHON_2 = Version("2.7")
LARGEST_MINOR = 99


def python_releases(known: Iterable[str], asked: SpecifierSet | None = None) -> list[ListedRelease]:
    """Every minor version from 3.8 to the newest that is installed or `known`, installed or not.

    The list goes further either way where the `asked` range names a version out there.
    """
    installed = (i.minor for i in interpreters_by_nearness() if not _is_prerelease(i.version))
    named = {*_versions([*installed, *known]), *_ends(asked or SpecifierSet())}
    minors = [OLDEST_MINOR, *(v.minor for v in named if v.major == 3 and v.minor <= LARGEST_MINOR)]
    older = [LAST_OF_PYTHON_2] if any(version.major == 2 for version in named) else []
    series = range(0 if older else min(minors), max(minors) + 1)
    return [ListedRelease(v, ()) for v in (*older, *(Version(f"3.{minor}") for minor in series))]


def _is_prerelease(version: str) -> bool:
    return any(found.is_prerelease for found in _versions([version]))


def _versions(texts: Iterable[str]) -> list[Version]:
    found = []
    for text in texts:
        with contextlib.suppress(InvalidVersion):
            found.append(Version(text))
    return found


def _ends(asked: SpecifierSet) -> Iterable[Version]:
    for part in asked:
        step = {"<": -1, ">": 1}.get(part.operator, 0)
        for version in _versions([part.version.removesuffix(".*")]):
            if part.operator != "!=" and version.minor + step >= 0:
                yield Version(f"{version.major}.{version.minor + step}")
