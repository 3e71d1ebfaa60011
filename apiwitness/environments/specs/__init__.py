"""Read what an environment holds, from whatever the user has of it."""

from .changes import UncheckedChange, unchecked_changes
from .content import LARGEST_SPEC, plain_text
from .current import CurrentEnvironment, current_environment, declared_spec, project_python
from .logs import bare_lines, python_shown, read_log
from .models import LOG, EnvironmentSpec, LeftOut, Side, about, side_notes, truly_requested
from .reading import (
    STANDARD_INPUT,
    interpreter_for,
    last_commit_time,
    read_as_written,
    read_spec,
    refuse_two_pipes,
    resolver_for,
)

__all__ = [
    "LARGEST_SPEC",
    "LOG",
    "STANDARD_INPUT",
    "CurrentEnvironment",
    "EnvironmentSpec",
    "LeftOut",
    "Side",
    "UncheckedChange",
    "about",
    "bare_lines",
    "current_environment",
    "declared_spec",
    "interpreter_for",
    "last_commit_time",
    "plain_text",
    "project_python",
    "python_shown",
    "read_as_written",
    "read_log",
    "read_spec",
    "refuse_two_pipes",
    "resolver_for",
    "side_notes",
    "truly_requested",
    "unchecked_changes",
]
