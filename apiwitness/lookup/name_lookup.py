"""The answers for one name: what it is in a release, and what became of it."""

import json
import time
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any, cast

from ..support.folders import checksum
from ..support.installed import PYTHON
from .answers import ChangeEntry, Entry, Fate, History, Shown
from .cache import IndexCache, read_json, write_json
from .catalogue import Catalogue
from .names import Match, Names, is_typo, starts_in, suggest
from .releases import Choice, ReleaseSelector

AS_PARAMETER = "SELECT change FROM changes WHERE path = ? AND parameter = ?"
CHANGES = (
    "SELECT change FROM changes WHERE path = ?1 OR (path > ?1 || '.' AND path < ?1 || '/' AND ?2)"
)
# A search of earlier releases that found nothing may have been cut off from the index.
MISS_SECONDS = 24 * 3600
NO_FATE: Fate = {"replacement": None, "evidence": None, "deprecated_in": None, "removed_in": None}


class NameLookup:
    """One name, in the release that was chosen for it."""

    def __init__(
        self,
        name: str,
        choice: Choice,
        catalogue: Catalogue,
        cache: IndexCache,
        selector: ReleaseSelector,
    ) -> None:
        self._choice = choice
        self._catalogue = catalogue
        self._cache = cache
        self._selector = selector
        self._last_miss = cache.folder / f"fruitless-{choice.names.release['digest'][:24]}"
        self._match, *self._others = choice.names.find(name)
        self._path = self._match.path
        if self._match.presence == "absent":  # a short name may have a path in another release
            others = (release.find(name)[0] for release in reversed(self._stored()))
            self._path = next((match.path for match in others if match.key), self._path)

    def shown(self) -> Shown:
        """The answer of `show`."""
        names, match, path = self._choice.names, self._match, self._path
        fate = self._fate(is_thorough=False)
        presence = self._presence()
        shown: Any = {**self._selector.about(self._choice), **fate}
        shown.update(path=path, present=_where(presence, "present"), stored=list(presence))
        shown.update(certain=True, found=True)
        if match.key or match.presence == "present":
            shown.update(names.entry(match.key) if match.key else _undescribed(path))
            earlier = list(presence)[: list(presence).index(names.release["version"])]
            alike = takewhile(lambda version: presence[version] == match.presence, earlier[::-1])
            shown.update(
                since=[names.release["version"], *alike][-1],
                namesakes=_namesakes(match, self._others, names),
                deprecated=match.notice or shown["deprecated"],
            )
            # An inherited member goes under the class that was asked about.
            if shown["kind"] not in ("class", "function", "module") or match.notice:
                shown["path"] = path
        else:
            certain = match.presence == "absent" and self._choice.is_sure
            shown.update(found=False, certain=certain, suggestions=suggest(names, match))
        return cast(Shown, shown)

    def history(self) -> History:
        """The answer of `history`."""
        fate = self._fate(is_thorough=True)
        presence = self._presence()
        if not self._choice.is_sure:
            presence = dict.fromkeys(presence, "unknown")
        history: Any = {
            **self._selector.about(self._choice),
            **fate,
            "path": self._path,
            "stored": list(presence),
            "present": _where(presence, "present"),
            "unverified": _where(presence, "unknown"),
            "changes": self._changes(),
        }
        if self._match.presence == "absent":
            history["suggestions"] = suggest(self._choice.names, self._match)
        return cast(History, history)

    def _fate(self, is_thorough: bool) -> Fate:
        """When the name was deprecated or removed, and what replaces it.

        For a full path that is absent, earlier releases are installed. Only `is_thorough` also
        does that for a likely typo, after a recent search found nothing, or to date a deprecation.
        """
        choice, match, path = self._choice, self._match, self._path
        is_absent = match.presence == "absent"
        if not (is_absent or match.notice) or not choice.is_sure:
            return NO_FATE
        names, version = choice.names, choice.names.release["version"]
        may_install = not (self._selector.offline or self._catalogue.site)
        if not is_absent:
            return self._advice(may_install and is_thorough)
        presence = self._presence()
        having = [at for at, state in enumerate(presence.values()) if state == "present"]
        if match.notice or (having and having[0] < list(presence).index(version)):
            return self._advice(may_install)
        was_in_vain = _is_recent(read_json(self._last_miss))
        is_worth_it = is_thorough or not (was_in_vain or is_typo(names, match))
        is_full = starts_in(names.release["roots"], path) or choice.package == PYTHON
        is_unexplained = is_full and not having and may_install and is_worth_it
        return self._advice(installs=True) if is_unexplained else NO_FATE

    def _advice(self, installs: bool) -> Fate:
        """What the package's `History` shows, which is kept until another release is stored."""
        release = self._choice.names.release

        def file() -> Path:
            digests = [one["digest"] for one in self._catalogue.releases(release["name"])]
            question = self._path, installs, release["digest"], digests
            return self._cache.folder / f"fate-{checksum(ascii(question))}"

        found = read_json(file())
        if not (found.get("is_settled") or _is_recent(found)):
            with self._cache.building() as builder:
                fate, is_settled = builder.advise(release["slot"], self._path, installs)
                found = {"fate": fate, "is_settled": is_settled, "time": time.time()}
                if installs:
                    self._catalogue.renew()
                write_json(file(), found)
                if installs and not is_settled:
                    write_json(self._last_miss, found)
        return cast(Fate, found["fate"])

    def _stored(self) -> list[Names]:
        """The package's stored releases, of which there may be more after a search for advice."""
        releases = self._catalogue.releases(self._choice.package)
        self._cache.prepare("names", [[release] for release in releases])
        return [Names(self._cache, release) for release in releases]

    def _presence(self) -> dict[str, str]:
        return {one.release["version"]: one.exact(self._path).presence for one in self._stored()}

    def _changes(self) -> list[ChangeEntry]:
        seen = [one for one in self._stored() if one.release["verified"]]
        pairs = [pair for pair in pairwise(seen) if any(one.exact(self._path).key for one in pair)]
        self._cache.prepare("changes", [[old.release, new.release] for old, new in pairs])
        return [change for old, new in pairs for change in self._between(old, new)]

    def _between(self, old: Names, new: Names) -> list[ChangeEntry]:
        def query(sql: str, *values: object) -> list[str]:
            rows = self._cache.query("changes", [old.release, new.release], sql, values)
            return [change for (change,) in rows]

        path, found = self._path, []
        before, after = old.exact(path), new.exact(path)
        if before.key and before.presence == "present":
            own_path, kind, _ = old.about(before.key)
            for filed in dict.fromkeys([path, own_path] if after.key else [path]):
                found += query(CHANGES, filed, kind == "class")
            if kind == "field":  # its default is filed under its class, as a parameter
                found += query(AS_PARAMETER, *path.rpartition(".")[::2])
        versions = {"version": new.release["version"], "compared_with": old.release["version"]}
        changes = list(map(json.loads, dict.fromkeys(found))) or _appearance(before, after)
        return [cast(ChangeEntry, {**versions, **change}) for change in changes]


