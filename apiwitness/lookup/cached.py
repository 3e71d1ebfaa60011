"""Small values in the cache, marshalled since importing json takes a fifth of a look-up."""

from __future__ import annotations

import marshal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def read_cached(path: str) -> dict[str, Any]:
    """A dictionary in the cache; an empty one if it is missing or damaged."""
    try:
        with open(path, "rb") as stream:
            data = marshal.loads(stream.read())
    except (OSError, ValueError, EOFError, TypeError):
        return {}
    return data if isinstance(data, dict) else {}


def write_cached(path: str, data: dict[str, Any]) -> None:
    """Keep a dictionary of plain values."""
    from pathlib import Path

    from ..support.files import write_atomically

    write_atomically(Path(path), marshal.dumps(data), durable=False)
