"""Split names and sentences into the same words, for the index and for queries alike."""

import re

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