def _is_recent(found: dict[str, Any]) -> bool:
    return bool(time.time() - found.get("time", 0) < MISS_SECONDS)


def _appearance(before: Match, after: Match) -> list[dict[str, str | None]]:
    """No rule reports a name that is private, or that came or went with its module or class."""
    if {before.presence, after.presence} != {"absent", "present"}:
        return []
    kind, severity = ("added", "safe") if before.presence == "absent" else ("removed", "breaking")
    change = {"kind": kind, "severity": severity, "path": after.path, "message": kind}
    return [{**change, **dict.fromkeys(("parameter", "replacement", "evidence"))}]


def _where(presence: dict[str, str], state: str) -> list[str]:
    return [version for version in presence if presence[version] == state]


def _undescribed(path: str) -> Entry:
    return {
        "path": path,
        "kind": "attribute",
        "status": "explained",
        "public": False,
        "signature": path.rpartition(".")[2],
        "summary": "",
        "how_known": "seen at run time; it belongs to another distribution, so it is not described",
        "doc": None,
        "deprecated": None,
        "source": None,
        "aliases": [],
        "bases": [],
        "parameters": [],
        "fields": [],
        "members": [],
    }


def _namesakes(match: Match, others: list[Match], names: Names) -> list[str]:
    """The other public things that the same short name could have meant."""
    name = "." + match.path.rpartition(".")[2]
    keys = {
        other.path: other.key
        for other in others
        if other.path.endswith(name) and other.key != match.key
    }
    return [path for path, key in list(keys.items())[:5] if key and names.about(key)[2]]
