"""Find where two recorded values differ, leaving out what differs from run to run anyway."""

import copy
import difflib
import functools
import json
import math
import re
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from .recording import Value

MORE = ["more"]
MOST_MISMATCHES = 12
MOST_TOKENS = 600
YEAR = 366 * 24 * 3600
# Single precision has seven digits, and a long sum loses one or two.
TOLERANCE = 1e-5
SMALLEST = 1e-8

MONTHS = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
CHANGING = (
    r"\b0x[0-9a-fA-F]{6,}\b",  # an address
    r"\b[0-9a-f]{8}-[0-9a-f]{4}-[147][0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}\b",
    r"(?:(?<=localhost:)|(?<=127\.0\.0\.1:)|(?<=0\.0\.0\.0:)|(?<=\[::1\]:))\d{5}\b",
    r"(?<=pytest-)\d+(?:[/\\]+popen-gw\d+)?",
    r"(?<=[/\\]tmp)[a-z0-9_]{8}(?![a-z0-9])",
    r"<environment>[^\s\"',:]*(?:\", line \d+|:\d+)?",  # a package's file
    r"(?<=ython[/ ])3\.\d+(?:\.\d+)?",
)
# Not `\b`: a file's name often joins a clock to the rest with an underscore.
CLOCK = re.compile(r"(?<![^\W_])\d{10,19}(?:\.\d+)?(?![^\W_])")
DIGEST = re.compile(r"[0-9a-f]{32}")
TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)


class Masks:
    """Hides the paths, ports, clocks and versions in a value."""

    def __init__(self, versions: Iterable[str] = (), times: Iterable[float] = ()) -> None:
        """`versions` are those that differ between the sides, and `times` those of the runs."""
        self._times = [each for each in times if each]
        numbers = {
            form for v in versions for form in (v, ".".join(v.split(".")[:2])) if "." in form
        }
        patterns = list(CHANGING)
        if numbers:
            longest_first = "|".join(map(re.escape, sorted(numbers, key=len, reverse=True)))
            patterns.append(rf"(?<![\d.])(?:{longest_first})(?!\.?\d)")
        years = {
            time.gmtime(t + shift).tm_year for t in self._times for shift in (-YEAR / 12, YEAR)
        }
        if years:
            year = f"(?:{'|'.join(map(str, range(min(years), max(years) + 1)))})"
            # What stands between the date and the time, and the zone, are left to be compared.
            patterns += [
                rf"\b{year}([-/]?)[01]\d\1[0-3]\d(?!\d)",
                rf"(?:[A-Z][a-z]{{2}}, )?\d\d[ /-](?:{MONTHS})[ /-]{year}",
            ]
        self._pattern = re.compile("|".join(patterns))
        self.text = functools.lru_cache(4096)(self._text)
        self.splits_texts = True

    @functools.cached_property
    def unsplit(self) -> "Masks":
        """The same, with which a text differs as a whole. Finding the words that differ is slow."""
        other = copy.copy(self)
        other.splits_texts = False
        return other

    def _text(self, text: str) -> str:
        text = self._pattern.sub("\0", text)
        text = re.sub(r"(\0[T :_-])\d\d:?\d\d(?::?\d\d(?:[.,]\d+)?)?", "\\1\0", text)
        return CLOCK.sub(lambda match: self._number_text(match[0]), text)

    def _number_text(self, digits: str) -> str:
        return "\0" if self.is_clock(float(digits)) else digits

    def is_clock(self, number: float) -> bool:
        """Whether a number is a time near that of a run, in seconds or a fraction of one."""
        scales = (1, 1e3, 1e6, 1e9)
        return any(-YEAR / 12 < number / s - t < YEAR for t in self._times for s in scales)


class Mismatch(NamedTuple):
    """A part of a value that differs."""

    before: Value
    after: Value
    """The whole values, cut down to the way to that part."""
    leaf: str
    """The part alone. It is the same wherever this difference turns up again."""
    is_small: bool
    """Chance could give it twice, as with a flag or a count."""


def mismatches(old: Value, new: Value, masks: Masks) -> list[Mismatch]:
    """The first few parts in which two values differ. Opaque objects are all alike."""
    return [] if _is_same(old, new) else list(islice(_differ(old, new, masks), MOST_MISMATCHES))


def are_alike(old: Value, new: Value, masks: Masks) -> bool:
    """Whether two values have no mismatch."""
    return next(_differ(old, new, masks.unsplit), None) is None


def _is_same(old: Value, new: Value) -> bool:
    return bool(old == new) and repr(old) == repr(new)  # 1 == 1.0 == True


def _tag(value: Value) -> str:
    return str(value[0]) if isinstance(value, list) else type(value).__name__


def _whole(old: Value, new: Value, is_small: bool = False) -> Iterator[Mismatch]:
    yield Mismatch(old, new, json.dumps([old, new]), is_small)


