"""Trace failures to the packages and releases at fault, by experiment.

Each round takes the failures that can be seen, and finds a set of packages to hold back with which
they pass. A cause is a package's if it returns when that one alone is let go. Halving that
package's releases gives the last good one. With those pins the whole command is run, and what
still fails there was hidden until now, and makes the next round.
"""

import contextlib
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from packaging.version import Version

from reconcile.versions import distance

from ..support.installed import PYTHON
from ..support.search import Pins, Result, find_boundary, find_culprits
from .causes import (
    Cause,
    by_cause,
    missed_packages,
    package_failing_by_itself,
    packages_passed,
    signature,
    suspects,
    symptom,
)
from .comparison import compare, failures_among, tests_under, without_case
from .mixing import ABSENT
from .results import Failure, Run
from .trials import Stopped, Trial, Trials

# So many tests stand for a cause in the trials. The run with the pins has them all.
TESTS_OF_A_CAUSE = 3
# A test that fails at random would have to give the same answer this often to get past.
RUNS_AT_A_BOUNDARY = 2
MOST_ROUNDS = 10


class Culprit(NamedTuple):
    """A package at fault. Its releases are None if they were not looked for, or it has none."""

    name: str
    last_good: str | None = None
    first_bad: str | None = None
    skipped: tuple[str, ...] = ()
    """Releases between the two that were not tried; any of them may be the first bad."""
    is_listed: bool = True
    """False if there may be more such releases."""
    together: tuple[str, ...] = ()
    """Packages that have to move with it, so that no trial could set it apart from them."""
    stopped_requiring: tuple[str, ...] = ()
    inside: str = ""
    """For Python, the package whose own code does not work on it."""

    @property
    def at_fault(self) -> str:
        """Whose fault it is, whichever has to be held back."""
        return self.inside or self.name


class Blame(NamedTuple):
    """A cause and its culprit."""

    cause: Cause
    culprit: Culprit
    behind: tuple[str, ...] = ()
    """The packages that had to be held back for the cause to be seen."""
    is_side_effect: bool = False
    """It may come only of holding those back."""


@dataclass
class Tracing:
    """What a search found."""

    blames: list[Blame] = field(default_factory=list)
    untraced: list[Cause] = field(default_factory=list)
    flaky: set[str] = field(default_factory=set)
    """Tests that gave different results in one environment."""
    held: dict[str, str] = field(default_factory=dict)
    """The version to hold each culprit at."""
    is_verified: bool = False
    """With those, the whole command was seen to do as well as in the good environment."""
    stopped: str = ""
    """Why the search ended early, and what to do."""


class _Flaky(Exception):
    """Some tests have just been found to be flaky, so what rests on them is void."""


