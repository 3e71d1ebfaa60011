"""The program: its commands, what `--help` prints, and what becomes of each kind of failure."""

import enum
import gc
import os
import shutil
import sys
import traceback
from collections import defaultdict
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup

from ..support.errors import CouldNotFindOut, InputError
from ..support.processes import shared_standby
from ..support.redaction import remember
from ..support.transaction import writes
from . import commands, lookups
from .output import Exit, complain

# The commands, under the question that they answer.
QUESTIONS = {
    "Will my code work?": ("upgrade", "check"),
    "What changed between releases?": ("run", "diff"),
    "Why did it break?": ("explain", "drift", "reproduce", "bisect"),
    "What does this release offer?": ("show", "search", "examples", "history", "events", "mcp"),
    "How do I run it every night, and share the results?": ("init", "publish", "verify", "clean"),
}
WIDEST = 100
NAME_COLUMN = 26


class CommandWithHelp(TyperCommand):
    """A command whose help lists its parameters as a user types them, not by their Python types."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        """Write the usage, the docstring, and a section for each group of options."""
        arguments = [each for each in self.params if isinstance(each, TyperArgument)]
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            title = "Arguments" if parameter in arguments else "Options"
            sections[getattr(parameter, "rich_help_panel", None) or title].append(_row(parameter))
        usage = " ".join(["[OPTIONS]", *map(_as_typed, arguments)])
        _write(formatter, f"{ctx.command_path} {usage}", self.help or "", sections)


class GroupWithHelp(TyperGroup):
    """The program itself, whose help groups the commands by the question that they answer."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        """Write the usage, the docstring, and a section for each question."""
        summaries = {
            name: (command.help or "").partition("\n\n")[0]
            for name, command in self.commands.items()
        }
        width = max(map(len, summaries))
        sections = {
            question: [(name.ljust(width), summaries[name]) for name in names]
            for question, names in QUESTIONS.items()
        }
        sections["Options"] = [_row(parameter) for parameter in self.get_params(ctx)]
        _write(formatter, f"{ctx.command_path} COMMAND [OPTIONS]", self.help or "", sections)


def _write(
    formatter: Any, usage: str, description: str, sections: dict[str, list[tuple[str, str]]]
) -> None:
    formatter.width = min(shutil.get_terminal_size().columns, WIDEST) - 1
    formatter.write(f"Usage: {usage}\n\n")
    formatter.write_text(description)
    for title, rows in sections.items():
        formatter.write(f"\n{title}\n")
        with formatter.indentation():
            formatter.write_dl(rows, col_max=NAME_COLUMN)


def _as_typed(argument: TyperArgument) -> str:
    name = (argument.metavar or argument.name or "").upper() + ("..." * (argument.nargs != 1))
    return name if argument.required else f"[{name}]"


def _row(parameter: Any) -> tuple[str, str]:
    """A parameter as it is typed, and what it does."""
    text = parameter.help or ""
    if isinstance(parameter, TyperArgument):
        return _as_typed(parameter).strip("[]"), text
    spelling = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.is_flag:
        return spelling, text
    default = parameter.default
    if parameter.required:
        text += " Required."
    elif default is not None:
        text += f" Default: {default.value if isinstance(default, enum.Enum) else default}."
    return f"{spelling} {parameter.metavar or parameter.name.upper()}", text


app = typer.Typer(
    cls=GroupWithHelp,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name in chain.from_iterable(QUESTIONS.values()):
    app.command(cls=CommandWithHelp)(getattr(commands, name, None) or getattr(lookups, name))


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
