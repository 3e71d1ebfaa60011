"""The steps of `drift`."""

from collections.abc import Collection, Sequence

from reconcile.changes.models import NotChecked
from reconcile.versions import minor_of

from ...analysis.project import project_paths
from ...environments.specs import (
    EnvironmentSpec,
    Side,
    interpreter_for,
    read_spec,
    refuse_two_pipes,
    truly_requested,
)
from ...findings.errors.logs import explain_installed
from ...findings.moves.assessing import Assessor
from ...findings.moves.comparing import EnvironmentPair
from ...findings.moves.resolved import ResolvedEnvironment
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...manifests.project import declared_requirements
from ...support.progress import Progress
from ...support.shells import SHELL
from .differences import ApiDifferences, one_sided_findings, rank_differences
from .models import Difference, Drift, Relevance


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
    specs = first, second = _read_specs((a, b), asked, settings, piped, progress)
    old, new = (
        ResolvedEnvironment(spec, interpreter_for(spec, settings), settings, progress)
        for spec in specs
    )
    with EnvironmentPair(old, new, settings.options.checker) as pair:
        assessor = Assessor(pair, project_paths(settings))
        codebase = assessor.read()
        imported = pair.find(codebase).by_package.keys()
        differences = rank_differences(first, second, _relevant(specs, asked, imported, settings))
        likely = [d for d in differences if d.relevance != "indirect" and d.a and d.b]
        # Without code to go by, all that was declared or installed by name may matter.
        has_unread = any(unread.may_run for unread in codebase.unread)
        others = [] if imported or has_unread else [settings.package(d.name) for d in likely]
        named = [p for p in (*others, *asked) if p.name in old.pins and p.name in new.pins]
        assessed = assessor.assess(codebase, comparison=pair.compare(codebase, named))
        apis, findings = ApiDifferences(assessed), one_sided_findings(assessed)
    logs = [
        explain_installed(argument, spec, settings, progress, piped)
        for argument, spec in zip((a, b), specs, strict=True)
    ]
    causes = [cause for log in logs for cause in log.causes]
    blamed = [c.package for c in causes] + [f.package for f in findings if f.severity == "breaking"]
    moved = {d.name: d for d in differences if d.a and d.b}
    suspects = (
        [moved[name] for name in dict.fromkeys(blamed) if name in moved]
        or [difference for difference in likely if difference.is_used]
        or likely
        or list(moved.values())[:3]
    )
    differing, of_option = {d.name for d in differences}, {p.name for p in asked if requirements}
    unchecked = [
        NotChecked(path=entry.path, version=new.pins.get(entry.path, ""), reason=entry.text)
        for entry in assessed.unchecked
    ]
    return Drift(
        a=Side.of(first),
        b=Side.of(second),
        python_differs=len({minor_of(spec.python) for spec in specs if spec.python}) > 1,
        packages=tuple(
            d.model_copy(update={"key_differences": apis.headlines.get(d.name)})
            for d in differences
        ),
        changes=tuple(apis.changes),
        not_checked=(*unchecked, *apis.not_compared),
        unchecked=tuple(assessed.unchecked),
        probes=tuple(apis.probes),
        findings=tuple(findings),
        import_failures=tuple(apis.import_failures),
        pins=tuple(f"{d.name}=={d.a}" for d in suspects),
        commands=_commands(suspects, b, requirements) if differences else (),
        unanswered=assessed.verdict == "unknown" or apis.is_incomplete,
        uses=sum(row.uses for row in assessed.rows) if imported or has_unread else None,
        judged_by_code=tuple((differing if has_unread else imported) - of_option),
        causes=tuple(causes),
        unexplained=tuple(error for log in logs for error in log.unexplained),
        notes=tuple(
            dict.fromkeys([*apis.notes, *assessed.notes, *(n for log in logs for n in log.notes)])
        ),
    )


def _read_specs(
    arguments: Sequence[str],
    asked: list[PackageConfig],
    settings: Settings,
    piped: bytes,
    progress: Progress,
) -> list[EnvironmentSpec]:
    specs = []
    with progress.phase("Reading", len(arguments)):
        for argument in arguments:
            with progress.step(argument):
                specs.append(read_spec(argument, asked, settings, piped))
                specs[-1].take_optional()
    return specs


def _relevant(
    specs: list[EnvironmentSpec],
    asked: list[PackageConfig],
    imported: Collection[str],
    settings: Settings,
) -> dict[Relevance, Collection[str]]:
    return {
        "asked for": {package.name for package in asked},
        "imported": imported,
        "declared": declared_requirements(settings.manifest).keys(),
        "requested": {name for spec in specs for name in truly_requested(spec)},
    }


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
