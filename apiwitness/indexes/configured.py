"""Where packages come from: the options, else uv's configuration, else pip's default index."""

import configparser
import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from reconcile.symbols import Frozen

from ..config.models import Options
from ..support.files import read_text, read_toml

# Settings of uv that say how to reach an index. Those that would change a resolution stay out.
CARRIED = (
    "cache-dir",
    "native-tls",
    "system-certs",
    "keyring-provider",
    "link-mode",
    "index-strategy",
)


class Sources(Frozen):
    """The URLs may hold credentials: they travel by pipe and environment, never by file or argv."""

    index_url: str | None = None
    """None for the default of uv and pip."""
    extra_index_urls: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    offline: bool = False
    allow_builds: bool = False
    uv_settings: dict[str, str] = {}


def find_sources(options: Options, project: Path) -> Sources:
    """The sources that apply in a project."""
    tables = list(_uv_tables(project))
    indexes = [index for table in tables for index in table.get("index", []) if "url" in index]

    def setting(key: str) -> Any:
        return next((table[key] for table in tables if key in table), None)

    default = (
        options.index_url
        or os.environ.get("UV_DEFAULT_INDEX")
        or os.environ.get("UV_INDEX_URL")
        or next((_with_credentials(index) for index in indexes if index.get("default")), None)
        or setting("index-url")
        or os.environ.get("PIP_INDEX_URL")
        or _pip_index()
    )
    configured = [
        *map(_named_index, os.environ.get("UV_INDEX", "").split()),
        *os.environ.get("UV_EXTRA_INDEX_URL", "").split(),
        *(_with_credentials(i) for i in indexes if not i.get("default") and not i.get("explicit")),
        *(setting("extra-index-url") or ()),
    ]
    carried = {key: setting(key) for key in CARRIED if setting(key) is not None}
    return Sources(
        index_url=_named_index(default) if default else None,
        extra_index_urls=(*options.extra_index_urls, *(() if options.index_url else configured)),
        find_links=(
            *options.find_links,
            *filter(None, os.environ.get("UV_FIND_LINKS", "").split(",")),
        ),
        no_index=options.no_index or bool(setting("no-index")),
        offline=options.offline or os.environ.get("UV_OFFLINE", "").lower() in ("1", "true"),
        allow_builds=options.allow_builds,
        uv_settings={
            "UV_" + key.upper().replace("-", "_"): str(value).lower()
            if isinstance(value, bool)
            else str(value)
            for key, value in carried.items()
        },
    )


def _named_index(text: str) -> str:
    name, separator, url = text.partition("=")
    return _with_credentials({"name": name, "url": url}) if separator and "/" not in name else text


def _with_credentials(index: dict[str, Any]) -> str:
    """uv takes a named index's credentials from variables that carry its name."""
    prefix = "UV_INDEX_" + "".join(c if c.isalnum() else "_" for c in index.get("name", "").upper())
    user, password = (
        quote(os.environ.get(f"{prefix}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD")
    )
    url = str(index["url"])
    return (
        url.replace("://", f"://{user}:{password}@", 1)
        if (user or password) and "@" not in url
        else url
    )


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


def _uv_tables(project: Path) -> Iterator[dict[str, Any]]:
    if os.environ.get("UV_NO_CONFIG"):
        return
    chosen = os.environ.get("UV_CONFIG_FILE")
    usual = [
        project / "uv.toml",
        project / "pyproject.toml",
        *(home / "uv" / "uv.toml" for home in _config_homes()),
    ]
    for path in filter(Path.is_file, [Path(chosen)] if chosen else usual):
        table = read_toml(path)
        table = table.get("tool", {}).get("uv", {}) if path.name == "pyproject.toml" else table
        yield table.get("pip", {})
        yield table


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
