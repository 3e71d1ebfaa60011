"""Check a codebase against one package: a sample of its releases, then where verdicts change."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice, takewhile

from packaging.version import InvalidVersion, Version

from reconcile.snapshot import Snapshot
from reconcile.verdicts import Verdict, combine

from ...analysis.examining import CodebaseExaminer
from ...analysis.flow.codebase import Codebase
from ...analysis.models import Finding
from ...analysis.problems import Examiner
from ...environments.releases import ListedRelease
from ...findings.assembling import Assembler
from ...findings.ends import Companions
from ...findings.models import PackageReport
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...repair import Adviser
from ...snapshots.loader import SnapshotLoader
from ...snapshots.matrix import Outcome
from ...snapshots.route import Snapshots
from ...snapshots.standard import import_names
from ...support.errors import ApiwitnessError
from ...support.installed import installed_release
from ...support.progress import Progress
from ...support.standard import PYTHON
from .bare import release_in_use, wheel_pythons, worth_searching
from .bounds import corrected_bounds
from .commands import Command
from .sampling import between_causes, ends_and_own, first_sample, next_sample
from .shipped import as_shipped
from .type_checking import TypeCheck, TypeExaminer

EARLIER_MAJORS = 2


@dataclass(frozen=True)
class PackageCheck:
    """What is asked of each package in one check."""

    codebase: Codebase
    snapshots: Snapshots
    settings: Settings
    command: Command | None
    only: Sequence[str]
    """The releases of `--release`."""
    every_release: bool
    show_unresolved: bool = False
    types: TypeCheck | None = None
    is_bare: bool = False
    """No package was named or configured, so few releases are tried."""
    _member_names: dict[str, set[str]] = field(default_factory=dict)

    @cached_property
    def _companions(self) -> Companions:
        return Companions(self.snapshots, self.settings, self.codebase.dotted_paths)

    @cached_property
    def _adviser(self) -> Adviser:
        return Adviser(self.snapshots, self.settings)

    def reports(
        self, targets: Sequence[tuple[PackageConfig, str | None]], progress: Progress
    ) -> tuple[PackageReport, ...]:
        """A report for each package, given with the range that it should work on."""
        reports = []
        for package, supports in targets:
            with progress.step(package.name):
                reports.append(self.report(package, supports))
        return tuple(map(self._without_namesakes, reports))

    def _without_namesakes(self, report: PackageReport) -> PackageReport:
        """A name alone is no evidence if another of the packages has a member of that name."""
        others = [names for name, names in self._member_names.items() if name != report.name]
        findings = tuple(
            finding
            for finding in report.findings
            if finding.grounds != "name"
            or not any(finding.path.rpartition(".")[2] in names for names in others)
        )
        return report.model_copy(update={"findings": findings}).with_doubts_counted()

    def report(self, package: PackageConfig, supports: str | None) -> PackageReport:
        """The package's report, from as many of its releases as it takes."""
        listed = self.snapshots.choose(package, self.only)
        versions = [release.version for release in listed]
        searched, sample = self._start(package, listed)
        outcomes: list[Outcome] = []
        while sample:
            wanted = self.snapshots.want(package, [searched[at] for at in sorted(sample)])
            outcomes += self._companions.get(wanted, strict_extras=not outcomes)
            outcomes.sort(key=lambda outcome: Version(outcome.wanted.version))
            report = self._examine(package, supports, outcomes, versions)
            shipped = as_shipped(report, self.settings)
            sample = _further(shipped, searched)
            if not (self.is_bare and any(_breaks(shipped).values())):
                sample |= _further(report, searched)
        tried = _verdicts(report)
        declared = self.settings.declared_range(package.name, versions)
        bounds = None if declared is None else corrected_bounds(declared, shipped.releases)
        untried = tuple(str(version) for version in versions if version not in tried)
        late = str(searched[0]) if searched[0] != versions[0] else None
        seen = {o.wanted.version: o for o in outcomes if o.has_api}
        newest = next(reversed(seen), None)
        findings = tuple(self._adviser.advised(report.findings, _snapshots_for(seen), newest))
        found = {"bounds": bounds, "untried": untried, "searched_from": late, "findings": findings}
        return report.model_copy(update=found)

    def _start(
        self, package: PackageConfig, listed: list[ListedRelease]
    ) -> tuple[list[Version], set[int]]:
        """The releases to search among, and the places of those to try first."""
        versions = [release.version for release in listed]
        if self.every_release or self.only:
            return versions, set(range(len(versions)))
        if not self.is_bare:
            return versions, first_sample(versions)
        in_use = release_in_use(package.name, self.settings)
        pythons = wheel_pythons(self.settings)
        versions = worth_searching(listed, package.parsed.specifier, in_use, pythons)
        return versions, ends_and_own(versions, in_use)

    def _examine(
        self,
        package: PackageConfig,
        supports: str | None,
        outcomes: list[Outcome],
        versions: list[Version],
    ) -> PackageReport:
        roots, supplied = import_names(
            outcomes, self.codebase.modules, self.snapshots, self.settings
        )
        is_python = package.name == PYTHON
        installed = installed_release(package.name, self.settings.project)
        baseline = cache(lambda version: self._baseline(package, version, versions[0]))
        code = CodebaseExaminer(
            self.codebase,
            roots,
            installed,
            lambda: (self._other_pythons if is_python else self._other_releases)(package, versions),
            baseline,
            supplied,
        )
        types = None
        if self.types and not is_python and self.types.concerns(roots):
            types = TypeExaminer(self.types, outcomes, installed, baseline, self.every_release)
        examiners: list[Examiner] = [code, types] if types else [code]
        if self.command:
            self.command.run_on([outcome.wanted for outcome in outcomes if outcome.record])
            examiners.insert(0, self.command)
        assembler = Assembler(package, supports, examiners, self.settings.cache, None)
        report = assembler.assemble(
            outcomes, True, SnapshotLoader(self.snapshots, self.settings).offered(package.name)
        )
        self._member_names[package.name] = code.member_names
        unfollowed = tuple(code.unfollowed()) if self.show_unresolved else ()
        more = {"unfollowed": unfollowed, "checker": types and types.report()}
        return report.model_copy(update={**code.report_fields(), **more})

    def _baseline(
        self, package: PackageConfig, installed: str | None, first: Version
    ) -> Snapshot | None:
        """The project's own release, else the last of the series before the range."""
        with contextlib.suppress(ApiwitnessError, InvalidVersion):  # the check does without it
            listed = self.snapshots.releases(package.name)
            if installed:
                chosen = [r.version for r in listed if r.version == Version(installed)]
            else:
                every = [r.version for r in listed if not r.yanked and not r.version.is_prerelease]
                series = (
                    [v for v in every if v.release[:n] < first.release[:n]] for n in (1, 2, 3)
                )
                chosen = next(filter(None, series), [])
            return next(self._load(package, chosen[-1:]), None)
        return None

    def _load(self, package: PackageConfig, versions: list[Version]) -> Iterator[Snapshot]:
        wanted = self.snapshots.want(package.model_copy(update={"probes": ()}), versions)
        outcomes = self._companions.get(wanted)
        return (outcome.load() for outcome in outcomes if outcome.has_api)

    def _other_pythons(self, package: PackageConfig, chosen: list[Version]) -> Iterator[Snapshot]:
        """The oldest and the newest that can be had, where they are outside the range."""
        every = [release.version for release in self.snapshots.releases(PYTHON)]
        earlier = [version for version in every if version < chosen[0]]
        later = [version for version in reversed(every) if version > chosen[-1]]
        for side in (earlier, later):
            yield from islice((s for version in side for s in self._load(package, [version])), 1)

    def _other_releases(self, package: PackageConfig, chosen: list[Version]) -> Iterator[Snapshot]:
        """The last release of the major versions before the range, and the newest of all."""
        with contextlib.suppress(ApiwitnessError):  # they only make a hint better
            every = [r.version for r in self.snapshots.releases(package.name) if not r.yanked]
            earlier = [v for v in every if v < chosen[0] and not v.is_prerelease]
            later = [version for version in every if version > chosen[-1]]
            last_of_major = list({version.major: version for version in earlier}.values())
            yield from self._load(package, [*last_of_major[-EARLIER_MAJORS:], *later[-1:]])


