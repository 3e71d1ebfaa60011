"""Describe an exception as plain data."""

from __future__ import annotations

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
