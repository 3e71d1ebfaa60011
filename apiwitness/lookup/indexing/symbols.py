"""The three indexes of a release's symbols: their names, their descriptions, and their words.

That of the names is kept small, since `show` reads it for every stored release.
"""

import json
import re
import sqlite3
from collections.abc import Iterator
from itertools import pairwise

import docstring_parser

from reconcile.api import Api, as_users_see_them
from reconcile.events import fields_of
from reconcile.join.reasons import how_known
from reconcile.paths import NATURES
from reconcile.signatures import spell_signature
from reconcile.symbols import Symbol

from ...output.docstrings import summary_of
from ...support.redaction import printable
from ..answers import Entry
from ..search import searchable, split_words

NAMES_SCHEMA = """
    CREATE TABLE symbols (key PRIMARY KEY, path, kind, public, doubted,
                          foreign_bases) WITHOUT ROWID;
    CREATE TABLE assigned (name PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE children (owner, folded, name, key, presence, notice,
                           PRIMARY KEY (owner, folded, name)) WITHOUT ROWID;
    CREATE TABLE short (folded, name, key, path, notice, private, member, rank);
    CREATE INDEX by_name ON short (folded);
"""
SEARCH_SCHEMA = """
    CREATE TABLE hits (id INTEGER PRIMARY KEY, key UNIQUE, kind, family, paths, weight,
                       holder, is_part);
    CREATE VIRTUAL TABLE public USING fts5(name, owner, summary, doc, content='', tokenize=porter);
    CREATE VIRTUAL TABLE private USING fts5(name, owner, summary, doc, content='', tokenize=porter);
"""
# People mostly look for something to call or to build.
WEIGHTS = {"class": 1.0, "function": 1.0, "method": 0.85, "module": 0.6, "attribute": 0.6}
FAMILIES = {"classmethod": "method", "staticmethod": "method", "instance-attribute": "attribute"}
# BM25 holds length against a row, and the best-documented symbols are the ones most wanted.
LONGEST_DOC = 300
STYLES = (
    (re.compile(r"(?m)^(Args|Arguments|Parameters|Attributes):$"), docstring_parser.Style.GOOGLE),
    (re.compile(r"(?m)^Parameters\n---"), docstring_parser.Style.NUMPYDOC),
    (re.compile(r"(?m)^:param "), docstring_parser.Style.REST),
)
Row = tuple[object, ...]


def _distinct(exposed: dict[str, Symbol]) -> list[Symbol]:
    """One symbol for each key. A class may only declare the member that a private base supplies."""
    symbols: dict[str, Symbol] = {}
    for symbol in exposed.values():
        if symbol.exists or symbol.key not in symbols:
            symbols[symbol.key] = symbol
    return list(symbols.values())


def fill_names(database: sqlite3.Connection, api: Api) -> None:
    """Index each path of a release, and each last part of one."""
    database.executescript(NAMES_SCHEMA)
    exposed = as_users_see_them(api)
    symbols = _distinct(exposed)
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


def fill_entries(database: sqlite3.Connection, api: Api) -> None:
    """Index each symbol's description by its key."""
    database.execute("CREATE TABLE entries (key PRIMARY KEY, entry)")
    database.executemany(
        "INSERT INTO entries VALUES (?, ?)",
        ((s.key, json.dumps(_entry(s, api))) for s in _distinct(as_users_see_them(api))),
    )


