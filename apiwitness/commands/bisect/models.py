"""The answer of `bisect`."""

from datetime import datetime

from reconcile.changes.models import Change
from reconcile.symbols import Frozen

from ...environments.specs import Side


class Culprit(Frozen):
    """A package whose release made the command fail."""

    name: str
    last_good: str
    first_bad: str
    skipped: tuple[str, ...]
    """Releases between the two that could not be tried; any of them may be the first bad."""
    symptom: str
    stopped_requiring: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()


class Bisection(Frozen):
    """The culprits, and the pins that make the command pass again."""

    requirement: str
    command: str | None
    culprits: tuple[Culprit, ...]
    pins: tuple[str, ...]
    """The command passed with these, and failed with any one of the culprits left unpinned."""
    trials: int
    resumed: int
    environments: tuple[Side, ...]
    good_as_of: datetime | None = None
    """The time of the good end, if the release's upload date had nothing that installs here."""
