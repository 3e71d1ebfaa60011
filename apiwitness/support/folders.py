"""Where snapshots and throw-away files go by default."""

import os
import sys
import zlib

from .errors import InputError

MANIFEST = "manifest.json"
# How long a published site's manifest stands before it is fetched again.
SITE_SECONDS = 600


def locate_store(
    chosen: str | os.PathLike[str] | None = None, cache: str | os.PathLike[str] | None = None
) -> tuple[str, str | None]:
    """The store's folder, and the published site of which that folder is a copy, if it is one."""
    given = os.fspath(chosen or os.environ.get("APIWITNESS_STORE", "")).strip()
    if "://" not in given:
        given = (
            os.path.abspath(os.path.expanduser(given))
            if given
            else os.path.join(_usual("data", ".local/share"), "store")
        )
        if os.path.isfile(given):
            raise InputError(f"The store {given} is a file. Give --store a folder.")
        if not (os.path.isfile(f"{given}/{MANIFEST}") and os.path.isdir(f"{given}/packages")):
            return given, None
    return os.path.join(cache or default_cache(), "sites", checksum(given.rstrip("/"))), given


def is_nearby(place: str) -> bool:
    """Whether it is on this machine, where asking again is free and the answer changes often."""
    host = place.partition("://")[2].partition("/")[0].rpartition("@")[2]
    return not host or f"{host}:".startswith(("localhost:", "127.0.0.1:", "[::1]:"))


def checksum(text: str) -> str:
    """A short name for a text. Stored runs are filed under it, so it must not change."""
    content = text.encode(errors="replace")
    return f"{zlib.crc32(content):08x}{zlib.adler32(content):08x}"


def default_cache() -> str:
    """APIWITNESS_CACHE, else a folder in the user's cache."""
    return _chosen("APIWITNESS_CACHE") or _usual("cache", ".cache")


def _chosen(variable: str) -> str | None:
    value = os.environ.get(variable, "").strip()
    return os.path.abspath(os.path.expanduser(value)) if value else None


def _usual(kind: str, under_home: str) -> str:
    """Importing platformdirs would take a sixth of the time that a look-up may."""
    if sys.platform == "linux":
        base = _chosen(f"XDG_{kind.upper()}_HOME") or os.path.expanduser(f"~/{under_home}")
        return os.path.join(base, "apiwitness")
    import platformdirs

    find = platformdirs.user_data_dir if kind == "data" else platformdirs.user_cache_dir
    return find("apiwitness", appauthor=False)
