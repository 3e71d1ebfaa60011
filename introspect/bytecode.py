"""Compile each source file once, however many environments hold it.

The cache is keyed by the source's hash. A boxed process only reads it: on a miss it sends the
source to a compiler process outside the box, so one release cannot plant code for another.
"""

from __future__ import annotations

import _imp
import contextlib
import hashlib
import marshal
import os
import struct
import sys
import threading
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER
from typing import IO, Any

LENGTH = struct.Struct("!I")
LARGEST_SOURCE = 64 << 20


def use_cache(folder: str, send_to: int, receive_from: int) -> None:
    requests, replies = open(send_to, "wb"), open(receive_from, "rb")  # noqa: SIM115
    lock, process = threading.Lock(), os.getpid()
    compile_locally = SourceFileLoader.source_to_code

    def fetch(source: bytes) -> bytes:
        try:
            with open(_entry(folder, source), "rb") as stream:
                return stream.read()
        except OSError:
            if os.getpid() != process:
                return b""
        with lock:
            _send(requests, source)
            return _receive(replies) or b""

    def source_to_code(loader: Any, source: Any, path: Any, *rest: Any, **options: Any) -> Any:
        if type(source) is bytes and type(path) is str and len(source) < LARGEST_SOURCE:
            with contextlib.suppress(OSError, ValueError, EOFError, TypeError):
                code = marshal.loads(fetch(source))
                _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
                return code
        return compile_locally(loader, source, path, *rest, **options)

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[assignment,method-assign]


def serve(folder: str) -> None:
    """Answer each source on standard input with its bytecode, or with nothing if it has none."""
    while (source := _receive(sys.stdin.buffer)) is not None:
        try:
            compiled = marshal.dumps(compile(source, "<cached>", "exec", dont_inherit=True))
        except Exception:  # the boxed process compiles it again and gets the real error
            compiled = b""
        _send(sys.stdout.buffer, compiled)
        if compiled:
            _keep(_entry(folder, source), compiled)


def _entry(folder: str, source: bytes) -> str:
    digest = hashlib.sha256(MAGIC_NUMBER + sys.version.encode() + source).hexdigest()
    return os.path.join(folder, digest)


def _keep(path: str, compiled: bytes) -> None:
    partial = f"{path}.{os.getpid()}"
    try:
        with open(partial, "wb") as stream:
            stream.write(compiled)
        os.replace(partial, path)
    except OSError:
        with contextlib.suppress(OSError):
            os.unlink(partial)


def _send(stream: IO[bytes], message: bytes) -> None:
    stream.write(LENGTH.pack(len(message)) + message)
    stream.flush()


def _receive(stream: IO[bytes]) -> bytes | None:
    header = stream.read(LENGTH.size)
    if len(header) < LENGTH.size or (size := LENGTH.unpack(header)[0]) > 4 * LARGEST_SOURCE:
        return None
    return stream.read(size)
