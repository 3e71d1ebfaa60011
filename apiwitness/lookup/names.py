"""Find a name in one release's index."""

from __future__ import annotations

import json

from .indexes import Indexes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from reconcile.api import Presence

    from .answers import Entry
    from .indexes import Stored

CHILD = "SELECT name, key, doubtful FROM children WHERE owner = ? AND folded = ? ORDER BY name != ?"
SHORT = "SELECT key, path FROM short WHERE folded = ? ORDER BY private, name != ?, rank LIMIT 40"
DOUBTED = "SELECT doubted, ?2 IN assigned FROM symbols WHERE key = ?1"
LONGEST_NAME = 1000


class Match:
    """A name, as one release's index answers for it."""

    __slots__ = ("key", "path", "presence")

    def __init__(self, presence: Presence, path: str, key: str | None = None) -> None:
        self.presence = presence
        self.path = path
        self.key = key  # None for what is there but is not described


class Names:
    """The names of one release."""

    def __init__(self, indexes: Indexes, release: Stored) -> None:
        self._indexes = indexes
        self.release = release

    def exact(self, path: str) -> Match:
        return self._from_root(path, any_case=False) or Match("absent", path)

    def find(self, name: str) -> list[Match]:
        """What a full path, a short name or an alias may mean, in any letter case; the best
        first."""
        name = (
            name[:LONGEST_NAME]
            .strip()
            .strip("`")
            .partition("(")[0]
            .replace(":", ".")
            .encode(errors="replace")
            .decode()
        )
        whole = self._from_root(name, any_case=True)
        if whole and (whole.presence != "absent" or "." in name):
            return [whole]
        first, *rest = name.split(".")
        matches = [
            self._walk(Match("present", path, key), rest, True)
            for key, path in self._query(SHORT, first.lower(), first)
        ]
        return sorted(
            matches, key=lambda match: (match.presence == "absent", match.key is None)
        ) or [Match("absent", name)]

    def entry(self, key: str) -> Entry:
        entry: Entry = json.loads(self._query("SELECT entry FROM symbols WHERE key = ?", key)[0][0])
        return entry

    def public_names(self, owner: str | None) -> list[tuple[str, str]]:
        """Names and paths: of a class's members, else of all that modules export."""
        if owner and self.entry(owner)["kind"] == "class":
            path = self.entry(owner)["path"]
            return [
                (name, f"{path}.{name}")
                for (name,) in self._query("SELECT name FROM children WHERE owner = ?", owner)
                if name[0] != "_"
            ]
        return self._query(
            "SELECT name, path FROM short WHERE NOT private AND NOT member ORDER BY rank"
        )

    def _from_root(self, path: str, any_case: bool) -> Match | None:
        for root in self.release["roots"]:
            start = path[: len(root) + 1]
            if (start.lower() if any_case else start).rstrip(".") == (
                root.lower() if any_case else root
            ):
                return self._walk(
                    Match("present", root, root),
                    [part for part in path[len(root) :].split(".") if part],
                    any_case,
                )
        return None

    def _walk(self, match: Match, parts: list[str], any_case: bool) -> Match:
        for at, part in enumerate(parts):
            rows = self._query(CHILD, match.key, part.lower(), part) if match.key else []
            if not rows or not (any_case or rows[0][0] == part):
                presence = self._unlisted(match, part)
                return Match(presence, ".".join([match.path, *parts[at:]]))
            name, key, doubtful = rows[0]
            match = Match("unknown" if doubtful else match.presence, f"{match.path}.{name}", key)
        return match

    def _unlisted(self, owner: Match, name: str) -> Presence:
        from .misses import paths

        if owner.key is None or owner.presence != "present":
            return "unknown"
        doubted, is_assigned = self._query(DOUBTED, owner.key, name)[0]
        bit = paths.NATURES.index(paths.nature_of(name, is_assigned))
        return "unknown" if doubted >> bit & 1 else "absent"

    def _query(self, sql: str, *values: object) -> list[Any]:
        return self._indexes.query("symbols", [self.release], sql, values)
