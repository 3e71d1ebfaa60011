"""Set the events of one test on two sides against each other, and keep what repeats."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from .recording import Event, Site, Value
from .values import Masks, Mismatch, are_alike, is_reordered, mismatches

GROUPS = {"raise": "result", "throw": "return"}
MOST_PAIRED = 300
# The recorder stops watching a function after this many calls in a test.
WATCHED = 24

Numbered = tuple[int, Event]


@dataclass(frozen=True)
class Difference:
    """What one site did otherwise on the new side."""

    kind: Literal["result", "arguments", "calls", "return", "inputs"]
    """A package's result, a callback's arguments or number of calls, a shipped function's
    result, or what the project gave to a package."""
    old: Event
    new: Event
    """For a function that is no longer called, it is the old event again."""
    mismatch: Mismatch
    position: int
    """In the old side's events."""
    is_doubtful: bool = False
    """It may be a matter of order alone."""
    is_chancy: bool = False
    """It is an order, or a flag in a test with something random. Two runs a side are too few."""
    excuse: Literal["", "version", "order"] = ""
    """What may explain it and is no change: a version inside it, or another Python's sets."""

    @property
    def site(self) -> Site:
        """Where it happened."""
        return self.old.site

    @property
    def identity(self) -> tuple[object, ...]:
        """The same in another pair of runs that shows it."""
        return self.kind, self.site, self.mismatch.leaf

    @property
    def is_not_called(self) -> bool:
        """Whether a function that a package called is not called at all."""
        return self.kind == "calls" and self.mismatch.after == 0


def differences(old: Sequence[Event], new: Sequence[Event], masks: Masks) -> list[Difference]:
    """All that differs between two runs of a test, in the old run's order."""
    before, after = _grouped(old), _grouped(new)
    entered = [{e.site for e in side if e.kind in ("enter", "callback")} for side in (old, new)]
    found: list[Difference] = []
    for key in dict.fromkeys([*before, *after]):
        site, group = key
        ours, theirs = before.get(key, []), after.get(key, [])
        if _are_identical(ours, theirs):
            continue
        if group == "result":
            found += _results(ours, theirs, masks)
        elif group == "callback":
            found += _callbacks(ours, theirs, site in entered[1], after, masks)
        elif group == "return" and site in entered[0] and site in entered[1]:
            changed = list(_returns(ours, theirs, len(old), masks))
            if not changed and all(_is_called_back_once(site, side) for side in (before, after)):
                changed += _yields(ours, theirs, masks)
            found += changed
    found.sort(key=lambda each: each.position)
    first = next((each.position for each in found if each.kind == "result"), len(old))
    return [each for each in found if each.position > first or not _is_timing(each, before)]


def _is_timing(difference: Difference, groups: dict[tuple[Site, str], list[Numbered]]) -> bool:
    """A flag or a count from a function that reads the time and uses no package, as `is_stale`."""
    site = difference.site
    if difference.kind != "return" or not difference.mismatch.is_small:
        return False
    using = ((at.file, at.function) for at, group in groups if group == "result")
    return (site, "clock") in groups and (site.file, site.function) not in using


def steady(
    olds: Sequence[Sequence[Event]], news: Sequence[Sequence[Event]], masks: Masks
) -> list[Difference]:
    """The differences that each run of the old side has with each run of the new."""
    found = differences(olds[0], news[0], masks)
    if not found or len(olds) == len(news) == 1:
        return found
    pairs = [*((old, news[0]) for old in olds[1:]), *((olds[0], new) for new in news[1:])]
    for old, new in pairs:
        again = {each.identity for each in differences(old, new, masks)} if found else set()
        found = [each for each in found if each.identity in again]
    if not found:
        return []
    found = unfed(found)
    noise = [
        d for runs in (olds, news) for run in runs[1:] for d in differences(runs[0], run, masks)
    ]
    if any(each.mismatch.is_small for each in noise):  # the test is seen to toss coins
        return [each for each in found if not _could_recur(each)]
    states = {repr([event.outcome for event in run if event.kind == "random"]) for run in olds}
    is_random = bool(noise) or len(states) > 1

    def is_chancy(each: Difference) -> bool:
        # What decides an order, such as a random key in a database, may show nowhere.
        old, new = each.old.outcome, each.new.outcome
        return (is_random and _could_recur(each)) or (old != new and is_reordered(old, new))

    return [replace(each, is_chancy=is_chancy(each)) for each in found]


