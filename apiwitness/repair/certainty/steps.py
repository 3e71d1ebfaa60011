"""The way from an old name to its replacement, as claims that the package's code can settle."""

from typing import NamedTuple

from pydantic import ConfigDict, Field, SkipValidation

from reconcile.api import Api

from ...analysis.models import Replacement


class Doubt(Exception):
    """An edit is not certain. The message completes "Not rewritten, since …"."""


class Step(NamedTuple):
    """One renaming or move. A name that was replaced twice takes two."""

    old: str
    new: str
    """For a keyword, both are the path of what takes it."""
    before: Api
    """The last release that was seen to have the old name."""
    after: Api
    """The release in which to read the new one: that same release, if it has both."""
    keywords: tuple[str, str] | None = None
    is_same_object: bool = False
    is_said: bool = False
    """The package calls it renamed, moved or an alias, which counts only where it has no code."""


class Repair(Replacement):
    """A replacement, with what has to hold for `--fix` to write it."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    steps: SkipValidation[tuple[Step, ...]] = Field(default=(), exclude=True)
    home: Api | None = Field(default=None, exclude=True)
    """The release that has the new name, which may be another package's."""
    doubt: str = Field(default="", exclude=True)
    """Why the snapshots alone rule an edit out."""
    is_tried: bool = Field(default=False, exclude=True)
    """Running will judge it, so it need not be certain."""
