"""Have a child process build what is missing, so that the caller's own stays light."""

from __future__ import annotations

import sys

from ..support.errors import CouldNotFindOut

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypedDict

    Order = dict[str, Any]
    """One thing to make: its `kind`, the `file` that it goes to, and what it is made from."""
    Build = Callable[[list[Order]], None]

    class IndexRequest(TypedDict):
        """What a look-up asks of the child process."""

        folder: str
        config: str | None
        store: str
        cache: str
        offline: bool
        orders: list[Order]


def build_in_child(request: IndexRequest) -> None:
    """Carry out the request's orders, or raise with the reason why they could not be."""
    import json
    import subprocess

    # Imported, since `-m` would run it out of reach of `shadowing`.
    program = "from apiwitness.lookup.indexing.__main__ import main; raise SystemExit(main())"
    done = subprocess.run(
        [sys.executable, "-P", "-c", program],
        input=json.dumps(request),
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise CouldNotFindOut(
            done.stdout.strip()
            or "The look-up index could not be built. "
            "Set APIWITNESS_CACHE to a folder that can be written."
        )
