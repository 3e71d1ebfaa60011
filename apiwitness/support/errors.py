"""The failures that a user is told about. Each message names the cause and the next step."""

import difflib

from .redaction import redact


class ApiwitnessError(Exception):
    """Any failure that has a message for the user."""

    def __init__(self, message: str = "") -> None:
        super().__init__(redact(message))


class InputError(ApiwitnessError):
    """Bad usage, configuration or input."""


class CouldNotFindOut(ApiwitnessError):
    """The question was fine, but the evidence is out of reach."""


def did_you_mean(given: str, known: list[str] | tuple[str, ...]) -> str:
    """A sentence to append to an error, or nothing if no known word is close."""
    by_lower = {word.lower(): word for word in known}
    close = difflib.get_close_matches(given.lower(), by_lower, n=1)
    return f" Did you mean '{by_lower[close[0]]}'?" if close else ""
