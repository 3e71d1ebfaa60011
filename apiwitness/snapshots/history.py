"""One package's releases, and which of them have a name or anything else that can be tested.

`Histories` makes the kind that reads the store and installs.
"""

import bisect
import contextlib
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence

from packaging.version import Version

from reconcile.api import Api

from ..support.search import MOST_PROBES, Boundary, Cost, find_nearest


class History:
    """Releases that are at hand, each of which is read only when it is asked about."""

    def __init__(
        self,
        readers: Mapping[Version, Callable[[], Api | None]],
        listed: Iterable[Version] | None = None,
    ) -> None:
        """`listed` are all the releases that there are, or None if that is not known."""
        self._readers = dict(readers)
        self.versions = sorted({*(listed or ()), *readers})
        """All the releases that are known of, in order."""
        self.is_listed = listed is not None
        """Whether `versions` are all that there are."""
        self._read: dict[Version, Api | None] = {}
        self._found: dict[Hashable, Boundary | None] = {}

    @classmethod
    def of(cls, releases: Sequence[Api], consecutive: bool = False) -> "History":
        """Some releases, oldest first. They go by their positions, so two may share a version."""
        numbered = {Version(str(at)): release for at, release in enumerate(releases)}
        history = cls({}, numbered if consecutive else None)
        for version, release in numbered.items():
            history._keep(version, release)
        return history

    def __getitem__(self, version: Version) -> Api:
        """A release that has been read, such as either side of a boundary."""
        release = self._read[version]
        assert release is not None
        return release

    @property
    def loaded(self) -> list[Version]:
        """The releases that have been given or read so far, in order."""
        return sorted(version for version, release in self._read.items() if release is not None)

    def _keep(self, version: Version, release: Api) -> None:
        self._read[version] = release
        if version not in self.versions:
            self.versions = sorted([*self.versions, version])  # a search may hold the old list

    def cost(self, version: Version) -> Cost:
        """What it takes to see a release."""
        if version in self._read:
            return "unavailable" if self._read[version] is None else "loaded"
        return "stored" if version in self._readers else "unavailable"

    def views(self, version: Version) -> Iterator[Api]:
        """A release as it is at hand. A history that installs goes on with other environments."""
        if version not in self._read and version in self._readers:
            self._read[version] = self._readers[version]()
        if (release := self._read.get(version)) is not None:
            yield release

    def prepare(self, versions: Sequence[Version]) -> None:
        """Let a history that installs take these releases side by side."""

    def has(self, version: Version, test: Callable[[Api], bool | None]) -> bool | None:
        """What a test says of a release; None if nothing shows it."""
        return next((seen for seen in map(test, self.views(version)) if seen is not None), None)

    def find(
        self,
        test: Callable[[Api], bool | None],
        start: Version,
        *,
        forwards: bool = False,
        guesses: Collection[Version] = (),
        probes: int = MOST_PROBES,
        key: Hashable = None,
    ) -> Boundary | None:
        """The nearest release before `start`, which fails the test, that was seen to pass it.

        With `forwards`, it is the nearest after. A search with a `key` is made only once.
        """
        if key is not None and (key, start) in self._found:
            return self._found[key, start]
        found = find_nearest(
            self.versions,
            start,
            lambda version: self.has(version, test),
            forwards=forwards,
            cost=self.cost,
            guesses=guesses,
            probes=probes,
            prepare=self.prepare,
        )
        self._found[key, start] = found = found and found._replace(is_listed=self.is_listed)
        return found

    def nearest(
        self, test: Callable[[Version], bool | None], start: Version, forwards: bool = False
    ) -> Boundary | None:
        """As `find`, but through each release at hand in turn, since a name may come and go."""
        earlier = self.versions[: bisect.bisect_left(self.versions, start)]
        later = self.versions[bisect.bisect_right(self.versions, start) :]
        bad, skipped = start, list[Version]()
        for version in later if forwards else reversed(earlier):
            passes = test(version) if self.cost(version) in ("loaded", "stored") else None
            if passes:
                return Boundary(version, bad, tuple(sorted(skipped)), self.is_listed)
            bad, skipped = (bad, [*skipped, version]) if passes is None else (version, [])
        return None

    def likely_end(
        self, word: str, modules: Collection[str], good: Version, bad: Version
    ) -> list[Version]:
        """A guess at the first release between two whose modules have lost a word, if any."""
        return []

    @property
    def stopped(self) -> str:
        """A sentence on the budget that keeps further releases from being seen, if one does."""
        return ""

    @property
    def is_short_of_time(self) -> bool:
        """Whether the time that is spent keeps a search that matters less from installing."""
        return False

    @contextlib.contextmanager
    def sparingly(self, most: int) -> Iterator[None]:
        """Limit the installs of a search that matters less."""
        yield
