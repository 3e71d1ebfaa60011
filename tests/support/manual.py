"""The manual's pages, and a runner for their examples. CONTRIBUTING.md describes the convention."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from typer.main import get_command

from apiwitness.cli.app import app

from .project import ROOT

PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md")))
}
OPTIONS = {
    name: {spelling for parameter in command.params for spelling in parameter.opts}
    for name, command in get_command(app).commands.items()
}
FENCE = re.compile(r"(?ms)^(?P<ticks>`{3,})(?P<info>[^\n]*)\n(?P<body>.*?)^(?P=ticks)$")


class Shown(NamedTuple):
    """A command on a page, with what the page says of its result."""

    command: str
    output: str
    code: int


def blocks(page, language):
    return [f["body"] for f in FENCE.finditer(PAGES[page]) if f["info"].split()[:1] == [language]]


def real_date(page):
    """The date that pins the examples of a page which uses real packages."""
    found = re.search(r"(?m)^<!-- examples: real packages, as of (\S+) -->$", PAGES[page])
    return found and found[1]


def commands_in(block):
    for text in re.split(r"(?m)^\$ ", block)[1:]:
        command, _, output = text.partition("\n")
        ending = re.search(r"(?m)^\[exit (\d+)\]\s*\Z", output)
        yield (
            Shown(command, output[: ending.start()], int(ending[1]))
            if ending
            else Shown(command, output, 0)
        )


def matches(shown, printed):
    """Whether that is what the page shows, where `...` is any text and line breaks are spaces."""
    shown = shown.replace("3.11", "{}.{}".format(*sys.version_info))
    pieces = [re.escape(" ".join(piece.split())) for piece in shown.split("...")]
    return re.fullmatch(".*?".join(pieces), " ".join(printed.split())) is not None


def follow(project, text):
    """Do what a page says, from top to bottom: write its files, run its commands, and compare."""
    for fence in FENCE.finditer(text):
        if name := re.search(r'title="([^"]+)"', fence["info"]):
            project.write(name[1], fence["body"])
        elif fence["info"] == "console":
            for shown in commands_in(fence["body"]):
                code, printed, errors = _run(project, shown.command)
                assert code == shown.code and matches(shown.output, printed), (
                    f"The page shows:\n$ {shown.command}\n{shown.output}[exit {shown.code}]\n\n"
                    f"It printed:\n{printed}[exit {code}]\n\n{errors}"
                )


def _run(project, command):
    program, *arguments = shlex.split(command)
    if program != "apiwitness":
        path = os.pathsep.join([str(Path(sys.executable).parent), project.env["PATH"]])
        done = subprocess.run(
            command,
            shell=True,
            cwd=project.folder,
            env={**project.env, "PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return done.returncode, done.stdout, ""
    takes_source = project.source[0] in OPTIONS.get(arguments[0], ())
    result = (project.cli if takes_source else project.plain)(*arguments)
    return result.code, result.err if result.code == 2 else result.out, result.err