def _differ(old: Value, new: Value, masks: Masks) -> Iterator[Mismatch]:
    if MORE in (old, new) or _is_same(old, new):
        return
    tags = _tag(old), _tag(new)
    match tags:
        case ("object" | "own", "object") | ("object", "own"):
            return
        case ("object", _) | (_, "object") if _kept_as(old) == _kept_as(new):
            return
        case ("own", "tuple") | ("tuple", "own") if _kept_as(old) == _kept_as(new):
            yield from _sequences(_as_tuple(old), _as_tuple(new), masks)
        case ("enum", "str" | "int") if old[2] is not None:
            yield from _differ(old[2], new, masks)
        case ("str" | "int", "enum") if new[2] is not None:
            yield from _differ(old, new[2], masks)
        case ("enum", "enum"):
            if old[1] != new[1] or (None not in (old[2], new[2]) and old[2] != new[2]):
                yield from _whole(old, new, is_small=True)
        case ("int", "int") | ("float", "float") | ("bool", "bool"):
            if not _is_close(old, new) and not (masks.is_clock(old) and masks.is_clock(new)):
                yield from _whole(old, new, is_small=tags[0] != "float" and abs(old - new) < 100)
        case ("str", "str"):
            yield from _texts(old, new, masks)
        case ("bytes", "bytes") | ("value", "value") if old[:-1] == new[:-1]:
            for part in _texts(old[-1], new[-1], masks):
                yield part._replace(before=old, after=new) if _tag(part.before) == "str" else part
        case ("error", "error"):
            if old[1][0] not in new[1]:  # the old handlers still catch a subclass
                yield Mismatch(old, new, json.dumps([old[1][0], new[1][0]]), False)
        case ("dict", "dict") | ("own", "own"):
            yield from _mappings(old, new, masks)
        case ("array", "array") if old[1] != new[1]:
            yield Mismatch(old, new, json.dumps([old[1], new[1]]), False)
        case ("list" | "tuple" | "set" | "array", _) if tags[0] == tags[1]:
            yield from _sequences(old, new, masks)
        case _:
            names = [each[1] if _tag(each) == "value" else _tag(each) for each in (old, new)]
            yield Mismatch(old, new, json.dumps(names), "NoneType" in tags)


def _kept_as(value: Value) -> str:
    """The built-in container that a value is, or is a subclass of."""
    match value:
        case ["object", _, base]:
            return str(base)
        case ["own", _, _, _]:
            return "tuple"
    return _tag(value)


def _as_tuple(value: Value) -> Value:
    return value if value[0] == "tuple" else ["tuple", value[3], [item for _, item in value[2]]]


def _is_close(old: float, new: float) -> bool:
    if isinstance(old, int):
        return old == new
    is_nan = math.isnan(old) and math.isnan(new)
    return is_nan or math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=SMALLEST)


def _texts(old: str, new: str, masks: Masks) -> Iterator[Mismatch]:
    """One for each run of words that differs, so that a random part hides no other."""
    a, b = masks.text(old), masks.text(new)
    if a == b or _is_rounding(a, b):
        return
    ours, theirs = TOKEN.findall(a), TOKEN.findall(b)
    if "…" in ours and "…" in theirs and (len(old) == len(new) or a != old):
        # The middle of a long text is left out, and a masked part may have moved the cut.
        ours, theirs = _away_from_cut(ours, theirs)
    if max(len(ours), len(theirs)) > MOST_TOKENS:
        start = next((i for i, (x, y) in enumerate(zip(ours, theirs)) if x != y), None)  # noqa: B905
        start = min(len(ours), len(theirs)) if start is None else start
        ours, theirs = ours[start:][:MOST_TOKENS], theirs[start:][:MOST_TOKENS]
    if not masks.splits_texts:
        yield from _whole(old, new) if ours != theirs else ()
        return
    # What a document says tells more than how it is spaced, so that comes first.
    if (before := _document(old)) and (after := _document(new)):
        yield from _differ(before, after, masks)
    for step, i, j, k, m in difflib.SequenceMatcher(None, ours, theirs, False).get_opcodes():
        if step != "equal":
            parts = "".join(ours[i:j]), "".join(theirs[k:m])
            # A number or a sign could recur by chance in a text that is random.
            is_wordy = re.fullmatch(r"\D*", "".join(parts)) and not _is_binary(a + b)
            yield Mismatch(old, new, json.dumps(parts if is_wordy else [a, b]), False)


def _document(text: str) -> Value:
    """The description of the JSON object or array that a text holds; else None."""

    def described(data: object) -> Value:
        if isinstance(data, dict):
            return ["dict", len(data), [[key, described(item)] for key, item in data.items()]]
        return ["list", len(data), list(map(described, data))] if isinstance(data, list) else data

    try:
        is_likely = text.startswith(("{", "[")) and "…" not in text and "[" * 20 not in text
        return described(json.loads(text)) if is_likely else None
    except (ValueError, RecursionError):
        return None


