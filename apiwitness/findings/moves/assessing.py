"""What the engine's evidence says of a move: a row for each package, and the findings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from reconcile.api import Api
from reconcile.snapshot import Snapshot
from reconcile.verdicts import Verdict

from ...analysis.flow.codebase import Codebase, read_codebase
from ...analysis.models import UnrunUse, Uses
from ...analysis.problems import NOT_CHECKED, Examined, gather_findings
from ...repair.advice import Adviser
from ...snapshots.sandbox.box import sandbox_notes
from ...support.words import listing, shorten
from ..engine import Engine, Evidence
from ..models import PackageUpgrade, Unchecked, UpgradeFinding
from ..running.checks import Running
from ..running.seen.counting import Counted
from ..sides import Comparison, ImportedPackage
from ..wording import Tried, list_unchecked
from .comparing import EnvironmentPair

WORST_FIRST = ("incompatible", "unknown", "compatible")


@dataclass
class Assessment:
    """What a move does to one state of the code."""

    pair: EnvironmentPair
    codebase: Codebase
    evidence: Evidence
    adviser: Adviser

    @property
    def verdict(self) -> Verdict:
        """The verdict on the whole move."""
        return self.evidence.verdict(self.pair.target)

    @cached_property
    def findings(self) -> list[UpgradeFinding]:
        """Those of all the packages, each with what is known of its replacement."""
        target = self.pair.target
        self.adviser.note(seen.load() for seen in map(target.seen, target.releases) if seen)
        with self.pair.new.progress.phase(self._verdict_so_far, None):
            return list(self._findings())

    @property
    def _verdict_so_far(self) -> str:
        """A terminal shows this while history is searched, which can take longer than the rest."""
        broken = sorted(self._culprits())
        cause = f" with {listing(broken, 3)}" if broken else ""
        return f"So far {self.verdict}{cause}. Looking for replacements"

    def _findings(self) -> Iterator[UpgradeFinding]:
        for name, examined in self.evidence.problems[self.pair.target].items():
            old, new = (side.seen(name) for side in (self.pair.baseline, self.pair.target))
            snapshots = [release.load() for release in (old, new) if release and new]
            shown = Examined()
            shown.add_all(
                pair for pair in examined if pair[0].kind != NOT_CHECKED or pair[0].decisive
            )
            found = gather_findings([(self._version(name) or "", shown)])
            own = (UpgradeFinding(package=name, **dict(finding)) for finding in found)
            yield from self._advised(own, snapshots)

    def _advised(
        self, findings: Iterable[UpgradeFinding], snapshots: list[Snapshot]
    ) -> list[UpgradeFinding]:
        return self.adviser.advised(findings, lambda _: snapshots)

    @cached_property
    def unchecked(self) -> list[Unchecked]:
        """All that changed and was not checked."""
        return list_unchecked([Tried(self.evidence.problems[self.pair.target].values())])

    @cached_property
    def rows(self) -> list[PackageUpgrade]:
        """One for each package that the code imports or that fails a test, the worst first."""
        pair, comparison = self.pair, self.evidence.comparison
        rows = {package.name: self._row(package) for package in comparison.packages}
        gaps = {gap.subject: gap for gap in comparison.gaps}
        for name in pair.find(self.codebase).by_package.keys() - rows.keys():
            a, b = (environment.spec.version_of(name) for environment in (pair.old, pair.new))
            rows[name] = PackageUpgrade(
                name=name,
                a=a,
                b=b,
                verdict="unknown" if name in gaps else "compatible",
                reason=gaps[name].reason if name in gaps else "",
                changed=name in gaps and gaps[name].may_change,
            )
        for name, reason in self._culprits().items():
            a, b = (environment.spec.version_of(name) for environment in (pair.old, pair.new))
            row = rows.get(name) or PackageUpgrade(name=name, a=a, b=b, verdict="unknown")
            if row.verdict != "incompatible":
                changes = {"verdict": "incompatible", "reason": reason, "changed": True}
                rows[name] = row.model_copy(update=changes)
        for name, row in rows.items() if self.evidence.problems[pair.target][""].fails else ():
            if row.verdict == "compatible":
                rows[name] = row.model_copy(update={"verdict": "unknown"})
        return sorted(rows.values(), key=lambda row: (WORST_FIRST.index(row.verdict), row.name))

    @property
    def uses(self) -> Uses:
        """Those of all the packages that change."""
        return Uses.total(counted.uses for counted in self._counted)

    @property
    def not_run(self) -> tuple[UnrunUse, ...]:
        """Those of them that were not seen to run, the likeliest to break first."""
        return tuple(sorted((u for each in self._counted for u in each.not_run), key=UnrunUse.rank))

    @property
    def _counted(self) -> list[Counted]:
        counted = self.evidence.counted
        return [counted[row.name] for row in self.rows if row.changed and row.name in counted]

    @property
    def notes(self) -> Iterator[str]:
        """What was done without a sandbox, or without an old release that could not be seen."""
        releases = (*self.pair.baseline.releases.values(), *self.pair.target.releases.values())
        yield from sandbox_notes(release.record for release in releases if release.record)
        for name, old in self.pair.baseline.releases.items():
            stand_in = old.record.version if old.record and old.outcome.has_api else None
            if stand_in != old.version and self.pair.target.seen(name):
                instead = f"{stand_in} stood in for it" if stand_in else ""
                yield (
                    f"{name} {old.version} cannot be installed and imported here, so "
                    f"{instead or 'the new release was checked by itself'}."
                )

    @property
    def snapshots(self) -> list[Snapshot]:
        """Those of both sides that show an API."""
        sides = self.pair.baseline, self.pair.target
        return [seen.load() for side in sides for seen in map(side.seen, side.releases) if seen]

    def apis(self, name: str) -> tuple[Api | None, Api | None]:
        """A package's API before and after, where it was seen."""
        old, new = (side.seen(name) for side in (self.pair.baseline, self.pair.target))
        return old.load().api if old else None, new.load().api if new else None

    def _version(self, name: str) -> str | None:
        release = self.pair.target.releases.get(name)
        old, new = self.pair.old.pins, self.pair.new.pins
        return release.version if release else new.get(name) or old.get(name)

    def _culprits(self) -> dict[str, str]:
        """The packages that breaks were traced to, imported or not, each with its reason."""
        blamed: defaultdict[str, Examined] = defaultdict(Examined)
        for name, examined in self.evidence.problems[self.pair.target].items():
            for problem in examined.problems:
                if problem.severity == "breaking" and (culprit := problem.culprit or name):
                    brief = problem.brief if culprit == name else f"breaks your use of {name}"
                    blamed[culprit].add(replace(problem, brief=brief))
        return {name: examined.reason() for name, examined in blamed.items()}

    def _row(self, package: ImportedPackage) -> PackageUpgrade:
        name, target = package.name, self.pair.target
        examined, counted = self.evidence.problems[target][name], self.evidence.counted[name].uses
        old, new = (side.releases.get(name) for side in (self.pair.baseline, target))
        trouble = new.trouble if new else ""
        is_listed = any(problem.kind == NOT_CHECKED for problem in examined.problems)
        has_no_say = package.stays and is_listed and not (examined.fails or examined.unchecked)
        return PackageUpgrade(
            name=name,
            a=old.version if old else self.pair.old.pins.get(name),
            b=new.version if new else None,
            verdict=self.evidence.verdict(target, name),
            reason=examined.reason()
            if examined.fails
            else shorten(trouble, 400) or examined.reason(),
            uses=counted.checked,
            ran=counted.ran,
            unresolved=counted.unresolved,
            changed=not (has_no_say and trouble),
        )


class Assessor:
    """Has the engine examine a move, as often as the code is edited."""

    def __init__(self, pair: EnvironmentPair, paths: Sequence[Path]) -> None:
        self.pair = pair
        self._paths = paths
        self._adviser = Adviser(pair.new.snapshots, pair.new.settings)

    def read(self, drafts: Mapping[Path, bytes] | None = None) -> Codebase:
        """The code, with these drafts in place of their files."""
        settings, libraries = self.pair.new.base, self.pair.libraries
        return read_codebase(
            self._paths, settings.project, settings.shown_from, False, libraries, drafts
        )

    def assess(
        self,
        codebase: Codebase,
        running: Running | None = None,
        comparison: Comparison | None = None,
    ) -> Assessment:
        """Examine every imported package that differs, or those of the `comparison`."""
        pair = self.pair
        engine = Engine(codebase, pair.type_check(codebase), running or Running())
        evidence = engine.examine(comparison or pair.compare(codebase))
        return Assessment(pair, codebase, evidence, self._adviser)
