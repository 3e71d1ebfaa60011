"""What one trial shows of its candidates: which of them ran, and which are refuted."""

import math
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from reconcile.behaviour.differences import Difference
from reconcile.behaviour.edited import OldSide, Span
from reconcile.behaviour.recording import Site, is_module

from ...execution.results import Failure
from ...support.words import code, shorten
from ..candidates.models import Candidate
from ..candidates.words import mentions
from .trials import Tests, Trial

LONGEST_ERROR = 160


class Refusal(NamedTuple):
    """Why a candidate is not written."""

    reason: str
    beside: frozenset[Candidate] = frozenset()
    """The others that may be the real cause. Without one of them, it is tried again."""


class Trouble(NamedTuple):
    """The first thing in a scope that is not as it was, and that no known break explains."""

    position: float
    reason: str
    is_elsewhere: bool = False
    """A package does something else on another line, and not with what an edited line made."""


class Reading:
    """A trial, beside the old side and the run that had no candidate."""

    def __init__(
        self,
        trial: Trial,
        start: Trial,
        old: OldSide,
        edited: Collection[Span],
        tests: Collection[str],
        chosen: Tests,
    ) -> None:
        """`tests` are those that pass on the old side, of which the `chosen` ones ran."""
        self.trial, self.old, self.edited, self.chosen = trial, old, edited, chosen
        self.view = trial.view(edited)
        self.tests = set(tests if chosen is None else chosen)
        self._start, start_view = start, start.view(edited)
        self._earlier = cache(lambda s: {each.identity for each in old.differences(start_view, s)})
        """What differs in a scope without any candidate."""
        modules = (s for s in old.view.recording.scopes if is_module(s) and chosen is None)
        omitted = {*trial.recording.omitted, *old.view.recording.omitted}
        self.scopes = sorted({*self.tests, *modules} - omitted)

    @cached_property
    def failures(self) -> dict[str, Failure]:
        """By the test that each keeps from passing."""
        found = {test: self.trial.failure_of(test) for test in sorted(self.tests)}
        return {test: failure for test, failure in found.items() if failure}

    @cached_property
    def differences(self) -> dict[str, list[Difference]]:
        """By scope."""
        found = {scope: self.old.differences(self.view, scope) for scope in self.scopes}
        return {scope: some for scope, some in found.items() if some}

    def has_run(self, span: Span) -> bool:
        """Whether a package was used on those lines."""
        return any(self.view.within([span], scope) for scope in self.scopes)

    def refuted(self, lines: Mapping[Candidate, Sequence[Span]]) -> dict[Candidate, Refusal]:
        """Those that fail on their own `lines`, or give another outcome there."""
        found: dict[Candidate, Refusal] = {}
        places = {self.trial.place_of(failure): failure for failure in self.failures.values()}
        for place, failure in places.items():
            if there := [c for c in lines if any(span.holds(*place) for span in lines[c])]:
                named = [c for c in there if mentions(failure.message, _new_name(c))]
                blamed = (named or sorted(there, key=lambda c: c.controls.is_omitted))[-1]
                beside = frozenset(() if len(named) == 1 else there) - {blamed}
                found.setdefault(blamed, Refusal(f"it fails: {_summary(failure)}", beside))
                # No added argument has helped, if the line fails just as it did.
                if any(failure.message == other.message for other in self._start.failures):
                    added = {c for c in there if c.controls.is_omitted}
                    found |= dict.fromkeys(added, found[blamed]._replace(beside=beside - added))
        done: list[Span] = [span for candidate in found for span in lines[candidate]]
        # Of several on one line, an added argument is the first suspect, and then the last edit.
        for candidate in sorted(lines, key=lambda c: c.controls.is_omitted)[::-1]:
            scopes = () if _overlap(lines[candidate], done) else self.scopes
            unlike = (s for s in scopes if self._is_unlike(candidate, lines[candidate], s))
            if (scope := next(unlike, None)) is not None:
                beside = frozenset(self._before(candidate, scope, lines))
                found[candidate] = Refusal("it gives something else than the old code did", beside)
                done += lines[candidate]
        return found

    def _is_unlike(self, candidate: Candidate, spans: Sequence[Span], scope: str) -> bool:
        is_whole = scope not in self.failures if scope in self.tests else not self.failures
        has_run = bool(self.view.within(spans, scope))
        return has_run and bool(
            self.old.unmatched(self.view, scope, spans, candidate.name, is_whole)
        )

    def _before(
        self, candidate: Candidate, scope: str, lines: Mapping[Candidate, Sequence[Span]]
    ) -> Iterator[Candidate]:
        """The others that may have fed it: on its line, earlier in the scope, or in a module."""
        at = self._position(lines[candidate], scope)
        for other in (other for other in lines if other is not candidate):
            is_earlier = self._position(lines[other], scope) <= at
            if is_earlier or _overlap(lines[other], lines[candidate]) or self._is_everywhere(other):
                yield other

    def blamed(
        self,
        lines: Mapping[Candidate, Sequence[Span]],
        troubles: Mapping[str, Trouble],
        neutral: Collection[Candidate],
    ) -> dict[Candidate, Refusal]:
        """For each trouble, the candidate that ran last before it.

        One that is `neutral` changes nothing on the old side, so it answers only for its own line.
        """
        found: dict[Candidate, Refusal] = {}
        for scope, trouble in troubles.items():
            suspects = (c for c in lines if not (trouble.is_elsewhere and c in neutral))
            ran = [c for c in suspects if self.view.within(lines[c], scope)]
            at = {c: self._position(lines[c], scope) for c in ran}
            if earlier := [c for c in ran if at[c] <= trouble.position]:
                last = max(reversed(earlier), key=at.__getitem__)
                beside = frozenset(self._before(last, scope, lines))
                if beside.isdisjoint(found):
                    found.setdefault(last, Refusal(trouble.reason, beside))
        return found

    def troubles(
        self, lines: Mapping[Candidate, Sequence[Span]], broken: Collection[Span]
    ) -> dict[str, Trouble]:
        """By scope. `broken` are the lines on which reading found a break that is left."""
        spans = [span for some in lines.values() for span in some]
        # What differs before any candidate has run is no candidate's doing, there or elsewhere.
        unrelated = {
            each.identity
            for scope, some in self.differences.items()
            if not any(map(self._is_everywhere, lines))
            for each in some
            if each.position < self._position(spans, scope)
        }
        known = {(self._start.place_of(f), f.exception) for f in self._start.failures}
        found = {}
        for scope in self.differences.keys() | self.failures.keys():
            differences, failure = self.differences.get(scope, []), self.failures.get(scope)
            if differences:
                excused = self._earlier(scope) | unrelated
                differences = [d for d in differences if d.identity not in excused]
            ended = failure or (
                None if scope in self.tests else next(iter(self.failures.values()), None)
            )
            place = self.trial.place_of(ended) if ended else ("", 0)
            is_read = any(span.holds(*place) for span in broken)
            if ended and (is_read or (place, ended.exception) in known):
                differences, failure = [d for d in differences if not _is_cut_short(d)], None
            reason = f"{_test(scope)} then fails: {_summary(failure)}" if failure else ""
            if first := next(iter(differences), None):
                reason = reason or f"{place_of(first.site)} then does something else than it did"
                found[scope] = Trouble(first.position, reason, _is_elsewhere(first, spans))
            if failure:
                found.setdefault(scope, Trouble(math.inf, reason))
        return dict(sorted(found.items()))

    def stray(self, lines: Mapping[Candidate, Sequence[Span]]) -> set[Hashable]:
        """For each scope, its first new difference, if a package gives that away from the edits."""
        spans, found = [span for some in lines.values() for span in some], set[Hashable]()
        for scope, some in self.differences.items():
            first = next((each for each in some if each.identity not in self._earlier(scope)), None)
            if first and _is_elsewhere(first, spans) and first.new.kind != "raise":
                found.add((scope, first.identity))
        return found

    def is_as_before(self, trial: Trial) -> bool:
        """Whether a run of edited code on the old side gives that side's own recording."""
        view = trial.view(self.edited)
        is_passed = self.tests <= trial.recording.passed
        return is_passed and not any(self.old.differences(view, scope) for scope in self.scopes)

    def _position(self, spans: Collection[Span], scope: str) -> float:
        """Where the old side first came to those lines."""
        return next((at for at, _ in self.old.view.within(spans, scope)), math.inf)

    def _is_everywhere(self, candidate: Candidate) -> bool:
        return reach_of(candidate, self.tests) is None


