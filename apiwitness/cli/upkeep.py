"""`apiwitness init` and `clean`."""

from typing import TYPE_CHECKING, Annotated

import typer

from . import output
from .options import FormatOption, with_options, with_settings
from .output import Format

if TYPE_CHECKING:
    from ..config.settings import Settings
    from ..render.document import Document
    from ..support.cache import Cleaned


@with_settings
def init(
    settings: "Settings",
    requirements: Annotated[
        list[str] | None,
        typer.Argument(help="What to watch. Default: the declared dependencies that are imported."),
    ] = None,
    install_from: Annotated[
        str | None,
        typer.Option(
            metavar="SOURCE",
            help="Where the workflow's pip gets apiwitness, such as a git+https URL.",
        ),
    ] = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Write apiwitness.toml, a noxfile and a nightly workflow. Existing files are left alone.

    Example: apiwitness init 'httpx>=0.27'
    """
    from ..init import pipeline as initializing
    from ..init.text import describe_init

    result = initializing.init(settings, requirements or (), install_from, output.progress())
    output.show(result, describe_init(result), format)


@with_options("config", "store")
def clean(
    settings: "Settings",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what is there.")] = False,
    format: FormatOption = Format.TEXT,
) -> None:
    """Show what the cache holds, and free it. Snapshots are never touched.

    Example: apiwitness clean --dry-run
    """
    from ..support import cache

    result = cache.clean(settings.cache, settings.store, settings.options.limits.cache_mb, dry_run)
    output.show(result, _describe_cleaning(result, dry_run), format)


def _describe_cleaning(result: "Cleaned", dry_run: bool) -> "Document":
    from ..render.document import Grid, Paragraph
    from ..render.words import size
    from ..support.cache import DOWNLOADS

    held, freed = sum(area.bytes for area in result.areas), sum(area.freed for area in result.areas)
    said = (
        f"{result.cache} holds {size(held)}"
        if dry_run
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
