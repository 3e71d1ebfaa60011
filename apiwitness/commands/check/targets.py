"""Decide which packages to check, when the user does not say."""

from collections.abc import Iterator
from typing import NamedTuple

from packaging.version import Version

from reconcile.requirements import spell_requirement

from ...analysis.flow.codebase import Codebase
from ...analysis.imports import used_packages
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...manifests.project import declared_requirements, left_unchecked
from ...snapshots.finder import PackageFinder
from ...snapshots.route import Snapshots
from ...support.errors import InputError

MOST_REASONS = 5


class Target(NamedTuple):
    """A package to check."""

    package: PackageConfig
    supports: str | None
    """The range that it is supposed to work on."""
    is_declared: bool
    """That range is the project's own requirement, and not one that was asked for."""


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
            Target(p, str(p.parsed.specifier) if supports is None else supports, p.supports is None)
            for p, supports in zip(packages, ranges, strict=True)
        ]
    declared = [
        settings.package(spell_requirement(r))
        for r in declared_requirements(settings.manifest).values()
    ]
    finder = PackageFinder(snapshots, settings, snapshots.progress, None, declared)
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
