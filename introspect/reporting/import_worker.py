"""The process in which the project's modules are imported, one after another.

It appends to a file as each begins and ends. `faulthandler` leaves the stack in another if the
process crashes, or if it goes too long without importing anything new.
"""

from __future__ import annotations

import atexit
import faulthandler
import gc
import os
import sys
import time
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from io import FileIO

from . import fields, journal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

    Module = dict[str, Any]

# Build back ends write these from the repository's tags.
VERSION_MODULES = ("version", "scm_version")
_folder = os.environ.get(journal.VARIABLE, "")


def shared(name: str) -> str:
    """The path of a file through which the runner, the importer and its workers talk."""
    return os.path.join(_folder, name)


class Hangs(BaseException):
    """A module is not imported, since it ran past the limit in an earlier worker."""


class Skipped(BaseException):
    """A test module is not imported, since pytest would not collect it here."""


class Watchdog:
    """The first finder. A large package takes long to import, so each new module earns time."""

    def __init__(self, seconds: float, hanging: dict[str, Any]) -> None:
        self._seconds = seconds
        self._hanging = hanging
        self._seen: set[str] = set()
        self._armed = 0.0
        self._clock = time.monotonic
        self._stack = os.open(shared("stack"), os.O_WRONLY)
        faulthandler.enable(self._stack)

    def arm(self) -> None:
        """Start the limit anew."""
        self._armed = self._clock()
        faulthandler.dump_traceback_later(self._seconds, file=self._stack, exit=True)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name not in self._seen and self._clock() - self._armed > self._seconds / 50:
            self.arm()
        self._seen.add(name)
        spec = PathFinder.find_spec(name, path) if self._hanging else None
        if spec and spec.origin in self._hanging:
            raise Hangs(self._hanging[spec.origin])


class LastResort:
    """The last finder. It notes what nobody has, and supplies what the project's build would."""

    def __init__(self, top: str, version: str) -> None:
        self._top = os.path.join(top, "")
        self._version = version
        self.missed: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if path is None:
            self.missed.add(name)
        elif name.rpartition(".")[2].strip("_") in VERSION_MODULES:
            is_own = any(str(folder).startswith(self._top) for folder in path)
            return ModuleSpec(name, self) if is_own else None  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        numbers = tuple(int(part) for part in self._version.split(".") if part.isdigit())
        vars(module).update(dict.fromkeys(("version", "__version__", "VERSION"), self._version))
        vars(module).update(dict.fromkeys(("version_tuple", "__version_tuple__"), numbers))


class Worker:
    """Carries out one request."""

    def __init__(self, task: dict[str, Any]) -> None:
        self._task = task
        self._top = task["top"]
        self._process = os.getpid()
        self._system = list(sys.path)
        self._waiting = {self._path(module["file"]): module for module in task["modules"]}
        self._files = {path: module["file"] for path, module in self._waiting.items()}
        self._loaded: set[str] = set()
        self._first: list[str] = []
        self._by_file: dict[str, ModuleType] = {}
        self._watchdog = Watchdog(task["seconds"], task["hanging"])
        self._last = LastResort(self._top, next(iter(task["versions"].values()), "0.0.0"))
        sys.meta_path[:] = [self._watchdog, *sys.meta_path, self._last]

    def run(self) -> None:
        """Import the modules, up to one that may change the packages for those after it."""
        choices = self._task["choices"]
        if choices and not self._attempt(choices[0], self._set_up):
            return  # it may have left the framework half loaded
        for module in self._task["modules"]:
            if self._path(module["file"]) in self._waiting:
                self._attempt(module, self._import)
                if module["patches"]:
                    break
        for name in self._task["names"] if choices and not self._waiting else ():
            self._watchdog.arm()
            if _is_present(name):
                self._answer("present", name)

    def finish(self) -> None:
        """Call the exit handlers, of which ours write what was recorded."""
        self._watchdog.arm()
        atexit._run_exitfuncs()

    def _attempt(self, module: Module, action: Callable[[Module], None]) -> bool:
        self._answer("started", module["file"])
        self._watchdog.arm()
        failure = None
        try:
            action(module)
        except Hangs as error:
            failure = error.args[0]
        except BaseException as error:
            # A script may have come to its end, unless it gave up over an import.
            is_done = isinstance(error, SystemExit) and not error.code
            if not is_done or isinstance(error.__context__, ImportError):
                failure = {**journal.describe(error), "missed": sorted(self._last.missed)}
        self._answer("ended", module["file"], failure)
        self._waiting.pop(self._path(module["file"]), None)
        # The modules that it imported have had their turn, in the project's own order.
        fresh, self._loaded = sys.modules.keys() - self._loaded, set(sys.modules)
        ended: dict[str, Any] = dict.fromkeys(map(_file_of, fresh))
        for file, _, function in failure["frames"] if failure else ():
            ended.update({file: failure} if function == "<module>" else {})
        for file in ended.keys() & self._waiting.keys():
            self._answer("ended", self._waiting.pop(file)["file"], ended[file])
        fields.report(fresh, self._files)
        return failure is None

    def _answer(self, event: str, file: str, failure: object = None) -> None:
        if os.getpid() != self._process:  # a module has forked
            os._exit(0)
        with FileIO(shared("answers"), "a") as stream:
            stream.write(ascii((event, file, failure)).encode() + b"\n")

    def _set_up(self, settings: Module) -> None:
        """Load the settings, and call `setup` of the package that they are for."""
        os.environ.update(settings["variables"])
        if settings["line"]:
            self._enter([self._path(folder) for folder in settings["path"]])
            _run_up_to(self._path(settings["file"]), settings["line"], settings["name"])
        else:
            self._import(settings)
        package = settings["package"]
        spec = PathFinder.find_spec(package)
        is_installed = spec and spec.origin and not spec.origin.startswith(self._top)
        if is_installed and callable(setup := getattr(__import__(package), "setup", None)):
            setup()

    def _import(self, module: Module) -> None:
        for earlier in module.get("after", ()):
            self._import(earlier)
            if _is_ignored(self._path(module["file"]), sys.modules.get(earlier["name"])):
                raise Skipped("conftest.py tells pytest to ignore it")
        file, name = self._path(module["file"]), module["name"]
        self._enter([self._path(folder) for folder in module["path"]])
        sys.argv[:] = [file]
        if "." in name or file.endswith("__init__.py") or _is_found_at(name, file):
            __import__(name)
        elif file not in self._by_file:  # a script that has the name of another module
            alias = f"_script_{len(self._by_file)}"
            spec = spec_from_file_location(alias, file, loader=SourceFileLoader(alias, file))
            assert spec and spec.loader
            self._by_file[file] = sys.modules[alias] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[alias])

    def _enter(self, first: list[str]) -> None:
        """Put these folders first on the path, and forget our modules that they hide."""
        os.chdir(self._top)
        if first == self._first:
            return
        last = [*map(self._path, self._task["path"]), self._task["metadata"]]
        ours = {*self._first, *self._system, *last}
        added = [folder for folder in sys.path if folder not in ours]
        sys.path[:] = dict.fromkeys([*first, *added, *self._system, *last])
        self._first = first
        files = {name: _file_of(name) for name in list(sys.modules) if "." not in name}
        hidden = {
            name
            for name, file in files.items()
            if file.startswith(self._top)
            if (spec := PathFinder.find_spec(name, first)) and spec.origin not in (None, file)
        }
        for name in [name for name in sys.modules if name.partition(".")[0] in hidden]:
            del sys.modules[name]
            self._loaded.discard(name)

    def _path(self, relative: str) -> str:
        return os.path.normpath(os.path.join(self._top, relative))


