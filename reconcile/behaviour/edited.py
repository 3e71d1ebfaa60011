"""Compare recordings across an edit: of the old code, of the edited code, and of a control."""

import functools
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .causes import CALLED_ON_PURPOSE, INCIDENTAL, VERSION
from .differences import Difference, differences
from .recording import Event, Recording, Site, Value, parse_events
from .usage import MOCKS
from .values import Masks, are_alike, is_reordered

OPERATIONS = ("result", "raise")
CONTROLS = "_apiwitness_"
EDITED = "edited"
MOST_SAMPLES = 20


class Span(NamedTuple):
    """Some lines of a file, numbered as they were before any edit."""

    file: str
    first: int
    last: int

    def holds(self, file: str, line: int | None) -> bool:
        """Whether a line is one of them."""
        return file == self.file and self.first <= (line or 0) <= self.last


@dataclass
class Operation:
    """All that one call, read or import of a package's was seen to do."""

    event: Event
    """The first."""
    scopes: set[str] = field(default_factory=set)
    samples: list[Event] = field(default_factory=list)

    @property
    def keywords(self) -> set[str]:
        """Those that it was called with."""
        return {name for each in self.samples for name, _ in each.inputs if name[:1] != "*"}


def operations_of(recording: Recording) -> dict[Site, Operation]:
    """By site. What a mock answered is left out."""
    found: dict[Site, Operation] = {}
    for scope, text in recording.scopes.items():
        for event in parse_events("\n".join(dict.fromkeys(text.splitlines()))):
            if event.kind in OPERATIONS and event.module.partition(".")[0] not in MOCKS:
                operation = found.setdefault(event.site, Operation(event))
                operation.scopes.add(scope)
                operation.samples += [event] * (len(operation.samples) < MOST_SAMPLES)
    return found


def name_of(event: Event) -> str:
    """What an operation calls, reads or imports."""
    return event.path.rpartition(".")[2] if event.site.kind == "import" else event.site.name


def is_plain(value: Value) -> bool:
    """Whether the recorder could look into a value."""
    return not isinstance(value, list) or value[0] not in ("object", "more")


Lines = Mapping[str, Callable[[int], int]]
"""For each edited file, a function that gives the line of the original that a line was."""


def line_before(lines: Lines, file: str, line: int) -> int:
    """The line of the original code."""
    return lines[file](line) if file in lines else line


class View:
    """A recording whose lines are those of the original code.

    On an edited line the names and arguments are meant to differ, so only outcomes count there.
    """

    def __init__(
        self,
        recording: Recording,
        edited: Iterable[Span],
        lines: Lines | None = None,
    ) -> None:
        self.recording = recording
        self._lines = lines or {}
        self._firsts: dict[tuple[str, int], int] = {}
        for span in sorted(edited):
            first = self._firsts.get((span.file, span.first), span.first)
            self._firsts |= {(span.file, n): first for n in range(span.first, span.last + 1)}
        self.written = functools.lru_cache(64)(self._written)
        """A scope's events, with their own names and arguments."""

    def _written(self, scope: str) -> list[Event]:
        def traced(site: Site) -> Site:
            return site._replace(line=line_before(self._lines, site.file, site.line))

        events = (e for e in self.recording.events(scope) if not e.site.name.startswith(CONTROLS))
        return [
            event._replace(site=traced(event.site), origin=event.origin and traced(event.origin))
            for event in events
        ]

    def events(self, scope: str) -> list[Event]:
        """The same, as they are compared."""

        def blurred(site: Site) -> Site:
            first = self._firsts.get(site[:2]) if site.kind not in ("function", "lambda") else None
            return Site(site.file, first, site.function, EDITED, "", 0) if first else site

        return [
            event._replace(
                site=(site := blurred(event.site)),
                inputs=event.inputs if site is event.site else [],
                origin=event.origin and blurred(event.origin),
            )
            for event in self.written(scope)
        ]

    def within(self, spans: Collection[Span], scope: str) -> list[tuple[int, Event]]:
        """The operations on those lines, each with its position in the scope."""
        return [
            (at, event)
            for at, event in enumerate(self.written(scope))
            if event.kind in OPERATIONS and any(span.holds(*event.site[:2]) for span in spans)
        ]


class Change(NamedTuple):
    """Something that a control made otherwise."""

    site: Site
    leaf: str = ""


