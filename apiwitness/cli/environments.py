"""`apiwitness drift`, `reproduce` and `bisect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import output
from .options import FormatOption, piped_for, with_project, with_quiet_project

if TYPE_CHECKING:
    from ..project import Project

ENVIRONMENT = (
    "A virtual environment, a requirements or lock file, a CI log, a snapshot, a date, "
    "or - for standard input."
)
For = Annotated[
    list[str] | None,
    typer.Option(
        "--for",
        metavar="REQUIREMENT",
        help="The package that matters. For a date, this is what gets installed. Repeatable.",
    ),
]


@with_quiet_project
def drift(
    project: "Project",
    a: Annotated[str, typer.Argument(help=f"Where things work. {ENVIRONMENT}")],
    b: Annotated[str, typer.Argument(help="Where they do not, in any of those forms.")],
    requirements: For = None,
    format: FormatOption = "text",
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
    format: FormatOption = "text",
) -> None:
    """Build a copy of an environment, such as the one that CI had.

    Example: apiwitness reproduce ci.log --into .venv-ci
    """
    made = project.reproduce(
        environment, into, requirements=requirements or (), piped=piped_for(environment)
    )
    output.finish(made, format)


@with_project
def bisect(
    project: "Project",
    requirement: Annotated[
        str, typer.Argument(help="The package to install, such as 'openai==1.55.2'.")
    ],
    good: Annotated[
        str | None,
        typer.Option(
            metavar="ENVIRONMENT",
            help="Where it works. Default: the dependencies on the release's upload date.",
        ),
    ] = None,
    bad: Annotated[
        str | None,
        typer.Option(metavar="ENVIRONMENT", help="Where it fails. Default: today's dependencies."),
    ] = None,
    command: Annotated[
        str | None,
        typer.Option(
            metavar="CMD",
            help="The test to run, outside the sandbox. Default: import the package, inside it.",
        ),
    ] = None,
    format: FormatOption = "text",
) -> None:
    """Find the releases that broke a command, and the pins that fix it.

    Example: apiwitness bisect 'openai==1.55.2' --command 'python use.py'
    """
    found = project.bisect(
        requirement, good=good, bad=bad, command=command, piped=piped_for(good, bad)
    )
    output.finish(found, format)
