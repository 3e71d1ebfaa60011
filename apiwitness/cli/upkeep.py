"""`apiwitness init` and `clean`."""

from typing import TYPE_CHECKING, Annotated

import typer

from . import output
from .options import FormatOption, with_options, with_project

if TYPE_CHECKING:
    from ..project import Project


@with_project
def init(
    project: "Project",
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
    format: FormatOption = "text",
) -> None:
    """Set a project up for nightly runs and for checking pull requests.

    Writes apiwitness.toml, a noxfile and GitHub workflows. Existing files are left alone.

    Example: apiwitness init 'httpx>=0.27'
    """
    output.finish(project.init(requirements or (), install_from=install_from), format)


@with_options("config", "store")
def clean(
    project: "Project",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what is there.")] = False,
    format: FormatOption = "text",
) -> None:
    """Show what the cache holds, and free it.

    Snapshots are never touched.

    Example: apiwitness clean --dry-run
    """
    output.finish(project.clean(dry_run=dry_run), format)
