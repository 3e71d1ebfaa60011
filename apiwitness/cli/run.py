"""`apiwitness run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from . import output
from .options import EVERY, FormatOption, Releases, with_options
from .output import Exit, Format

if TYPE_CHECKING:
    from ..config.settings import Settings
    from ..findings.models import Report


@with_options(*EVERY)
def run(
    settings: "Settings",
    requirement: Annotated[
        str | None, typer.Argument(help="Such as 'httpx>=0.27'. Default: the configuration's.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write report.md and report.json here.")
    ] = None,
    update: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Rewrite the table between this Markdown file's markers."
        ),
    ] = None,
    check: Annotated[
        bool,
        typer.Option("--check", help="With --update: write nothing, and exit 1 if it is stale."),
    ] = False,
    releases: Releases = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Install each release, verify its API, and print the news and the per-version table.

    Example: apiwitness run 'httpx>=0.27' --out report
    """
    from ..findings.text import describe_report
    from ..render.markdown import to_markdown
    from ..render.words import count
    from ..run import pipeline as table
    from ..support.files import refuse_file_as_folder, write_atomically

    if out:
        refuse_file_as_folder(out, f"--out {out}")
    if check and not update:
        raise InputError("--check needs the file to check. Add --update FILE.")
    if update:
        _check_markers(update, requirement, settings)
    report = table.run(requirement, settings, releases or (), output.progress(), remember=not check)
    built = sum(len(package.run.built) for package in report.packages if package.run)
    output.say(
        f"Took new snapshots of {built:,} of "
        f"{count(sum(len(p.versions) for p in report.packages), 'release')}."
    )
    try:
        output.show(report, describe_report(report, brief=format == Format.TEXT), format)
    finally:
        if out:
            write_atomically(
                out / "report.md", to_markdown(describe_report(report, brief=False)).encode()
            )
            write_atomically(out / "report.json", output.as_json(report).encode())
    is_stale = update is not None and _update_table(update, report, write=not check)
    raise typer.Exit(Exit.WRONG if is_stale and check else Exit[report.standing.upper()])


def _check_markers(path: Path, requirement: str | None, settings: "Settings") -> None:
    """Before the run, to refuse a mistake at once."""
    from ..render.marked import MarkedFile

    names = [package.name for package in settings.chosen_packages(requirement)]
    parts = MarkedFile(path).parts
    if requirement and settings.packages[1:] and not all(part.package for part in parts):
        raise InputError(
            f"The table in {path} is for all the configured packages, and this run tries one. "
            f"Leave the requirement out, or write {names[0]} after `start` in the marker."
        )
    named = {part.package or names[0] for part in parts}
    if named.isdisjoint(names):
        raise InputError(
            f"The markers in {path} name {', '.join(sorted(named))}, "
            f"and this run tries {', '.join(names)}. Correct the marker or the requirement."
        )


def _update_table(path: Path, report: "Report", write: bool) -> bool:
    from ..findings.text import describe_tables
    from ..render.markdown import to_markdown
    from ..render.marked import MarkedFile

    if any(release.transient for package in report.packages for release in package.releases):
        output.say(f"The table in {path} was left alone, since a release could not be tried.")
        return False
    is_stale = MarkedFile(path).update(
        lambda name: to_markdown(describe_tables(report, name)), write
    )
    stale = "was brought up to date." if write else "is stale. Run again without --check."
    output.say(f"The table in {path} {stale if is_stale else 'is up to date.'}")
    return is_stale
