"""`apiwitness upgrade`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import output
from .options import Checker, CheckFormatOption, Details, Paths, piped_for, with_quiet_project

if TYPE_CHECKING:
    from ..project import Project

WITH_SUGGESTIONS = ("markdown", "sarif")


@with_quiet_project
def upgrade(
    project: "Project",
    paths: Paths = None,
    old: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="ENVIRONMENT",
            help="The versions that you have now: a venv, a lock or requirements file, such a file "
            "in git (main:uv.lock), a CI log or a date. Default: the project's lock file, else "
            "its venv, its pins, or the date of its last commit.",
        ),
    ] = None,
    new: Annotated[
        str | None,
        typer.Option(
            "--to",
            metavar="ENVIRONMENT",
            help="The versions to move to, in any of those forms, or `latest` to ignore your pins "
            "and upper bounds. Default: the newest that your declared ranges allow.",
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
        typer.Option(
            metavar="CMD", help="Also run this before and after the upgrade, outside the sandbox."
        ),
    ] = None,
    checker: Checker = None,
    details: Details = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also write upgrade.md and upgrade.json here."),
    ] = None,
    format: CheckFormatOption = "text",
) -> None:
    """Find what breaks in your code when you upgrade your dependencies or Python, and fix it.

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
