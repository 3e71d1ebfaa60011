"""What uv's and pip's own configuration says of indexes."""

import configparser
import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...manifests.models import table_at
from ...manifests.origins import Index, anchored
from ...manifests.tools.uv import index_from, workspace_of
from ...support.files import read_text, read_toml

# Settings of uv that say how to reach an index. Those that would change a resolution stay out.
CARRIED = {
    "cache-dir": "UV_CACHE_DIR",
    "native-tls": "UV_NATIVE_TLS",
    "system-certs": "UV_SYSTEM_CERTS",
    "keyring-provider": "UV_KEYRING_PROVIDER",
    "link-mode": "UV_LINK_MODE",
    "index-strategy": "UV_INDEX_STRATEGY",
    "allow-insecure-host": "UV_INSECURE_HOST",
}
# uv runs in folders of our own, from which a relative path would lead nowhere.
PATHS = ("UV_CACHE_DIR", "UV_CREDENTIALS_DIR", "SSL_CERT_FILE", "SSL_CLIENT_CERT", "NETRC")


class UvConfiguration:
    """uv's variables and files, as uv would find them in a project: the nearest first."""

    def __init__(self, project: Path) -> None:
        self._tables = [
            (table, file.parent) for file in _uv_files(project) for table in _tables_of(file)
        ]
        self._entries = [
            (entry, index_from(entry, folder))
            for table, folder in self._tables
            for entry in _listed(table.get("index"))
            if isinstance(entry, dict) and "url" in entry
        ]

    def default_index(self) -> Index | None:
        """The index that takes the public one's place: uv's, else pip's."""
        named = [*_from_variable("UV_DEFAULT_INDEX"), *_from_variable("UV_INDEX_URL")]
        named += [index for _, index in self._entries if index.default and not index.explicit]
        named += [*self._places("index-url"), *_from_variable("PIP_INDEX_URL")]
        return named[0] if named else Index(url) if (url := _pip_index()) else None

    def further_indexes(self) -> list[Index]:
        """The indexes that are asked before the default one."""
        return [
            *_from_variable("UV_INDEX"),
            *_from_variable("UV_EXTRA_INDEX_URL"),
            *(index for _, index in self._entries if not index.default and not index.explicit),
            *self._places("extra-index-url"),
        ]

    def find_links(self) -> list[Index]:
        """The folders and pages whose files are added to the indexes'."""
        return [*_from_variable("UV_FIND_LINKS", ","), *self._places("find-links")]

    def options_of(self, index: Index) -> dict[str, Any]:
        """The `[[index]]` table for that address, if there is one."""
        return next((entry for entry, own in self._entries if own.address == index.address), {})

    def is_set(self, key: str) -> bool:
        """Whether a switch is on, by its variable or else by the nearest file."""
        variable = os.environ.get("UV_" + key.upper().replace("-", "_"))
        if variable:
            return variable.lower() in ("1", "true", "yes", "on")
        return next((table[key] is True for table, _ in self._tables if key in table), False)

    def variables(self) -> dict[str, str]:
        """The settings that say how to reach an index, as uv's variables."""
        found = {}
        for table, folder in reversed(self._tables):
            for key in CARRIED.keys() & table.keys():
                value = table[key]
                words = (
                    [str(value).lower()] if isinstance(value, bool) else map(str, _listed(value))
                )
                text = " ".join(words)
                found[CARRIED[key]] = anchored(text, folder) if CARRIED[key] in PATHS else text
        for name in (*CARRIED.values(), *PATHS):
            if text := os.environ.get(name, ""):
                found[name] = os.path.abspath(text) if name in PATHS else text
        return found

    def _places(self, key: str) -> list[Index]:
        return [
            Index(anchored(str(place), folder))
            for table, folder in self._tables
            for place in _listed(table.get(key))
        ]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _from_variable(variable: str, separator: str | None = None) -> Iterator[Index]:
    for text in filter(None, os.environ.get(variable, "").split(separator)):
        name, sign, url = text.partition("=")
        is_named = bool(sign) and "/" not in name
        place = anchored(url if is_named else text, Path.cwd())
        yield Index(place, name=name if is_named else "", tool="uv")


def _uv_files(project: Path) -> list[Path]:
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        return [Path(chosen).absolute()] if Path(chosen).is_file() else []
    if os.environ.get("UV_NO_CONFIG"):
        return []
    files: list[Path] = []
    root = workspace_of(project).root
    for folder in dict.fromkeys((project, root, *root.parents)):
        if files and folder != root:  # uv looks further up only until it finds some
            break
        there = filter(Path.is_file, (folder / "uv.toml", folder / "pyproject.toml"))
        files += [file for file in there if any(_tables_of(file))]
    return [*files, *filter(Path.is_file, (home / "uv/uv.toml" for home in _config_homes()))]


def _tables_of(file: Path) -> list[dict[str, Any]]:
    table: Any = read_toml(file)
    if file.name == "pyproject.toml":
        table = table_at(table, "tool", "uv")
    return [table_at(table, "pip"), table]


def _config_homes() -> list[Path]:
    """From the user's own to the machine's."""
    if sys.platform == "win32":
        return [Path(os.environ[name]) for name in ("APPDATA", "PROGRAMDATA") if name in os.environ]
    shared = os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":")
    return [
        Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"),
        *map(Path, shared),
        Path("/etc"),
    ]


def _pip_index() -> str | None:
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return None
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    user, *shared = (home / "pip" / name for home in _config_homes())
    macos = Path.home() / "Library/Application Support/pip" / name
    paths = [
        Path(sys.prefix, name),
        user,
        macos,
        Path.home() / ".pip" / name,
        Path("/etc", name),
        *shared,
    ]
    for path in filter(Path.is_file, [Path(chosen), *paths] if chosen else paths):
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        with contextlib.suppress(configparser.Error):
            parser.read_string(read_text(path))
        for section in ("install", "global"):
            for key in ("index-url", "index_url"):
                if url := parser.get(section, key, fallback=None):
                    return url
    return None
