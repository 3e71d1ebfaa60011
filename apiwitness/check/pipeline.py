"""The answer to `apiwitness check`."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from reconcile.requirements import spell_specifier
from reconcile.snapshot import Snapshot
from reconcile.verdicts import combine

from ..analysis import Codebase, CodebaseExaminer, read_codebase
from ..config.models import PackageConfig
from ..config.settings import Settings
from ..declarations.project import declared_requirements
from ..environments.distribution import installed_version
from ..environments.project import UserProject, user_project
from ..errors import ApiwitnessError, InputError
from ..findings.assembling import Assembler
from ..findings.models import PackageReport, Report
from ..findings.problems import Examiner
from ..matrix.jobs import Outcome
from ..progress import Progress
from ..releases.selection import ListedRelease
from ..snapshots.route import Supply, supply_for
from ..store.folder import Store
from .bounds import corrected_bounds
from .commands import CommandExaminer
from .sampling import first_sample, next_sample
from .targets import choose_targets

EARLIER_MAJORS = 2


@dataclass(frozen=True)
class _Request:
    codebase: Codebase
    settings: Settings
    progress: Progress
    supply: Supply
    releases: Sequence[str]
    every_release: bool
    command: str | None
    project: UserProject | None


def check(
    paths: Sequence[Path],
    settings: Settings,
    against: Sequence[str] = (),
    command: str | None = None,
    releases: Sequence[str] = (),
    every_release: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Without paths, those of the configuration, else the project's folder."""
    if command:
        settings.need_own_store("check --command")
    progress = progress or Progress()
    paths = paths or [Path(path) for path in settings.options.paths] or [settings.project]
    codebase = read_codebase(paths, settings.project, Path.cwd())
    if not codebase.sources and not command:
        raise InputError(
            "There are no Python files, notebooks or documents there. Give a path that has some."
        )
    targets = choose_targets(list(against), codebase, settings, progress)
    with user_project(settings, progress) if command else contextlib.nullcontext() as project:
        request = _Request(
            codebase,
            settings,
            progress,
            supply_for(settings, progress),
            releases,
            every_release,
            command,
            project,
        )
        return Report(
            packages=tuple(
                _check_package(package, supports, request) for package, supports in targets
            )
        )


def _check_package(
    package: PackageConfig, supports: str | None, request: _Request
) -> PackageReport:
    settings, progress = request.settings, request.progress
    releases = request.supply.choose(package, request.releases)
    versions = [release.version for release in releases]
    commands = (
        CommandExaminer(request.command, request.project, settings, progress)
        if request.command and request.project
        else None
    )
    outcomes: list[Outcome] = []
    wanted = (
        set(range(len(releases)))
        if request.every_release or request.releases
        else first_sample(versions)
    )
    while True:
        sample = [releases[at] for at in sorted(wanted)]
        outcomes += request.supply.outcomes(package, sample, strict_extras=not outcomes)
        outcomes.sort(key=lambda outcome: Version(outcome.job.version))
        examiner = CodebaseExaminer(
            request.codebase,
            [root for outcome in outcomes if outcome.record for root in outcome.record.roots],
            installed_version(package.name, settings.project),
            lambda: _other_releases(package, releases, request),
        )
        examiners: list[Examiner] = [examiner]
        if commands:
            commands.run_on([outcome.job for outcome in outcomes if outcome.record])
            examiners.insert(0, commands)
        report = Assembler(package, supports, examiners, settings.cache, None).assemble(
            outcomes, asked=True
        )
        tried = {
            Version(row.version): combine(
                [r.verdict for r in report.releases if r.version == row.version and r.counts]
            )
            for row in report.releases
        }
        if not (
            wanted := next_sample(
                {at: tried[version] for at, version in enumerate(versions) if version in tried}
            )
        ):
            break
    declared = declared_requirements(settings.project).get(package.name)
    bounds = (
        corrected_bounds(spell_specifier(declared.specifier), report.releases) if declared else None
    )
    untried = tuple(str(version) for version in versions if version not in tried)
    return report.model_copy(
        update={**examiner.report_fields(), "bounds": bounds, "untried": untried}
    )


def _other_releases(
    package: PackageConfig, chosen: list[ListedRelease], request: _Request
) -> Iterator[Snapshot]:
    """The last release of the major versions before the range, its neighbours, and the newest."""
    settings = request.settings
    with contextlib.suppress(ApiwitnessError):  # they only make a hint better
        every = [r for r in request.supply.releases(package.name) if not r.yanked]
        earlier = [
            r for r in every if r.version < chosen[0].version and not r.version.is_prerelease
        ]
        later = [release for release in every if release.version > chosen[-1].version]
        last_of_major = list({release.version.major: release for release in earlier}.values())
        others = [*last_of_major[-EARLIER_MAJORS:], *later[-1:]]
        for outcome in request.supply.outcomes(package.model_copy(update={"probes": ()}), others):
            if outcome.record:
                yield Store(settings.store).load(outcome.job.slot)
