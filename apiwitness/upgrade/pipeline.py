"""The steps of `upgrade`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reconcile.verdicts import combine

from ..analysis import Codebase, unreadable_files
from ..config.settings import Settings
from ..ends import End
from ..environments import user_project
from ..errors import InputError
from ..findings.saving import save_report
from ..listings import Side
from ..progress import Progress
from ..render.words import code, listing
from ..support.files import refuse_file_as_folder
from .assessing import Assessor
from .choosing import Chooser
from .commands import run_at_both
from .judging import Judged
from .models import CommandRuns, Move, UpgradeReport
from .pins import pins_for
from .text import describe_upgrade

WORST_FIRST = ("incompatible", "unknown", "compatible")


@dataclass(frozen=True)
class UpgradeRequest:
    """The arguments of `upgrade`."""

    paths: Sequence[Path] = ()
    old: str | None = None
    new: str | None = None
    old_python: str | None = None
    command: str | None = None
    checker: bool | None = None
    out: Path | None = None
    piped: bytes = b""


def upgrade(request: UpgradeRequest, settings: Settings, progress: Progress) -> UpgradeReport:
    """Compare two whole environments against the project's code."""
    settings.need_own_store("upgrade")
    if request.out:
        refuse_file_as_folder(request.out, f"--out {request.out}")
    chooser = Chooser(settings, progress, request.piped)
    old, new = chooser.ends(request.old, request.new, request.old_python)
    paths = request.paths or [Path(path) for path in settings.options.paths] or [settings.project]
    with_checker = settings.options.checker if request.checker is None else request.checker
    assessor = Assessor(paths, old, new, chooser.declared, with_checker)
    codebase = assessor.read()
    if not codebase.sources and not request.command:
        raise InputError("There are no Python files or notebooks there. Give a path that has some.")
    assessed = assessor.assess(codebase)
    judged = list(assessed.judged)
    pairs = zip(assessed.subjects, judged, strict=False)
    pins, notes = pins_for([(s, found) for s, found in pairs if found.examined.fails], old, new)
    runs = None
    if request.command:
        with user_project(settings, progress) as project:
            runs, failures = run_at_both(request.command, project, old, new)
        judged.append(failures)
    if unsupplied := listing(map(code, sorted(assessed.unsupplied)), 8):
        notes.append(f"No package at either end supplies {unsupplied}, so that was not checked.")
    result = _assemble(old, new, judged, pins, runs, notes, codebase)
    if request.out:
        whole = describe_upgrade(result.model_copy(update={"details": True}))
        save_report(result, whole, request.out, "upgrade")
    return result


def _assemble(
    old: End,
    new: End,
    judged: list[Judged],
    pins: list[str],
    runs: CommandRuns | None,
    notes: list[str],
    codebase: Codebase,
) -> UpgradeReport:
    rows = sorted(
        (j.row() for j in judged), key=lambda row: (WORST_FIRST.index(row.verdict), row.name)
    )
    others = sorted({*old.pins, *new.pins} - {row.name for row in rows})
    moves = (Move(name=name, a=old.pins.get(name), b=new.pins.get(name)) for name in others)
    findings = [finding for found in judged for finding in found.findings()]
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
        command=runs,
        unreadable=tuple(unreadable_files(codebase)),
        notes=(*(note for found in judged for note in found.notes), *notes),
    )
