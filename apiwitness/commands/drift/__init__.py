"""`apiwitness drift`: why two environments behave differently."""

import typing
from collections.abc import Collection, Sequence

from packaging.version import Version

from reconcile.changes.models import NotChecked
from reconcile.versions import distance, minor_of

from ...analysis.problems import NOT_CHECKED, gather_findings
from ...analysis.reading.discovery import project_paths
from ...environments.specs.models import EnvironmentSpec, Side, truly_requested
from ...environments.specs.reading import interpreter_for, read_spec, refuse_two_pipes
from ...findings.accepted import apply_accepted
from ...findings.errors.logs import explain_installed
from ...findings.headline import headline
from ...findings.models import UpgradeFinding
from ...findings.moves.assessing import Assessment, Assessor
from ...findings.moves.comparing import EnvironmentPair
from ...findings.moves.resolved import ResolvedEnvironment
from ...findings.ranges.claims import show_result
from ...findings.running.checks import running_project
from ...findings.sides import Release
from ...findings.uses import ALREADY
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...manifests.project import declared_requirements
from ...snapshots.store.derived import comparison_of
from ...support.processes import was_cut_short
from ...support.progress import Progress
from ...support.shells import SHELL
from .report import Difference, Drift, PackageChange, ProbeDifference, Relevance

# `pip freeze` hides these, so their absence from one side means nothing.
INSTALLERS = frozenset({"pip", "setuptools", "wheel", "uv"})
RELEVANCES: tuple[Relevance, ...] = typing.get_args(Relevance)


def drift(
    a: str,
    b: str,
    settings: Settings,
    requirements: Sequence[str],
    progress: Progress,
    piped: bytes,
) -> Drift:
    """Compare two environments. `piped` stands for one that is given as `-`."""
    refuse_two_pipes(a, b)
    asked = settings.wanted_packages(requirements)
    specs = first, second = _read_specs((a, b), asked, settings, piped, progress)
    old, new = (
        ResolvedEnvironment(spec, interpreter_for(spec, settings), settings, progress)
        for spec in specs
    )
    with EnvironmentPair(old, new, settings.options.checker, in_part=False) as pair:
        assessor = Assessor(pair, project_paths(settings))
        codebase = assessor.read()
        imported = pair.find(codebase).by_package.keys()
        differences = rank_differences(first, second, _relevant(specs, asked, imported, settings))
        likely = [d for d in differences if d.relevance != "indirect" and d.a and d.b]
        # Without code to go by, all that was declared or installed by name may matter.
        has_unread = any(unread.may_run for unread in codebase.unread)
        others = [] if imported or has_unread else [settings.package(d.name) for d in likely]
        named = [p for p in (*others, *asked) if p.name in old.pins and p.name in new.pins]
        running = running_project(settings, progress)
        assessed = assessor.assess(codebase, running, pair.compare(codebase, named))
        apis, findings = ApiDifferences(assessed), one_sided_findings(assessed)
    logs = [
        explain_installed(argument, spec, settings, progress, piped)
        for argument, spec in zip((a, b), specs, strict=True)
    ]
    causes = [cause for log in logs for cause in log.causes]
    blamed = [c.package for c in causes] + [f.package for f in findings if f.severity == "breaking"]
    # A package that has to go back with a culprit has no finding of its own.
    held = [pin for found in running.failures.tracings(pair.target) for pin in found.held.items()]
    blamed += (name for name, _ in held)
    # A break that no experiment or history has dated may have come with any release after A's.
    good = [*held, *((cause.package, cause.last_good) for cause in causes)]
    good += (
        (f.package, f.last_good if f.culprit == f.package else None)
        for f in findings
        if f.severity == "breaking"
    )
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
        pins=tuple(_pin(d, good, apis) for d in suspects),
        commands=_commands(suspects, b, requirements) if differences else (),
        unanswered=assessed.verdict == "unknown" or apis.is_incomplete,
        uses=assessed.uses.checked if imported or has_unread else None,
        seen=assessed.uses,
        ran=assessed.uses.ran,
        not_run=assessed.not_run,
        command=settings.command and settings.command.line,
        config_file=settings.config_name,
        judged_by_code=tuple((differing if has_unread else imported) - of_option),
        causes=tuple(causes),
        unexplained=tuple(error for log in logs for error in log.unexplained),
        notes=tuple(
            dict.fromkeys([*apis.notes, *assessed.notes, *(n for log in logs for n in log.notes)])
        ),
    )


