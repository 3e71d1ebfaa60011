"""Read what an environment holds, from whatever the user has of it."""

from .models import Listing
from .reading import (
    LARGEST_LISTING,
    STANDARD_INPUT,
    interpreter_for,
    read_as_written,
    read_listing,
    refuse_two_pipes,
    resolver_for,
)
from .revisions import last_commit_time
from .summary import Side, about, side_notes, truly_requested

__all__ = [
    "LARGEST_LISTING",
    "STANDARD_INPUT",
    "Listing",
    "Side",
    "about",
    "interpreter_for",
    "last_commit_time",
    "read_as_written",
    "read_listing",
    "refuse_two_pipes",
    "resolver_for",
    "side_notes",
    "truly_requested",
]
