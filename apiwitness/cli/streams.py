"""Standard output and error, made safe against a reader that leaves early, as `head` does."""

import errno
import io
import os
import sys
from typing import Any, TextIO, cast

from ..support.redaction import redact

# What a shell reports for a program that a closed pipe ended.
CLOSED_PIPE = 141
READER_GONE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


class ForgivingStreams:
    """In the block, a write to a closed pipe or a full disk is dropped, whoever makes it.

    So the work ends in good order. If part of the result was lost, the exit code then says so.
    """

    def __enter__(self) -> None:
        self._before = sys.stdout, sys.stderr
        sys.stdout, self._result = _forgiving(sys.stdout)
        sys.stderr = cast(TextIO, _Redacted(_forgiving(sys.stderr)[0]))

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            sys.stdout, sys.stderr = self._before
        failure = self._result.failure if self._result else None
        if failure and isinstance(error, SystemExit):
            if failure.errno in READER_GONE:
                sys.exit(CLOSED_PIPE)
            from ..support.transaction import writes
            from .output import Exit, complain

            message = f"The output could not be written: {failure.strerror}. Send it elsewhere."
            complain(f"{message} {writes.outcome}".rstrip())
            sys.exit(Exit.UNKNOWN)


class _Redacted:
    """Standard error, to which libraries also write their logs and usage errors."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(redact(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _Outlet(io.FileIO):
    failure: OSError | None = None

    def write(self, content: Any, /) -> int:
        if not self.failure:
            try:
                return super().write(content)
            except OSError as error:
                self.failure = error
        return len(content)


def _forgiving(stream: TextIO | None) -> tuple[TextIO, _Outlet | None]:
    """A character that the stream cannot show must not end the run either."""
    if stream is None:  # it was closed before we started
        return open(os.devnull, "w", encoding="utf-8"), None
    if not isinstance(stream, io.TextIOWrapper):
        return stream, None
    stream.reconfigure(errors="backslashreplace")
    if not isinstance(getattr(stream.buffer, "raw", stream.buffer), io.FileIO) or stream.isatty():
        return stream, None
    outlet = _Outlet(stream.fileno(), "w", closefd=False)
    # Windows gives a file or a pipe the local code page, which lacks much of what we print.
    is_local = sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ
    encoding = "utf-8" if is_local else stream.encoding
    buffered = io.BufferedWriter(outlet)
    return io.TextIOWrapper(buffered, encoding, stream.errors, line_buffering=True), outlet
