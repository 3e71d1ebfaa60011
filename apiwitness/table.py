"""The answer to `apiwitness run`: the whole pipeline, from a requirement to a report."""

from collections.abc import Sequence
from pathlib import Path

from reconcile.claims import parse_claim

from .check.examining import CodebaseExaminer
from .check.flow.codebase import Codebase, read_codebase
from .config.models import PackageConfig
from .config.settings import Settings
from .files import read_text
from .matrix.jobs import Outcome
from .matrix.planning import choose_releases, plan
from .matrix.running import run_jobs
from .progress import Progress
from .report.assembling import Assembler
from .report.claims import ClaimExaminer
from .report.models import PackageReport, Report


def run(
    requirement: str | None,
    settings: Settings,
    releases: Sequence[str] = (),
    progress: Progress | None = None,
) -> Report:
    progress = progress or Progress()
    packages = settings.chosen_packages(requirement)
    paths = [Path(path) for path in settings.options.paths]
    codebase = read_codebase(paths, settings.project) if paths else None
    jobs = [
        job
        for package in packages
        for job in plan(package, choose_releases(package, settings, releases), settings)
    ]
    outcomes = run_jobs(jobs, settings.jobs, progress)
    reports = []
    with progress.phase("Comparing", len(packages)):
        for package in packages:
            with progress.step(package.name):
                reports.append(
                    _report(
                        package,
                        [o for o in outcomes if o.job.name == package.name],
                        codebase,
                        settings,
                    )
                )
    return Report(packages=tuple(reports))


def _report(
    package: PackageConfig, outcomes: list[Outcome], codebase: Codebase | None, settings: Settings
) -> PackageReport:
    config = settings.config_file
    claims = ClaimExaminer(
        package, config.name if config else None, read_text(config) if config else ""
    )
    code = [CodebaseExaminer(codebase, outcomes, settings.project)] if codebase else []
    paths = [parse_claim(text).path for text in package.claims]
    paths += (
        [question.reference.dotted() or "" for question in codebase.questions] if codebase else []
    )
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
