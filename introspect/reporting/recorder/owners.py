"""Tell whose code an object is: the project's, a package's, or Python's own.

Nothing here runs a hook of the object, its class or its metaclass, or keeps one alive.
"""

from __future__ import annotations

import os
import sys
from _functools import partial  # type: ignore[import-not-found]
from _json import encode_basestring_ascii as quoted
from _weakref import ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

globals()["__builtins__"] = dict(sys.modules["builtins"].__dict__)  # tests patch them

OWN = "."
"""Stands for the project. A package is given by the name of its module, and Python by ""."""
FUNCTION: Any = type(lambda: None)
BUILTIN: Any = type(len)
MODULE: Any = type(sys)
_MRO, _DICT, _NAME, _MODULE = (
    type.__dict__[name].__get__ for name in ("__mro__", "__dict__", "__qualname__", "__module__")
)
_MODULE_DICT = MODULE.__dict__["__dict__"].__get__
_STANDARD = os.path.dirname(os.__file__) + os.sep
_RECORDER = os.path.dirname(os.path.dirname(__file__)) + os.sep

files: dict[str, tuple[str, bool]] = {}
"""The project's files by their real paths: the path in the project, and whether it is shipped."""
_own: dict[str, tuple[str, bool] | None] = {}
compiled = _own.get
"""As `own_file`, for the file of code that has been rewritten."""
_modules: dict[str, str] = {"builtins": "", "__main__": OWN}
classes: dict[int, Class] = {}


class Class:
    """What is known of a class, for as long as it lives."""

    __slots__ = (
        "describe",
        "fields",
        "is_own",
        "is_type",
        "name",
        "opaque",
        "own_names",
        "package",
        "path",
        "watch",
    )

    def __init__(self, kind: type) -> None:
        owners = [(base, module_owner(module_name(base))) for base in _MRO(kind)]
        base, package = next((each for each in owners if each[1] not in ("", OWN)), (kind, ""))
        self.package = package
        """The module of the nearest class, itself or a base, that belongs to a package."""
        self.is_own = owners[0][1] == OWN
        self.name: str = _NAME(kind).rpartition(".")[2]
        self.path = f"{module_name(base)}.{_NAME(base)}"
        self.is_type = issubclass(kind, (type, MODULE))
        """Its instances have owners of their own."""
        self.opaque = f'["object",{quoted(self.name)}]'
        self.describe: Any = None
        self.fields: Any = None
        self.own_names: set[str] | None = None
        self.watch = ref(kind, partial(classes.pop, id(kind)))

    def defines(self, instance: Any, name: str) -> bool:
        """Whether an attribute of an instance is the project's own, and not its base class's."""
        if self.own_names is None:
            self.own_names = set()
            for module, _, names in bases(type(instance)) if self.is_own else ():
                if module_owner(module) == OWN:
                    setting = names.get("__init__")
                    assigned = setting.__code__.co_names if type(setting) is FUNCTION else ()
                    self.own_names.update(names, annotated(names), assigned)
        return name in self.own_names


METHOD: Any = type(Class.__init__.__get__(0))


def class_of(kind: type) -> Class:
    """The record of a class."""
    known = classes.get(id(kind))
    if known is None:
        known = classes[id(kind)] = Class(kind)
    return known


def bases(kind: type) -> list[tuple[str, str, Any]]:
    """The module, name and members of a class and of each of its bases."""
    return [(module_name(base), _NAME(base), _DICT(base)) for base in _MRO(kind)]


def annotated(names: Any) -> Iterable[str]:
    """The names that a class body annotates. From Python 3.14, a function gives them."""
    if type(written := names.get("__annotations__")) is dict:
        return written
    function = names.get("__annotate_func__")
    constants = function.__code__.co_consts if type(function) is FUNCTION else ()
    return [each for each in constants if type(each) is str]


def module_name(kind: type) -> str:
    """The module that a class says it is from."""
    try:
        name = _MODULE(kind)
    except AttributeError:
        return "builtins"
    return name if type(name) is str else "builtins"


