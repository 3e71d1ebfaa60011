"""Ask a package's releases about one name or keyword: which have it, and what they say of it."""

import contextlib
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from reconcile.api import Api, Presence
from reconcile.keywords import bodies_of, treatment_of
from reconcile.snapshot import Snapshot
from reconcile.symbols import FORMAT, Symbol

from ..snapshots.histories import Histories
from ..snapshots.history import History
from ..support.errors import ApiwitnessError
from ..support.installed import PYTHON
from ..support.search import Boundary
from .evidence import statements
from .evidence.sentences import versions_in
from .evidence.statements import Statement

MOST_FOR_A_DEPRECATION = 3
"""How many releases may be installed to learn when one name came, or was deprecated."""
NO_TIME_FOR_A_DATE = "Raise `limits.history_seconds` to learn when it was deprecated."


@dataclass(frozen=True)
class Sought:
    """A dotted path, or one keyword of what that path names."""

    path: str
    parameter: str | None = None

    def presence(self, api: Api) -> Presence:
        """Whether the release shows it. A name that it only might make at run time is absent."""
        found = api.resolve(self.path)
        symbol = found.symbol
        if found.presence == "unknown" and not (symbol and symbol.exists):
            return "absent" if found.doubt in ("served", "assigned") else "unknown"
        if found.presence == "absent" or (symbol and symbol.says_removed):
            return "absent"
        if self.parameter is None:
            return "present"
        if symbol is None:
            return "unknown"
        treatment = treatment_of(self.parameter, symbol, api, self.owner(api))
        if treatment == "taken":
            return "absent" if self._only_raises(symbol, api) else "present"
        if treatment != "unknown":
            return "absent"
        # A decorator may take the keyword before the function sees it.
        is_handled = any(statement.deprecates for statement in self.statements(api))
        return "present" if is_handled else "unknown" if symbol.parameters is None else "absent"

    def is_in(self, api: Api) -> bool | None:
        """`presence`, as a search asks for it: None where it is unknown."""
        presence = self.presence(api)
        return None if presence == "unknown" else presence == "present"

    def owner(self, api: Api) -> Symbol | None:
        """The module or class that it is reached through."""
        return api.resolve(self.path.rpartition(".")[0]).symbol

    def statements(self, api: Api) -> list[Statement]:
        """What the release says of it."""
        if self.parameter is None:
            return statements.of_name(self.path, api)
        callee = api.resolve(self.path).symbol
        return statements.of_keyword(self.parameter, callee, api, self.owner(api)) if callee else []

    def is_deprecated(self, api: Api) -> bool:
        """Whether the release has it, and marks it as on its way out."""
        symbol = api.resolve(self.path).symbol
        is_marked = self.parameter is None and symbol is not None and bool(symbol.deprecation)
        return self.presence(api) == "present" and (
            is_marked or any(statement.deprecates for statement in self.statements(api))
        )

    def _only_raises(self, callee: Symbol, api: Api) -> bool:
        bodies = bodies_of(callee, api, self.owner(api))
        sources = {n.source for b in bodies for n in b.notices if n.about == (self.parameter,)}
        is_named = any(self.parameter in p.keywords for p in callee.parameters or ())
        return not is_named and sources - {"docstring"} == {"error"}


