"""The commands, and what becomes of each kind of failure."""

import gc
import os
import sys
import traceback
from typing import Annotated

import typer

from ..support.errors import CouldNotFindOut, InputError
from ..support.processes import shared_standby
from ..support.redaction import remember
from ..support.transaction import writes
from .check import check
from .diff import diff
from .environments import bisect, drift, reproduce
from .explain import explain
from .help import CommandWithHelp, GroupWithHelp
from .lookups import events, examples, history, mcp, search, show
from .output import Exit, complain
from .run import run
from .sites import publish, verify
from .upgrade import upgrade
from .upkeep import clean, init

app = typer.Typer(
    cls=GroupWithHelp,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    run,
    diff,
    check,
    upgrade,
    explain,
    drift,
    reproduce,
    bisect,
    show,
    history,
    events,
    search,
    examples,
    mcp,
    init,
    publish,
    verify,
    clean,
):
    app.command(cls=CommandWithHelp)(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"apiwitness {version('apiwitness')}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Find out which releases of your dependencies your code works with, and what changed in each.

    `apiwitness COMMAND --help` describes a command, with an example.
    """


def run_app(arguments: list[str]) -> None:
    """Carry out a command line, and turn each failure into a message and an exit code."""
    gc.set_threshold(100_000)  # snapshots are many small objects and no cycles
    remember([arguments, " ".join(arguments)])  # a usage error repeats them
    try:
        with shared_standby():
            app(arguments, prog_name="apiwitness")
    except Exception as error:
        if os.environ.get("APIWITNESS_DEBUG"):
            traceback.print_exc()
        message = _explain(error)
        complain(message if writes.outcome in message else f"{message} {writes.outcome}")
        sys.exit(Exit.BAD_INPUT if isinstance(error, InputError) else Exit.UNKNOWN)


def _explain(error: Exception) -> str:
    from reconcile.serialization import DamagedSnapshot

    if isinstance(error, InputError | CouldNotFindOut):
        return str(error)
    if isinstance(error, DamagedSnapshot):
        return f"A snapshot is damaged: {error}. Delete it, and `apiwitness run` builds it again."
    if isinstance(error, OSError) and error.strerror:
        return (
            f"{error.filename or 'A file'}: {error.strerror}. Fix that and run again; "
            "nothing stored is lost."
        )
    return (
        f"apiwitness hit a bug of its own ({type(error).__name__}: {error}). "
        "Set APIWITNESS_DEBUG=1 for the traceback."
    )
