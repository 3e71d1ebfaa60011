"""A running record of what is being tried, so that a crash or a hang can be attributed."""

from __future__ import annotations

import os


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
