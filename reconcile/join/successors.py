"""File what points from a name to its successor: notices, forwarding and identity."""

import inspect
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from ..symbols import Delegation, Notice
from .testimony import Fields, Filing, Testimony
from .witness_types import LiveObject, SourceDefinition, WrittenNotice

HANDS_ALL_ON = ("*args", "**kwargs")
# Decorators that warn, document or let other types take over, and change no argument or result.
INERT = re.compile(r"(?i)deprecat|(?<!single)dispatch|doc|^(?:class|static)method$|property$")

OUTDATED = re.compile(
    r"deprecat|obsolete|\b(?:alias|synonym) (?:of|for|to)\b|renamed|superseded|backwards?.compat"
    r"|replaced (?:by|with)|\breplaces\b|moved to|in favou?r of|formerly|previously (?:nam|call)"
)
# A docstring without any of these is passed over at once.
STEMS = (
    *("eprecat", "bsolete", "lias", "ynonym", "enamed", "uperseded", "ackward", "eplaced"),
    *("eplaces", "oved to", "n favo", "ormerly", "reviously"),
)
# How reST, NumPy and Google style, and plain lists, open the description of a parameter.
MARKED_ENTRY = re.compile(r":(?:param|arg|keyword|key)\b[^:]*?(\w+):|(\w+(?:, \w+)*) : ")
PLAIN_ENTRY = re.compile(r"(?:[-*] )?[`*]*(\w+)[`*]*(?: \(.*\))?(?::| --? |$)")
ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")
LONGEST_LEAD = 200
LONGEST_PASSAGE = 700
MOST_PASSAGES = 40


def successor_fields(entry: Filing) -> Fields:
    """`notices`, `delegation`, `keyword_moves` and `twins`, and an enum member's `same_as`."""
    live, definition = entry.live or {}, entry.definition or {}
    fields: Fields = {}
    if notices := _notices(live, definition):
        fields["notices"] = notices
    if wrapped := live.get("wraps"):
        fields["delegation"] = Delegation(target=wrapped, arguments=HANDS_ALL_ON)
    elif "delegation" in definition and _is_what_runs(live, definition):
        doubtful = (name for name in definition.get("decorators", ()) if not INERT.search(name))
        is_decorated = live.get("wrapped", not live) and any(doubtful)
        fields["delegation"] = {**definition["delegation"], "decorated": is_decorated}
    if _is_what_runs(live, definition):
        fields["keyword_moves"] = definition.get("keyword_moves", {})
        fields["twins"] = definition.get("twins", ())
    if "alias_of" in live:
        fields["same_as"] = f"{entry.key.rpartition('.')[0]}.{live['alias_of']}"
    return fields


def module_notices(written: list[WrittenNotice] | None, doc: str | None) -> list[Notice]:
    """What a module says when it is imported, and in its docstring."""
    return [*map(Notice.model_validate, written or ()), *docstring_notices(doc, ())]


def note_identities(entries: list[Filing], testimony: Testimony) -> None:
    """Give `same_as` to what is another distribution's object, or one value under two names."""
    values: defaultdict[int, list[Filing]] = defaultdict(list)
    for entry in entries:
        module, _, name = entry.key.replace("/", "").rpartition(".")
        origin = testimony.live_modules.get(module, {}).get("origins", {}).get(name)
        is_value = entry.live is not None and entry.live["kind"] == "attribute"
        if origin and not (is_value and entry.definition):
            entry.fields["same_as"] = origin
        elif entry.live is not None and (member := _enum_member(entry.live, testimony)):
            entry.fields["same_as"] = member
        elif entry.live is not None and is_value:
            values[entry.live["position"]].append(entry)
    for first, *others in (sorted(group, key=_precedence) for group in values.values()):
        if others and _has_identity(first):
            for other in others:
                other.fields["same_as"] = first.key
            continue
        # Equal numbers and texts are one object by chance, unless the warning names the other.
        for entry in (e for e in (first, *others) if e.lazy and others):
            module, _, name = entry.key.rpartition(".")
            warning = testimony.live_modules.get(module, {}).get("warnings", {}).get(name, "")
            words = set(re.findall(r"\w+", warning)) - {name}
            named = (e.key for e in (first, *others) if e.key.rpartition(".")[2] in words)
            entry.fields["same_as"] = next(named, None)


def _enum_member(live: LiveObject, testimony: Testimony) -> str | None:
    position, name = live.get("instance_of", -1), live.get("value", "").rpartition(".")[2]
    key = testimony.object_keys.get(position)
    is_member = key and name in testimony.objects[position].get("members", ())
    return f"{key}.{name}" if is_member else None


def _precedence(entry: Filing) -> tuple[object, ...]:
    return not entry.public, entry.lazy, entry.key.count("."), entry.key


def _has_identity(entry: Filing) -> bool:
    """Of plain values, that holds for those that no literal spells, which are not shared."""
    live = entry.live or {}
    return live.get("value", "nan") in ("nan", "inf", "-inf") and "stands_for" not in live


def _is_what_runs(live: LiveObject, definition: SourceDefinition) -> bool:
    return "line" not in live or live["line"] == definition.get("first_line")


def _notices(live: LiveObject, definition: SourceDefinition) -> list[Notice]:
    notices = [Notice.model_validate(notice) for notice in definition.get("notices", ())]
    notices += [Notice(source="wrapper", **held) for held in live.get("notices", ())]
    if doc := live.get("doc") or definition.get("doc"):
        names = [p["name"] for p in live.get("parameters") or definition.get("parameters", ())]
        written = docstring_notices(definition.get("doc") or doc, names)
        notices += written
        if "doc" in live and "doc" in definition:
            notices += [n for n in docstring_notices(doc, names) if n not in written]
    return notices


@dataclass
class _Passage:
    indent: int
    about: tuple[str, ...]
    lines: list[str] = field(default_factory=list)


def docstring_notices(doc: str | None, parameters: Collection[str]) -> list[Notice]:
    """Each paragraph, directive or parameter's description that speaks of an old name."""
    if not doc or not any(stem in doc for stem in STEMS):
        return []
    notices = []
    for passage in _passages(inspect.cleandoc(doc), parameters):
        text = ADDRESS.sub("…", " ".join(" ".join(passage.lines).split()))
        if not text.startswith(">>>") and (found := OUTDATED.search(text.lower())):
            start = text.rfind(". ", 0, max(found.start() - LONGEST_LEAD, 0)) + 1
            excerpt = text[start : start + LONGEST_PASSAGE].strip()
            notices.append(Notice(source="docstring", text=excerpt, about=passage.about))
    return notices[:MOST_PASSAGES]


def _passages(doc: str, parameters: Collection[str]) -> Iterator[_Passage]:
    current, follows_gap = _Passage(0, ()), False
    for line in doc.splitlines():
        if not (text := line.lstrip()):
            follows_gap = True
            continue
        indent, about = len(line) - len(text), _entry(text[:300], parameters)
        is_inside = indent > current.indent and (bool(current.about) or not about)
        if not is_inside and (follows_gap or about or current.about or text.startswith(".. ")):
            yield current
            current = _Passage(indent, about)
        current.lines.append(text)
        follows_gap = False
    yield current


def _entry(line: str, parameters: Collection[str]) -> tuple[str, ...]:
    if marked := MARKED_ENTRY.match(line):
        return tuple((marked[1] or marked[2]).split(", "))
    plain = PLAIN_ENTRY.match(line)
    return (plain[1],) if plain and plain[1] in parameters else ()
