"""The result of `upgrade`, and its words: the answer first, on one screen."""

from collections.abc import Iterable
from itertools import chain

from pydantic import Field

from reconcile.symbols import Frozen
from reconcile.verdicts import Verdict

from ...analysis.models import Unreadable, UnrunUse, Uses
from ...environments.specs.models import Side, side_notes
from ...findings.models import Move, PackageUpgrade, Standing, Unchecked, UpgradeFinding
from ...findings.wording import FEW_PLACES, describe
from ...manifests.config.models import FILE_NAME
from ...output.document import (
    Code,
    Document,
    Grid,
    Heading,
    Paragraph,
    Patch,
    cut_short,
    section,
    words_for,
)
from ...output.findings import (
    DETAILS,
    NO_BEHAVIOUR,
    OF_CHANGED,
    cause_lines,
    how_to_accept,
    is_doubt,
    is_warning,
    not_run_section,
    outcome_of_uses,
    share_run,
    unchecked_section,
    warning_lines,
)
from ...output.formats.results import Annotation, Results, Row, results_of
from ...support.installed import PYTHON
from ...support.words import code, count, listing, sentence, shorten

WITHIN_RANGES = "the newest that the project allows"
"""What the new side is called, if the user names none."""
MOST_ROWS = 12
LONGEST_DIFF_IN_COMMENT = 200
MOST_CAUSES = {
    "Fixed": 15,
    "Breaks": 15,
    "Warnings": 3,
    "Left alone": 10,
    "May break": 4,
    "Accepted": 4,
    "Notes": 4,
}


class LeftAlone(Frozen):
    """A file that has a fix, and that is not the user's to write."""

    file: str
    reason: str


class Fixes(Frozen):
    """The edits that repair an upgrade."""

    written: bool
    objection: str = ""
    """How the user's command did worse with them, so that they must not be written."""
    files: tuple[str, ...]
    diff: str
    """All of them, as a unified diff."""
    needs: tuple[str, ...]
    """What the edited code requires: lower bounds, and packages that are not declared."""
    drops: tuple[str, ...] = ()
    """The lowest releases that the project declares, where the edited code does not run on them."""
    left_alone: tuple[LeftAlone, ...] = ()


class CommandRuns(Frozen):
    """The exit code of the user's command on each side; None where it could not be run."""

    command: str
    a: int | None
    b: int | None
    fixed: int | None = None
    """In the new environment, with the fixes."""
    remembered: tuple[bool, bool] = Field(default=(False, False), exclude=True)
    """Whether each side's results are those of an earlier command."""


class UpgradeReport(Frozen):
    """What breaks in a project when it moves from one environment to another."""

    verdict: Verdict
    a: Side
    b: Side
    packages: tuple[PackageUpgrade, ...]
    """Those that the code imports, the worst first. The standard library is `python`."""
    others: tuple[Move, ...] = ()
    """The packages that change, and that the code does not import."""
    findings: tuple[UpgradeFinding, ...] = ()
    pins: tuple[str, ...] = ()
    """What to hold back, so that the rest of the upgrade can go ahead."""
    pins_verified: bool = False
    """The command, or else the import, fails without the pins and was seen to pass with them."""
    command: CommandRuns | None = None
    uses: Uses | None = None
    """Those of all the packages that change."""
    not_run: tuple[UnrunUse, ...] = ()
    """The uses that were not seen to run, the likeliest to break first; none if nothing ran."""
    fixes: Fixes | None = None
    """None unless they were looked for."""
    unreadable: tuple[Unreadable, ...] = ()
    not_checked: tuple[str, ...] = ()
    """All that changes and was not checked, each with the reason and the next step."""
    notes: tuple[str, ...] = ()
    """Those, and then how the answer was had."""
    unchecked: tuple[Unchecked, ...] = Field(default=(), exclude=True)
    details: bool = Field(default=False, exclude=True)
    """Its text lists every place, not the first few."""
    config_file: str = Field(default=FILE_NAME, exclude=True)
    project_file: str = Field(default="pyproject.toml", exclude=True)
    """The file that stands for the whole project, in a format that needs one for each finding."""

    @property
    def standing(self) -> Standing:
        """Wrong if something of the user's breaks, and unknown if that could not be told."""
        if self.verdict == "compatible":
            return "fine"
        return "wrong" if self.verdict == "incompatible" else "unknown"


