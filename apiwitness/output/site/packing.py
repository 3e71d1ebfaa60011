"""The bytes of a site's compressed files, which are the same on every machine."""

import base64
import gzip
import json

from ...support.redaction import printable


def compress(content: bytes) -> bytes:
    """Content in gzip's format, without the time or the system."""
    compressed = gzip.compress(content, mtime=0)
    return compressed[:9] + b"\xff" + compressed[10:]


def pack(data: object) -> bytes:
    """Data for the page, as a script: a page that is opened from a file may fetch nothing else."""
    text = json.dumps(for_reading(data), separators=(",", ":"))
    return b'document.currentScript.packed = "%s";\n' % base64.b64encode(compress(text.encode()))


def for_reading(data: object) -> object:
    """Data without the characters that would hide or reorder the text around them."""
    if isinstance(data, str):
        return printable(data)
    if isinstance(data, dict):
        return {printable(key): for_reading(value) for key, value in data.items()}
    return [for_reading(item) for item in data] if isinstance(data, list | tuple) else data
