"""What is learnt of a name or keyword that is gone or deprecated."""

from collections.abc import Callable
from dataclasses import dataclass

from reconcile.api import Presence
from reconcile.snapshot import Snapshot
from reconcile.symbols import Frozen

from ..analysis.models import Replacement

Trial = Callable[[Snapshot], Presence]
"""Whether a release has what is looked for."""


class Advice(Frozen):
    """What to write instead of one name or keyword, and when it went."""

    replacement: Replacement | None = None
    instead: str | None = None
    """The whole path that was asked about, with the replacement put in; or the new keyword."""
    evidence: str | None = None
    """The replacement's evidence or, without one, what the package says of the change."""
    last_good: str | None = None
    """The last release that was seen to have it."""
    first_bad: str | None = None
    """The first release after that one that was seen to lack it."""
    deprecated_in: str | None = None
    """Set only if the release before it was seen too, and does not deprecate it."""
    removed_in: str | None = None
    """`first_bad`, if no release lies between the two."""

    @property
    def dates(self) -> str:
        """A sentence on when it was deprecated and removed; empty if neither is known."""
        events = [f"deprecated in {self.deprecated_in}"] if self.deprecated_in else []
        if self.removed_in:
            events.append(f"removed in {self.removed_in}")
        elif self.first_bad:
            events.append(f"removed between {self.last_good} and {self.first_bad}")
        return f"It was {' and '.join(events)}." if events else ""


@dataclass(frozen=True)
class Border:
    """Two releases, of which one has something and the other lacks it."""

    having: Snapshot
    lacking: Snapshot
    """It is the later one, unless the thing has yet to arrive."""
    unseen: tuple[str, ...] = ()
    """The releases between them, which could not be seen or were past the budget."""
    is_exact: bool = False
    """No release lies between them."""
