"""Summarise each file once, however many releases hold it."""

import ast
import contextlib
import hashlib
import marshal
import os
import sys
from pathlib import Path
from typing import Any

from .modules import summarise_module
from .syntax import Data

LARGEST_FILE = 32 << 20


def summarise_files(root: Path, modules: dict[str, Data], cache: Path) -> dict[str, Data]:
    """Each module's files, with their summaries.

    `modules` gives each module's `source` and `stub` file under `root`, where it has them.
    """
    own_code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    salt = hashlib.sha256(own_code + sys.version.encode()).digest()
    return {
        name: {
            **files,
            "summaries": {
                role: _summarise(root / files[role], salt, cache)
                for role in ("source", "stub")
                if files.get(role)
            },
        }
        for name, files in modules.items()
    }


def _summarise(path: Path, salt: bytes, cache: Path) -> Any:
    try:
        if path.stat().st_size > LARGEST_FILE:
            return {"error": f"the file is larger than {LARGEST_FILE >> 20} MB"}
        source = path.read_bytes()
    except OSError as error:
        return {"error": f"the file cannot be read: {error.strerror}"}
    entry = cache / hashlib.sha256(salt + source).hexdigest()
    with contextlib.suppress(OSError, ValueError, EOFError, TypeError):
        return marshal.loads(entry.read_bytes())
    try:
        summary = summarise_module(ast.parse(source), source)
    except (SyntaxError, ValueError):
        # The parser's own words differ between Python versions, and would reach the digest.
        return {"error": "the source does not parse"}
    except (RecursionError, MemoryError):
        return {"error": "the source is nested too deeply"}
    partial = entry.with_suffix(f".{os.getpid()}")
    try:
        partial.write_bytes(marshal.dumps(summary))
        partial.replace(entry)
    except OSError:
        partial.unlink(missing_ok=True)
    return summary
