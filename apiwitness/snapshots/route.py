"""The route to a snapshot: from the store, from a published site, or by taking it."""

import contextlib
import hashlib
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path

from packaging.version import Version

from reconcile.partial import PartialApi
from reconcile.snapshot import Pin, Record, Snapshot

from ..environments.distribution import wheel_requires_python
from ..environments.indexes import Sources, find_sources
from ..environments.installer import FreshPages
from ..environments.interpreters import Interpreter
from ..environments.releases import (
    ListedRelease,
    ReleaseFile,
)
from ..environments.specs.current import project_python
from ..manifests.config.models import PackageConfig
from ..manifests.config.settings import Settings
from ..manifests.origins import FILES
from ..support.cache import AMONG_PINS, PARTIAL
from ..support.errors import ApiwitnessError, InputError
from ..support.parallel import in_parallel
from ..support.processes import warm_up_shared
from ..support.progress import Progress
from ..support.snapshot_files import read_snapshot
from .matrix.cluster import connect
from .matrix.jobs import Job, Outcome, plan
from .matrix.machine import COMMAND
from .matrix.scheduling import run_jobs, stored_record
from .partial import Widener
from .sandbox.box import sandbox_notes
from .site import SiteReleases
from .sources import source_of, stored_offline
from .store.folder import SnapshotSummary, Store
from .store.key import Reach, SnapshotKey, is_current

MOST_SNAPSHOTS = 50_000
FIRST_WORKERS = 2
Getter = Callable[[Sequence[SnapshotKey]], list[Outcome]]


