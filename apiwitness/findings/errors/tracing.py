"""Try an error's candidate packages until two releases differ in what the failing code needs."""

import ast
import contextlib
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from packaging.version import Version

from reconcile.api import Api
from reconcile.snapshot import Snapshot

from ...execution.tracebacks import Raised
from ...repair.advice import Advice, advise_from
from ...snapshots.histories import StoredHistory
from ...support.errors import ApiwitnessError, CouldNotFindOut
from ...support.installed import PYTHON
from ...support.search import Boundary, far_apart, find_nearest
from ...support.words import code, listing, shorten
from .candidates import Caller, CandidatePackage, Candidates, NoChange
from .models import Cause
from .own_code import OwnCode
from .releases import CandidateRelease, Releases
from .requirements import ApiRequirement, overridden
from .sources import CallSite, dependent_of, find_call_site

MOST_REQUIREMENTS = 4
LONGEST_CALL = 120
# Reading a release costs less than installing it, so the search goes further back.
MOST_READ = 8
VERSION = re.compile(r"(?<![\w./])v?(\d{1,4}(?:\.\d{1,4}){1,2})\b")

Test = Callable[[Api], bool | None]


class Untraced(NamedTuple):
    """Why an error has no cause."""

    reason: str
    checked: bool = True


class _Found(NamedTuple):
    """A boundary, with the snapshots on its two sides."""

    boundary: Boundary
    good: Snapshot
    bad: Snapshot


