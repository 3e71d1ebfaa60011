"""Drift and its reproduction, in words."""

from ..check.text import place_of
from ..diff.text import change_lines, not_checked_lines
from ..render.document import Bullets, Code, Document, Grid, Heading, Paragraph
from ..render.words import code, count, listing, sentence, shorten
from .models import Difference, Drift, Reproduction, Side

FEW = 8


def describe_drift(drift: Drift, brief: bool) -> Document:
    document: Document = [
        Bullets([f"{letter}: {_about(side)}" for letter, side in (("A", drift.a), ("B", drift.b))])
    ]
    if drift.python_differs:
        document.append(Paragraph(f"Python differs: {drift.a.python} in A, {drift.b.python} in B."))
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
        *_side_notes("A", drift.a),
        *_side_notes("B", drift.b),
        *drift.notes,
        *not_checked_lines(drift.not_checked),
    ]
    document += [Heading("Notes"), Bullets(notes)] if notes else []
    return [*document, *_advice(drift)]


def describe_reproduction(result: Reproduction) -> Document:
    verdict = (
        "but it is not all as asked"
        if result.mismatches
        else "each checked against what was asked for"
    )
    document: Document = [
        Paragraph(f"Read {_about(result.environment)}"),
        Paragraph(
            f"Made {code(result.folder)} with Python {result.python} and "
            f"{count(len(result.packages), 'package')}, {verdict}."
        ),
    ]
    added = (
        [f"Not listed, but needed, and so installed: {listing(result.added, 20)}."]
        if result.added
        else []
    )
    notes = [*map(sentence, result.mismatches), *added, *_side_notes("", result.environment)]
    return [
        *document,
        *([Bullets(notes)] if notes else []),
        Paragraph("To enter it:"),
        Code(result.activate),
    ]


def _about(side: Side) -> str:
    python = f" on Python {side.python}" if side.python else ""
    return f"{code(side.label)}, {side.kind}: {count(side.packages, 'package')}{python}."


def _side_notes(letter: str, side: Side) -> list[str]:
    prefix = f"{letter}: " if letter else ""
    return [
        prefix + note for note in (*side.notes, *(f"Left out: {line}." for line in side.unusable))
    ]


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
