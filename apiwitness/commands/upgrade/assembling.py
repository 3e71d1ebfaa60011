"""Put the report of an upgrade together."""

from reconcile.verdicts import combine

from ...analysis.unread import unreadable_files
from ...environments.specs import Side
from ...findings.ends import End
from ...output.exports import project_file
from ...support.words import code, listing
from .applying import findings_with_fixes
from .commands import CommandTrial
from .fixing import Fixing
from .models import Fixes, Move, UpgradeReport
from .pins import pins_for

WORST_FIRST = ("incompatible", "unknown", "compatible")


def assemble(
    old: End,
    new: End,
    unfixed: Fixing,
    fixing: Fixing,
    fixes: Fixes | None,
    trial: CommandTrial | None,
) -> UpgradeReport:
    """The verdicts and pins are those of the code as the command leaves it."""
    is_written = bool(fixes and fixes.written)
    assessed = (fixing if is_written else unfixed).assessed
    pins, notes = pins_for(assessed, old, new)
    if unsupplied := listing(map(code, sorted(assessed.unsupplied)), 8):
        notes.append(f"No package was found for {unsupplied}, so that was not checked.")
    judged, findings = [*assessed.judged], findings_with_fixes(unfixed.findings, fixing, is_written)
    if trial:
        judged.append(trial.judged(is_written))
        findings += judged[-1].findings()
    unchecked = (note for found in judged for note in found.notes)
    rows = sorted(
        (j.row() for j in judged), key=lambda row: (WORST_FIRST.index(row.verdict), row.name)
    )
    others = sorted({*old.pins, *new.pins} - {row.name for row in rows})
    moves = (Move(name=name, a=old.pins.get(name), b=new.pins.get(name)) for name in others)
    a, b = (
        Side.of(end.listing).model_copy(update={"python": end.interpreter.minor})
        for end in (old, new)
    )
    return UpgradeReport(
        verdict=combine(["compatible", *(row.verdict for row in rows if row.changed)]),
        a=a,
        b=b,
        packages=tuple(row for row in rows if row.name),
        others=tuple(move for move in moves if move.a != move.b),
        findings=tuple(
            sorted(findings, key=lambda finding: (finding.file or "", finding.line or 0))
        ),
        pins=tuple(pins),
        command=trial.codes if trial else None,
        fixes=fixes,
        unreadable=tuple(unreadable_files(assessed.codebase)),
        notes=(*unchecked, *notes, *filter(None, (found.about_old for found in judged))),
        project_file=project_file(new.base, (s.path for s in assessed.codebase.sources)),
    )
