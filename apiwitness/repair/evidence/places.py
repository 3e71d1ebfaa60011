"""Find what a path leads to, and which paths a name in a message may mean."""

import builtins
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from reconcile.api import Api
from reconcile.symbols import Symbol

from ...support.installed import PYTHON

MOST_HOPS = 5


class Located(NamedTuple):
    """Where a path leads: to a symbol of the release, or out of it."""

    path: str
    symbol: Symbol | None = None


def locate(path: str, api: Api) -> Located | None:
    """Follow a path through the release's imports. None if the release lacks it."""
    for _ in range(MOST_HOPS):
        if api.root_of(path) is None:
            return Located(path)
        found = api.resolve(path)
        if found.symbol is not None:
            return Located(path, found.symbol) if found.symbol.exists else None
        if (origin := _through_import(path, api)) is None:
            return None
        path = origin
    return None


def _through_import(path: str, api: Api) -> str | None:
    parts = path.split(".")
    for end in range(len(parts) - 1, 0, -1):
        if module := api.resolve(".".join(parts[:end])).symbol:
            origin = module.imported.get(parts[end])
            return ".".join([origin, *parts[end + 1 :]]) if origin else None
    return None


def siblings_of(owner: Symbol | None, api: Api) -> list[Symbol]:
    """All that a module or class has."""
    if owner is None or owner.kind == "class":
        return list(api.members(owner).values()) if owner else []
    keys = (*(f"{owner.key}.{name}" for name in owner.members), *owner.names.values())
    return [api.symbols[key] for key in keys if key in api.symbols]


def is_private(path: str) -> bool:
    """Whether some part of a path starts with an underscore, and is no special name."""
    return any(part[:1] == "_" and not part.endswith("__") for part in path.split("."))


def module_of(path: str, api: Api) -> str:
    """The part of a path that is a module."""
    while "." in path and api.module(path).presence != "present":
        path = path.rpartition(".")[0]
    return path


def meanings(written: str, old: str, api: Api) -> Iterator[str]:
    """The paths that a name may stand for in a message about `old`, the likeliest first.

    Those outside the release are guesses, which the caller has to confirm.
    """
    first, dot, rest = written.partition(".")
    scope = old.rpartition(".")[0]
    owner = api.resolve(scope).symbol
    if owner and owner.kind == "class" and _is_receiver(written.rpartition(".")[0], owner, api):
        yield f"{scope}.{written.rpartition('.')[2]}"
    if dot and (api.root_of(written) or first in sys.stdlib_module_names):
        yield written
    root = abbreviated(first, api) if dot else None
    while scope:
        # To prove that a module lacks `np` would examine all that import the package under it.
        api.examine([path := f"{scope}.{first}"])
        if _is_offered(path, api.examined if root else api):
            yield f"{scope}.{written}"
        scope = scope.rpartition(".")[0]
    if root:
        yield f"{root}.{rest}"
    if root != first:
        yield from _by_ending(rest if first.startswith("_") and dot else written, api)
    if not dot and hasattr(builtins, written):
        yield f"builtins.{written}"
    yield written


def _is_receiver(prefix: str, owner: Symbol, api: Api) -> bool:
    """Whether it is the class, or a variable such as `df`, on which a member is shown."""
    last = prefix.rpartition(".")[2]
    if last[:1].isupper():
        return any(cls.name == last for cls in api.lineage(owner))
    is_module = abbreviated(prefix, api) or prefix in sys.stdlib_module_names
    return "." not in prefix and not is_module


def abbreviated(short: str, api: Api) -> str | None:
    """The import name that it is, or is short for, as `np` is."""
    letters = ".*".join(map(re.escape, short.lower()))
    is_short = 1 < len(short) < 5 and api.package.name != PYTHON
    roots = api.package.roots
    shortened = (root for root in roots if is_short and re.match(letters, root.lower()))
    return short if short in roots else next(shortened, None)


def _is_offered(path: str, api: Api) -> bool:
    """Whether a module has the name for its users, and not only for its own use."""
    symbol = api.resolve(path).symbol
    return symbol is not None and path not in symbol.incidental


def _by_ending(written: str, api: Api) -> Iterator[str]:
    """The one public module, or name in a module, that the start of it may be."""
    first, dot, rest = written.partition(".")
    named = (symbol for symbol in api.at_top(first) if symbol.public)
    paths = [symbol.path + dot + rest for symbol in named]
    found = [path for path in paths if api.resolve(path).symbol]
    yield from found if len(found) == 1 and api.package.name != PYTHON else ()
