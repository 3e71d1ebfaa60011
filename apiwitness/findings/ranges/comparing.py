"""Turn a range of one package's releases into the engine's question."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from reconcile.snapshot import Snapshot

from ...analysis.flow.codebase import Codebase
from ...analysis.flow.references import is_under
from ...analysis.imports import run_time_imports
from ...environments.installer import Lock, lacking_wheels, needing_builds
from ...environments.project import UserProject, name_of
from ...environments.uv import InstallError
from ...environments.virtual import Installation
from ...execution.modules import Needs
from ...manifests.config.models import PackageConfig, fixed_time
from ...manifests.project import lock_like_pins
from ...snapshots.finder import PackageFinder
from ...snapshots.loader import SnapshotLoader
from ...snapshots.matrix.jobs import Job, Outcome, resolve
from ...support.errors import ApiwitnessError
from ...support.installed import PYTHON
from ..missing import SEEDED, SEEDED_MODULES, missing_modules
from ..sides import Comparison, ImportedPackage, Release, Side
from .undeclared import UndeclaredDependencies

EARLIER_MAJORS = 2


class ReleaseSide(Side):
    """One release on one Python, with the dependencies that an installer gives it."""

    def __init__(
        self,
        outcome: Outcome,
        taker: UndeclaredDependencies,
        held: Mapping[str, str],
        scratch: contextlib.ExitStack,
    ) -> None:
        """`held` are the versions of the project's other packages, where it runs."""
        wanted = outcome.wanted
        python = f" on Python {wanted.python}" if wanted.suffix else ""
        super().__init__(
            f"{wanted.name} {wanted.version}{python}", taker.route, scratch, wanted.suffix
        )
        self.outcome = outcome
        self._taker = taker
        self._held = held
        self.releases[wanted.name] = Release(wanted.version, outcome)

    def is_faithful(self, snapshot: Snapshot) -> bool:
        """The project may hold a dependency at another version, have the package of an extra
        without asking for the extra, or have setuptools unlisted."""
        record, missing = snapshot.record, missing_modules(self.outcome, snapshot.record.roots)
        if record.name == PYTHON or record.provenance.dependencies or missing & SEEDED_MODULES:
            return False
        optional = {canonicalize_name(Requirement(r).name) for r in snapshot.api.package.requires}
        return not self._taker.may_have(optional - {record.name})

    def installation(self, project: UserProject, command: str) -> Installation:
        """Its environment, with all that the command needs. What is declared only for tests is
        left out if it or what it needs has no wheel, since many such packages serve few of them."""
        wanted = self.outcome.wanted
        if isinstance(job := self.snapshots.job(wanted), Outcome):
            raise InstallError(job.reason)
        job, left_out = job.beside(project), set[str]()
        needs = project.requirements_beside(wanted.name, command)
        while True:
            try:
                lock = self._lock(job, [line for line in needs if name_of(line) not in left_out])
                break
            except InstallError as error:
                optional = project.only_for_tests - left_out
                lacking = optional.intersection(lacking_wheels(error))
                lacking = lacking or optional.intersection(needing_builds(error))
                if error.transient or not lacking:
                    raise
                left_out |= lacking
        return Installation(
            job.interpreter, job.sources, job.limits, lock, lambda: self.folder, sorted(left_out)
        )

    def requirements_for(self, needs: Needs) -> dict[str, str]:
        """The release itself, and the project's other packages."""
        wanted, record = self.outcome.wanted, self.outcome.record
        modules = needs.paths | needs.optional
        own = {module for module in modules if record and is_under(module, record.roots)}
        lines = self._taker.requirements_for(
            Needs(needs.paths - own, needs.optional - own, needs.names)
        )
        if any(is_under(module, SEEDED_MODULES) for module in modules - own):
            lines.setdefault("setuptools", SEEDED)
        return lines | ({wanted.name: wanted.name} if own or wanted.name in lines else {})

    def installation_of(
        self,
        requirements: Mapping[str, str],
        like: Installation | None = None,
        own_day: bool = False,
    ) -> Installation:
        """The others may instead be `like` those of another environment, or of its own day."""
        wanted = self.outcome.wanted
        if isinstance(job := self.snapshots.job(wanted), Outcome):
            raise InstallError(job.reason)
        others = [line for name, line in sorted(requirements.items()) if name != wanted.name]
        provided = self.snapshots.settings.manifest.names - {wanted.name}
        sources = job.sources.model_copy(update={"provided": tuple(sorted(provided))})
        job = job.model_copy(update={"sources": sources})
        if like or own_day:
            resolver, additions = job.resolver(self.folder), (*wanted.additions, *others)
            lines, cutoff = [wanted.requirement, *additions], fixed_time(wanted.as_of)
            kept = resolver.versions(lines, cutoff, (), like.lock.versions) if like else {}
            among = tuple(map("==".join, kept.items()))
            lock = resolve(job.asking(additions=additions, among=among), resolver, own_day)
        else:
            lock = self._lock(job, others)
        return Installation(job.interpreter, job.sources, job.limits, lock, lambda: self.folder)

    def alternatives(
        self, requirements: Mapping[str, str], like: Installation
    ) -> list[Callable[[], Installation]]:
        """With the companions that another release works with, and with those of its own day."""
        make = partial(self.installation_of, requirements)
        is_python = self.outcome.wanted.name == PYTHON
        return [] if is_python else [partial(make, like), partial(make, own_day=True)]

    def _lock(self, job: Job, needs: list[str]) -> Lock:
        """What the release does not need itself is held, so that only the release is on trial.

        Held versions and the pins of a requirements file give way where it rules them out.
        """
        wanted, resolver = job.wanted, job.resolver(self.folder)

        def lock(lines: list[str], versions: Mapping[str, str]) -> Lock:
            among = tuple(f"{name}=={version}" for name, version in versions.items())
            return resolve(job.asking(additions=(*wanted.additions, *lines), among=among), resolver)

        own = {wanted.name, *self._dependencies()} if self._held.keys() - {wanted.name} else None
        held = {name: version for name, version in self._held.items() if own and name not in own}
        try:
            return lock(needs, held)
        except InstallError as error:
            pins = lock_like_pins(self.snapshots.settings.manifest)
            if error.transient or wanted.name == PYTHON or not (held or pins):
                raise
        loose = [_without_pin(line, pins) for line in needs]
        lines = [wanted.requirement, *wanted.additions, *loose]
        return lock(loose, resolver.versions(lines, fixed_time(wanted.as_of), (), held | pins))

    def _dependencies(self) -> Iterable[str]:
        pins = () if self.outcome.resolved else self.outcome.load().record.provenance.dependencies
        return self.outcome.resolved or (pin.name for pin in pins)


