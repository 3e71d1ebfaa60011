"""What is learnt of a name or keyword that is gone or deprecated."""

from reconcile.symbols import Frozen

from ..analysis.models import Replacement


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
