"""`apiwitness drift`, `reproduce` and `bisect`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from . import output
from .options import FormatOption, with_settings
from .output import Exit, Format

if TYPE_CHECKING:
    from ..config.settings import Settings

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


def _piped(*arguments: str | None) -> bytes:
    from ..listings.reading import LARGEST_LISTING, STANDARD_INPUT

    content = sys.stdin.buffer.read(LARGEST_LISTING + 1) if STANDARD_INPUT in arguments else b""
    if len(content) > LARGEST_LISTING:
        raise InputError(
            f"Standard input is larger than the limit of {LARGEST_LISTING >> 20} MB. "
            "Give only the install step."
        )
    return content


@with_settings
def drift(
    settings: "Settings",
    a: Annotated[str, typer.Argument(help=f"Where it works. {ENVIRONMENT}")],
    b: Annotated[str, typer.Argument(help="Where it does not.")],
    requirements: For = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Explain why two environments behave differently.

    Example: apiwitness drift .venv ci.log
    """
    from ..drift import pipeline as comparing
    from ..drift.text import describe_drift

    result = comparing.drift(a, b, settings, requirements or (), output.progress(), _piped(a, b))
    output.show(result, describe_drift(result, brief=format == Format.TEXT), format)
    raise typer.Exit(
        Exit.WRONG if result.breaks else Exit.UNKNOWN if result.unanswered else Exit.FINE
    )


@with_settings
def reproduce(
    settings: "Settings",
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
    from ..drift.text import describe_reproduction
    from ..reproduce import pipeline as reproducing

    result = reproducing.reproduce(
        environment, into, settings, requirements or (), output.progress(), _piped(environment)
    )
    output.show(result, describe_reproduction(result), format)
    raise typer.Exit(Exit.WRONG if result.mismatches else Exit.FINE)


@with_settings
def bisect(
    settings: "Settings",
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
    from ..bisect import pipeline as bisecting
    from ..bisect.text import describe_bisection

    result = bisecting.bisect(
        requirement, settings, good, bad, command, output.progress(), _piped(good, bad)
    )
    output.show(result, describe_bisection(result), format)
