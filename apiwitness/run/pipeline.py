"""The answer to `apiwitness run`: the whole pipeline, from a requirement to a report."""

import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path

from reconcile.claims import parse_claim

from ..analysis import Codebase, CodebaseExaminer, read_codebase
from ..config.models import PackageConfig
from ..config.settings import Settings
from ..environments.distribution import installed_version
from ..environments.sources import find_sources
from ..findings.assembling import Assembler
from ..findings.claims import ClaimExaminer
from ..findings.models import PackageReport, Report, RunReport
from ..matrix.cluster import connect
from ..matrix.jobs import PLATFORM, Outcome, maker
from ..matrix.planning import choose_among, find_releases, plan
from ..matrix.scheduling import run_jobs
from ..progress import Progress
from ..releases.selection import ListedRelease
from ..store.runs import Parameters, Run, last_run, write_run
from ..support.files import read_text
from ..support.parallel import in_parallel
from .ahead import ComparingAhead
from .news import compare_runs

LISTINGS_AT_ONCE = 8


def run(
    requirement: str | None,
    settings: Settings,
    releases: Sequence[str] = (),
    progress: Progress | None = None,
    remember: bool = True,
) -> Report:
    """Without `remember`, the next run's news goes back past this one."""
    settings.need_own_store("run")
    progress = progress or Progress()
    packages = settings.chosen_packages(requirement)
    paths = [Path(path) for path in settings.options.paths]
    codebase = read_codebase(paths, settings.project, Path.cwd()) if paths else None
    names = [package.name for package in packages]
    found = in_parallel(
        lambda name: find_releases(name, settings),
        names,
        LISTINGS_AT_ONCE,
        progress if names[1:] else Progress(),
        "Listing",
        str,
    )
    listed = dict(zip(names, found, strict=True))
    chosen = {p.name: choose_among(listed[p.name], p, settings, releases) for p in packages}
    outcomes = _run_matrix(packages, chosen, settings, progress)
    reports, runs = [], {}
    with progress.phase("Comparing", len(packages)):
        for package in packages:
            with progress.step(name := package.name):
                report = _report(package, outcomes[name], codebase, settings)
                started = _describe_run(package, releases, report, codebase, settings)
                report, runs[name] = _with_news(
                    report, started, outcomes[name], listed[name], settings
                )
                reports.append(report)
    for name, finished in runs.items() if remember else ():
        write_run(settings.store, name, finished)
    return Report(packages=tuple(reports))


def _run_matrix(
    packages: list[PackageConfig],
    chosen: dict[str, list[ListedRelease]],
    settings: Settings,
    progress: Progress,
) -> dict[str, list[Outcome]]:
    address = settings.options.scheduler
    outcomes: dict[str, list[Outcome]] = {package.name: [] for package in packages}
    with connect(address, settings.options.jobs) if address else nullcontext() as cluster:
        interpreters = cluster.interpreters if cluster else None
        jobs = [job for p in packages for job in plan(p, chosen[p.name], settings, interpreters)]
        ahead = ComparingAhead(jobs)
        for outcome in run_jobs(
            jobs, settings.jobs, progress, cluster=cluster, on_outcome=ahead.note
        ):
            outcomes[outcome.job.name].append(outcome)
    return outcomes


def _report(
    package: PackageConfig, outcomes: list[Outcome], codebase: Codebase | None, settings: Settings
) -> PackageReport:
    config = settings.config_file
    claims = ClaimExaminer(
        package, config.name if config else None, read_text(config) if config else ""
    )
    roots = [root for outcome in outcomes if outcome.record for root in outcome.record.roots]
    installed = installed_version(package.name, settings.project)
    code = [CodebaseExaminer(codebase, roots, installed)] if codebase else []
    paths = [parse_claim(text).path for text in package.claims]
    paths += codebase.dotted_paths if codebase else []
    relied_on = {*paths, *(path.rpartition(".")[0] for path in paths)}
    assembler = Assembler(
        package, settings.supported_range(package), [claims, *code], settings.cache, relied_on
    )
    asked = bool(package.claims or code) or any(
        probe.expect is not None for probe in package.probes
    )
    report = assembler.assemble(outcomes, asked)
    fields = code[0].report_fields() if code else {}
    return report.model_copy(update={**fields, "claims": tuple(claims.reports(report.versions))})


def _describe_run(
    package: PackageConfig,
    releases: Sequence[str],
    report: PackageReport,
    codebase: Codebase | None,
    settings: Settings,
) -> Run:
    options = settings.options
    code = hashlib.sha256()
    for source in codebase.sources if codebase else ():
        code.update(re.sub(r"\n+", "\n", source.text).encode(errors="replace"))
    return Run(
        time=datetime.now(UTC),
        parameters=Parameters(
            **options.model_dump(include={"as_of", "allow_builds"}),
            **package.model_dump(
                include={"requirement", "additions", "setup", "event_bases", "claims"}
            ),
            releases=tuple(sorted(set(releases))),
            supports=report.supports,
            offline=find_sources(options, settings.project).offline,
            extras=package.extras,
            python=tuple(sorted(set(options.python))),
            platform=PLATFORM,
            probes={probe.name: (probe.key, probe.expect) for probe in package.probes},
            paths=tuple(
                Path(os.path.relpath(path, settings.project)).as_posix() for path in options.paths
            ),
        ),
        configured=not releases
        and any(p.requirement == package.requirement for p in settings.packages),
        project=settings.project_key,
        asked=report.asked,
        maker=maker(),
        code=code.hexdigest()[:16],
    )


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
        built=tuple(dict.fromkeys(outcome.job.version for outcome in outcomes if outcome.built)),
    )
    return report.model_copy(update={"news": news, "run": about}), finished
