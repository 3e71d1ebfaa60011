"""The answer to `apiwitness run`: the whole pipeline, from a requirement to a report."""

from collections.abc import Sequence

from reconcile.claims import parse_claim

from ..config.models import PackageConfig
from ..config.settings import Settings
from ..files import read_text
from ..matrix.jobs import Outcome
from ..matrix.planning import choose_releases, plan
from ..matrix.running import run_jobs
from ..progress import Progress
from .assembling import Assembler
from .claims import ClaimExaminer
from .models import PackageReport, Report


def run(
    requirement: str | None,
    settings: Settings,
    releases: Sequence[str] = (),
    progress: Progress | None = None,
) -> Report:
    progress = progress or Progress()
    packages = settings.chosen_packages(requirement)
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
                    _report(package, [o for o in outcomes if o.job.name == package.name], settings)
                )
    return Report(packages=tuple(reports))


def _report(package: PackageConfig, outcomes: list[Outcome], settings: Settings) -> PackageReport:
    config = settings.config_file
    claims = ClaimExaminer(
        package, config.name if config else None, read_text(config) if config else ""
    )
    paths = [parse_claim(text).path for text in package.claims]
    relied_on = {*paths, *(path.rpartition(".")[0] for path in paths)}
    assembler = Assembler(
        package, settings.supported_range(package), [claims], settings.cache, relied_on
    )
    asked = bool(package.claims) or any(probe.expect is not None for probe in package.probes)
    report = assembler.assemble(outcomes, asked)
    return report.model_copy(update={"claims": tuple(claims.reports(report.versions))})
