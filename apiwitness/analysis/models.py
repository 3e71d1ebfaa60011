"""What reading a project finds, as `--format json` prints it."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from reconcile.changes.models import Severity
from reconcile.symbols import Frozen

from .hints import Hint

Reality = Literal["yes", "partly", "older", "newer", "never", "unknown"]
Grounds = Literal["direct", "inferred", "name", "checker", "run"]
"""Why we hold that the code means what a finding is about: it is spelled from an import or built on
the spot, it was inferred, the name alone suggests it, a type checker says so, or it was run."""
Extent = tuple[int, int, int, int]
"""First line and column, then last line and column, as `ast` counts them."""
REASONS = (
    "it has a finding",
    "its signature changed",
    "a default changed",
    "its source changed",
    "",
    "only type checkers read it",
)
"""What is known of a use that did not run, from the likeliest to break to the least."""


class Replacement(Frozen):
    """What to write instead of a name or keyword that is gone, and why we hold that."""

    old: str
    """The dotted path that is gone, which may be a module or class above the one that is used.
    For a keyword, the path of what takes it."""
    new: str
    """A dotted path, as `builtins.float` is for a built-in, or a keyword's name."""
    module: str = ""
    """The part of `new` that is a module, which is what has to be imported."""
    parameter: str | None = None
    """The keyword that is gone, if this is about one."""
    others: tuple[str, ...] = ()
    """Other paths that the same evidence gives, each as good as `new`."""
    evidence: str
    """Where it comes from, in a sentence or two, with the package's own words if it has some."""
    drop_in: bool = False
    """Writing `new` keeps what the code did, so it takes no judgement."""
    requires: str | None = None
    """The distribution that has `new`, if that is another one."""
    since: str | None = None
    """The earliest release that was seen to have `new`, of those up to the target."""
    deprecated_in: str | None = None
    removed_in: str | None = None


class Suggestion(Frozen):
    """Text for a stretch of a finding's file. Lines and characters are counted from 1."""

    start: tuple[int, int]
    end: tuple[int, int]
    text: str


class Finding(Frozen):
    """One problem, at one place, on some releases."""

    kind: str
    severity: Severity
    path: str
    parameter: str | None = None
    file: str | None = None
    line: int | None = None
    cell: int | None = None
    source: str | None = None
    """The text of that line."""
    releases: tuple[str, ...]
    """Those that it holds on."""
    message: str
    hint: str = ""
    grounds: Grounds = "direct"
    replacement: str | None = None
    """What to write instead: a dotted path, or a keyword's name. None without evidence."""
    evidence: str | None = None
    """Where the replacement comes from. Without one, what the package says of the change."""
    deprecated_in: str | None = None
    removed_in: str | None = None
    """Each is set only if the release before it was seen too."""
    accepted: str | None = None
    """The configuration's reason for accepting it. Its severity is then `safe`."""
    before: str | None = None
    after: str | None = None
    """What happened at this line on each side, if the project was seen to run there."""
    tests: tuple[str, ...] = ()
    """The tests that showed it."""
    culprit: str | None = None
    """The package that an experiment found at fault. In a range, it may be a dependency of the
    package under test."""
    last_good: str | None = None
    first_bad: str | None = None
    """The culprit's nearest releases with which the tests were seen to pass, and to fail."""
    hints: tuple[Hint, ...] = Field(default=(), exclude=True)
    """What `hint` puts into words."""
    repair: Replacement | None = Field(default=None, exclude=True)
    """All that is known of the replacement."""
    suggestions: tuple[Suggestion, ...] = Field(default=(), exclude=True)
    """The edits that repair it, if they were looked for."""
    extents: tuple[Extent, ...] = Field(default=(), exclude=True)
    """Where each such use on the line is written."""
    positional: int = Field(default=0, exclude=True)
    """How many of the callee's parameters are given by position, if that is the trouble."""


class Uses(Frozen):
    """How much of the user's code was checked."""

    files: int
    checked: int
    unresolved: int
    """The uses, and the values from the package, that could not be followed."""
    doubts: int = 0
    """The places with a risky finding other than a deprecation."""
    ran: int = 0
    """Of those that were checked, the ones that were seen to run, on any side."""
    ran_by: Literal["tests", "importing"] | None = None
    """None if nothing of the project was recorded."""

    @classmethod
    def total(cls, parts: Iterable["Uses"]) -> "Uses":
        """Those of several packages."""
        parts = list(parts)
        keys = "checked", "unresolved", "doubts", "ran"
        return cls(
            files=max((part.files for part in parts), default=0),
            ran_by=max(filter(None, (part.ran_by for part in parts)), default=None),
            **{key: sum(getattr(part, key) for part in parts) for key in keys},
        )


class UnfollowedUse(Frozen):
    """A place where a use or a value could not be followed."""

    file: str
    line: int
    cell: int | None = None
    source: str
    reason: str


class UnrunUse(UnfollowedUse):
    """A use that was checked, and not seen to run. Its `reason` is one of `REASONS`."""

    package: str
    role: Literal["shipped", "test", "other"]

    def rank(self) -> tuple[object, ...]:
        """For sorting, with the likeliest to break first."""
        strength = REASONS.index(self.reason)
        return strength, ("shipped", "test", "other").index(self.role), self.file, self.line


class Unreadable(Frozen):
    """A file of the user's that could not be read."""

    file: str
    reason: str


class Skipped(Frozen):
    """A file or folder that was passed over, or a document with example lines that were."""

    file: str
    reason: str


class Citation(Frozen):
    """A name that a document cites."""

    written: str
    path: str | None
    real: Reality
    releases: tuple[str, ...]
    instead: tuple[str, ...]
    file: str | None
    line: int | None
