"""Read what an environment holds, from whatever the user has of it."""

from .content import plain_text
from .logs import bare_lines, python_shown, read_log
from .models import LOG, EnvironmentSpec
from .reading import (
    LARGEST_SPEC,
    STANDARD_INPUT,
    interpreter_for,
    read_as_written,
    read_spec,
    refuse_two_pipes,
    resolver_for,
)
from .revisions import last_commit_time
from .summary import Side, about, side_notes, truly_requested

__all__ = [
    "LARGEST_SPEC",
    "LOG",
    "STANDARD_INPUT",
    "EnvironmentSpec",
    "Side",
    "about",
    "bare_lines",
    "interpreter_for",
    "last_commit_time",
    "plain_text",
    "python_shown",
    "read_as_written",
    "read_log",
    "read_spec",
    "refuse_two_pipes",
    "resolver_for",
    "side_notes",
    "truly_requested",
]
