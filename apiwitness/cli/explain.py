"""`apiwitness explain`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from ..support.errors import InputError
from . import output
from .options import FormatOption, piped_for, with_project

if TYPE_CHECKING:
    from ..project import Project


@with_project
def explain(
    project: "Project",
    log: Annotated[
        str, typer.Argument(help="A file with a traceback, or a CI log. - is standard input.")
    ] = "-",
    environment: Annotated[
        str | None,
        typer.Option(
            "--env",
            metavar="ENVIRONMENT",
            help="Where it failed: a venv, or a freeze or lock file. "
            "Default: what the log shows, else the project's.",
        ),
    ] = None,
    format: FormatOption = "text",
) -> None:
    """Find which release of which package caused a traceback, and what to write instead.

    Example: apiwitness explain ci.log
    """
    if log == "-" and sys.stdin.isatty():
        raise InputError("Name a file that holds the traceback, or pipe it in.")
    explained = project.explain(log, environment=environment, piped=piped_for(log, environment))
    output.finish(explained, format)
