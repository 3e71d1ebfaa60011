"""`apiwitness diff`."""

from typing import TYPE_CHECKING, Annotated

import typer

from . import output
from .options import FormatOption, with_project

if TYPE_CHECKING:
    from ..project import Project


@with_project
def diff(
    project: "Project",
    old: Annotated[
        str, typer.Argument(help="name==version, a wheel, a project folder or a snapshot file.")
    ],
    new: Annotated[
        str, typer.Argument(help="The newer side, in any of those forms, or only a version.")
    ],
    format: FormatOption = "text",
) -> None:
    """Show what changed between two releases of a package.

    Exits 1 if a change is breaking.

    Example: apiwitness diff httpx==0.27.2 httpx==0.28.0
    """
    output.finish(project.diff(old, new), format)
