"""What `upgrade` says: the answer first, on one screen."""

from ..findings.causes import FEW_PLACES, cause_lines
from ..findings.models import PackageReport, ReleaseReport, Report
from ..findings.summary import DETAILS
from ..findings.text import cut_short, section
from ..listings import side_notes
from ..render.document import Code, Document, Grid, Heading, Paragraph
from ..render.words import code, count, listing, shorten
from ..support.standard import PYTHON
from .models import PackageUpgrade, UpgradeReport

MOST_ROWS = 12
MOST_CAUSES = {"Breaks": 15, "May break": 4, "Notes": 4}


def describe_upgrade(upgrade: UpgradeReport) -> Document:
    """The answer, a row for each package, the findings by cause, and what to do."""
    document: Document = [Paragraph(_answer(upgrade)), *_table(upgrade)]
    if runs := upgrade.command:
        before, after = (
            "was not run" if c is None else f"exits {c}" if c else "passes"
            for c in (runs.a, runs.b)
        )
        document.append(Paragraph(f"{code(runs.command)} {before} before, and {after} after."))
    places = None if upgrade.details else FEW_PLACES
    doubts = [f for f in upgrade.findings if f.severity == "risky" and f.kind != "deprecated"]
    deprecated = [finding for finding in upgrade.findings if finding.kind == "deprecated"]
    sections = {
        "Breaks": cause_lines((f for f in upgrade.findings if f.severity == "breaking"), places),
        "May break": cause_lines(doubts, places),
        "Newly deprecated": cause_lines(deprecated, places) if upgrade.details else [],
        "Not imported": [
            f"{m.name} {m.a or '-'} → {m.b or '-'}" for m in upgrade.others if upgrade.details
        ],
        "Notes": _notes(upgrade, 0 if upgrade.details else len(deprecated)),
    }
    for title, lines in sections.items():
        document += section(
            title,
            lines if upgrade.details else cut_short(lines, MOST_CAUSES.get(title, 0), DETAILS),
        )
    return [*document, *_advice(upgrade)]


def as_report(upgrade: UpgradeReport) -> Report:
    """The same findings in the shape of a check's, for the formats that CI systems read."""
    rows = list(upgrade.packages)
    if own := [finding for finding in upgrade.findings if not finding.package]:
        is_broken = any(finding.severity == "breaking" for finding in own)
        rows.append(
            PackageUpgrade(
                name="", a=None, b=None, verdict="incompatible" if is_broken else "unknown"
            )
        )
    packages = [
        PackageReport(
            name=row.name or "the new environment",
            requirement=row.name,
            supports=None,
            window=None,
            asked=True,
            releases=(
                ReleaseReport(
                    version=row.b or row.a or "",
                    python=upgrade.b.python,
                    state="ok",
                    supported=True,
                    verdict=row.verdict,
                    reason=row.reason,
                ),
            ),
            findings=tuple(finding for finding in upgrade.findings if finding.package == row.name),
            unreadable=upgrade.unreadable,
        )
        for row in rows
    ]
    return Report(packages=tuple(packages))


def _answer(upgrade: UpgradeReport) -> str:
    changed = [row for row in upgrade.packages if row.changed]
    uses, unresolved = (sum(getattr(row, key) for row in changed) for key in ("uses", "unresolved"))
    span = f"From {code(upgrade.a.label)} to {code(upgrade.b.label)}"
    lines = {(f.file, f.line) for f in upgrade.findings if f.severity == "breaking"}
    if upgrade.verdict == "incompatible":
        return f"{span}, your project breaks in {count(len(lines), 'place')}."
    if upgrade.verdict == "unknown":
        return f"{span}, no break was found in {count(uses, 'use')}, but not all could be checked."
    if not changed:
        moved = f"; {count(len(upgrade.others), 'other package does', 'other packages do')}"
        return (
            f"{span}, no package that your code imports changes{moved if upgrade.others else ''}."
        )
    is_doubted = any(finding.kind != "deprecated" for finding in upgrade.findings)
    outcome = "is seen to break" if is_doubted else "is affected"
    lost = f" Another {unresolved:,} could not be followed." if unresolved else ""
    return f"{span}, none of your {count(uses, 'use')} {outcome}.{lost}"


def _table(upgrade: UpgradeReport) -> Document:
    changed = [row for row in upgrade.packages if row.changed or upgrade.details]
    needed = sum(row.verdict != "compatible" for row in changed)
    shown = changed if upgrade.details else changed[: max(needed, MOST_ROWS)]
    rows = [
        [row.name, row.a or "-", row.b or "-", row.verdict, _why(row, upgrade)] for row in shown
    ]
    document: Document = (
        [Grid(["Package", "From", "To", "Verdict", "Why"], rows, prose_last=True)] if rows else []
    )
    if rest := [row.name for row in changed[len(shown) :]]:
        document.append(Paragraph(f"Also compatible: {listing(rest, 12)}."))
    return document


def _why(row: PackageUpgrade, upgrade: UpgradeReport) -> str:
    if not row.changed:
        return f"Unchanged. {row.reason}".strip()
    own = [f for f in upgrade.findings if f.package == row.name and f.kind != "deprecated"]
    doubts = f", {len({(f.file, f.line) for f in own}):,} in doubt" if own else ""
    if row.a == row.b and upgrade.a.python == upgrade.b.python:
        doubts += "; its dependencies move"
    return shorten(row.reason, 200) or (count(row.uses, "use") if row.b else "Gone") + doubts


def _notes(upgrade: UpgradeReport, deprecated: int) -> list[str]:
    return [
        *(f"{code(file.file)} could not be read: {file.reason}" for file in upgrade.unreadable),
        *upgrade.notes,
        *([f"{count(deprecated, 'use is', 'uses are')} newly deprecated."] if deprecated else []),
        *(
            note if upgrade.details else shorten(note, 200)
            for note in side_notes("From", upgrade.a)
        ),
        *(note if upgrade.details else shorten(note, 200) for note in side_notes("To", upgrade.b)),
    ]


def _advice(upgrade: UpgradeReport) -> Document:
    if upgrade.verdict != "incompatible":
        return []
    python = next(
        (r for r in upgrade.packages if r.name == PYTHON and r.verdict == "incompatible"), None
    )
    stay = f"stay on Python {python.a}" if python else ""
    text = "Change the lines above."
    if upgrade.pins:
        text += f" Until then, {stay and stay + ' and '}hold these back, and the rest can go ahead:"
    elif stay:
        text += f" Until then, {stay}."
    return [
        Heading("What to do"),
        Paragraph(text),
        *([Code("\n".join(upgrade.pins))] if upgrade.pins else []),
    ]