@words_for.register
def describe_upgrade(upgrade: UpgradeReport, brief: bool) -> Document:
    """The answer, a row for each package, the findings by cause, and what to do.

    Markdown, which is not `brief`, goes into a pull request's comment, so a long diff is cut there.
    """
    document: Document = [Paragraph(_answer(upgrade)), *_table(upgrade)]
    if runs := upgrade.command:
        before, after, fixed = (
            "was not run" if c is None else f"exits {c}" if c else "passes"
            for c in (runs.a, runs.b, runs.fixed)
        )
        third = f" With the fixes, it {fixed}." if upgrade.fixes and upgrade.fixes.files else ""
        said = f"{code(shorten(runs.command, 100))} {before} before, and {after} after.{third}"
        document.append(Paragraph(said + _remembered(runs)))
    if upgrade.uses and (ran := share_run(upgrade.uses, not upgrade.details, OF_CHANGED)):
        document.append(Paragraph(ran))
    places = None if upgrade.details else FEW_PLACES

    def causes(findings: Iterable[UpgradeFinding]) -> list[str]:
        return cause_lines(((finding, "") for finding in findings), places)

    def sections(parts: dict[str, list[str]]) -> Document:
        if not upgrade.details:
            parts = {
                t: cut_short(lines, MOST_CAUSES.get(t, 0), DETAILS) for t, lines in parts.items()
            }
        return [block for title, lines in parts.items() for block in section(title, lines)]

    deprecated = [
        finding
        for finding in upgrade.findings
        if finding.kind == "deprecated" and not finding.fixed
    ]
    others = [f"{m.name} {m.a or '-'} → {m.b or '-'}" for m in upgrade.others]
    document += sections(
        {
            "Fixed": causes(finding for finding in upgrade.findings if finding.fixed),
            "Breaks": causes(_unfixed(upgrade)),
            "Left alone": _left_alone(upgrade),
            "May break": causes(filter(is_doubt, upgrade.findings)),
            "Warnings": []
            if upgrade.details
            else warning_lines([(f, "") for f in upgrade.findings if not f.fixed]),
            "Accepted": causes(finding for finding in upgrade.findings if finding.accepted),
        }
    )
    document += unchecked_section(upgrade.unchecked, None if upgrade.details else DETAILS)
    if upgrade.details:
        document += sections({"Deprecated": causes(deprecated), "Not imported": others})
        document += not_run_section(upgrade.not_run)
    elif others and not brief:  # a reviewer cannot ask for the details
        document.append(Paragraph(f"Changed, and not imported directly: {listing(others, 60)}."))
    unlisted = 0 if upgrade.details else sum(not is_warning(finding) for finding in deprecated)
    document += sections({"Notes": _notes(upgrade, unlisted)})
    return [*document, *_advice(upgrade), *_diff(upgrade, not (brief or upgrade.details))]


