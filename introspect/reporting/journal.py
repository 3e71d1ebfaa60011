"""The file to which one process appends what its tests do, one Python literal to a line.

| Event | Means |
| --- | --- |
| `opened`, `closed` | A session of pytest or unittest begins or ends |
| `collected`, `started`, `finished` | A test is to run, begins, or has run |
| `failed`, `skipped` | So did a test, a subtest, or a group such as a module |
| `raised` | The exception behind a `failed` |
| `uncaught` | The exception that ended a process |

Tests patch `open`, `json` and `time`, fork, and close descriptors. So this uses none of those, and
opens the file anew for each line.
"""

from __future__ import annotations

import os
import sys
from io import FileIO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

VARIABLE = "APIWITNESS_RESULTS"
TEST_VARIABLE = "APIWITNESS_TEST"
LONGEST_TEXT = 2000
MOST_FRAMES = 100
MOST_CAUSES = 5
MOST_EXCEPTIONS = 500

_environment = os.environ
_folder = _environment.get(VARIABLE, "")
_file = os.path.join(_folder, f"{os.getpid()}-{os.urandom(4).hex()}.events")
_exceptions = 0
had_session = False
running_test = _environment.get(TEST_VARIABLE, "")
"""A child process belongs to the test that started it."""
listeners: list[Callable[[str], None]] = []
"""Each is told of a test that starts, and of the end of a session by an empty name."""


def mark_started() -> None:
    """Show that the command started this environment's Python."""
    append(os.path.join(_folder, "started"), b"")


def write(event: str, test: str = "", subtest: str = "", **fields: object) -> None:
    """Append one event."""
    global running_test
    line = {"event": event, "test": _plain(test), "subtest": _plain(subtest), **fields}
    append(_file, ascii(line).encode() + b"\n")
    if event == "finished":
        running_test = ""
    elif event in ("started", "closed"):
        running_test = _plain(test)
        _environment[TEST_VARIABLE] = running_test.replace("\0", "")
        for listener in listeners:
            listener(running_test)


def write_raised(test: str, subtest: str, error: BaseException, traceback: Any = None) -> None:
    """Append the exception of a failure, unless there have been too many."""
    global _exceptions
    _exceptions += 1
    if _exceptions <= MOST_EXCEPTIONS:
        write("raised", test, subtest, **describe(error, traceback))


def open_session(root: str = "", paths: Any = ()) -> None:
    """Tests are about to be collected or run. pytest's ids start from the folder `root`."""
    global had_session
    had_session = True
    program = _plain(sys.argv[0]) if sys.argv else ""
    write("opened", root=root, program=program, paths=[_plain(str(path)) for path in paths[:10]])


def is_wanted() -> bool:
    """False inside a test, whose own sessions may be meant to fail."""
    return VARIABLE in _environment


def hide() -> None:
    """Keep the tests, and the processes that they start, from reporting."""
    _environment.pop(VARIABLE, None)


def close_session() -> None:
    """The session has ended in good order, and another may follow."""
    write("closed")
    _environment[VARIABLE] = _folder


def describe(error: Any, traceback: Any = None) -> dict[str, object]:
    """An exception's type, message and frames. A group is described by its first member."""
    frames = _frames(traceback or error.__traceback__)
    while any(base.__name__ == "BaseExceptionGroup" for base in type(error).__mro__):
        error = error.exceptions[0]
        frames += _frames(error.__traceback__)
    if isinstance(error, SyntaxError) and error.filename and isinstance(error.lineno, int):
        frames.append((_plain(error.filename), error.lineno, ""))
    # What it was raised from went further in, and shows which call and which package failed.
    cause, depth = error.__cause__, 0
    while cause is not None and depth < MOST_CAUSES:
        frames += _frames(cause.__traceback__)
        cause, depth = cause.__cause__, depth + 1
    if len(frames) > MOST_FRAMES:
        del frames[MOST_FRAMES // 2 : -MOST_FRAMES // 2]
    kind = type(error)
    module = "" if kind.__module__ in ("builtins", "__main__") else f"{kind.__module__}."
    return {"exception": module + kind.__qualname__, "message": _plain(error), "frames": frames}


def _frames(traceback: Any) -> list[tuple[str, int, str]]:
    frames = []
    while traceback is not None:
        code = traceback.tb_frame.f_code
        frames.append((_plain(code.co_filename), traceback.tb_lineno or 0, _plain(code.co_name)))
        traceback = traceback.tb_next
    return frames


def _plain(value: object) -> str:
    try:
        return "".join(str(value)[:LONGEST_TEXT])  # a subclass of str may have its own repr
    except Exception:
        return "<unprintable>"


def append(path: str, content: bytes, opener: type[FileIO] = FileIO) -> None:
    """Add to a file, if that can be done."""
    try:
        with opener(path, "a") as stream:
            stream.write(content)
    except OSError:  # the test must go on; the runner notices one that has no result
        return
