"""The index of one release's names. It is kept small, since `show` reads that of every release."""

import sqlite3
from collections.abc import Iterator

from reconcile.api import Api
from reconcile.exposure import as_users_see_them
from reconcile.paths import NATURES
from reconcile.symbols import Symbol

from ...support.redaction import printable

SCHEMA = """
    CREATE TABLE symbols (key PRIMARY KEY, path, kind, public, doubted,
                          foreign_bases) WITHOUT ROWID;
    CREATE TABLE assigned (name PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE children (owner, folded, name, key, presence, notice,
                           PRIMARY KEY (owner, folded, name)) WITHOUT ROWID;
    CREATE TABLE short (folded, name, key, path, notice, private, member, rank);
    CREATE INDEX by_name ON short (folded);
"""
Row = tuple[object, ...]


def distinct(exposed: dict[str, Symbol]) -> list[Symbol]:
    """One symbol for each key. A class may only declare the member that a private base supplies."""
    symbols: dict[str, Symbol] = {}
    for symbol in exposed.values():
        if symbol.exists or symbol.key not in symbols:
            symbols[symbol.key] = symbol
    return list(symbols.values())


def fill_names(database: sqlite3.Connection, api: Api) -> None:
    """Index each path of a release, and each last part of one."""
    database.executescript(SCHEMA)
    exposed = as_users_see_them(api)
    symbols = distinct(exposed)
    database.executemany(
        "INSERT INTO symbols VALUES (?, ?, ?, ?, ?, ?)",
        (
            (s.key, s.path, s.kind, s.public, _doubted(s, api), "\n".join(_foreign_bases(s, api)))
            for s in symbols
        ),
    )
    database.executemany("INSERT INTO assigned VALUES (?)", zip(set(api.package.assigned_names)))
    database.executemany(
        "INSERT OR IGNORE INTO children VALUES (?, ?, ?, ?, ?, ?)", _children(exposed, api)
    )
    database.executemany(
        "INSERT INTO short VALUES (?, ?, ?, ?, ?, ?, ?, ?)", _short_names(symbols, api)
    )


def _doubted(symbol: Symbol, api: Api) -> int:
    """A bit for each nature of name that it may have, besides its children."""
    if symbol.kind not in ("module", "class"):
        return -1
    return sum(1 << bit for bit, nature in enumerate(NATURES) if api.doubt_about(symbol, nature))


def _foreign_bases(symbol: Symbol, api: Api) -> list[str]:
    keys = (*symbol.ancestors, *api.metaclasses(symbol)) if symbol.kind == "class" else ()
    return [key for key in keys if key not in api.symbols and key in api.package.foreign_bases]


def _children(exposed: dict[str, Symbol], api: Api) -> Iterator[Row]:
    """Every step that a path can take, decided here by the same code as for claims.

    Most of a class's names come from other packages' classes, and those are listed only once.
    """
    for base, names in api.package.foreign_bases.items():
        if base not in api.symbols:
            yield from ((base, name.lower(), name, None, "present", None) for name in names)
    for symbol in exposed.values():
        for owner, name in _steps(symbol, api):
            found = api.attribute(owner, name)
            key = found.symbol and exposed[found.symbol.key].key
            notice = _notice(owner, name, found.symbol) or printable(found.refusal or "") or None
            row = name.lower(), name, key, found.presence, notice
            if found.presence != "absent" or found.refusal or owner.kind == "class":
                yield owner.key, *row
                if owner.kind == "module" and owner.key != owner.path:
                    yield owner.path, *row  # what shadows a module stands on the way to its names


def _steps(symbol: Symbol, api: Api) -> Iterator[tuple[Symbol, str]]:
    if symbol.kind == "module":
        yield from ((symbol, name) for name in api.listed_names(symbol))
        if parent := api.module(symbol.parent).symbol:
            yield parent, symbol.name
    elif symbol.kind == "class":
        keys = (symbol.key, *symbol.ancestors, *api.metaclasses(symbol))
        holders = filter(None, map(api.symbols.get, keys))
        names = {name for holder in holders for name in (*holder.members, *holder.imported)}
        yield from ((symbol, name) for name in names)


def _notice(owner: Symbol | None, name: str, symbol: Symbol | None) -> str | None:
    notice = (symbol and symbol.deprecated) or (owner and owner.deprecated_names.get(name))
    return printable(notice) if notice else None


def _short_names(symbols: list[Symbol], api: Api) -> Iterator[Row]:
    for symbol in symbols:
        if not symbol.exists:
            continue
        owner = api.symbols.get(symbol.parent)
        is_member = owner is not None and owner.kind == "class"
        inherits = len(owner.ancestors) if owner and is_member else 0
        rank = 1000 * is_member + 100 * (symbol.kind == "module") + 10 * inherits
        paths = {path.rpartition(".")[2]: path for path in reversed((symbol.path, *symbol.aliases))}
        for name, path in paths.items():
            notice = _notice(
                None if is_member else api.symbols.get(path.rpartition(".")[0]), name, symbol
            )
            traits = not symbol.public, is_member, rank + path.count(".")
            yield name.lower(), name, symbol.key, path, notice, *traits
