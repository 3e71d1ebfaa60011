"""What the failing code says of itself: in the log, and in the project if that is at hand."""

import ast
import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ...analysis.flow.codebase import Codebase, read_project
from ...analysis.flow.references import dotted
from ...execution.tracebacks import Frame, Raised
from ...manifests.config.settings import Settings
from ...support.errors import InputError
from ...support.files import read_python

LARGEST_FILE = 4 << 20
LONGEST_STATEMENT = 30
IMPORT = re.compile(
    r"(?m)^[ \t]*+(?:from [\w.]++ import (?:\([\w\s,]{0,2000}+\)|[\w, ]++)|import [\w., ]++)"
)
# Code that was compiled from a string, and the launchers that an installer writes.
GENERATED = re.compile(r"^<(?!stdin>|ipython)|/(?:bin/[^/.]++|Scripts/.++)$")
CHAIN = re.compile(r"(?<![\w.])[A-Za-z_][\w.]*+|(?<=[)\]])\.[\w.]++")
KEYWORD = re.compile(r"[(,]\s*+(\w++) ?=(?!=)")
STRING = re.compile(r""""[^"\n]*+"|'[^'\n]*+'|#.*+""")


class OwnCode:
    """The user's project, read only when a question needs it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def holds(self, frame: Frame) -> bool:
        """Whether a frame is in a file that the user wrote, which CI may have installed."""
        if frame.installed:
            top = frame.installed.partition(".")[0]
            return bool(self.module(top, ()))
        return frame.is_own and not GENERATED.search(frame.file)

    def innermost(self, error: Raised) -> Frame | None:
        """The user's last frame of an error, else of one that led to it."""
        frames = (frame for one in error.chain for frame in reversed(one.frames))
        return next(filter(self.holds, frames), None)

    def file_of(self, frame: Frame) -> str | None:
        """A frame's file, from the project's folder, if it is here and still has that line.

        The log may be from a checkout elsewhere, so ever shorter ends of its path are tried.
        """
        parts = frame.file.split("/")
        tails = ["/".join(parts[at:]) for at in range(1, len(parts) if frame.is_own else 0)]
        line, files = frame.source.partition("\n")[0], [frame.file, *tails]
        if frame.installed and self.holds(frame):
            inner = replace(frame, line=None).place
            files = [inner, f"src/{inner}"]
        found = next((f for f in files if (text := self.text_of(f)) and line in text), None)
        return found and found.removeprefix(f"{self._settings.project.absolute().as_posix()}/")

    def text_of(self, file: str | None) -> str:
        """The text of a Python file; empty if there is none that can be read."""
        path = self._settings.project / (file or "")
        with contextlib.suppress(InputError):
            if path.suffix == ".py" and os.path.isfile(path):
                return read_python(path, LARGEST_FILE)
        return ""

    def module(self, top: str, frames: Iterable[Frame]) -> str | None:
        """The user's own file or package of that import name, if there is one."""
        own = [frame.file for frame in frames if frame.is_own]
        endings = f"/{top}.py", f"/{top}/__init__.py"
        folders = [Path(), Path("src"), *(Path(file).parent for file in own)]
        near = (f"{folder}{ending}" for folder in folders for ending in endings)
        here = (path for path in near if os.path.isfile(self._settings.project / path))
        shown = (file for file in own if f"/{file}".endswith(endings) and "/tests/" not in file)
        return next(map(os.path.normpath, here), None) or next(shown, None)

    def defines(self, name: str) -> bool:
        """Whether the project has a class, function or variable of its own by that name."""
        codebase = self._codebase
        return name in codebase.defined and name not in codebase.imported

    def bases(self, name: str) -> list[str]:
        """The libraries' classes that a class of the user's inherits from."""
        found = (dotted(cls.base) for cls in self._codebase.subclasses if cls.name == name)
        return list(dict.fromkeys(filter(None, found)))

    @property
    def imports(self) -> list[str]:
        """All that the project imports from libraries."""
        return sorted(self._codebase.imports)

    @cached_property
    def _codebase(self) -> Codebase:
        return read_project(self._settings)


class Excerpt:
    """The statement that one frame ran, and the imports that give its names their meaning."""

    def __init__(self, frame: Frame, error: Raised, own: OwnCode) -> None:
        text = own.text_of(own.file_of(frame))
        self.statement = STRING.sub("", _statement(text, frame))
        shown = error.shown if frame.is_own else ()
        self.text = text or "\n".join([*shown, frame.source])
        """The file, or what the log shows of it."""
        self.aliases = dict(_imports(self.text))

    @property
    def imported(self) -> list[str]:
        """The paths that the statement itself imports."""
        return [path for _, path in _imports(self.statement)]

    @property
    def paths(self) -> list[str]:
        """The statement's dotted names, each from its import if that is known. An attribute of a
        call's result starts with a dot."""
        chains = (chain.rstrip(".").partition(".") for chain in CHAIN.findall(self.statement))
        spelled = [self.aliases.get(head, head) + dot + rest for head, dot, rest in chains]
        return self.imported or list(dict.fromkeys(spelled))

    @property
    def keywords(self) -> list[str]:
        """The keywords that the statement passes."""
        return KEYWORD.findall(self.statement)

    def defines(self, name: str) -> bool:
        """Whether the file has a class or function of that name."""
        return bool(re.search(rf"(?m)^[ \t]*+(?:class|def) {re.escape(name)}\b", self.text))

    def bases(self, name: str) -> list[str]:
        """What the file's class of that name inherits from."""
        found = re.search(rf"(?m)^[ \t]*+class {re.escape(name)}\(([^)]*+)\)", self.text)
        chains = (chain.partition(".") for chain in CHAIN.findall(found[1] if found else ""))
        return [
            self.aliases[head] + dot + rest for head, dot, rest in chains if head in self.aliases
        ]


def _statement(text: str, frame: Frame) -> str:
    """Before 3.13, a traceback shows only the first line of a statement."""
    lines = text.split("\n")[(frame.line or 1) - 1 :][:LONGEST_STATEMENT]
    shown = frame.source.split("\n")
    is_current = bool(text and lines and frame.line) and shown[0] in lines[0]
    statement = ""
    for line in lines if is_current else shown:
        statement += STRING.sub("", line).strip() + "\n"
        if sum(map(statement.count, "([{")) <= sum(map(statement.count, ")]}")):
            break
    return statement


def _imports(text: str) -> Iterator[tuple[str, str]]:
    """Each name that an absolute import binds, and its path. The text need not parse as a whole."""
    for found in IMPORT.finditer(text):
        with contextlib.suppress(SyntaxError):
            match ast.parse(found[0].strip()).body[0]:
                case ast.ImportFrom(module=module, names=names, level=0):
                    yield from ((n.asname or n.name, f"{module}.{n.name}") for n in names)
                case ast.Import(names=names):
                    yield from ((n.asname or n.name, n.name) for n in names)
