"""`apiwitness check`."""

import enum
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import output
from .options import Releases, with_settings
from .output import Exit

if TYPE_CHECKING:
    from ..config.settings import Settings


class CheckFormat(enum.StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"
    GITHUB = "github"
    SARIF = "sarif"
    JUNIT = "junit"


@with_settings
def check(
    settings: "Settings",
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Files or folders. Default: the project.")
    ] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(
            metavar="REQUIREMENT",
            help="Default: the declared dependencies that are imported. Repeatable.",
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
    format: Annotated[
        CheckFormat,
        typer.Option(
            case_sensitive=False,
            metavar="FORMAT",
            help="text, markdown, json, github, sarif or junit.",
        ),
    ] = CheckFormat.TEXT,
) -> None:
    """Find out on which releases your code, documents and tests work.

    Example: apiwitness check src docs --against 'httpx>=0.27'
    """
    from ..check import pipeline as checking
    from ..check.text import describe_check

    report = checking.check(
        paths or (),
        settings,
        against or (),
        command,
        releases or (),
        every_release,
        output.progress(),
    )
    if format in (CheckFormat.GITHUB, CheckFormat.SARIF, CheckFormat.JUNIT):
        from ..check import exports

        writers = {
            "github": exports.to_github,
            "sarif": exports.to_sarif,
            "junit": exports.to_junit,
        }
        sys.stdout.write(writers[format](report))
    else:
        output.show(report, describe_check(report), format)
    raise typer.Exit(Exit[report.standing.upper()])
