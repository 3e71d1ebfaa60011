"""`apiwitness check`: on which releases a project works."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.version import Version

from ...analysis.flow.codebase import Codebase, read_codebase
from ...analysis.imports import used_packages
from ...environments.releases import LATELY_LISTED
from ...findings.engine import Engine
from ...findings.models import Report
from ...findings.running.checks import running_project
from ...findings.type_checking import type_check
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...manifests.project import declared_requirements, left_unchecked
from ...output.check import describe_check
from ...output.formats import save_report
from ...output.formats.results import project_file
from ...snapshots.finder import PackageFinder
from ...snapshots.route import Snapshots
from ...support.errors import InputError
from ...support.files import refuse_file_as_folder, shown_path
from ...support.progress import OneTotal, Progress
from .packages import PackageCheck, Target

MOST_REASONS = 5


def check(
    paths: Sequence[Path],
    settings: Settings,
    against: Sequence[str],
    releases: Sequence[str],
    every_release: bool,
    progress: Progress,
    show_unresolved: bool,
    checker: bool | None,
    out: Path | None,
) -> Report:
    """Try code, documents and a command on releases.

    Without paths, it checks those of the configuration, else the project's folder.
    """
    command = settings.command
    if command:
        settings.need_own_store("check --command")
    if out:
        refuse_file_as_folder(out, f"--out {out}")
    settings = settings.for_paths(paths)
    progress = OneTotal(progress)
    paths = paths or [Path(path) for path in settings.options.paths] or [settings.project]
    libraries = known_libraries(list(against), settings)
    codebase = read_codebase(paths, settings.project, settings.shown_from, libraries=libraries)
    if not codebase.sources and not command:
        raise InputError(
            "There are no Python files, notebooks or documents there. Give a path that has some."
        )
    snapshots = Snapshots(settings, progress, LATELY_LISTED)
    targets = choose_targets(list(against), codebase, snapshots)
    running = running_project(settings, progress)
    with type_check(codebase, settings, progress, checker) as types:
        is_bare = not (against or settings.packages)
        engine = Engine(codebase, types, running)
        checking = PackageCheck(
            engine, snapshots, releases, every_release, show_unresolved, is_bare
        )
        # A search cannot know how many releases it will take, but the packages can be counted.
        if is_bare or targets[1:]:
            with progress.whole("Checking", len(targets)) as shown:
                packages = checking.reports(targets, shown)
        else:
            packages = checking.reports(targets, Progress())
    named = (source for source in codebase.sources if source.is_document and source.was_named)
    about = {
        "command": command and command.line,
        "project_file": project_file(settings, (source.path for source in codebase.sources)),
        "config_file": settings.config_name,
        "named_documents": tuple(shown_path(source.path, settings.shown_from) for source in named),
    }
    unread = () if against else left_unchecked(settings.manifest)
    report = Report.of(packages, unread).model_copy(update=about)
    if out:
        save_report(report, describe_check(report), out)
    return report


def choose_targets(against: list[str], codebase: Codebase, snapshots: Snapshots) -> list[Target]:
    """Those that are named, else those that are configured, else the declared ones in use."""
    settings = snapshots.settings
    if against:
        packages = [_with_declared_extras(settings.package(text), settings) for text in against]
        return [Target(package, str(package.parsed.specifier), False) for package in packages]
    if settings.packages:
        packages = settings.chosen_packages(None)
        ranges = [settings.supported_range(p, _versions(p, snapshots)) for p in packages]
        return [
            Target(p, str(p.parsed.specifier) if supports is None else supports, p.follows_manifest)
            for p, supports in zip(packages, ranges, strict=True)
        ]
    declared = settings.declared_packages()
    finder = PackageFinder(snapshots, settings, declared=declared)
    imported = used_packages(declared, codebase, finder)
    if settings.site:  # it cannot answer for the others
        published = {summary.name for summary in snapshots.store.summaries()}
        imported = [package for package in imported if package.name in published] or imported
    if not imported:
        why = (
            "the files import none of the project's declared dependencies"
            if declared
            else f"no file in {settings.project} declares a dependency that can be checked"
        )
        reasons = "".join(f"{line} " for line in left_unchecked(settings.manifest)[:MOST_REASONS])
        raise InputError(
            f"Nothing to check against: {why}. {reasons}"
            "Name a package, as in: --against 'httpx>=0.27'"
        )
    ranges = [settings.supported_range(p, _versions(p, snapshots)) for p in imported]
    return [
        Target(settings.package(f"{p.name}[{','.join(p.extras)}]{supports or ''}"), supports, True)
        for p, supports in zip(imported, ranges, strict=True)
    ]


def _versions(package: PackageConfig, snapshots: Snapshots) -> Iterator[Version]:
    """Listed only if they are asked for."""
    yield from (release.version for release in snapshots.releases(package.name))


def _with_declared_extras(package: PackageConfig, settings: Settings) -> PackageConfig:
    declared = declared_requirements(settings.manifest).get(package.name)
    if package.extras or declared is None or not declared.extras:
        return package
    requirement = package.parsed
    requirement.extras = declared.extras
    return settings.package(str(requirement))


def known_libraries(against: list[str], settings: Settings) -> set[str]:
    """The likely import names of the packages that are asked about, before any is looked at."""
    packages = [settings.package(text) for text in against] or settings.packages
    names = [package.name for package in packages] or declared_requirements(settings.manifest)
    return {name.replace("-", "_") for name in names}
