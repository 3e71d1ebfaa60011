"""`apiwitness show`, `history`, `events`, `search`, `examples` and `mcp`."""

import enum
from typing import Annotated

import typer

from .quick import answer


class LookupFormat(enum.StrEnum):
    """The formats of a look-up."""

    TEXT = "text"
    JSON = "json"


Name = Annotated[str, typer.Argument(help="A full path or a short name, in any letter case.")]
Words = Annotated[list[str], typer.Argument(help="A name, or plain words.")]
In = Annotated[
    str | None,
    typer.Option(
        "--in", metavar="RELEASE", help="name or name==version. Default: the newest stored."
    ),
]
Store = Annotated[
    str | None,
    typer.Option(
        metavar="DIR_OR_URL",
        help="Snapshots, or a published site. Default: APIWITNESS_STORE, else your data folder.",
    ),
]
Config = Annotated[
    str | None, typer.Option(metavar="FILE", help="Default: apiwitness.toml, else pyproject.toml.")
]
Format = Annotated[
    LookupFormat, typer.Option(case_sensitive=False, help="How to print the result.")
]
Limit = Annotated[int, typer.Option(metavar="N", help="How many, at most.")]


def show(
    name: Name,
    release: In = None,
    store: Store = None,
    config: Config = None,
    format: Format = LookupFormat.TEXT,
) -> None:
    """Show a name's verified signature and documentation. Exits 1 if it is not there.

    Example: apiwitness show Client.get --in httpx==0.28.1
    """
    raise typer.Exit(answer("show", name, release, store, config, format))


def history(
    name: Name,
    release: In = None,
    store: Store = None,
    config: Config = None,
    format: Format = LookupFormat.TEXT,
) -> None:
    """List the stored releases that have a name, and each change to it.

    Example: apiwitness history httpx.Client
    """
    raise typer.Exit(answer("history", name, release, store, config, format))


def events(
    bases: Annotated[
        list[str] | None,
        typer.Option(
            "--event-base", metavar="CLASS", help="Its subclasses are the events. Repeatable."
        ),
    ] = None,
    release: In = None,
    store: Store = None,
    config: Config = None,
    format: Format = LookupFormat.TEXT,
) -> None:
    """List the event classes, with their discriminators and fields.

    Example: apiwitness events --event-base h11.Event
    """
    raise typer.Exit(answer("events", "", release, store, config, format, bases=bases or ()))


def search(
    words: Words,
    kind: Annotated[
        str | None, typer.Option(help="Only this kind: class, function, method, field…")
    ] = None,
    module: Annotated[str | None, typer.Option(help="Only what is under this module.")] = None,
    limit: Limit = 5,
    release: In = None,
    store: Store = None,
    config: Config = None,
    format: Format = LookupFormat.TEXT,
) -> None:
    """Search names and docstrings.

    Example: apiwitness search follow redirects --kind class
    """
    raise typer.Exit(
        answer(
            "search",
            " ".join(words),
            release,
            store,
            config,
            format,
            limit=limit,
            kind=kind and kind.lower(),
            module=module,
        )
    )


def examples(
    words: Words,
    limit: Limit = 3,
    release: In = None,
    store: Store = None,
    config: Config = None,
    format: Format = LookupFormat.TEXT,
) -> None:
    """Find example code, each piece checked against the release.

    Example: apiwitness examples stream a response
    """
    raise typer.Exit(
        answer("examples", " ".join(words), release, store, config, format, limit=limit)
    )


def mcp(release: In = None, store: Store = None, config: Config = None) -> None:
    """Serve the look-ups to coding agents, over standard input and output.

    Example: apiwitness mcp --in httpx
    """
    from ..project import Project

    Project(store=store, config=config).mcp(release=release)
