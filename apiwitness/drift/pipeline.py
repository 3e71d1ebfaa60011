"""The steps of `drift`."""

from collections.abc import Collection, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from reconcile.versions import minor_of

from ..analysis import Codebase, read_codebase
from ..config.models import PackageConfig
from ..config.settings import Settings
from ..declarations.project import declared_requirements
from ..listings import Listing, Side, read_listing, refuse_two_pipes, truly_requested
from ..progress import Progress
from ..store.folder import Store
from ..support.shells import SHELL
from .evidence import Evidence, take_snapshots
from .models import Difference, Drift, Relevance
from .ranking import rank_differences

MOST_COMPARED = 8
PROJECT_SIGNS = (
    "*.py",
    "*.ipynb",
    "pyproject.toml",
    "apiwitness.toml",
    "requirements*.txt",
    "setup.cfg",
    ".git",
)


def drift(
    a: str,
    b: str,
    settings: Settings,
    requirements: Sequence[str] = (),
    progress: Progress | None = None,
    piped: bytes = b"",
) -> Drift:
    """Compare two environments. `piped` stands for one that is given as `-`."""
    refuse_two_pipes(a, b)
    progress = progress or Progress()
    asked = settings.wanted_packages(requirements)
    sides = first, second = _read_sides((a, b), asked, settings, piped, progress)
    codebase = _read_code(settings)
    differences = rank_differences(first, second, _relevant(sides, asked, codebase, settings))
    likely = [d for d in differences if d.relevance != "indirect" and d.a and d.b]
    compared = _to_compare(likely, sides, asked, settings) if differences else []
    evidence = Evidence(settings, codebase)
    for package, outcomes in take_snapshots(compared, sides, settings, progress, evidence.notes):
        evidence.add(package, outcomes)
    if len(likely) > MOST_COMPARED:
        evidence.notes.append(
            f"Only the first {MOST_COMPARED} packages were compared. Name another with --for."
        )
    minors = {minor_of(side.python) for side in sides if side.python}
    suspects = (
        likely or [difference for difference in differences if difference.a and difference.b][:3]
    )
    return Drift(
        a=Side.of(first),
        b=Side.of(second),
        python_differs=len(minors) > 1,
        packages=tuple(
            d.model_copy(update={"key_differences": evidence.headlines.get(d.name)})
            for d in differences
        ),
        pins=tuple(f"{d.name}=={d.a}" for d in suspects),
        commands=_commands(suspects, b, requirements) if differences else (),
        unanswered=any(package.name not in evidence.headlines for package in compared)
        and not evidence.fields["import_failures"],
        notes=tuple(evidence.notes),
        **evidence.fields,
    )


def _read_sides(
    arguments: Sequence[str],
    asked: list[PackageConfig],
    settings: Settings,
    piped: bytes,
    progress: Progress,
) -> list[Listing]:
    sides = []
    with progress.phase("Reading", len(arguments)):
        for argument in arguments:
            with progress.step(argument):
                sides.append(read_listing(argument, asked, settings, piped))
    return sides


def _relevant(
    sides: list[Listing], asked: list[PackageConfig], codebase: Codebase, settings: Settings
) -> dict[Relevance, Collection[str]]:
    return {
        "asked for": {package.name for package in asked},
        "imported": _imported(codebase, {name for side in sides for name in side.pins}, settings),
        "declared": declared_requirements(settings.project).keys(),
        "requested": {name for side in sides for name in truly_requested(side)},
    }


def _to_compare(
    likely: list[Difference], sides: list[Listing], asked: list[PackageConfig], settings: Settings
) -> list[PackageConfig]:
    first, second = (side.pins for side in sides)
    by_name = {package.name: package for package in asked}
    # The package that was asked for may behave differently through its dependencies alone.
    same = [name for name in by_name if name in first and first[name] == second.get(name)]
    names = (*(difference.name for difference in likely[:MOST_COMPARED]), *same)
    return [by_name.get(name) or settings.package(name) for name in names]


def _read_code(settings: Settings) -> Codebase:
    project = settings.project
    is_project = project != Path.home() and any(
        next(project.glob(sign), None) for sign in PROJECT_SIGNS
    )
    paths = [Path(path) for path in settings.options.paths] or ([project] if is_project else [])
    return read_codebase(paths, project, settings.shown_from, with_documents=False)


def _imported(codebase: Codebase, installed: Collection[str], settings: Settings) -> set[str]:
    tops = {module.partition(".")[0] for module in codebase.modules}
    names = {canonicalize_name(top) for top in tops if top}
    alike = {form.format(name) for name in names for form in ("{}", "py{}", "python-{}")}
    known = {
        summary.name
        for summary in Store(settings.store).summaries()
        if tops.intersection(summary.roots)
    }
    return (alike | known).intersection(installed)


def _commands(suspects: list[Difference], b: str, requirements: Sequence[str]) -> tuple[str, ...]:
    reproduce = [
        "apiwitness",
        "reproduce",
        b,
        "--into",
        ".venv-b",
        *(f"--for={text}" for text in requirements),
    ]
    install = ["pip", "install", *(f"{d.name}=={d.b}" for d in suspects)]
    return tuple(map(SHELL.join, [install, reproduce] if suspects else [reproduce]))