class CulpritSearch:
    """One search, between an environment in which tests pass and one in which they fail."""

    def __init__(
        self,
        trials: Trials,
        baseline: Run,
        target: Run,
        likely: Sequence[str] = (),
        undated: Collection[str] = (),
        kept: Collection[str] = (),
        is_quick: bool = False,
    ) -> None:
        """The code imports the `likely` packages. No release is looked for of the `undated`.

        The code no longer runs on the good releases of the `kept`. A search that `is_quick` repeats
        no run, and does not choose among the tests.
        """
        self.trials = trials
        self.found = Tracing()
        self._mixer = trials.mixer
        self._baseline = baseline
        self._target = target
        self._likely = likely
        self._undated = undated
        self._kept = kept
        self._is_quick = is_quick
        self._unmendable: set[str] = set()
        self._watched: dict[Cause, list[str]] = {}
        self._selection: Collection[str] = ()

    def trace(self, failures: Iterable[Failure], flaky: Iterable[str] = ()) -> Tracing:
        """Find the culprits of the failures that can be seen in the bad environment."""
        self.found.flaky.update(flaky)
        self.found.untraced = self._round(by_cause(failures))
        return self.found

    def finish(self) -> None:
        """Run the whole command with the pins, and trace what the first failures hid."""
        found = self.found
        for _ in range(MOST_ROUNDS if found.held and not found.untraced else 0):
            held = dict(found.held)
            if not (failures := self._failures_with(held)):
                found.is_verified = failures is not None
                break
            self._release(failures)
            untraced = self._round(by_cause(failures))
            found.untraced += (c for c in untraced if c[0].test not in self._target.passed)
            if untraced or (held == found.held and not found.flaky & {f.test for f in failures}):
                break
        for name in list(found.held) if len(found.held) > 1 else ():
            others = {other: version for other, version in found.held.items() if other != name}
            if self._mixer.is_same(others, found.held):  # another pin holds it back already
                found.held = others

    def passes_with(self, held: Pins) -> bool:
        """Whether the whole command does as well with these pins as in the good environment."""
        return self._failures_with(held) == []

    def _failures_with(self, held: Pins) -> list[Failure] | None:
        """What is worse than in the good environment; None if that cannot be seen."""
        for times in (1, 2):
            try:
                trial = self.trials.run(held, (), times, is_free=True)
            except Stopped:
                trial = None
            if trial is None:
                return None
            runs = trial.runs
            result = compare([self._baseline] * 2, runs)
            if not result.wants_rerun:
                break
        self.found.flaky.update(result.flaky)
        settled = self.found.flaky | self._unmendable
        failures = [failure for failure in result.failures if failure.test not in settled]
        is_short = self._unmendable or result.lost or any(run.obstacle for run in runs)
        return failures or (None if is_short else [])

    def _release(self, failures: list[Failure]) -> None:
        """A test that was only taken to be like the others of its cause may prove not to be."""
        watched = {test for tests in self._watched.values() for test in tests}
        same = {signature(f) for f in failures if f.test not in watched and f.test}
        for at, blame in enumerate(self.found.blames):
            rest = tuple(f for f in blame.cause if signature(f) not in same)
            self.found.blames[at] = blame._replace(cause=rest or blame.cause)

    def _is_seen(self, cause: Cause) -> bool:
        """Whether it shows in the bad environment itself."""
        own = (*self._target.failures, self._target.as_a_whole)
        return signature(cause[0]) in map(signature, own)

    def _round(self, causes: list[Cause]) -> list[Cause]:
        """Add the blames of these causes, and return those that have none."""
        self._watched = {cause: self._representatives(cause) for cause in causes}
        tests = [test for tests in self._watched.values() for test in tests]
        is_all = "" in tests or {*map(without_case, self._baseline.passed)} <= {*tests}
        self._selection = () if is_all or self._is_quick else tests
        blames: list[Blame] = []
        held = dict(self.found.held)
        while self._watched:
            try:
                blames, held = self._blames()
                break
            except _Flaky:
                self._drop_flaky()
            except Stopped as error:
                self.found.stopped = str(error)
                blames = self._blames_so_far()
                held |= {b.culprit.name: self._further_back(b.culprit, None) for b in blames}
                break
        self.found.blames += blames
        self.found.held = held
        if blames:
            self.trials.vouch()
        return [c for c in self._watched if not any(blame.cause == c for blame in blames)]

    def _representatives(self, cause: Cause) -> list[str]:
        """A module that does not import is tried by a few of its tests."""
        if not cause[0].test and (self._target.passed or not self._baseline.passed):
            return [""]
        tests = (test for failure in cause for test in tests_under(failure.test, self._baseline))
        return [*dict.fromkeys(t for t in tests if t not in self.found.flaky)][:TESTS_OF_A_CAUSE]

    def _drop_flaky(self) -> None:
        flaky, watched, self._watched = self.found.flaky, self._watched, {}
        for cause, tests in watched.items():
            rest = tuple(failure for failure in cause if failure.test not in flaky)
            if rest and (steady := [test for test in tests if test not in flaky]):
                self._watched[rest] = steady
            else:
                flaky.update(failure.test for failure in cause)

    def _blames(self) -> tuple[list[Blame], dict[str, str]]:
        """The blames of the watched causes, and the pins with which they pass."""
        start, candidates = self.found.held, self._candidates()
        if len(candidates) == 1 and not (start or self._kept):
            ((name, good),) = candidates.items()
            culprit = self._between(name, good, self._mixer.bad.get(name, ABSENT))
            if not culprit.skipped:  # there is nothing to try
                return [Blame(cause, culprit) for cause in self._watched], candidates
        blames, held = self._blames_of_kept({**start, **candidates}), dict(start)
        watched = {c: own for c, own in self._watched.items() if c[0].test not in self._unmendable}
        if not (tests := [test for own in watched.values() for test in own]):
            return blames, held
        names = self._needed(candidates, start, tests)
        if names is None and self._selection:  # some test fails, or passes, only in company
            self._selection = ()
            names = self._needed(candidates, start, tests)
        rest = {
            n: {**start, **{o: candidates[o] for o in names or () if o != n}} for n in names or ()
        }
        for cause, own in watched.items():
            left = {name: self._failing(rest[name], own) or {} for name in rest}
            guilty = [n for n in left if _has_any(left[n], cause, signature)]
            guilty = guilty or [n for n in left if _has_any(left[n], cause, symptom)]
            # Packages that work only together each fail in a way of their own when let go alone.
            coupled = [] if guilty else self._ranked([n for n in left if left[n]], cause)
            held |= {name: held.get(name, candidates[name]) for name in coupled[1:]}
            for name in guilty or coupled[:1]:
                culprit = self._locate(name, candidates[name], rest[name], cause)
                culprit = culprit._replace(together=(*culprit.together, *coupled[1:]))
                blames.append(self._blame(cause, culprit))
                held[culprit.name] = self._further_back(culprit, held.get(culprit.name))
        return blames, held

    def _blames_so_far(self) -> list[Blame]:
        """Of the causes that holding one package back was seen to mend, twice."""
        blames, start = [], self.found.held
        for name, good in self._candidates().items():
            pins = {**start, name: good}
            for cause, tests in self._watched.items() if self._mixer.has_mixed(pins) else ():
                with contextlib.suppress(Stopped, _Flaky):
                    if all(self._failing(pins, tests, times) == {} for times in (1, 2)):
                        bad = self._versions(start).get(name, ABSENT)
                        blames.append(self._blame(cause, self._between(name, good, bad)))
        return blames

    def _blames_of_kept(self, held: Pins) -> list[Blame]:
        """What still fails with all else held back is the doing of a package that cannot be."""
        blames = []
        for cause, tests in self._watched.items() if self._kept else ():
            if _has_any(self._failing(held, tests) or {}, cause, symptom):
                self._unmendable.update(failure.test for failure in cause)
                named = [name for name in self._suspects(cause[0]) if name in self._kept]
                names = named[:1] or self._kept
                blames += [self._blame(cause, Culprit(name)) for name in names if len(names) == 1]
        return blames

    def _candidates(self) -> dict[str, str]:
        """What can still be held back, the likeliest first."""
        mixer, held = self._mixer, self.found.held
        good = {name: v for name, v in mixer.differing.items() if held.get(name) != v}
        good = {name: version for name, version in good.items() if name not in self._kept}
        if len(good) < 2:
            return good
        named = [name for cause in self._watched for name in self._suspects(cause[0])]
        far = sorted(good, key=lambda n: distance(good[n] or None, mixer.bad.get(n) or None))
        # An old release may bring the old Python with it, so Python comes before a mere guess.
        return {n: good[n] for n in (*named, PYTHON, *self._likely, *far) if n in good}

    def _suspects(self, failure: Failure) -> list[str]:
        return suspects(failure, self._mixer, self._likely)

    def _needed(self, good: Pins, start: Pins, tests: list[str]) -> list[str] | None:
        """The fewest to hold back so that the tests pass. None if they do not all fail as things
        are, or nothing helps."""
        if len(self._failing(start, tests) or ()) < len(tests):
            return None
        before = self._versions(start)

        def attempt(pins: Pins) -> Result:
            if (failing := self._failing({**start, **pins}, tests)) is None:
                return Result("unknown")
            now = self._versions({**start, **pins})
            moved = frozenset(name for name in now if before.get(name, now[name]) != now[name])
            seen = sorted(f"{test} {signature(failure)}" for test, failure in failing.items())
            named = [name for failure in failing.values() for name in self._suspects(failure)]
            guesses = tuple(dict.fromkeys([*named, *self._likely]))
            return Result("fails" if failing else "passes", "\n".join(seen), guesses, moved)

        names = find_culprits(good, attempt)
        if names is None:
            self._failing({**start, **good}, tests, RUNS_AT_A_BOUNDARY)  # it may be a flake
        return names

    def _locate(
        self, name: str, good: str, others: Pins, cause: Cause, passed: tuple[str, ...] = ()
    ) -> Culprit:
        """The release of a package that brings a cause, with `others` held back all the while.

        Holding it back may help only since that takes another with it, which then gets the blame.
        `passed` are those that have handed the blame on.
        """
        tests, bad = self._watched[cause], self._versions(others).get(name, ABSENT)
        culprit = self._boundary(name, good, bad, others, cause)
        before = {**others, name: culprit.last_good or good}
        after = others if culprit.first_bad in (None, bad) else {**others, name: culprit.first_bad}
        for pins in (before, after):
            self._confirm(pins, tests)
        old, new = self._versions(before), self._versions(after)
        names = (n for n in self._mixer.differing if n not in (name, *passed))
        moved = {n: old.get(n, ABSENT) for n in names if old.get(n) != new.get(n)}
        if moved and name in new:
            kept = {**after, name: new[name], PYTHON: new[PYTHON]}
            with contextlib.suppress(Stopped):
                apart = self._failing(kept | moved, tests)
                if apart == {} and (found := self._needed(moved, kept, tests)):
                    rest = kept | {other: moved[other] for other in found[1:]}
                    return self._locate(found[0], moved[found[0]], rest, cause, (*passed, name))
                if apart is None:
                    return self._likeliest(culprit, old, new, [name, *moved], cause)
                # The old Python brought old releases. They mend this, and then fail on the new.
                if apart and name == PYTHON and not _has_any(apart, cause, symptom):
                    return self._likeliest(culprit, old, new, [*moved], cause)
        gone = missed_packages(cause[0], old.keys() - new.keys() - {name}, self._mixer)
        return culprit._replace(stopped_requiring=tuple(gone))

    def _boundary(self, name: str, good: str, bad: str, others: Pins, cause: Cause) -> Culprit:
        if name in self._undated or not (good and bad):
            return Culprit(name)
        tests, releases = self._watched[cause], self._mixer.releases(name)
        seen = (self._failing(others, tests) or {}).values()
        spelled = {Version(good): good, Version(bad): bad}
        odd: set[Version] = set()

        def is_free(version: Version) -> bool | None:
            """Whether a release is free of this cause. It is `odd` if it fails in another way."""
            try:
                failing = self._failing({**others, name: str(version)}, tests)
            except Stopped as error:
                self.found.stopped = str(error)
                return None
            if failing and not any(_resembles(failure, seen) for failure in failing.values()):
                odd.add(version)
            return None if failing is None else version in odd or not failing

        def passes(version: Version) -> bool | None:
            return is_free(version) and version not in odd

        start, line = Version(good), releases or []
        found = find_boundary(line, start, Version(bad), is_free, by_series=True)
        last, first = found.good, found.bad
        if last in odd:  # another fault may hide the cause there, and that release is no pin
            found = find_boundary(line, start, last, passes, by_series=True)
            last, first = found.good, first if found.bad in odd else found.bad
        ends = (spelled.get(version, str(version)) for version in (last, first))
        return self._between(name, *ends)

    def _likeliest(
        self, culprit: Culprit, old: Pins, new: Pins, names: list[str], cause: Cause
    ) -> Culprit:
        """Of packages that move only together, the one that the failure points to."""
        name, *rest = self._ranked(names, cause)
        if name != culprit.name:
            culprit = self._between(name, old.get(name, ABSENT), new.get(name, ABSENT))
        return culprit._replace(together=tuple(rest))

    def _ranked(self, names: list[str], cause: Cause) -> list[str]:
        order = [*self._suspects(cause[0]), *names]
        return sorted(names, key=order.index)

    def _between(self, name: str, good: str, bad: str) -> Culprit:
        """A culprit of which no release between these two was seen to pass, or to fail so."""
        if name in self._undated or not (good and bad):
            return Culprit(name)
        releases, (low, high) = self._mixer.releases(name), sorted(map(Version, (good, bad)))
        skipped = tuple(str(version) for version in releases or () if low < version < high)
        return Culprit(name, good, bad, skipped, releases is not None)

    def _blame(self, cause: Cause, culprit: Culprit) -> Blame:
        if culprit.name == PYTHON:
            culprit = culprit._replace(inside=package_failing_by_itself(cause[0], self._mixer))
        if not self.found.held or self._is_seen(cause):
            return Blame(cause, culprit)
        behind = tuple(name for name in self.found.held if name != culprit.name)
        is_side_effect = cause[0].test in self._target.passed or any(
            name in behind for name in packages_passed(cause[0], self._mixer)
        )
        return Blame(cause, culprit, behind or (culprit.name,), is_side_effect)

    def _further_back(self, culprit: Culprit, held: str | None) -> str:
        """The version that mends this cause, and those that `held` mends."""
        good = self._mixer.good.get(culprit.name, ABSENT)
        if culprit.last_good is None or culprit.first_bad is None:
            return good
        is_upgrade = Version(culprit.last_good) < Version(culprit.first_bad)
        choices = [culprit.last_good, held or culprit.last_good]
        return (min if is_upgrade else max)(choices, key=Version)

    def _confirm(self, held: Pins, tests: list[str]) -> None:
        """The whole command has run twice on each side already, and that is no new evidence."""
        ends = self._mixer.good, self._mixer.bad
        is_known = not self._selection and self._versions(held) in ends
        self._failing(held, tests, 1 if self._is_quick else RUNS_AT_A_BOUNDARY + is_known)

    def _versions(self, held: Pins) -> dict[str, str]:
        """Those of a trial that has been made."""
        trial = self.trials.run(held, self._selection, is_free=True)
        return trial.versions if trial else {}

    def _failing(self, held: Pins, tests: list[str], times: int = 1) -> dict[str, Failure] | None:
        """Those of the tests that fail with these pins; None if that cannot be seen."""
        trial = self.trials.run(held, self._selection, times, is_free=times > 1)
        return self._judge(trial, tests) if trial else None

    def _judge(self, trial: Trial, tests: list[str]) -> dict[str, Failure] | None:
        results = [failures_among(tests, self._baseline, run) for run in trial.runs]
        known = [result for result in results if result is not None]
        if flaky := {test for test in tests if len({test in result for result in known}) > 1}:
            self.found.flaky |= flaky
            raise _Flaky
        return known[0] if known else None


def _has_any(failing: dict[str, Failure], cause: Cause, key: Callable[[Failure], object]) -> bool:
    return not set(map(key, failing.values())).isdisjoint(map(key, cause))


def _resembles(failure: Failure, others: Iterable[Failure]) -> bool:
    """An error often changes its type or its words over the releases that have it."""
    return any(symptom(failure)[:2] == symptom(other)[:2] for other in others)