class Snapshots:
    """The releases and snapshots of one command.

    A list of releases may be `fresh_for` seconds old. With `up_to_date`, dependencies are resolved
    again before a stored snapshot stands. A command that guesses packages, as from a module's name,
    gives those that the user `named` or has installed. Any other that the project does not declare
    is then never built from source, and runs only in a real sandbox.
    """

    def __init__(
        self,
        settings: Settings,
        progress: Progress,
        fresh_for: float = 0,
        up_to_date: bool = False,
        named: Collection[str] | None = None,
    ) -> None:
        self.settings = settings
        self.progress = progress
        self.pages = FreshPages()
        self._fresh_for = fresh_for
        self._up_to_date = up_to_date
        self._named = named
        self._guesses: set[str] = set()
        self._records: list[Record] = []
        self._listed: dict[str, dict[Version, ListedRelease] | ApiwitnessError] = {}

    @cached_property
    def _project_python(self) -> str | None:
        return project_python(self.settings)

    def releases(self, name: str) -> list[ListedRelease]:
        """Every release of a package, in version order."""
        return self._site.releases(name) if self._site else list(self._by_version(name).values())

    def choose(self, package: PackageConfig, only: Sequence[str] = ()) -> list[ListedRelease]:
        """The releases in the package's range, or `only` those of them."""
        if self._site:
            return self._site.choose(package, only)
        listed = self.releases(package.name)
        return source_of(package.name).choose(package, listed, only, self.settings, self.sources)

    def want(self, package: PackageConfig, versions: Sequence[Version]) -> list[SnapshotKey]:
        """The snapshots that the settings ask for: one for each release and Python."""
        keys = source_of(package.name).keys
        return [key for one in versions for key in keys(package, one, self.settings, self.sources)]

    def want_newest(self, package: PackageConfig) -> SnapshotKey:
        """The snapshot of the newest release in the package's range."""
        return self.want(package, [self.choose(package)[-1].version])[0]

    def get(
        self,
        wanted: Sequence[SnapshotKey],
        strict_extras: bool = False,
        scheduler: str | None = None,
        on_outcome: Callable[[Outcome], None] = lambda _: None,
    ) -> list[Outcome]:
        """The outcome of each wanted snapshot, in order.

        With `strict_extras`, an extra that no release has is an error. `on_outcome` hears of each
        job as it ends.
        """
        if len(wanted) > MOST_SNAPSHOTS:
            raise InputError(
                f"That is {len(wanted):,} environments, past the limit of {MOST_SNAPSHOTS:,}. "
                "Narrow the range."
            )
        width, published = self.settings.options.jobs, self._fetch(wanted)
        with connect(scheduler, width) if scheduler else contextlib.nullcontext() as cluster:
            interpreters = cluster.interpreters if cluster else None
            steps = [published.get(one) or self._stored_or_job(one, interpreters) for one in wanted]
            seen = {s.wanted.name for s in steps if isinstance(s, Outcome) and s.record}
            built = run_jobs(
                [step for step in steps if isinstance(step, Job)],
                self.settings.jobs,
                self.pages,
                self.progress,
                cluster,
                lambda name: strict_extras and name not in seen,
                on_outcome,
            )[::-1]
        outcomes = [step if isinstance(step, Outcome) else built.pop() for step in steps]
        self._records += [one.record for one in outcomes if one.record and one.built]
        return [self.widening(outcome) for outcome in outcomes]

    def warm_up(self) -> None:
        """If no environment has been looked at before, get ready to take snapshots."""
        if not (self.settings.cache / AMONG_PINS).exists():
            warm_up_shared(COMMAND, min(self.settings.jobs, FIRST_WORKERS))

    def reaching(
        self, wanted: SnapshotKey, paths: Iterable[str], names: Iterable[str] = ()
    ) -> SnapshotKey:
        """The same, where a partial snapshot will do that has the modules along these paths."""
        store = self._partial_store(wanted.name)
        reach = Reach(paths=tuple(sorted(paths)), store=store, names=tuple(sorted(names)))
        return wanted if wanted.wheel else wanted.model_copy(update={"reach": reach})

    def widening(self, outcome: Outcome, get: Getter | None = None) -> Outcome:
        """The outcome, whose snapshot, if it is partial, widens through `get` or our own."""
        if not (outcome.file and outcome.record and outcome.record.unexamined):
            return outcome
        wanted, file = outcome.wanted, outcome.file
        assert wanted.reach is not None
        first = wanted.reach.paths

        def take(paths: Collection[str] | None) -> Snapshot | None:
            folder = wanted.folder if wanted.folder and wanted.folder.is_dir() else None
            whole = wanted.model_copy(update={"reach": None, "folder": folder})
            asked = whole if paths is None else self.reaching(whole, {*first, *paths})
            [wider] = (get or self.get)([asked])
            return wider.load() if wider.record and wider.has_api == outcome.has_api else None

        @cache
        def load() -> Snapshot:
            snapshot = read_snapshot(file)
            if isinstance(snapshot.api, PartialApi):
                snapshot.api.widen = Widener(take)
            return snapshot

        return outcome.model_copy(update={"kept": load})

    def pins_of(self, name: str, version: str) -> list[Pin]:
        """The release, with its files' hashes, as its whole and partial snapshots have it."""
        stores = self.store, Store(self._partial_store(name))
        taken = (r.provenance for store in stores for r in store.records(name, version).values())
        return [one.release for one in taken if self._is_own(name, one.origin)]

    @property
    def notes(self) -> list[str]:
        """What the answer must say of the releases that `get` has run outside a sandbox."""
        return sandbox_notes(self._records)

    def mark_as_guess(self, name: str) -> None:
        """Treat one package as a guess, in a command whose others are all the user's."""
        self._guesses.add(name)

    def job(
        self, wanted: SnapshotKey, interpreters: Sequence[Interpreter] | None = None
    ) -> Job | Outcome:
        """How the snapshot would be taken, or the outcome that says why it cannot be."""
        release, store = self._release(wanted), self._store_for(wanted)
        is_guess = self._is_guess(wanted.name)
        sources = self.sources
        if is_guess:  # a build runs outside the sandbox
            sources = sources.model_copy(update={"allow_builds": False})
        usual = None if wanted.python else self._project_python
        planned = plan(wanted, release, self.settings, sources, store, interpreters, usual)
        if isinstance(planned, Job):
            return planned.model_copy(update={"needs_sandbox": is_guess})
        if planned.obstacle and sources.allow_builds != self.sources.allow_builds:
            error = f"{planned.reason} No package that is only a guess is built, so declare it."
            obstacle = planned.obstacle.model_copy(update={"error": error})
            return Outcome(wanted=planned.wanted, obstacle=obstacle)
        return planned

    @cached_property
    def store(self) -> Store:
        """What is stored or published, for choosing what to ask for."""
        return self._site.mirror if self._site else Store(self.settings.store)

    def summaries(self, name: str) -> list[SnapshotSummary]:
        """What is stored or published of the package that the project means by that name."""
        summaries = self.store.summaries(name)
        own = {origin for origin in {s.origin for s in summaries} if self._is_own(name, origin)}
        return [summary for summary in summaries if summary.origin in own]

    def is_at_hand(self, wanted: SnapshotKey) -> bool:
        """Whether `get` would answer without asking an index."""
        is_own = self._is_own(wanted.name, wanted.origin)
        return is_own and (self._site is not None or self._stored(wanted) is not None)

    @cached_property
    def _site(self) -> SiteReleases | None:
        site = self.settings.site
        return SiteReleases(self.settings, site, self._is_own) if site else None

    @cached_property
    def sources(self) -> Sources:
        """Where packages come from."""
        return find_sources(self.settings)

    def _is_guess(self, name: str) -> bool:
        is_named = name not in self._guesses if self._named is None else name in self._named
        if is_named or not source_of(name).is_indexed:
            return False
        known = [package.name for package in self.settings.packages]
        with contextlib.suppress(InputError):  # files that cannot be read vouch for nothing
            known += [declared.name for declared in self.settings.manifest.requirements]
        return name not in known

    def _is_own(self, name: str, origin: str | None) -> bool:
        """Whether a snapshot of that origin is of the package that the project means."""
        if not source_of(name).is_indexed:
            return True
        sources = self.sources
        if origin == sources.origin_of(name):
            return True
        if self._site:  # whose publisher may well use another mirror
            return not sources.is_declared(name)
        # Where nothing says where it comes from, the user's own wheels beat a stranger's package.
        may_stand_in = sources.offline or origin == FILES
        stored = stored_offline(name, self.settings, sources) if may_stand_in else []
        return any(summary.origin == origin for summary in stored)

    def _has_fixed_files(self, name: str) -> bool:
        """False on an index of one's own, where a version's files may have been replaced."""
        sources = self.sources
        is_own = self.settings.options.index_url or sources.find_links or sources.is_declared(name)
        return not (is_own and source_of(name).is_indexed)

    def _fetch(self, wanted: Sequence[SnapshotKey]) -> dict[SnapshotKey, Outcome]:
        if self._site is None:
            return {}
        plain = [one for one in wanted if self._store_for(one) == self.settings.store]
        workers, fetch = self.settings.jobs, self._site.outcome
        fetched = in_parallel(fetch, plain, workers, self.progress, "Fetching", lambda w: w.label)
        return dict(zip(plain, fetched, strict=True))

    def _stored_or_job(
        self, wanted: SnapshotKey, interpreters: Sequence[Interpreter] | None
    ) -> Job | Outcome:
        if wanted.python and (stored := self._stored(wanted)):
            return stored
        planned = self.job(wanted, interpreters)
        stored = None if wanted.python else self._stored(planned.wanted)
        return stored or self._from_other_origin(planned.wanted) or planned

    def _from_other_origin(self, wanted: SnapshotKey) -> Outcome | None:
        """Offline, a stored snapshot of the release from another origin, if one may be used."""
        sources, store = self.sources, self._store_for(wanted)
        is_cut_off = sources.offline and all(p.is_remote for p in sources.places_of(wanted.name))
        if (
            not is_cut_off
            or not source_of(wanted.name).is_indexed
            or (store / wanted.slot).exists()
        ):
            return None
        for origin in {s.origin for s in stored_offline(wanted.name, self.settings, sources)}:
            other = wanted.model_copy(update={"origin": origin})
            if record := stored_record(other, store)[0]:
                return Outcome.of(other, store, record)
        return None

    def _stored(self, wanted: SnapshotKey) -> Outcome | None:
        store = self._store_for(wanted)
        resolves_first = self._up_to_date or not self._has_fixed_files(wanted.name)
        record = None if resolves_first else stored_record(wanted, store)[0]
        if record and is_current(record, wanted, offline=self.sources.offline):
            return Outcome.of(wanted, store, record)
        return None

    def _store_for(self, wanted: SnapshotKey) -> Path:
        """The store is for what an index calls by that version; all else goes to the cache."""
        folder = self.settings.cache
        if wanted.wheel:
            with open(wanted.wheel, "rb") as stream:
                return folder / "local" / hashlib.file_digest(stream, "sha256").hexdigest()[:32]
        if wanted.among is not None:
            return folder / AMONG_PINS / _folder_of(wanted.name)
        return self.settings.store

    def _partial_store(self, name: str) -> Path:
        whole_kb = self.settings.options.limits.whole_kb
        return self.settings.cache / PARTIAL / _folder_of(f"{name} {whole_kb}")

    def _by_version(self, name: str) -> dict[Version, ListedRelease]:
        """A failure is remembered too, so that an index that is down is asked only once."""
        if name not in self._listed:
            fresh_for = self._fresh_for if self._has_fixed_files(name) else 0
            try:
                found = source_of(name).releases(name, self.settings, self.sources, fresh_for)
                self._listed[name] = {release.version: release for release in found}
            except ApiwitnessError as error:
                self._listed[name] = error
        if isinstance(listed := self._listed[name], ApiwitnessError):
            raise listed
        return listed

    def _release(self, wanted: SnapshotKey) -> ListedRelease:
        version = Version(wanted.version)
        if not source_of(wanted.name).is_indexed:
            return ListedRelease(version, ())
        if wanted.wheel:
            wheel = Path(wanted.wheel)
            python = wheel_requires_python(wheel)
            file = ReleaseFile(filename=wheel.name, version=wanted.version, requires_python=python)
            return ListedRelease(version, (file,))
        with contextlib.suppress(ApiwitnessError):  # resolving will say what is wrong
            if release := self._by_version(wanted.name).get(version):
                return release
        return ListedRelease(version, ())


def _folder_of(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:16]
