"""Have a child process build what is missing, so that the caller's own stays light."""

from __future__ import annotations

import json
import sys

from ..errors import CouldNotFindOut

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .indexing.__main__ import IndexRequest


def build_in_child(request: IndexRequest) -> None:
    """Carry out the request's orders, or raise with the reason why they could not be."""
    import subprocess

    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    # Imported, since `-m` would run it out of reach of `shadowing`.
    program = "from apiwitness.lookup.indexing.__main__ import main; raise SystemExit(main())"
    done = subprocess.run(
        [sys.executable, "-P", "-c", program],
        input=json.dumps(request),
        stdout=subprocess.PIPE,
        stderr=None if on_terminal else subprocess.DEVNULL,
        text=True,
        check=False,
    )
    if done.returncode:
        raise CouldNotFindOut(
            done.stdout.strip()
            or "The look-up index could not be built. "
            "Set APIWITNESS_CACHE to a folder that can be written."
        )
