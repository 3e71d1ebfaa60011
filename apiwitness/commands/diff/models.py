"""The answer of `diff`."""

from reconcile.changes.models import Change, NotChecked
from reconcile.symbols import Frozen

from ...findings.models import Standing
from ...manifests.config.models import Accepted


class ComparedRelease(Frozen):
    """One of the two releases that were compared."""

    name: str
    version: str
    digest: str
    state: str
    error: str | None


class Diff(Frozen):
    """What changed between two releases."""

    old: ComparedRelease
    new: ComparedRelease
    changes: tuple[Change, ...]
    not_checked: tuple[NotChecked, ...]
    stale: tuple[Accepted, ...]
    """Accepted breaks that match nothing."""
    notes: tuple[str, ...] = ()

    @property
    def breaks(self) -> bool:
        """Whether a breaking change is left that the configuration does not accept."""
        return any(change.severity == "breaking" and not change.accepted for change in self.changes)

    @property
    def standing(self) -> Standing:
        """Wrong if there is a break that the configuration does not accept."""
        return "wrong" if self.breaks else "fine"
