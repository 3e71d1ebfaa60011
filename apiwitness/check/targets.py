"""Decide which packages to check, when the user does not say."""

import contextlib

from packaging.utils import canonicalize_name

from reconcile.requirements import spell_requirement

from ..analysis import Codebase
from ..config.models import PackageConfig
from ..config.settings import Settings
from ..declarations.project import declared_requirements
from ..environments.uv import InstallError
from ..errors import InputError
from ..matrix.peeking import peek_at
from ..matrix.planning import LATELY_LISTED, choose_releases, plan
from ..progress import Progress
from ..store.opening import open_store
from ..support.parallel import in_parallel


def choose_targets(
    against: list[str], codebase: Codebase, settings: Settings, progress: Progress
) -> list[tuple[PackageConfig, str | None]]:
    """Each package, with the range that it is supposed to work on."""
    if against:
        packages = [_with_declared_extras(settings.package(text), settings) for text in against]
        return [(package, str(package.parsed.specifier)) for package in packages]
    if settings.packages:
        packages = settings.chosen_packages(None)
        ranges = (settings.supported_range(package) for package in packages)
        return [
            (p, str(p.parsed.specifier) if supports is None else supports)
            for p, supports in zip(packages, ranges, strict=True)
        ]
    declared = [
        settings.package(spell_requirement(r))
        for r in declared_requirements(settings.project).values()
    ]
    imported = imported_packages(declared, codebase, settings, progress)
    if settings.site:  # it cannot answer for the others
        published = _stored_roots(settings)
        imported = [package for package in imported if package.name in published] or imported
    if not imported:
        why = (
            "the files import none of the project's declared dependencies"
            if declared
            else "no pyproject.toml or requirements.txt here declares a dependency"
        )
        raise InputError(
            f"Nothing to check against: {why}. Name a package, as in: --against 'httpx>=0.27'"
        )
    return [(package, settings.supported_range(package)) for package in imported]


def _with_declared_extras(package: PackageConfig, settings: Settings) -> PackageConfig:
    declared = declared_requirements(settings.project).get(package.name)
    if package.extras or declared is None or not declared.extras:
        return package
    requirement = package.parsed
    requirement.extras = declared.extras
    return settings.package(str(requirement))


def imported_packages(
    declared: list[PackageConfig], codebase: Codebase, settings: Settings, progress: Progress
) -> list[PackageConfig]:
    """A distribution's name need not be its import name, which only its wheel can tell."""
    modules = codebase.modules - {""}
    tops = {canonicalize_name(module.partition(".")[0]) for module in modules}
    chosen = {package.name for package in declared if package.name in tops}
    documents = [source for source in codebase.sources if source.is_document]
    chosen |= {
        p.name
        for p in declared
        if any(f"`{p.name.replace('-', '_')}." in source.text for source in documents)
    }
    unexplained = {
        path
        for path in codebase.dotted_paths
        if canonicalize_name(path.partition(".")[0]) not in chosen
    }
    others = [package for package in declared if package.name not in chosen] if unexplained else []
    stored = _stored_roots(settings) if others else {}
    found = in_parallel(
        lambda package: stored.get(package.name) or _peeked_roots(package, settings),
        others,
        2 * settings.jobs,
        progress,
        "Identifying",
        lambda package: package.name,
    )
    for package, roots in zip(others, found, strict=True):
        if any(f"{path}.".startswith(f"{root}.") for root in roots for path in unexplained):
            chosen.add(package.name)
    return [package for package in declared if package.name in chosen]


def _stored_roots(settings: Settings) -> dict[str, tuple[str, ...]]:
    roots: dict[str, tuple[str, ...]] = {}
    for summary in open_store(settings.store, settings.site, settings.options.offline).summaries():
        roots[summary.name] = tuple({*roots.get(summary.name, ()), *summary.roots})
    return roots


def _peeked_roots(package: PackageConfig, settings: Settings) -> tuple[str, ...]:
    if settings.site:
        return ()
    # One that the index lacks cannot be checked anyway.
    with contextlib.suppress(InputError, InstallError):
        job = plan(
            package, choose_releases(package, settings, fresh_for=LATELY_LISTED)[-1:], settings
        )[0]
        return () if job.obstacle else peek_at(job).roots
    return ()
