"""The answers for one name: what it is in a release, and what became of it."""

from __future__ import annotations

from ..support.standard import PYTHON
from .catalogue import Catalogue
from .indexes import Indexes
from .names import Match, Names, starts_in
from .supply import Choice, Supply
from .timeline import Timeline, since

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .answers import Entry, Fate, History, Shown

NO_FATE: Fate = {"replacement": None, "evidence": None, "deprecated_in": None, "removed_in": None}


class Inquiry:
    """One name, in the release that was chosen for it."""

    def __init__(
        self, name: str, choice: Choice, catalogue: Catalogue, indexes: Indexes, supply: Supply
    ) -> None:
        self._choice = choice
        self._catalogue = catalogue
        self._indexes = indexes
        self._supply = supply
        self._match, *self._others = choice.names.find(name)
        is_absent = self._match.presence == "absent"
        self._path = (self._timeline().former_path(name) if is_absent else None) or self._match.path

    def shown(self) -> Shown:
        """The answer of `show`."""
        names, match, path = self._choice.names, self._match, self._path
        fate = self._fate(is_thorough=False)
        presence = self._timeline().presence(path)
        shown: Any = {**self._supply.about(self._choice), **fate}
        shown.update(path=path, present=_where(presence, "present"), stored=list(presence))
        shown.update(certain=True, found=True)
        if match.key or match.presence == "present":
            shown.update(names.entry(match.key) if match.key else _undescribed(path))
            shown.update(
                since=since(presence, names.release["version"]),
                namesakes=_namesakes(match, self._others, names),
                deprecated=match.notice or shown["deprecated"],
            )
            # An inherited member goes under the class that was asked about.
            if shown["kind"] not in ("class", "function", "module") or match.notice:
                shown["path"] = path
        else:
            from .searching import suggest

            certain = match.presence == "absent" and self._choice.is_sure
            shown.update(found=False, certain=certain, suggestions=suggest(names, match))
        answer: Shown = shown
        return answer

    def history(self) -> History:
        """The answer of `history`."""
        from .searching import suggest

        fate = self._fate(is_thorough=True)
        timeline = self._timeline()
        presence = timeline.presence(self._path)
        if not self._choice.is_sure:
            presence = dict.fromkeys(presence, "unknown")
        history: Any = {
            **self._supply.about(self._choice),
            **fate,
            "path": self._path,
            "stored": list(presence),
            "present": _where(presence, "present"),
            "unverified": _where(presence, "unknown"),
            "changes": timeline.changes(self._path),
        }
        if self._match.presence == "absent":
            history["suggestions"] = suggest(self._choice.names, self._match)
        answer: History = history
        return answer

    def _fate(self, is_thorough: bool) -> Fate:
        """Earlier releases are installed for a full path that is absent, since it may be gone.

        Unless it `is_thorough`, that is not done for a likely typo, nor twice in vain, nor to date
        a deprecation.
        """
        choice, match, path = self._choice, self._match, self._path
        is_absent = match.presence == "absent"
        if not (is_absent or match.notice) or not choice.is_sure:
            return NO_FATE
        from .fates import Fates

        names, version = choice.names, choice.names.release["version"]
        fates = Fates(self._catalogue, self._indexes, names.release)
        may_install = not (self._supply.offline or self._catalogue.site)
        if not is_absent:
            return fates.of(path, may_install and is_thorough)
        presence = self._timeline().presence(path)
        having = [at for at, state in enumerate(presence.values()) if state == "present"]
        if match.notice or (having and having[0] < list(presence).index(version)):
            return fates.of(path, may_install)
        from .searching import is_typo

        is_worth_it = is_thorough or not (fates.was_looked_back_from or is_typo(names, match))
        is_full = starts_in(names.release["roots"], path) or choice.package == PYTHON
        is_unexplained = is_full and not having and may_install and is_worth_it
        return fates.of(path, True) if is_unexplained else NO_FATE

    def _timeline(self) -> Timeline:
        """Made anew each time, since looking for a fate may store more releases."""
        return Timeline(self._indexes, self._catalogue.releases(self._choice.package))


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
