"""Find a name in one release's index, and suggest what a missing one was meant to be.

The index holds each step that a path can take, as `Api.attribute` judged it.
"""

import json
from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, Any, NamedTuple

from reconcile.paths import NATURES, nature_of
from reconcile.suggestions import look_alikes

from .answers import Entry
from .cache import IndexCache, StoredRelease

if TYPE_CHECKING:
    from reconcile.api import Presence

CHILD = (
    "SELECT name, key, presence, notice FROM children WHERE owner = ? AND folded = ? "
    "ORDER BY name != ?, presence = 'absent'"
)
MEMBERS = "SELECT name FROM children WHERE owner = ? AND presence != 'absent'"
SHORT = (
    "SELECT key, path, notice FROM short WHERE folded = ? "
    "ORDER BY private, name != ?, rank LIMIT 40"
)
EXPORTED = "SELECT name, path FROM short WHERE NOT private AND NOT member ORDER BY rank"
ABOUT = "SELECT path, kind, public FROM symbols WHERE key = ?"
DOUBTED = "SELECT doubted, ?2 IN assigned FROM symbols WHERE key = ?1"
LONGEST_NAME = 1000
MOST_SUGGESTIONS = 5
TYPO_LIKENESS = 0.8


class Match(NamedTuple):
    """A name, as one release's index answers for it."""

    presence: "Presence"
    path: str
    key: str | None = None
    """None for what is there but is not described."""
    notice: str | None = None
    """What the release says of it, if it is deprecated or turned away."""


def tidy(name: str) -> str:
    """A name without the quotes, brackets or colon that it may have been copied with."""
    bare = name[:LONGEST_NAME].strip().strip("`").partition("(")[0].replace(":", ".")
    return bare.encode(errors="replace").decode()


def starts_in(roots: Iterable[str], path: str) -> bool:
    """Whether a path is one of those modules, or under one."""
    return any(f"{path}.".startswith(f"{root}.") for root in roots)


class Names:
    """The names of one release."""

    def __init__(self, cache: IndexCache, release: StoredRelease) -> None:
        self._cache = cache
        self.release = release

    def exact(self, path: str) -> Match:
        """What a full path means, letter for letter."""
        return self._from_root(path, any_case=False) or Match("absent", path)

    def find(self, name: str) -> list[Match]:
        """What a full path, a short name or an alias may mean, in any letter case; the best
        first."""
        name = tidy(name)
        whole = self._from_root(name, any_case=True)
        if whole and (whole.presence != "absent" or "." in name):
            return [whole]
        first, *rest = name.split(".")
        matches = [
            self._walk(Match("present", path, key, notice), rest, True)
            for key, path, notice in self._query(SHORT, first.lower(), first)
        ]
        return sorted(
            matches, key=lambda match: (match.presence == "absent", match.key is None)
        ) or [Match("absent", name)]

    def about(self, key: str) -> tuple[str, str, bool]:
        """A symbol's own path, its kind, and whether it is public."""
        path, kind, public = self._query(ABOUT, key)[0]
        return path, kind, bool(public)

    def entry(self, key: str) -> Entry:
        """All that `show` says of a symbol."""
        sql = "SELECT entry FROM entries WHERE key = ?"
        entry: Entry = json.loads(self._cache.query("entries", [self.release], sql, (key,))[0][0])
        return entry

    def public_names(self, owner: str | None) -> list[tuple[str, str]]:
        """Names and paths: of a class's members, else of all that modules export."""
        path, kind, _ = self.about(owner) if owner else ("", "", False)
        if not owner or kind != "class":
            return self._query(EXPORTED)
        rows = (self._query(MEMBERS, holder) for holder in (owner, *self._foreign_bases(owner)))
        return [(name, f"{path}.{name}") for some in rows for (name,) in some if name[0] != "_"]

    def _from_root(self, path: str, any_case: bool) -> Match | None:
        top = path.partition(".")[0].lower()
        for root in self.release["roots"]:
            if not root.lower().startswith(top):
                continue
            start = path[: len(root) + 1].rstrip(".")
            if start == root or (any_case and start.lower() == root.lower()):
                parts = [part for part in path[len(root) :].split(".") if part]
                return self._walk(Match("present", root, root), parts, any_case)
        return None

    def _walk(self, match: Match, parts: list[str], any_case: bool) -> Match:
        for at, part in enumerate(parts):
            row = self._child(match.key, part, any_case) if match.key else None
            if row is None or row[2] == "absent":
                is_refused = row is not None and match.presence == "present"
                presence = "absent" if is_refused else self._unlisted(match, part)
                return Match(presence, ".".join([match.path, *parts[at:]]), None, row and row[3])
            name, key, presence, notice = row
            presence = match.presence if presence == "present" else presence
            match = Match(presence, f"{match.path}.{name}", key, notice)
        return match

    def _child(self, owner: str, name: str, any_case: bool) -> Any:
        rows = self._query(CHILD, owner, name.lower(), name)
        if not rows or rows[0][0] != name:
            for base in self._foreign_bases(owner):
                rows += self._query(CHILD, base, name.lower(), name)
        return next((row for row in rows if row[0] == name), rows[0] if rows and any_case else None)

    def _foreign_bases(self, owner: str) -> list[str]:
        rows = self._query("SELECT foreign_bases FROM symbols WHERE key = ?", owner)
        return [base for (bases,) in rows for base in bases.splitlines()]

    def _unlisted(self, owner: Match, name: str) -> "Presence":
        if owner.key is None or owner.presence != "present":
            return "unknown"
        rows = self._query(DOUBTED, owner.key, name)
        bit = NATURES.index(nature_of(name, bool(rows and rows[0][1])))
        return "absent" if rows and not rows[0][0] >> bit & 1 else "unknown"

    def _query(self, sql: str, *values: object) -> list[Any]:
        return self._cache.query("names", [self.release], sql, values)


def is_typo(names: Names, missing: Match) -> bool:
    """Whether the release has a name beside the missing one that is spelled nearly the same."""
    parent, _, last = missing.path.lower().rpartition(".")
    alike = (path.lower().rpartition(".") for path in suggest(names, missing))
    return any(
        owner == parent and SequenceMatcher(None, last, name).ratio() >= TYPO_LIKENESS
        for owner, _, name in alike
    )


def suggest(names: Names, missing: Match) -> list[str]:
    """The same name elsewhere, else names that are spelled alike or share its words."""
    parent, _, last = missing.path.rpartition(".")
    candidates = names.public_names(names.exact(parent).key)
    if same := [path for name, path in candidates if name.lower() == last.lower()]:
        return same[:MOST_SUGGESTIONS]
    beside = [(name, path) for name, path in candidates if path == f"{parent}.{name}"]
    return look_alikes(last, beside, candidates)
