"""The result of `upgrade --apply`, and its words: what moved, what was held, and why."""

from typing import Literal

from reconcile.symbols import Frozen

from ...findings.models import Move, UpgradeFinding
from ...output.document import (
    Document,
    Grid,
    Heading,
    Paragraph,
    Patch,
    cut_short,
    section,
    words_for,
)
from ...output.findings import DETAILS, cause_lines
from ...support.transaction import Writes
from ...support.words import code, count, listing, shorten
from .report import UpgradeReport, describe_upgrade

MOST_MOVES, MOST_CAUSES = 20, 10
Cause = Literal["breaks", "unknown", "no-wheel", "python", "not-edited"]


class Held(Frozen):
    """A package that stays below the target."""

    name: str
    version: str
    wanted: str
    """The release that it would have moved to."""
    cause: Cause
    reason: str
    findings: tuple[UpgradeFinding, ...] = ()
    """What has to be mended before it can."""
    changelog: str | None = None


class Applied(Frozen):
    """What was done to the project's files, or with `--diff` what would be."""

    written: bool
    objection: str = ""
    """Why no upgrade could be made."""
    moved: tuple[Move, ...] = ()
    held: tuple[Held, ...] = ()
    files: tuple[str, ...] = ()
    install: str = ""
    """The command that installs the new lock."""
    diff: str = ""
    """With `--diff`, all the changes as a unified diff."""


class AppliedUpgrade(UpgradeReport):
    """An upgrade that was carried out. Its verdict and findings are those of what it leaves."""

    applied: Applied


@words_for.register
def describe_applied(upgrade: AppliedUpgrade, brief: bool) -> Document:
    """What was done, and then the check of the result."""
    applied, is_whole = upgrade.applied, upgrade.details or not brief
    document: Document = [Paragraph(_answer(applied))]
    if applied.objection:
        return [*document, *describe_upgrade(upgrade.model_copy(update={"fixes": None}), brief)]
    if applied.held:
        rows = [[h.name, h.version, h.wanted, shorten(h.reason, 300)] for h in applied.held]
        document += [
            Heading("Held back"),
            Grid(["Package", "At", "Not", "Why"], rows, prose_last=True),
        ]
    causes = cause_lines((finding, "") for held in applied.held for finding in held.findings)
    causes += [f"{h.name}'s changelog: {h.changelog}" for h in applied.held if h.changelog]
    moves = [f"{m.name} {m.a or '-'} → {m.b or '-'}" for m in applied.moved]
    for title, lines, most in (
        ("To go further, mend", causes, MOST_CAUSES),
        ("Moved", moves, MOST_MOVES),
    ):
        document += section(title, lines if is_whole else cut_short(lines, most, DETAILS))
    findings = tuple(f.model_copy(update={"fixed": f.fixable}) for f in upgrade.findings)
    plain = {"findings": findings, "pins": (), "others": ()}
    fixes = upgrade.fixes and upgrade.fixes.model_copy(
        update={"written": True, "needs": (), "diff": ""}
    )
    checked = upgrade.model_copy(update=plain | {"fixes": fixes if fixes and fixes.files else None})
    title = "The result" if applied.written or not applied.files else "The result, as it would be"
    document += [Heading(title), *describe_upgrade(checked, brief)]
    return document + ([Heading("Changes"), Patch(applied.diff)] if applied.diff else [])


def _answer(applied: Applied) -> str:
    if applied.objection:
        return f"The upgrade was not applied: {applied.objection}. {Writes.NONE}"
    held = f"{len(applied.held):,} {'is' if len(applied.held) == 1 else 'are'} held back"
    if not applied.files:
        return f"There is nothing to write{f', and {held}' * bool(applied.held)}. {Writes.NONE}"
    moved = count(sum(bool(move.a and move.b) for move in applied.moved), "package")
    files, rest = listing(map(code, applied.files), 6), f", and {held}" * bool(applied.held)
    if not applied.written:
        return f"`--apply` would move {moved}{rest}. It would write {files}. {Writes.NONE}"
    install = f" Install it with {code(applied.install)}." if applied.install else ""
    return f"The upgrade moved {moved}{rest}. It wrote {files}.{install}"
