"""Find the two releases that differ in what the failing code needs.

`repair` bisects. A log seldom names a release that worked, so this finds it somewhere to start.
"""

import contextlib
import re
from collections.abc import Callable, Iterator

from packaging.version import Version

from reconcile.api import Api, Presence
from reconcile.snapshot import Snapshot

from ...repair import Border, Historian
from ...support.errors import ApiwitnessError
from .releases import Releases, spread
from .suspicions import Suspicion

VERSION = re.compile(r"(?<![\w./])v?(\d{1,4}(?:\.\d{1,4}){1,2})\b")
OPPOSITES: dict[Presence, Presence] = {"present": "absent", "absent": "present"}
Test = Callable[[Api], Presence]


class Borders:
    """The searches for one error. The versions that its message names are tried first."""

    def __init__(self, releases: Releases, python: str | None, message: str) -> None:
        self._releases = releases
        self._python = python
        self._guesses = [Version(text) for text in VERSION.findall(message)]

    def around(self, suspicion: Suspicion, target: Snapshot) -> Border | None:
        """Where what the target lacks went, else where it arrives."""
        is_refused = not suspicion.is_left_to_kwargs(target.api)

        def has(api: Api) -> Presence:
            is_open = is_refused and suspicion.is_left_to_kwargs(api)
            return "unknown" if is_open else suspicion.presence(api)

        def swallows(api: Api) -> Presence:
            return "present" if suspicion.is_swallowed(api) else has(api)

        # A keyword that is close to a real one was a slip, even where nothing complained of it.
        counts_swallowed = is_refused and not suspicion.look_alikes(target.api)
        test = swallows if counts_swallowed else has
        return (
            self._search(test, target)
            or self._search(has, target, forwards=True)
            or self._search_far(test, target, suspicion.word)
        )

    def last_without(self, suspicion: Suspicion, newest: Snapshot) -> Snapshot | None:
        """An earlier release on which this very message is possible, since it has the owner."""
        owner = suspicion.path if suspicion.parameter else suspicion.path.rpartition(".")[0]

        def lacks(api: Api) -> Presence:
            if owner and api.resolve(owner).presence != "present":
                return "absent"
            return OPPOSITES.get(suspicion.presence(api), "unknown")

        border = self._search(lacks, newest) or self._search_far(lacks, newest, None)
        return border.having if border else None

    def _search(
        self, test: Test, target: Snapshot, *known: Snapshot, forwards: bool = False
    ) -> Border | None:
        # A new one, since a search may use up what a package is allowed to install.
        historian = Historian(self._releases.snapshots, self._releases.settings)
        return historian.border(lambda s: test(s.api), target, known, forwards, self._guesses)

    def _search_far(self, test: Test, target: Snapshot, word: str | None) -> Border | None:
        start = next((far for far in self._far(target, word) if test(far.api) == "present"), None)
        return self._search(test, target, start) if start else None

    def _far(self, target: Snapshot, word: str | None) -> Iterator[Snapshot]:
        """A few much older releases. One whose source lacks the word is not installed."""
        releases, name = self._releases, target.record.name
        older = [v for v in releases.versions(name, None) if v < Version(target.record.version)]
        for version in spread(older):
            with contextlib.suppress(ApiwitnessError):
                if not word or releases.mentions(name, str(version), word):
                    yield releases.snapshot(name, str(version), self._python)