def reach_of(candidate: Candidate, tests: Collection[str]) -> Tests:
    """The tests that run a candidate's lines. What runs on import, or unseen, may bear on any."""
    scopes = [candidate.use.file.scopes_of(span) for span in candidate.spans]
    reached = set[str]().union(*scopes)
    is_seen = reached and (all(scopes) or len(candidate.must_run) == len(scopes))
    is_imported = any(is_module(scope) or not scope for scope in reached)
    return reached.intersection(tests) if is_seen and not is_imported else None


def place_of(site: Site) -> str:
    """A site's file and line."""
    return f"{site.file}:{site.line}"


def _new_name(candidate: Candidate) -> str:
    return candidate.replacement.partition("=")[0].rpartition(".")[2]


def _overlap(some: Collection[Span], others: Collection[Span]) -> bool:
    return any(a.holds(b.file, b.first) or b.holds(a.file, a.first) for a in some for b in others)


def _is_elsewhere(difference: Difference, spans: Collection[Span]) -> bool:
    sites = filter(None, (difference.site, difference.old.origin, difference.new.origin))
    is_edited = any(span.holds(*site[:2]) for site in sites for span in spans)
    return difference.kind in ("result", "inputs") and not is_edited


def _is_cut_short(difference: Difference) -> bool:
    return difference.kind == "calls" or difference.new.kind in ("raise", "throw")


def _summary(failure: Failure) -> str:
    return shorten(failure.summary, LONGEST_ERROR).rstrip(".")


def _test(scope: str) -> str:
    return code(scope) if scope else "the command"
