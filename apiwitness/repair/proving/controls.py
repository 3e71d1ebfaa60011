"""Show that a recording could have differed, by spoiling the edit and running again."""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from reconcile.behaviour.differences import unfed
from reconcile.behaviour.edited import Change, Span, View, echoes
from reconcile.behaviour.recording import is_module

from ...support.words import code, count
from ..candidates.models import Candidate
from .drafting import Drafting, traced_control, with_edits
from .reading import Reading, Trouble, place_of, reach_of
from .trials import Tests, Trial, Trials

ALTERATIONS = (0, 1, 2)
NUMBERS = re.compile(r"\[[-\d.e]+, [-\d.e]+\]")
UNNOTICED = "your tests would not notice if it were wrong"
Step = int | str
"""The number of an alteration, `idle` or `omitted`."""
CONTROL_WORDS = {"idle": "if it does nothing", "omitted": "without it"}


@dataclass(eq=False)
class Group:
    """One change, on each line that has it, and what its controls have shown."""

    candidates: list[Candidate]
    tests: Tests
    steps: list[Step] = field(default_factory=list)
    shown: dict[str, Step] = field(default_factory=dict)
    """The scopes that a control changed, each with that control."""
    refusal: str = ""
    is_ignored: bool = False
    """The call took altered arguments, and nothing came of it."""
    is_alone: bool = False
    """Its next control shares its run with no other."""
    is_excused: bool = False
    """Something else differs in those scopes, but the edit changes nothing on the old side."""

    def __post_init__(self) -> None:
        controls = [candidate.controls for candidate in self.candidates]
        self.steps = [
            *(ALTERATIONS if any(each.altered for each in controls) else ()),
            *(["idle"] if any(each.idle for each in controls) else ()),
            *(["omitted"] if controls[0].is_omitted else ()),
        ]

    @property
    def spans(self) -> list[Span]:
        """The uses."""
        return [span for candidate in self.candidates for span in candidate.spans]

    @property
    def proof(self) -> str:
        """What was seen, as a sentence."""
        tests = [scope for scope in self.shown if scope and not is_module(scope)]
        more = f" and {count(len(tests) - 1, 'more test')}" if tests[1:] else ""
        where = code(tests[0]) + more if tests else "your command"
        step = next(iter(self.shown.values()))
        control = CONTROL_WORDS.get(str(step), "with an argument altered")
        if self.is_excused:
            return (
                f"It changes nothing on the old side. On the new one, the recording of {where} "
                f"changes {control}, and with it is that of the old side in those places."
            )
        return f"The recording of {where} is that of the old side, and changes {control}."

    @property
    def objection(self) -> str:
        """Why it is not proved, once its controls have run; empty if it is."""
        return self.refusal or ("" if self.shown else UNNOTICED)

    def is_on_both_sides(self, step: Step) -> bool:
        """Whether the old code can be given that control too."""
        return isinstance(step, int) and any(c.controls.for_old_side for c in self.candidates)

    def is_in(self, changed: Mapping[str, list[Change]]) -> bool:
        """Whether any of the changes is on its own lines."""
        sites = (change.site for some in changed.values() for change in some)
        return any(span.holds(*site[:2]) for site in sites for span in self.spans)

    def is_apart_from(self, other: "Group") -> bool:
        """Whether one run can hold a control for each."""
        if self.is_alone or other.is_alone:
            return False
        return not (self.tests is None or other.tests is None or {*self.tests} & {*other.tests})