class Tracer:
    """Traces one error, leaving aside those that it is chained to."""

    def __init__(self, error: Raised, own: OwnCode, releases: Releases) -> None:
        self._error = error
        self._releases = releases
        self._candidates = Candidates(error, own, releases)
        self._symptom = self._candidates.symptom
        self._remarks, self._gaps = self._candidates.remarks, self._candidates.gaps
        self._doubts: list[str] = []
        """Why a later release may explain the error after all. These outrank the remarks."""
        self._python = releases.environment.python_of(error)
        self._reach = {self._symptom.owner, *(frame.installed or "" for frame in error.frames)}
        """The paths whose modules a partial snapshot starts with."""

    def trace(self) -> Cause | Untraced:
        """The change that explains the error, or why none was found."""
        try:
            for candidate in self._candidates:
                try:
                    if cause := next(self._causes(candidate), None):
                        return cause
                except ApiwitnessError as obstacle:
                    self._gaps.append(str(obstacle))
        except NoChange as seen:
            return Untraced(str(seen))
        return self._untraced()

    def _causes(self, candidate: CandidatePackage | Caller) -> Iterator[Cause]:
        if isinstance(candidate, Caller):
            return self._in_calls(candidate)
        return self._in_api(candidate)

    def _untraced(self) -> Untraced:
        if self._doubts:
            return Untraced(self._doubts[0], checked=False)
        if self._remarks:
            return Untraced(self._remarks[0])
        if self._gaps:
            return Untraced(" ".join(list(dict.fromkeys(self._gaps))[:3]), checked=False)
        if self._error.message.endswith("...") and not self._error.frames:
            return Untraced("Its message is cut short. Give the whole traceback.", checked=False)
        if not self._symptom.owner:
            return Untraced("It is not about a missing name, or a call that does not fit.")
        unfound = f"No package was found that has {code(self._symptom.owner)}."
        return Untraced(unfound, checked=bool(self._releases.pins))

    def _in_api(self, candidate: CandidatePackage) -> Iterator[Cause]:
        """The causes that the snapshots of a package's releases show."""
        if candidate.is_weak and self._remarks:
            return
        unseen, earlier_remarks = None, list(self._remarks)
        self._reach.update(self._candidates.excerpt.paths)
        for release in self._releases.candidates(candidate.package, self._python):
            try:
                target = self._load(candidate.package, release.version)
            except ApiwitnessError as obstacle:
                unseen = unseen or obstacle
                continue
            requirements = list(dict.fromkeys(candidate.requirements(target.api)))
            ranked = sorted(requirements, key=lambda one: one.is_met(target.api) is True)
            for requirement in islice(ranked, MOST_REQUIREMENTS):
                self._reach.update((requirement.path, *requirement.others))
                failing = self._failing(requirement, target, release, candidate)
                if failing and (found := self._boundary(requirement, failing, candidate)):
                    yield self._api_cause(requirement, found, failing, release, candidate)
        if unseen:  # what the other releases show does not clear that one
            self._remarks[:] = earlier_remarks
            raise unseen

    def _failing(
        self,
        requirement: ApiRequirement,
        target: Snapshot,
        release: CandidateRelease,
        candidate: CandidatePackage,
    ) -> Snapshot | None:
        """The release that is taken to have failed: the target, unless it meets the requirement."""
        is_met, name = requirement.is_met(target.api), target.record.name
        label, is_quiet = f"{name} {target.record.version}", self._is_quiet(candidate)
        if is_met is None and requirement.kind == "name":
            doubt = f"Whether {label} has {requirement.words} could not be seen."
            self._gaps += [] if is_quiet else [doubt]
            return None
        if not is_met:
            return target
        symbol = requirement.symbol_in(target.api)
        is_module = symbol is not None and symbol.kind == "module"
        if is_module and self._error.kind == "AttributeError" and not is_quiet:
            statement = code(f"import {requirement.path}")
            raise NoChange(f"{label} has it, as a module. Add {statement}.")
        may_be_older = release.assumption and name not in self._releases.pins
        if may_be_older and not candidate.is_weak and requirement.kind in ("name", "keyword"):
            lacks = requirement.gives_the_error
            if found := self._search(lacks, target) or self._search_far(lacks, target, None):
                return found.good
        self._remarks += [] if is_quiet else [f"{label} has {requirement.words}."]
        return None

    def _boundary(
        self, requirement: ApiRequirement, target: Snapshot, candidate: CandidatePackage
    ) -> _Found | None:
        """Where what the target lacks went, else where it arrives."""
        is_refused = not requirement.is_left_to_kwargs(target.api)

        def has(api: Api) -> bool | None:
            is_open = is_refused and requirement.is_left_to_kwargs(api)
            return None if is_open else requirement.is_met(api)

        # A keyword that is close to a real one was a typo, even where `**kwargs` swallowed it.
        alike = requirement.look_alikes(target.api)

        def had(api: Api) -> bool | None:
            return (is_refused and not alike and requirement.is_swallowed(api)) or has(api)

        later = self._releases.histories().of(target)
        found = (
            self._search(had, target)
            or self._search(has, target, later, forwards=True)
            or self._search_far(had, target, requirement.word)
        )
        if not (found or self._is_quiet(candidate)):
            self._doubts += self._doubt(requirement, target, later)
            hint = "".join(f" Did you mean {code(name)}?" for name in alike[:1])
            never = f"No release of {target.record.name} that was tried has {requirement.words}."
            self._remarks.append(never + hint)
        return found

    def _doubt(
        self, requirement: ApiRequirement, target: Snapshot, history: StoredHistory
    ) -> list[str]:
        """Says so if a later release may meet the requirement, though no snapshot shows that."""
        name, word = target.record.name, requirement.word
        newest = self._releases.versions(name, self._python)[-1]
        if newest <= Version(target.record.version):
            return []
        seen = history.snapshot(newest)
        is_open = seen is None or requirement.is_left_to_kwargs(seen.api)
        if seen and not is_open and requirement.is_met(seen.api) is False:
            return []
        with contextlib.suppress(ApiwitnessError):
            if not self._releases.mentions(name, newest, word):
                return []
        why = ", since it takes any keyword there" if seen and is_open else ""
        return [
            f"{name} {target.record.version} was not seen to have {requirement.words}. "
            f"Whether {newest} has it could not be seen{why}."
        ]

    def _search(
        self,
        test: Test,
        target: Snapshot,
        history: StoredHistory | None = None,
        forwards: bool = False,
    ) -> _Found | None:
        """The versions that the error's message names are tried first."""
        history = history or self._releases.histories().of(target)
        named = [Version(text) for text in VERSION.findall(self._error.message)]
        history.reach |= self._reach
        found = history.find(test, Version(target.record.version), forwards=forwards, guesses=named)
        if not found and self._releases.loader.budget.left <= 0:
            self._doubts.append(history.stopped)
        good, bad = map(history.snapshot, found[:2]) if found else (None, None)
        return _Found(found, good, bad) if found and good and bad else None

    def _search_far(self, test: Test, target: Snapshot, word: str | None) -> _Found | None:
        """Start from a much older release. One whose source lacks the word is not installed."""
        name, own = target.record.name, Version(target.record.version)
        spend = self._releases.loader.budget.spend
        for version in far_apart([v for v in self._releases.versions(name, None) if v < own]):
            with contextlib.suppress(ApiwitnessError, TimeoutError):
                is_likely = not word or spend(partial(self._releases.mentions, name, version, word))
                if is_likely and test((start := spend(partial(self._load, name, version))).api):
                    return self._search(
                        test, target, self._releases.histories().of(target, [start])
                    )
        return None

    def _api_cause(
        self,
        requirement: ApiRequirement,
        found: _Found,
        target: Snapshot,
        release: CandidateRelease,
        candidate: CandidatePackage,
    ) -> Cause:
        name, arrives = candidate.package, found.boundary.good > found.boundary.bad
        advice = Advice() if arrives else self._advice(requirement, found, target)
        assumed = [advice.stopped] if advice.stopped else []
        if target.record.version != release.version:
            assumed.append(f"That has it, so {target.record.version} is assumed, the last without.")
        if candidate.is_weak and self._symptom.kind != "other":
            owner = code(self._symptom.owner)
            assumed.append(f"The message says only {owner}, which was taken for {name}'s.")
        frame = self._candidates.frame_outside(() if name == PYTHON else target.record.roots)
        user = frame and frame.installed and self._releases.finder.guess(frame.installed).package
        return Cause(
            **self._shared_fields(name, release, found.boundary, assumed),
            kind=requirement.kind,
            path=requirement.path,
            parameter=requirement.parameter,
            deprecated_in=advice.deprecated_in,
            replacement=advice.instead,
            evidence=advice.evidence,
            dependent=dependent_of(user, requirement, None if arrives else target, self._releases)
            if user and user != name
            else None,
            places=(frame.place,) if frame else (),
        )

    def _advice(self, requirement: ApiRequirement, found: _Found, target: Snapshot) -> Advice:
        if requirement.kind == "positional":
            return _by_keyword(requirement, found.good, target)
        if requirement.kind not in ("name", "keyword"):
            return Advice()
        paths = (requirement.path, *requirement.others)
        first = next((p for p in paths if found.good.api.resolve(p).symbol), requirement.path)
        # A name from a module that is gone may have a new home, though the module has none.
        imported = self._candidates.excerpt.imported
        inside = [path for path in imported if path.startswith(f"{requirement.path}.")]
        histories, known = self._releases.histories(), (found.good, found.bad)
        advices = [
            advise_from(histories, path, target, known, requirement.parameter)
            for path in (first, *inside[:1])
        ]
        return next((advice for advice in advices if advice.instead), advices[0])

    def _in_calls(self, caller: Caller) -> Iterator[Cause]:
        """The causes that lie in how a package calls a callback or an override."""
        name, releases = caller.package, self._releases
        for release in releases.candidates(name, self._python):
            sources = releases.loader.sources(name, release.version)
            if site := find_call_site(self._symptom, self._error.frames, sources):
                if boundary := self._first_with(site, name, Version(release.version)):
                    yield self._call_cause(site, boundary, name, release)
                return

    def _first_with(self, site: CallSite, name: str, failing: Version) -> Boundary | None:
        """Raises if there are earlier releases, and none could be read."""
        failures: dict[Version, ApiwitnessError | None] = {}

        def is_good(version: Version) -> bool | None:
            try:
                sources, failures[version] = self._releases.loader.sources(name, version), None
            except ApiwitnessError as error:
                failures[version] = error
                return None
            return site.is_absent(sources)

        found = find_nearest(
            self._releases.versions(name, None), failing, is_good, probes=MOST_READ
        )
        if failures and all(failures.values()):
            raise CouldNotFindOut(str(next(iter(failures.values()))))
        return found and found._replace(is_listed=bool(self._releases.loader.offered(name)))

    def _call_cause(
        self, site: CallSite, boundary: Boundary, name: str, release: CandidateRelease
    ) -> Cause:
        symptom, path, methods = self._symptom, ".".join(site.entry), []
        with contextlib.suppress(ApiwitnessError):  # the snapshot only gives the public names
            api = self._load(name, release.version).api
            path = symbol.path if (symbol := api.resolve(path).symbol) else path
            methods = list(overridden(symptom, api)) if site.is_by_name else []
        call = code(shorten(ast.unparse(site.call), LONGEST_CALL))
        needed = f"the keyword {code(symptom.name)}" if symptom.kind == "keyword" else "that call"
        frame = self._candidates.frame_outside(site.sources)
        return Cause(
            **self._shared_fields(name, release, boundary, []),
            kind="override" if methods else "callback",
            path=methods[0].path if methods else path,
            parameter=symptom.name or None,
            evidence=f"{code('.'.join(site.function))} calls {call}. "
            f"Make {code(symptom.owner)} take {needed}.",
            places=(frame.place,) if frame else (),
        )

    def _shared_fields(
        self, name: str, release: CandidateRelease, boundary: Boundary, assumed: list[str]
    ) -> dict[str, Any]:
        good, bad = str(boundary.good), str(boundary.bad)
        if boundary.good > boundary.bad:
            releases = {"arrives_in": good, "pin": f"{name}>={good}"}
        else:
            pin = f"{name}<{bad}" if boundary.is_exact else f"{name}<={good}"
            releases = {"last_good": good, "first_bad": bad, "pin": pin}
        if self._releases.finder.is_guess(name):
            assumed.append(f"Nothing says that you depend on {name}, so the package is a guess.")
        return {
            **releases,
            "package": name,
            "installed": None if release.assumption else release.version,
            "unseen": tuple(map(str, boundary.skipped)),
            "error": self._error.text,
            "assumed": (*filter(None, [release.assumption]), *assumed),
        }

    def _load(self, name: str, version: Version | str) -> Snapshot:
        return self._releases.loader.load(name, version, self._python, self._reach)

    def _is_quiet(self, candidate: CandidatePackage) -> bool:
        """A package that only the wording of a message points to is not worth a remark."""
        return candidate.is_weak and self._symptom.kind == "other"


def _by_keyword(requirement: ApiRequirement, good: Snapshot, bad: Snapshot) -> Advice:
    """The keywords for arguments that can no longer be passed by position."""
    before, after = (
        symbol.parameters or () if (symbol := requirement.symbol_in(side.api)) else ()
        for side in (good, bad)
    )
    kept = {parameter.name for parameter in after if parameter.kind == "keyword_only"}
    names = [p.name for p in before[: requirement.positional] if p.positional and p.name in kept]
    if not names:
        return Advice()
    spelled = listing(code(f"{name}=") for name in names)
    evidence = f"Pass {spelled} by keyword. {good.record.version} took that by position too."
    return Advice(instead=names[0], evidence=evidence)
