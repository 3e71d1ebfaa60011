"""What `clean` says."""

from ...output.document import Document, Grid, Paragraph
from ...support.cache import DOWNLOADS
from ...support.words import size
from .models import Cleaned


def describe_cleaning(result: Cleaned) -> Document:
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
