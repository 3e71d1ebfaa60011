"""Where snapshots and throw-away files go by default."""

import os
from pathlib import Path


def default_store() -> Path:
    if chosen := os.environ.get("APIWITNESS_STORE"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("apiwitness", appauthor=False) / "store"


def default_cache() -> Path:
    if chosen := os.environ.get("APIWITNESS_CACHE"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("apiwitness", appauthor=False)
