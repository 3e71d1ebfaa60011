"""Tell which package a question is about. The project's own packages come first."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from ..support.errors import CouldNotFindOut
from ..support.installed import PYTHON, canonical_name
from .cache import IndexCache, StoredRelease
from .catalogue import AROUND, DECLARED, INDIRECT, RUN_TIME, Catalogue, Used
from .names import Names, starts_in, suggest, tidy
from .releases import Choice, ReleaseSelector
from .search import match_expression

Failures = dict[str, CouldNotFindOut]
# How many snapshots a question may take in one tier, if it does not say which package it is about.
MOST_TAKEN = 3
# How well a release has a short name.
EXPORTED, PUBLIC, PRIVATE, LACKING = range(4)
SUPPLIER = "SELECT package FROM roots WHERE instr(? || '.', root || '.') = 1 ORDER BY -length(root)"
DEFINING = """
    SELECT package, min(2 * (name != ?1) + member),
           EXISTS (SELECT 1 FROM defined AS last WHERE last.folded = lower(?2)
                   AND last.package = defined.package)
    FROM defined WHERE folded = lower(?1) GROUP BY package
"""
BY_WORDS = "SELECT package FROM words(?) ORDER BY rank LIMIT 200"


class PackageSelector:
    """Chooses the packages for questions that come without `--in`."""

    def __init__(self, catalogue: Catalogue, cache: IndexCache, selector: ReleaseSelector) -> None:
        self._catalogue = catalogue
        self._cache = cache
        self._selector = selector
        self._files = _PackageFiles(catalogue, cache, selector.offline)

    def for_name(self, name: str) -> Choice:
        """The package that a full path starts in, else one that has the short name."""
        name = tidy(name)
        if package := self.owner_of(name):
            return self._selector.default(package)
        failures: Failures = {}
        choice = self._dependency_with(name, failures)
        if not choice and (
            package := self._other_release_with(name) or self._stored_with(name, failures)
        ):
            choice = self._stored_choice(package, name)
        is_exported = choice is not None and _fit(choice.names, name) == EXPORTED
        if name in sys.stdlib_module_names and not is_exported:
            return self._selector.default(PYTHON)
        choice = choice or self._missing(name, failures)
        choice.notes += _unsearched(failures)
        return choice

    def for_module(self, module: str) -> Choice | None:
        """The package that supplies a module, if any is known to."""
        package = self.owner_of(f"{module}.") or self._stored_at(f"{module}.")
        return self._selector.default(package, is_needed=False) if package else None

    def for_words(self, words: str) -> tuple[list[Choice], list[str]]:
        """The packages to search, and the names of those that are left out."""
        said = words.split()
        direct = self._tier(RUN_TIME) or self._tier(DECLARED)
        name = tidy(words) if len(said) == 1 else ""
        if "." in name.strip("."):
            choices = [self.for_name(name)]
        elif name and not direct and (package := self._stored_with(name, {})):
            choices = [self._stored_choice(package, name)]
        else:
            lower = set(map(canonical_name, said))
            named = [name for name in self._declared() if name in lower]
            unstored = [name for name in direct if not self._selector.is_at_hand(name)]
            if len(unstored) > 1 and len(direct) > MOST_TAKEN and not self._catalogue.site:
                likely = self._files.by_words(direct, words)[:MOST_TAKEN]
                direct = [name for name in direct if name in likely or name not in unstored]
            failures: Failures = {}
            choices = list(self._each(dict.fromkeys([*named, *direct]), failures))
            choices = choices or [self._any(failures)]
            choices[0].notes += _unsearched(failures)
        searched = {choice.package for choice in choices}
        return choices, [
            name for name in self._declared() or self._stored() if name not in searched
        ]

    def for_events(self, configured: list[str]) -> Choice:
        """The first package that has event bases: in the configuration, else in its snapshots."""
        stored, used = self._catalogue.packages(), self._catalogue.used
        known = [name for name in stored if stored[name][-1]["event_bases"]]
        packages = [*configured, *sorted(known, key=lambda name: name not in used)]
        return self._selector.default(packages[0]) if packages else self._any({})

    def owner_of(self, path: str) -> str | None:
        """The package of the project's, or the standard library, that a full path starts in."""
        top, dot, _ = path.partition(".")
        if not top.isidentifier():
            return None
        used, namesake = self._catalogue.used, canonical_name(top)
        if dot and top in sys.stdlib_module_names:
            return PYTHON
        if namesake in used or not self._catalogue.is_project:
            releases = self._catalogue.releases(namesake)
            is_expected = namesake in used and top.islower() and namesake != PYTHON
            if _has_root(releases, path) if releases else (is_expected and dot):
                return namesake
        for name, one in used.items():
            if name != PYTHON and starts_in(one["roots"], path):
                return name
        return self._supplier(path) if dot and not self._catalogue.site else None

    def _supplier(self, path: str) -> str | None:
        """The package that is not stored, and whose files hold the module."""
        top, used = path.partition(".")[0], self._catalogue.used
        groups = [self._tier(RUN_TIME)]
        if top.islower() or top.isupper():  # else it is more likely a class
            alike = [name for name in used if top.lower() in name and name != PYTHON]
            groups = [alike, *groups, self._tier(DECLARED), self._tier(INDIRECT)]
        for group in groups:
            if not all(used[name]["roots"] for name in group) and (
                package := self._files.supplier(group, path)
            ):
                return package
        return None

    def _dependency_with(self, name: str, failures: Failures) -> Choice | None:
        """The nearest of the project's packages that has a short name, publicly if any does."""
        best, best_fit = None, LACKING
        for tier in (RUN_TIME, DECLARED, INDIRECT):
            likely, beyond = self._likely(tier, name)
            for choice in self._each(likely, failures):
                if (fit := _fit(choice.names, name)) < best_fit:
                    best, best_fit = choice, fit
                if fit == EXPORTED:
                    choice.notes += self._also_found_in(tier, choice.package, name)
                    break
            if best_fit <= PUBLIC:
                break
            for package in beyond:
                failures[package] = CouldNotFindOut(f"Ask {package} alone with --in {package}.")
        return best

    def _likely(self, tier: int, name: str) -> tuple[list[str], list[str]]:
        """The tier's packages that may have a short name, the likeliest first; and those that
        may too, but are too many to take."""
        packages = self._tier(tier)
        at_hand = [one for one in packages if tier != INDIRECT and self._selector.is_at_hand(one)]
        is_sole = tier == RUN_TIME and len(packages) == 1
        if at_hand == packages or is_sole or self._catalogue.site:
            return packages, []
        defining = self._files.defining(packages, name)
        beyond = [one for one in defining if not self._selector.is_at_hand(one)][MOST_TAKEN:]
        return [one for one in dict.fromkeys([*defining, *at_hand]) if one not in beyond], beyond

    def _also_found_in(self, tier: int, chosen: str, name: str) -> list[str]:
        others = [one for some in self._likely(tier, name) for one in some if one != chosen]
        rivals = [
            one
            for one in others
            if (
                _fit(self._selector.default(one).names, name) == EXPORTED
                if self._selector.is_at_hand(one)
                else not self._catalogue.site
                and one in self._files.defining(self._tier(tier), name, surely=True)
            )
        ]
        return [f"The name may also be in {', '.join(rivals)}. Choose with --in."] * bool(rivals)

    def _other_release_with(self, name: str) -> str | None:
        """A package of the project's that has the short name in another stored release."""
        packages = (one for one in self._declared() if self._catalogue.releases(one)[1:])
        return next((one for one in packages if self._ever_has(one, name)), None)

    def _stored_at(self, path: str) -> str | None:
        """Any stored package that a full path starts in, or else another Python's library."""
        stored = self._catalogue.packages()
        packages = [one for one in self._stored() if one != PYTHON or "." in path]
        if rooted := [one for one in packages if _has_root(stored[one], path)]:
            return rooted[0]
        top, dot, _ = path.partition(".")
        return PYTHON if dot and top.islower() and self._files.is_standard(top) else None

    def _stored_with(self, name: str, failures: Failures) -> str | None:
        """Any stored package that has the name.

        A short name is not sought there if one of the project's own could not be read.
        """
        if (package := self._stored_at(name)) or failures:
            return package
        stored, used = self._catalogue.packages(), self._catalogue.used
        # The standard library has something by most short names, which is seldom what is meant.
        others = [one for one in self._stored() if one != PYTHON]
        others = [one for one in others if one not in used or used[one]["tier"] == AROUND]
        others = others[:MOST_TAKEN] if self._catalogue.is_project else others  # those stored last
        newest = (Names(self._cache, stored[one][-1]) for one in others)
        return next((one.release["name"] for one in newest if _fit(one, name) < LACKING), None)

    def _stored_choice(self, package: str, name: str) -> Choice:
        choice = self._selector.default(package)
        is_guess = not self._catalogue.is_project and len(self._stored()) > 1
        if is_guess and not _has_root([choice.names.release], name):
            choice.notes.append(
                f"No project here says which package is meant. Of those stored, {package} has the "
                "name. Choose another with --in."
            )
        return choice

    def _missing(self, name: str, failures: Failures) -> Choice:
        """The package that comes nearest to having the name, to say that it does not."""
        at_hand = [one for one in self._declared() if self._selector.is_at_hand(one)]
        first, dot, _ = name.partition(".")
        choices = [self._selector.default(one) for one in at_hand] or [self._any(failures)]
        choice = min(choices, key=lambda one: _fit(one.names, first))
        if len(choices) > 1 and _fit(choice.names, first) == LACKING:
            near = (one for one in choices if suggest(one.names, one.names.find(name)[0]))
            choice = next(near, choice)
        if dot and first.islower() and not self._ever_has(choice.package, first):
            choice.is_sure = False
            choice.notes.append(f"No package here has a module {first}. Name one with --in.")
        elif failures:
            choice.is_sure = False
        elif others := [one for one in self._declared() if one != choice.package]:
            choice.notes.append(f"Nor was it found in the project's {_some(others)}.")
        return choice

    def _any(self, failures: Failures) -> Choice:
        """The project's first package, else the one stored last."""
        if failures:
            raise next(iter(failures.values()))
        if packages := self._declared() or self._stored():
            return self._selector.default(packages[0])
        raise CouldNotFindOut(
            f"No project here names a package, and no snapshot is stored in {self._catalogue.store}"
            ". Name one, as in --in httpx, or store some with: apiwitness run 'httpx==0.28.1'. "
            "If --store is a site, its address starts with https://."
        )

    def _each(self, packages: Iterable[str], failures: Failures) -> Iterator[Choice]:
        for package in packages:
            try:
                yield self._selector.default(package, is_needed=len(self._declared()) == 1)
            except CouldNotFindOut as error:
                failures[package] = error

    def _ever_has(self, package: str, name: str) -> bool:
        releases = self._catalogue.releases(package)
        self._cache.prepare("names", [[release] for release in releases])
        return any(Names(self._cache, release).find(name)[0].key for release in releases)

    def _tier(self, tier: int) -> list[str]:
        """A tier's packages, but for those that cannot be read or would all need a download."""
        for name in [name for name, one in self._catalogue.used.items() if one["is_own"]]:
            self._catalogue.releases(name)  # it counts as soon as a release of it is stored
        return [
            name
            for name, one in self._catalogue.used.items()
            if one["tier"] == tier
            and (
                one["nearest"]
                or (
                    not (self._catalogue.site or one["is_own"])
                    and (tier != INDIRECT or one["environment"])
                )
            )
        ]

    def _declared(self) -> list[str]:
        return [*self._tier(RUN_TIME), *self._tier(DECLARED)]

    def _stored(self) -> list[str]:
        return sorted(self._catalogue.packages(), key=PYTHON.__eq__)


