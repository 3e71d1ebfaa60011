"""The `bisect` command for an error that no change of API explains."""

import re

from ...environments.specs import EnvironmentSpec
from ...execution.tracebacks import Frame, Raised
from ...snapshots.sources import source_of
from ...support.shells import SHELL
from .code import Excerpt, OwnCode
from .scene import PIPE
from .suspects import Suspects
from .symptoms import symptom_of

# A log is other people's text. These hold nothing that a program takes for an option (`-x`, or
# pytest's `@file`), and nothing that sh, cmd or PowerShell acts on inside quotes.
OPERAND = re.compile(r"[\w./][\w./:+ -]*")
REQUIREMENT = re.compile(r"[A-Za-z0-9][\w.-]*(==\d[\w.+!-]*)?", re.ASCII)


def bisect_command(
    error: Raised, listing: EnvironmentSpec, own: OwnCode, suspects: Suspects
) -> str:
    """What the log does not show as a plain name is left as PACKAGE or COMMAND."""
    name = _package(error, own, suspects)
    requirement = f"{name}=={listing.pins[name]}" if name in listing.pins else name
    requirement = next(filter(REQUIREMENT.fullmatch, (requirement, name)), "PACKAGE")
    bad = [] if listing.label in ("", str(PIPE)) else ["--bad", listing.label]
    command = SHELL.join(_command(error, own))
    return SHELL.join(["apiwitness", "bisect", requirement, *bad, "--command", command])


def _package(error: Raised, own: OwnCode, suspects: Suspects) -> str:
    """The one that the user's code called, else one that the failing file uses."""
    last = max((at for at, frame in enumerate(error.frames) if frame.is_own), default=-1)
    called = [frame.installed for frame in error.frames[last + 1 :] if frame.installed]
    if called:
        return suspects.provider(called[0]) or called[0].partition(".")[0]
    excerpt = Excerpt(error.frames[last] if error.frames else Frame(""), error, own)
    spelled = (path for path in (symptom_of(error).path, *excerpt.paths) if "." in path)
    names = map(suspects.at_hand, (*spelled, *excerpt.aliases.values()))
    return next((name for name in names if name and source_of(name).is_indexed), "PACKAGE")


def _command(error: Raised, own: OwnCode) -> list[str]:
    if error.test:
        return _running("pytest" if ".py" in error.test else "python -m unittest", error.test)
    first = next((frame for frame in error.frames if frame.is_own), None)
    if first is None or not first.file.endswith(".py"):
        return ["COMMAND"]
    name = first.file.rpartition("/")[2]
    if name == "conftest.py":
        return ["pytest"]
    is_test = name.startswith("test_") or name.endswith("_test.py")
    return _running("pytest" if is_test else "python", own.file_of(first) or name)


def _running(program: str, target: str) -> list[str]:
    return [*program.split(), target] if OPERAND.fullmatch(target) else ["COMMAND"]
