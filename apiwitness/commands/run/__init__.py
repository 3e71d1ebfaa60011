"""`apiwitness run`: the per-version table."""

import contextlib
import functools
import threading
from collections.abc import Mapping, Sequence
from itertools import chain, pairwise
from pathlib import Path

from packaging.version import Version

from reconcile.claims import parse_claim

from ...analysis.flow.codebase import Codebase, read_codebase
from ...environments.releases import ListedRelease
from ...environments.specs.current import current_environment
from ...execution.remote import with_workers
from ...findings.engine import Engine
from ...findings.models import PackageReport, Report, RunReport
from ...findings.ranges.claims import ClaimExaminer
from ...findings.ranges.comparing import ReleaseRange
from ...findings.ranges.table import Table
from ...findings.ranges.together import reports_in_turn
from ...findings.ranges.undeclared import UndeclaredDependencies
from ...findings.running.checks import running_project
from ...findings.type_checking import type_check
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...output.formats.results import project_file
from ...snapshots.matrix.jobs import Outcome
from ...snapshots.route import Snapshots
from ...snapshots.store.derived import comparison_of, overview_for
from ...snapshots.store.key import SnapshotKey
from ...snapshots.store.runs import Run, last_run, write_run
from ...support.errors import InputError
from ...support.files import read_text
from ...support.installed import PYTHON
from ...support.parallel import in_parallel
from ...support.progress import Progress
from ...support.snapshot_files import read_snapshot
from .advising import with_advice
from .news import compare_runs, start_record
from .outputs import Outputs

LISTED_AT_ONCE = 8
# A release that has just been compared with one neighbour is soon compared with the other.
KEPT_SNAPSHOTS = 4


def run(
    requirement: str | None,
    settings: Settings,
    releases: Sequence[str],
    progress: Progress,
    outputs: Outputs,
) -> Report:
    """Try each release, and report. With `--check`, the next run's news goes back past this."""
    settings.need_own_store("run")
    packages = settings.chosen_packages(requirement)
    outputs.refuse_mistakes(packages, settings)
    with with_workers(settings) as spread:
        report, records = try_releases(packages, releases, spread, progress)
    report = outputs.write(report)
    for name, record in () if outputs.check else records.items():
        write_run(settings.store, name, record)
    return report


def try_releases(
    packages: list[PackageConfig], releases: Sequence[str], settings: Settings, progress: Progress
) -> tuple[Report, dict[str, Run]]:
    """The report, and by package the record of this run, which is not yet stored."""
    codebase = _read_code(packages, settings)
    snapshots = Snapshots(settings, progress, up_to_date=True)
    outcomes = _take_snapshots(packages, releases, snapshots, settings, progress)
    undeclared = UndeclaredDependencies(snapshots, codebase.dotted_paths)
    has_project = bool(codebase.sources or settings.command)
    current = current_environment(settings, on_error=lambda _: None) if has_project else None
    records: dict[str, Run] = {}

    def report_on(at: int, held: Mapping[str, str]) -> PackageReport:
        package, name = packages[at], packages[at].name
        in_use = current.release_of(name) if current else None
        with ReleaseRange(package, codebase, undeclared, in_use, held) as tried:
            tried.add(undeclared.completed(outcomes[name]) if has_project else outcomes[name])
            table = _table(tried, codebase)
            report = table.report(table.examine(engine))
        started = start_record(package, releases, report, table.code, settings, snapshots.sources)
        listed = snapshots.releases(name)
        report, records[name] = _with_news(report, started, table.outcomes(), listed, settings)
        if has_project and report.findings:
            report = with_advice(report, table, tried, undeclared)
        return report

    running = running_project(settings, progress)
    with (
        type_check(codebase, settings, progress, None if codebase.sources else False) as types,
        progress.phase("Comparing", len(packages)),
    ):
        engine = Engine(codebase, types, running)
        reports = reports_in_turn([p.name for p in packages], current, report_on, progress)
    about = {"project_file": project_file(settings, (source.path for source in codebase.sources))}
    about["config_file"] = settings.config_name
    return Report.of(reports).model_copy(update=about), records