def _snapshots_for(seen: dict[str, Outcome]) -> Callable[[Finding], list[Snapshot]]:
    """For a finding: the release before those that it holds on, and the last of those."""
    load = cache(lambda version: seen[version].load())

    def around(finding: Finding) -> list[Snapshot]:
        earlier = takewhile(lambda version: version not in finding.releases, seen)
        last = [version for version in finding.releases if version in seen][-1:]
        return [load(version) for version in (*list(earlier)[-1:], *last)] if last else []

    return around


def _further(report: PackageReport, searched: list[Version]) -> set[int]:
    """The places of the releases to try next."""
    verdicts, breaks = _verdicts(report), _breaks(report)
    tried = {at: version for at, version in enumerate(searched) if version in verdicts}
    borders = next_sample({at: verdicts[version] for at, version in tried.items()})
    return borders | between_causes({at: breaks[version] for at, version in tried.items()})


def _breaks(report: PackageReport) -> dict[Version, set[tuple[str, str | None]]]:
    """The names and parameters that break on each release."""
    breaking = [finding for finding in report.findings if finding.severity == "breaking"]
    return {
        Version(version): {(f.path, f.parameter) for f in breaking if version in f.releases}
        for version in report.versions
    }


def _verdicts(report: PackageReport) -> dict[Version, Verdict]:
    """Each release's verdict, over all the Pythons that it was tried on."""
    return {
        Version(version): combine(
            [row.verdict for row in report.releases if row.version == version and row.counts]
        )
        for version in report.versions
    }
