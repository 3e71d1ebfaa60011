"""What comes of moving from one environment to another: the report, and the edits to write."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...analysis.unread import unreadable_files
from ...environments.specs.models import Side
from ...execution.comparison import regression
from ...execution.runner import Runner
from ...findings.models import Move, UpgradeFinding
from ...findings.moves.assessing import Assessment, Assessor
from ...findings.moves.comparing import EnvironmentPair
from ...findings.moves.pins import pins_for
from ...findings.moves.resolved import ResolvedEnvironment
from ...findings.running.checks import Running, running_project
from ...output.formats.results import project_file
from ...repair.certainty.files import ReleaseFiles
from ...repair.edits.drafts import patch_of
from ...repair.protected import Protection
from ...snapshots.sources import source_of
from ...support.errors import InputError
from ...support.installed import PYTHON
from ...support.parallel import ahead
from ...support.transaction import Change
from .fixing import Fixer, Fixing
from .links import with_links
from .merging import merged_findings
from .needs import Needs, needs_of
from .proving import with_proved
from .report import CommandRuns, Fixes, LeftAlone, UpgradeReport


@dataclass(frozen=True)
class UpgradeRequest:
    """The arguments of `upgrade`."""

    paths: Sequence[Path] = ()
    old: str | None = None
    new: str | None = None
    old_python: str | None = None
    checker: bool | None = None
    out: Path | None = None
    piped: bytes = b""
    fix: bool = False
    diff: bool = False
    deprecations: bool = False
    apply: bool = False


class Outcome(NamedTuple):
    """One upgrade, tried. Nothing has been written."""

    report: UpgradeReport
    changes: list[Change]
    """The edits that the report calls written."""


def try_upgrade(
    request: UpgradeRequest, old: ResolvedEnvironment, new: ResolvedEnvironment
) -> Outcome:
    """Put the project to both environments, and draft its fixes if the request asks for them."""
    settings, progress = new.base, new.progress
    named = request.paths or [Path(path) for path in settings.options.paths]
    with_checker = settings.options.checker if request.checker is None else request.checker
    with EnvironmentPair(old, new, with_checker, with_deprecations=request.deprecations) as pair:
        assessor = Assessor(pair, named or [settings.project])
        new.snapshots.warm_up()
        with ahead(source_of(PYTHON).import_names, settings.jobs):  # it starts every Python
            codebase = assessor.read()
        if not codebase.sources and not settings.command:
            raise InputError(
                "There are no Python files or notebooks there. Give a path that has some."
            )
        running = running_project(settings, progress)
        if not (request.fix or request.diff):
            return Outcome(_report(assessor.assess(codebase, running), running), [])
        unfixed = Fixing(assessor.assess(codebase))
        files = ReleaseFiles(new.snapshots, settings, unfixed.assessed.snapshots)
        protection = Protection(settings.project, named)
        fixer = Fixer(assessor, not named, protection, files, request.deprecations)
        fixing, edited = _find_fixes(fixer, unfixed, running)
        report = _with_fixes(fixer, unfixed, fixing, running, edited, may_write=not request.diff)
    drafts = fixing.drafts.values() if report.fixes and report.fixes.written else ()
    return Outcome(report, [draft.change for draft in drafts])


def _find_fixes(fixer: Fixer, unfixed: Fixing, running: Running) -> tuple[Fixing, Running | None]:
    """The certain fixes and the proved ones, and what runs the code that has them."""
    pair = fixer.assessor.pair

    def running_for(fixing: Fixing) -> Running | None:
        contents = fixing.contents
        return (
            running_project(pair.new.base, pair.new.progress, contents, running)
            if contents
            else None
        )

    if running.tests:
        running.tests.drop_additions(pair.baseline)
    certain = fixer.certain(unfixed)
    edited = running_for(certain)
    fixing = with_proved(certain, fixer, running, edited or running)
    return fixing, edited if fixing.contents == certain.contents else running_for(fixing)


def _with_fixes(
    fixer: Fixer,
    unfixed: Fixing,
    fixing: Fixing,
    running: Running,
    edited: Running | None,
    may_write: bool,
) -> UpgradeReport:
    """The verdicts and pins are those of the code as the command leaves it."""
    assessor, pair, objection = fixer.assessor, fixer.assessor.pair, ""
    needs = needs_of(fixing)
    if edited:
        edited.failures.floors = needs.floors
    if edited and edited.tests and running.tests and (before := running.tests.runner(pair.target)):
        after = edited.tests.runner(pair.target)
        objection = regression(before.first, after.first) if after else "they could not be tested"
    fixes = summary_of(fixing, needs, may_write, objection)
    left = (fixing if fixes.written else unfixed).assessed
    if running.tests or running.imports:
        left = assessor.assess(left.codebase, (edited if fixes.written else None) or running)
    findings = merged_findings(unfixed, fixing, left, fixes.written, fixer.wants)
    report = _report(left, running, edited, findings, fixes)
    notes = (*report.notes, *filter(None, [fixing.note]))
    return with_links(report.model_copy(update={"notes": notes}), pair.new.loader)


def _report(
    assessed: Assessment,
    running: Running,
    edited: Running | None = None,
    findings: Sequence[UpgradeFinding] | None = None,
    fixes: Fixes | None = None,
) -> UpgradeReport:
    pair, codebase, unchecked = assessed.pair, assessed.codebase, assessed.unchecked
    old, new, findings = pair.old, pair.new, assessed.findings if findings is None else findings
    tested = edited if edited and fixes and fixes.written else running
    pins, notes, is_verified = pins_for(assessed, tested.failures)
    others = sorted({*old.pins, *new.pins} - {row.name for row in assessed.rows})
    moves = (
        Move(name=name, a=old.spec.version_of(name), b=new.spec.version_of(name)) for name in others
    )
    a, b = (Side.of(e.spec).model_copy(update={"python": e.interpreter.minor}) for e in (old, new))
    runs = None
    if tests := running.tests:
        runs = CommandRuns(
            command=tests.command.line,
            a=tests.exit_code(pair.baseline),
            b=tests.exit_code(pair.target),
            fixed=edited.tests.exit_code(pair.target) if edited and edited.tests else None,
            remembered=(
                _is_remembered(tests.runner(pair.baseline)),
                _is_remembered(tests.runner(pair.target)),
            ),
        )
    return UpgradeReport(
        verdict=assessed.verdict,
        a=a,
        b=b,
        packages=tuple(assessed.rows),
        others=tuple(move for move in moves if move.a != move.b),
        findings=_in_order(findings),
        pins=tuple(pins),
        pins_verified=is_verified,
        command=runs,
        uses=assessed.uses,
        not_run=assessed.not_run,
        config_file=new.base.config_name,
        fixes=fixes,
        unreadable=tuple(unreadable_files(codebase)),
        not_checked=tuple(entry.text for entry in unchecked),
        unchecked=tuple(unchecked),
        notes=(*(entry.text for entry in unchecked), *notes, *assessed.notes),
        project_file=project_file(new.base, (source.path for source in codebase.sources)),
    )


def _in_order(findings: Iterable[UpgradeFinding]) -> tuple[UpgradeFinding, ...]:
    """By file and line, but of those from running, the break that most tests meet comes first."""
    placed = sorted(findings, key=lambda f: (f.file or "", f.line or 0))
    seen = (f for f in placed if f.grounds == "run" and not f.fixable)
    ran = iter(sorted(seen, key=lambda f: -1 - len(f.tests) if f.severity == "breaking" else 0))
    return tuple(next(ran) if f.grounds == "run" and not f.fixable else f for f in placed)


def _is_remembered(runner: Runner | None) -> bool:
    return runner is not None and all(run.is_remembered for run in runner.runs)


def summary_of(fixing: Fixing, needs: Needs, may_write: bool, objection: str) -> Fixes:
    """The diff, and what the project must declare for it."""
    return Fixes(
        written=bool(may_write and fixing.drafts and not objection),
        objection=objection,
        files=tuple(sorted(fixing.drafts)),
        diff=patch_of(fixing.drafts.values(), fixing.assessed.codebase.shown_from),
        left_alone=tuple(
            LeftAlone(file=file, reason=why) for file, why in sorted(fixing.left_alone.items())
        ),
        needs=needs.requirements,
        drops=tuple(f"{name} {version}" for name, version in sorted(needs.dropped.items())),
    )
