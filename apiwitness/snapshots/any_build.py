"""What one build of Python cannot show of its standard library.

A wheel is the same wherever it is installed. The standard library is compiled for one platform,
against the C libraries of one machine, so some of what it lacks here it has elsewhere.
"""

import re
from collections.abc import Collection, Iterator

from reconcile.api import Api
from reconcile.join import LiveTestimony, SourceTestimony
from reconcile.symbols import SHADOWED, Symbol

from ..environments.distribution import Distribution
from .sandbox.witnesses import LiveWitness

# They wrap the system or a C library, and have only the names that the build found there.
BY_BUILD = re.compile(
    r"_?(ctypes|curses|hashlib|locale|signal|socket|sqlite3|ssl|stat)|_uuid|errno|fcntl|mmap|nt|os"
    r"|posix|pyexpat|readline|resource|select|sqlite3\.dbapi2|syslog|termios|time|tty|zlib"
)
# These have further names on other platforms, or once a launcher or a tool has added them.
BY_PLATFORM = re.compile(
    r"_?codecs|_io|_multiprocessing|_thread|_tkinter|builtins|faulthandler|sys"
)
# `os.path` is one of these or the other.
TWINS = {"posixpath": "ntpath", "ntpath": "posixpath"}
# It prints the compiled classes whose instances keep attributes that the class does not list.
WITH_DICTIONARIES = """
import sys, types
for name in sys.argv[1:]:
    try:
        module = __import__(name)
    except Exception:
        continue
    for key, cls in list(vars(module).items()):
        if isinstance(cls, type) and cls is not type and not issubclass(cls, BaseException):
            if cls.__dictoffset__ or "__setattr__" in vars(cls) and cls is not object:
                print(f"{name}.{key}")
print("types.SimpleNamespace types.ModuleType types.FunctionType builtins.OSError")
"""
# A symbol, and the new values of some of its fields.
Correction = tuple[Symbol, dict[str, object]]


def open_classes(witness: LiveWitness, library: Distribution, seconds: float) -> list[str]:
    """The paths of the compiled classes whose instances may have any attribute."""
    compiled = [name for name in library.importable if not library.modules[name]]
    command = [str(witness.box.python), "-I", "-c", WITH_DICTIONARIES, *compiled]
    return witness.box.run(command, seconds).output.split()


def for_any_build(
    api: Api, source: SourceTestimony, live: LiveTestimony, opened: Collection[str]
) -> Api:
    """The same API, in which nothing is absent that another platform or build may have."""
    symbols = dict(api.symbols)
    for symbol, fields in _corrections(api, source, opened):
        symbols[symbol.key] = symbols.get(symbol.key, symbol).model_copy(update=fields)
    symbols.update({alias.key: alias for alias in _aliases(Api(api.package, symbols), live)})
    return Api(api.package, symbols)


def _corrections(
    api: Api, source: SourceTestimony, opened: Collection[str]
) -> Iterator[Correction]:
    for name in source["modules"]:
        if (module := api.module(name).symbol) is None:
            continue
        unseen = [
            bound
            for bound in _on_other_platforms(name, source)
            if api.attribute(module, bound).presence == "absent" and bound not in module.members
        ]
        yield from ((_elsewhere(module, bound), {}) for bound in unseen)
        yield module, {"members": (*module.members, *unseen)}
        if BY_BUILD.fullmatch(name) or BY_PLATFORM.fullmatch(name):
            yield module, {"filled": True}
        if BY_BUILD.fullmatch(name):
            yield from ((symbol, _by_build(symbol)) for symbol in _compiled_in(module, api))
        if module.public:
            yield from _deprecated_in(module, source["modules"][name]["names"], api)
    written: dict[object, Collection[str]] = {
        (found["module"], found["line"]): found["members"]
        for found in source["definitions"]
        if "members" in found
    }
    for symbol in api.symbols.values():
        # The live witness passes over typing's constructors, which elsewhere are placeholders.
        if symbol.kind == "class" and symbol.parent == "typing":
            own = api.symbols.get(f"{symbol.key}.__init__")
            yield symbol, {"parameters": own.parameters if own else None}
        # It names another module as its own, so its members were not described.
        if symbol.kind == "class" and not symbol.ancestors and not symbol.members:
            names = written.get((symbol.defined_in, symbol.line), ())
            yield symbol, {"filled": True, "imported": dict.fromkeys(names, "")}
        # Such a decorator keeps an old way of calling it alive.
        if symbol.reason == "decorator" and symbol.kind == "function":
            yield symbol, {"loose": True}
    for path in opened:
        if (cls := api.resolve(path).symbol) and cls.kind == "class":
            yield cls, {"open": True}


def _deprecated_in(module: Symbol, written: Collection[str], api: Api) -> Iterator[Correction]:
    """Python takes a name out of `__all__` when it deprecates it, and people go on using it."""
    for name in (*module.members, *module.names):
        path, symbol = f"{module.path}.{name}", api.attribute(module, name).symbol
        if symbol is None or name.startswith("_"):
            continue
        if symbol.key == path and api.deprecation(symbol, path):
            yield symbol, {"public": True}
        elif (
            "__getattr__" in written
            and name not in written
            and symbol.public
            and symbol.key != path
        ):
            yield symbol, {"aliases": tuple(sorted({*symbol.aliases, path}))}


def _on_other_platforms(module: str, source: SourceTestimony) -> list[str]:
    """The names that its source binds under a condition, and those that its twin exports."""
    conditional = (
        name
        for name, binding in source["modules"][module]["names"].items()
        if any(found.get("when") == "conditional" for found in binding["candidates"])
    )
    twin = source["modules"].get(TWINS.get(module, ""))
    return sorted({*conditional, *(twin["exports"] or () if twin else ())})


def _elsewhere(module: Symbol, name: str) -> Symbol:
    key = f"{module.key}.{name}"
    return Symbol(key=key, kind="attribute", status="explained", reason="conditional", exists=False)


def _compiled_in(module: Symbol, api: Api) -> Iterator[Symbol]:
    """The module's names that no Python source defines, and the members of such classes."""
    for name in (*module.members, *module.names):
        symbol = api.attribute(module, name).symbol
        if symbol is None or symbol.kind == "module" or symbol.status == "unverified":
            continue
        # Another module's `alias = os.name` is no definition of it.
        is_written = symbol.file and (
            symbol.reason != "made-by-call" or symbol.defined_in == module.key
        )
        if is_written or symbol.parent == "builtins":
            continue
        yield symbol
        yield from (api.symbols[f"{symbol.key}.{member}"] for member in symbol.members)


def _by_build(symbol: Symbol) -> dict[str, object]:
    fields: dict[str, object] = dict.fromkeys(("conflict", "defined_in", "file", "line"))
    fields.update(status="explained", reason="conditional")
    return {**fields, "loose": symbol.parameters is not None, "filled": symbol.kind == "class"}


def _aliases(api: Api, live: LiveTestimony) -> Iterator[Symbol]:
    """The modules that have no file, and are registered by their parents, as `os.path` is."""
    for path in live["virtual_modules"]:
        if api.module(path).presence == "present":
            continue
        found = api.resolve(path).symbol
        if found is not None and found.kind == "module":
            names = {**{name: f"{found.key}.{name}" for name in found.members}, **found.names}
            fields = {"key": path, "members": (), "names": names, "public": False}
            yield found.model_copy(update=fields)
        else:
            key = path + SHADOWED if path in api.symbols else path
            yield Symbol(
                key=key, kind="module", status="explained", reason="bound-by-name", filled=True
            )
