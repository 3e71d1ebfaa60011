"""`apiwitness diff`."""

from typing import TYPE_CHECKING, Annotated

import typer

from . import output
from .options import FormatOption, with_settings
from .output import Exit, Format

if TYPE_CHECKING:
    from ..config.settings import Settings


@with_settings
def diff(
    settings: "Settings",
    old: Annotated[
        str, typer.Argument(help="name==version, a wheel, a project folder or a snapshot file.")
    ],
    new: Annotated[str, typer.Argument(help="The same, or only a version.")],
    format: FormatOption = Format.TEXT,
) -> None:
    """Show what changed between two releases. Exits 1 on a breaking change.

    Example: apiwitness diff httpx==0.27.2 httpx==0.28.0
    """
    from ..diff import pipeline as comparing
    from ..diff.text import describe_diff

    result = comparing.diff(old, new, settings, output.progress())
    output.show(result, describe_diff(result), format)
    raise typer.Exit(Exit.WRONG if result.breaks else Exit.FINE)
