"""One list of findings, from the code before and after its fixes, as it was read and as it ran."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from ...analysis.flow.references import is_under
from ...analysis.hints import spell_hints
from ...analysis.models import Suggestion
from ...findings.models import UpgradeFinding
from ...findings.moves.assessing import Assessment
from ...repair.edits.drafts import Draft, Edit
from ...repair.edits.proposing import Fix
from .fixing import Fixing, Key, key_of, with_remark

CERTAIN = "The package's code does the same with it."


def merged_findings(
    unfixed: Fixing,
    fixing: Fixing,
    left: Assessment,
    is_written: bool,
    wants: Callable[[UpgradeFinding], bool],
) -> list[UpgradeFinding]:
    """`left` is of the code as the command leaves it, with what running that showed."""
    findings = findings_with_fixes(unfixed.findings, fixing, is_written, wants)
    # A finding has the line from before any fix.
    traced = replace(fixing, assessed=left).findings if is_written else left.findings
    # Running may have disproved a finding from reading, or found more.
    read = (fixing if is_written else unfixed).findings
    settled = set(map(key_of, read)).difference(map(key_of, traced))
    findings = [f for f in findings if f.fixable or key_of(f) not in settled]
    known = set(map(key_of, findings))
    ran = {key_of(f): f for f in traced if f.after or key_of(f) not in known}
    findings = [_with_run(finding, ran.pop(key_of(finding), None)) for finding in findings]
    # A failure on a line that an edit would repair is that edit's break, not one more.
    places = {(f.file, f.line): at for at, f in enumerate(findings) if f.fixable and not f.fixed}
    for key in [key for key, f in ran.items() if key[:2] in places and f.severity == "breaking"]:
        findings[places[key[:2]]] = _with_run(findings[places[key[:2]]], ran.pop(key))
    return [_with_tried(finding, fixing) for finding in (*findings, *ran.values())]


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


def _suggestion(edit: Edit, draft: Draft) -> Suggestion:
    file = draft.before
    start, end = file.position_of(edit.start), file.position_of(edit.end)
    return Suggestion(start=start, end=end, text=edit.content.decode(file.encoding))
