"""Put an upgrade's fixes into its report."""

from collections.abc import Collection, Iterable

from packaging.version import Version

from ...analysis.models import Suggestion
from ...findings.models import UpgradeFinding
from ...repair.edits import Draft, Edit, patch_of
from .fixing import Fixing, key_of
from .models import Fixes, LeftAlone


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
    bounds: dict[str, Version] = {}
    others = set()
    for fix in fixing.fixes:
        finding, repair = fixing.fixed[key_of(fix.finding)], fix.finding.repair
        if repair and repair.requires and repair.requires not in declared:
            others.add(repair.requires)
        if not fix.works_before:
            since = Version((repair and repair.since) or finding.releases[0])
            bounds[finding.package] = max(since, bounds.get(finding.package, since))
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


def _suggestion(edit: Edit, draft: Draft) -> Suggestion:
    file = draft.before
    start, end = file.position_of(edit.start), file.position_of(edit.end)
    return Suggestion(start=start, end=end, text=edit.content.decode(file.encoding))
