"""`apiwitness clean`: free the cache."""

import os

from pydantic import Field

from reconcile.symbols import Frozen

from ..manifests.config.settings import Settings
from ..output.document import Document, Grid, Paragraph, words_for
from ..support.cache import AREAS, DOWNLOADS, FRAGILE, cache_items, delete, remove_abandoned
from ..support.words import size


class Area(Frozen):
    """One folder of the cache."""

    name: str
    holds: str
    files: int
    bytes: int
    freed: int


class Cleaned(Frozen):
    """What the cache held, and what was freed."""

    cache: str
    limit: int
    areas: tuple[Area, ...]
    busy: bool
    """A run is going, so what it may need was left."""
    dry_run: bool = Field(default=False, exclude=True)


def clean(settings: Settings, dry_run: bool) -> Cleaned:
    """Delete all of the cache that no run is using. Snapshots are never touched."""
    cache, limit_mb = settings.cache, settings.options.limits.cache_mb
    before = {name: list(cache_items(cache, name, settings.store)) for name in AREAS}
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


@words_for.register
def describe_cleaning(result: Cleaned, brief: bool) -> Document:
    """The cache's folders, and how much was freed."""
    held, freed = sum(area.bytes for area in result.areas), sum(area.freed for area in result.areas)
    said = (
        f"{result.cache} holds {size(held)}"
        if result.dry_run
        else f"Freed {size(freed)} of {size(held)} in {result.cache}"
    )
    lines = [f"{said}. Its limit is {size(result.limit)}."]
    if result.busy:
        lines.append("A run is going, so what it may need was left.")
    if all(area.name != DOWNLOADS for area in result.areas):
        lines.append("Downloads are in uv's own cache, which `uv cache clean` frees.")
    rows = [[area.name, f"{area.files:,}", size(area.bytes), area.holds] for area in result.areas]
    table = [Grid(["Folder", "Files", "Size", "Holds"], rows)] if rows else []
    return [*table, Paragraph(" ".join(lines))]
