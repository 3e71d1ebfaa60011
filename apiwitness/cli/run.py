"""`apiwitness run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..support.words import count
from . import output
from .options import EVERY, CheckFormatOption, Details, Out, Releases, with_options

if TYPE_CHECKING:
    from ..project import Project

TABLE_RESULTS = {
    "up to date": "is up to date.",
    "updated": "was brought up to date.",
    "stale": "is stale. Run again without --check.",
    "left alone": "was left alone, since a release could not be tried.",
}


@with_options(*EVERY)
def run(
    project: "Project",
    requirement: Annotated[
        str | None,
        typer.Argument(help="The range, such as 'httpx>=0.27'. Default: the configuration's."),
    ] = None,
    details: Details = False,
    out: Out = None,
    update: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Rewrite the table between this Markdown file's markers."
        ),
    ] = None,
    check: Annotated[
        bool,
        typer.Option("--check", help="With --update: write nothing, and exit 1 if it is stale."),
    ] = False,
    releases: Releases = None,
    format: CheckFormatOption = "text",
) -> None:
    """Install each release in a range, and print a table of what changed in each.

    Example: apiwitness run 'httpx>=0.27' --out report
    """
    report = project.run(
        requirement, releases=releases or (), out=out, update=update, check=check, details=details
    )
    built = sum(len(package.run.built) for package in report.packages if package.run)
    tried = sum(len(package.versions) for package in report.packages)
    output.say(f"Took new snapshots of {built:,} of {count(tried, 'release')}.")
    if report.table:
        output.say(f"The table in {report.table.file} {TABLE_RESULTS[report.table.result]}")
    output.finish(report, format)
