"""File what points from a name to its successor: notices, forwarding and identity."""

import re
from collections import defaultdict

from ..symbols import Delegation, Notice
from .docstrings import docstring_notices
from .live_types import LiveObject
from .source_types import SourceDefinition, WrittenNotice
from .testimony import Fields, Filing, Testimony

HANDS_ALL_ON = ("*args", "**kwargs")
# Decorators that warn, document or let other types take over, and change no argument or result.
INERT = re.compile(r"(?i)deprecat|(?<!single)dispatch|doc|^(?:class|static)method$|property$")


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
