"""The full-text index of one release."""

import sqlite3

from reconcile.api import Api
from reconcile.symbols import Symbol

from ..lookup.words import split_words
from .symbols import as_users_see_them, summary_of

SCHEMA = """
    CREATE TABLE hits (id INTEGER PRIMARY KEY, key UNIQUE, kind, family, paths, weight);
    CREATE VIRTUAL TABLE public USING fts5(name, owner, summary, doc, content='', tokenize=porter);
    CREATE VIRTUAL TABLE private USING fts5(name, owner, summary, doc, content='', tokenize=porter);
"""
# People mostly look for something to call or to build.
WEIGHTS = {"class": 1.0, "function": 1.0, "method": 0.85, "module": 0.6, "attribute": 0.6}
FAMILIES = {"classmethod": "method", "staticmethod": "method", "instance-attribute": "attribute"}
LONGEST_DOC = 1500


def searchable(text: str) -> str:
    return " ".join(split_words(text))


def fill_search(database: sqlite3.Connection, api: Api) -> None:
    database.executescript(SCHEMA)
    for number, symbol in enumerate(as_users_see_them(api).values()):
        if symbol.exists:
            family = FAMILIES.get(symbol.kind, symbol.kind)
            paths = " ".join(f".{path}." for path in (symbol.path, *symbol.aliases))
            database.execute(
                "INSERT INTO hits VALUES (?, ?, ?, ?, ?, ?)",
                (number, symbol.key, symbol.kind, family, paths, WEIGHTS.get(family, 0.6)),
            )
            table = "public" if symbol.public else "private"
            database.execute(
                f"INSERT INTO {table} (rowid, name, owner, summary, doc) VALUES (?, ?, ?, ?, ?)",
                (number, *_columns(symbol)),
            )


def _columns(symbol: Symbol) -> tuple[str, ...]:
    names = dict.fromkeys(path.rpartition(".")[2] for path in (symbol.path, *symbol.aliases))
    whole = [name.lower() for name in names if len(split_words(name)) > 1 and "_" not in name]
    parameters = " ".join(parameter.name for parameter in symbol.parameters or ())
    rest = (symbol.doc or "").partition("\n\n")[2][:LONGEST_DOC]
    owner = symbol.parent.partition(".")[2]
    return (
        " ".join([searchable(" ".join(names)), *whole]),
        searchable(owner),
        searchable(summary_of(symbol.doc)),
        searchable(f"{parameters} {rest}"),
    )
