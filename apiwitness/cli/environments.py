"""`apiwitness drift`, `reproduce` and `bisect`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from . import output
from .options import FormatOption, with_project
from .output import Format

if TYPE_CHECKING:
    from ..project import Project

ENVIRONMENT = (
    "A venv, a freeze, requirements or lock file, a snapshot, a CI log, a time, "
    "or - for standard input."
)
For = Annotated[
    list[str] | None,
    typer.Option(
        "--for",
        metavar="REQUIREMENT",
        help="What matters, and what to resolve for a time. Repeatable.",
    ),
]


def piped_for(*arguments: str | None) -> bytes:
    """Standard input, if one of these environments is to come from it."""
    from ..listings import LARGEST_LISTING, STANDARD_INPUT

    content = sys.stdin.buffer.read(LARGEST_LISTING + 1) if STANDARD_INPUT in arguments else b""
    if len(content) > LARGEST_LISTING:
        raise InputError(
            f"Standard input is larger than the limit of {LARGEST_LISTING >> 20} MB. "
            "Give only the install step."
        )
    return content


@with_project
def drift(
    project: "Project",
    a: Annotated[str, typer.Argument(help=f"Where it works. {ENVIRONMENT}")],
    b: Annotated[str, typer.Argument(help="Where it does not.")],
    requirements: For = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Explain why two environments behave differently.

    Example: apiwitness drift .venv ci.log
    """
    output.finish(
        project.drift(a, b, requirements=requirements or (), piped=piped_for(a, b)), format
    )


@with_project
def reproduce(
    project: "Project",
    environment: Annotated[str, typer.Argument(help=ENVIRONMENT)],
    into: Annotated[
        Path, typer.Option(metavar="DIR", help="A new folder, or one that this command made.")
    ],
    requirements: For = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Build that environment here.

    Example: apiwitness reproduce ci.log --into .venv-ci
    """
    made = project.reproduce(
        environment, into, requirements=requirements or (), piped=piped_for(environment)
    )
    output.finish(made, format)


@with_project
def bisect(
    project: "Project",
    requirement: Annotated[str, typer.Argument(help="What to install.")],
    good: Annotated[
        str | None,
        typer.Option(
            metavar="ENVIRONMENT", help="Default: the dependencies of the release's own day."
        ),
    ] = None,
    bad: Annotated[
        str | None, typer.Option(metavar="ENVIRONMENT", help="Default: today's.")
    ] = None,
    command: Annotated[
        str | None,
        typer.Option(
            metavar="CMD", help="Runs outside the sandbox. Default: import the package, inside it."
        ),
    ] = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Find which releases of which packages broke a command, and the pins that mend it.

    Example: apiwitness bisect 'openai==1.55.2' --command 'python use.py'
    """
    found = project.bisect(
        requirement, good=good, bad=bad, command=command, piped=piped_for(good, bad)
    )
    output.finish(found, format)