def _pin(moved: Difference, good: Sequence[tuple[str, str | None]], apis: "ApiDifferences") -> str:
    """The release nearest to B's that is `good` for each of the package's breaks; else A's."""
    assert moved.a and moved.b
    known = [version or moved.a for name, version in good if name == moved.name]
    if not known or apis.probes or apis.import_failures:
        return f"{moved.name}=={moved.a}"
    low, high = sorted(map(Version, (moved.a, moved.b)))
    between = [version if low < Version(version) < high else moved.a for version in known]
    furthest = min if low == Version(moved.a) else max
    return f"{moved.name}=={furthest(between, key=Version)}"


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


def rank_differences(
    a: EnvironmentSpec, b: EnvironmentSpec, relevant: dict[Relevance, Collection[str]]
) -> list[Difference]:
    """The packages that differ, the likeliest cause first."""
    differences = []
    for name in a.pins.keys() | b.pins.keys():
        one, other = a.pins.get(name), b.pins.get(name)
        if (one and other and Version(one) != Version(other)) or (
            not (one and other) and name not in INSTALLERS
        ):
            relevance: Relevance = next(
                (kind for kind in RELEVANCES if name in relevant.get(kind, ())), "indirect"
            )
            differences.append(Difference(name=name, a=one, b=other, relevance=relevance))
    return sorted(
        differences, key=lambda d: (RELEVANCES.index(d.relevance), distance(d.a, d.b), d.name)
    )


def one_sided_findings(assessed: Assessment) -> list[UpgradeFinding]:
    """The user's lines that work on one side only: those that B breaks, and those that it mends."""
    findings = [
        finding
        for finding in assessed.findings
        if finding.kind != NOT_CHECKED and ALREADY not in finding.hints
    ]
    for name, uses in assessed.evidence.uses.items():
        if (old := assessed.pair.baseline.seen(name)) and assessed.pair.target.seen(name):
            found = gather_findings([(old.version, uses.only_on_baseline(assessed.pair.target))])
            own = (finding for finding in found if finding.kind != NOT_CHECKED)
            findings += (UpgradeFinding(package=name, **dict(finding)) for finding in own)
    return findings


class ApiDifferences:
    """How each compared package differs between the sides, whether or not the code meets that."""

    def __init__(self, assessed: Assessment) -> None:
        self.headlines: dict[str, str] = {}
        self.changes: list[PackageChange] = []
        self.not_compared: list[NotChecked] = []
        self.probes: list[ProbeDifference] = []
        self.import_failures: list[str] = []
        self.notes: list[str] = []
        self.is_incomplete = False
        """A package whose changes count could not be compared."""
        pair = assessed.pair
        self._cache, self._used = pair.new.settings.cache, assessed.codebase.dotted_paths
        for package in assessed.evidence.comparison.packages:
            old, new = (side.releases.get(package.name) for side in (pair.baseline, pair.target))
            if old and new and (request := pair.target.requests.get(package.name)):
                self._add(request.package, old, new)
                self.is_incomplete |= package.is_named and package.name not in self.headlines

    def _add(self, package: PackageConfig, a: Release, b: Release) -> None:
        for release in (b, a):
            label = f"{package.name} {release.version}"
            if not (release.record and release.record.version == release.version):
                self.notes.append(f"{label} was not compared. {release.outcome.reason}")
                return
            if not release.has_own_pins:
                self.notes.append(f"{label} was seen without some of its environment's other pins.")
        old, new = a.load(), b.load()
        failures = [
            f"In {side}, {s.record.name} {s.record.version} fails at {s.record.error}"
            for side, s in (("A", old), ("B", new))
            if s.record.error
        ]
        is_difference = len(failures) == 1 and not was_cut_short(failures[0])
        (self.import_failures if is_difference else self.notes).extend(failures)
        if not (old.record.has_api and new.record.has_api):
            return
        comparison = comparison_of(old, new, package.event_bases, self._cache)
        changes, _ = apply_accepted(comparison, package.accepted, a.version, b.version)
        self.headlines[package.name] = (
            headline(changes, self._used) or "No change to the public API was seen."
        )
        self.changes += (PackageChange(package=package.name, **dict(change)) for change in changes)
        self.not_compared += comparison.not_checked
        for probe in package.probes if not failures else ():
            first, second = (show_result(side.record.probes[probe.key]) for side in (old, new))
            if first != second:
                self.probes.append(
                    ProbeDifference(package=package.name, name=probe.name, a=first, b=second)
                )
