"""Pipfile.lock, with every category."""

import json

from ..models import Table, table_at
from ..pythons import applies
from ..tools.pipenv import marker_of, named_sources, pythons_of, source_of
from .models import Context, Locked, LockFile, LockFormat, split


def _read(data: Table, context: Context) -> LockFile:
    named = named_sources(data["_meta"].get("sources", []), context.folder)
    entries: dict[str, tuple[Locked, bool]] = {}
    # Where two categories disagree, Pipenv installs the default one's version.
    for category in sorted(data.keys() - {"_meta"}, key=lambda name: (name != "default", name)):
        groups = [category, "dev" if category == "develop" else category]
        for key, entry in table_at(data, category).items():
            name, origin = source_of(key, entry, named, context.folder)
            version = entry["version"].lstrip("=") if "version" in entry else None
            if name not in entries or not entries[name][1]:
                locked = Locked(name, version, origin, entry.get("hashes", []))
                entries[name] = locked, applies(marker_of(entry), context.python, (), groups)
    lock = split(entries.values())
    lock.indexes = list(named.values())
    return lock


FORMAT = LockFormat(
    "Pipfile.lock",
    sign=r'\A\s*+\{\s*+"_meta"|"pipfile-spec"\s*+:',
    recognises=lambda data: "_meta" in data,
    pythons=lambda data: pythons_of(data["_meta"]),
    read=_read,
    parse=json.loads,
)