class PastReleases:
    """A package's history, as seen from the release for which advice is wanted."""

    def __init__(
        self,
        history: History,
        version: Version,
        target: Api,
        histories: Histories | None = None,
        pins: dict[str, str] | None = None,
    ) -> None:
        """Without `histories`, no other package is looked at. `pins` are the target's needs."""
        self._history = history
        self._version = version
        self._histories = histories
        self._pins = pins or {}
        self._boundaries: dict[Sought, Boundary | None] = {}
        self.target = target
        self.is_installed = True
        """False for another distribution that installing the target does not bring."""
        self.stopped = ""
        """Says so if a budget ended a search early."""
        self.undated = ""
        """Says so if there was no time to seek the start of a deprecation."""

    @classmethod
    def given(cls, releases: Sequence[Api], consecutive: bool = False) -> "PastReleases":
        """Just these, of which the last is the target. If `consecutive`, none lies between."""
        history = History.of(releases, consecutive)
        return cls(history, history.versions[-1], releases[-1])

    @classmethod
    def searched(
        cls, histories: Histories, target: Snapshot, known: Iterable[Snapshot] = ()
    ) -> "PastReleases":
        """The releases that hold the evidence are found, and installed if need be."""
        try:
            version = Version(target.record.version)
        except InvalidVersion:  # it has no place among the other releases
            return cls.given([*(snapshot.api for snapshot in known), target.api])
        pins = {pin.name: pin.version for pin in target.record.provenance.dependencies}
        return cls(histories.of(target, known), version, target.api, histories, pins)

    def seen(self) -> Sequence[Api]:
        """The releases that have been looked at, up to the target."""
        history = self._history
        return [*(history[v] for v in history.loaded if v < self._version), self.target]

    def last_with(self, sought: Sought) -> Api | None:
        """The last release that was seen to have it, which may be the target."""
        if sought.is_in(self.target):
            return self.target
        if (boundary := self._boundary(sought)) is None:
            return None
        views = self._history.views(boundary.good)
        if (stored := next(views)).package.format == FORMAT:
            stored.at_top(sought.path.rpartition(".")[2])  # a partial one gets its other paths
            return stored
        # Earlier formats record less evidence, so the release is taken again if it can be.
        return next((a for a in views if a.package.format == FORMAT and sought.is_in(a)), stored)

    def first_without(self, sought: Sought) -> Api | None:
        """The first release after that one which was seen to lack it."""
        if (boundary := self._boundary(sought)) is None:
            return None
        return self.target if boundary.bad == self._version else self._history[boundary.bad]

    def removed_in(self, sought: Sought) -> str | None:
        """The version of that release, if none lies between the two."""
        boundary, first = self._boundary(sought), self.first_without(sought)
        return first.package.version if first and boundary and boundary.is_exact else None

    def deprecated_in(self, sought: Sought) -> str | None:
        """The first release to deprecate it, if the one before that was seen."""

        def is_in_favour(api: Api) -> bool | None:
            if sought.is_deprecated(api):
                return False
            return True if api.package.format > 2 and sought.is_in(api) is not None else None

        last = self.last_with(sought)
        if not (last and self._history.is_listed and sought.is_deprecated(last)):
            return None
        start = removal.good if (removal := self._boundary(sought)) else self._version
        guesses = _guesses(sought, [last], "deprecat")
        is_late = self._history.is_short_of_time
        with self._history.sparingly(MOST_FOR_A_DEPRECATION):
            found = self._history.find(is_in_favour, start, guesses=guesses, probes=bool(guesses))
        if found and found.is_exact:
            return self._history[found.bad].package.version
        self.undated = NO_TIME_FOR_A_DATE if is_late and (found or guesses) else ""
        return None

    def lowest_without(self, sought: Sought, supported: SpecifierSet) -> str | None:
        """The lowest release in a range, if it is seen to lack something."""
        lowest = next(iter(supported.filter(self._history.versions)), None)
        is_earlier = lowest is not None and lowest < self._version
        lacks = lowest and is_earlier and self._history.has(lowest, sought.is_in) is False
        return str(lowest) if lacks else None

    def seek_arrival(self, sought: Sought) -> None:
        """Look at a few releases, for the one that brought something which the target has."""

        def lacks(api: Api) -> bool | None:
            return None if (has_it := sought.is_in(api)) is None else not has_it

        with self._history.sparingly(MOST_FOR_A_DEPRECATION):
            self._history.find(lacks, self._version, key=(sought, "arrival"))

    def neighbour(self, path: str) -> "PastReleases | None":
        """The releases of the other distribution that has a path; None if they cannot be seen."""
        root = path.partition(".")[0]
        if self._histories is None or self.target.package.name == PYTHON:
            return None
        self._histories.reach.add(path)
        if root in sys.stdlib_module_names:
            return self._other(PYTHON, self.target.package.python)
        summaries = self._histories.loader.snapshots.summaries
        having = (name for name in self._pins if any(root in s.roots for s in summaries(name)))
        is_own_name = canonicalize_name(root) in self._pins
        return self.distribution(root if is_own_name else next(having, root))

    def distribution(self, name: str) -> "PastReleases | None":
        """The releases of a distribution that the package points to, if they can be seen.

        It must be a dependency, or be named after the package and come from the same index.
        """
        if self._histories is None:
            return None
        name, own = canonicalize_name(name), canonicalize_name(self.target.package.name)
        snapshots = self._histories.loader.snapshots
        origin_of = snapshots.sources.origin_of
        is_offshoot = name.startswith(f"{own}-") and origin_of(name) == origin_of(own)
        if is_offshoot and name not in self._pins:
            snapshots.mark_as_guess(name)
        is_known = is_offshoot or name in self._pins
        return self._other(name, self._pins.get(name)) if is_known else None

    def _other(self, name: str, version: str | None) -> "PastReleases | None":
        assert self._histories is not None
        with contextlib.suppress(ApiwitnessError, InvalidVersion):
            history = self._histories.named(name)
            for chosen in [Version(version)] if version else history.versions[-1:]:
                if snapshot := history.snapshot(chosen):
                    other = PastReleases.searched(self._histories, snapshot)
                    other.is_installed = version is not None
                    return other
        return None

    def _boundary(self, sought: Sought) -> Boundary | None:
        if sought not in self._boundaries and not sought.is_in(self.target):
            guesses = []
            if self._histories:
                self._histories.reach.add(sought.path)
                guesses = _guesses(sought, self.seen(), "remov") or self._likely_end(sought)
            key = sought, self._histories and self._histories.installs
            found = self._history.find(sought.is_in, self._version, guesses=guesses, key=key)
            self._boundaries[sought] = found
            if not (found and found.is_exact):
                self.stopped = self._history.stopped
        return self._boundaries.get(sought)

    def _likely_end(self, sought: Sought) -> list[Version]:
        """Where the source loses the word, between the releases seen with and without it."""
        bad = self._version
        for version in (v for v in reversed(self._history.loaded) if v < self._version):
            api = self._history[version]
            if has_it := sought.is_in(api):
                symbol, parts = api.resolve(sought.path).symbol, sought.path.split(".")
                modules = {".".join(parts[: end + 1]) for end in range(len(parts))}
                modules |= {symbol.defined_in} if symbol and symbol.defined_in else set()
                word = sought.parameter or parts[-1]
                return self._history.likely_end(word, modules, version, bad)
            bad = bad if has_it is None else version
        return []


def _guesses(sought: Sought, releases: Iterable[Api], verb: str) -> list[Version]:
    said = (statement.text for api in releases for statement in sought.statements(api))
    return [version for text in said for version in versions_in(text, verb)]