def _run_up_to(file: str, line: int, name: str) -> None:
    """Run the statement on that line, in whatever function it is, after the imports and the
    assignments that lead up to it. The rest of such a file runs the tests."""
    import ast

    with open(file, "rb") as stream:
        waiting = ast.parse(stream.read()).body
    names = {"__name__": name, "__file__": file, "__package__": name.rpartition(".")[0]}
    while waiting and (node := waiting.pop(0)).lineno <= line:
        if node.lineno < line <= (node.end_lineno or 0):
            waiting = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.stmt)]
        elif node.lineno == line or isinstance(node, (ast.Import, ast.ImportFrom, ast.Assign)):
            try:
                exec(compile(ast.Module([node], []), file, "exec", dont_inherit=True), names)
            except NameError:  # it uses a parameter, or a function that was passed over
                if node.lineno == line:
                    raise


def _is_ignored(file: str, conftest: ModuleType | None) -> bool:
    names = vars(conftest) if conftest else {}
    if patterns := [*names.get("collect_ignore", ()), *names.get("collect_ignore_glob", ())]:
        from fnmatch import fnmatch

        paths = (os.path.join(os.path.dirname(names["__file__"]), str(p)) for p in patterns)
        return any(fnmatch(file, p) or fnmatch(file, os.path.join(p, "*")) for p in paths)
    return False


def _limit_memory(megabytes: int) -> None:
    if sys.platform != "win32":
        import resource

        for kind, most in ((resource.RLIMIT_DATA, megabytes << 20), (resource.RLIMIT_CORE, 0)):
            if not 0 <= resource.getrlimit(kind)[1] <= most:
                try:  # noqa: SIM105  importing contextlib would slow each start
                    resource.setrlimit(kind, (most, most))
                except ValueError:  # macOS refuses less than the address space in use
                    pass


def _is_present(path: str) -> bool:
    reached, *names = path.split(".")
    try:
        value = import_module(reached)
        for name in names:
            reached += f".{name}"
            value = getattr(value, name) if hasattr(value, name) else import_module(reached)
    except BaseException:
        return False
    return True


def _file_of(name: str) -> str:
    """Without running a lazy module's `__getattr__`."""
    try:
        return str(object.__getattribute__(sys.modules[name], "__dict__")["__file__"])
    except (AttributeError, KeyError):
        return ""


def _is_found_at(name: str, file: str) -> bool:
    if name in sys.modules:
        return _file_of(name) == file
    spec = None if name in sys.builtin_module_names else PathFinder.find_spec(name)
    return spec is not None and spec.origin == file


def main() -> None:
    """Carry out the request, and end without waiting for the threads that modules started."""
    with open(shared("request"), encoding="ascii") as stream:
        task = eval(stream.read())
    journal.hide()  # a module may run its own tests as it is imported
    _limit_memory(task["memory_mb"])
    # Importing makes many objects and almost no garbage.
    gc.set_threshold(100_000, 50, 50)
    if recorder := sys.modules.get(f"{__package__}.recorder"):
        recorder.narrow(set(task["recorded"]), task["is_large"])
    worker = Worker(task)
    worker.run()
    worker.finish()
    os._exit(0)
