"""`apiwitness run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from . import output
from .options import FormatOption, Releases, with_settings
from .output import Exit, Format

if TYPE_CHECKING:
    from ..config.settings import Settings


@with_settings
def run(
    settings: "Settings",
    requirement: Annotated[
        str | None, typer.Argument(help="Such as 'httpx>=0.27'. Default: the configuration's.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write report.md and report.json here.")
    ] = None,
    releases: Releases = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Install each release, verify its API, and print the per-version table.

    Example: apiwitness run 'httpx>=0.27' --out report
    """
    from .. import table
    from ..files import write_atomically
    from ..render.markdown import to_markdown
    from ..report.describing import describe_report

    if out and any(path.is_file() for path in (out, *out.parents)):
        raise InputError(f"--out {out} is a file, or is inside one. Give a folder.")
    report = table.run(requirement, settings, releases or (), output.progress())
    try:
        output.show(report, describe_report(report, brief=format == Format.TEXT), format)
    finally:
        if out:
            write_atomically(
                out / "report.md", to_markdown(describe_report(report, brief=False)).encode()
            )
            write_atomically(out / "report.json", output.as_json(report).encode())
    raise typer.Exit(Exit[report.standing.upper()])