def unfed(found: Sequence[Difference]) -> list[Difference]:
    """Where the project gives a package something else, the package's answer shows nothing.

    Nor does what is later read from an object that was made there.
    """
    fed = {(each.site, each.position) for each in found if each.kind == "inputs"}
    since = dict(sorted(fed, key=lambda pair: -pair[1]))

    def is_fed(each: Difference) -> bool:
        origin = each.old.origin if each.kind == "result" else None
        is_made_there = origin is not None and origin in since and since[origin] < each.position
        return is_made_there or (each.site, each.position) in fed

    return [each for each in found if not is_fed(each)]


def _could_recur(difference: Difference) -> bool:
    return difference.mismatch.is_small or difference.is_doubtful


def _grouped(events: Iterable[Event]) -> dict[tuple[Site, str], list[Numbered]]:
    groups: defaultdict[tuple[Site, str], list[Numbered]] = defaultdict(list)
    for position, event in enumerate(events):
        group = groups[event.site, GROUPS.get(event.kind, event.kind)]
        if len(group) < MOST_PAIRED:
            group.append((position, event))
    return dict(groups)


def _are_identical(ours: list[Numbered], theirs: list[Numbered]) -> bool:
    pairs = zip(ours, theirs, strict=False)
    return len(ours) == len(theirs) and all(
        a is b or repr(a) == repr(b) for (_, a), (_, b) in pairs
    )


def _arguments(event: Event) -> Value:
    return [
        "own",
        "",
        [[name.lstrip("*") or str(at), v] for at, (name, v) in enumerate(event.inputs)],
    ]


def _outcomes(old: Event, new: Event, masks: Masks) -> list[Mismatch]:
    raised = [event.kind in GROUPS for event in (old, new)]
    if raised[0] == raised[1]:
        return mismatches(old.outcome, new.outcome, masks)
    error = (old if raised[0] else new).outcome
    return [Mismatch(old.outcome, new.outcome, repr([raised, error[1:2]]), False)]


def _agree(old: Event, new: Event, masks: Masks) -> bool:
    is_same_kind = (old.kind in GROUPS) == (new.kind in GROUPS)
    return is_same_kind and are_alike(old.outcome, new.outcome, masks)


def _results(ours: list[Numbered], theirs: list[Numbered], masks: Masks) -> Iterator[Difference]:
    """Each old operation is set against the next new one that has the same inputs."""
    left = [event for _, event in theirs]
    is_aligned = len(ours) == len(theirs) or bool(ours and ours[0][1].site.kind == "iterate")
    for index, (position, old) in enumerate(ours):
        alike = (at for at, new in enumerate(left) if _same_inputs(old, new, masks))
        at = next(alike, None)
        if at is not None:
            new = left.pop(at)
            parts = _outcomes(old, new, masks)
            if isinstance(old.outcome, float) and _is_rounded(old, new):
                continue  # a subtraction can blow up what rounding did to its inputs
            is_elsewhere = parts and any(_agree(old, e, masks) for _, e in theirs)
            if is_aligned or not is_elsewhere:
                is_order = bool(is_elsewhere) and any(_agree(e, new, masks) for _, e in ours)
                yield from (Difference("result", old, new, p, position, is_order) for p in parts)
        elif len(ours) == len(theirs) and old.site.kind != "iterate":
            # The inputs may be random. If they differ in the same way twice, they are not.
            new = theirs[index][1]
            fed = mismatches(_arguments(old), _arguments(new), masks)
            if len(old.inputs) == len(new.inputs):
                yield from (Difference("inputs", old, new, part, position) for part in fed)
                parts = [part for part in _outcomes(old, new, masks) if not part.is_small]
                yield from (Difference("result", old, new, part, position) for part in parts)


