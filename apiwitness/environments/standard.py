"""Find the modules of an interpreter's standard library, without importing them."""

import functools
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from reconcile.symbols import Package

from ..support.installed import PYTHON
from ..support.processes import answer_of
from .distribution import MODULE_FILE, Distribution, ModuleFiles
from .interpreters import Interpreter
from .uv import InstallError

QUERY = (
    "import json, os, sys; print(json.dumps([os.path.dirname(os.__file__), sys.path, "
    "sys.builtin_module_names, sorted(getattr(sys, 'stdlib_module_names', ()))]))"
)
# CPython's own tests and samples, its helpers for one platform, and what a distributor adds.
LEFT_OUT = re.compile(
    r"test|_test\w+|_ctypes_test|_?xx\w+|__\w*hello\w*__|__main__|_\w+_support|sitecustomize"
    r"|_sysconfigdata\w+"
)
# Importing these prints, opens a browser or a window, or runs a program.
NOT_IMPORTED = re.compile(r"antigravity|this|idlelib|turtledemo|.+\.(__main__|tests?)")
OWN_NAME = re.compile(rb"""(?m)^__name__ = ["'](\w+\.\w+)["']""")
# What some builds of 3.8 and 3.9 lack. Later ones tell, in `sys.stdlib_module_names`.
OPTIONAL_BEFORE_3_10 = """
    _bz2 _crypt _ctypes _curses _curses_panel _dbm _decimal _gdbm _hashlib _lzma _msi _overlapped
    _posixshmem _posixsubprocess _scproxy _sqlite3 _ssl _tkinter _uuid _winapi ensurepip fcntl grp
    idlelib lib2to3 msilib msvcrt nis nt ossaudiodev posix pwd readline resource spwd syslog termios
    tkinter turtle turtledemo winreg winsound zlib
"""


def read_standard_library(interpreter: Interpreter) -> Distribution:
    """The standard library as a package.

    A module that only other platforms or builds have is listed too. Its import fails, and so it is
    unverified, which is not absent.
    """
    folder, top_level = _top_level(interpreter)
    modules = dict(_with_submodules(top_level, folder))
    modules |= _renamed(modules, folder)
    if "distutils" in modules and "distutils.core" not in modules:
        modules["distutils"] = {}  # Debian leaves a stump, and ships the rest apart
    importable = [name for name in modules if not NOT_IMPORTED.fullmatch(name)]
    if not modules.get("distutils"):
        importable = [name for name in importable if name.partition(".")[0] != "distutils"]
    minor = interpreter.minor
    return Distribution(
        Package(name=PYTHON, version=minor, python=minor, roots=tuple(sorted(top_level))),
        folder,
        dict(sorted(modules.items())),
        sorted(importable, key=lambda name: ("._" in f".{name}", name)),
    )


def _renamed(modules: dict[str, ModuleFiles], home: Path) -> dict[str, ModuleFiles]:
    """The public modules that have no file, since a private one takes their name."""
    private = (files for name, files in modules.items() if name[0] == "_" and "source" in files)
    return {
        match[1].decode(): files.copy()
        for files in private
        if (match := OWN_NAME.search((home / files["source"]).read_bytes()))
        and match[1].decode() not in modules
    }


def standard_roots(interpreter: Interpreter) -> set[str]:
    """The names of an interpreter's top-level standard modules."""
    return set(_top_level(interpreter)[1])


@functools.cache
def _top_level(interpreter: Interpreter) -> tuple[Path, dict[str, ModuleFiles]]:
    try:
        answer = answer_of([interpreter.path, "-I", "-S", "-c", QUERY], b"", seconds=60)
        home, search_path, built_in, listed = json.loads(answer or "")
    except (OSError, ValueError) as error:
        raise InstallError(
            f"Python {interpreter.version} does not say where its standard library is. "
            "Install it again.",
            transient=True,
        ) from error
    folder = Path(home)
    modules: dict[str, ModuleFiles] = {
        name: {} for name in (*(listed or OPTIONAL_BEFORE_3_10.split()), *built_in)
    }
    for entry in reversed(search_path):
        if os.path.isdir(entry):
            modules.update(_modules_in(Path(entry), folder))
    return folder, {name: files for name, files in modules.items() if not LEFT_OUT.fullmatch(name)}


def _modules_in(folder: Path, home: Path) -> Iterator[tuple[str, ModuleFiles]]:
    for path in sorted(folder.iterdir()):
        match = MODULE_FILE.fullmatch(path.name)
        if path.name.isidentifier() and (source := path / "__init__.py").is_file():
            yield path.name, {"source": _relative(source, home), "package": True}
        elif match and match["stem"] != "__init__" and match["suffix"] != ".pyi":
            yield match["stem"], {"source": _relative(path, home)} if path.suffix == ".py" else {}


def _relative(path: Path, home: Path) -> str:
    return Path(os.path.relpath(path, home)).as_posix()


def _with_submodules(
    modules: dict[str, ModuleFiles], home: Path
) -> Iterator[tuple[str, ModuleFiles]]:
    for name, files in modules.items():
        is_described = not NOT_IMPORTED.fullmatch(name)
        yield name, files if is_described else {}
        if is_described and files.get("package"):
            inside = _modules_in((home / files["source"]).parent, home)
            yield from _with_submodules({f"{name}.{part}": found for part, found in inside}, home)
