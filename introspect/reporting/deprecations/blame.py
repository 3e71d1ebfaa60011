"""Decide from the stack whether a warning is the project's concern, and which package raised it.

Nothing here runs a hook of the user's objects, or keeps a frame.
"""

from __future__ import annotations

import os
import sys
from io import FileIO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

globals()["__builtins__"] = dict(sys.modules["builtins"].__dict__)  # tests patch them

OWN, PYTHON, UNKNOWN = ".", "", "?"
"""The home of code is one of these, or the first part of its path in site-packages."""
IN_FUNCTION = 1  # the flag of code whose variables are not its globals
FUNCTION: Any = type(lambda: None)
_STANDARD = os.path.dirname(os.__file__) + os.sep
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_MRO, _DICT, _MODULE = (
    type.__dict__[name].__get__ for name in ("__mro__", "__dict__", "__module__")
)


class Project:
    """Knows the project's files: those in its folder, and those that its wheel installed."""

    def __init__(self, folder: str, installed: list[str]) -> None:
        self._folders = os.path.join(folder, ""), os.path.join(os.path.realpath(folder), "")
        self._installed = set(installed)
        self._start = os.path.join(os.getcwd(), "")
        self._homes: dict[str, str] = {}

    def home(self, file: str) -> str:
        """Code that was compiled from a string counts as Python's, since it only hands calls on."""
        if file not in self._homes:
            _, found, inner = file.replace("\\", "/").rpartition("-packages/")
            if file == UNKNOWN:
                home = UNKNOWN
            elif file.startswith(_OURS) or file[:1] in ("<", ""):
                home = PYTHON
            elif found:
                home = OWN if inner in self._installed else inner.partition("/")[0]
            elif self.path(file).startswith(self._folders):
                home = OWN
            else:
                is_standard = file.startswith(_STANDARD) or "lib-dynload" in file or "DLLs" in file
                home = PYTHON if is_standard else UNKNOWN
            self._homes[file] = home
        return self._homes[file]

    def path(self, file: str) -> str:
        """Python 3.8 gives a script's path as it was typed. Tests patch `os.path`."""
        return file if file[:1] in "/\\" or file[1:2] == ":" else self._start + file

    def own_frame(self, frame: Any) -> Any:
        """The project's innermost frame, from this one outwards; None if there is none."""
        while frame is not None and self.home(frame.f_code.co_filename) != OWN:
            frame = frame.f_back
        return frame


