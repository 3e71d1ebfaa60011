"""`apiwitness show`, `history`, `events`, `search`, `examples` and `mcp`."""

import enum
from typing import TYPE_CHECKING, Annotated

import typer

from .options import EVENT_BASE_HELP, USUAL, with_options
from .quick import print_answer

if TYPE_CHECKING:
    from ..project import Project


class LookupFormat(enum.StrEnum):
    """The formats of a look-up."""

    TEXT = "text"
    JSON = "json"


Name = Annotated[str, typer.Argument(help="A full path or a short name, in any letter case.")]
Words = Annotated[list[str], typer.Argument(help="A name, or plain words.")]
In = Annotated[
    str | None,
    typer.Option(
        "--in",
        metavar="RELEASE",
        help="name or name==version. Default: what the project has installed or locked.",
    ),
]
Format = Annotated[LookupFormat, typer.Option(case_sensitive=False, help="Print text or json.")]
Limit = Annotated[int, typer.Option(metavar="N", help="How many, at most.")]
lookup = with_options(*(n for n in USUAL if n not in ("event_bases", "additions", "jobs")))


@lookup
def show(
    project: "Project", name: Name, release: In = None, format: Format = LookupFormat.TEXT
) -> None:
    """Show a name's verified signature and documentation. Exits 1 if it is not there.

    Example: apiwitness show httpx.Client.get
    """
    raise typer.Exit(print_answer(project.show(name, release=release), format))


@lookup
def history(
    project: "Project", name: Name, release: In = None, format: Format = LookupFormat.TEXT
) -> None:
    """List the releases that have a name, each change to it, and what replaced it.

    Example: apiwitness history httpx.Client
    """
    raise typer.Exit(print_answer(project.history(name, release=release), format))


@lookup
def events(
    project: "Project",
    bases: Annotated[
        list[str] | None, typer.Option("--event-base", metavar="CLASS", help=EVENT_BASE_HELP)
    ] = None,
    release: In = None,
    format: Format = LookupFormat.TEXT,
) -> None:
    """List the event classes, with their discriminators and fields.

    Example: apiwitness events --event-base h11.Event
    """
    raise typer.Exit(print_answer(project.events(release=release, bases=bases or ()), format))


@lookup
def search(
    project: "Project",
    words: Words,
    kind: Annotated[
        str | None, typer.Option(help="Only this kind: class, function, method, field…")
    ] = None,
    module: Annotated[str | None, typer.Option(help="Only what is under this module.")] = None,
    limit: Limit = 5,
    release: In = None,
    format: Format = LookupFormat.TEXT,
) -> None:
    """Search names and docstrings.

    Example: apiwitness search follow redirects --kind class
    """
    results = project.search(
        " ".join(words), release=release, kind=kind and kind.lower(), module=module, limit=limit
    )
    raise typer.Exit(print_answer(results, format))


@lookup
def examples(
    project: "Project",
    words: Words,
    limit: Limit = 3,
    release: In = None,
    format: Format = LookupFormat.TEXT,
) -> None:
    """Find example code, each piece checked against the release.

    Example: apiwitness examples stream a response
    """
    found = project.examples(" ".join(words), release=release, limit=limit)
    raise typer.Exit(print_answer(found, format))


@lookup
def mcp(project: "Project", release: In = None) -> None:
    """Serve the look-ups to coding agents, over standard input and output.

    Example: apiwitness mcp
    """
    project.mcp(release=release)
