"""What the configuration around a look-up says.

Reading it takes several times as long as a look-up, so the few answers are cached until it changes.
"""

from __future__ import annotations

import os

from ..support.folders import checksum
from .cached import read_cached, write_cached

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
        self.key: str = said.get("key", "")
        """It changes with the configuration's file."""
        self.store: str | None = said.get("store")
        if self.store and "://" not in self.store:
            self.store = os.path.join(self.folder, os.path.expanduser(self.store))
        self.offline: bool = said.get("offline", False)
        self.examples: list[str] = said.get("examples", [])
        self.event_bases: dict[str, list[str]] = said.get("event_bases", {})


def _cached(path: str, folder: str) -> dict[str, Any]:
    try:
        status = os.stat(path)
    except OSError:
        return _read(path)
    key = checksum(f"{os.path.abspath(path)} {status.st_size} {status.st_mtime_ns}")
    file = os.path.join(folder, f"config-{key}")
    if said := read_cached(file):
        return said
    import contextlib

    said = {**_read(path), "key": key}
    if "@" not in (said["store"] or ""):  # a site's credentials go in no file of ours
        with contextlib.suppress(OSError):
            write_cached(file, said)
    return said


def _read(path: str) -> dict[str, Any]:
    from pathlib import Path

    from ..manifests.config.loading import load_config

    config = load_config(Path(path))
    return {
        "store": config.store,
        "offline": config.offline,
        "examples": list(config.examples),
        "event_bases": {package.name: list(package.event_bases) for package in config.packages},
    }
