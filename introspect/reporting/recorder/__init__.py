"""Record what crosses between the project and its packages, from inside the user's process.

The project's own files are rewritten as they are compiled, whoever compiles them. The folder in
`RECORDING` lists those files, and gets a recording from each process. Rewritten code is never
written as bytecode, and cached bytecode is never loaded in its place.
"""

from __future__ import annotations

import _ast
import atexit
import gc
import os
import sys
from importlib.machinery import SourceFileLoader
from io import FileIO

from .. import journal
from . import owners, sites
from .log import folder, log
from .rewriting import PLACEHOLDER, Rewriter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container
    from types import CodeType
    from typing import Any

globals()["__builtins__"] = dict(sys.modules["builtins"].__dict__)  # tests patch them
_only: Container[str] | None = None
_is_shallow = False


def start() -> dict[str, Callable[[Any], None]]:
    """Begin to record. Returns what must be done to other modules once they are imported."""
    with FileIO(os.path.join(folder, "files")) as stream:
        fields = os.fsdecode(stream.readall()).split("\0")
    for real, path, role in zip(fields[::3], fields[1::3], fields[2::3]):
        owners.files[real] = path, role == "shipped"
    SourceFileLoader.get_code = _get_code  # type: ignore[assignment,method-assign]
    if sys.argv and sys.argv[0] and owners.own_file(sys.argv[0]):
        sys.path_hooks.insert(0, _take_script)
    journal.listeners.append(sites.start_test)
    atexit.register(sites.stop)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=log.forked)
    compilers = ("runpy", "coverage.execfile", "cProfile")
    return {"_pytest.assertion.rewrite": _join_pytest, **dict.fromkeys(compilers, _lend_compile)}


def narrow(files: Container[str], is_shallow: bool) -> None:
    """Record only these of the project's files. Rewriting costs several times as much as compiling,
    and a mere import runs little of the code."""
    global _only, _is_shallow
    _only, _is_shallow = files, is_shallow


def recorded(source: Any, path: Any, mode: str = "exec", *more: Any, **options: Any) -> Any:
    """As `compile`, but a file of the project comes out rewritten."""
    options["dont_inherit"] = True
    own = owners.own_file(os.fspath(path)) if mode == "exec" and not more else None
    if own is None:
        return compile(source, path, mode, *more[:1], **options)
    is_tree = isinstance(source, _ast.AST)
    tree = source if is_tree else compile(source, path, mode, _ast.PyCF_ONLY_AST, **options)
    was_collecting = gc.isenabled()
    gc.disable()  # it would walk the growing tree again and again
    try:
        rewriter = Rewriter(own[1], _is_shallow)
        rewritten = rewriter.module(tree)
        return _bound(compile(rewritten, path, mode, **options), _sites(*own, rewriter.plans))
    except Exception:  # it is nested too deeply to take our handlers, or is itself wrong
        log.omit(own[0])
    finally:
        if was_collecting:
            gc.enable()
    return compile(tree, path, mode, **options)


def _sites(file: str, is_shipped: bool, plans: list[Any]) -> dict[str, sites.Site]:
    made: list[sites.Site] = []
    alike: dict[Any, int] = {}
    for plan in plans:
        alike[plan[:4]] = ordinal = alike.get(plan[:4], -1) + 1
        site = sites.Site(file, is_shipped, plan, ordinal)
        made.append(site)
        site.gate, site.function = made[plan[4]], made[plan[5]]
        if site.kind not in sites.OPERATIONS:
            site.gate.patience = sites.ALWAYS
    sites.everywhere += made
    return {f"{PLACEHOLDER}{index}": site for index, site in enumerate(made)}


def _bound(code: CodeType, made: dict[str, sites.Site]) -> CodeType:
    """The code, with sites in place of the strings that stood for them."""
    constants = (
        made.get(each, each)
        if type(each) is str
        else _bound(each, made)
        if type(each) is type(code)
        else each
        for each in code.co_consts
    )
    return code.replace(co_consts=tuple(constants))


_plain_get_code = SourceFileLoader.get_code


def _get_code(loader: Any, name: str) -> Any:
    path = loader.get_filename(name)
    own = owners.own_file(os.fspath(path))
    if not own or (_only is not None and own[0] not in _only):
        return _plain_get_code(loader, name)
    kind = type(loader)
    if kind.source_to_code is SourceFileLoader.source_to_code:
        return recorded(loader.get_data(path), path)
    log.omit(own[0])  # another import hook rewrites it, and that must go on working
    return _plain_get_code(loader, name)


def _lend_compile(module: Any) -> None:
    module.compile = recorded


def _join_pytest(rewrite: Any) -> None:
    """Take the tree after pytest has rewritten its assertions, and keep it out of the cache."""
    read, write = rewrite._read_pyc, rewrite._write_pyc

    def read_pyc(source: Any, *arguments: Any) -> Any:
        return None if owners.own_file(os.fspath(source)) else read(source, *arguments)

    def write_pyc(state: Any, code: CodeType, *arguments: Any) -> Any:
        return not owners.own_file(code.co_filename) and write(state, code, *arguments)

    rewrite.compile, rewrite._read_pyc, rewrite._write_pyc = recorded, read_pyc, write_pyc


def _take_script(path: str) -> Any:
    """Python compiles `python script.py` itself, unless a path hook claims the script.

    It then puts the script on `sys.path` and calls runpy, as it would for a zip file.
    """
    if os.path.abspath(path) != os.path.abspath(sys.argv[0]) or sys._getframe().f_back:
        raise ImportError
    sys.path_hooks.remove(_take_script)
    runpy: Any = __import__("runpy")
    original = runpy._run_module_as_main

    def run_script(*_: object) -> None:
        runpy._run_module_as_main = original
        del sys.path_importer_cache[path], sys.path[0]
        if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
            sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
        loader, main = SourceFileLoader("__main__", path), vars(sys.modules["__main__"])
        main.update(__file__=path, __cached__=None, __loader__=loader)
        try:
            exec(recorded(loader.get_data(path), path), main)
        except BaseException as error:  # the traceback starts in the script, as it would
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise

    runpy._run_module_as_main = run_script
    return run_script
