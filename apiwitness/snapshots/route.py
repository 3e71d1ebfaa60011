"""Where `check` and `diff` get releases and their snapshots: the matrix, or a published site."""

from collections.abc import Sequence
from typing import Protocol

from packaging.version import Version

from ..config.models import PackageConfig, fixed_time
from ..config.settings import Settings
from ..environments.interpreters import own_interpreter
from ..errors import CouldNotFindOut, InputError
from ..matrix.jobs import PLATFORM, Job, Obstacle, Outcome
from ..matrix.planning import LATELY_LISTED, choose_among, find_releases, plan
from ..matrix.scheduling import run_jobs
from ..progress import Progress
from ..releases.files import ReleaseFile
from ..releases.selection import ListedRelease, select_releases
from ..render.words import listing
from ..store.folder import SnapshotSummary
from ..store.manifest import SitePackage
from ..store.mirror import Mirror
from ..support.parallel import in_parallel


class Supply(Protocol):
    def releases(self, name: str) -> list[ListedRelease]: ...

    def choose(self, package: PackageConfig, only: Sequence[str] = ()) -> list[ListedRelease]: ...

    def outcomes(
        self, package: PackageConfig, releases: Sequence[ListedRelease], strict_extras: bool = False
    ) -> list[Outcome]: ...


def supply_for(settings: Settings, progress: Progress) -> Supply:
    return FromSite(settings, progress) if settings.site else FromMatrix(settings, progress)


class FromMatrix:
    def __init__(self, settings: Settings, progress: Progress) -> None:
        self._settings = settings
        self._progress = progress
        # On an index of one's own, a version's files may have been replaced.
        self._is_settled = not (settings.options.index_url or settings.options.find_links)

    def releases(self, name: str) -> list[ListedRelease]:
        return find_releases(name, self._settings, LATELY_LISTED if self._is_settled else 0)

    def choose(self, package: PackageConfig, only: Sequence[str] = ()) -> list[ListedRelease]:
        return choose_among(self.releases(package.name), package, self._settings, only)

    def outcomes(
        self, package: PackageConfig, releases: Sequence[ListedRelease], strict_extras: bool = False
    ) -> list[Outcome]:
        jobs = plan(package, releases, self._settings)
        return run_jobs(jobs, self._settings.jobs, self._progress, self._is_settled, strict_extras)


class FromSite:
    """It asks no index, and installs nothing."""

    def __init__(self, settings: Settings, progress: Progress) -> None:
        assert settings.site is not None
        self._settings = settings
        self._progress = progress
        self._mirror = Mirror(settings.store, settings.site, settings.options.offline)
        self._shown = self._mirror.site.shown

    def releases(self, name: str) -> list[ListedRelease]:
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
        cutoff = fixed_time(self._settings.options.as_of)
        try:
            return select_releases(package.parsed, self.releases(package.name), only, cutoff)
        except InputError as error:  # the index may well have it
            raise CouldNotFindOut(f"On the site {self._shown}: {error}") from error

    def outcomes(
        self, package: PackageConfig, releases: Sequence[ListedRelease], strict_extras: bool = False
    ) -> list[Outcome]:
        summaries = self._mirror.summaries(package.name)
        pythons: list[str | None] = [*sorted(set(self._settings.options.python), key=Version)]
        jobs = [
            Job(
                name=package.name,
                version=str(release.version),
                extras=package.extras,
                additions=package.additions,
                setup=package.setup,
                as_of=self._settings.options.as_of,
                python=python,
                session=f"{package.name}-{release.version}",
                store=self._settings.store,
                cache=self._settings.cache,
            )
            for release in releases
            for python in pythons or [None]
        ]
        return in_parallel(
            lambda job: self._outcome(job, summaries),
            jobs,
            self._settings.jobs,
            self._progress,
            "Fetching",
            lambda job: job.session,
        )

    def _package(self, name: str) -> SitePackage:
        packages = {package.name: package for package in self._mirror.manifest.packages}
        if name not in packages:
            raise CouldNotFindOut(
                f"The site {self._shown} has no snapshot of {name}, "
                f"only of {listing(packages, 5)}. "
                "Leave --store out to install it here."
            )
        return packages[name]

    def _outcome(self, job: Job, summaries: list[SnapshotSummary]) -> Outcome:
        notes = [f"Read from {self._shown}; a release that it lacks was not tried."]
        if self._mirror.is_stale:
            notes.append("The site was not reached, so its list of releases may be out of date.")
        fitting = [
            s for s in summaries if s.version == job.version and job.python in (None, s.python)
        ]
        if not fitting:
            return Outcome(job=job, obstacle=self._obstacle(job), notes=tuple(notes))
        best = max(fitting, key=lambda summary: _nearness(summary, job))
        record = self._mirror.load(best.slot).record
        taken = record.provenance
        differences = {
            f"on {taken.platform}": taken.platform != PLATFORM,
            f"with the extras [{','.join(taken.extras)}]": taken.extras != job.extras,
            f"with {listing(taken.additions) or 'nothing'} added": taken.additions != job.additions,
            f"as of {taken.as_of}": job.as_of not in ("now", taken.as_of),
        }
        if unlike := [text for text, differs in differences.items() if differs]:
            notes.append(f"Its snapshot was taken {listing(unlike)}.")
        found = job.model_copy(update={"python": best.python, "published": best.slot})
        return Outcome(job=found, record=record, notes=tuple(notes))

    def _obstacle(self, job: Job) -> Obstacle:
        for row in self._package(job.name).releases:
            if row.version == job.version and job.python in (None, row.python) and not row.slot:
                return Obstacle(
                    state=row.state,
                    error=f"The site has no snapshot of it. Its publisher was told: {row.reason}",
                    ruled_out=not row.counts,
                )
        error = "The site has no snapshot of it" + (
            f" on Python {job.python}." if job.python else "."
        )
        return Obstacle(state="no-interpreter", error=error)


def _nearness(summary: SnapshotSummary, job: Job) -> tuple[object, ...]:
    """The snapshot that this machine would have taken comes first."""
    own = job.model_copy(update={"python": job.python or own_interpreter().minor})
    return (
        summary.slot.rpartition("/")[2] == own.slot.rpartition("/")[2],
        summary.platform == PLATFORM,
        set(job.extras) <= set(summary.extras),
        summary.python == own.python,
        summary.verified,
    )
