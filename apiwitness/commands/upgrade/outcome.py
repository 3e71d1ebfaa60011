"""What comes of moving from one environment to another: the report, and the edits to write."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from ...analysis.hints import spell_hints
from ...analysis.models import Suggestion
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
from ...manifests.project import dependencies
from ...output.formats.results import project_file
from ...repair.certainty.files import ReleaseFiles
from ...repair.edits.drafts import Draft, Edit, patch_of
from ...repair.protected import Protection
from ...support.errors import InputError
from ...support.transaction import Change
from .fixing import Fixing, find_fixes, key_of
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
    with EnvironmentPair(old, new, with_checker) as pair:
        assessor = Assessor(pair, named or [settings.project])
        codebase = assessor.read()
        if not codebase.sources and not settings.command:
            raise InputError(
                "There are no Python files or notebooks there. Give a path that has some."
            )
        running = running_project(settings, progress)
        if not (request.fix or request.diff):
            return Outcome(_report(assessor.assess(codebase, running), running), [])
        unfixed = Fixing(assessor.assess(codebase))
        protection = Protection(settings.project, named)
        files = ReleaseFiles(new.snapshots, settings, unfixed.assessed.snapshots)
        fixing = find_fixes(assessor, unfixed, not named, protection, files)
        report = _with_fixes(assessor, unfixed, fixing, running, may_write=not request.diff)
    drafts = fixing.drafts.values() if report.fixes and report.fixes.written else ()
    return Outcome(report, [draft.change for draft in drafts])


def _with_fixes(
    assessor: Assessor, unfixed: Fixing, fixing: Fixing, running: Running, may_write: bool
) -> UpgradeReport:
    """The verdicts and pins are those of the code as the command leaves it."""
    pair, objection, edited = assessor.pair, "", None
    if fixing.drafts:
        settings, progress = pair.new.base, pair.new.progress
        edited = running_project(settings, progress, fixing.contents, running)
        edited.failures.floors = _floors(fixing)
    if edited and edited.tests and running.tests and (before := running.tests.runner(pair.target)):
        after = edited.tests.runner(pair.target)
        objection = regression(before.first, after.first) if after else "they could not be tested"
    fixes = summary_of(fixing, dependencies(pair.new.base.manifest), may_write, objection)
    left = (fixing if fixes.written else unfixed).assessed
    if running.tests or running.imports:
        left = assessor.assess(left.codebase, (edited if fixes.written else None) or running)
    findings = findings_with_fixes(unfixed.findings, fixing, fixes.written)
    # A finding has the line from before any fix.
    traced = replace(fixing, assessed=left).findings if fixes.written else left.findings
    # Running may have disproved a finding from reading, or found more.
    read = (fixing if fixes.written else unfixed).findings
    settled = set(map(key_of, read)).difference(map(key_of, traced))
    findings = [f for f in findings if f.fixable or key_of(f) not in settled]
    known = set(map(key_of, findings))
    ran = {key_of(f): f for f in traced if f.after or key_of(f) not in known}
    findings = [_with_run(finding, ran.pop(key_of(finding), None)) for finding in findings]
    return _report(left, running, edited, [*findings, *ran.values()], fixes)


def _with_run(finding: UpgradeFinding, ran: UpgradeFinding | None) -> UpgradeFinding:
    """A finding from reading, with what running showed of it."""
    if ran is None:
        return finding
    seen = ("severity", "before", "after", "tests", "package", "culprit", "last_good", "first_bad")
    hints = (*finding.hints, *(hint for hint in ran.hints if hint not in finding.hints))
    said = {"hints": hints, "hint": spell_hints(hints)}
    return finding.model_copy(update={name: getattr(ran, name) for name in seen} | said)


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
        findings=tuple(sorted(findings, key=lambda f: (f.file or "", f.line or 0))),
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


def _is_remembered(runner: Runner | None) -> bool:
    return runner is not None and all(run.is_remembered for run in runner.runs)


def findings_with_fixes(
    first: Iterable[UpgradeFinding], fixing: Fixing, is_written: bool
) -> list[UpgradeFinding]:
    """The findings that the fixes repair, each with its edits, and those that are left."""
    left = {key_of(finding) for finding in fixing.findings}
    edits = {key_of(fix.finding): fix.edits for fix in fixing.fixes}
    found = fixing.fixed | {key_of(finding): finding for finding in first}
    repaired = [
        finding.model_copy(
            update={
                "fixable": True,
                "fixed": is_written,
                "suggestions": tuple(
                    _suggestion(edit, fixing.drafts[finding.file or ""])
                    for edit in sorted(set(edits.get(key, ())))
                ),
            }
        )
        for key, finding in found.items()
        if key not in left and finding.severity == "breaking"
    ]
    return [*repaired, *fixing.findings]


def summary_of(fixing: Fixing, declared: Collection[str], may_write: bool, objection: str) -> Fixes:
    """The diff, and what the project must declare for it."""
    repairs = (fix.finding.repair for fix in fixing.fixes)
    others = {one.requires for one in repairs if one and one.requires}.difference(declared)
    bounds = _floors(fixing)
    return Fixes(
        written=bool(may_write and fixing.drafts and not objection),
        objection=objection,
        files=tuple(sorted(fixing.drafts)),
        diff=patch_of(fixing.drafts.values(), fixing.assessed.codebase.shown_from),
        left_alone=tuple(
            LeftAlone(file=file, reason=why) for file, why in sorted(fixing.left_alone.items())
        ),
        needs=tuple(sorted([*(f"{name}>={since}" for name, since in bounds.items()), *others])),
    )


def _floors(fixing: Fixing) -> dict[str, Version]:
    """The oldest release that the fixed code runs on, of each package whose old one will not do."""
    floors: dict[str, Version] = {}
    for fix in (fix for fix in fixing.fixes if not fix.works_before):
        finding, repair = fixing.fixed[key_of(fix.finding)], fix.finding.repair
        since = Version((repair and repair.since) or finding.releases[0])
        floors[finding.package] = max(since, floors.get(finding.package, since))
    return floors


def _suggestion(edit: Edit, draft: Draft) -> Suggestion:
    file = draft.before
    start, end = file.position_of(edit.start), file.position_of(edit.end)
    return Suggestion(start=start, end=end, text=edit.content.decode(file.encoding))
