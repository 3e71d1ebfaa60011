"""The index of all that `show` says of each symbol in one release."""

import marshal
import re
import sqlite3
from typing import Any

import docstring_parser

from reconcile.api import Api
from reconcile.events import fields_of
from reconcile.exposure import as_users_see_them
from reconcile.signatures import spell_signature
from reconcile.statuses import how_known
from reconcile.symbols import Symbol

from ...output.docstrings import summary_of
from ...support.redaction import printable
from ..answers import Entry
from .names import distinct

STYLES = (
    (re.compile(r"(?m)^(Args|Arguments|Parameters|Attributes):$"), docstring_parser.Style.GOOGLE),
    (re.compile(r"(?m)^Parameters\n---"), docstring_parser.Style.NUMPYDOC),
    (re.compile(r"(?m)^:param "), docstring_parser.Style.REST),
)


def fill_entries(database: sqlite3.Connection, api: Api) -> None:
    """Index each symbol's description by its key."""
    database.execute("CREATE TABLE entries (key PRIMARY KEY, entry)")
    database.executemany(
        "INSERT INTO entries VALUES (?, ?)",
        (
            (s.key, marshal.dumps(dict[str, Any](_entry(s, api))))
            for s in distinct(as_users_see_them(api))
        ),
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
