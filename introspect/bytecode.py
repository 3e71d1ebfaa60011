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
    """Make imports read compiled code from the cache, and ask the compiler for what it lacks."""
    requests, replies = open(send_to, "wb"), open(receive_from, "rb")  # noqa: SIM115
    lock, process = threading.Lock(), os.getpid()
    compile_locally, get_code_as_usual = SourceFileLoader.source_to_code, SourceFileLoader.get_code
    environment = os.path.join(sys.prefix, "")

    def fetch(source: bytes) -> bytes:
        compiled = _read(_entry(folder, source))
        if compiled or os.getpid() != process:
            return compiled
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

    def get_code(loader: Any, name: str) -> Any:
        path = loader.get_filename(name)
        # A new environment has no .pyc file to look for; the standard library has.
        if type(loader) is SourceFileLoader and path.startswith(environment):
            return loader.source_to_code(loader.get_data(path), path)
        return get_code_as_usual(loader, name)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]
    SourceFileLoader.source_to_code = source_to_code  # type: ignore[assignment,method-assign]


def serve(folder: str, turns_file: str) -> None:
    """Answer each source on standard input with its bytecode, or with nothing if it has none."""
    import fcntl

    with open(turns_file, "ab") as turns:
        while (source := _receive(sys.stdin.buffer)) is not None:
            entry = _entry(folder, source)
            # Sessions that start together want the same files together. One byte stands for each.
            byte = int(entry[-7:], 16)
            with contextlib.suppress(OSError):
                fcntl.lockf(turns, fcntl.LOCK_EX, 1, byte)
            compiled = _read(entry) or _compile(source, entry)
            with contextlib.suppress(OSError):
                fcntl.lockf(turns, fcntl.LOCK_UN, 1, byte)
            _send(sys.stdout.buffer, compiled)


def _compile(source: bytes, entry: str) -> bytes:
    try:
        compiled = marshal.dumps(compile(source, "<cached>", "exec", dont_inherit=True))
    except Exception:  # the boxed process compiles it again and gets the real error
        return b""
    _keep(entry, compiled)
    return compiled


def _read(entry: str) -> bytes:
    try:
        with open(entry, "rb", buffering=0) as stream:
            return stream.read()
    except OSError:
        return b""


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
