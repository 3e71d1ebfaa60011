"""The full-text index of one release."""

import sqlite3
from itertools import pairwise

from reconcile.api import Api
from reconcile.exposure import as_users_see_them
from reconcile.symbols import Symbol

from ...output.docstrings import summary_of
from ..words import split_words
from .names import distinct

SCHEMA = """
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


def searchable(text: str) -> str:
    """Text as the words that the index holds."""
    return " ".join(split_words(text))


def fill_search(database: sqlite3.Connection, api: Api) -> None:
    """Index the words of each public name and docstring."""
    database.executescript(SCHEMA)
    symbols = {symbol.key: symbol for symbol in distinct(as_users_see_them(api))}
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
