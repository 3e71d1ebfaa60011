"""`explain`'s way to a package's history."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from packaging.version import Version

from reconcile.api import Presence
from reconcile.snapshot import Snapshot

from ..manifests.config.settings import Settings
from ..snapshots.histories import Histories
from ..snapshots.loader import SnapshotLoader
from ..snapshots.route import Snapshots
from .advising import advise_from
from .models import Advice


class Border(NamedTuple):
    """A boundary, with its snapshots."""

    having: Snapshot
    lacking: Snapshot
    unseen: tuple[str, ...]
    is_exact: bool


class Historian:
    """Looks into packages' other releases."""

    def __init__(self, snapshots: Snapshots, settings: Settings) -> None:
        self._histories = Histories(SnapshotLoader(snapshots, settings))

    def border(
        self,
        trial: Callable[[Snapshot], Presence],
        target: Snapshot,
        known: Iterable[Snapshot],
        forwards: bool,
        guesses: Sequence[Version],
    ) -> Border | None:
        """Where something that the target lacks went or, `forwards`, where it arrives."""
        history, answers = self._histories.of(target, known), {"present": True, "absent": False}
        found = history.find(
            lambda api: answers.get(trial(Snapshot(target.record, api))),
            Version(target.record.version),
            forwards=forwards,
            guesses=guesses,
        )
        if (
            found
            and (good := history.snapshot(found.good))
            and (bad := history.snapshot(found.bad))
        ):
            return Border(good, bad, tuple(map(str, found.skipped)), found.is_exact)
        return None

    def advise(
        self, path: str, target: Snapshot, known: Iterable[Snapshot], parameter: str | None
    ) -> Advice:
        """What to write on the target for a name or keyword that it lacks or deprecates."""
        return advise_from(self._histories, path, target, known, parameter)