def _answer(upgrade: UpgradeReport) -> str:
    changed = [row for row in upgrade.packages if row.changed]
    uses, unresolved = (sum(getattr(row, key) for row in changed) for key in ("uses", "unresolved"))
    span = f"From {code(upgrade.a.label)} to {code(upgrade.b.label)}"
    basis = "" if upgrade.command or not (changed or upgrade.others) else f" {NO_BEHAVIOUR}"
    if fixed := [finding for finding in upgrade.findings if finding.fixed]:
        left = {
            "incompatible": f"It still breaks in {_places(_unfixed(upgrade))}.",
            "unknown": "No other break was found, but not all could be checked.",
            "compatible": f"No other break was found.{basis}",
        }
        return f"{span}, your project was fixed in {_places(fixed)}. {left[upgrade.verdict]}"
    if upgrade.verdict == "incompatible":
        return f"{span}, your project breaks in {_places(_unfixed(upgrade))}."
    if upgrade.verdict == "unknown":
        return f"{span}, no break was found in {count(uses, 'use')}, but not all could be checked."
    if not changed:
        moved = f"; {count(len(upgrade.others), 'other package does', 'other packages do')}"
        moved = moved if upgrade.others else ""
        return f"{span}, no package that your code imports changes{moved}.{basis}"
    outcome = outcome_of_uses(upgrade.findings)
    lost = f" Another {unresolved:,} could not be followed." if unresolved else ""
    return f"{span}, none of your {count(uses, 'use')} {outcome}.{lost}{basis}"


def _remembered(runs: CommandRuns) -> str:
    if not any(runs.remembered):
        return ""
    which = "Both results were" if all(runs.remembered) else "The result {} was"
    which = which.format("before" if runs.remembered[0] else "after")
    return f" {which} remembered; `--rerun` runs it again."


def _unfixed(upgrade: UpgradeReport) -> list[UpgradeFinding]:
    return [f for f in upgrade.findings if f.severity == "breaking" and not f.fixed]


def _places(findings: Iterable[UpgradeFinding]) -> str:
    return count(len({(finding.file, finding.line) for finding in findings}), "place")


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
    own = [f for f in upgrade.findings if f.package == row.name and is_doubt(f)]
    doubts = f", {len({(f.file, f.line) for f in own}):,} in doubt" if own else ""
    checked = f"{count(row.uses, 'use')} checked" if row.b else "Gone"
    return shorten(row.reason, 200) or checked + doubts


def _left_alone(upgrade: UpgradeReport) -> list[str]:
    files: dict[str, list[str]] = {}
    for left in upgrade.fixes.left_alone if upgrade.fixes else ():
        files.setdefault(left.reason, []).append(code(left.file))
    most = None if upgrade.details else 5
    return [f"{listing(names, most)}: {reason}." for reason, names in files.items()]


def _notes(upgrade: UpgradeReport, deprecated: int) -> list[str]:
    return [
        *(note for note in upgrade.notes if note not in upgrade.not_checked),
        *([f"{count(deprecated, 'use is', 'uses are')} newly deprecated."] if deprecated else []),
        *(
            note if upgrade.details else shorten(note, 200)
            for note in side_notes("From", upgrade.a)
        ),
        *(note if upgrade.details else shorten(note, 200) for note in side_notes("To", upgrade.b)),
    ]


def _advice(upgrade: UpgradeReport) -> Document:
    parts = _about_fixes(upgrade), _needs(upgrade), _by_hand(upgrade), _further(upgrade)
    steps = " ".join(filter(None, parts))
    document: Document = [Paragraph(steps)] if steps else []
    document += [Code("\n".join(upgrade.pins))] if steps and upgrade.pins else []
    links = [
        f"{row.name}'s {'changelog' if row.changelog else 'page'}: {link}"
        for row in upgrade.packages
        if (link := row.changelog or row.homepage)
    ]
    document += [Paragraph("What changed is told here:"), Code("\n".join(links))] if links else []
    document += how_to_accept(upgrade.findings, upgrade.config_file)
    return [Heading("What to do"), *document] if document else []


def _about_fixes(upgrade: UpgradeReport) -> str:
    fixes, left = upgrade.fixes, _unfixed(upgrade)
    if fixes is None:
        has_some = any(finding.repair and finding.repair.drop_in for finding in left)
        if left and upgrade.command:
            return "`--fix` writes what is certain or your tests prove. `--diff` shows that first."
        return "`--fix` rewrites what is certain, and `--diff` shows that first." * has_some
    if fixes.objection:
        return f"The fixes below were not written, since {fixes.objection}."
    if fixes.written:
        return f"Review the changes to {listing(map(code, fixes.files), 5)}."
    if fixes.files:
        return f"`--fix` repairs {_places(f for f in left if f.fixable)}, as shown below."
    more = "" if upgrade.command else " With `--command`, your tests can prove others."
    return f"No edit is certain enough to be made for you.{more}" * bool(
        left and not fixes.left_alone
    )


