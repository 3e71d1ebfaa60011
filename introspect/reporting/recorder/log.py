"""The file to which one process appends its events, and the test that they belong to.

A line that starts with `#` names the scope of the events after it: a test, or the path of a module
while it is being imported. A line that starts with `!` says what was not recorded. Any other line
is an event, in the form that `reconcile/behaviour/recording.py` reads.
"""

from __future__ import annotations

import os
import sys
from _json import encode_basestring_ascii as quoted
from _thread import get_ident

from .. import RECORDING, journal
from .owners import members

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

globals()["__builtins__"] = dict(sys.modules["builtins"].__dict__)  # tests patch them

# A process without tests counts as one.
MOST_BYTES_IN_TEST = 30 << 20
MOST_BYTES = 1 << 30
MOST_HELD = 500

folder = os.environ.get(RECORDING, "")


class Log:
    """Holds events back while a test runs. Any other process may be killed, and writes at once."""

    def __init__(self) -> None:
        self.test = journal.running_test
        self._imports: list[tuple[str, int, int, int]] = []
        self._random = 0
        self.forked()

    def forked(self) -> None:
        """Start a file of this process's own."""
        self._file = os.path.join(folder, f"{os.getpid()}-{os.urandom(4).hex()}.recording")
        self._held: list[tuple[str, str]] = []
        self._holds = False
        self._left = MOST_BYTES - MOST_BYTES_IN_TEST
        self._room = MOST_BYTES_IN_TEST

    def start_test(self, test: str) -> None:
        """What follows belongs to this test, or to none."""
        if (state := _random_state()) not in (self._random, 0):
            self.write(f'[null,"random","","",[],{state},null,0,[]]\n')
        self._random = state
        self.flush()
        self.test, self._holds = test, bool(test)
        self._left += self._room  # what the last test did not use
        self._room = max(0, min(self._left, MOST_BYTES_IN_TEST))
        self._left -= self._room
        self._imports.clear()

    def start_import(self, path: str, frame: Any) -> None:
        """What follows belongs to this module, for as long as its frame runs.

        Which test first imports a module depends on their order. A script is its test's own.
        """
        if not (self.test and frame.f_globals.get("__name__") == "__main__"):
            self._imports.append((path, get_ident(), id(frame), id(frame.f_code)))

    def _scope(self) -> str:
        imports = self._imports
        while imports:
            path, thread, identity, code = imports[-1]
            if thread != get_ident():
                return self.test or path
            frame: Any = sys._getframe()
            while frame is not None and (id(frame) != identity or id(frame.f_code) != code):
                frame = frame.f_back
            if frame is not None:
                return path
            imports.pop()
        return self.test

    def write(self, event: str) -> None:
        """Add an event, unless there have been too many."""
        if self._room < 0:
            return
        self._room -= len(event)
        self._held.append((self._scope() if self._imports else self.test, event))
        if self._room < 0:
            self.omit(self._scope())
        if not self._holds or len(self._held) > MOST_HELD:
            self.flush()

    def omit(self, what: str) -> None:
        """Note that a file, or the rest of a test, was not recorded."""
        journal.append(self._file, f"!{quoted(what)}\n".encode())

    def flush(self) -> None:
        """Write what is held."""
        held, self._held = self._held, []
        lines, last = [], None
        for scope, event in held:
            if scope != last:
                lines.append(f"#{quoted(scope)}\n")
                last = scope
            lines.append(event)
        if lines:
            journal.append(self._file, "".join(lines).encode())


def _random_state() -> int:
    """A digest of the state of `random`, or 0 until it has been used."""
    generator = members(sys.modules.get("random")).get("_inst")
    compiled = members(sys.modules.get("_random")).get("Random")
    if compiled is None or not issubclass(type(generator), compiled):
        return 0
    state = compiled.getstate(generator)
    return 0 if state[-1] == len(state) - 1 else hash(state)


log = Log()
