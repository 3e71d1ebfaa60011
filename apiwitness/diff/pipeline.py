"""The answer to `apiwitness diff`."""

from reconcile.changes.models import Change, NotChecked
from reconcile.snapshot import Snapshot
from reconcile.symbols import Frozen

from ..config.models import Accepted
from ..config.settings import Settings
from ..errors import CouldNotFindOut, InputError
from ..findings.accepted import apply_accepted
from ..progress import Progress
from ..store.derived import comparison_of
from .sides import load_sides


class Side(Frozen):
    name: str
    version: str
    digest: str
    state: str
    error: str | None


class Diff(Frozen):
    old: Side
    new: Side
    changes: tuple[Change, ...]
    not_checked: tuple[NotChecked, ...]
    stale: tuple[Accepted, ...]
    """Accepted breaks that match nothing."""

    @property
    def breaks(self) -> bool:
        return any(change.severity == "breaking" and not change.accepted for change in self.changes)


def diff(old: str, new: str, settings: Settings, progress: Progress | None = None) -> Diff:
    """Each side is `name==version`, a wheel, a project folder or a snapshot file."""
    before, after = load_sides([old, new], settings, progress or Progress())
    for text, side in ((old, before), (new, after)):
        if not side.record.has_api:
            raise CouldNotFindOut(
                f"{text} does not import, so nothing of it can be compared: {side.record.error}"
            )
    if before.record.name != after.record.name and not set(before.api.package.roots) & set(
        after.api.package.roots
    ):
        raise InputError(
            f"{old} and {new} are different packages, with no module in common. "
            "Give two releases of one."
        )
    package = settings.package(after.record.name)
    comparison = comparison_of(
        before, after, package.event_bases or after.record.event_bases, settings.cache
    )
    changes, stale = apply_accepted(
        comparison, package.accepted, before.record.version, after.record.version
    )
    return Diff(
        old=_side(before),
        new=_side(after),
        changes=tuple(changes),
        not_checked=comparison.not_checked,
        stale=tuple(stale),
    )


def _side(snapshot: Snapshot) -> Side:
    record = snapshot.record
    return Side(
        name=record.name,
        version=record.version,
        digest=record.digest,
        state=record.state,
        error=record.error,
    )
