"""Make the environments between a good one and a bad one: the bad, with some packages held back."""

import contextlib
import dataclasses
import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib.metadata import PathDistribution
from itertools import product

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from reconcile.symbols import Frozen

from ..environments.distribution import installed_distributions, recorded_files
from ..environments.installer import Lock, Resolver
from ..environments.interpreters import Interpreter, find_interpreter
from ..environments.releases import LATELY_LISTED, ListedRelease, find_releases
from ..environments.uv import InstallError
from ..environments.virtual import Installation
from ..manifests.config.models import fixed_time
from ..manifests.config.settings import Settings
from ..snapshots.store.derived import remembered
from ..support.cache import workspace
from ..support.errors import ApiwitnessError
from ..support.installed import PYTHON
from ..support.search import Pins

ABSENT = ""
"""The version of a package that an environment lacks."""
MODULE = re.compile(r"(\w+(?:/\w+)?)(?:/.*)?\.(?:py|(?:[\w-]+\.)?(?:so|pyd))")


class Layout(Frozen):
    """What the packages of an environment hold and need."""

    owners: dict[str, list[str]] = {}
    """The packages with files in each module, to two levels, since namespaces are shared."""
    requires: dict[str, dict[str, bool]] = {}
    """What each needs without extras, and whether it takes just one release of that."""

    def packages_of(self, module: str) -> list[str]:
        """Those that supply a module."""
        parts = module.split(".")
        return self.owners.get(".".join(parts[:2])) or self.owners.get(parts[0], [])

    def users_of(self, name: str, exactly: bool = False) -> list[str]:
        """The packages that need one, or that need `exactly` one release of it."""
        needs = ((user, needs.get(name)) for user, needs in self.requires.items())
        return [user for user, is_exact in needs if is_exact or (is_exact is False and not exactly)]


def layout_of(installation: Installation, settings: Settings) -> Layout:
    """It is remembered, so that a search whose runs are known installs nothing."""

    def read() -> Layout:
        owners: defaultdict[str, set[str]] = defaultdict(set)
        requires, python = {}, installation.interpreter
        for name, _, folder in sorted(installed_distributions(installation.location())):
            if name in installation.lock.versions:
                for match in filter(None, map(MODULE.fullmatch, recorded_files(folder))):
                    owners[match[1].replace("/", ".")].add(name)
                    owners[match[1].partition("/")[0]].add(name)
                requires[name] = _needs(PathDistribution(folder).requires or (), python)
        return Layout(owners={m: sorted(names) for m, names in owners.items()}, requires=requires)

    with contextlib.suppress(InstallError, OSError):  # it only puts the suspects in order
        question = installation.interpreter.version, installation.lock.resolution
        return remembered(Layout, question, read, settings.cache)
    return Layout()


def versions_of(installation: Installation) -> dict[str, str]:
    """Each package's version, and Python's."""
    return installation.lock.versions | {PYTHON: installation.interpreter.minor}


def lock_preferring(
    resolver: Resolver,
    requirements: Sequence[str],
    preferred: Pins,
    settings: Settings,
    constraints: Sequence[str] = (),
) -> Lock:
    """What is not constrained keeps its preferred version where it can. Raises `InstallError`."""
    offline = resolver.sources.model_copy(update={"offline": True})
    cached = dataclasses.replace(resolver, sources=offline)
    with contextlib.suppress(InstallError):  # exact pins need no fresh pages
        lock = cached.lock(requirements, None, [*_lines(preferred), *constraints])
        if lock.versions.keys() <= preferred.keys():
            return lock
    cutoff = fixed_time(settings.options.as_of)
    exact = _lines(resolver.versions(requirements, cutoff, constraints, preferred))
    with contextlib.suppress(InstallError):
        return cached.lock(requirements, None, exact)
    return resolver.lock(requirements, None, exact)


