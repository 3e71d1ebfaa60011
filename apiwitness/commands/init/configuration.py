"""Draft a configuration from what a project declares and imports."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from reconcile.requirements import spell_requirement

from ...analysis.flow.codebase import Codebase, read_codebase
from ...analysis.imports import used_packages
from ...environments.specs import current_environment
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...manifests.project import declared_requirements
from ...snapshots.finder import PackageFinder
from ...snapshots.route import Snapshots
from ...support.errors import InputError
from ...support.progress import Progress
from ...support.words import listing

HEADING = "# What `apiwitness run` tries. Add claims and probes for what your code cannot show.\n"
PACKAGE_KEYS = {"requirement", "additions", "event_bases"}
# An index's address is left out, since it may be private or hold credentials.
SHARED_KEYS = {"python", "as_of", "allow_builds", "no_index"}


class Proposal(NamedTuple):
    """A configuration, and what it watches."""

    packages: Sequence[PackageConfig]
    text: str = ""
    typing_only: tuple[str, ...] = ()
    """Left out, since they are imported only under `TYPE_CHECKING`."""


def draft_configuration(
    requirements: Sequence[str], settings: Settings, snapshots: Snapshots, progress: Progress
) -> Proposal:
    """A configuration for these requirements, else for what the project imports."""
    project = settings.project
    needed = declared_requirements(settings.manifest, ["shipped", "optional"])
    declared = [settings.package(spell_requirement(r)) for r in needed.values()]
    codebase = (
        read_codebase([project], project, settings.shown_from) if declared or requirements else None
    )
    typing_only: tuple[str, ...] = ()
    has_code = codebase is not None and bool(codebase.questions)
    if requirements:
        packages = list({(p := settings.package(text)).name: p for text in requirements}.values())
    else:
        finder = PackageFinder(snapshots, settings, progress, declared=declared)
        imported = used_packages(declared, codebase, finder) if codebase else []
        typing_only = _typing_only(imported, codebase, finder) if codebase else ()
        chosen = [package for package in imported or declared if package.name not in typing_only]
        packages = [_watching(package, snapshots, settings) for package in chosen]
    if not packages:
        why = (
            f"the code imports {listing(typing_only)} only under TYPE_CHECKING"
            if typing_only
            else f"no file in {project} declares a dependency"
        )
        raise InputError(
            f"Nothing to watch: {why}. Name a package, as in: apiwitness init 'httpx>=0.27'"
        )
    data: dict[str, Any] = settings.options.model_dump(include=SHARED_KEYS, exclude_defaults=True)
    if folders := [link for link in settings.options.find_links if "://" not in link]:
        data["find_links"] = [_from_project(Path(link), project) for link in folders]
    if has_code:
        data["paths"] = ["."]
    text = "\n".join([HEADING + tomli_w.dumps(data), *map(draft_table, packages)])
    return Proposal(packages, text, typing_only)


def _typing_only(
    packages: list[PackageConfig], codebase: Codebase, finder: PackageFinder
) -> tuple[str, ...]:
    def imported(for_typing: bool, among: list[PackageConfig]) -> list[PackageConfig]:
        imports = Codebase(codebase.shown_from)
        for question, occurrences in codebase.questions.items():
            if question.is_import and question.guard.typing_only == for_typing:
                imports.questions[question] = occurrences
        return used_packages(among, imports, finder)

    typed = imported(True, packages)
    running = imported(False, typed)
    return tuple(package.name for package in typed if package not in running)


def draft_table(package: PackageConfig, heading: str = "packages") -> str:
    """By itself, or tomli-w would write a short one inline, where it is hard to add to."""
    keys = package.model_dump(include=PACKAGE_KEYS, by_alias=True, exclude_defaults=True)
    return f"[[{heading}]]\n{tomli_w.dumps(keys)}"


def _from_project(folder: Path, project: Path) -> str:
    """On Windows, no relative path leads to another drive."""
    is_near = folder.absolute().drive == project.absolute().drive
    return Path(os.path.relpath(folder, project) if is_near else folder).as_posix()


def _watching(package: PackageConfig, snapshots: Snapshots, settings: Settings) -> PackageConfig:
    """From the oldest supported release on. There is no upper bound, since a release past the
    supported range is news too, and fails no run."""
    requirement = package.parsed
    floors = [
        (part.version.removesuffix(".*"), ">" if part.operator == ">" else ">=")
        for part in requirement.specifier
        if part.operator in (">=", ">", "==", "~=")
    ]
    if floors:
        floor, operator = max(floors, key=lambda pair: Version(pair[0]))
    else:  # or every release ever made would be tried
        installed = current_environment(settings).release_of(package.name)
        floor, operator = installed or snapshots.want_newest(package).version, ">="
    requirement.specifier = SpecifierSet(operator + Version(floor).public)
    return settings.package(str(requirement))