class OldSide:
    """Two recordings of the old code on the old side. What differs between them is noise."""

    def __init__(self, views: Sequence[View], masks: Masks, moves_python: bool) -> None:
        self.view, self._again = views[0], views[-1]
        self._moves_python = moves_python
        self._masks = masks
        self._noisy = functools.cache(self._find_noisy)

    def differences(self, new: View, scope: str) -> list[Difference]:
        """What the edited code does otherwise than both."""
        if scope not in self.view.recording.scopes:
            return []
        events = new.events(scope)
        found = self._across(self.view.events(scope), events)
        if found and scope in self._again.recording.scopes:
            again = differences(self._again.events(scope), events, self._masks)
            repeated = {each.identity for each in again}
            found = [each for each in found if each.identity in repeated]
        return found

    def unmatched(
        self, new: View, scope: str, spans: Collection[Span], name: str, is_whole: bool
    ) -> Event | None:
        """The first old operation of that name whose outcome the edited lines do not give in turn.

        If the scope did not run to its end, only the first one is asked for.
        """

        def named(view: View) -> list[Event]:
            return [event for _, event in view.within(spans, scope) if name_of(event) == name]

        first, again = named(self.view), named(self._again)
        steady = [a for a, b in zip(first, again, strict=False) if self._agree(a, b)]
        given = (event for _, event in new.within(spans, scope))
        for old in steady if is_whole else steady[:1]:
            if not any(self._agree(old, event) for event in given):
                return old
        return None

    def changed_by(self, control: View, trial: View, scope: str) -> list[Change]:
        """What a control does otherwise than the edited code, noise aside."""
        found = _that_matter(differences(trial.events(scope), control.events(scope), self._masks))
        noisy = self._noisy(scope) if found else ()
        kept = (each for each in found if each.site not in noisy)
        return [Change(each.site, each.mismatch.leaf) for each in kept if each.kind != "inputs"]

    def lost_by(self, control: View, trial: View, scope: str) -> list[Change]:
        """The data that the edited code saw, and that a control which does nothing does not."""
        left: defaultdict[Site, list[Event]] = defaultdict(list)
        for event in control.events(scope):
            left[event.site].append(event)
        data = (event for event in trial.events(scope) if _is_data(event))
        lost = {e.site for e in data if not any(self._agree(e, other) for other in left[e.site])}
        return [Change(site) for site in lost - self._noisy(scope)] if lost else []

    def disagree(self, old: View, new: View, scope: str, sites: Collection[Site]) -> bool:
        """Whether the same control gives the two sides different outcomes at those sites."""
        found = self._across(old.events(scope), new.events(scope))
        # How a value that makes no sense is refused is the package's business.
        return any(each.site in sites and not _both_raise(each) for each in found)

    def _across(self, old: list[Event], new: list[Event]) -> list[Difference]:
        """What differs between the old code on the old side and the edited code on the new."""
        found = _that_matter(differences(old, new, self._masks))
        if self._moves_python:  # which orders a set of strings in its own way
            found = [each for each in found if not _is_text_reordered(each)]
        return [each for each in found if not self._is_shortcut(each, old, new)]

    def _is_shortcut(self, difference: Difference, old: list[Event], new: list[Event]) -> bool:
        """Whether an edited line now takes fewer steps to an outcome that it had before."""
        if difference.site.kind != EDITED:
            return False
        ours, theirs = ([e for e in side if e.site == difference.site] for side in (old, new))
        return len(ours) > len(theirs) and any(self._agree(e, difference.new) for e in ours)

    def _find_noisy(self, scope: str) -> set[Site]:
        found = differences(self.view.events(scope), self._again.events(scope), self._masks)
        return {each.site for each in found}

    def _agree(self, one: Event, other: Event) -> bool:
        return one.kind == other.kind and are_alike(one.outcome, other.outcome, self._masks)


def echoes(trial: View, control: View, scope: str, spans: Collection[Span]) -> set[str]:
    """The leaves of the changes that are only an altered argument, handed back."""

    def given(view: View) -> Iterator[Value]:
        return (value for _, event in view.within(spans, scope) for _, value in event.inputs)

    return {json.dumps([a, b]) for a, b in zip(given(trial), given(control), strict=False)}


def _is_data(event: Event) -> bool:
    is_raised = event.kind in ("raise", "throw")
    # What does nothing in an edited call's place gives the same flag, but is not recorded.
    is_flag = event.site.kind == EDITED and isinstance(event.outcome, bool)
    is_given = event.kind in ("result", "return") and event.outcome is not None and not is_flag
    return is_raised or (is_given and is_plain(event.outcome))


def _is_text_reordered(difference: Difference) -> bool:
    old, new = difference.old.outcome, difference.new.outcome
    is_text = isinstance(old, str) and difference.kind != "inputs"
    return is_text and difference.site.kind != EDITED and is_reordered(old, new)


def _both_raise(difference: Difference) -> bool:
    return {difference.old.kind, difference.new.kind} <= {"raise", "throw"}


def _that_matter(found: Iterable[Difference]) -> list[Difference]:
    def matters(each: Difference) -> bool:
        name = name_of(each.old)
        if each.is_doubtful or VERSION.search(name):
            return False
        if each.kind in ("result", "inputs"):
            return not INCIDENTAL.fullmatch(name)
        return CALLED_ON_PURPOSE.fullmatch(name) is not None

    return list(filter(matters, found))
