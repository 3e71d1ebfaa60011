"""`apiwitness upgrade`: what breaks if all dependencies, and Python, move at once."""

from ...manifests.config.settings import Settings
from ...output.document import words_for
from ...output.formats import save_report
from ...support.files import refuse_file_as_folder
from ...support.progress import Progress
from ...support.transaction import Transaction
from ...support.words import count
from .choosing import Chooser
from .outcome import UpgradeRequest, try_upgrade
from .owed import Owed
from .report import UpgradeReport

__all__ = ["UpgradeRequest", "upgrade"]


def upgrade(request: UpgradeRequest, settings: Settings, progress: Progress) -> UpgradeReport:
    """Compare two whole environments against the project's code, and repair it if asked."""
    settings.need_own_store("upgrade")
    if request.out:
        refuse_file_as_folder(request.out, f"--out {request.out}")
    settings = settings.for_paths(request.paths)
    transaction = Transaction(settings.project, settings.cache)
    restored = transaction.recover() if (request.fix or request.apply) and not request.diff else []
    chooser = Chooser(settings, progress, request.piped, request.apply)
    if request.apply:
        from .applying import apply_upgrade  # slow to import

        result, changes = apply_upgrade(request, settings, chooser)
    else:
        old, new = chooser.sides(request.old, request.new, request.old_python)
        result, changes = try_upgrade(request, old, new)
    if changes:
        transaction.write(changes)
        if request.apply:
            Owed(settings).clear()
        else:
            Owed(settings).add(result, changes)
    if restored:
        note = (
            f"A killed `--fix` had changed {count(len(restored), 'file')}. That was undone first."
        )
        result = result.model_copy(update={"notes": (note, *result.notes)})
    if request.out:
        whole = words_for(result.model_copy(update={"details": True}), False)
        save_report(result, whole, request.out, "upgrade")
    return result
