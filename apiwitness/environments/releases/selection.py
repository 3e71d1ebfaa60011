"""Choose the releases that a requirement stands for."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from packaging import tags
from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import parse_wheel_filename
from packaging.version import InvalidVersion, Version

from reconcile.requirements import spell_requirement

from ...support.errors import InputError
from .files import ReleaseFile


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
        with contextlib.suppress(InvalidSpecifier):  # installers ignore a malformed one too
            return SpecifierSet(self.requires_python or "").contains(python, prereleases=True)
        return True

    def wheels_for(self, python: str) -> list[ReleaseFile]:
        """The wheels that install on this platform, under that version of CPython."""
        usable = _usable_tags(python)
        return [
            f for f in self.files if f.is_wheel and usable & parse_wheel_filename(f.filename)[3]
        ]


@functools.cache
def _usable_tags(python: str) -> frozenset[tags.Tag]:
    version = tuple(map(int, python.split(".")[:2]))
    interpreter = f"cp{version[0]}{version[1]}"
    return frozenset(
        [*tags.cpython_tags(version, [interpreter]), *tags.compatible_tags(version, interpreter)]
    )


def group_releases(files: Sequence[ReleaseFile]) -> list[ListedRelease]:
    """In version order, which is not the order of upload."""
    grouped: defaultdict[Version, list[ReleaseFile]] = defaultdict(list)
    for file in files:
        grouped[Version(file.version)].append(file)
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