class Mixer:
    """Holds packages of the bad environment at other versions. Python counts as a package."""

    def __init__(
        self,
        good: Installation,
        bad: Installation,
        settings: Settings,
        declared: Iterable[str] = (),
        own: Iterable[str] = (),
    ) -> None:
        """`declared` are requirements, for their extras and URLs. `own` names the project."""
        self.ends = good, bad
        self.good, self.bad = versions_of(good), versions_of(bad)
        self.settings = settings
        self._spellings = _spellings(declared)
        left_out = {*good.unlike, *bad.unlike} - self.good.keys() - self.bad.keys()
        provided = tuple(sorted({*bad.sources.provided, *own, *left_out}))
        self._sources = bad.sources.model_copy(update={"provided": provided})
        self._mixed: dict[frozenset[tuple[str, str]], Installation | None] = {}
        self._listed = functools.cache(self._list)

    @functools.cached_property
    def layouts(self) -> tuple[Layout, Layout]:
        """Those of the good environment and the bad one."""
        return layout_of(self.ends[0], self.settings), layout_of(self.ends[1], self.settings)

    @functools.cached_property
    def differing(self) -> dict[str, str]:
        """The good version of each package that differs, and that does not just follow another."""
        names = sorted({*self.good, *self.bad})
        moved = [name for name in names if self.good.get(name) != self.bad.get(name)]
        free = [n for n in moved if len(moved) == 1 or not set(self.leaders(n)) & set(moved)]
        return {name: self.good.get(name, ABSENT) for name in free or moved}

    def leaders(self, name: str) -> list[str]:
        """The packages that bring one in or take it away, or that fix its version."""
        old, new = self.layouts
        if name in self.good and name in self.bad:
            return [n for n in old.users_of(name, True) if n in new.users_of(name, True)]
        return (old if name in self.good else new).users_of(name)

    def holding(self, held: Pins) -> Installation | None:
        """None if there is no such environment. Raises an `InstallError` that is transient.

        Other packages move only as far as they must. A release that cannot be installed on the bad
        side's Python takes the good side's with it.
        """
        if (key := frozenset(held.items())) not in self._mixed:
            self._mixed[key] = self._end(held) or self._mix(held)
        return self._mixed[key]

    def has_mixed(self, held: Pins) -> bool:
        """Whether `holding` has the answer at hand."""
        return frozenset(held.items()) in self._mixed

    def is_same(self, one: Pins, other: Pins) -> bool:
        """Whether two sets of pins are known to give the same environment."""
        with contextlib.suppress(InstallError):
            first, second = self.holding(one), self.holding(other)
            return bool(first and second and versions_of(first) == versions_of(second))
        return False

    def can_pin(self, name: str, version: str, python: str) -> bool:
        """Whether a pin can install that version on a Python."""
        with contextlib.suppress(InstallError):
            return bool(version and self.holding({name: version, PYTHON: python}))
        return False

    def releases(self, name: str) -> list[Version] | None:
        """Those that an installer would consider; None if they cannot be listed."""
        if name == PYTHON:
            low, high = sorted(Version(side[PYTHON]).minor for side in (self.good, self.bad))
            return [Version(f"3.{minor}") for minor in range(low, high + 1)]
        return list(self._listed(name)) or None

    def _end(self, held: Pins) -> Installation | None:
        if all(self.bad.get(name, ABSENT) == version for name, version in held.items()):
            return self.ends[1]
        is_good = all(self.good.get(name, ABSENT) == version for name, version in held.items())
        return self.ends[0] if is_good and self.differing.keys() <= held.keys() else None

    def _mix(self, held: Pins) -> Installation | None:
        pins = {name: version for name, version in held.items() if name != PYTHON and version}
        preferred = {n: v for n, v in {**self.good, **self.bad, **pins}.items() if n != PYTHON}
        needed = {*pins, *(self.good.keys() & self.bad.keys())} - {PYTHON}
        # A package that is new may not go with an old release of another.
        arrived = {n for n, version in self.differing.items() if not version and n not in held}
        choices = [needed | arrived, needed] if arrived else [needed]
        bad, sources = self.ends[1], self._sources
        for python, names in product(self._interpreters(held.get(PYTHON), pins), choices):
            lines = [self._spellings.get(name, name) for name in sorted(names)]
            try:
                with workspace(self.settings.cache) as folder:
                    resolver = Resolver(python, sources, folder, bad.limits.release_seconds)
                    lock = lock_preferring(resolver, lines, preferred, self.settings, _lines(pins))
                return dataclasses.replace(bad, interpreter=python, sources=sources, lock=lock)
            except InstallError as error:
                if error.transient:
                    raise
        return None

    def _interpreters(self, minor: str | None, pins: Pins) -> list[Interpreter]:
        known = {end.interpreter.minor: end.interpreter for end in reversed(self.ends)}
        found = [known.get(minor) or find_interpreter(minor)] if minor else [*known.values()]
        return [
            python
            for python in filter(None, found)
            if all(self._may_install(name, version, python) for name, version in pins.items())
        ]

    def _may_install(self, name: str, version: str, python: Interpreter) -> bool:
        """Spares the resolver the many old releases that have no wheel."""
        if version in (self.good.get(name), self.bad.get(name)) or self._sources.allow_builds:
            return True
        release = self._listed(name).get(Version(version))
        return not (release and release.files) or bool(release.wheels_for(python.minor))

    def _list(self, name: str) -> dict[Version, ListedRelease]:
        cutoff = fixed_time(self.settings.options.as_of)
        with contextlib.suppress(ApiwitnessError):
            return {
                release.version: release
                for release in find_releases(name, self.settings, LATELY_LISTED, self._sources)
                if not (release.yanked or release.version.is_prerelease)
                if not (cutoff and (release.uploaded() or cutoff) > cutoff)
            }
        return {}


def _lines(pins: Pins) -> list[str]:
    return [f"{name}=={version}" for name, version in pins.items()]


def _requirements(lines: Iterable[str]) -> Iterable[Requirement]:
    for line in lines:
        with contextlib.suppress(InvalidRequirement):
            yield Requirement(line)


def _needs(lines: Iterable[str], python: Interpreter) -> dict[str, bool]:
    here = {"python_version": python.minor, "python_full_version": python.version, "extra": ""}
    return {
        canonicalize_name(need.name): bool(re.fullmatch(r"==[^*,]+", str(need.specifier)))
        for need in _requirements(lines)
        if need.marker is None or need.marker.evaluate(here)
    }


def _spellings(lines: Iterable[str]) -> dict[str, str]:
    """The requirements that say more than a name and a range."""
    spelled: dict[str, str] = {}
    for requirement in _requirements(lines):
        if requirement.url or requirement.extras:
            requirement.specifier, requirement.marker = SpecifierSet(), None
            spelled[canonicalize_name(requirement.name)] = str(requirement)
    return spelled