def is_scrambled(mismatch: Mismatch) -> bool:
    """Whether it lies in compressed data or beside a digest, where no mask can find anything."""
    parts = json.loads(mismatch.leaf) if mismatch.leaf.startswith('["') else []
    return bool(parts) and all(
        isinstance(part, str) and (_is_binary(part) or DIGEST.search(part)) for part in parts
    )


def is_reordered(old: Value, new: Value) -> bool:
    """Whether two values are made of the same words and signs."""
    ours, theirs = (sorted(TOKEN.findall(json.dumps(value))) for value in (old, new))
    return ours == theirs


def _away_from_cut(ours: list[str], theirs: list[str]) -> tuple[list[str], list[str]]:
    head = max(0, min(ours.index("…"), theirs.index("…")) - 1)
    tail = max(0, min(ours[::-1].index("…"), theirs[::-1].index("…")) - 1)
    a, b = (tokens[:head] + tokens[len(tokens) - tail :] for tokens in (ours, theirs))
    return a, b


def _is_binary(text: str) -> bool:
    return re.search(r"[\x01-\x08\x0e-\x1a\x7f-\x9f]", text) is not None


def _is_rounding(old: str, new: str) -> bool:
    """Whether two texts differ only in the last digits of long fractions."""
    a, b = (re.split(r"(\d+\.\d{6,}(?:e-?\d+)?)", text) for text in (old, new))
    pairs = zip(a[1::2], b[1::2], strict=False)
    return a[::2] == b[::2] and all(_is_close(float(x), float(y)) for x, y in pairs)


def _sequences(old: Value, new: Value, masks: Masks) -> Iterator[Mismatch]:
    tag, length, items = old
    if length != new[1]:
        ours = [item for item in items if item not in new[2]] or items
        theirs = [item for item in new[2] if item not in items] or new[2]
        leaf = json.dumps([tag, length, new[1]])
        yield Mismatch([tag, length, ours], [tag, new[1], theirs], leaf, abs(length - new[1]) < 3)
        return
    for index, (a, b) in enumerate(zip(items, new[2], strict=False)):
        for part in _differ(a, b, masks):
            earlier = [MORE] * bool(index)
            yield part._replace(
                before=[tag, length, [*earlier, part.before]],
                after=[tag, length, [*earlier, part.after]],
            )


def _mappings(old: Value, new: Value, masks: Masks) -> Iterator[Mismatch]:
    """The order of keys is not compared."""
    ours, theirs = (
        {masks.text(json.dumps(_anonymous(key))): [key, value] for key, value in each[2]}
        for each in (old, new)
    )
    lost = [pair for key, pair in ours.items() if key not in theirs]
    gained = [pair for key, pair in theirs.items() if key not in ours]
    is_whole = old[0] == "dict" and old[1] == len(old[2]) and new[1] == len(new[2])
    if old[0] == "dict" and (old[1] != new[1] or (is_whole and (lost or gained))):
        keys = sorted(ours.keys() ^ theirs.keys()) if is_whole else [old[1], new[1]]
        yield Mismatch([*old[:2], lost], [*new[:2], gained], json.dumps(keys), False)
    for key, (name, value) in ours.items():
        if key not in theirs:
            continue
        # What an object keeps in a field counts only if both sides can be seen.
        if old[0] == "own" and old[1] and "object" in (_tag(value), _tag(theirs[key][1])):
            continue
        for part in _differ(value, theirs[key][1], masks):
            yield part._replace(
                before=[*old[:2], [[name, part.before]]], after=[*new[:2], [[name, part.after]]]
            )


def _anonymous(key: Value) -> Value:
    return ["object"] if _tag(key) in ("object", "own") else key


def spell(value: Value) -> str:
    """A value as Python would write it, with `…` for what is left out."""
    if not isinstance(value, list):
        return repr(value)
    match value:
        case ["bytes", text]:
            return repr(text.replace("…", "...").encode("latin-1", "replace"))
        case ["list" | "tuple" | "set" | "array" as tag, length, items]:
            opening, closing = {"tuple": ("(", ")"), "set": ("{", "}")}.get(tag, ("[", "]"))
            size = math.prod(length) if tag == "array" else length
            inside = ", ".join([*map(spell, items)] + ["…"] * (size > len(items)))
            inside = inside.replace("…, …", "…")
            shape = f", shape={tuple(length)})" if tag == "array" else ""
            return f"{'array(' * bool(shape)}{opening}{inside}{closing}{shape}"
        case ["dict", length, pairs]:
            parts = [f"{spell(key)}: {spell(item)}" for key, item in pairs]
            return "{" + ", ".join(parts + ["…"] * (length > len(pairs))) + "}"
        case ["own", name, pairs, *_]:
            return f"{name}({', '.join(f'{key}={spell(item)}' for key, item in pairs)})"
        case ["enum", name, None]:
            return str(name)
        case ["enum", name, plain]:
            return f"{name} ({plain!r})"
        case ["value", name, text]:
            return f"{name}({text!r})"
        case ["error", names, message]:
            return f"{names[0]}({message!r})" if message else str(names[0])
        case ["object", name, *_]:
            return f"<{name}>"
    return "…"
