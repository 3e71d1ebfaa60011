"""Where releases come from: package indexes, or the installed Pythons for the standard library."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from reconcile.api import Api
from reconcile.join import LiveTestimony, SourceTestimony
from reconcile.snapshot import Pin

from ..environments.distribution import Distribution, read_distribution, site_packages
from ..environments.indexes import Sources
from ..environments.installer import Lock, Resolver
from ..environments.interpreters import interpreters_by_nearness
from ..environments.releases import ListedRelease, find_releases, select_releases
from ..environments.standard import read_standard_library, standard_roots
from ..environments.uv import InstallError
from ..environments.virtual import install_once
from ..manifests.config.models import PackageConfig, fixed_time
from ..manifests.config.settings import Settings
from ..manifests.origins import PUBLIC
from ..manifests.pythons import OLDEST_MINOR
from ..support.errors import CouldNotFindOut
from ..support.installed import PYTHON
from .any_build import for_any_build, open_classes
from .sandbox.witnesses import LiveWitness
from .store.folder import SnapshotSummary, Store, of_one_origin
from .store.key import SnapshotKey

JUST_AFTER = timedelta(seconds=1)  # uv leaves out a file uploaded at the very cut-off
SAME_DAY = timedelta(days=1)

Finisher = Callable[[Api, SourceTestimony, LiveTestimony], Api]

LAST_OF_PYTHON_2 = Version("2.7")
LARGEST_MINOR = 99
EMPTY_LOCK = 'lock-version = "1.0"\ncreated-by = "apiwitness"\npackages = []\n'


class ReleaseSource:
    """Releases that an index lists and uv installs. Another source overrides what differs."""

    is_indexed = True
    """Whether a release has files and an origin, and can be installed and pinned."""

    def title(self, name: str) -> str:
        """What a sentence calls the package."""
        return name

    def releases(
        self, name: str, settings: Settings, sources: Sources, fresh_for: float
    ) -> list[ListedRelease]:
        """Every release, in version order. A list up to `fresh_for` seconds old will do."""
        stored = stored_offline(name, settings, sources) if sources.offline else []
        return find_releases(name, settings, fresh_for, sources, [s.version for s in stored])

    def choose(
        self,
        package: PackageConfig,
        listed: list[ListedRelease],
        only: Sequence[str],
        settings: Settings,
        sources: Sources,
    ) -> list[ListedRelease]:
        """The releases that are in range, and existed as of the time asked for."""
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

    def keys(
        self, package: PackageConfig, version: Version, settings: Settings, sources: Sources
    ) -> list[SnapshotKey]:
        """The snapshots of a release that the settings ask for: one for each Python."""
        pythons: list[str | None] = [*sorted(set(settings.options.python), key=Version)]
        return [
            SnapshotKey(
                name=package.name,
                version=str(version),
                python=python,
                origin=sources.origin_of(package.name),
                extras=package.extras,
                additions=package.additions,
                as_of=settings.options.as_of,
                setup=package.setup,
                probes=package.probes,
                event_bases=package.event_bases,
                suffix=f"-py{python}" if pythons[1:] else "",
            )
            for python in pythons or [None]
        ]

    def unsupported(self, key: SnapshotKey) -> str:
        """Why no interpreter could take the snapshot, whichever are installed; else empty."""
        return ""

    def import_names(self) -> set[str]:
        """The top-level modules that are known without a snapshot or a download."""
        return set()

    def lock(
        self, key: SnapshotKey, resolver: Resolver, uploaded: datetime | None, own_day: bool
    ) -> Lock:
        """What to install. With `own_day`, as of the release's upload, whatever the key says."""

        def as_of(cutoff: datetime | None) -> Lock:
            beside, constraints = ((), ()) if own_day else (key.beside, key.among or ())
            asked = [key.requirement, *key.additions, *beside], cutoff, constraints
            # On an index of one's own, a version's files may have been replaced.
            return (key.origin == PUBLIC and resolver.from_cache(*asked)) or resolver.lock(*asked)

        if uploaded is None or not (own_day or key.as_of == "release"):
            return as_of(fixed_time(key.as_of))
        try:
            return as_of(uploaded + JUST_AFTER)
        except InstallError as error:
            if error.transient:
                raise
        # Packages that are released together reach the index minutes apart.
        return as_of(uploaded + SAME_DAY)

    def install(
        self, key: SnapshotKey, lock: Lock, environment: Path, resolver: Resolver
    ) -> Distribution:
        """Make the release importable in a virtual environment, and find its modules."""
        install_once(lock, environment, resolver.sources, resolver.folder, resolver.seconds)
        minor = resolver.interpreter.minor
        return read_distribution(key.name, key.version, minor, site_packages(environment))

    def always_examined(self, release: Distribution) -> list[str]:
        """The modules that even a partial snapshot has: those that tell whether it imports."""
        return release.main_roots

    def finisher(self, witness: LiveWitness, release: Distribution, seconds: float) -> Finisher:
        """A function that corrects the joined API. It may not use the witness, which is busy."""
        return lambda api, source, live: api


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

    def always_examined(self, release: Distribution) -> list[str]:
        """None, since it imports if Python starts."""
        return []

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


def source_of(name: str) -> ReleaseSource:
    """The source of a package's releases."""
    return StandardLibrary() if name == PYTHON else ReleaseSource()
