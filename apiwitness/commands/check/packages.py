"""Check a codebase against one package: a sample of its releases, then where verdicts change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from reconcile.verdicts import combine
from reconcile.versions import spell_specifier

from ...analysis.flow.codebase import Codebase
from ...analysis.models import Finding
from ...analysis.problems import NOT_CHECKED
from ...environments.interpreters import interpreters_by_nearness
from ...environments.releases import ListedRelease
from ...environments.specs.current import current_environment
from ...findings.engine import Engine
from ...findings.models import Bounds, PackageReport, ReleaseReport
from ...findings.ranges.comparing import ReleaseRange
from ...findings.ranges.conflicts import CONFLICT
from ...findings.ranges.table import Table
from ...findings.ranges.together import reports_in_turn
from ...findings.ranges.undeclared import UndeclaredDependencies
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...repair.advice import Adviser
from ...snapshots.route import Snapshots
from ...support.files import shown_path
from ...support.progress import Progress
from ...support.search import first_sample, next_sample

# As long as a Python is supported. Older releases seldom import, and no installer picks them.
YEARS_BACK = 5


class Target(NamedTuple):
    """A package to check."""

    package: PackageConfig
    supports: str | None
    """The range that it is supposed to work on."""
    is_declared: bool
    """That range is the project's own requirement, and not one that was asked for."""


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
    def _undeclared(self) -> UndeclaredDependencies:
        return UndeclaredDependencies(self.snapshots, self.engine.codebase.dotted_paths)

    @cached_property
    def _adviser(self) -> Adviser:
        return Adviser(self.snapshots, self.snapshots.settings)

    def reports(self, targets: Sequence[Target], progress: Progress) -> list[PackageReport]:
        """A report for each package."""
        names, codebase = [target.package.name for target in targets], self.engine.codebase
        # A file that cannot be read only leaves the baseline unknown.
        current = current_environment(self.snapshots.settings, on_error=lambda _: None)

        def report_on(at: int, held: Mapping[str, str]) -> PackageReport:
            package, in_use = targets[at].package, current.release_of(names[at])
            with ReleaseRange(
                package, codebase, self._undeclared, in_use, held, self.every_release
            ) as releases:
                return self._report(releases, targets[at])

        reports = reports_in_turn(names, current, report_on, progress)
        return list(map(self._without_name_only_matches, reports))

    def _without_name_only_matches(self, report: PackageReport) -> PackageReport:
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


def wheel_pythons(settings: Settings) -> list[str]:
    """A release needs a wheel for one of these Pythons. Empty if it may be built instead."""
    if settings.options.allow_builds:
        return []
    return list(settings.options.python) or [one.minor for one in interpreters_by_nearness()]


def worth_searching(
    releases: Sequence[ListedRelease],
    declared: SpecifierSet,
    in_use: Version | None,
    pythons: Sequence[str],
) -> list[Version]:
    """The newest, the one in use, and those that can be installed.

    A range with no lower bound starts at the release that was current some years before its newest.
    """
    newest, start = releases[-1], releases[0].version
    has_floor = any(part.operator in (">=", ">", "==", "===", "~=") for part in declared)
    if not has_floor and (uploaded := newest.uploaded()):
        then = uploaded - timedelta(days=365 * YEARS_BACK)
        start = max(
            (r.version for r in releases if (r.uploaded() or uploaded) <= then), default=start
        )

    def can_be_installed(release: ListedRelease) -> bool:
        return not (release.files and pythons) or any(map(release.wheels_for, pythons))

    return [
        release.version
        for release in releases
        if release.version in (in_use, newest.version)
        or (release.version >= start and can_be_installed(release))
    ]


def as_shipped(report: PackageReport, codebase: Codebase) -> PackageReport:
    """The report with only the findings in shipped code and of a command, and their verdicts."""
    sources = (source for source in codebase.sources if source.role != "shipped")
    aside = {shown_path(source.path, codebase.shown_from) for source in sources}
    findings = [f for f in report.findings if f.grounds == "run" or f.file not in aside]
    releases = tuple(_judged(release, findings) for release in report.releases)
    return report.model_copy(update={"findings": tuple(findings), "releases": releases})


def _judged(release: ReleaseReport, findings: list[Finding]) -> ReleaseReport:
    own = [finding for finding in findings if release.version in finding.releases]
    # No bound is needed against a release that no installer would pick.
    is_broken = any(f.severity == "breaking" and f.kind != CONFLICT for f in own)
    if release.verdict != "incompatible" or is_broken:
        return release
    is_seen = release.state == "ok" and all(f.kind not in (NOT_CHECKED, CONFLICT) for f in own)
    return release.model_copy(update={"verdict": "compatible" if is_seen else "unknown"})


def corrected_bounds(declared: str, releases: Sequence[ReleaseReport]) -> Bounds | None:
    """None if no release in the range is incompatible. What is unknown is left in."""
    specifier = SpecifierSet(declared)
    inside = [
        release
        for release in releases
        if release.counts and specifier.contains(release.version, prereleases=True)
    ]
    bad = sorted(
        {Version(release.version) for release in inside if release.verdict == "incompatible"}
    )
    good = sorted(
        {Version(release.version) for release in inside if release.verdict == "compatible"}
        - set(bad)
    )
    if not bad:
        return None
    if not good:
        return Bounds(declared=declared, wrong=(), specifier=None)
    later = [version for version in bad if version > good[-1]]
    lower = [f">={good[0].public}"] if bad[0] < good[0] else []
    # `<2.0.post1` would shut out 2.0 for some installers, and `<=` says it plainly.
    upper = (
        [
            f"<={good[-1].public}"
            if later[0].base_version == good[-1].base_version
            else f"<{later[0].public}"
        ]
        if later
        else []
    )
    holes = [f"!={version}" for version in bad if good[0] < version < good[-1]]
    replaced = (*((">",) if lower else ()), *(("<",) if upper else ()))
    kept = [str(part) for part in specifier if not part.operator.startswith(replaced)]
    wrong = [
        name for name, parts in (("lower", lower), ("upper", upper), ("inner", holes)) if parts
    ]
    return Bounds(
        declared=declared,
        wrong=tuple(wrong),
        specifier=spell_specifier(SpecifierSet(",".join([*kept, *lower, *upper, *holes]))),
    )
