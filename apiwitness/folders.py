"""Where snapshots and throw-away files go by default.

Look-ups come through here, and importing platformdirs takes as long as one of them may.
"""

import os
import sys

from .errors import InputError


def store_folder(chosen: str | os.PathLike[str] | None = None) -> str:
    given = os.fspath(chosen or os.environ.get("APIWITNESS_STORE", "")).strip()
    if "://" in given:
        raise InputError("A store cannot be a URL. Download its folder, and give that.")
    folder = (
        os.path.abspath(os.path.expanduser(given))
        if given
        else os.path.join(_usual("data", ".local/share"), "store")
    )
    if os.path.isfile(folder):
        raise InputError(f"The store {folder} is a file. Give --store a folder.")
    return folder


def default_cache() -> str:
    return _chosen("APIWITNESS_CACHE") or _usual("cache", ".cache")


def _chosen(variable: str) -> str | None:
    value = os.environ.get(variable, "").strip()
    return os.path.abspath(os.path.expanduser(value)) if value else None


def _usual(kind: str, under_home: str) -> str:
    if sys.platform == "linux":
        base = _chosen(f"XDG_{kind.upper()}_HOME") or os.path.expanduser(f"~/{under_home}")
        return os.path.join(base, "apiwitness")
    import platformdirs

    find = platformdirs.user_data_dir if kind == "data" else platformdirs.user_cache_dir
    return find("apiwitness", appauthor=False)