class Controls:
    """The controls of one trial, in which no candidate was refuted."""

    def __init__(
        self,
        trials: Trials,
        drafting: Drafting,
        reading: Reading,
        troubles: Mapping[str, Trouble],
        neutral: Collection[Candidate],
    ) -> None:
        """The `neutral` candidates change nothing on the old side."""
        self._neutral = neutral
        self._trials = trials
        self._drafting = drafting
        self._reading = reading
        self._troubles = troubles

    def groups(self, candidates: Sequence[Candidate]) -> list[Group]:
        """The candidates, by change."""
        by_change: dict[object, list[Candidate]] = {}
        for candidate in candidates:
            by_change.setdefault(candidate.group, []).append(candidate)
        return [Group(some, tests_of(some, self._reading.tests)) for some in by_change.values()]

    def run(self, groups: Sequence[Group], together: bool) -> None:
        """Settle each group; `together`, as many in one run as share no test. Raises `Stopped`."""
        self._drop_needless([group for group in groups if group.steps == ["omitted"]])
        while waiting := [group for group in groups if group.steps]:
            batch: list[Group] = []
            for group in waiting if together else waiting[:1]:
                batch += [group] * all(map(group.is_apart_from, batch))
            self._run(batch)

    def _drop_needless(self, groups: list[Group]) -> None:
        """Most changed defaults make no difference, which one run can show of them all."""
        if groups[1:]:
            every = [candidate for group in groups for candidate in group.candidates]
            whole = Group(every, tests_of(every, self._reading.tests))
            self._run([whole])
            for group in groups if not whole.shown else ():
                group.steps = []

    def _run(self, batch: list[Group]) -> None:
        steps = {group: group.steps[0] for group in batch}
        control = self._control(steps)
        changes = {g: dict(self._changes(g, steps[g], control)) if control else {} for g in batch}
        showing = [group for group in batch if changes[group]]
        for group in showing if showing[1:] else ():
            # What another's control did to its own test may have carried over to this one.
            if not group.is_in(changes[group]):
                group.is_alone = True
                del steps[group]
        twice = {g: step for g, step in steps.items() if changes[g] and g.is_on_both_sides(step)}
        old = self._control(twice, on_old_side=True)
        for group, step in steps.items():
            del group.steps[0]  # only now, since the budget may have stopped either run
            if control and changes[group] and (old or group not in twice):
                counterpart = old if group in twice else None
                group.refusal = self._objection(group, changes[group], control, counterpart)
                group.shown = dict.fromkeys(changes[group], step) | group.shown
            # A trouble that nothing explains may be this group's, if any control bears on it.
            is_open = group.tests is None and self._troubles and isinstance(step, int)
            is_doubtful = group.candidates[0].controls.needs_altered and group.is_ignored
            is_needless = group.steps[:1] == ["idle"] and (is_doubtful or group.shown)
            if group.refusal or (group.shown and not is_open) or is_needless:
                group.steps = []

    def _control(self, steps: Mapping[Group, Step], on_old_side: bool = False) -> Trial | None:
        edits, without = [], []
        for group, step in steps.items():
            how = step if isinstance(step, int) else None
            if step == "omitted":
                without += group.candidates
            elif traced := traced_control(group.candidates, how, on_old_side):
                edits += traced
                files = {file for file, _ in traced}
                whole = (c for c in group.candidates if c.controls.is_whole_file)
                without += (candidate for candidate in whole if candidate.use.file in files)
        if not (edits or without):
            return None
        drafts = with_edits({}, edits) if on_old_side else self._drafting.drafts(edits, without)
        every = [candidate for group in steps for candidate in group.candidates]
        label = f"a control for {every[0].replacement}"
        # With other tests than the trial had, a change might not be the control's doing.
        trial = self._trials.run(drafts, self._reading.chosen, label, on_old_side)
        is_garbled = trial and any(f.exception.endswith("SyntaxError") for f in trial.failures)
        return None if is_garbled else trial

    def _changes(
        self, group: Group, step: Step, control: Trial
    ) -> Iterator[tuple[str, list[Change]]]:
        """The scopes that a control changes. One with no change of its own only ends otherwise."""
        reading, first = self._reading, group.candidates[0]
        view, scopes = control.view(reading.edited), self._scopes(group)
        refused = [s for s in scopes if isinstance(step, int) and self._is_refused(group, view, s)]
        if any(scope not in reading.tests for scope in refused):
            return  # a module did not import
        compare = reading.old.lost_by if step == "idle" else reading.old.changed_by
        for scope in (scope for scope in scopes if scope not in refused):
            group.is_ignored |= isinstance(step, int) and bool(view.within(group.spans, scope))
            changes = compare(view, reading.view, scope)
            passes = [scope in trial.recording.passed for trial in (reading.trial, control)]
            if first.unit_doubt:
                same = echoes(reading.view, view, scope, group.spans)
                changes, passes = (
                    [c for c in changes if NUMBERS.fullmatch(c.leaf) and c.leaf not in same],
                    [],
                )
            if changes or passes == [True, False] or (passes == [False, True] and step != "idle"):
                yield scope, changes

    def _is_refused(self, group: Group, view: View, scope: str) -> bool:
        """A call that only turns an altered value away shows nothing of what it does with one.

        The word of a keyword is the exception, as it is one of a few.
        """
        before, after = (one.within(group.spans, scope) for one in (self._reading.view, view))
        raised = [
            next((at for at, (_, event) in enumerate(some) if event.kind == "raise"), math.inf)
            for some in (before, after)
        ]
        keyword = group.candidates[0].use.finding.parameter and group.candidates[0].replacement
        values = (value for _, event in before for name, value in event.inputs if name == keyword)
        return raised[1] < raised[0] and not any(isinstance(v, str) for v in values)

    def _objection(
        self, group: Group, changed: Mapping[str, list[Change]], control: Trial, old: Trial | None
    ) -> str:
        """What the control bears on must be as it was, and the old code must answer it alike."""
        reading = self._reading
        for scope, changes in changed.items():
            sites = {change.site for change in changes}
            left = reading.differences.get(scope, [])
            if trouble := self._troubles.get(scope):
                if not (trouble.is_elsewhere and all(c in self._neutral for c in group.candidates)):
                    return trouble.reason
                # Only a package's answer to the same inputs can then be the edit's to mend.
                left = [each for each in unfed(left) if each.kind == "result"]
                group.is_excused = True
            if scope in reading.failures and scope in control.recording.passed:
                return f"{code(scope or reading.trial.run.command)} still fails"
            for each in left:
                if each.site in sites and each.new.kind not in ("raise", "throw"):
                    return f"{place_of(each.site)} still does something else than it did"
            if old:
                views = old.view(reading.edited), control.view(reading.edited)
                ends = {scope in trial.recording.passed for trial in (old, control)}
                is_split = len(ends) > 1 and scope not in reading.failures
                if is_split or reading.old.disagree(*views, scope, sites):
                    return "with another value, it does something else than the old code does"
        return ""

    def _scopes(self, group: Group) -> list[str]:
        return [s for s in self._reading.scopes if group.tests is None or s in group.tests]


def tests_of(candidates: Sequence[Candidate], tests: Collection[str]) -> Tests:
    """Those that any of the candidates bears on."""
    reaches = [reach_of(candidate, tests) for candidate in candidates]
    return None if None in reaches else set[str]().union(*filter(None, reaches))
