"""`apiwitness upgrade`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import output
from .environments import piped_for
from .options import Checker, CheckFormatOption, Details, Paths, with_quiet_project
from .output import CheckFormat

if TYPE_CHECKING:
    from ..project import Project

WITH_SUGGESTIONS = (CheckFormat.MARKDOWN, CheckFormat.SARIF)


@with_quiet_project
def upgrade(
    project: "Project",
    paths: Paths = None,
    old: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="ENVIRONMENT",
            help="Default: the lock file, else the venv, the pins, or the last commit's date.",
        ),
    ] = None,
    new: Annotated[
        str | None,
        typer.Option(
            "--to",
            metavar="ENVIRONMENT",
            help="Default: the newest in the declared ranges. `latest` sets pins and caps aside.",
        ),
    ] = None,
    from_python: Annotated[
        str | None, typer.Option(metavar="X.Y", help="The old Python. --python is the new one.")
    ] = None,
    fix: Annotated[
        bool, typer.Option("--fix", help="Rewrite the lines whose replacement is certain.")
    ] = False,
    diff: Annotated[
        bool, typer.Option("--diff", help="Show what --fix would write, and change nothing.")
    ] = False,
    command: Annotated[
        str | None,
        typer.Option(metavar="CMD", help="Also run this at both ends, outside the sandbox."),
    ] = None,
    checker: Checker = None,
    details: Details = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also write upgrade.md and upgrade.json here."),
    ] = None,
    format: CheckFormatOption = CheckFormat.TEXT,
) -> None:
    """Find out what breaks in your code if all your dependencies, and Python, move.

    Example: apiwitness upgrade --from main:uv.lock --to uv.lock
    """
    result = project.upgrade(
        paths or (),
        old=old,
        new=new,
        from_python=from_python,
        command=command,
        checker=checker,
        details=details,
        out=out,
        piped=piped_for(old, new),
        fix=fix,
        diff=diff or (not fix and format in WITH_SUGGESTIONS),
    )
    output.finish(result, format)
