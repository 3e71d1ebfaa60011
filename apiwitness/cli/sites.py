"""`apiwitness publish` and `verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import output
from .options import FormatOption, with_options
from .output import Exit, Format

if TYPE_CHECKING:
    from ..config.settings import Settings


@with_options("config", "store")
def publish(
    settings: "Settings",
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new folder, or a site to add to.")
    ],
    packages: Annotated[
        list[str] | None,
        typer.Option("--package", metavar="NAME", help="Default: all that are stored. Repeatable."),
    ] = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Write the stored snapshots out as a static site, with a report, a feed and a badge.

    Example: apiwitness publish site --package httpx
    """
    from ..publish import pipeline as publishing
    from ..publish.text import describe_publication

    result = publishing.publish(folder, settings, packages or (), output.progress())
    output.show(result, describe_publication(result), format)


@with_options(
    "config",
    "store",
    "jobs",
    "allow_builds",
    "index_url",
    "extra_index_urls",
    "find_links",
    "no_index",
    "offline",
)
def verify(
    settings: "Settings",
    site: Annotated[str, typer.Argument(metavar="DIR_OR_URL", help="A published site.")],
    rebuild: Annotated[
        bool,
        typer.Option(
            "--rebuild", help="Also install each release again, and compare its API's digest."
        ),
    ] = False,
    format: FormatOption = Format.TEXT,
) -> None:
    """Check a published site's digests and schema. Exits 1 if one differs.

    Example: apiwitness verify site --rebuild
    """
    from ..publish.text import describe_verification
    from ..verify import pipeline as verifying

    result = verifying.verify(site, settings, rebuild, output.progress())
    output.show(result, describe_verification(result), format)
    raise typer.Exit(Exit[result.standing.upper()])
