"""What comes of moving from one environment to another: the report, and the edits to write."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ...analysis.flow.references import is_under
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
from ...output.formats.results import project_file
from ...repair.certainty.files import ReleaseFiles
from ...repair.edits.drafts import Draft, Edit, patch_of
from ...repair.edits.proposing import Fix
from ...repair.protected import Protection
from ...support.errors import InputError
from ...support.transaction import Change
from .fixing import Fixer, Fixing, Key, key_of, with_remark
from .links import with_links
from .needs import Needs, needs_of
from .proving import with_proved
from .report import CommandRuns, Fixes, LeftAlone, UpgradeReport

CERTAIN = "The package's code does the same with it."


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
        pair.with_deprecations = request.deprecations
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
    findings = findings_with_fixes(unfixed.findings, fixing, fixes.written, fixer.wants)
    # A finding has the line from before any fix.
    traced = replace(fixing, assessed=left).findings if fixes.written else left.findings
    # Running may have disproved a finding from reading, or found more.
    read = (fixing if fixes.written else unfixed).findings
    settled = set(map(key_of, read)).difference(map(key_of, traced))
    findings = [f for f in findings if f.fixable or key_of(f) not in settled]
    known = set(map(key_of, findings))
    ran = {key_of(f): f for f in traced if f.after or key_of(f) not in known}
    findings = [_with_run(finding, ran.pop(key_of(finding), None)) for finding in findings]
    # A failure on a line that an edit would repair is that edit's break, not one more.
    places = {(f.file, f.line): at for at, f in enumerate(findings) if f.fixable and not f.fixed}
    for key in [key for key, f in ran.items() if key[:2] in places and f.severity == "breaking"]:
        findings[places[key[:2]]] = _with_run(findings[places[key[:2]]], ran.pop(key))
    findings = [_with_tried(finding, fixing) for finding in (*findings, *ran.values())]
    report = _report(left, running, edited, findings, fixes)
    notes = (*report.notes, *filter(None, [fixing.note]))
    return with_links(report.model_copy(update={"notes": notes}), pair.new.loader)


def _with_tried(finding: UpgradeFinding, fixing: Fixing) -> UpgradeFinding:
    tried = None if finding.fixable else fixing.tried.get((finding.file, finding.line))
    return with_remark(finding, tried) if tried else finding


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


def findings_with_fixes(
    first: Iterable[UpgradeFinding],
    fixing: Fixing,
    is_written: bool,
    wants: Callable[[UpgradeFinding], bool],
) -> list[UpgradeFinding]:
    """The findings that the fixes repair, each with its edits, and those that are left."""
    fixes = {key_of(fix.finding): fix for fix in fixing.fixes}
    proved = {key: fixing.fixed[key] for key, fix in fixes.items() if fix.proof}
    left = {key_of(finding) for finding in fixing.findings} - proved.keys()
    repaired = []
    for key, finding in (fixing.fixed | {key_of(f): f for f in first} | proved).items():
        if key not in left and (key in fixes or wants(finding)):
            edits, draft = fixes[key].edits if key in fixes else (), fixing.drafts.get(key[0] or "")
            suggestions = (_suggestion(edit, draft) for edit in sorted(set(edits)) if draft)
            told = {"fixable": True, "fixed": is_written, "suggestions": tuple(suggestions)}
            repaired.append(_with_basis(finding.model_copy(update=told), fixes))
    return [*repaired, *(f for f in fixing.findings if key_of(f) not in proved)]


def _with_basis(finding: UpgradeFinding, fixes: Mapping[Key, Fix]) -> UpgradeFinding:
    """A use that has no edit of its own was mended by the edit to its import, or by some other."""
    above = [fix for fix in fixes.values() if is_under(finding.path, [fix.finding.path])]
    others = above or list(fixes.values())
    fix = fixes.get(key_of(finding)) or max(others, key=lambda fix: fix.proof, default=None)
    edit, proof = ("proved", fix.proof) if fix and fix.proof else ("certain", CERTAIN)
    finding = finding.model_copy(update={"edit": edit, "proof": proof})
    return with_remark(finding, f"The edit is {edit}: {proof[0].lower()}{proof[1:]}")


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


def _suggestion(edit: Edit, draft: Draft) -> Suggestion:
    file = draft.before
    start, end = file.position_of(edit.start), file.position_of(edit.end)
    return Suggestion(start=start, end=end, text=edit.content.decode(file.encoding))
