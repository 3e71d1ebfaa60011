"""What differs between two environments: packages, APIs, probes and the user's lines."""

import typing
from collections.abc import Collection

from packaging.version import Version

from reconcile.changes.models import NotChecked
from reconcile.versions import distance

from ...analysis.problems import NOT_CHECKED, gather_findings
from ...environments.specs import EnvironmentSpec
from ...findings.accepted import apply_accepted
from ...findings.headline import headline
from ...findings.models import UpgradeFinding
from ...findings.moves.assessing import Assessment
from ...findings.ranges.claims import show_result
from ...findings.sides import Release
from ...findings.uses import ALREADY
from ...manifests.config.models import PackageConfig
from ...snapshots.store.derived import comparison_of
from ...support.processes import was_cut_short
from .models import Difference, PackageChange, ProbeDifference, Relevance

# `pip freeze` hides these, so their absence from one side means nothing.
INSTALLERS = frozenset({"pip", "setuptools", "wheel", "uv"})
RELEVANCES: tuple[Relevance, ...] = typing.get_args(Relevance)


def rank_differences(
    a: EnvironmentSpec, b: EnvironmentSpec, relevant: dict[Relevance, Collection[str]]
) -> list[Difference]:
    """The packages that differ, the likeliest cause first."""
    differences = []
    for name in a.pins.keys() | b.pins.keys():
        one, other = a.pins.get(name), b.pins.get(name)
        if (one and other and Version(one) != Version(other)) or (
            not (one and other) and name not in INSTALLERS
        ):
            relevance: Relevance = next(
                (kind for kind in RELEVANCES if name in relevant.get(kind, ())), "indirect"
            )
            differences.append(Difference(name=name, a=one, b=other, relevance=relevance))
    return sorted(
        differences, key=lambda d: (RELEVANCES.index(d.relevance), distance(d.a, d.b), d.name)
    )


def one_sided_findings(assessed: Assessment) -> list[UpgradeFinding]:
    """The user's lines that work on one side only: the move's findings, and those that it ends."""
    findings = [
        finding
        for finding in assessed.findings
        if finding.kind != NOT_CHECKED and ALREADY not in finding.hints
    ]
    for name, uses in assessed.evidence.uses.items():
        if (old := assessed.pair.baseline.seen(name)) and assessed.pair.target.seen(name):
            found = gather_findings([(old.version, uses.only_on_baseline(assessed.pair.target))])
            own = (finding for finding in found if finding.kind != NOT_CHECKED)
            findings += (UpgradeFinding(package=name, **dict(finding)) for finding in own)
    return findings


class ApiDifferences:
    """How each compared package differs between the sides, whether or not the code meets that."""

    def __init__(self, assessed: Assessment) -> None:
        self.headlines: dict[str, str] = {}
        self.changes: list[PackageChange] = []
        self.not_compared: list[NotChecked] = []
        self.probes: list[ProbeDifference] = []
        self.import_failures: list[str] = []
        self.notes: list[str] = []
        self.is_incomplete = False
        """A package whose changes count could not be compared."""
        pair = assessed.pair
        self._cache, self._used = pair.new.settings.cache, assessed.codebase.dotted_paths
        for package in assessed.evidence.comparison.packages:
            old, new = (side.releases.get(package.name) for side in (pair.baseline, pair.target))
            if old and new and (request := pair.target.requests.get(package.name)):
                self._add(request.package, old, new)
                self.is_incomplete |= package.is_named and package.name not in self.headlines

    def _add(self, package: PackageConfig, a: Release, b: Release) -> None:
        for release in (b, a):
            label = f"{package.name} {release.version}"
            if not (release.record and release.record.version == release.version):
                self.notes.append(f"{label} was not compared. {release.outcome.reason}")
                return
            if not release.has_own_pins:
                self.notes.append(f"{label} was seen without some of its environment's other pins.")
        old, new = a.load(), b.load()
        failures = [
            f"In {side}, {s.record.name} {s.record.version} fails at {s.record.error}"
            for side, s in (("A", old), ("B", new))
            if s.record.error
        ]
        is_difference = len(failures) == 1 and not was_cut_short(failures[0])
        (self.import_failures if is_difference else self.notes).extend(failures)
        if not (old.record.has_api and new.record.has_api):
            return
        comparison = comparison_of(old, new, package.event_bases, self._cache)
        changes, _ = apply_accepted(comparison, package.accepted, a.version, b.version)
        self.headlines[package.name] = (
            headline(changes, self._used) or "No change to the public API was seen."
        )
        self.changes += (PackageChange(package=package.name, **dict(change)) for change in changes)
        self.not_compared += comparison.not_checked
        for probe in package.probes if not failures else ():
            first, second = (show_result(side.record.probes[probe.key]) for side in (old, new))
            if first != second:
                self.probes.append(
                    ProbeDifference(package=package.name, name=probe.name, a=first, b=second)
                )
