"""Search a release's names and docstrings, and suggest what a missing name was meant to be."""

from __future__ import annotations

from .indexes import Indexes
from .names import Match, Names
from .words import match_expression

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .answers import SearchHit

# BM25 weights of the columns: the name, its class and module, the first paragraph, the rest.
RANKED = """
    SELECT bm25({table}, 6, 2, 3, 1) * weight AS score, key
    FROM {table}(?) JOIN hits ON hits.id = {table}.rowid
    WHERE (?2 IS NULL OR kind = ?2 OR family = ?2) AND (?3 IS NULL OR instr(paths, ?3))
    ORDER BY score LIMIT ?4
"""
FILTERED = (
    "SELECT 1 FROM hits WHERE key = ?1 AND (?2 IS NULL OR kind = ?2 OR family = ?2) AND (?3 IS "
    "NULL OR instr(paths, ?3))"
)
SUMMARY_KEYS = ("path", "kind", "status", "public", "signature", "summary")
MOST_SUGGESTIONS = 5
TYPO_LIKENESS = 0.8


def search(
    indexes: Indexes,
    releases: list[Names],
    query: str,
    limit: int,
    kind: str | None = None,
    module: str | None = None,
) -> list[SearchHit]:
    """Exact names first, then public matches by BM25, then private ones."""
    for index in ("names", "search"):
        indexes.prepare(index, [[names.release] for names in releases])
    filters = kind, f".{module.strip('.')}." if module else None
    exact = [
        (names, match.key)
        for names in (releases if len(query.split()) == 1 else ())
        for match in names.find(query)
        if match.key and indexes.query("search", [names.release], FILTERED, (match.key, *filters))
    ]
    # A private namesake does not come before public matches, unless it is the only one.
    found = [(names, key) for names, key in exact if names.about(key)[2]] or exact[:1]
    expression = match_expression(query)
    for table in ("public", "private") if expression else ():
        if len(set(found)) < limit:
            sql, values = RANKED.format(table=table), (expression, *filters, limit)
            scored = [
                (score, names, key)
                for names in releases
                for score, key in indexes.query("search", [names.release], sql, values)
            ]
            found += [(names, key) for _, names, key in sorted(scored, key=lambda hit: hit[0])]
    return [_hit(names, key) for names, key in list(dict.fromkeys(found))[:limit]]


def _hit(names: Names, key: str) -> SearchHit:
    entry: Any = names.entry(key)
    hit: Any = {field: entry[field] for field in SUMMARY_KEYS}
    return {**hit, "package": names.release["name"], "version": names.release["version"]}  # type: ignore[typeddict-item]


def is_typo(names: Names, missing: Match) -> bool:
    """Whether the release has a name beside the missing one that is spelled nearly the same."""
    from difflib import SequenceMatcher

    parent, _, last = missing.path.lower().rpartition(".")
    alike = (path.lower().rpartition(".") for path in suggest(names, missing))
    return any(
        owner == parent and SequenceMatcher(None, last, name).ratio() >= TYPO_LIKENESS
        for owner, _, name in alike
    )


def suggest(names: Names, missing: Match) -> list[str]:
    """The same name elsewhere, else names that are spelled alike or share its words."""
    from .misses import suggestions

    parent, _, last = missing.path.rpartition(".")
    candidates = names.public_names(names.exact(parent).key)
    if same := [path for name, path in candidates if name.lower() == last.lower()]:
        return same[:MOST_SUGGESTIONS]
    beside = [(name, path) for name, path in candidates if path == f"{parent}.{name}"]
    return suggestions.look_alikes(last, beside, candidates)
