"""The steps of `upgrade`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...manifests.config.settings import Settings
from ...manifests.project import dependencies
from ...output.saving import save_report
from ...repair.certainty import ReleaseFiles
from ...repair.protected import Protection
from ...support.errors import InputError
from ...support.files import refuse_file_as_folder
from ...support.progress import Progress
from ...support.transaction import Transaction
from ...support.words import count
from .applying import summary_of
from .assembling import assemble
from .assessing import Assessor
from .choosing import Chooser
from .commands import CommandTrial
from .fixing import Fixing, find_fixes
from .models import UpgradeReport
from .text import describe_upgrade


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
    fix: bool = False
    diff: bool = False


def upgrade(request: UpgradeRequest, settings: Settings, progress: Progress) -> UpgradeReport:
    """Compare two whole environments against the project's code, and repair it if asked."""
    settings.need_own_store("upgrade")
    if request.out:
        refuse_file_as_folder(request.out, f"--out {request.out}")
    transaction = Transaction(settings.project, settings.cache)
    restored = transaction.recover() if request.fix and not request.diff else []
    chooser = Chooser(settings, progress, request.piped)
    old, new = chooser.ends(request.old, request.new, request.old_python)
    named = request.paths or [Path(path) for path in settings.options.paths]
    with_checker = settings.options.checker if request.checker is None else request.checker
    assessor = Assessor(named or [settings.project], old, new, chooser.declared, with_checker)
    codebase = assessor.read()
    if not codebase.sources and not request.command:
        raise InputError("There are no Python files or notebooks there. Give a path that has some.")
    unfixed = fixing = Fixing(assessor.assess(codebase))
    if request.fix or request.diff:
        protection = Protection(settings.project, named)
        releases = ReleaseFiles(new.snapshots, settings, unfixed.snapshots)
        fixing = find_fixes(assessor, unfixed, not named, protection, releases)
    trial = CommandTrial(request.command, old, new) if request.command else None
    if trial:
        trial.run(fixing.contents)
    fixes = None
    if request.fix or request.diff:
        objection = trial.objection if trial and fixing.drafts else ""
        fixes = summary_of(fixing, dependencies(chooser.declared), not request.diff, objection)
    result = assemble(old, new, unfixed, fixing, fixes, trial)
    if fixes and fixes.written:
        transaction.write(draft.change for draft in fixing.drafts.values())
    if restored:
        note = (
            f"A killed `--fix` had changed {count(len(restored), 'file')}. That was undone first."
        )
        result = result.model_copy(update={"notes": (note, *result.notes)})
    if request.out:
        whole = describe_upgrade(result.model_copy(update={"details": True}))
        save_report(result, whole, request.out, "upgrade")
    return result
