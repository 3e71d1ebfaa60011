"""What `drift` says."""

from ...environments.specs import about, side_notes
from ...findings.wording import describe, place_of
from ...output.changes import change_lines, not_checked_lines
from ...output.document import Bullets, Code, Document, Grid, Heading, Paragraph
from ...output.errors import describe_errors
from ...output.findings import cut_short, section, unchecked_section
from ...support.words import code, count, listing, shorten
from .models import Difference, Drift

FEW = 8
FEW_GAPS = 2
MOST_ROWS = 12
WHOLE = "--format markdown"


def describe_drift(drift: Drift, brief: bool) -> Document:
    """What differs, what that breaks, and what to do."""
    document: Document = [
        Bullets([f"{letter}: {about(side)}" for letter, side in (("A", drift.a), ("B", drift.b))])
    ]
    if drift.python_differs:
        document.append(Paragraph(f"Python differs: {drift.a.python} in A, {drift.b.python} in B."))
    document += map(Paragraph, _answer(drift))
    if not drift.packages:
        document.append(Paragraph("The two list the same versions of the same packages."))
    else:
        document += _table(drift, brief)
    document += describe_errors(drift.causes, drift.unexplained)
    probes = [
        f"{p.name}: {code(shorten(p.a, 200))} in A, {code(shorten(p.b, 200))} in B."
        for p in drift.probes
    ]
    findings = [
        f"{f.severity}: {place_of(f)}: {describe(f.message, f.hint, f.releases[0])}"
        for f in drift.findings
    ]
    document += section("Imports that fail", list(drift.import_failures))
    document += section("Probes that differ", probes)
    document += section("Your lines", findings)
    # Where there is code to go by, the changes that it does not meet get a line for each package.
    aside = [d for d in drift.packages if brief and not drift.counts_changes_in(d)]
    for difference in drift.packages:
        document += [] if difference in aside else _changes(difference, drift, brief)
    document += section(
        "Changes in what you import",
        [f"{d.name}: {shorten(d.key_differences, 140)}" for d in aside if d.key_differences],
    )
    gaps = not_checked_lines(drift.not_checked[len(drift.unchecked) :])
    notes = [
        *side_notes("A", drift.a),
        *side_notes("B", drift.b),
        *drift.notes,
        *(cut_short(gaps, FEW_GAPS, WHOLE) if brief else gaps),
    ]
    document += unchecked_section(drift.unchecked, WHOLE if brief else None)
    return [*document, *section("Notes", notes), *_advice(drift)]


def _answer(drift: Drift) -> list[str]:
    """What became of the user's lines, unless a section below says that."""
    if lacking := [d for d in drift.packages if d.relevance == "imported" and not (d.a and d.b)]:
        sides = (f"{d.name} (only in {'A' if d.a else 'B'})" for d in lacking)
        return [f"Your code imports what one side lacks: {listing(sides, FEW)}."]
    if not (drift.uses or drift.unanswered) or drift.breaks or drift.findings:
        return []
    uses = count(drift.uses or 0, "use")
    if drift.unanswered:
        return [f"No break was found in {uses}, but not all could be checked."]
    return [
        f"None of your {uses} is affected. Behaviour was not checked; `bisect` runs your tests."
    ]


def _table(drift: Drift, brief: bool) -> Document:
    total = len(drift.packages)
    needed = sum(difference.is_used for difference in drift.packages)
    shown = drift.packages[: max(needed, MOST_ROWS) if brief else None]
    rows = [
        [d.name, d.a or "-", d.b or "-", "" if d.relevance == "indirect" else d.relevance]
        for d in shown
    ]
    title = f"{total} packages differ, the likeliest cause first"
    rest = listing((d.name for d in drift.packages[len(shown) :]), MOST_ROWS)
    return [
        Heading("1 package differs" if total == 1 else title),
        Grid(["Package", "A", "B", "Why it matters"], rows),
        *([Paragraph(f"Also: {rest}. {code(WHOLE)} lists all.")] if rest else []),
    ]


def _changes(difference: Difference, drift: Drift, brief: bool) -> Document:
    if difference.key_differences is None:
        return []
    shown = ("breaking",) if brief else ("breaking", "risky")
    changes = [c for c in drift.changes if c.package == difference.name and c.severity in shown]
    lines = change_lines(changes, with_severity=True, brief=brief)
    if brief:
        command = f"apiwitness diff {difference.name}=={difference.a} {difference.b}"
        lines = cut_short(lines, FEW, command)
    return [
        Heading(f"{difference.name} {difference.a} → {difference.b}"),
        Paragraph(difference.key_differences),
        *([Bullets(lines)] if lines else []),
    ]


def _advice(drift: Drift) -> Document:
    document: Document = []
    if drift.python_differs:
        document.append(Paragraph(f"Run both on one Python: {drift.a.python} or {drift.b.python}."))
    if drift.pins:
        document += [
            Paragraph("To make B match A where it matters most, pin:"),
            Code("\n".join(drift.pins)),
        ]
    if drift.commands:
        how = (
            "To make A match B there, or to get all of B beside it:"
            if len(drift.commands) > 1
            else "To get B here:"
        )
        document += [Paragraph(how), Code("\n".join(drift.commands))]
    return [Heading("What to do"), *document] if document else []
