"""Put a package's report together from its outcomes, comparing two snapshots at a time."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from packaging.version import Version

from reconcile.api import Api
from reconcile.snapshot import Record, Snapshot
from reconcile.verdicts import verdict_of, window_of_rows

from ..analysis.problems import Examined, Examiner, gather_findings
from ..manifests.config.models import Accepted, PackageConfig
from ..snapshots.history import History
from ..snapshots.matrix import Outcome
from ..snapshots.store.derived import comparison_of, overview_for
from ..support.words import code, listing, sentence, shorten
from .accepted import apply_accepted
from .claims import show_result
from .headline import headline, no_change
from .models import PackageReport, ReleaseReport, is_supported


class Assembler:
    """Turns the outcomes of one package into its report."""

    def __init__(
        self,
        package: PackageConfig,
        supports: str | None,
        examiners: Sequence[Examiner],
        cache: Path,
        relied_on: Collection[str] | None,
    ) -> None:
        """With `relied_on` None, releases are not compared with one another."""
        self._package = package
        self._supports = supports
        self._examiners = examiners
        self._cache = cache
        self._relied_on = relied_on
        self._stale: list[set[Accepted]] = []
        self._previous: dict[str | None, Snapshot] = {}

    def assemble(
        self, outcomes: Sequence[Outcome], asked: bool, listed: Iterable[Version] | None = None
    ) -> PackageReport:
        """The report on outcomes in version order. `asked` is `PackageReport.asked`.

        `listed` are all the releases that there are, if that is known.
        """
        rows: list[tuple[ReleaseReport, Examined]] = []
        for _, group in groupby(outcomes, key=lambda outcome: outcome.wanted.version):
            cells = list(group)
            possible = [cell for cell in cells if not (cell.obstacle and cell.obstacle.ruled_out)]
            rows += [
                self._row(cell, len(cells) > 1, counts=cell in possible or not possible)
                for cell in cells
            ]
        for examiner in self._examiners:
            examiner.conclude()
        rows = [(_judged(row, examined), examined) for row, examined in rows]
        seen = [outcome for outcome in outcomes if outcome.record and _shows_api(outcome.record)]
        history = History({Version(o.wanted.version): partial(_api_of, o) for o in seen}, listed)
        return PackageReport(
            name=self._package.name,
            requirement=self._package.requirement,
            supports=self._supports,
            window=window_of_rows((row.version, row.verdict) for row, _ in rows if row.counts),
            asked=asked,
            releases=tuple(row for row, _ in rows),
            findings=tuple(
                gather_findings([(row.version, examined) for row, examined in rows], history)
            ),
            stale=tuple(
                entry
                for entry in self._package.accepted
                if any(entry in stale for stale in self._stale)
            ),
        )

    def _row(
        self, outcome: Outcome, several_pythons: bool, counts: bool
    ) -> tuple[ReleaseReport, Examined]:
        wanted, examined = outcome.wanted, Examined()
        row: dict[str, Any] = {"version": wanted.version, "python": wanted.python, "counts": counts}
        row.update(supported=is_supported(wanted.version, self._supports), notes=outcome.notes)
        if outcome.obstacle:
            obstacle = outcome.obstacle
            row.update(state=obstacle.state, error=obstacle.error, transient=obstacle.transient)
            return ReleaseReport(
                verdict="unknown", reason=sentence(obstacle.error), **row
            ), examined
        snapshot = outcome.load()
        record = snapshot.record
        if record.has_api:
            for examiner in self._examiners:
                examiner.examine(snapshot, wanted.python, examined)
        row.update(self._contents(snapshot, wanted.python if several_pythons else None))
        missing = [extra for extra in wanted.extras if extra not in snapshot.api.package.extras]
        if missing:
            row["notes"] += (
                f"It has no extra {listing(map(code, missing))}, so nothing was installed for it.",
            )
        return ReleaseReport(
            state=record.state,
            verdict="unknown",
            reason=_import_failure(record),
            error=record.error,
            own_day=record.own_day,
            digest=record.digest,
            isolation=record.provenance.isolation,
            no_sandbox=record.provenance.no_sandbox,
            symbols=record.symbols,
            probes={
                p.name: record.probes[p.key] for p in self._package.probes if p.key in record.probes
            },
            **row,
        ), examined

    def _contents(self, snapshot: Snapshot, series: str | None) -> dict[str, Any]:
        bases = self._package.event_bases
        if self._relied_on is None and not bases:
            return {}
        overview = overview_for(snapshot, bases, self._cache)
        contents: dict[str, Any] = {
            "events": None if overview.events is None else len(overview.events)
        }
        if self._relied_on is None:
            return contents
        contents.update(overview, events=contents["events"], event_classes=overview.events or ())
        if not snapshot.record.has_api:
            return contents
        previous, self._previous[series] = self._previous.get(series), snapshot
        if previous is None:
            return contents
        comparison = comparison_of(previous, snapshot, bases, self._cache)
        old, new = previous.record, snapshot.record
        changes, stale = apply_accepted(
            comparison, self._package.accepted, old.version, new.version
        )
        self._stale.append(set(stale))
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

    def _probe_changes(self, old: Record, new: Record) -> list[str]:
        changes = []
        for probe in self._package.probes:
            results = [record.probes.get(probe.key) for record in (old, new)]
            shown = [
                show_result(result) for result in results if result and result.outcome != "unknown"
            ]
            if len(set(shown)) == 2:
                before, after = (code(shorten(text, 40)) for text in shown)
                changes.append(f'The probe "{probe.name}" goes from {before} to {after}.')
        return changes


def _api_of(outcome: Outcome) -> Api:
    return outcome.load().api


def _shows_api(record: Record) -> bool:
    return record.has_api and record.symbols.total > record.symbols.unverified


def _judged(row: ReleaseReport, examined: Examined) -> ReleaseReport:
    verdict = verdict_of(row.state, examined.fails, examined.unchecked)
    return row.model_copy(
        update={"verdict": verdict, "reason": f"{row.reason} {examined.reason()}".strip()}
    )


def _import_failure(record: Record) -> str:
    if not record.error:
        return ""
    note = " Its API was taken with the dependencies of its upload date." if record.own_day else ""
    return sentence(f"Does not import: {shorten(record.error.partition(': ')[2], 240)}") + note
