"""The steps of `clean`."""

import os
from pathlib import Path

from ...support.cache import AREAS, FRAGILE, cache_items, delete
from ...support.workspace import remove_abandoned
from .models import Area, Cleaned


def clean(cache: Path, store: Path, limit_mb: int, dry_run: bool = False) -> Cleaned:
    """Delete all of the cache that no run is using. Snapshots are never touched."""
    before = {name: list(cache_items(cache, name, store)) for name in AREAS}
    busy = False
    if not dry_run:
        busy = remove_abandoned(cache)
        for name, entries in before.items():
            for entry in entries if name != "work" and not (busy and name in FRAGILE) else ():
                delete(entry.path)
    areas = [
        Area(
            name=name,
            holds=AREAS[name],
            files=sum(entry.files for entry in entries),
            bytes=sum(entry.size for entry in entries),
            freed=sum(entry.size for entry in entries if not os.path.lexists(entry.path)),
        )
        for name, entries in before.items()
        if entries
    ]
    return Cleaned(
        cache=str(cache), limit=limit_mb << 20, areas=tuple(areas), busy=busy, dry_run=dry_run
    )
