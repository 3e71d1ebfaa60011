"""Which package supplies a module, and which may have a class or function of a bare name."""

import contextlib
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib.metadata import packages_distributions

from packaging.utils import canonicalize_name
from packaging.version import Version

from ...analysis.flow.references import is_under
from ...environments.specs import truly_requested
from ...snapshots.finder import PackageFinder
from ...snapshots.store.folder import SnapshotSummary
from ...support.errors import ApiwitnessError
from ...support.standard import PYTHON
from .releases import Releases

MOST_SEARCHED = 100
# Virtual environments were long given it unasked, and `pip freeze` does not list it.
SEEDED = "setuptools"
EARLIER_MAJORS = 10


class Suspects:
    """Finds packages by what they hold. None is run before its wheel shows the name."""

    def __init__(self, releases: Releases) -> None:
        self._releases = releases
        self._pins = releases.scene.listing.pins
        self._declared = releases.declared.keys()
        self._finder = PackageFinder(
            releases.snapshots, releases.settings, releases.progress, self._pins
        )
        self.gaps: list[str] = []
        """What kept a search from being whole."""

    def at_hand(self, path: str) -> str | None:
        """The package of a module, as far as that is known without asking an index."""
        top = path.partition(".")[0]
        if (name := canonicalize_name(top)) in self._pins:
            return name
        if top in self._standard:
            return PYTHON
        opened = filter(None, [self._finder.known(path)])
        stored = (s.name for s in self._stored if is_under(path, s.roots))
        known = [*opened, *stored, *map(canonicalize_name, self._beside_us.get(top, ()))]
        known.sort(key=lambda other: (other not in self._pins, other != name))
        is_shared = len(set(self._beside_us.get(top, ()))) > 1  # as a namespace is
        is_ruled_out = self._releases.scene.is_sure and known and known[0] not in self._pins
        return known[0] if known and not is_shared and not is_ruled_out else None

    def provider(self, path: str) -> str | None:
        """The package of a module: the environment's, a declared one, or that of the same name."""
        if found := self.at_hand(path) or self._finder.find([path])[path].package:
            return found
        stored = (s.name for s in self._stored if is_under(path, s.roots))
        namesake = canonicalize_name(path.partition(".")[0])
        declared = sorted(self._declared, key=lambda name: (name != namesake, name))
        names = dict.fromkeys([*declared, *stored, namesake])
        return next((name for name in names if is_under(path, self._releases.roots(name))), None)

    def former_provider(self, top: str) -> str | None:
        """The package that has or once had a top-level module which is not found."""
        if found := self.at_hand(top):
            is_there = found in (PYTHON, SEEDED, *self._pins)
            return found if is_there else None
        with contextlib.suppress(ApiwitnessError):
            major = self._releases.versions(SEEDED, None)[-1].major - EARLIER_MAJORS
            if top in self._releases.roots(f"{SEEDED}<{max(major, 1)}"):
                return SEEDED
        return None

    def defining(self, name: str, without: Iterable[str]) -> Iterator[str]:
        """The other packages that have a class or function of that name, the likeliest first."""
        listing, seen = self._releases.scene.listing, set(without)
        first = {*self._declared, *truly_requested(listing)}
        packages = sorted(
            (self._pins.keys() if self._pins else self._declared) - seen,
            key=lambda package: (package not in name.lower(), package not in first, package),
        )
        if len(packages) > MOST_SEARCHED:
            self.gaps.append(f"Only {MOST_SEARCHED} of {len(packages)} packages were searched.")
        definition = re.compile(rf"(?:class|def) {re.escape(name)}\b")
        for package in packages[:MOST_SEARCHED]:
            try:
                version = next(self._releases.guesses(package, None)).version
                if any(map(definition.search, self._releases.sources(package, version))):
                    yield package
            except ApiwitnessError as error:
                self.gaps.append(str(error))
        if not self._releases.scene.is_sure:
            yield from (p for p in self._stored_with(name) if p not in {*seen, *packages})

    def _stored_with(self, name: str) -> Iterator[str]:
        """Searching the bytes spares reading the snapshots that cannot have it."""
        newest = {s.name: s for s in sorted(self._stored, key=lambda s: Version(s.version))}
        for summary in newest.values():
            with contextlib.suppress(ApiwitnessError):
                content = self._releases.snapshots.store.content(summary.slot)
                if f'.{name}"'.encode() in content:
                    yield summary.name

    @cached_property
    def _standard(self) -> set[str]:
        return {*sys.stdlib_module_names, *self._releases.roots(PYTHON)}

    @cached_property
    def _stored(self) -> list[SnapshotSummary]:
        return [s for s in self._releases.snapshots.store.summaries() if s.name != PYTHON]

    @cached_property
    def _beside_us(self) -> dict[str, list[str]]:
        """The import names of what is installed with apiwitness, often in the user's own venv."""
        return dict(packages_distributions())
