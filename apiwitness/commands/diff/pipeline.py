"""The steps of `diff`."""

from functools import partial

from packaging.version import Version

from reconcile.snapshot import Snapshot

from ...environments.releases import LATELY_LISTED
from ...findings.accepted import apply_accepted
from ...manifests.config.settings import Settings
from ...repair import Advice, advise_from, advised_change, change_with
from ...snapshots.histories import Histories
from ...snapshots.loader import SnapshotLoader
from ...snapshots.route import Snapshots
from ...snapshots.sandbox import sandbox_notes
from ...snapshots.store.derived import comparison_of
from ...support.errors import CouldNotFindOut, InputError
from ...support.progress import Progress
from .models import ComparedRelease, Diff
from .sides import are_releases, load_sides


def diff(old: str, new: str, settings: Settings, progress: Progress | None = None) -> Diff:
    """Compare two of: `name==version`, a wheel, a project folder and a snapshot file."""
    progress = progress or Progress()
    (before, after), notes = load_sides([old, new], settings, progress)
    _refuse_incomparable({old: before, new: after})
    package = settings.package(after.record.name)
    comparison = comparison_of(
        before, after, package.event_bases or after.record.event_bases, settings.cache
    )
    changes, stale = apply_accepted(
        comparison, package.accepted, before.record.version, after.record.version
    )
    if are_releases([old, new]) and _is_upgrade(before, after):
        loader = SnapshotLoader(Snapshots(settings, progress, LATELY_LISTED), settings)
        histories = Histories(loader, installs=False)
        changes = [change_with(c, partial(_ask, histories, before, after)) for c in changes]
    elif not _is_upgrade(after, before):  # going back, nothing was removed or replaced
        changes = [advised_change(change, [before.api, after.api]) for change in changes]
    return Diff(
        old=_side(before),
        new=_side(after),
        changes=tuple(changes),
        not_checked=comparison.not_checked,
        stale=tuple(stale),
        notes=(*notes, *sandbox_notes([before.record, after.record])),
    )


def _is_upgrade(before: Snapshot, after: Snapshot) -> bool:
    old, new = before.record, after.record
    return old.name == new.name and Version(old.version) < Version(new.version)


def _ask(
    histories: Histories, before: Snapshot, after: Snapshot, path: str, keyword: str | None
) -> Advice:
    """Releases in between add to the evidence if they are stored, and none is installed for it."""
    return advise_from(histories, path, after, [before], keyword)


def _refuse_incomparable(sides: dict[str, Snapshot]) -> None:
    for text, side in sides.items():
        if not side.record.has_api:
            raise CouldNotFindOut(
                f"{text} does not import, so nothing of it can be compared: {side.record.error}"
            )
    names = {side.record.name for side in sides.values()}
    if len(names) > 1 and not set.intersection(*(set(s.api.package.roots) for s in sides.values())):
        raise InputError(
            f"{' and '.join(sides)} are different packages, with no module in common. "
            "Give two releases of one."
        )


def _side(snapshot: Snapshot) -> ComparedRelease:
    record = snapshot.record
    return ComparedRelease(
        name=record.name,
        version=record.version,
        digest=record.digest,
        state=record.state,
        error=record.error,
    )