class ReleaseRange(contextlib.ExitStack):
    """The releases of one package that have been tried so far, and those to set them against.

    Use it in `with`, which removes what was installed.
    """

    def __init__(
        self,
        package: PackageConfig,
        codebase: Codebase,
        snapshots: UndeclaredDependencies,
        in_use: str | None,
        held: Mapping[str, str],
        is_exhaustive: bool = False,
    ) -> None:
        """`in_use` is the release that the project runs on, if that is known. `held` are the
        versions of its other packages."""
        super().__init__()
        self.package = package
        self.codebase = codebase
        self.snapshots = snapshots.route
        self.loader = SnapshotLoader(self.snapshots, self.snapshots.settings)
        self.targets: list[ReleaseSide] = []
        self.in_use: Version | None = None
        with contextlib.suppress(InvalidVersion):
            self.in_use = Version(in_use or "")
        self._taker = snapshots
        self._held = held
        self._is_exhaustive = is_exhaustive
        self._outside: dict[Version, ReleaseSide] = {}

    def take(self, versions: Sequence[Version]) -> None:
        """Try these releases too."""
        wanted = self.snapshots.want(self.package, versions)
        self.add(self._taker.get(wanted, strict_extras=not self.targets))

    def add(self, outcomes: Sequence[Outcome]) -> None:
        """Try these too, whose snapshots have been asked for."""
        self.targets += (
            ReleaseSide(outcome, self._taker, self._held, self) for outcome in outcomes
        )
        self.targets.sort(key=_version)

    def compare(self) -> Comparison:
        """The question of where the project works, among the releases tried."""
        records = [side.outcome.record for side in self.targets if side.outcome.record]
        package = self._imported({root for record in records for root in record.roots})
        return Comparison(
            [package],
            self.targets,
            self._side(self.in_use) if self.in_use else None,
            is_exhaustive=self._is_exhaustive,
            earlier=self._earlier,
            others=self._others,
        )

    def _imported(self, roots: set[str]) -> ImportedPackage:
        name, imports = self.package.name, run_time_imports(self.codebase)
        tops = {module.partition(".")[0] for module in self.codebase.modules}
        if name != PYTHON or not tops:
            paths = {path for path in imports if is_under(path, roots)}
            is_imported = any(root.partition(".")[0] in tops for root in roots)
            return ImportedPackage(name, paths, is_named=True, is_typed=is_imported)
        # A module of any Python at hand is standard, so that it is missed on those that lack it.
        settings = self.snapshots.settings
        # Whatever their markers say: a backport is declared for just the Pythons that need it.
        names = {declared.name for declared in settings.manifest.requirements}
        declared = map(settings.package, names - settings.manifest.names - {PYTHON})
        finder = PackageFinder(self.snapshots, settings, declared=declared)
        used = tops & (roots | finder.standard)
        records = filter(None, (side.outcome.record for side in self.targets))
        lost = {module for record in records for module in used.difference(record.roots)}
        supplied = finder.backport_names(lost) if lost else set()
        return ImportedPackage(name, (), finder.standard, supplied, is_named=True, is_typed=False)

    def _side(self, version: Version) -> ReleaseSide | None:
        """A release that need not be among those tried. The check can do without it."""
        if tried := next((side for side in self.targets if _version(side) == version), None):
            return tried
        if version not in self._outside and version in self.loader.listed(self.package.name):
            package = self.package.model_copy(update={"probes": ()})
            with contextlib.suppress(ApiwitnessError):
                outcome = self._taker.get(self.snapshots.want(package, [version])[:1])[0]
                self._outside[version] = ReleaseSide(outcome, self._taker, self._held, self)
        return self._outside.get(version)

    def _earlier(self) -> ReleaseSide | None:
        """The last release of the series before the range."""
        first, offered = _version(self.targets[0]), self.loader.offered(self.package.name) or []
        series = ([v for v in offered if v.release[:n] < first.release[:n]] for n in (1, 2, 3))
        return self._side(before[-1]) if (before := next(filter(None, series), None)) else None

    def _others(self) -> Iterator[Snapshot]:
        """The last release of the major versions before the range, and the newest of all.

        Of Python, they are the oldest and the newest that can be had.
        """
        name, offered = self.package.name, self.loader.offered(self.package.name) or []
        earlier = [version for version in offered if version < _version(self.targets[0])]
        later = [version for version in reversed(offered) if version > _version(self.targets[-1])]
        majors = list({version.major: version for version in earlier}.values())[-EARLIER_MAJORS:]
        choices = [earlier, later] if name == PYTHON else [*([v] for v in majors), later[:1]]
        for versions in choices:
            releases = (side.seen(name) for side in filter(None, map(self._side, versions)))
            yield from (release.load() for release in islice(filter(None, releases), 1))


def _without_pin(line: str, pins: Mapping[str, str]) -> str:
    requirement = Requirement(line)
    if canonicalize_name(requirement.name) in pins:
        requirement.specifier = SpecifierSet()
    return str(requirement)


def _version(side: ReleaseSide) -> Version:
    return Version(side.outcome.wanted.version)
