"""Report the deprecation warnings that the project's own lines meet.

Each process appends to a file of its own: one Python literal for each warning and test. That goes
for the processes that tests start, too.
"""

from __future__ import annotations

import os
import sys

from .. import journal
from .blame import OWN, Project, Stack, module_of
from .filters import Listener, listen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

globals()["__builtins__"] = dict(sys.modules["builtins"].__dict__)  # tests patch them

VARIABLE = "APIWITNESS_WARNINGS"
MOST_PLACES, MOST_AT_A_PLACE, MOST_TESTS, LONGEST_TEXT = 2000, 8, 20, 600
CATEGORIES = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
REMOVAL = ("be removed", "for removal", "be dropped", "no longer be supported", "stop working")
WHEN = (
    "version",
    "release",
    "future",
    "major",
    *(f" in {v}{n}" for v in ("", "v") for n in range(10)),
)
MACHINERY = ("warnings", "_py_warnings", "contextlib")


def is_deprecation(category: type, text: str) -> bool:
    """By its category, or by words that plainly announce a removal."""
    names = " ".join(base.__name__ for base in category.__mro__).lower()
    text = text.lower()
    if issubclass(category, CATEGORIES) or "deprecat" in names or "removedin" in names:
        return True
    is_removal = any(words in text for words in REMOVAL) and any(when in text for when in WHEN)
    return (is_removal or "deprecated" in text) and not issubclass(category, ResourceWarning)


class Log:
    """The warnings of this process."""

    def __init__(self, folder: str) -> None:
        self._file = os.path.join(folder, f"{os.getpid()}-{os.urandom(4).hex()}.warnings")
        with open(os.path.join(folder, "installed"), encoding="utf-8") as stream:
            self.project = Project(os.environ["APIWITNESS_COPY"], stream.read().split("\n"))
        self._places: dict[object, dict[str, tuple[dict[str, object] | None, set[str]]]] = {}

    def add(self, category: type, text: str, module: str, frame: Any, own: Any) -> None:
        """The stack is looked at once for each line and text, so a hot loop costs little."""
        place = own.f_code.co_filename, own.f_lineno, category.__name__, module
        if place not in self._places and len(self._places) >= MOST_PLACES:
            return
        known = self._places.setdefault(place, {})
        if text not in known and len(known) < MOST_AT_A_PLACE:
            is_wanted = is_deprecation(category, text)
            blamed = is_wanted and Stack(self.project, own, frame, text).blame(category, module)
            known[text] = None, set()
            if blamed:
                fields = {"file": self.project.path(place[0]), "line": place[1], "text": text}
                named = {"category": place[2], "source": blamed[0], "path": blamed[1]}
                known[text] = {**fields, **named}, set()
        event, tests = known.get(text, (None, set()))
        if event and (test := journal.running_test) not in tests and len(tests) < MOST_TESTS:
            tests.add(test)
            line = {**event, "test": test, "is_error": _is_error(category, text, module)}
            journal.append(self._file, ascii(line).encode() + b"\n")


class Block(Listener):
    """Listens outside any `catch_warnings`, or within one."""

    def __init__(self, log: Log, expected: tuple[type, ...] = (), hushed_at: object = None) -> None:
        """A package that opens a block while the project's line `hushed_at` runs deals with what
        that line raises."""
        self._log = log
        self._expected = expected
        self._hushed_at = hushed_at

    def hear(self, category: type, text: str, module: str, frame: Any) -> None:
        own = self._log.project.own_frame(frame)
        if own and not issubclass(category, self._expected) and _line_of(own) != self._hushed_at:
            self._log.add(category, "".join(text[:LONGEST_TEXT]), module, frame, own)

    def copied(self, frame: Any) -> Listener:
        """A test that records warnings expects them. Its runner records them all, and does not."""
        block = None
        while frame is not None and module_of(frame) in MACHINERY:
            if frame.f_code.co_name == "__enter__" and block is None:
                block = frame.f_locals.get("self")
            frame = frame.f_back
        if frame is None or (block is None and frame.f_code.co_name != "__enter__"):
            return self
        project, opener = self._log.project, module_of(frame)
        own, is_asked = project.own_frame(frame), opener == "_pytest.recwarn"
        if opener.startswith("_pytest.") and not is_asked:
            return self
        # A block that is no `catch_warnings` is a test helper's own way to record them.
        if getattr(block, "_record", True) and (own or is_asked):
            return Block(self._log, (*self._expected, *_expected_by(frame)), self._hushed_at)
        is_foreign = own and project.home(frame.f_code.co_filename) not in (OWN, "")
        return Block(self._log, self._expected, _line_of(own)) if is_foreign else self


def _line_of(frame: Any) -> tuple[str, int]:
    return frame.f_code.co_filename, frame.f_lineno


def _expected_by(frame: Any) -> tuple[type, ...]:
    """The categories that `pytest.warns` or `assertWarns` was given. Others may expect any."""
    name = {"_pytest.recwarn": "expected_warning", "unittest.case": "expected"}.get(
        module_of(frame)
    )
    expected = getattr(frame.f_locals.get("self"), name, Warning) if name else Warning
    return expected if isinstance(expected, tuple) else (expected or Warning,)


def _is_error(category: type, text: str, module: str) -> bool:
    """Whether the filters make an exception of it, which a test may then expect."""

    def fits(pattern: Any, said: str) -> bool:
        return pattern is None or (pattern == said if type(pattern) is str else pattern.match(said))

    for action, message, kind, modules, _ in sys.modules["warnings"].filters:
        if issubclass(category, kind) and fits(message, text) and fits(modules, module):
            return bool(action == "error")
    return False


def start(warnings: Any) -> None:
    """Listen to the `warnings` module, which has just been imported."""
    try:
        block = Block(Log(os.environ[VARIABLE]))
    except (OSError, KeyError):  # a test has changed the variables of this process
        return
    listen(warnings, block)
    journal.listeners.append(lambda test: listen(warnings, block))
