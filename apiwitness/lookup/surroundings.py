"""What the configuration around a look-up says.

Reading it takes several times as long as a look-up, so the few answers are cached until it changes.
"""

from __future__ import annotations

import json
import os

from ..support.folders import checksum
from .indexes import read_cached

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CONFIG_FILES = ("apiwitness.toml", "pyproject.toml")


class Surroundings:
    """The configured store, folders of examples, and packages with their event bases."""

    def __init__(self, config: str | None, folder: str, cached_in: str) -> None:
        usual = (os.path.join(folder, name) for name in CONFIG_FILES)
        path = config or next(filter(os.path.isfile, usual), None)
        said = _cached(path, cached_in) if path else {}
        self.folder = os.path.dirname(os.path.abspath(path)) if path else folder
        self.store: str | None = said.get("store")
        if self.store and "://" not in self.store:
            self.store = os.path.join(self.folder, os.path.expanduser(self.store))
        self.examples: list[str] = said.get("examples", [])
        self.event_bases: dict[str, list[str]] = said.get("event_bases", {})


def _cached(path: str, folder: str) -> dict[str, Any]:
    try:
        status = os.stat(path)
    except OSError:
        return _read(path)
    key = checksum(f"{os.path.abspath(path)} {status.st_size} {status.st_mtime_ns}")
    file = os.path.join(folder, f"config-{key}.json")
    if said := read_cached(file):
        return said
    import contextlib
    from pathlib import Path

    from ..support.files import write_atomically

    said = _read(path)
    if "@" not in (said["store"] or ""):  # a site's credentials go in no file of ours
        with contextlib.suppress(OSError):
            write_atomically(Path(file), json.dumps(said).encode(), durable=False)
    return said


def _read(path: str) -> dict[str, Any]:
    from pathlib import Path

    from ..config.loading import load_config

    config = load_config(Path(path))
    bases = {package.name: list(package.event_bases) for package in config.packages}
    return {"store": config.store, "examples": list(config.examples), "event_bases": bases}
