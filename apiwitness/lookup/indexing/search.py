"""The full-text index of one release."""

import sqlite3
from itertools import pairwise

from reconcile.api import Api
from reconcile.exposure import as_users_see_them
from reconcile.symbols import Symbol

from ..words import split_words
from .entries import summary_of
from .names import distinct

SCHEMA = """
    CREATE TABLE hits (id INTEGER PRIMARY KEY, key UNIQUE, kind, family, paths, weight);
    CREATE VIRTUAL TABLE public USING fts5(name, owner, summary, doc, content='', tokenize=porter);
    CREATE VIRTUAL TABLE private USING fts5(name, owner, summary, doc, content='', tokenize=porter);
"""
# People mostly look for something to call or to build.
WEIGHTS = {"class": 1.0, "function": 1.0, "method": 0.85, "module": 0.6, "attribute": 0.6}
FAMILIES = {"classmethod": "method", "staticmethod": "method", "instance-attribute": "attribute"}
# BM25 holds length against a row, and the best-documented symbols are the ones most wanted.
LONGEST_DOC = 300


def searchable(text: str) -> str:
    """Text as the words that the index holds."""
    return " ".join(split_words(text))


def fill_search(database: sqlite3.Connection, api: Api) -> None:
    """Index the words of each public name and docstring."""
    database.executescript(SCHEMA)
    for number, symbol in enumerate(distinct(as_users_see_them(api))):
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
    # `OpenAIModel` splits into open, ai and model, and people type "openai" or all of it.
    split = [words for name in names if "_" not in name and len(words := split_words(name)) > 1]
    whole = dict.fromkeys("".join(run) for words in split for run in (words, *pairwise(words)))
    parameters = " ".join(parameter.name for parameter in symbol.parameters or ())
    rest = (symbol.doc or "").partition("\n\n")[2]
    owner = symbol.parent.partition(".")[2]
    return (
        " ".join([searchable(" ".join(names)), *whole]),
        searchable(owner),
        searchable(summary_of(symbol.doc)),
        searchable(f"{rest} {parameters}"[:LONGEST_DOC]),
    )
