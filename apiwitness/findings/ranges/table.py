"""A package's report: a row for each release, from what the engine finds in a range."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import takewhile
from typing import Any

from packaging.version import Version

from reconcile.api import Api
from reconcile.snapshot import Record, Snapshot
from reconcile.verdicts import window_of_rows

from ...analysis.models import Finding
from ...analysis.problems import Examined, Place, Problem, gather_findings
from ...environments.uv import InstallError
from ...execution.runner import Runner
from ...manifests.config.models import Accepted
from ...repair.advice import Adviser
from ...snapshots.history import History
from ...snapshots.matrix.jobs import Outcome
from ...snapshots.store.derived import comparison_of, overview_for
from ...support.words import code, listing, shorten
from ..accepted import apply_accepted
from ..engine import Engine, Evidence
from ..headline import headline, no_change
from ..models import PackageReport, ReleaseReport, is_supported
from ..sides import Side
from ..wording import Tried, list_unchecked
from .claims import ClaimExaminer, show_result
from .comparing import ReleaseRange, ReleaseSide
from .conflicts import Conflicts
from .tested import publishable, tally


class Table:
    """Has the engine examine a range, as often as more of its releases are tried."""

    def __init__(
        self,
        releases: ReleaseRange,
        supports: str | None,
        is_declared: bool,
        claims: ClaimExaminer | None = None,
        relied_on: Collection[str] | None = None,
    ) -> None:
        """`is_declared` says that the supported range is that of the project's own requirement.

        With `relied_on` None, releases are not compared with one another.
        """
        self._range = releases
        self._package = releases.package
        self._cache = releases.snapshots.settings.cache
        self._supports = supports
        self._is_declared = is_declared
        self._claims = claims
        self._relied_on = relied_on
        self._conflicts = Conflicts(self._package.name, releases.snapshots)
        self._contents: dict[Side, dict[str, Any]] = {}
        self._stale: set[Accepted] = set()
        self._previous: dict[str, Snapshot] = {}
        self._results: Mapping[Side, Runner | InstallError] = {}

    def examine(self, engine: Engine) -> Evidence:
        """What the engine finds on the releases that have been tried."""
        if self._range.codebase.sources or engine.running.tests:
            self._conflicts.find(self._range.targets)
        self._results = engine.running.tests.results if engine.running.tests else {}
        comparison = self._range.compare()
        return engine.examine(replace(comparison, on_load=self._on_load))

    def report(self, evidence: Evidence, show_unresolved: bool = False) -> PackageReport:
        """The report, without advice on its findings."""
        package, targets, codebase = self._package, self._range.targets, self._range.codebase
        found = {side: Examined.joined(evidence.problems[side].values()) for side in targets}
        rows = [self._row(side, evidence, found[side]) for side in targets]
        if not any(row.verdict == "compatible" for row in rows):
            rows = list(map(_untried, rows))
        seen = (side.outcome for side in targets if _shows_api(side.outcome.record))
        readers = {Version(one.wanted.version): partial(_api_of, one) for one in seen}
        history = History(readers, self._range.loader.offered(package.name))
        versions = list(dict.fromkeys(row.version for row in rows))
        tried = [
            Tried([found[side]], row.version, bool(row.supported and row.counts), side.label)
            for side, row in zip(targets, rows, strict=True)
        ]
        examiner, counted = evidence.uses[package.name].examiner, evidence.counted[package.name]
        of_code = {**examiner.report_fields(), "uses": counted.uses, "not_run": counted.not_run}
        stale = self._stale - evidence.accepted
        has_code = bool(codebase.sources)
        is_expected = any(probe.expect is not None for probe in package.probes)
        has_checks = has_code or is_expected or bool(package.claims or self._results)
        return PackageReport(
            name=package.name,
            requirement=package.requirement,
            supports=self._supports,
            window=window_of_rows((row.version, row.verdict) for row in rows if row.counts),
            asked=self._claims is None or has_checks,
            releases=tuple(rows),
            findings=tuple(
                gather_findings([(s.outcome.wanted.version, found[s]) for s in targets], history)
            ),
            claims=tuple(self._claims.reports(versions)) if self._claims else (),
            stale=tuple(entry for entry in package.accepted if entry in stale),
            checker=evidence.checker,
            unfollowed=tuple(examiner.unfollowed(counted.known)) if show_unresolved else (),
            unchecked=tuple(list_unchecked(tried, package.name)),
            **(of_code if has_code or self._claims is None else {}),
        ).with_doubts_counted()

    @property
    def code(self) -> str:
        """A hash of the user's code that was read, and of all their files if tests ran."""
        code = hashlib.sha256()
        if runner := next((r for r in self._results.values() if isinstance(r, Runner)), None):
            code.update(runner.project.contents(runner.command.is_trusted).fingerprint().encode())
        for source in self._range.codebase.sources:
            code.update(re.sub(r"\n+", "\n", source.text).encode(errors="replace"))
        return code.hexdigest()[:16]

    def outcomes(self) -> list[Outcome]:
        """Each row's outcome, with the versions that its tests ran among as those resolved."""
        outcomes = []
        for side in self._range.targets:
            result = self._results.get(side)
            more = result.installation.lock.versions if isinstance(result, Runner) else {}
            resolved = side.outcome.resolved | more
            outcomes.append(side.outcome.model_copy(update={"resolved": resolved}))
        return outcomes

    def advised(
        self, report: PackageReport, adviser: Adviser, installs: bool = True
    ) -> PackageReport:
        """The report, with what is known of each finding's replacement. Without `installs`, only
        the releases at hand are searched."""
        outcomes = (side.outcome for side in self._range.targets)
        seen = {outcome.wanted.version: outcome for outcome in outcomes if outcome.has_api}
        load = cache(lambda version: seen[version].load())

        def around(finding: Finding) -> list[Snapshot]:
            """The release before those that it holds on, and the last of those."""
            earlier = takewhile(lambda version: version not in finding.releases, seen)
            last = [version for version in finding.releases if version in seen][-1:]
            return [load(version) for version in (*list(earlier)[-1:], *last)] if last else []

        newest = next(reversed(seen), None) if installs else ""  # which has no finding
        findings = adviser.advised(report.findings, around, newest)
        return report.model_copy(update={"findings": tuple(findings)})

    def _on_load(self, side: Side, snapshot: Snapshot) -> Iterator[tuple[Problem, Place]]:
        if side not in self._contents:
            self._contents[side] = self._describe(side, snapshot)
        if conflict := self._conflicts.found.get(side):
            yield conflict
        if self._claims and snapshot.record.has_api:
            yield from self._claims.examine(snapshot)

    def _row(self, side: ReleaseSide, evidence: Evidence, found: Examined) -> ReleaseReport:
        outcome, name = side.outcome, self._package.name
        wanted, obstacle, record = outcome.wanted, outcome.obstacle, outcome.record
        twins = [
            s.outcome for s in self._range.targets if s.outcome.wanted.version == wanted.version
        ]
        supported = is_supported(wanted.version, self._supports)
        # No installer picks a release that the project's other requirements rule out.
        is_ruled_out = self._is_declared and self._conflicts.found.get(side) is not None
        is_said = any(problem.brief == "does not import" for problem in found.problems)
        result = self._results.get(side)
        tests = tally(result, found, self._most_passed()) if result else None
        why = "" if is_said else publishable(found, evidence.from_running, tests).reason()
        row: dict[str, Any] = {
            "version": wanted.version,
            "python": wanted.python,
            "verdict": evidence.verdict(side),
            "reason": f"{side.releases[name].trouble} {why}".strip(),
            "tests": tests,
            "supported": supported and not is_ruled_out,
            "counts": not _is_ruled_out(outcome) or all(map(_is_ruled_out, twins)),
            "notes": outcome.notes,
        }
        if record is None:
            assert obstacle
            state = obstacle.model_dump(include={"state", "error", "transient"})
            return ReleaseReport(**row, **state)
        contents = self._contents[side]
        return ReleaseReport(
            **{**row, **contents, "notes": (*outcome.notes, *contents["notes"])},
            **record.model_dump(include={"state", "error", "own_day", "digest"}),
            **record.provenance.model_dump(include={"isolation", "no_sandbox"}),
            symbols=record.symbols,
            transient=_may_pass(result, self._results.values()),
            probes={
                p.name: record.probes[p.key] for p in self._package.probes if p.key in record.probes
            },
        )

    def _most_passed(self) -> Collection[str]:
        results = (self._results.get(side) for side in self._range.targets)
        return max((r.first.passed for r in results if isinstance(r, Runner)), key=len, default=())

    def _describe(self, side: Side, snapshot: Snapshot) -> dict[str, Any]:
        """The fields of a row that need its snapshot."""
        bases, contents = self._package.event_bases, dict[str, Any](notes=())
        if missing := [e for e in self._package.extras if e not in snapshot.api.package.extras]:
            extras = listing(map(code, missing))
            contents["notes"] = (f"It has no extra {extras}, so nothing was installed for it.",)
        if self._relied_on is None and not bases:
            return contents
        overview = overview_for(snapshot, bases, self._cache)
        events = None if overview.events is None else len(overview.events)
        if self._relied_on is None:
            return {**contents, "events": events}
        contents.update(overview, events=events, event_classes=overview.events or ())
        if not snapshot.record.has_api:
            return contents
        previous, self._previous[side.series] = self._previous.get(side.series), snapshot
        if previous is None:
            return contents
        comparison = comparison_of(previous, snapshot, bases, self._cache)
        old, new = previous.record, snapshot.record
        changes, stale = apply_accepted(
            comparison, self._package.accepted, old.version, new.version
        )
        self._stale.update(stale)
        said = headline(changes, self._relied_on) or (
            "Only accepted changes." if changes else no_change(comparison.not_checked)
        )
        return {
            **contents,
            "compared_with": old.version,
            "changes": changes,
            "not_checked": comparison.not_checked,
            "key_differences": " ".join([*self._probe_changes(old, new), said]),
        }

    def _probe_changes(self, old: Record, new: Record) -> Iterator[str]:
        for probe in self._package.probes:
            results = [record.probes.get(probe.key) for record in (old, new)]
            shown = [
                show_result(result) for result in results if result and result.outcome != "unknown"
            ]
            if len(set(shown)) == 2:
                before, after = (code(shorten(text, 40)) for text in shown)
                yield f'The probe "{probe.name}" goes from {before} to {after}.'


def _may_pass(
    result: Runner | InstallError | None, beside: Iterable[Runner | InstallError]
) -> bool:
    """Whether the command gave no result, for a cause that may be gone the next time.

    A hang is the release's own if the command has just worked on another.
    """
    if isinstance(result, Runner):
        runs = [run for other in beside if isinstance(other, Runner) for run in other.runs]
        works = any(run.has_worked and not run.is_remembered for run in runs)
        is_own = works and result.first.timed_out
        return not is_own and any(run.obstacle for run in result.runs)
    return result is not None and result.transient


def _untried(row: ReleaseReport) -> ReleaseReport:
    """A command that works nowhere says nothing of a release, as when its database is down."""
    fails = row.tests and (row.tests.failures or not row.tests.passed)
    is_untried = fails and row.verdict == "unknown"
    return row.model_copy(update={"transient": True}) if is_untried else row


def _is_ruled_out(outcome: Outcome) -> bool:
    return outcome.obstacle is not None and outcome.obstacle.ruled_out


def _api_of(outcome: Outcome) -> Api:
    return outcome.load().api


def _shows_api(record: Record | None) -> bool:
    return bool(record and record.has_api and record.symbols.total > record.symbols.unverified)
