"""The causes of the errors in a log."""

from typing import Literal

from reconcile.symbols import Frozen

from ...environments.specs.models import Side
from ..models import Standing

BreakKind = Literal[
    "name", "keyword", "positional", "argument", "abstract", "override", "callback", "read-only"
]
"""A release lacks a name or a keyword, takes fewer positional arguments, requires an argument or
a method, makes a call that an override or a callback does not take, or refuses an assignment."""


class Dependent(Frozen):
    """The installed package that holds the failing line."""

    name: str
    version: str | None = None
    copes: str | None = None
    """A later release of it that was seen not to have the fault."""
    evidence: str | None = None


class OwnLine(Frozen):
    """The innermost frame of a traceback that is in the user's own code."""

    place: str
    """`file:line`, from the project's folder if the file is there."""
    source: str = ""


class Cause(Frozen):
    """A change in one package that explains an error."""

    package: str
    kind: BreakKind
    path: str
    parameter: str | None = None
    installed: str | None = None
    """The release that the environment has, if that is known."""
    last_good: str | None = None
    first_bad: str | None = None
    arrives_in: str | None = None
    """Set in place of those two, if only later releases have what is missing."""
    unseen: tuple[str, ...] = ()
    """The releases at the boundary that could not be told good or bad."""
    deprecated_in: str | None = None
    replacement: str | None = None
    evidence: str | None = None
    pin: str
    """The releases with which this error goes away."""
    dependent: Dependent | None = None
    error: str
    places: tuple[str, ...] = ()
    own_lines: tuple[OwnLine, ...] = ()
    times: int = 1
    followed_by: str | None = None
    """The error that was raised while this one was handled, and that ended the run."""
    assumed: tuple[str, ...] = ()


class Unexplained(Frozen):
    """An error for which no change of API was found."""

    error: str
    places: tuple[str, ...] = ()
    own_lines: tuple[OwnLine, ...] = ()
    times: int = 1
    reason: str
    checked: bool = True
    """False if what would settle it could not be seen."""
    command: str
    """The `bisect` command that looks for a change of behaviour. Empty if nothing says what
    to install, or what to run."""


class Explanation(Frozen):
    """Which releases of which packages caused the errors in a log."""

    causes: tuple[Cause, ...] = ()
    unexplained: tuple[Unexplained, ...] = ()
    pins: tuple[str, ...] = ()
    environment: Side | None = None
    notes: tuple[str, ...] = ()

    @property
    def standing(self) -> Standing:
        """Fine once a cause is found."""
        return "fine" if self.causes else "unknown"
