"""What `--help` prints. typer's own would show Python's types, such as `<list[Path]>`."""

import enum
import shutil
from collections import defaultdict
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup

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
    """A command whose help lists its arguments and options as a user would type them."""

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
            question: [(name.ljust(width), summaries[name]) for name in names if name in summaries]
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
