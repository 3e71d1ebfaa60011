"""Carry out the orders on standard input. A failure's message goes to standard output."""

from __future__ import annotations

import gc
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ...manifests.config.settings import load_settings
from ...support.errors import ApiwitnessError
from ...support.progress import Progress
from .workshop import Workshop

if TYPE_CHECKING:
    from ..builder import IndexRequest


def main() -> int:
    """Carry out the request on standard input, and return the exit code."""
    gc.set_threshold(100_000)
    request: IndexRequest = json.load(sys.stdin)
    try:
        settings = load_settings(
            Path(request["config"]) if request["config"] else None,
            Path(request["folder"]),
            cache=Path(request["cache"]),
            store=request["store"],
            offline=request["offline"],
        )
        Workshop(settings, Progress()).carry_out(request["orders"])
    except ApiwitnessError as error:
        print(error)
        return 1
    return 0
