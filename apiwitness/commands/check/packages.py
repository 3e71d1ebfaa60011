"""Check a codebase against one package: a sample of its releases, then where verdicts change."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from packaging.version import Version

from reconcile.verdicts import combine

from ...environments.releases import ListedRelease
from ...environments.specs import current_environment
from ...findings.engine import Engine
from ...findings.models import PackageReport
from ...findings.ranges.comparing import ReleaseRange
from ...findings.ranges.table import Table
from ...findings.ranges.undeclared import UndeclaredDependencies
from ...repair import Adviser
from ...snapshots.route import Snapshots
from ...support.progress import Progress
from ...support.search import first_sample, next_sample
from .bare import wheel_pythons, worth_searching
from .bounds import as_shipped, corrected_bounds
from .targets import Target


@dataclass(frozen=True)
class PackageCheck:
    """What is asked of each package in one check."""

    engine: Engine
    snapshots: Snapshots
    only: Sequence[str]
    """The releases of `--release`."""
    every_release: bool
    show_unresolved: bool
    is_bare: bool
    """No package was named or configured, so few releases are tried."""
    _member_names: dict[str, set[str]] = field(default_factory=dict)

    @cached_property
    def _taker(self) -> UndeclaredDependencies:
        return UndeclaredDependencies(self.snapshots, self.engine.codebase.dotted_paths)

    @cached_property
    def _adviser(self) -> Adviser:
        return Adviser(self.snapshots, self.snapshots.settings)

    def reports(self, targets: Sequence[Target], progress: Progress) -> list[PackageReport]:
        """A report for each package."""
        reports, codebase = [], self.engine.codebase
        # A file that cannot be read only leaves the baseline unknown.
        current = current_environment(self.snapshots.settings, on_error=lambda _: None)
        for target in targets:
            package, in_use = target.package, current.release_of(target.package.name)
            releases = ReleaseRange(package, codebase, self._taker, in_use, self.every_release)
            with progress.step(package.name), releases:
                reports.append(self._report(releases, target))
        return list(map(self._without_namesakes, reports))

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

    def _report(self, releases: ReleaseRange, target: Target) -> PackageReport:
        """The package's report, from as many of its releases as it takes."""
        name, settings = target.package.name, self.snapshots.settings
        listed = self.snapshots.choose(target.package, self.only)
        versions = [release.version for release in listed]
        searched, sample = self._start(releases, listed)
        table = Table(releases, target.supports, target.is_declared)
        while sample:
            releases.take(sorted(sample))
            evidence = table.examine(self.engine)
            report = table.report(evidence, self.show_unresolved)
            shipped = as_shipped(report, self.engine.codebase)
            sample = set(next_sample(searched, _breaks(shipped)))
            if not (self.is_bare and any(_breaks(shipped).values())):
                sample.update(next_sample(searched, _breaks(report)))
        self._member_names[name] = evidence.uses[name].examiner.member_names
        declared, tried = (
            settings.declared_range(name, versions),
            set(map(Version, report.versions)),
        )
        found = {
            "bounds": None if declared is None else corrected_bounds(declared, shipped.releases),
            "untried": tuple(str(version) for version in versions if version not in tried),
            "searched_from": str(searched[0]) if searched[0] != versions[0] else None,
        }
        return table.advised(report, self._adviser).model_copy(update=found)

    def _start(
        self, releases: ReleaseRange, listed: list[ListedRelease]
    ) -> tuple[list[Version], set[Version]]:
        """The releases to search among, and those to try first."""
        versions = [release.version for release in listed]
        if self.every_release or self.only:
            return versions, set(versions)
        if not self.is_bare:
            return versions, set(first_sample(versions))
        declared, pythons = (
            releases.package.parsed.specifier,
            wheel_pythons(self.snapshots.settings),
        )
        versions = worth_searching(listed, declared, releases.in_use, pythons)
        return versions, {v for v in versions if v in (versions[0], releases.in_use, versions[-1])}


def _breaks(report: PackageReport) -> dict[Version, set[object] | None]:
    """The names and parameters that break on each release; None where its verdict is unknown."""
    breaking = [finding for finding in report.findings if finding.severity == "breaking"]
    breaks: dict[Version, set[object] | None] = {}
    for version in report.versions:
        rows = [row for row in report.releases if row.version == version and row.counts]
        is_unknown = combine([row.verdict for row in rows]) == "unknown"
        causes: set[object] = {(f.path, f.parameter) for f in breaking if version in f.releases}
        breaks[Version(version)] = None if is_unknown else causes
    return breaks
