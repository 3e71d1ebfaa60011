"""What `drift` says."""

from ..explain.text import describe_errors
from ..findings.changes import change_lines, not_checked_lines
from ..findings.text import place_of
from ..listings import about, side_notes
from ..render.document import Bullets, Code, Document, Grid, Heading, Paragraph
from ..render.words import code, count, shorten
from .models import Difference, Drift

FEW = 8


def describe_drift(drift: Drift, brief: bool) -> Document:
    """What differs, what that breaks, and what to do."""
    document: Document = [
        Bullets([f"{letter}: {about(side)}" for letter, side in (("A", drift.a), ("B", drift.b))])
    ]
    if drift.python_differs:
        document.append(Paragraph(f"Python differs: {drift.a.python} in A, {drift.b.python} in B."))
    if drift.uses and not (drift.findings or drift.import_failures or drift.causes):
        document.append(Paragraph(f"None of your {count(drift.uses, 'use')} is affected."))
    if not drift.packages:
        document.append(Paragraph("The two list the same versions of the same packages."))
    else:
        rows = [
            [d.name, d.a or "-", d.b or "-", "" if d.relevance == "indirect" else d.relevance]
            for d in drift.packages
        ]
        title = (
            "1 package differs"
            if len(rows) == 1
            else f"{len(rows)} packages differ, the likeliest cause first"
        )
        document += [Heading(title), Grid(["Package", "A", "B", "Why it matters"], rows)]
    document += describe_errors(drift.causes, drift.unexplained)
    probes = [
        f"{p.name}: {code(shorten(p.a, 200))} in A, {code(shorten(p.b, 200))} in B."
        for p in drift.probes
    ]
    findings = [
        f"{f.severity}: {place_of(f)}: {f.message.rstrip('.')}, on {f.releases[0]}. {f.hint}"
        for f in drift.findings
    ]
    for title, lines in (
        ("Imports that fail", drift.import_failures),
        ("Probes that differ", probes),
        ("Your lines", findings),
    ):
        document += [Heading(title), Bullets(lines)] if lines else []
    for difference in drift.packages:
        document += _changes(difference, drift, brief)
    notes = [
        *side_notes("A", drift.a),
        *side_notes("B", drift.b),
        *drift.notes,
        *not_checked_lines(drift.not_checked),
    ]
    document += [Heading("Notes"), Bullets(notes)] if notes else []
    return [*document, *_advice(drift)]


def _changes(difference: Difference, drift: Drift, brief: bool) -> Document:
    if difference.key_differences is None:
        return []
    shown = ("breaking",) if brief else ("breaking", "risky")
    changes = [c for c in drift.changes if c.package == difference.name and c.severity in shown]
    lines = change_lines(changes, with_severity=True, brief=brief)
    if brief and len(lines) > FEW:
        lines[FEW:] = [
            f"{len(lines) - FEW} more: "
            f"{code(f'apiwitness diff {difference.name}=={difference.a} {difference.b}')}"
        ]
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
