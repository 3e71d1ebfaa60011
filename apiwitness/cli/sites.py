"""`apiwitness publish` and `verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import output
from .options import FormatOption, with_options

if TYPE_CHECKING:
    from ..project import Project


@with_options("config", "store")
def publish(
    project: "Project",
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new folder, or a site to add to.")
    ],
    packages: Annotated[
        list[str] | None,
        typer.Option("--package", metavar="NAME", help="Publish only this package. Repeatable."),
    ] = None,
    all_pairs: Annotated[
        bool,
        typer.Option(
            "--all-pairs", help="Compare every pair of releases, even in a very long history."
        ),
    ] = False,
    format: FormatOption = "text",
) -> None:
    """Write what is stored as a static site, with a report, a feed and a badge.

    Example: apiwitness publish site --package httpx
    """
    output.finish(project.publish(folder, packages=packages or (), all_pairs=all_pairs), format)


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
    project: "Project",
    site: Annotated[str, typer.Argument(metavar="DIR_OR_URL", help="A published site.")],
    rebuild: Annotated[
        bool,
        typer.Option(
            "--rebuild", help="Also install each release again, and compare its API's digest."
        ),
    ] = False,
    format: FormatOption = "text",
) -> None:
    """Check that a published site is intact.

    Exits 1 if a file does not match its hash or its schema.

    Example: apiwitness verify site --rebuild
    """
    output.finish(project.verify(site, rebuild=rebuild), format)
