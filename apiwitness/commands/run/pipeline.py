"""The steps of `run`, from a requirement to a report."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from reconcile.claims import parse_claim

from ...environments.releases import ListedRelease
from ...findings.assembling import Assembler
from ...findings.claims import ClaimExaminer
from ...findings.models import PackageReport, Report, RunReport
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...snapshots.loader import SnapshotLoader
from ...snapshots.matrix import Outcome
from ...snapshots.route import Snapshots
from ...snapshots.standard import import_names
from ...snapshots.store.runs import Run, last_run, write_run
from ...support.files import read_text
from ...support.installed import installed_release
from ...support.parallel import in_parallel
from ...support.progress import Progress
from ...support.standard import PYTHON
from .ahead import ComparingAhead
from .news import compare_runs
from .outputs import NO_OUTPUTS, Outputs
from .record import describe_run

if TYPE_CHECKING:
    from ...analysis.flow.codebase import Codebase

LISTINGS_AT_ONCE = 8


def run(
    requirement: str | None,
    settings: Settings,
    releases: Sequence[str] = (),
    progress: Progress | None = None,
    remember: bool = True,
    outputs: Outputs = NO_OUTPUTS,
) -> Report:
    """Try each release, and report. Without `remember`, the next run's news goes back past this."""
    settings.need_own_store("run")
    progress = progress or Progress()
    packages = settings.chosen_packages(requirement)
    outputs.refuse_mistakes(packages, settings)
    codebase = _read_code(packages, settings) if settings.options.paths else None
    snapshots = Snapshots(settings, progress, up_to_date=True)
    outcomes = _take_snapshots(packages, releases, snapshots, settings, progress)
    nights = {}
    with progress.phase("Comparing", len(packages)):
        for package in packages:
            with progress.step(name := package.name):
                table = _report(package, outcomes[name], codebase, snapshots, settings)
                started = describe_run(
                    package, releases, table, codebase, settings, snapshots.sources
                )
                listed = snapshots.releases(name)
                nights[name] = _with_news(table, started, outcomes[name], listed, settings)
    report = outputs.write(Report(packages=tuple(table for table, _ in nights.values())))
    for name, (_, finished) in nights.items() if remember else ():
        write_run(settings.store, name, finished)
    return report


def _read_code(packages: list[PackageConfig], settings: Settings) -> Codebase:
    from ...analysis.flow.codebase import read_codebase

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
        LISTINGS_AT_ONCE,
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


def _report(
    package: PackageConfig,
    outcomes: list[Outcome],
    codebase: Codebase | None,
    snapshots: Snapshots,
    settings: Settings,
) -> PackageReport:
    config = settings.config_file
    claims = ClaimExaminer(
        package, config.name if config else None, read_text(config) if config else ""
    )
    code = []
    if codebase:
        from ...analysis.examining import CodebaseExaminer

        roots, supplied = import_names(outcomes, codebase.modules, snapshots, settings)
        installed = installed_release(package.name, settings.project)
        code.append(CodebaseExaminer(codebase, roots, installed, supplied=supplied))
    paths = [parse_claim(text).path for text in package.claims]
    paths += codebase.dotted_paths if codebase else []
    relied_on = {*paths, *(path.rpartition(".")[0] for path in paths)}
    supports = settings.supported_range(package, (Version(o.wanted.version) for o in outcomes))
    assembler = Assembler(package, supports, [claims, *code], settings.cache, relied_on)
    asked = bool(package.claims or code) or any(
        probe.expect is not None for probe in package.probes
    )
    report = assembler.assemble(
        outcomes, asked, SnapshotLoader(snapshots, settings).offered(package.name)
    )
    fields = code[0].report_fields() if code else {}
    fields["claims"] = tuple(claims.reports(report.versions))
    return report.model_copy(update=fields).with_doubts_counted()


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