def _needs(upgrade: UpgradeReport) -> str:
    needs = upgrade.fixes.needs if upgrade.fixes else ()
    listed = listing(map(code, needs), None)
    drops = listing(upgrade.fixes.drops if upgrade.fixes else ())
    lost = drops and f" It does not work on {drops}, the lowest that you support."
    return f"The fixed code needs {listed}.{lost} Put that in your requirements." if needs else ""


def _by_hand(upgrade: UpgradeReport) -> str:
    if upgrade.verdict != "incompatible":
        return ""
    python = next(
        (r for r in upgrade.packages if r.name == PYTHON and r.verdict == "incompatible"), None
    )
    stay = f"stay on Python {python.a}" if python else ""
    is_fixable = {finding.fixable for finding in _unfixed(upgrade)}
    text = "" if is_fixable == {True} else "Change the lines above."
    if len(is_fixable) == 2:
        text = "Change the other lines above by hand."
    if upgrade.pins:
        then = ", and the rest can go ahead"
        if upgrade.pins_verified and upgrade.command:
            then = f". Your tests {'do as before' if upgrade.command.a else 'pass'} with them"
        elif upgrade.pins_verified:
            then = ". Your project imports with them"
        text += f" Until then, {stay and stay + ' and '}hold these back{then}:"
    elif stay:
        text += f" Until then, {stay}."
    return text


def _further(upgrade: UpgradeReport) -> str:
    moves = any(row.a != row.b for row in upgrade.packages if row.name != PYTHON)
    is_held = upgrade.b.label == WITHIN_RANGES and not moves
    return "To look past your pins and upper bounds, give `--to latest`." if is_held else ""


def _diff(upgrade: UpgradeReport, is_short: bool) -> Document:
    fixes = upgrade.fixes
    if fixes is None or not fixes.diff or (fixes.written and not upgrade.details):
        return []
    if is_short and fixes.diff.count("\n") > LONGEST_DIFF_IN_COMMENT:
        files = count(len(fixes.files), "file")
        whole = Paragraph(f"That is the start of the edits to {files}. `--diff` shows them all.")
        start = "".join(f"{line}\n" for line in fixes.diff.split("\n")[:LONGEST_DIFF_IN_COMMENT])
        return [Heading("Suggested edits"), Patch(start), whole]
    return [Heading("Edits" if fixes.written else "Suggested edits"), Patch(fixes.diff)]


@results_of.register
def _results(upgrade: UpgradeReport) -> Results:
    """A failure that no single package explains gets a row of its own."""
    by_package: dict[str, list[Annotation]] = {row.name: [] for row in upgrade.packages}
    for finding in (finding for finding in upgrade.findings if not finding.fixed):
        on = f"{finding.package} {finding.releases[0]}" if finding.package else ""
        text = describe(finding.message, finding.hint, on)
        annotation = Annotation(
            finding, "error" if finding.severity == "breaking" else "warning", text
        )
        by_package.setdefault(finding.package, []).append(annotation)
    rows = [
        Row(
            row.name,
            f"{row.b or row.a or ''} on Python {upgrade.b.python}",
            row.verdict,
            row.reason,
            row.changed,
            by_package[row.name],
        )
        for row in upgrade.packages
    ]
    if errors := [each for each in by_package.get("", ()) if each.level == "error"]:
        reason, label = sentence(errors[0].finding.message), f"on Python {upgrade.b.python}"
        rows.append(Row("the new environment", label, "incompatible", reason, True, errors))
    findings = list(chain.from_iterable(by_package.values()))
    is_unknown = upgrade.verdict == "unknown"
    return Results(
        rows, findings, upgrade.unchecked, upgrade.unreadable, upgrade.project_file, is_unknown
    )
