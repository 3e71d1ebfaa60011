"""Open a store, whichever kind it is."""

from pathlib import Path

from .folder import Store


def open_store(folder: Path, site: str | None, offline: bool = False) -> Store:
    """The store in a folder, or a site's copy in it."""
    if site is None:
        return Store(folder)
    from .mirror import Mirror

    return Mirror(folder, site, offline)
