"""Small pieces of English."""

import re
from collections.abc import Collection, Iterable, Sequence

from .redaction import redact


def code(text: str) -> str:
    """Text marked as code."""
    return "`" + text.replace("`", "'") + "`"


def short_name(path: str) -> str:
    """Without the package's own name."""
    return path.partition(".")[2] or path


def local_name(path: str) -> str:
    """A function or class by its own name, and a member with its class."""
    parts = path.split(".")
    first_class = next((at for at, part in enumerate(parts) if at and part[:1].isupper()), -1)
    return ".".join(parts[first_class:])


def count(number: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun: "1 file", "2 files"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def size(number: int) -> str:
    """A number of bytes, in the unit that suits it."""
    power = min(max(number.bit_length() - 1, 0) // 10, 3)
    return f"{number / 1024**power:.1f} {' kMG'[power]}B" if power else count(number, "byte")


def listing(items: Iterable[str], most: int | None = None) -> str:
    """`a, b and c`, or `a, b and 5 more`."""
    shown = list(dict.fromkeys(items))
    if most is not None and len(shown) > most + 1:
        shown = [*shown[:most], f"{len(shown) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def sentence(text: str) -> str:
    """Text as a sentence."""
    is_name = re.match(r"\w+[._(]\w", text)  # in which the case matters
    ending = "" if text.endswith((".", "?", "!", "…")) or not text else "."
    return (text if is_name else text[:1].upper() + text[1:]) + ending


def shorten(text: str, longest: int) -> str:
    """Text cut to a length, with a mark where it was cut. No cut falls inside a secret."""
    if len(text) <= longest or len(text := redact(text)) <= longest:
        return text
    kept = text[: longest - 1].rstrip()
    is_in_code = kept.count("`") % 2 and not text.count("`") % 2
    return f"{kept}…`" if is_in_code else f"{kept}…"


def spans(chosen: Collection[str], tried: Sequence[str]) -> str:
    """`1.0 to 1.4 and 2.0`: the chosen versions, as runs of those that were tried."""
    runs: list[list[str]] = [[]]
    for version in dict.fromkeys(tried):
        if version in chosen:
            runs[-1].append(version)
        elif runs[-1]:
            runs.append([])
    return listing(
        part for run in runs for part in (run if len(run) < 3 else [f"{run[0]} to {run[-1]}"])
    )
