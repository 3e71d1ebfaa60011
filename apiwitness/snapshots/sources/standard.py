"""The standard library as a package, whose releases are Python's minor versions."""

import contextlib
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from reconcile.snapshot import Pin

from ...environments.distribution import Distribution, site_packages
from ...environments.indexes import Sources
from ...environments.installer import Lock, Resolver
from ...environments.interpreters import interpreters_by_nearness
from ...environments.releases import ListedRelease, select_releases
from ...environments.standard import read_standard_library, standard_roots
from ...environments.uv import InstallError
from ...manifests.config.models import PackageConfig, fixed_time
from ...manifests.config.settings import Settings
from ...manifests.pythons import OLDEST_MINOR
from ..sandbox import LiveWitness
from ..store.folder import Store
from ..store.key import SnapshotKey
from .any_build import for_any_build, open_classes
from .packages import Finisher, ReleaseSource

LAST_OF_PYTHON_2 = Version("2.7")
LARGEST_MINOR = 99
EMPTY_LOCK = 'lock-version = "1.0"\ncreated-by = "apiwitness"\npackages = []\n'


class StandardLibrary(ReleaseSource):
    """Each release comes with an interpreter, so no index is asked and nothing is installed."""

    is_indexed = False

    def title(self, name: str) -> str:
        """The name of the language."""
        return "Python"

    def releases(
        self, name: str, settings: Settings, sources: Sources, fresh_for: float
    ) -> list[ListedRelease]:
        """Up to the newest that is installed or stored."""
        return python_releases(s.version for s in Store(settings.store).summaries(name))

    def choose(
        self,
        package: PackageConfig,
        listed: list[ListedRelease],
        only: Sequence[str],
        settings: Settings,
        sources: Sources,
    ) -> list[ListedRelease]:
        """A version that is asked for counts as a release, so that it is reported as missing."""
        known = [*(str(release.version) for release in listed), *only]
        listed = python_releases(known, package.parsed.specifier)
        return select_releases(package.parsed, listed, only, None)

    def keys(
        self, package: PackageConfig, version: Version, settings: Settings, sources: Sources
    ) -> list[SnapshotKey]:
        """Only one, since a release is its own Python."""
        asked = package.model_dump(include={"setup", "probes", "event_bases"})
        minor = f"{version.major}.{version.minor}"
        return [SnapshotKey(name=package.name, version=minor, python=minor, **asked)]

    def unsupported(self, key: SnapshotKey) -> str:
        """The witnesses do not run on the oldest Pythons."""
        is_too_old = Version(key.version) < Version(f"3.{OLDEST_MINOR}")
        return f"Snapshots need Python 3.{OLDEST_MINOR} or later." if is_too_old else ""

    def import_names(self) -> set[str]:
        """Those of every installed Python."""
        names: set[str] = set()
        for interpreter in interpreters_by_nearness():
            with contextlib.suppress(InstallError):  # its own snapshot will say what is wrong
                names |= standard_roots(interpreter)
        return names

    def lock(
        self, key: SnapshotKey, resolver: Resolver, uploaded: datetime | None, own_day: bool
    ) -> Lock:
        """Only the additions are resolved."""
        if key.additions:
            return resolver.lock(key.additions, fixed_time(key.as_of))
        pin = Pin(name=key.name, version=resolver.interpreter.version)
        return Lock(text=EMPTY_LOCK, pins=(pin,), cutoff=datetime.now(UTC).replace(microsecond=0))

    def install(
        self, key: SnapshotKey, lock: Lock, environment: Path, resolver: Resolver
    ) -> Distribution:
        """Only remove the virtual environment's own hook, which patches distutils."""
        for hook in (path for site in site_packages(environment) for path in site.glob("*.pth")):
            hook.unlink()
        return read_standard_library(resolver.interpreter)

    def finisher(self, witness: LiveWitness, release: Distribution, seconds: float) -> Finisher:
        """Call nothing absent that another platform or build may have."""
        return partial(for_any_build, opened=open_classes(witness, release, seconds))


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