def _fit(names: Names, name: str) -> int:
    match = names.find(name)[0]
    if match.key is None:
        return PUBLIC if match.presence == "present" else LACKING
    if not names.about(match.key)[2]:
        return PRIVATE
    owner = names.exact(match.path.removesuffix(f".{name}")).key
    is_exported = match.path.endswith(name) and owner and names.about(owner)[1] == "module"
    return EXPORTED if is_exported else PUBLIC


def _has_root(releases: list[StoredRelease], path: str) -> bool:
    return any(starts_in(release["roots"], path) for release in releases)


def _unsearched(failures: Failures) -> list[str]:
    first = next(iter(failures.values()), None)
    return [f"The project's {_some(list(failures))} could not be looked at. {first}"] * bool(first)


def _some(packages: list[str]) -> str:
    return ", ".join(packages[:5]) + (f" and {len(packages) - 5} more" if packages[5:] else "")


class _PackageFiles:
    """The modules and names in the files of the project's packages, a group of them at a time.

    They only tell which snapshot is worth taking. No answer comes from them.
    """

    def __init__(self, catalogue: Catalogue, cache: IndexCache, offline: bool) -> None:
        self._catalogue = catalogue
        self._cache = cache
        self._offline = offline

    def supplier(self, packages: list[str], path: str) -> str | None:
        """The package that holds the module which a path starts with."""
        rows = self._query(packages, SUPPLIER, path, kind="roots")
        return next((package for (package,) in rows), None)

    def is_standard(self, module: str) -> bool:
        """Whether any Python on this machine has the module."""
        inputs = [[PYTHON, os.environ.get("PATH", ""), ""]]
        return bool(self._cache.query("roots", [], SUPPLIER, (module,), inputs))

    def defining(self, packages: list[str], name: str, surely: bool = False) -> list[str]:
        """Those that define a short name's first part, the likeliest first.

        Then come those whose files could not be read, unless only `surely` will do.
        """
        parts = name.split(".")
        rows = self._query(packages, DEFINING, parts[0], parts[-1])
        ranks = {package: (not has_last, rank) for package, rank, has_last in rows}
        if surely:
            return [package for package in packages if ranks.get(package) == (False, 0)]
        found = sorted((package for package in packages if package in ranks), key=ranks.__getitem__)
        return found + [name for (name,) in self._query(packages, "SELECT package FROM unread")]

    def by_words(self, packages: list[str], words: str) -> list[str]:
        """Those whose names are nearest to the words first, and then the others."""
        expression = match_expression(words)
        rows = self._query(packages, BY_WORDS, expression) if expression else []
        return list(dict.fromkeys([*(package for (package,) in rows), *packages]))

    def _may_fetch(self, used: Used) -> bool:
        return not used["unfollowed"] and bool(used["environment"] or not self._offline)

    def _query(
        self, packages: list[str], sql: str, *values: str, kind: str = "definitions"
    ) -> list[Any]:
        used = self._catalogue.used
        inputs = [
            [
                name,
                used[name]["requirement"] if self._may_fetch(used[name]) else "",
                used[name]["environment"] or "",
            ]
            for name in packages
        ]
        return self._cache.query(kind, [], sql, values, inputs) if packages else []
