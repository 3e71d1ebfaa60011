"""The options that commands share."""

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from ..output.formats import FOR_FINDINGS, FORMATS
from ..support.errors import InputError
from .output import progress, say

Command = Callable[..., None]
ENVIRONMENTS = "How releases are installed"
RUNNING = "What is run of your project"
INDEX = "Where packages come from"
CONFIG_HELP = "The configuration. Default: apiwitness.toml, else pyproject.toml."
STORE_HELP = (
    "The folder that keeps the snapshots, or a published site. "
    "Default: APIWITNESS_STORE, else your data folder."
)
EVENT_BASE_HELP = "Treat the subclasses of this class as the package's events. Repeatable."


def _format_option(names: Sequence[str]) -> Any:
    def chosen(name: str) -> str:
        if name.lower() not in names:
            raise BadParameter(f"'{name}' is not one of {', '.join(names)}.")
        return name.lower()

    said = f"Print {', '.join(names[:-1])} or {names[-1]}."
    return Option("--format", metavar="FORMAT", callback=chosen, help=said)


FormatOption = Annotated[str, _format_option([*FORMATS])]
CheckFormatOption = Annotated[str, _format_option([*FORMATS, *FOR_FINDINGS])]
Paths = Annotated[
    list[Path] | None,
    Argument(metavar="PATH", help="Files or folders to check. Default: the whole project."),
]
Checker = Annotated[
    bool | None,
    Option(
        "--checker/--no-checker",
        help="Also ask a type checker, which needs the releases' files. Default: on.",
        show_default=False,
    ),
]
Details = Annotated[
    bool, Option("--details", help="List every finding and place, not the first few.")
]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="Also write report.md and report.json here.")
]
UserCommand = Annotated[
    str | None,
    Option(
        "--command",
        metavar="CMD",
        help="Run these tests on each side, with your rights. "
        "Default: the configuration's command, in a sandbox.",
        rich_help_panel=RUNNING,
    ),
]
Releases = Annotated[
    list[str] | None,
    Option("--release", metavar="VERSION", help="Try only this release of the range. Repeatable."),
]


def _shared(
    config: Annotated[Path | None, Option(metavar="FILE", help=CONFIG_HELP)] = None,
    store: Annotated[
        str | None,
        Option(metavar="DIR_OR_URL", help=STORE_HELP),
    ] = None,
    event_bases: Annotated[
        list[str] | None,
        Option("--event-base", metavar="CLASS", help=EVENT_BASE_HELP),
    ] = None,
    no_run: Annotated[
        bool,
        Option(
            "--no-run",
            help="Only read the project: import none of it, and run no configured command.",
            rich_help_panel=RUNNING,
        ),
    ] = False,
    trust: Annotated[
        bool,
        Option(
            "--trust",
            help="Import the project and run its configured command with your rights, "
            "outside the sandbox.",
            rich_help_panel=RUNNING,
        ),
    ] = False,
    rerun: Annotated[
        bool,
        Option(
            "--rerun",
            help="Run the project again, though its results are remembered.",
            rich_help_panel=RUNNING,
        ),
    ] = False,
    python: Annotated[
        list[str] | None,
        Option(
            metavar="X.Y",
            help="The Python to use. Default: this one, else the nearest that fits. Repeatable.",
            rich_help_panel=ENVIRONMENTS,
        ),
    ] = None,
    as_of: Annotated[
        str | None,
        Option(
            metavar="WHEN",
            help="Ignore what was uploaded after this: now, a date or time, or `release` for "
            "each release's upload date.",
            rich_help_panel=ENVIRONMENTS,
        ),
    ] = None,
    additions: Annotated[
        list[str] | None,
        Option(
            "--with",
            metavar="REQUIREMENT",
            help="Install this too. Repeatable.",
            rich_help_panel=ENVIRONMENTS,
        ),
    ] = None,
    jobs: Annotated[
        int | None,
        Option(
            "--jobs",
            "-j",
            metavar="N",
            help="How many releases to work on at once. Default: one for each core, up to 8.",
            rich_help_panel=ENVIRONMENTS,
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        Option(
            metavar="ADDRESS",
            help="Do the work on this Dask cluster.",
            rich_help_panel=ENVIRONMENTS,
        ),
    ] = None,
    allow_builds: Annotated[
        bool,
        Option(
            "--allow-builds",
            help="Build packages that have no wheel. This runs their code outside the sandbox.",
            rich_help_panel=ENVIRONMENTS,
        ),
    ] = False,
    index_url: Annotated[
        str | None,
        Option(
            metavar="URL", help="The package index. Default: uv's or pip's.", rich_help_panel=INDEX
        ),
    ] = None,
    extra_index_urls: Annotated[
        list[str] | None,
        Option(
            "--extra-index-url",
            metavar="URL",
            help="Another index, which is asked first. Repeatable.",
            rich_help_panel=INDEX,
        ),
    ] = None,
    find_links: Annotated[
        list[str] | None,
        Option(
            metavar="PLACE", help="A folder or page of wheels. Repeatable.", rich_help_panel=INDEX
        ),
    ] = None,
    no_index: Annotated[
        bool, Option("--no-index", help="Use only --find-links.", rich_help_panel=INDEX)
    ] = False,
    offline: Annotated[
        bool,
        Option(
            "--offline", help="Use only what is stored, cached or local.", rich_help_panel=INDEX
        ),
    ] = False,
) -> None:
    """Only its signature is used."""


# For a command of so many small steps that they would bury its answer.
LONG_PAUSE = 30
EVERY = inspect.signature(_shared).parameters
FOR_RUNNING = ("no_run", "trust", "rerun")
USUAL = tuple(name for name in EVERY if name not in ("scheduler", *FOR_RUNNING))


def with_options(*names: str, pause: float = 0) -> Callable[[Command], Command]:
    """`with_project`, for a command that takes only these of the shared options."""
    return functools.partial(with_project, names=names, pause=pause)


def with_project(command: Command, names: tuple[str, ...] = USUAL, pause: float = 0) -> Command:
    """Give a command shared options, and hand it the `project` that they make.

    In a log, its lines of progress are at least `pause` seconds apart.
    """
    parameters = dict(inspect.signature(command).parameters) | {name: EVERY[name] for name in names}
    del parameters["project"]
    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters.values()])

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        from ..project import Project

        given = {name: value for name in names if (value := arguments.pop(name)) is not None}
        project = Project(progress=progress(pause), **given)
        for key in (key for key in project.untrusted_keys if key in names):
            say(
                f"warning: `{key}` in the configuration is ignored, since it lets others' code run "
                f"with your rights. Give --{key.replace('_', '-')} yourself."
            )
        command(project=project, **arguments)

    wrapper.__signature__ = signature  # type: ignore[attr-defined]
    wrapper.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return wrapper


def piped_for(*arguments: str | None) -> bytes:
    """Standard input, if one of these arguments is to come from it."""
    from ..environments.specs.content import LARGEST_SPEC
    from ..environments.specs.reading import STANDARD_INPUT

    content = sys.stdin.buffer.read(LARGEST_SPEC + 1) if STANDARD_INPUT in arguments else b""
    if len(content) > LARGEST_SPEC:
        raise InputError(
            f"Standard input is larger than the limit of {LARGEST_SPEC >> 20} MB. "
            "Give only the install step."
        )
    return content
