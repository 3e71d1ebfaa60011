"""File each object once, under the path that users would import it by."""

from collections import defaultdict

from ..symbols import SHADOWED
from .modules import Namespace, Sighting
from .testimony import Filing, Testimony
from .witness_types import LiveObject


def file_names(namespaces: dict[str, Namespace], testimony: Testimony) -> list[Filing]:
    """Give each object its key, and list the objects."""
    _key_modules(namespaces, testimony)
    entries = [_file(group, testimony) for group in _group(namespaces, testimony)]
    for entry in entries:
        if entry.live is not None and entry.live["kind"] != "attribute":
            testimony.object_keys.setdefault(entry.live["position"], entry.key)
        if entry.definition is not None:
            testimony.definition_keys.setdefault(entry.definition["position"], entry.key)
    for entry in entries:
        _key_nested_classes(entry.key, entry.live or {}, testimony)
    return entries + _unnamed_bases(testimony, {entry.key for entry in entries})


def _key_modules(namespaces: dict[str, Namespace], testimony: Testimony) -> None:
    bound = {f"{s.module}.{s.name}" for space in namespaces.values() for s in space.sightings}
    for name in namespaces:
        testimony.module_keys[name] = name + SHADOWED if name in bound else name


def _group(namespaces: dict[str, Namespace], testimony: Testimony) -> list[list[Sighting]]:
    """Gather the names of each object. Running code is the authority on what is one object."""
    sightings = [sighting for space in namespaces.values() for sighting in space.sightings]
    became = {
        sighting.candidate["definition"]: sighting.live["position"]
        for sighting in sightings
        if sighting.live and sighting.live["kind"] != "attribute"
        if sighting.candidate and "definition" in sighting.candidate
    }

    def identity(sighting: Sighting) -> object:
        candidate, live = sighting.candidate or {}, sighting.live
        if live is not None and live["kind"] != "attribute":
            return "object", live["position"]
        if live is None and sighting.failure is None:
            return sighting.module, sighting.name
        if live is None and candidate.get("definition") in became:
            return "object", became[candidate["definition"]]
        if "definition" in candidate:
            return "definition", candidate["definition"]
        # Equal small values are one object, so only the name can tell them apart.
        name = (candidate.get("unseen") or candidate.get("foreign") or sighting.name).rpartition(
            "."
        )[2]
        return "value", name, live["position"] if live else sighting.module

    groups: defaultdict[object, list[Sighting]] = defaultdict(list)
    for sighting in sightings:
        groups[identity(sighting)].append(sighting)
    return list(groups.values())


def _file(group: list[Sighting], testimony: Testimony) -> Filing:
    def preference(sighting: Sighting) -> tuple[object, ...]:
        definition = testimony.definition(sighting.candidate) or {}
        named = sighting.live.get("name") if sighting.live else definition.get("name")
        own_name = (named or sighting.name).rpartition(".")[2]
        warns = sighting.name in testimony.live_modules.get(sighting.module, {}).get("warnings", ())
        return (
            not (sighting.public and not sighting.incidental),
            sighting.failure is not None,
            sighting.incidental,
            warns,
            sighting.name != own_name,
            not sighting.public and definition.get("module") != sighting.module,
            sighting.module.count("."),
            not sighting.listed,
            definition.get("module") != sighting.module,
            sighting.module,
            sighting.name,
        )

    home, *others = sorted(group, key=preference)
    key = f"{testimony.module_keys[home.module]}.{home.name}"
    for sighting in group:
        sighting.key = key
    candidates = [sighting.candidate for sighting in (home, *others) if sighting.candidate]
    candidate = testimony.choose(candidates, home.live)
    public = [other for other in others if other.public]
    return Filing(
        key,
        home.public and not home.incidental,
        home.live,
        candidate,
        testimony.definition(candidate),
        home.failure,
        context=home.context or next((other.context for other in others if other.context), None),
        lazy=home.lazy,
        deleted_elsewhere=home.name in testimony.removed_names,
        fields={
            "aliases": sorted(f"{s.module}.{s.name}" for s in public if not s.incidental),
            "incidental": sorted(f"{s.module}.{s.name}" for s in public if s.incidental),
        },
    )


def _key_nested_classes(key: str, cls: LiveObject, testimony: Testimony) -> None:
    for name, member in cls.get("members", {}).items():
        position = member.get("object")
        if position is not None and position not in testimony.object_keys:
            nested = testimony.objects[position]
            outer = str(cls["name"]).rpartition(".")[2]
            if nested.get("own") and str(nested["name"]).endswith(f"{outer}.{name}"):
                testimony.object_keys[position] = f"{key}.{name}"
                _key_nested_classes(f"{key}.{name}", nested, testimony)


def _unnamed_bases(testimony: Testimony, taken: set[str]) -> list[Filing]:
    """Classes made by a function or a metaclass, that only inheritance reaches."""
    entries = []
    for position in list(testimony.object_keys):
        for base in testimony.objects[position].get("mro", ()):
            live = testimony.objects[base]
            if live.get("own") and base not in testimony.object_keys:
                key = f"<{live['name']}>"
                while key in taken:
                    key += "'"
                taken.add(key)
                testimony.object_keys[base] = key
                entries.append(Filing(key, public=False, live=live, context="made-by-call"))
    return entries
