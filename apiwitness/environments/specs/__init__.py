"""Read what an environment holds, from whatever the user has of it."""

from .content import plain_text
from .logs import bare_lines, python_shown, read_log
from .models import LOG, Listing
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
    "LOG",
    "STANDARD_INPUT",
    "Listing",
    "Side",
    "about",
    "bare_lines",
    "interpreter_for",
    "last_commit_time",
    "plain_text",
    "python_shown",
    "read_as_written",
    "read_listing",
    "read_log",
    "refuse_two_pipes",
    "resolver_for",
    "side_notes",
    "truly_requested",
]
