"""Advice for which the releases that hold the evidence are found, and installed if need be."""

import contextlib
import sys
from collections.abc import Iterable, Sequence

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from reconcile.api import Api, Presence
from reconcile.snapshot import Snapshot

from ..manifests.config.settings import Settings
from ..snapshots.route import Snapshots
from ..support.errors import ApiwitnessError
from ..support.standard import PYTHON
from .advising import advice_on, advise
from .bisecting import MOST_PROBES, BorderSearch
from .chronicles import Chronicle, Ending
from .evidence.sentences import versions_in
from .models import Advice, Border, Trial
from .questions import Sought
from .shelf import Shelf

MOST_FOR_A_DEPRECATION = 3
"""How many releases may be installed to learn when one name was deprecated."""


class Historian:
    """Looks into packages' other releases, sharing each snapshot between all that it is asked.

    Making one costs nothing, and without `installs` it uses only what is stored. Wherever it takes
    `known`, those are snapshots of the same package that the caller has at hand, such as that of
    the release which the project ran on.
    """

    def __init__(self, snapshots: Snapshots, settings: Settings, installs: bool = True) -> None:
        self._snapshots = snapshots
        self._settings = settings
        self._installs = installs and not settings.options.offline and not settings.site
        self._shelves: dict[str, Shelf] = {}
        self._chronicles: dict[tuple[str, str], _Searched] = {}

    def border(
        self,
        trial: Trial,
        target: Snapshot,
        known: Iterable[Snapshot] = (),
        forwards: bool = False,
        guesses: Sequence[Version] = (),
    ) -> Border | None:
        """Where something that the target lacks went or, `forwards`, where it arrives."""
        search = BorderSearch(self._shelf_of(target, known), trial, guesses, forwards)
        return search.border(Version(target.record.version))

    def advise(
        self,
        path: str,
        target: Snapshot,
        known: Iterable[Snapshot] = (),
        parameter: str | None = None,
    ) -> Advice:
        """What to write on the target for a name or keyword that it lacks or deprecates."""
        try:
            chronicle = self.chronicle(target, known)
        except InvalidVersion:  # it has no place among the other releases
            return advise(path, [*(snapshot.api for snapshot in known), target.api], parameter)
        return advice_on(Sought(path, parameter), chronicle)

    def chronicle(self, target: Snapshot, known: Iterable[Snapshot] = ()) -> Chronicle:
        """The releases up to the target, which are looked at as they are needed."""
        shelf, key = self._shelf_of(target, known), (target.record.name, target.record.digest)
        if key not in self._chronicles:
            self._chronicles[key] = _Searched(self, shelf, target)
        return self._chronicles[key]

    def snapshot(self, name: str, version: str | None) -> Snapshot | None:
        """A release of another package, or its newest; None if it cannot be had."""
        with contextlib.suppress(ApiwitnessError, InvalidVersion):
            shelf = self._shelf(name, ())
            chosen = [Version(version)] if version else shelf.versions[-1:]
            return next((found for one in chosen for found in shelf.looks(one)), None)
        return None

    def provider(self, root: str, names: Iterable[str]) -> str | None:
        """Which of these distributions has an import name, by its own name or a stored snapshot."""
        listed = list(names)
        stored = (n for n in listed if any(root in s.roots for s in self._snapshots.summaries(n)))
        return canonicalize_name(root) if canonicalize_name(root) in listed else next(stored, None)

    def is_kin(self, name: str, package: str) -> bool:
        """Whether a distribution that a package's message names may be taken for its offshoot."""
        origin_of = self._snapshots.sources.origin_of
        is_named_after = name.startswith(f"{package}-")
        return is_named_after and origin_of(name) == origin_of(package)

    def _shelf_of(self, target: Snapshot, known: Iterable[Snapshot]) -> Shelf:
        shelf = self._shelf(target.record.name, target.record.provenance.extras)
        for snapshot in (*known, target):
            shelf.add(snapshot)
        return shelf

    def _shelf(self, name: str, extras: Sequence[str]) -> Shelf:
        if name not in self._shelves:
            package = self._settings.package(f"{name}[{','.join(extras)}]" if extras else name)
            budget = self._settings.options.limits.history_snapshots if self._installs else 0
            self._shelves[name] = Shelf(package, self._snapshots, budget)
        return self._shelves[name]


class _Searched(Chronicle):
    """A chronicle whose releases are found by bisection."""

    def __init__(self, historian: Historian, shelf: Shelf, target: Snapshot) -> None:
        super().__init__([target.api])
        self._historian = historian
        self._shelf = shelf
        self._record = target.record
        self._version = Version(target.record.version)
        self._endings: dict[Sought, Ending | None] = {}

    def seen(self) -> Sequence[Api]:
        earlier = (s.api for version, s in self._shelf.opened.items() if version < self._version)
        return [*earlier, self.target]

    def ending(self, sought: Sought) -> Ending | None:
        if sought not in self._endings:
            self._endings[sought] = self._ending(sought)
        return self._endings[sought]

    def _ending(self, sought: Sought) -> Ending | None:
        if sought.presence(self.target) == "present":
            return Ending(self.target)
        guesses = _guesses(sought, self.seen(), "remov")
        search = BorderSearch(self._shelf, lambda snapshot: sought.presence(snapshot.api), guesses)
        if (border := search.border(self._version, MOST_PROBES)) is None:
            return None
        last = self._shelf.with_evidence(border.having).api
        is_target = border.lacking.record.version == self._record.version
        first_bad = self.target if is_target else border.lacking.api
        last = last if sought.presence(last) == "present" else border.having.api
        return Ending(last, first_bad, border.is_exact)

    def deprecated_in(self, sought: Sought, last: Api) -> str | None:
        def is_in_favour(snapshot: Snapshot) -> Presence:
            if sought.is_deprecated(snapshot.api):
                return "absent"
            is_telling = snapshot.record.format > 2 and sought.presence(snapshot.api) != "unknown"
            return "present" if is_telling else "unknown"

        guesses = _guesses(sought, [last], "deprecat")
        with self._shelf.sparingly(MOST_FOR_A_DEPRECATION):
            search = BorderSearch(self._shelf, is_in_favour, guesses)
            border = search.border(Version(last.package.version), probes=1 if guesses else 0)
        return border.lacking.record.version if border and border.is_exact else None

    def neighbour(self, path: str, last: Api) -> Chronicle | None:
        root = path.partition(".")[0]
        if self._record.name == PYTHON:
            return None
        if root in sys.stdlib_module_names:
            return self._other(PYTHON, self.target.package.python)
        pins = {pin.name: pin.version for pin in self._record.provenance.dependencies}
        name = self._historian.provider(root, pins)
        return self._other(name, pins[name]) if name else self.distribution(root)

    def distribution(self, name: str) -> Chronicle | None:
        name = canonicalize_name(name)
        pins = {pin.name: pin.version for pin in self._record.provenance.dependencies}
        is_known = name in pins or self._historian.is_kin(name, self._record.name)
        return self._other(name, pins.get(name)) if is_known else None

    def _other(self, name: str, version: str | None) -> Chronicle | None:
        if (snapshot := self._historian.snapshot(name, version)) is None:
            return None
        chronicle = self._historian.chronicle(snapshot)
        chronicle.is_installed &= version is not None
        return chronicle


def _guesses(sought: Sought, releases: Iterable[Api], verb: str) -> list[Version]:
    said = (statement.text for api in releases for statement in sought.statements(api))
    return [version for text in said for version in versions_in(text, verb)]