def _is_rounded(old: Event, new: Event) -> bool:
    pairs = ((a, b) for (_, a), (_, b) in zip(old.inputs, new.inputs, strict=False))
    return any(isinstance(a, float) and abs(a - b) > 0 for a, b in pairs if type(a) is type(b))


def _same_inputs(old: Event, new: Event, masks: Masks) -> bool:
    if [name for name, _ in old.inputs] != [name for name, _ in new.inputs]:
        return False
    return are_alike(_arguments(old), _arguments(new), masks)


def _callbacks(
    ours: list[Numbered],
    theirs: list[Numbered],
    is_entered: bool,
    after: dict[tuple[Site, str], list[Numbered]],
    masks: Masks,
) -> Iterator[Difference]:
    if not ours:
        return
    position, first = ours[0]
    if len(ours) != len(theirs) and (theirs or not is_entered):
        # If the operation that led to it was not reached, or now raises, that is the difference.
        led = after.get((first.origin, "result"), []) if first.origin else None
        if led is None or any(event.kind == "result" for _, event in led):
            counts = Mismatch(len(ours), len(theirs), f"{len(ours)} {len(theirs)}", True)
            yield Difference("calls", first, theirs[0][1] if theirs else first, counts, position)
    known = {key for _, event in ours for key, _ in _keywords(event) if isinstance(key, str)}
    given = [
        [(at, event._replace(outcome=_callback_arguments(event, known))) for at, event in side]
        for side in (ours, theirs)
    ]
    for found in _unordered(given[0], given[1], masks):
        yield replace(found, kind="arguments")


def _keywords(event: Event) -> list[list[Value]]:
    return [
        pair for name, value in event.inputs if name[:2] == "**" for pair in value[2:3] and value[2]
    ]


def _callback_arguments(event: Event, known: Container[str]) -> Value:
    """A function takes `**kwargs` so that a package can add to them."""
    named = [pair for pair in event.inputs if pair[0][:2] != "**"]
    kept = [pair for pair in _keywords(event) if isinstance(pair[0], str) and pair[0] in known]
    return ["own", "", [*named, *[["**", ["dict", len(kept), kept]]] * (named != event.inputs)]]


def _returns(
    ours: list[Numbered], theirs: list[Numbered], end: int, masks: Masks
) -> Iterator[Difference]:
    """A function that ran on both sides, and has no result on one, came to its end there."""
    position, event = (ours or theirs)[0]
    ended = [(position if ours else end, event._replace(kind="return", outcome=None, origin=None))]
    return _unordered(ours or ended, theirs or ended, masks)


def _is_called_back_once(site: Site, groups: dict[tuple[Site, str], list[Numbered]]) -> bool:
    return len(groups.get((site, "callback"), ())) == 1 and (site, "enter") not in groups


def _yields(ours: list[Numbered], theirs: list[Numbered], masks: Masks) -> Iterator[Difference]:
    """A generator that a package iterates gives it more values or fewer, and not the same again."""
    if not ours or not theirs or len(ours) == len(theirs):
        return
    few, many = sorted((ours, theirs), key=len)
    if any(not any(_agree(one, other, masks) for _, other in few) for _, one in many):
        lists = (["list", len(side), [e.outcome for _, e in side]] for side in (ours, theirs))
        for part in mismatches(next(lists), next(lists), masks):
            yield Difference("return", ours[-1][1], theirs[-1][1], part, ours[-1][0])


def _unordered(ours: list[Numbered], theirs: list[Numbered], masks: Masks) -> Iterator[Difference]:
    """Pair the outcomes that the other side lacks. A package may call in any order."""
    left = [event for _, event in theirs]
    lost = []
    is_even = len(ours) == len(theirs) < WATCHED
    for position, old in ours:
        at = next((at for at, new in enumerate(left) if _agree(old, new, masks)), None)
        if at is not None:
            del left[at]
        elif is_even or not any(_agree(old, new, masks) for _, new in theirs):
            lost.append((position, old))
    if not is_even:  # more calls or fewer may repeat what both sides have
        left = [new for new in left if not any(_agree(old, new, masks) for _, old in ours)]
    for (position, old), new in zip(lost, left, strict=False):
        for part in _outcomes(old, new, masks):
            yield Difference("return", old, new, part, position)
