"""Try a candidate for each break at once, and go on to the next of any that is refuted."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from reconcile.behaviour.edited import Span
from reconcile.behaviour.recording import is_module

from ...execution.trials import Stopped
from ...support.words import code, count
from ..candidates.models import MOST_FOR_A_USE, Candidate
from ..edits.proposing import Fix
from ..past import Sought
from .breaks import Breaks
from .controls import UNNOTICED, Controls, Group, tests_of
from .drafting import Drafting
from .reading import Reading, Refusal, Trouble
from .trials import Tests, Trial, Trials

NOT_RUN = "no test that passes on the old side is seen to run it"
NOT_REACHED = "your tests fail before they reach it"
PAST_LIMIT = "the search stopped at its limit"
MOST_AFTER_LIMIT = 4


class Proved(NamedTuple):
    """An edit that running has proved."""

    candidate: Candidate
    fix: Fix
    proof: str


class Prover:
    """One search for the edits that can be proved."""

    def __init__(self, trials: Trials, finder: Breaks, start: Trial, times: int = 2) -> None:
        """`start` is the run on the new side that has only the certain edits."""
        self.refused: dict[Candidate, Refusal] = {}
        self.stopped = ""
        """Why the search ended early."""
        self._trials, self._finder, self._start, self._times = trials, finder, start, times
        olds = trials.old(times)
        passed = frozenset.intersection(*(each.recording.passed for each in olds))
        self._tests = passed - {""} if olds[0].run.programs else passed
        self._uses: dict[Hashable, list[Candidate]] = {}
        self._groups: dict[Candidate, tuple[Group, frozenset[Candidate]]] = {}
        """Those whose control has failed as it should, each with the others that it needed."""
        self._revived: set[Candidate] = set()
        self._seen_neutral: set[Candidate] = set()
        self._stray: set[Hashable] = set()
        """The differences away from the edits that a run of all the tests has too."""
        self._shares_state = False
        """One test may bear on the next. Then all run each time, with one control at a time."""
        self._stops: dict[str, tuple[str, int]] = {}
        """Where each test failed when it last ran."""
        self._add(self._read(start, list(finder.edited()), None), [])

    @property
    def has_work(self) -> bool:
        """Whether there is any candidate to run."""
        return bool(self._active())

    def prove(self) -> list[Proved]:
        """The edits that hold together, in a last trial that has no others."""
        spare = MOST_AFTER_LIMIT
        while (active := self._active()) and spare:
            spare -= bool(self.stopped)
            try:
                if proved := self._try(active):
                    return proved
            except Stopped as error:
                self.stopped = str(error)
            if self.stopped:
                every = (candidate for some in self._uses.values() for candidate in some)
                for candidate in (c for c in every if c not in self._groups):
                    reason = self.refused[candidate].reason if candidate in self.refused else ""
                    self.refused[candidate] = Refusal(reason or PAST_LIMIT)
        return []

    def _active(self) -> list[Candidate]:
        """For each use, the first candidate that is not refused beside the others."""
        chosen = {key: self._first(some, None) for key, some in self._uses.items()}
        for key, some in self._uses.items():
            chosen[key] = self._first(some, set(filter(None, chosen.values())))
        active = list(filter(None, chosen.values()))
        return [c for c in active if c.use.after is None or c.use.after in active]

    def _first(self, some: list[Candidate], beside: set[Candidate] | None) -> Candidate | None:
        for candidate in some:
            refusal = self.refused.get(candidate)
            is_excused = refusal and beside is not None and not refusal.beside <= beside
            # It gets one more chance, since what may have been at fault is gone.
            if is_excused and candidate not in self._revived:
                self._revived.add(candidate)
                del self.refused[candidate]
            if candidate not in self.refused:
                return candidate
        return None

    def _try(self, active: list[Candidate]) -> list[Proved]:
        """Nothing, if the trial changed which candidates are in play."""
        drafting = Drafting(active, self._finder.certain, self._finder.sources)
        if drafting.declined:
            return self._refuse({c: Refusal(why) for c, why in drafting.declined.items()})
        lines = {candidate: drafting.lines_of(candidate) for candidate in active}
        chosen = self._tests_for(lines)
        label = active[0].replacement if len(active) == 1 else count(len(active), "edit")
        trial = self._trials.run(drafting.drafts(), chosen, label, is_free=bool(self.stopped))
        if trial is None:
            return self._refuse(self._without_result(active, drafting))
        edited = [*self._finder.edited(), *(span for some in lines.values() for span in some)]
        reading = self._read(trial, edited, chosen)
        if self._misses_others(reading, drafting, lines):
            self._shares_state = True
            return []
        if not self.stopped and self._add(reading, active) and self._active() != active:
            return []
        if refuted := reading.refuted(lines):
            return self._refuse(refuted)
        troubles = reading.troubles(lines, list(self._finder.broken(active)))
        neutral = self._neutral(drafting, reading, troubles)
        if blamed := reading.blamed(lines, troubles, neutral):
            return self._refuse(blamed)
        if unrun := [c for c in active if not all(map(reading.has_run, c.must_run))]:
            return self._refuse(self._whole_uses(unrun, NOT_REACHED))
        controls = Controls(self._trials, drafting, reading, troubles, neutral)
        if refusals := self._control(controls, active):
            return self._refuse(refusals)
        return [Proved(c, drafting.fixes[c], self._groups[c][0].proof) for c in active]

    def _misses_others(
        self, reading: Reading, drafting: Drafting, lines: Mapping[Candidate, Sequence[Span]]
    ) -> bool:
        """Whether the chosen tests go otherwise for want of the rest, as with a shared seed."""
        if reading.tests >= self._tests or not (stray := reading.stray(lines) - self._stray):
            return False
        whole = self._trials.run(drafting.drafts(), None, "all tests", is_free=bool(self.stopped))
        if whole is None:
            return False
        again = Reading(whole, self._start, reading.old, reading.edited, self._tests, None)
        self._stray |= again.stray(lines)
        return not stray <= self._stray

    def _neutral(
        self, drafting: Drafting, reading: Reading, troubles: Mapping[str, Trouble]
    ) -> frozenset[Candidate]:
        """Those that are seen to change nothing on the old side, if that would clear any.

        What still differs on the new side is then the upgrade's doing, and is reported as such.
        """
        some = frozenset(c for c, fix in drafting.fixes.items() if fix.works_before)
        if not (some and any(trouble.is_elsewhere for trouble in troubles.values())):
            return frozenset()
        if not some <= self._seen_neutral:
            drafts = drafting.for_old_side(c for c in drafting.fixes if c in some)
            label, is_free = "the edits on the old side", bool(self.stopped)
            trial = self._trials.run(drafts, reading.chosen, label, True, is_free)
            self._seen_neutral |= some if trial and reading.is_as_before(trial) else set()
        return some & self._seen_neutral

    def _tests_for(self, lines: Mapping[Candidate, Sequence[Span]]) -> Tests:
        """Those that reach the candidates, and those that will now get further than they did."""
        if self._shares_state or (reaching := tests_of(list(lines), self._tests)) is None:
            return None
        spans = [span for some in lines.values() for span in some]
        stopped = (t for t, at in self._stops.items() if any(span.holds(*at) for span in spans))
        return {*reaching, *stopped}

    def _control(self, controls: Controls, active: list[Candidate]) -> dict[Candidate, Refusal]:
        self._groups = {c: seen for c, seen in self._groups.items() if seen[1] <= set(active)}
        groups = controls.groups([c for c in active if c not in self._groups])
        refusals: dict[Candidate, Refusal] = {}
        has_ended = False
        try:
            controls.run(groups, together=not self._shares_state)
            has_ended = True
        finally:
            for group in (g for g in groups if not g.steps and (g.shown or has_ended)):
                near = frozenset(self._near(group, active))
                if group.objection:
                    others = near - {*group.candidates} if group.refusal else frozenset()
                    refusal = Refusal(group.objection, others)
                    refusals |= dict.fromkeys(group.candidates, refusal)
                else:
                    # An added argument that makes no difference is missed by no test.
                    spare = {c for c in near if c.controls.is_omitted} - {*group.candidates}
                    self._groups |= dict.fromkeys(group.candidates, (group, near - spare))
            self.refused |= refusals
        # Tests that do not notice the likeliest edit could prove a less likely one only by chance.
        unnoticed = (c for c, why in refusals.items() if why.reason == UNNOTICED)
        return self._whole_uses([c for c in unnoticed if not _may_be_swallowed(c)]) | refusals

    def _near(self, group: Group, active: list[Candidate]) -> Iterator[Candidate]:
        """Those that bear on the tests in which a group's control showed."""
        for other in active:
            tests = tests_of([other], self._tests)
            if tests is None or not group.shown.keys().isdisjoint(tests):
                yield other

    def _without_result(
        self, active: list[Candidate], drafting: Drafting
    ) -> dict[Candidate, Refusal]:
        """Find those with which the command hangs or dies."""
        refusal, found = Refusal("the command then gives no result"), []
        for candidate in active if active[1:] else ():
            drafts = drafting.drafts(without=[c for c in active if c is not candidate])
            tests = tests_of([candidate], self._tests)
            found += [candidate] * (self._trials.run(drafts, tests, candidate.replacement) is None)
        return dict.fromkeys(found or active[-1:], refusal)

    def _whole_uses(
        self, candidates: Sequence[Candidate], reason: str = UNNOTICED
    ) -> dict[Candidate, Refusal]:
        uses = (some for some in self._uses.values() if any(c in some for c in candidates))
        return {c: Refusal(reason) for some in uses for c in some if c not in self.refused}

    def _refuse(self, refusals: Mapping[Candidate, Refusal]) -> list[Proved]:
        self.refused |= refusals
        return []

    def _read(self, trial: Trial, edited: list[Span], chosen: Tests) -> Reading:
        old = self._trials.old_side(edited, self._times)
        reading = Reading(trial, self._start, old, edited, self._tests, chosen)
        self._stops = {test: at for test, at in self._stops.items() if test not in reading.tests}
        self._stops |= {test: trial.place_of(failure) for test, failure in reading.failures.items()}
        return reading

    def _add(self, reading: Reading, active: Sequence[Candidate]) -> bool:
        """Take in the candidates that a run suggests, and return whether any is new."""
        before = sum(map(len, self._uses.values()))
        for key, found in self._finder.find(reading, active):
            known = self._uses.setdefault(key, [])
            most = MOST_FOR_A_USE + bool(known)
            for candidate in found:
                if len(known) < most and all(c.replacement != candidate.replacement for c in known):
                    known.append(candidate)
                    if not all(self._is_run(candidate, span) for span in candidate.must_run):
                        self.refused[candidate] = Refusal(NOT_RUN)
                    if candidate.unit_doubt == "strong":
                        self.refused[candidate] = Refusal("the names suggest different units")
        return sum(map(len, self._uses.values())) > before

    def _is_run(self, candidate: Candidate, span: Span) -> bool:
        scopes = candidate.use.file.scopes_of(span)
        return any(s in self._tests or not s or is_module(s) for s in scopes)

    def tried(self, proved: Sequence[Proved]) -> Iterator[tuple[Candidate, str]]:
        """For each use that is left, its first candidate and a sentence on why none is written."""
        written = {each.candidate for each in proved}
        for some in self._uses.values():
            refused = [c for c in some if c in self.refused]
            if refused and written.isdisjoint(some):
                first, reason = refused[0], self.refused[refused[0]].reason
                rest = f" Nor was {' or '.join(code(c.replacement) for c in refused[1:])}."
                said = f"{code(first.replacement)} was not proved, since {reason}."
                is_silent = first.controls.is_omitted and first.use.finding.grounds == "run"
                if not is_silent:
                    yield (
                        first,
                        said + rest * bool(refused[1:] and reason not in (NOT_RUN, NOT_REACHED)),
                    )


def _may_be_swallowed(candidate: Candidate) -> bool:
    """Whether it is a keyword that only `**kwargs` is seen to take, perhaps to drop it."""
    use, repair = candidate.use, candidate.repair
    is_keyword = repair is not None and repair.parameter is not None
    return is_keyword and not Sought(use.finding.path, candidate.replacement).is_in(use.sides.after)
