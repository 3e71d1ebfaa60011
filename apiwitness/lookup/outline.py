"""Ask which of the project's packages define what, by their files alone.

That tells which snapshot is worth taking. No answer comes from it.
"""

import os
from typing import Any

from ..support.standard import PYTHON
from .cache import IndexCache
from .catalogue import Catalogue, Used
from .search import match_expression

SUPPLIER = "SELECT package FROM roots WHERE instr(? || '.', root || '.') = 1 ORDER BY -length(root)"
DEFINING = """
    SELECT package, min(2 * (name != ?1) + member),
           EXISTS (SELECT 1 FROM defined AS last WHERE last.folded = lower(?2)
                   AND last.package = defined.package)
    FROM defined WHERE folded = lower(?1) GROUP BY package
"""
BY_WORDS = "SELECT package FROM words(?) ORDER BY rank LIMIT 200"


class Outline:
    """The modules and names in the files of the project's packages, a group of them at a time."""

    def __init__(self, catalogue: Catalogue, cache: IndexCache, offline: bool) -> None:
        self._catalogue = catalogue
        self._cache = cache
        self._offline = offline

    def supplier(self, packages: list[str], path: str) -> str | None:
        """The package that holds the module which a path starts with."""
        return next((package for (package,) in self._query(packages, SUPPLIER, path)), None)

    def is_standard(self, module: str) -> bool:
        """Whether any Python on this machine has the module."""
        inputs = [[PYTHON, os.environ.get("PATH", ""), ""]]
        return bool(self._cache.query("outline", [], SUPPLIER, (module,), inputs))

    def defining(self, packages: list[str], name: str, surely: bool = False) -> list[str]:
        """Those that define a short name's first part, the likeliest first.

        Then come those whose files could not be read, unless only `surely` will do.
        """
        parts = name.split(".")
        rows = self._query(packages, DEFINING, parts[0], parts[-1])
        ranks = {package: (not has_last, rank) for package, rank, has_last in rows}
        if surely:
            return [package for package in packages if ranks.get(package) == (False, 0)]
        found = sorted((package for package in packages if package in ranks), key=ranks.__getitem__)
        return found + self._unread(packages)

    def by_words(self, packages: list[str], words: str) -> list[str]:
        """Those whose names are nearest to the words first, and then the others."""
        expression = match_expression(words)
        rows = self._query(packages, BY_WORDS, expression) if expression else []
        return list(dict.fromkeys([*(package for (package,) in rows), *packages]))

    def _may_fetch(self, used: Used) -> bool:
        return not used["unfollowed"] and bool(used["environment"] or not self._offline)

    def _unread(self, packages: list[str]) -> list[str]:
        return [package for (package,) in self._query(packages, "SELECT package FROM unread")]

    def _query(self, packages: list[str], sql: str, *values: str) -> list[Any]:
        used = self._catalogue.used
        inputs = [
            [
                name,
                used[name]["requirement"] if self._may_fetch(used[name]) else "",
                used[name]["environment"] or "",
            ]
            for name in packages
        ]
        return self._cache.query("outline", [], sql, values, inputs) if packages else []
