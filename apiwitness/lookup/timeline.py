"""One name across a package's stored releases."""

from __future__ import annotations

import marshal
from itertools import pairwise

from .indexes import Indexes, code_stamp
from .names import Match, Names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .answers import ChangeEntry
    from .catalogue import Stored

AS_PARAMETER = "SELECT change FROM changes WHERE path = ? AND parameter = ?"
CHANGES = (
    "SELECT change FROM changes WHERE path = ?1 OR (path > ?1 || '.' AND path < ?1 || '/' AND ?2)"
)


class Timeline:
    """A package's stored releases, asked about one name at a time."""

    def __init__(self, indexes: Indexes, releases: list[Stored]) -> None:
        indexes.prepare("names", [[release] for release in releases])
        self._indexes = indexes
        self._releases = [Names(indexes, release) for release in releases]

    def presence(self, path: str) -> dict[str, str]:
        """Whether each release has it, by version."""
        return {other.release["version"]: other.exact(path).presence for other in self._releases}

    def former_path(self, name: str) -> str | None:
        """The path that a short name has in the newest release that has it."""
        matches = (other.find(name)[0] for other in reversed(self._releases))
        return next((match.path for match in matches if match.key), None)

    def changes(self, path: str) -> list[ChangeEntry]:
        """What each release changed of it."""
        seen = [other for other in self._releases if other.release["verified"]]
        pairs = [
            (old, new) for old, new in pairwise(seen) if old.exact(path).key or new.exact(path).key
        ]
        rules = [code_stamp(["apiwitness/repair"])]
        self._indexes.prepare("changes", [[old.release, new.release] for old, new in pairs], rules)
        changes: list[ChangeEntry] = []
        for old, new in pairs:
            before, after, version = old.exact(path), new.exact(path), new.release["version"]
            found: list[ChangeEntry] = []
            if before.key and before.presence == "present":
                own_path, kind, _ = old.about(before.key)
                for filed in dict.fromkeys([path, own_path] if after.key else [path]):
                    rows = self._indexes.query(
                        "changes",
                        [old.release, new.release],
                        CHANGES,
                        (filed, kind == "class"),
                        rules,
                    )
                    found += [marshal.loads(change) for (change,) in rows]
                # A field's default is filed under its class, as a parameter of the constructor.
                rows = self._indexes.query(
                    "changes",
                    [old.release, new.release],
                    AS_PARAMETER,
                    path.rsplit(".", 1) if "." in path else (path, ""),
                    rules,
                )
                found += [marshal.loads(change) for (change,) in rows if kind == "field"]
            changes += list({repr(change): change for change in found}.values()) or _appearance(
                before, after, version
            )
        return changes


def since(presence: dict[str, str], version: str) -> str:
    """The release from which a name has been there without a gap, where that is known."""
    first = version
    for earlier in reversed(list(presence)[: list(presence).index(version)]):
        if presence[earlier] != presence[version]:
            break
        first = earlier
    return first


def _appearance(before: Match, after: Match, version: str) -> list[ChangeEntry]:
    """For a name that came or went with its module or class, or is private, so that no rule
    names it."""
    if "absent" not in (before.presence, after.presence) or "unknown" in (
        before.presence,
        after.presence,
    ):
        return []
    kind, severity = ("added", "safe") if before.presence == "absent" else ("removed", "breaking")
    return [
        {
            "version": version,
            "kind": kind,
            "severity": severity,
            "path": after.path,
            "parameter": None,
            "message": kind,
            "replacement": None,
            "evidence": None,
        }
    ]
