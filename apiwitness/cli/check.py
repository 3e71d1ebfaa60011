"""`apiwitness check`."""

from typing import TYPE_CHECKING, Annotated

import typer

from . import output
from .options import Checker, CheckFormatOption, Details, Out, Paths, Releases, with_project

if TYPE_CHECKING:
    from ..project import Project


@with_project
def check(
    project: "Project",
    paths: Paths = None,
    against: Annotated[
        list[str] | None,
        typer.Option(
            metavar="REQUIREMENT",
            help="The releases to try, such as 'httpx>=0.27'. Repeatable. "
            "Default: the declared dependencies that your code imports.",
        ),
    ] = None,
    command: Annotated[
        str | None,
        typer.Option(
            metavar="CMD", help="Also run this in each release's environment, outside the sandbox."
        ),
    ] = None,
    releases: Releases = None,
    every_release: Annotated[
        bool, typer.Option("--all-releases", help="Try all of a long range, not a sample.")
    ] = False,
    show_unresolved: Annotated[
        bool, typer.Option("--show-unresolved", help="List the uses that could not be followed.")
    ] = False,
    checker: Checker = None,
    details: Details = False,
    out: Out = None,
    format: CheckFormatOption = "text",
) -> None:
    """Find out on which releases your code, documents and tests work.

    Example: apiwitness check src docs --against 'httpx>=0.27'
    """
    report = project.check(
        paths or (),
        against=against or (),
        command=command,
        releases=releases or (),
        all_releases=every_release,
        show_unresolved=show_unresolved,
        checker=checker,
        details=details,
        out=out,
    )
    output.finish(report, format)
