"""Releases and snapshots from a published site, which asks no index and installs nothing."""

from collections.abc import Callable, Sequence
from functools import cached_property

from packaging.version import Version

from ..environments.interpreters import own_interpreter
from ..environments.releases import ListedRelease, ReleaseFile, select_releases
from ..environments.specs.current import project_python
from ..manifests.config.models import PackageConfig, fixed_time
from ..manifests.config.settings import Settings
from ..support.errors import CouldNotFindOut, InputError
from ..support.words import listing
from .matrix.jobs import BuildFailure, Outcome
from .store.folder import SnapshotSummary
from .store.key import SnapshotKey
from .store.manifest import SitePackage
from .store.site import Mirror


class SiteReleases:
    """The site that the settings name as the store."""

    def __init__(
        self, settings: Settings, site: str, is_own: Callable[[str, str | None], bool]
    ) -> None:
        """`is_own` says whether a package of that name and origin is the one that is meant."""
        self._is_own = is_own
        self._settings = settings
        self.mirror = Mirror(settings.store, site, settings.options.offline)
        self._shown = self.mirror.site.shown

    @cached_property
    def _usual_python(self) -> str:
        return project_python(self._settings) or own_interpreter().minor

    def releases(self, name: str) -> list[ListedRelease]:
        """The releases that the site lists."""
        package = self._package(name)
        yanked = {row.version for row in package.releases if row.yanked}
        uploaded = {row.version: None for row in package.releases} | {
            listed.version: listed.uploaded for listed in package.snapshots
        }
        return [
            ListedRelease(
                Version(text),
                (
                    ReleaseFile(
                        filename="", version=text, yanked=text in yanked, uploaded=uploaded[text]
                    ),
                ),
            )
            for text in sorted(uploaded, key=Version)
        ]

    def choose(self, package: PackageConfig, only: Sequence[str] = ()) -> list[ListedRelease]:
        """Those of them that are in the package's range."""
        cutoff = fixed_time(self._settings.options.as_of)
        try:
            return select_releases(package.parsed, self.releases(package.name), only, cutoff)
        except InputError as error:  # the index may well have it
            raise CouldNotFindOut(f"On the site {self._shown}: {error}") from error

    def _package(self, name: str) -> SitePackage:
        packages = {package.name: package for package in self.mirror.manifest.packages}
        if name not in packages:
            raise CouldNotFindOut(
                f"The site {self._shown} has no snapshot of {name}, "
                f"only of {listing(packages, 5)}. "
                "Leave --store out to install it here."
            )
        origins = {listed.origin for listed in packages[name].snapshots}
        if origins and not any(self._is_own(name, origin) for origin in origins):
            raise CouldNotFindOut(
                f"The site {self._shown} has a package named {name}, but not from the index that "
                "this project takes it from. Leave --store out to install it here."
            )
        return packages[name]

    def outcome(self, wanted: SnapshotKey) -> Outcome:
        """The site's nearest snapshot, with notes on how it differs from the wanted one."""
        summaries = [
            s for s in self.mirror.summaries(wanted.name) if self._is_own(s.name, s.origin)
        ]
        notes = [f"Read from {self._shown}; a release that it lacks was not tried."]
        if self.mirror.is_stale:
            notes.append("The site was not reached, so its list of releases may be out of date.")
        fitting = [
            s
            for s in summaries
            if s.version == wanted.version and wanted.python in (None, s.python)
        ]
        if not fitting:
            return Outcome(wanted=wanted, obstacle=self._obstacle(wanted), notes=tuple(notes))
        best = max(fitting, key=lambda summary: _nearness(summary, wanted, self._usual_python))
        record = self.mirror.load(best.slot).record
        taken = record.provenance
        differences = {
            f"on {taken.platform}": taken.platform != wanted.platform,
            f"with the extras [{','.join(taken.extras)}]": taken.extras != wanted.extras,
            f"with {listing(taken.additions) or 'nothing'} added": taken.additions
            != wanted.additions,
            f"as of {taken.as_of}": wanted.as_of not in ("now", taken.as_of),
        }
        if unlike := [text for text, differs in differences.items() if differs]:
            notes.append(f"Its snapshot was taken {listing(unlike)}.")
        found = wanted.model_copy(update={"python": best.python})
        return Outcome(
            wanted=found, file=self.mirror.folder / best.slot, record=record, notes=tuple(notes)
        )

    def _obstacle(self, wanted: SnapshotKey) -> BuildFailure:
        for row in self._package(wanted.name).releases:
            if (
                row.version == wanted.version
                and wanted.python in (None, row.python)
                and not row.slot
            ):
                return BuildFailure(
                    state=row.state,
                    error=f"The site has no snapshot of it. Its publisher was told: {row.reason}",
                    ruled_out=not row.counts,
                )
        error = "The site has no snapshot of it" + (
            f" on Python {wanted.python}." if wanted.python else "."
        )
        return BuildFailure(state="no-interpreter", error=error)


def _nearness(summary: SnapshotSummary, wanted: SnapshotKey, usual: str) -> tuple[object, ...]:
    """The snapshot that this machine would have taken comes first."""
    own = wanted.model_copy(update={"python": wanted.python or usual})
    return (
        summary.slot.rpartition("/")[2] == own.slot.rpartition("/")[2],
        summary.platform == wanted.platform,
        set(wanted.extras) <= set(summary.extras),
        summary.python == own.python,
        summary.verified,
    )
