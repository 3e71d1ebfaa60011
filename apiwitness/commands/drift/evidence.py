"""Gather what differs between a package's snapshots in two environments."""

from typing import Any

from reconcile.snapshot import Snapshot

from ...analysis.code import CodeExaminer
from ...analysis.flow.codebase import Codebase
from ...analysis.problems import Examined, gather_findings
from ...findings.accepted import apply_accepted
from ...findings.claims import show_result
from ...findings.ends import Subject
from ...findings.headline import headline
from ...manifests.config.settings import Settings
from ...snapshots.store.derived import comparison_of
from ...support.limits import was_cut_short
from .models import PackageChange, ProbeDifference


class Evidence:
    """What comparing each package in the two environments turned up."""

    def __init__(self, settings: Settings, codebase: Codebase) -> None:
        self.notes: list[str] = []
        self.uses = 0
        self.breaking: set[str] = set()
        """The packages that break a line of the user's."""
        self.headlines: dict[str, str] = {}
        self.fields: dict[str, Any] = {
            name: [] for name in ("changes", "not_checked", "probes", "findings", "import_failures")
        }
        self._settings = settings
        self._codebase = codebase

    def add(self, subject: Subject) -> None:
        """Compare a package's two snapshots, or note why that cannot be done."""
        assert subject.old and subject.new
        package, sides = subject.new.package, (subject.old, subject.new)
        for side in reversed(sides):
            outcome, label = side.outcome, f"{package.name} {side.version}"
            if not (outcome and outcome.record and outcome.record.version == side.version):
                self.notes.append(f"{label} was not compared. {outcome.reason if outcome else ''}")
                return
            if not side.is_faithful:
                self.notes.append(f"{label} was seen without some of its environment's other pins.")
        old, new = (side.outcome.load() for side in sides if side.outcome)
        failures = [
            f"In {side}, {s.record.name} {s.record.version} fails at {s.record.error}"
            for side, s in (("A", old), ("B", new))
            if s.record.error
        ]
        is_difference = len(failures) == 1 and not was_cut_short(failures[0])
        (self.fields["import_failures"] if is_difference else self.notes).extend(failures)
        if not (old.record.has_api and new.record.has_api):
            return
        comparison = comparison_of(old, new, package.event_bases, self._settings.cache)
        changes, _ = apply_accepted(
            comparison, package.accepted, old.record.version, new.record.version
        )
        used = self._codebase.dotted_paths
        self.headlines[package.name] = (
            headline(changes, used) or "No change to the public API was seen."
        )
        self.fields["changes"] += [
            PackageChange(package=package.name, **dict(change)) for change in changes
        ]
        self.fields["not_checked"] += comparison.not_checked
        for probe in package.probes if not failures else ():
            first, second = (show_result(side.record.probes[probe.key]) for side in (old, new))
            if first != second:
                self.fields["probes"].append(
                    ProbeDifference(package=package.name, name=probe.name, a=first, b=second)
                )
        self._add_findings(old, new)

    def _add_findings(self, old: Snapshot, new: Snapshot) -> None:
        examiner = CodeExaminer(
            self._codebase, frozenset((*old.record.roots, *new.record.roots)), old.record.version
        )
        examined = [(side.record.version, Examined()) for side in (old, new)]
        for side, (_, result) in zip((old, new), examined, strict=True):
            examiner.examine(side, None, result)
        examiner.conclude()
        self.uses += examiner.uses.checked
        if old.record.version != new.record.version:
            findings = gather_findings(examined)
            findings = [finding for finding in findings if len(finding.releases) == 1]
            self.fields["findings"] += findings
            if any(finding.severity == "breaking" for finding in findings):
                self.breaking.add(new.record.name)