class Stack:
    """The frames from the project's line to the one that raises a warning."""

    def __init__(self, project: Project, own: Any, top: Any, text: str) -> None:
        self._project = project
        self._own = own
        self._text = text
        self._words = _words(text)
        self._frames: list[Any] = []
        """The outermost first, without the project's."""
        while top is not own:
            self._frames.insert(0, top)
            top = top.f_back
        self._foreign = [frame for frame in self._frames if self._home(frame)]

    def blame(self, category: type, module: str) -> tuple[str, str] | None:
        """The file of the package that warns the project, and the name of what the project used.

        The file is `PYTHON` or `UNKNOWN` if there is no such package. `module` is the one that the
        warning's `stacklevel` points to. None if the warning is not the project's concern.
        """
        is_aimed = module == module_of(self._own)
        if self._is_written_by_project() or not (is_aimed or self._is_misdirected(module)):
            return None
        wrapped = next(self._wrapped(), None)
        # The import system is only the way to a module.
        called = [frame for frame in self._frames if not _is_machinery(frame)]
        callee = next(iter(self._foreign or called), None)
        kind = _file_of(_MODULE(category))
        if wrapped:
            file, name = wrapped
        elif callee:
            file = callee.f_code.co_filename
            code = callee.f_code
            name = _public(module_of(callee), getattr(code, "co_qualname", code.co_name))
        else:
            file, name = self._compiled()
        home, kinds_home = self._project.home(file), self._project.home(kind)
        if not wrapped and kinds_home not in (PYTHON, UNKNOWN, home):
            file, home, name = kind, kinds_home, _MODULE(category).partition(".")[0]
        if home == OWN:
            return None
        return (home if home in (PYTHON, UNKNOWN) else file), name

    def _home(self, frame: Any) -> str:
        return self._project.home(frame.f_code.co_filename)

    def _is_written_by_project(self) -> bool:
        """Whether the project warns of its own code, by itself or through a package's helper."""
        if not self._frames:
            return any(name.endswith(("warn", "warn_explicit")) for name in self._line)
        called = self._frames[0].f_code.co_name
        texts = (text for text in self._own.f_code.co_consts if type(text) is str)
        is_helper = "warn" in called or "deprecat" in called
        return is_helper and any(" " in text.strip() and text in self._text for text in texts)

    def _is_misdirected(self, module: str) -> bool:
        """Whether a warning that points elsewhere is only given the wrong `stacklevel`.

        It is not if a package uses another's deprecated code, or its own.
        """
        outer, frame = {"sys"}, self._own
        while frame is not None:
            outer.add(module_of(frame))
            frame = frame.f_back
        if not self._frames:  # the compiler's warnings point to a file that does not run yet
            return module in outer
        *between, raiser = self._frames
        home, name = self._home(raiser), raiser.f_code.co_name
        if "warn" not in raiser.f_code.co_names or (not home and between):
            return False  # it is compiled code's, at this package's line
        callers = [frame for frame in between if self._home(frame)]
        if any(self._home(f) != home or f.f_code.co_name == "<module>" for f in callers):
            return False
        is_about_raiser = name in self._words and not name.startswith("_")
        return not (callers and is_about_raiser and name not in self._line)

    def _wrapped(self) -> Iterator[tuple[str, str]]:
        """The file and name of what a decorator has marked, which may be from another package."""
        for frame in (frame for frame in self._frames if frame.f_code.co_freevars):
            code, values = frame.f_code, frame.f_locals
            for value in map(values.get, (*code.co_freevars, *code.co_varnames[:1])):
                is_class = issubclass(type(value), type) and not issubclass(value, Warning)
                if is_class or type(value) is FUNCTION:
                    notice = (_DICT(value) if is_class else value.__dict__).get("__deprecated__")
                    is_marked = type(notice) is str and notice == self._text
                    if is_marked or value.__name__ in self._words:
                        module = str(value.__module__)
                        yield _file_of(module), _public(module, value.__qualname__)

    def _compiled(self) -> tuple[str, str]:
        """Compiled code has no frame, so it is sought among what the project's line names."""
        own, words = self._own, [word.lower() for word in self._words]
        names = {**own.f_globals, **(own.f_locals if own.f_code.co_flags & IN_FUNCTION else {})}
        tops = []
        for chain in self._chains:
            scope: Any = names
            for name in chain:
                if name not in scope:
                    break
                tops += [module.partition(".")[0] for module in _modules_of(scope[name])]
                scope = _members(scope[name])

        def is_package(top: str) -> bool:
            return self._project.home(_file_of(top)) not in (OWN, PYTHON, UNKNOWN)

        named = [top for top in tops if top.lstrip("_").lower() in words]
        versioned = [word for word, after in zip(words, words[1:]) if after.isdigit()]
        packages = {*filter(is_package, named)} or {*filter(is_package, versioned)}
        if not packages and (named or "python" in words):
            return PYTHON, next(iter(named), "").lstrip("_")
        top, *others = packages or {*filter(is_package, tops)} or {""}
        return (_file_of(top), top) if top and not others else (UNKNOWN, "")

    @property
    def _line(self) -> set[str]:
        return {name for chain in self._chains for name in chain}

    @property
    def _chains(self) -> list[list[str]]:
        """The dotted names on the project's line."""
        try:
            with FileIO(self._project.path(self._own.f_code.co_filename)) as stream:
                line = (
                    stream.readall().splitlines()[self._own.f_lineno - 1].decode("utf-8", "replace")
                )
        except (OSError, IndexError, TypeError):
            return []
        return [chain.split(".") for chain in _words(line, ".")]


def module_of(frame: Any) -> str:
    """The name of the module whose code a frame runs."""
    return str(dict.get(frame.f_globals, "__name__", "<string>"))


def _words(text: str, also: str = "") -> list[str]:
    return "".join(c if c.isalnum() or c in f"_{also}" else " " for c in text).split()


def _members(value: Any) -> Any:
    try:
        return object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}


def _file_of(module: str) -> str:
    """A part of a compiled module has no file of its own."""
    file = _members(sys.modules.get(module)).get("__file__")
    parent = module.rpartition(".")[0]
    return file if type(file) is str else _file_of(parent) if parent else PYTHON


def _modules_of(value: Any) -> list[str]:
    """The modules that a value, or its class and that one's bases, come from."""
    kind = type(value)
    if issubclass(kind, type(sys)):
        return [str(_members(value).get("__name__"))]
    if kind in (FUNCTION, type(len)):
        return [str(value.__module__ or "builtins")]
    return [str(_MODULE(base)) for base in _MRO(value if issubclass(kind, type) else kind)]


def _is_machinery(frame: Any) -> bool:
    file = frame.f_code.co_filename
    return bool(file.startswith((_OURS, "<frozen importlib")) or module_of(frame) == "importlib")


def _public(module: str, qualified: str) -> str:
    """The shortest public path to a module, function or class, else its package's import name."""
    parts, modules = [p for p in qualified.split(".") if not p.startswith("__")], module.split(".")
    if parts in ([], ["<module>"]):
        return module.partition("._")[0]
    original = _members(sys.modules.get(module)).get(parts[0], sys)
    for count in range(1, len(modules) + 1):
        path = [*modules[:count], *parts]
        is_there = _members(sys.modules.get(".".join(modules[:count]))).get(parts[0]) is original
        if is_there and not any(part.startswith(("_", "<")) for part in path):
            return ".".join(path)
    return modules[0]
