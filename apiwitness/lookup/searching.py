"""Search a release's names and docstrings, and suggest what a missing name was meant to be."""

from __future__ import annotations

from .indexes import Indexes
from .names import Match, Names
from .words import match_expression

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .answers import Summary

# BM25 weights of the columns: the name, its class and module, the first paragraph, the rest.
RANKED = """
    SELECT key FROM {table}(?) JOIN hits ON hits.id = {table}.rowid
    WHERE (?2 IS NULL OR kind = ?2 OR family = ?2) AND (?3 IS NULL OR instr(paths, ?3))
    ORDER BY bm25({table}, 6, 2, 3, 1) * weight LIMIT ?4
"""
FILTERED = (
    "SELECT 1 FROM hits WHERE key = ?1 AND (?2 IS NULL OR kind = ?2 OR family = ?2) AND (?3 IS "
    "NULL OR instr(paths, ?3))"
)
SUMMARY_KEYS = ("path", "kind", "status", "public", "signature", "summary")
MOST_SUGGESTIONS = 5


def search(
    indexes: Indexes, names: Names, query: str, limit: int, kind: str | None, module: str | None
) -> list[Summary]:
    """Exact names first, then public matches by BM25, then private ones."""
    release = [names.release]
    filters = kind, f".{module.strip('.')}." if module else None
    exact = (
        [match.key for match in names.find(query) if match.key] if len(query.split()) == 1 else []
    )
    exact = [key for key in exact if indexes.query("search", release, FILTERED, (key, *filters))]
    # A private namesake does not come before public matches, unless it is the only one.
    keys = [key for key in exact if names.entry(key)["public"]] or exact[:1]
    expression = match_expression(query)
    for table in ("public", "private") if expression else ():
        if len(set(keys)) < limit:
            keys += [
                key
                for (key,) in indexes.query(
                    "search", release, RANKED.format(table=table), (expression, *filters, limit)
                )
            ]
    entries = (names.entry(key) for key in list(dict.fromkeys(keys))[:limit])
    return [{key: entry[key] for key in SUMMARY_KEYS} for entry in entries]  # type: ignore[misc,literal-required]


def suggest(names: Names, missing: Match) -> list[str]:
    """The same name elsewhere, else names that are spelled alike or share its words."""
    from .misses import suggestions

    parent, _, last = missing.path.rpartition(".")
    candidates = names.public_names(names.exact(parent).key)
    if same := [path for name, path in candidates if name.lower() == last.lower()]:
        return same[:MOST_SUGGESTIONS]
    beside = [(name, path) for name, path in candidates if path == f"{parent}.{name}"]
    return suggestions.look_alikes(last, beside, candidates)
