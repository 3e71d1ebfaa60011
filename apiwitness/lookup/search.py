"""Search a release's names and docstrings. The index and queries split words in the same way."""

import re
from typing import Any

from .answers import SearchHit
from .cache import IndexCache
from .names import Names

# BM25 weights of the columns: the name, its class and module, the first paragraph, the rest.
RANKED = """
    SELECT -bm25({table}, 6, 2, 3, 1) * weight AS score, key, holder, is_part
    FROM {table}(?) JOIN hits ON hits.id = {table}.rowid
    WHERE (?2 IS NULL OR kind = ?2 OR family = ?2) AND (?3 IS NULL OR instr(paths, ?3))
    ORDER BY score DESC LIMIT 150
"""
FILTERED = (
    "SELECT 1 FROM hits WHERE key = ?1 AND (?2 IS NULL OR kind = ?2 OR family = ?2) AND (?3 IS "
    "NULL OR instr(paths, ?3))"
)
SUMMARY_KEYS = ("path", "kind", "status", "public", "signature", "summary")
NAME_GAIN, MEMBER_GAIN = 0.6, 0.15
# Chinese and Japanese have no spaces, so each pair of neighbouring characters is a word.
UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
PIECES = rf"[{UNSPACED}]+|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z{UNSPACED}]+"
FILLER = (
    "a an and are as at be by can do does for from how i in is it may my of on or s that the to "
    "what whether which while with"
)
MOST_WORDS = 40


def split_words(text: str) -> list[str]:
    """The words in a name or a sentence."""
    words = []
    for piece in re.findall(PIECES, text):
        if "\u3040" <= piece[0] <= "\u9fff":
            words += [piece[at : at + 2] for at in range(len(piece))]
        else:
            words.append(piece.lower())
    return words


def searchable(text: str) -> str:
    """Text as the words that an index holds."""
    return " ".join(split_words(text))


def match_expression(query: str) -> str | None:
    """An FTS5 query in which no character of the text is syntax."""
    query = query[:2000]
    # `ReActAgent` is also looked for whole, as someone who types it in lower case would write it.
    words = list(dict.fromkeys([*split_words(query), *re.findall("[a-z0-9]+", query.lower())]))
    telling = [word for word in words if word not in FILLER.split()] or words
    return (
        " OR ".join(
            f'"{word}"' + ("*" if len(word) == 1 and word >= "\u3040" else "")
            for word in telling[:MOST_WORDS]
        )
        or None
    )


def search(
    cache: IndexCache,
    releases: list[Names],
    query: str,
    limit: int,
    kind: str | None = None,
    module: str | None = None,
) -> list[SearchHit]:
    """Exact names first, then public matches by BM25, then private ones."""
    for index in ("names", "search"):
        cache.prepare(index, [[names.release] for names in releases])
    filters = kind, f".{module.strip('.')}." if module else None
    exact = [
        (names, match.key)
        for names in (releases if len(query.split()) == 1 else ())
        for match in names.find(query)
        if match.key and cache.query("search", [names.release], FILTERED, (match.key, *filters))
    ]
    # A private namesake does not come before public matches, unless it is the only one.
    found = [(names, key) for names, key in exact if names.about(key)[2]] or exact[:1]
    expression = match_expression(query)
    for table in ("public", "private") if expression else ():
        if len(set(found)) < limit:
            sql, values = RANKED.format(table=table), (expression, *filters)
            scores = {}
            for names in releases:
                rows = cache.query("search", [names.release], sql, values)
                for key, score in _scores(rows, query, lifts_classes=kind is None).items():
                    scores[names, key] = score
            found += sorted(scores, key=scores.__getitem__, reverse=True)
    return [_hit(names, key) for names, key in list(dict.fromkeys(found))[:limit]]


def _scores(rows: list[Any], query: str, lifts_classes: bool) -> dict[str, float]:
    """A name gains by how much of it was typed, and a class by its members that match.

    A class comes before its fields and nested classes, and before a method that was not named.
    """
    typed = set(map(_stem, split_words(query)))
    scores: dict[str, float] = {}
    best_member: dict[str, float] = {}
    for relevance, key, holder, is_part in rows:
        words = split_words(key.rpartition(".")[2])
        share = sum(_stem(word) in typed for word in words) / max(len(words), 1)
        score = relevance * (1 + NAME_GAIN * share)
        scores[key] = max(scores.get(key, 0), score)
        if holder and lifts_classes:
            best_member[holder] = max(best_member.get(holder, 0), score)
            if is_part or not share:
                scores[holder] = max(scores.get(holder, 0), score)
    return {key: score + MEMBER_GAIN * best_member.get(key, 0) for key, score in scores.items()}


def _stem(word: str) -> str:
    """Cruder than the index's stemmer, which Python cannot call."""
    return word[:5].rstrip("se") if len(word) > 3 else word


def _hit(names: Names, key: str) -> SearchHit:
    entry: Any = names.entry(key)
    hit: Any = {field: entry[field] for field in SUMMARY_KEYS}
    return {**hit, "package": names.release["name"], "version": names.release["version"]}  # type: ignore[typeddict-item]
