"""The index of one release's names, and all that `show` says of each."""

import json
import re
import sqlite3
from collections.abc import Iterator

import docstring_parser

from reconcile.api import Api
from reconcile.events import fields_of
from reconcile.exposure import as_users_see_them
from reconcile.join.reasons import REASONS
from reconcile.paths import NATURES
from reconcile.signatures import spell_signature
from reconcile.symbols import Symbol

from ...render.words import shorten
from ...support.redaction import printable
from ..answers import Entry

SCHEMA = """
    CREATE TABLE symbols (key PRIMARY KEY, doubted, entry);
    CREATE TABLE assigned (name PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE children (owner, folded, name, key, doubtful,
                           PRIMARY KEY (owner, folded, name)) WITHOUT ROWID;
    CREATE TABLE short (folded, name, key, path, private, member, rank);
    CREATE INDEX by_name ON short (folded);
"""
STYLES = (
    (re.compile(r"(?m)^(Args|Arguments|Parameters|Attributes):$"), docstring_parser.Style.GOOGLE),
    (re.compile(r"(?m)^Parameters\n---"), docstring_parser.Style.NUMPYDOC),
    (re.compile(r"(?m)^:param "), docstring_parser.Style.REST),
)


def fill_symbols(database: sqlite3.Connection, api: Api) -> None:
    """Index each name of a release, with all that `show` says of it."""
    database.executescript(SCHEMA)
    exposed = as_users_see_them(api)
    symbols = list(exposed.values())
    database.executemany(
        "INSERT INTO symbols VALUES (?, ?, ?)",
        ((s.key, _doubted(s, api), json.dumps(_entry(s, api))) for s in symbols),
    )
    database.executemany("INSERT INTO assigned VALUES (?)", zip(api.package.assigned_names))
    database.executemany(
        "INSERT OR IGNORE INTO children VALUES (?, ?, ?, ?, ?)", _children(exposed, api)
    )
    database.executemany(
        "INSERT INTO short VALUES (?, ?, ?, ?, ?, ?, ?)", _short_names(symbols, api)
    )


def summary_of(doc: str | None) -> str:
    """What a search result says of a symbol."""
    return shorten(" ".join(printable(doc or "").partition("\n\n")[0].split()), 240)


def _doubted(symbol: Symbol, api: Api) -> int:
    """A bit for each nature of name that it may have, besides its children."""
    is_value = symbol.kind not in ("module", "class")
    return sum(
        1 << bit
        for bit, nature in enumerate(NATURES)
        if is_value or api.doubt_about(symbol, nature)
    )


def _children(symbols: dict[str, Symbol], api: Api) -> Iterator[tuple[object, ...]]:
    """Every step that a path can take, decided here by the same code as for claims."""
    for symbol in symbols.values():
        if symbol.kind not in ("class", "module"):
            continue
        steps = [(symbol, name) for name in api.listed_names(symbol)]
        if symbol.kind == "module" and (parent := api.module(symbol.parent).symbol):
            steps.append((parent, symbol.name))
        for owner, name in steps:
            found = api.attribute(owner, name)
            if found.presence != "absent":
                row = (
                    name.lower(),
                    name,
                    found.symbol and symbols[found.symbol.key].key,
                    found.presence == "unknown",
                )
                yield owner.key, *row
                if owner.key != owner.path:  # what shadows a module stands on the way to its names
                    yield owner.path, *row


def _short_names(symbols: list[Symbol], api: Api) -> Iterator[tuple[object, ...]]:
    for symbol in symbols:
        owner = api.symbols.get(symbol.parent)
        is_member = owner is not None and owner.kind == "class"
        inherits = len(owner.ancestors) if owner and is_member else 0
        for name, path in {
            path.rpartition(".")[2]: path for path in reversed((symbol.path, *symbol.aliases))
        }.items():
            if symbol.exists:
                rank = (
                    1000 * is_member
                    + 100 * (symbol.kind == "module")
                    + 10 * inherits
                    + path.count(".")
                )
                yield name.lower(), name, symbol.key, path, not symbol.public, is_member, rank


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
        "summary": summary_of(symbol.doc),
        "how_known": printable(_how_known(symbol)),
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


def _how_known(symbol: Symbol) -> str:
    if symbol.conflict:
        return (
            f"the source says {symbol.conflict.source}; "
            f"the running release says {symbol.conflict.live}"
        )
    if symbol.status == "unverified":
        advice = f" The extra '{symbol.mended_by}' fixes that." if symbol.mended_by else ""
        return f"only the source was seen, since it did not import ({symbol.error}).{advice}"
    return REASONS.get(symbol.reason or "", "the source and the running release agree")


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
