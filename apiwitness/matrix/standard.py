"""What one build of Python cannot show of its standard library.

A wheel is the same wherever it is installed. The standard library is compiled for one platform,
against the C libraries of one machine, so some of what it lacks here it has elsewhere.
"""

import re
from collections.abc import Collection, Iterator

from reconcile.api import Api
from reconcile.join import LiveTestimony, SourceTestimony
from reconcile.symbols import SHADOWED, Symbol

from ..environments import Distribution
from ..sandbox import LiveWitness

# They wrap the system or a C library, and have only the names that the build found there.
BY_BUILD = re.compile(
    r"_?(ctypes|curses|hashlib|locale|signal|socket|sqlite3|ssl|stat)|_uuid|errno|fcntl|mmap|nt|os"
    r"|posix|pyexpat|readline|resource|select|sqlite3\.dbapi2|syslog|termios|time|tty|zlib"
)
# These have further names on other platforms, or once a launcher or a tool has added them.
BY_PLATFORM = re.compile(r"_?codecs|_multiprocessing|_thread|builtins|sys")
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

    def change(symbol: Symbol, **fields: object) -> None:
        symbols[symbol.key] = symbols[symbol.key].model_copy(update=fields)

    for name in source["modules"]:
        if (module := api.module(name).symbol) is None:
            continue
        unseen = [
            bound
            for bound in _on_other_platforms(name, source)
            if api.attribute(module, bound).presence == "absent" and bound not in module.members
        ]
        symbols.update({s.key: s for s in (_elsewhere(module, bound) for bound in unseen)})
        change(module, members=(*module.members, *unseen))
        if BY_BUILD.fullmatch(name) or BY_PLATFORM.fullmatch(name):
            change(module, filled=True)
        for symbol in _compiled_in(module, api) if BY_BUILD.fullmatch(name) else ():
            change(symbol, **_by_build(symbol))
    for path in opened:
        if (cls := api.resolve(path).symbol) and cls.kind == "class":
            change(cls, open=True)
    symbols.update({alias.key: alias for alias in _aliases(Api(api.package, symbols), live)})
    return Api(api.package, symbols)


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
        if symbol is None or symbol.kind == "module" or symbol.file:
            continue
        if symbol.parent == "builtins" or symbol.status == "unverified":
            continue
        yield symbol
        yield from (api.symbols[f"{symbol.key}.{member}"] for member in symbol.members)


def _by_build(symbol: Symbol) -> dict[str, object]:
    fields: dict[str, object] = {"status": "explained", "reason": "conditional", "conflict": None}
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
