"""Tell an import that failed from one that we stopped."""

import re

STOPPED = re.compile(r"it ran past the \w+ limit|it crashed the interpreter \(SIGKILL\)")


def was_cut_short(error: str | None) -> bool:
    """Whether a limit on time or memory ended an import, which then says nothing of the code."""
    return bool(error and STOPPED.search(error))
