"""Results go to standard output; errors go to standard error."""

import enum
import os
import shutil
import sys
import textwrap
from typing import TYPE_CHECKING, NoReturn

from ..support.redaction import printable, redact

if TYPE_CHECKING:
    from ..commands.rendering import AnyResult

WIDEST = 160


class Exit(enum.IntEnum):
    """The exit codes."""

    FINE = 0
    WRONG = 1
    BAD_INPUT = 2
    UNKNOWN = 3
    INTERRUPTED = 130


def width() -> int:
    """How many columns text may take."""
    return max(40, min(shutil.get_terminal_size((80, 24)).columns, WIDEST))


def finish(result: "AnyResult", chosen: str) -> NoReturn:
    """Print the result, and exit with the code that it calls for."""
    from ..commands.rendering import render

    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    text = render(result, chosen, width(), colour)
    if sys.stdout.isatty():
        text, patch = text if colour else printable(text.replace("\r\n", "\n")), ""
    else:  # a patch has its files' own bytes, whatever the stream's encoding and line ends
        start = text.find("\ndiff --git ") + 1 or len(text)
        text, patch = text[:start], text[start:]
    sys.stdout.write(text)
    sys.stdout.flush()
    if patch:
        sys.stdout.buffer.write(patch.encode(errors="surrogateescape"))
        sys.stdout.buffer.flush()
    sys.exit(Exit[getattr(result, "standing", "fine").upper()])


def complain(message: str) -> None:
    """Print an error."""
    say(f"error: {message}")


def say(message: str) -> None:
    """Print a line that is no part of the result."""
    text = printable(redact(message))
    if sys.stderr.isatty():
        text = textwrap.fill(
            text, width(), subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
    print(text, file=sys.stderr)
