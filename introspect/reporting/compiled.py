"""Take the environment's bytecode from the cache that `introspect/bytecode.py` fills.

A new environment has none, and a sandbox cannot write any. This process only reads the cache. It
leaves the sources that were not there in a file, for the runner to compile afterwards.
"""

from __future__ import annotations

import _imp
import marshal
import os
import sys
from importlib.machinery import SourceFileLoader
from io import FileIO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LARGEST_MISSED = 128 << 20


def use_cache() -> None:
    """Make imports from the environment try the cache first."""
    folder, missed = os.environ["APIWITNESS_BYTECODE"].split("\n")
    if sys.flags.optimize or hasattr(use_cache, "is_done"):
        return  # Python reads a virtual environment's `.pth` files twice
    use_cache.is_done = True  # type: ignore[attr-defined]
    from hashlib import sha256
    from importlib.util import MAGIC_NUMBER

    get_code_as_usual, environment = SourceFileLoader.get_code, os.path.join(sys.prefix, "")
    python = MAGIC_NUMBER + sys.version.encode()

    def get_code(loader: Any, name: str) -> Any:
        path = loader.get_filename(name)
        if type(loader) is SourceFileLoader and path.startswith(environment):
            source = loader.get_data(path)
            try:
                with FileIO(os.path.join(folder, sha256(python + source).hexdigest())) as stream:
                    code = marshal.loads(stream.readall())
                _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
                return code
            except (OSError, ValueError, EOFError, TypeError):
                _leave(source, missed)
        return get_code_as_usual(loader, name)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]


def _leave(source: bytes, path: str) -> None:
    try:
        with FileIO(path, "a") as stream:
            if stream.tell() + len(source) < LARGEST_MISSED:
                stream.write(len(source).to_bytes(4, "big") + source)
    except OSError:
        return
