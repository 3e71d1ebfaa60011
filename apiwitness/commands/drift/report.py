"""The result of `drift`, and its words."""

from typing import Literal

from pydantic import Field

from reconcile.changes.models import Change, NotChecked
from reconcile.symbols import Frozen

from ...analysis.models import UnrunUse, Uses
from ...environments.specs.models import Side, about, side_notes
from ...findings.errors.models import Cause, Unexplained
from ...findings.models import Standing, Unchecked, UpgradeFinding
from ...findings.wording import describe, place_of
from ...manifests.config.models import FILE_NAME
from ...output.changes import change_lines, not_checked_lines
from ...output.document import (
    Bullets,
    Code,
    Document,
    Grid,
    Heading,
    Paragraph,
    cut_short,
    section,
    words_for,
)
from ...output.errors import describe_errors
from ...output.findings import (
    DETAILS,
    OF_CHANGED,
    basis,
    how_to_accept,
    not_run_section,
    share_run,
    unchecked_section,
)
from ...support.words import code, count, listing, shorten

Relevance = Literal["asked for", "imported", "declared", "requested", "indirect"]
FEW = 8
FEW_GAPS = 2
MOST_ROWS = 12


class Difference(Frozen):
    """A package whose version is not the same in the two environments."""

    name: str
    a: str | None
    b: str | None
    relevance: Relevance
    key_differences: str | None = None
    """None where the two releases were not compared."""

    @property
    def is_used(self) -> bool:
        """Whether the user named it, or their code imports it."""
        return self.relevance in ("asked for", "imported")


class ProbeDifference(Frozen):
    """A probe whose result is not the same in the two environments."""

    package: str
    name: str
    a: str
    b: str


class PackageChange(Change):
    """A change, with the package that it is in."""

    package: str


class Drift(Frozen):
    """Why two environments behave differently."""

    a: Side
    b: Side
    python_differs: bool
    packages: tuple[Difference, ...]
    """The likeliest cause first."""
    changes: tuple[PackageChange, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()
    """All that differs and was not checked, and then the parts of packages that did not import."""
    unchecked: tuple[Unchecked, ...] = Field(default=(), exclude=True)
    probes: tuple[ProbeDifference, ...] = ()
    findings: tuple[UpgradeFinding, ...] = ()
    """The user's lines that work on one side only."""
    import_failures: tuple[str, ...] = ()
    causes: tuple[Cause, ...] = ()
    """What explains the tracebacks in a side that is a log."""
    unexplained: tuple[Unexplained, ...] = ()
    notes: tuple[str, ...] = ()
    pins: tuple[str, ...] = ()
    """For the packages that matter most, the last good release if that is known, else A's."""
    commands: tuple[str, ...] = ()
    """What makes A match B."""
    unanswered: bool = False
    uses: int | None = None
    """How many of the user's uses were checked; None if no code there imports a package."""
    ran: int = 0
    """How many of those the tests were seen to run; without a command, the import."""
    not_run: tuple[UnrunUse, ...] = ()
    """The others, the likeliest to break first; none if nothing ran."""
    seen: Uses | None = Field(default=None, exclude=True)
    command: str | None = Field(default=None, exclude=True)
    config_file: str = Field(default=FILE_NAME, exclude=True)
    details: bool = Field(default=False, exclude=True)
    """Its text cuts no list short, and has the uses that did not run."""
    judged_by_code: tuple[str, ...] = Field(default=(), exclude=True)
    """The packages that the code imports, less those of `--for`."""

    def counts_changes_in(self, package: Difference) -> bool:
        """Where there is code to go by, a change counts only in a package that was asked for."""
        is_asked = package.relevance == "asked for" and package.name not in self.judged_by_code
        return self.uses is None or is_asked

    @property
    def breaks(self) -> bool:
        """Whether a probe, an import, a line or a change that counts differs for the worse."""
        counted = {d.name for d in self.packages if self.counts_changes_in(d)}
        severities = [c.severity for c in self.changes if c.package in counted and not c.accepted]
        return bool(self.probes or self.import_failures or self.causes) or "breaking" in (
            *severities,
            *(f.severity for f in self.findings),
        )

    @property
    def standing(self) -> Standing:
        """Wrong if something breaks between the two, and unknown if that could not be told."""
        return "wrong" if self.breaks else "unknown" if self.unanswered else "fine"


@words_for.register
def describe_drift(drift: Drift, brief: bool) -> Document:
    """What differs, what that breaks, and what to do."""
    brief = brief and not drift.details
    document: Document = [
        Bullets([f"{letter}: {about(side)}" for letter, side in (("A", drift.a), ("B", drift.b))])
    ]
    if drift.python_differs:
        document.append(Paragraph(f"Python differs: {drift.a.python} in A, {drift.b.python} in B."))
    document += map(Paragraph, _answer(drift))
    if drift.seen and (ran := share_run(drift.seen, not drift.details, OF_CHANGED)):
        document.append(Paragraph(ran))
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
        *(cut_short(gaps, FEW_GAPS, DETAILS) if brief else gaps),
    ]
    document += unchecked_section(drift.unchecked, DETAILS if brief else None)
    document += not_run_section(drift.not_run if drift.details else ())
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
    return [f"None of your {uses} is affected. {basis(drift.command)}"]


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
        *([Paragraph(f"Also: {rest}. {code(DETAILS)} lists all.")] if rest else []),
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
            Paragraph("To make B work as A does where it matters most, pin:"),
            Code("\n".join(drift.pins)),
        ]
    if drift.commands:
        how = (
            "To make A match B there, or to get all of B beside it:"
            if len(drift.commands) > 1
            else "To get B here:"
        )
        document += [Paragraph(how), Code("\n".join(drift.commands))]
    document += how_to_accept(drift.findings, drift.config_file)
    return [Heading("What to do"), *document] if document else []