def own_file(path: str) -> tuple[str, bool] | None:
    """The entry of `files` for a path that Python gives."""
    if path not in _own:
        _own[path] = files.get(os.path.normcase(os.path.realpath(path)))
    return _own[path]


def module_owner(name: Any) -> str:
    """The owner of the module with this name."""
    if type(name) is not str:
        return ""
    owner = _modules.get(name)
    if owner is None:
        module, parent = sys.modules.get(name), name.rpartition(".")[0]
        path = members(module).get("__file__")
        if type(path) is not str:  # built in, a namespace, or a part of a compiled module
            outer = module_owner(parent or None)
            return outer if outer in ("", OWN) else name
        is_standard = path.startswith(_STANDARD) and "-packages" not in path
        is_standard = is_standard or "lib-dynload" in path or f"{os.sep}DLLs{os.sep}" in path
        if is_standard or path.startswith(_RECORDER):
            owner = ""
        else:
            is_own = own_file(path) or ("-packages" not in path and _is_beside(path))
            owner = OWN if is_own else name
        _modules[name] = owner
    return owner


def _is_beside(path: str) -> bool:
    """Whether a file that is not listed, such as a generated one, is in the project's folder."""
    return os.path.normcase(os.path.realpath(path)).startswith(files[""][0])


def frame_owner(frame: Any) -> str:
    """The owner of the code that a frame runs."""
    if compiled(frame.f_code.co_filename):
        return OWN
    name = dict.get(frame.f_globals, "__name__")
    return "" if name == "__main__" else module_owner(name)


def members(value: Any) -> dict[str, Any]:
    """An object's own attributes, if Python itself keeps them."""
    for base in _MRO(type(value)):
        getter = _DICT(base).get("__dict__")
        if getter is not None:
            if type(getter).__name__ not in ("getset_descriptor", "member_descriptor"):
                break
            found = getter.__get__(value)
            return found if type(found) is dict else {}
    return {}


def owner_of(value: Any) -> tuple[str, str]:
    """The package whose class, module or instance this is, and its dotted name; else blanks."""
    kind = type(value)
    known = classes.get(id(kind)) or class_of(kind)
    if known.is_type and issubclass(kind, type):
        known = class_of(value)
    elif known.is_type:
        name = _MODULE_DICT(value).get("__name__")
        owner = module_owner(name)
        return ("", "") if owner in ("", OWN) else (owner, owner)
    return known.package, known.path


def callee_of(function: Any) -> tuple[str, str, Any]:
    """The owner of what a call runs, its dotted name, and the object that it is bound to."""
    kind, receiver = type(function), None
    if kind is METHOD:
        receiver, function = function.__self__, function.__func__
        kind = type(function)
    if kind is FUNCTION:
        if compiled(function.__code__.co_filename):
            return OWN, "", receiver
        # A wrapper has the `__module__` of what it wraps, and the globals of its own package.
        module, name = function.__module__, function.__qualname__
        if module_owner(module) in ("", OWN):
            inner = dict.get(function.__globals__, "__name__")
            module = inner if module_owner(inner) else module
        return module_owner(module), f"{module}.{name}", receiver
    if kind is BUILTIN:
        receiver = function.__self__
        if function.__module__ is not None:
            module = function.__module__
            return module_owner(module), f"{module}.{function.__name__}", None
        package, path = owner_of(receiver)
        return package, f"{path}.{function.__name__}", receiver
    if kind is partial:
        return callee_of(function.func)
    package, path = owner_of(function)
    if issubclass(kind, type):
        return package or (OWN if class_of(function).is_own else ""), path, receiver
    if package:
        return package, path, function if receiver is None else receiver
    try:  # a compiled function, or one behind `lru_cache`
        module = object.__getattribute__(function, "__module__")
        name = object.__getattribute__(function, "__qualname__")
    except Exception:
        return "", path, receiver
    return module_owner(module), f"{module}.{name}", receiver
