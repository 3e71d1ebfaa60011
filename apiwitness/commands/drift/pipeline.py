"""The steps of `drift`."""

from collections.abc import Collection, Sequence

from reconcile.versions import minor_of

from ...analysis.project import read_project
from ...environments.specs import (
    EnvironmentSpec,
    Side,
    interpreter_for,
    read_spec,
    refuse_two_pipes,
    truly_requested,
)
from ...findings.ends import End, Subject, Subjects
from ...findings.errors.logs import explain_installed
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...manifests.project import declared_requirements
from ...support.progress import Progress
from ...support.shells import SHELL
from .evidence import Evidence
from .models import Difference, Drift, Relevance
from .ranking import rank_differences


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
    codebase = read_project(settings)
    declared = settings.manifest
    ends = [End(side, interpreter_for(side, settings), settings, progress) for side in sides]
    finder = Subjects(ends[0], ends[1], codebase, declared)
    imported = finder.find()
    differences = rank_differences(first, second, _relevant(sides, asked, imported, settings))
    likely = [d for d in differences if d.relevance != "indirect" and d.a and d.b]
    # Without code to go by, all that was declared or installed by name may matter.
    others = [] if imported else [settings.package(d.name) for d in likely]
    chosen = [*(finder.subject(package, set()) for package in (*others, *asked)), *imported]
    compared = _to_compare(chosen, asked) if differences else []
    finder.take(compared, with_stand_ins=False)
    compared = [subject for subject in compared if not subject.is_unchanged]
    evidence = Evidence(settings, codebase)
    for subject in compared:
        evidence.add(subject)
    unseen = [
        subject
        for subject in compared
        if subject.name not in evidence.headlines
        if not (subject.paths and subject.stays and subject.is_hidden)
    ]
    minors = {minor_of(side.python) for side in sides if side.python}
    logs = [
        explain_installed(argument, side, settings, progress, piped)
        for argument, side in zip((a, b), sides, strict=True)
    ]
    causes = [cause for log in logs for cause in log.causes]
    traced = [d for d in differences if d.a and d.b and d.name in {c.package for c in causes}]
    suspects = (
        list(dict.fromkeys([*traced, *_broken(likely, evidence)]))
        or [difference for difference in likely if difference.is_used]
        or likely
        or [difference for difference in differences if difference.a and difference.b][:3]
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
        unanswered=bool(unseen) and not evidence.fields["import_failures"],
        uses=evidence.uses if imported else None,
        causes=tuple(causes),
        unexplained=tuple(error for log in logs for error in log.unexplained),
        notes=tuple(evidence.notes),
        **evidence.fields,
    )


def _read_sides(
    arguments: Sequence[str],
    asked: list[PackageConfig],
    settings: Settings,
    piped: bytes,
    progress: Progress,
) -> list[EnvironmentSpec]:
    sides = []
    with progress.phase("Reading", len(arguments)):
        for argument in arguments:
            with progress.step(argument):
                sides.append(read_spec(argument, asked, settings, piped))
    return sides


def _relevant(
    sides: list[EnvironmentSpec],
    asked: list[PackageConfig],
    imported: list[Subject],
    settings: Settings,
) -> dict[Relevance, Collection[str]]:
    return {
        "asked for": {package.name for package in asked},
        "imported": {subject.name for subject in imported},
        "declared": declared_requirements(settings.manifest).keys(),
        "requested": {name for side in sides for name in truly_requested(side)},
    }


def _to_compare(subjects: list[Subject], asked: list[PackageConfig]) -> list[Subject]:
    """Each that both sides have, once, and as it was asked for if it was."""
    by_name: dict[str, Subject] = {}
    for subject in sorted(subjects, key=lambda s: not s.new or s.new.package not in asked):
        if subject.old and subject.new:
            by_name.setdefault(subject.name, subject)
    return list(by_name.values())


def _broken(likely: list[Difference], evidence: Evidence) -> list[Difference]:
    return [difference for difference in likely if difference.name in evidence.breaking]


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
