"""Which packages are held back, why, and the search for the newest good release of each."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ...environments.releases import ListedRelease
from ...environments.uv import InstallError
from ...findings.models import PackageUpgrade, UpgradeFinding
from ...findings.moves.resolved import ResolvedEnvironment
from ...support.installed import PYTHON
from ...support.parallel import in_parallel
from .applied import Cause
from .report import UpgradeReport


@dataclass
class Hold:
    """One package that stays below the target. Releases up to `good` are taken to work."""

    cause: Cause
    reason: str
    wanted: Version
    old: Version
    good: Version
    bad: Version
    releases: list[Version] = field(default_factory=list)
    """Those that could be installed, in order."""
    hint: Version | None = None
    findings: tuple[UpgradeFinding, ...] = ()
    changelog: str | None = None
    is_exact: bool = False
    """No older release will do either."""

    @property
    def untried(self) -> list[Version]:
        """The releases between the good one and the bad."""
        return [version for version in self.releases if self.good < version < self.bad]

    @property
    def probe(self) -> Version:
        """The release to try next: the report's pin, its successor, and then halves."""
        if not (untried := self.untried):
            return self.good
        if self.hint and self.hint in untried:
            return self.hint
        return untried[0] if self.hint == self.good != self.old else untried[len(untried) // 2]


class Holds:
    """What has been learnt of each package, over the tries of one upgrade."""

    def __init__(self, old: ResolvedEnvironment, target: ResolvedEnvironment) -> None:
        self._old, self._target = old, target
        self.by_name: dict[str, Hold] = {}
        self.kept: set[str] = set()
        """Those that stay at a release that has no wheel."""
        self.may_search = True

    @property
    def at(self) -> dict[str, Version]:
        """Where each is held for the next try."""
        return {n: h.probe if self.may_search else h.good for n, h in self.by_name.items()}

    @property
    def limits(self) -> dict[str, SpecifierSet]:
        """The same, for a resolver."""
        return {
            name: SpecifierSet(f"{'==' if self.by_name[name].is_exact else '<='}{version.public}")
            for name, version in self.at.items()
        }

    @property
    def caps(self) -> dict[str, Version]:
        """The first release that each must not reach."""
        later = {n: [v for v in self._offered(n) if v > at] for n, at in self.at.items()}
        return {name: versions[0] for name, versions in later.items() if versions}

    def find_wheelless(
        self, locked: Mapping[str, set[Version]], ranges: Mapping[str, SpecifierSet]
    ) -> None:
        """Hold each package whose newest release, within its range, would have to be built."""
        old, target = self._old, self._target
        if target.snapshots.sources.allow_builds:
            return
        here = {*old.pins, *target.pins, *target.left_out}
        names = sorted({*here, *locked} - {*target.snapshots.sources.unfollowed})
        names = [name for name in names if name not in target.base.manifest.names]
        jobs, python = max(target.base.jobs, 4), target.interpreter.version
        in_parallel(target.loader.listed, names, jobs, target.progress, "Listing releases", str)

        def has_wheel(name: str, release: ListedRelease) -> bool:
            if name in here:
                return bool(release.wheels_for(python))
            return any(file.is_wheel for file in release.files)

        for name in names:
            offered, allowed = self._offered(name), ranges.get(name, SpecifierSet())
            versions = [version for version in offered if version in allowed]
            own = (
                Version(old.pins[name])
                if name in old.pins
                else max(locked.get(name, ()), default=None)
            )
            wheels = [v for v in versions if has_wheel(name, offered[v]) and not (own and v < own)]
            best = max(wheels, default=own)
            if best and versions and best <= versions[-1] and versions[-1] not in wheels:
                why = (
                    f"{versions[-1]} has no wheel for Python {target.interpreter.minor}. "
                    "--allow-builds builds it."
                )
                self.by_name[name] = Hold("no-wheel", why, versions[-1], own or best, best, best)
                if not wheels:
                    self.kept.add(name)
                    self.by_name[name].is_exact = True

    def learn(self, report: UpgradeReport, tried: ResolvedEnvironment) -> None:
        """Take in what came of a try with the holds as they stand."""
        probes, rows = self.at, {row.name: row for row in report.packages}
        blamed = dict(self._blamed(report, tried))
        for name, hold in self.by_name.items():
            is_clear = name not in rows or rows[name].verdict == "compatible"
            if is_clear and name not in blamed:
                hold.good = max(hold.good, probes[name])
        for name, row in blamed.items():
            self._blame(name, row, report, Version(tried.pins[name]))

    def _blamed(
        self, report: UpgradeReport, tried: ResolvedEnvironment
    ) -> Iterator[tuple[str, PackageUpgrade]]:
        """The packages to hold, each with the row that tells why.

        A break can leave other packages unknown, so those wait until nothing breaks.
        """
        before = self._old.pins
        moved = {
            name for name, version in tried.pins.items() if before.get(name, version) != version
        }
        rows = [r for r in report.packages if r.verdict != "compatible" and r.name != PYTHON]
        rows = [row for row in rows if row.verdict == "incompatible"] or rows
        by_name = {row.name: row for row in rows if row.changed}
        pinned = [name for name in _pins(report) if name in moved]
        for name in pinned if rows else ():
            yield name, by_name.get(name) or rows[0]
        for row in [] if pinned else by_name.values():
            names = [row.name] if row.name in moved else _needed_by(row.name, tried, moved)
            yield from ((name, row) for name in names)

    def _blame(self, name: str, row: PackageUpgrade, report: UpgradeReport, now: Version) -> None:
        old = Version(self._old.pins[name])
        findings = tuple(
            finding
            for finding in report.findings
            if finding.severity == "breaking" and not finding.fixed
            if (finding.culprit or finding.package) in (name, row.name)
        )
        cause: Cause = "breaks" if row.verdict == "incompatible" else "unknown"
        reason = row.reason or "Not all that it changes could be checked."
        reason = reason if row.name == name else f"For {row.name}: {reason}"
        hold = self.by_name.get(name)
        if hold is None or hold.cause == "no-wheel":
            hold = self.by_name[name] = Hold(
                cause, reason, hold.wanted if hold else now, old, old, now
            )
            offered, python = self._offered(name), self._target.interpreter.version
            may_build = self._target.snapshots.sources.allow_builds
            hold.releases = [v for v in offered if may_build or offered[v].wheels_for(python)]
            hold.is_exact = now < old
        # The nearest bad release tells what to mend first, and the newest what to mend in all.
        hold.cause, hold.reason, hold.findings = cause, reason, hold.findings or findings
        hold.changelog = hold.changelog or (row.changelog if row.name == name else None)
        hold.good = old if now <= hold.good else hold.good
        own = (f for f in findings if (f.culprit or f.package) == name and f.grounds == "run")
        hold.bad = min([now, hold.bad, *(Version(f.first_bad) for f in own if f.first_bad)])
        hold.hint = _pins(report).get(name) or hold.hint

    def _offered(self, name: str) -> dict[Version, ListedRelease]:
        loader, python = self._target.loader, self._target.interpreter.version
        listed = loader.listed(name).items()
        return {
            v: release
            for v, release in listed
            if loader.is_offered(release) and release.allows(python)
        }


def _pins(report: UpgradeReport) -> dict[str, Version]:
    pairs = (pin.partition("==") for pin in report.pins)
    return {name: Version(version) for name, _, version in pairs if version}


def _needed_by(name: str, tried: ResolvedEnvironment, moved: Collection[str]) -> list[str]:
    """For a package that stays as it is, those of its dependencies that moved."""
    try:
        needed = tried.lock([name]).lock.versions if name in tried.pins else {}
    except InstallError:
        return []
    return [other for other in needed if other in moved]
