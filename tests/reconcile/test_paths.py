"""A dotted path gets the same answer from the look-up index as from `Api`."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

from apiwitness.lookup.indexing.symbols import fill_names
from apiwitness.lookup.names import Names
from tests.support.oddities import FILES
from tests.support.witnesses import api_of

TAILS = ("nowhere", "_nowhere", "__nowhere__", "__enter__", "__file__", "tag", "_tag", "register")


def test_the_index_agrees_with_the_api_on_every_name_and_on_missing_ones():
    api = api_of({**FILES, "lib/tagging.py": "def mark(thing): thing.tag = thing._tag = 1"})
    paths = [symbol.path for symbol in api.symbols.values()]
    paths += [f"{path}.{tail}{more}" for path in paths for tail in TAILS for more in ("", ".x")]
    with closing(sqlite3.connect(":memory:")) as database:
        fill_names(database, api)
        index = SimpleNamespace(query=lambda _, __, *query: database.execute(*query).fetchall())
        names = Names(index, {"roots": api.package.roots})
        answers = {path: names.exact(path).presence for path in paths}
    assert answers == {path: api.resolve(path).presence for path in paths}
    assert set(answers.values()) == {"present", "absent", "unknown"}
