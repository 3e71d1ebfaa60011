"""Record what went wrong: an exception as plain data, and the step that crashed or hung."""

from __future__ import annotations

import os
import traceback
from typing import Any

LONGEST_MESSAGE = 2000


def describe_failure(error: BaseException) -> dict[str, Any]:
    """Give the error's type and text, the module it missed, and the module that raised it."""
    try:
        message = str(error)[:LONGEST_MESSAGE]
    except Exception:
        message = ""
    if isinstance(error, SystemExit):
        message = f"it called sys.exit({message})"
    elif isinstance(error, MemoryError):
        message = "it ran past the memory limit"
    return {
        "type": type(error).__name__,
        "message": message,
        "missing": _missing_module(error),
        "raised_in": _raising_module(error),
    }


def _missing_module(error: BaseException | None) -> str | None:
    for _ in range(10):  # packages re-raise with a friendlier message
        if error is None:
            break
        if isinstance(error, ModuleNotFoundError) and isinstance(error.name, str):
            return error.name
        error = error.__cause__ or error.__context__
    return None


def _raising_module(error: BaseException) -> str | None:
    names = [
        str(frame.f_globals.get("__name__"))
        for frame, _ in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_name == "<module>"
    ]
    return names[-1] if names else None


class Journal:
    """The file in which each step is named before it is taken."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._process = os.getpid()

    def note(self, action: str, subject: str) -> None:
        """Record the step that is about to be taken."""
        self.leave_if_forked()
        # Opened anew each time, since imported code may close descriptors that it does not own.
        with open(self._path, "a", encoding="utf-8") as stream:
            stream.write(f"{action} {subject}\n")

    def leave_if_forked(self) -> None:
        """End a copy of this process that imported code made and let run on."""
        if os.getpid() != self._process:
            os._exit(0)