def _entry(symbol: Symbol, api: Api) -> Entry:
    members = api.members(symbol) if symbol.kind == "class" else {}
    constructor = api.symbols.get(symbol.constructor or "")
    doc, described = _split_doc(symbol.doc)
    described = {
        **{name: member.doc for name, member in members.items() if symbol.model},
        **_split_doc(constructor.doc if constructor else None)[1],
        **described,
    }
    fields = (
        [*fields_of(symbol, api), *(m for m in members.values() if m.kind == "enum-member")]
        if symbol.model
        else []
    )
    listed = {field.name for field in fields}
    exported = [
        name
        for name in (*symbol.members, *symbol.names)
        if symbol.kind == "module"
        and (s := api.attribute(symbol, name).symbol)
        and s.public
        and f"{symbol.path}.{name}" not in s.incidental
    ]
    return {
        "path": symbol.path,
        "kind": symbol.kind,
        "status": symbol.status,
        "public": symbol.public,
        "signature": printable(spell_signature(symbol, annotated=True))
        if symbol.kind != "module"
        else f"import {symbol.path}",
        "summary": summary_of(printable(symbol.doc or "")),
        "how_known": printable(how_known(symbol)),
        "doc": doc and printable(doc),
        "deprecated": symbol.deprecated and printable(symbol.deprecated),
        "source": symbol.file and symbol.file + (f":{symbol.line}" if symbol.line else ""),
        "aliases": list(symbol.aliases),
        "bases": [printable(base) for base in symbol.bases if base != "builtins.object"],
        "parameters": [
            {
                "name": printable(p.name),
                "kind": p.kind,
                "required": p.required,
                "annotation": p.annotation,
                "default": p.default or p.value,
                "description": " ".join(printable(described.get(p.name) or "").split()) or None,
                "deprecated": p.deprecated and printable(p.deprecated),
            }
            for p in symbol.parameters or ()
        ],
        "fields": [printable(spell_signature(field, annotated=True)) for field in fields],
        "members": sorted(
            [
                *exported,
                *(
                    name
                    for name, m in members.items()
                    if m.exists and name not in listed and (name[0] != "_" or name == "__call__")
                ),
            ]
        ),
    }


def _split_doc(doc: str | None) -> tuple[str | None, dict[str, str | None]]:
    """The docstring without its list of parameters, and that list."""
    style = next((style for sign, style in STYLES if doc and sign.search(doc)), None)
    if doc is None or style is None:
        return doc, {}
    try:
        parsed = docstring_parser.parse(f"\n{doc}", style)
    except docstring_parser.ParseError:
        return doc, {}
    described = {
        name.strip().lstrip("\\*"): param.description
        for param in parsed.params
        for name in param.arg_name.split(",")
    }
    parsed.meta = [
        part for part in parsed.meta if not isinstance(part, docstring_parser.DocstringParam)
    ]
    return docstring_parser.compose(parsed, style).strip(), described


def fill_search(database: sqlite3.Connection, api: Api) -> None:
    """Index the words of each public name and docstring."""
    database.executescript(SEARCH_SCHEMA)
    symbols = {symbol.key: symbol for symbol in _distinct(as_users_see_them(api))}
    for number, symbol in enumerate(symbols.values()):
        if symbol.exists:
            family = FAMILIES.get(symbol.kind, symbol.kind)
            paths = " ".join(f".{path}." for path in (symbol.path, *symbol.aliases))
            around = _classes_around(symbol, symbols)
            holder = around[-1].key if around and around[-1].public == symbol.public else None
            is_part = family in ("class", "field", "enum-member", "attribute")
            weight = _weight(symbol, family, len(around))
            database.execute(
                "INSERT INTO hits VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (number, symbol.key, symbol.kind, family, paths, weight, holder, is_part),
            )
            table = "public" if symbol.public else "private"
            database.execute(
                f"INSERT INTO {table} (rowid, name, owner, summary, doc) VALUES (?, ?, ?, ?, ?)",
                (number, *_columns(symbol)),
            )


def _classes_around(symbol: Symbol, symbols: dict[str, Symbol]) -> list[Symbol]:
    """The innermost first."""
    owner = symbols.get(symbol.parent)
    return [owner, *_classes_around(owner, symbols)] if owner and owner.kind == "class" else []


def _weight(symbol: Symbol, family: str, classes: int) -> float:
    """What is nested in a class, deep in the package or deprecated is seldom what is wanted."""
    nesting = max(classes - (symbol.kind != "class"), 0)
    depth = symbol.path.count(".") - classes
    return WEIGHTS.get(family, 0.6) * 0.6**nesting * 0.9**depth * (0.8 if symbol.deprecated else 1)


def _columns(symbol: Symbol) -> tuple[str, ...]:
    names = dict.fromkeys(path.rpartition(".")[2] for path in (symbol.path, *symbol.aliases))
    # `OpenAIModel` splits into open, ai and model, and people type "openai" or all of it.
    split = [words for name in names if "_" not in name and len(words := split_words(name)) > 1]
    whole = dict.fromkeys("".join(run) for words in split for run in (words, *pairwise(words)))
    parameters = " ".join(parameter.name for parameter in symbol.parameters or ())
    rest = (symbol.doc or "").partition("\n\n")[2]
    owner = symbol.parent.partition(".")[2]
    return (
        " ".join([searchable(" ".join(names)), *whole]),
        searchable(owner),
        searchable(summary_of(symbol.doc or "")),
        searchable(f"{rest} {parameters}"[:LONGEST_DOC]),
    )