def _read_code(packages: list[PackageConfig], settings: Settings) -> Codebase:
    paths = [Path(path) for path in settings.options.paths]
    standard = [package.name for package in packages if package.name == PYTHON]
    return read_codebase(paths, settings.project, settings.shown_from, libraries=standard)


def _take_snapshots(
    packages: list[PackageConfig],
    only: Sequence[str],
    snapshots: Snapshots,
    settings: Settings,
    progress: Progress,
) -> dict[str, list[Outcome]]:
    wanted = in_parallel(
        lambda p: snapshots.want(p, [release.version for release in snapshots.choose(p, only)]),
        packages,
        LISTED_AT_ONCE,
        progress if packages[1:] else Progress(),
        "Listing",
        lambda package: package.name,
    )
    every = list(chain.from_iterable(wanted))
    ahead = ComparingAhead(every, settings.cache)
    outcomes: dict[str, list[Outcome]] = {package.name: [] for package in packages}
    for outcome in snapshots.get(every, True, settings.options.scheduler, ahead.note):
        outcomes[outcome.wanted.name].append(outcome)
    return outcomes


def _table(releases: ReleaseRange, codebase: Codebase) -> Table:
    package, settings = releases.package, releases.snapshots.settings
    config = settings.config_file
    claims = ClaimExaminer(
        package, config.name if config else None, read_text(config) if config else ""
    )
    paths = [*(parse_claim(text).path for text in package.claims), *codebase.dotted_paths]
    relied_on = {*paths, *(path.rpartition(".")[0] for path in paths)}
    versions = (Version(side.outcome.wanted.version) for side in releases.targets)
    supports = settings.supported_range(package, versions)
    return Table(releases, supports, package.follows_manifest, claims, relied_on)


def _with_news(
    report: PackageReport,
    started: Run,
    outcomes: list[Outcome],
    listed: list[ListedRelease],
    settings: Settings,
) -> tuple[PackageReport, Run]:
    before = last_run(settings.store, report.name, started)
    finished, news = compare_runs(before, started, report, outcomes, listed)
    about = RunReport(
        time=started.time,
        previous=before.time if before else None,
        parameters=started.parameters,
        built=tuple(dict.fromkeys(outcome.wanted.version for outcome in outcomes if outcome.built)),
    )
    return report.model_copy(update={"news": news, "run": about}), finished


class ComparingAhead:
    """Compares two neighbours as soon as both are built, so that the report finds that cached."""

    def __init__(self, wanted: Sequence[SnapshotKey], cache: Path) -> None:
        series = sorted(wanted, key=lambda one: (one.name, one.suffix))
        self._pairs: dict[str, list[tuple[str, str]]] = {one.label: [] for one in wanted}
        for old, new in pairwise(series):
            if (old.name, old.suffix) == (new.name, new.suffix):
                self._pairs[old.label].append((old.label, new.label))
                self._pairs[new.label].append((old.label, new.label))
        self._cache = cache
        self._built: dict[str, Outcome] = {}
        self._turn = threading.Lock()  # so that memory does not grow with the threads
        self._read = functools.lru_cache(KEPT_SNAPSHOTS)(read_snapshot)

    def note(self, outcome: Outcome) -> None:
        """Hear of a job that has ended."""
        if not (outcome.built and outcome.has_api):
            return
        with self._turn, contextlib.suppress(InputError):  # the report will say so
            self._built[outcome.wanted.label] = outcome
            for old, new in self._pairs[outcome.wanted.label]:
                if old in self._built and new in self._built:
                    self._compare(self._built[old], self._built[new])

    def _compare(self, old: Outcome, new: Outcome) -> None:
        snapshots, bases = (self._read(old.file), self._read(new.file)), new.wanted.event_bases
        comparison_of(*snapshots, bases, self._cache)
        for snapshot in snapshots:
            overview_for(snapshot, bases, self._cache)
