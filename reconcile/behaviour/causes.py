"""Trace the differences between two sides' recordings to their causes.

A *cause* is a package doing something else with the same inputs. An *effect* is a shipped function
that returns, raises or is called otherwise, or a test that fails. Most differences only follow
from an earlier one, so each effect is given one cause, and a test without effects its first.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from .differences import Difference, differences, steady
from .recording import Recording, Site
from .values import Masks, is_reordered, is_scrambled

# What these give is for people or for tests of what the package offers, and no behaviour.
INCIDENTAL = re.compile(r"repr|hash|dir|vars|hasattr|callable|getsizeof|signature|_(?!_call__).*")
VERSION = re.compile(r"(?i)version")
CALLED_ON_PURPOSE = re.compile(r"(?!__).*|__(init|call|post_init|enter|exit|aenter|aexit)__")


@dataclass(frozen=True)
class Sides:
    """The recordings of the same code in two environments, and what is known of the runs."""

    old: Sequence[Recording]
    new: Sequence[Recording]
    suspects: Callable[[Sequence[str]], Sequence[str]]
    """The changed packages that could alter what these modules do, the likeliest first.
    Given no module, it names all that changed."""
    is_shipped: Callable[[str], bool]
    versions: Collection[str] = ()
    """Those of the changed packages, on both sides."""
    failed: Mapping[str, Collection[tuple[str, int]]] = field(default_factory=dict)
    """The scopes that fail on the new side only, each with the files and lines of its traceback."""
    left_out: Collection[str] = ()
    """The scopes that show nothing, since they are flaky or did not run in full on both sides."""
    python: str = ""
    """Its name among the suspects, if it changed. Calls to it are not recorded, so it is suspected
    of each effect that has no other cause."""
    reseeded: Sequence[Recording] = ()
    """Of the old side with other hash seeds, which show what follows from the order of a set."""

    @cached_property
    def masks(self) -> Masks:
        """What is left out of the comparison."""
        return Masks(self.versions, [each.time for each in (*self.old, *self.new, *self.reseeded)])


@dataclass
class Cause:
    """One change of a package's behaviour, at the place where the project meets it."""

    place: Site
    difference: Difference
    scope: str
    """Where that was seen."""
    suspects: Sequence[str]
    scopes: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    """Those of the scopes that fail by it."""
    effect: Difference | None = None
    """The first that it has on the shipped code. It may be the difference itself."""

    is_guess: bool = False
    """No suspect is known to have a part in it."""
    skipped: Site | None = None
    """A shipped function that the operation used to call before it raised, and nothing now does."""

    @property
    def is_breaking(self) -> bool:
        """False if the project's code absorbs it."""
        return bool(self.failed or self.effect)


def find_causes(sides: Sides) -> list[Cause]:
    """The causes of all the differences that repeat, the worst first.

    With one recording of a side, nothing is known of its noise, and the answer is only a suspicion.
    """
    return _Tracer(sides).causes()


def is_mended(cause: Cause, sides: Sides) -> bool | None:
    """Whether another recording of the new side is as the old at a cause's site. None if it does
    not get there."""
    old, new = (side[0].events(cause.scope) for side in (sides.old, sides.new))
    if not any(event.site == cause.difference.site for event in new):
        return None
    left = {each.identity for each in differences(old, new, sides.masks)}
    return cause.difference.identity not in left


class _Tracer:
    def __init__(self, sides: Sides) -> None:
        self._sides = sides
        masks = sides.masks
        self._found: dict[str, list[Difference]] = {}
        old, new = sides.old[0].scopes, sides.new[0].scopes
        for scope in sorted(old.keys() & new.keys()):
            if scope in sides.left_out or old[scope] == new[scope]:
                continue
            if differences(sides.old[0].events(scope), sides.new[0].events(scope), masks):
                olds, news = ([run.events(scope) for run in one] for one in (sides.old, sides.new))
                found = [each for each in steady(olds, news, masks) if each.kind != "inputs"]
                if found:
                    self._found[scope] = list(self._excused(found, scope))

    def _excused(self, found: list[Difference], scope: str) -> Iterator[Difference]:
        sides = self._sides
        old, new = sides.old[0].scopes[scope], sides.new[0].scopes[scope]
        shows_version = any((each in old) != (each in new) for each in sides.versions)
        others = (run.events(scope) for run in sides.reseeded if scope in run.scopes)
        recurring = [
            {each.identity for each in differences(events, sides.new[0].events(scope), sides.masks)}
            for events in others
        ]
        for each in found:
            is_python = sides.python and each.kind != "calls"
            is_by_seed = any(each.identity not in identities for identities in recurring)
            if shows_version and is_scrambled(each.mismatch):
                yield replace(each, excuse="version")
            elif is_by_seed or (is_python and is_reordered(each.old.outcome, each.new.outcome)):
                yield replace(each, excuse="order")
            else:
                yield each

    def causes(self) -> list[Cause]:
        groups: dict[tuple[object, ...], Cause] = {}
        for scope in self._found:
            for cause in self._causes_in(scope):
                known = groups.setdefault(self._key(cause), cause)
                if known is not cause:
                    _merge(known, cause)
        ordered = sorted(groups.values(), key=self._rank)
        kept: list[Cause] = []
        for cause in ordered:
            # What a test sees for itself may be what another place has shown already.
            is_own = self._sides.is_shipped(cause.place.file) and not self._is_moved(cause)
            twin = None if is_own else next((k for k in kept if _are_alike(k, cause)), None)
            if twin:
                _merge(twin, cause)
            else:
                kept.append(cause)
        return sorted(kept, key=lambda cause: (not cause.failed, not cause.is_breaking))

    def _rank(self, cause: Cause) -> tuple[object, ...]:
        is_shipped = self._sides.is_shipped(cause.place.file)
        return not is_shipped, self._is_moved(cause), -len(cause.scopes), cause.place

    def _is_moved(self, cause: Cause) -> bool:
        return cause.place != cause.difference.site

    def _key(self, cause: Cause) -> tuple[object, ...]:
        return cause.place.file, cause.place.line, tuple(cause.suspects[:1])

    def _causes_in(self, scope: str) -> Iterator[Cause]:
        found = self._found[scope]
        candidates = [each for each in found if each.kind != "return" and self._suspects(each)]
        chosen: list[Difference] = []
        if not candidates and any(map(self._is_effect, found)):
            # An unchanged package may have found a changed one as a plugin, or as an extra.
            candidates = [each for each in found if each.kind != "return"]
        if scope in self._sides.failed and (blamed := self._cause_of_failure(candidates, scope)):
            chosen.append(blamed)
            yield self._cause(blamed, scope, failed=[scope])
        for effect in filter(self._is_effect, found):
            if cause := self._cause_of(effect, candidates, chosen, scope):
                chosen.append(cause)
                if not _is_version(cause):
                    yield self._cause(cause, scope, effect=effect)
        # After the first, a difference may follow from it through an object that we cannot see.
        for each in filter(self._stands_alone, candidates):
            if not chosen or (_is_independent(each) and all(each.site != c.site for c in chosen)):
                chosen.append(each)
                yield self._cause(each, scope)

    def _cause_of_failure(self, candidates: list[Difference], scope: str) -> Difference | None:
        lines = self._sides.failed[scope]
        raised = (each for each in candidates if _raises_at(each, lines))
        # A package that raises at a test's own line may only pass on what went wrong before.
        own = [each for each in raised if self._sides.is_shipped(each.site.file)]
        # What another test absorbs counts only if it is seen again where this one fails.
        met = {each.mismatch.leaf for each in self._found[scope] if each.site[:2] in lines}
        others = [each for each in candidates if each.identity not in self._harmless]
        others.sort(key=lambda each: each.site in self._harmless_sites)
        others += (each for each in candidates if each.mismatch.leaf in met)
        return next(iter(own or [*filter(self._stands_alone, others), *others]), None)

    def _cause_of(
        self, effect: Difference, candidates: list[Difference], chosen: list[Difference], scope: str
    ) -> Difference | None:
        # The operation that led to the call still ran, so the package has left it out.
        if effect.is_not_called and effect in candidates and scope not in self._sides.failed:
            return effect
        earlier = [each for each in candidates if each.position <= effect.position]
        same = [each for each in earlier if each.mismatch.leaf == effect.mismatch.leaf]
        if effect.kind == "return":
            same += self._at_import.get(effect.mismatch.leaf, [])
        if same and (same[0] is not effect or not chosen):
            return same[0]
        inside = [each for each in earlier if _is_inside(each.site, effect.site)]
        if chosen:
            is_new = not any(each in chosen for each in inside)
            return next(filter(_is_independent, inside if is_new else ()), chosen[0])
        if earlier:
            return self._likeliest(inside or earlier)
        if effect.kind != "return":
            return None
        in_module = (d for at in self._at_import.values() for d in at if self._stands_alone(d))
        beside = next((each for each in in_module if each.site.file == effect.site.file), None)
        is_met = self._contact(effect, scope) or (self._sides.python and not beside)
        return effect if is_met else beside

    def _likeliest(self, candidates: list[Difference]) -> Difference:
        """The first, unless it is seen to be harmless elsewhere and another is not."""
        return min(
            candidates,
            key=lambda each: (
                _is_version(each),
                not self._stands_alone(each),
                each.identity in self._harmless,
            ),
        )

    def _cause(
        self,
        difference: Difference,
        scope: str,
        failed: Iterable[str] = (),
        effect: Difference | None = None,
    ) -> Cause:
        place, suspects = difference.site, self._suspects(difference)
        origin = difference.new.origin or difference.old.origin
        if difference.kind == "return":
            place, suspects = self._contact(difference, scope) or (origin or place, ())
        elif origin and not self._sides.is_shipped(place.file):
            place = origin if self._sides.is_shipped(origin.file) else place
        seen_in = scope if difference in self._found[scope] else difference.site.file
        if is_guess := not suspects:
            suspects = sorted(self._sides.suspects([]), key=lambda name: name != self._sides.python)
        skipped = self._skipped(difference, seen_in)
        return Cause(
            place, difference, seen_in, suspects, [scope], [*failed], effect, is_guess, skipped
        )

    def _skipped(self, difference: Difference, scope: str) -> Site | None:
        events = self._sides.old[0].events(scope) if difference.new.kind == "raise" else ()
        called = (e.site for e in events if e.kind == "callback" and e.origin == difference.site)
        shipped = (site for site in called if self._sides.is_shipped(site.file))
        return next(filter(self._is_never_called, shipped), None)

    def _suspects(self, difference: Difference) -> Sequence[str]:
        old, new = difference.old, difference.new
        if difference.kind == "result":
            return self._sides.suspects([new.module, old.module, *new.via, *old.via])
        return self._sides.suspects([*old.via, *new.via])

    def _contact(self, effect: Difference, scope: str) -> tuple[Site, Sequence[str]] | None:
        """Where a function met changed packages, when nothing that they gave it differs.

        One that it called may have changed an object. One that called it may do so at another time.
        """
        events = self._sides.old[0].events(scope)[: effect.position][::-1]
        for event in events:
            is_use = event.site.kind == "call" and _is_inside(event.site, effect.site)
            if is_use and (suspects := self._packages_among([event.module, *event.via])):
                return event.site, suspects
        calls = [event for event in events if event.kind == "callback"]
        if any(call.site == effect.site for call in calls):
            callers = dict.fromkeys(module for call in calls for module in call.via)
            if suspects := self._packages_among(list(callers)):
                return effect.site, suspects
        return None

    def _packages_among(self, modules: list[str]) -> Sequence[str]:
        """The suspects, unless Python is the only one: it has a part in every line."""
        suspects = self._sides.suspects(modules)
        return suspects if set(suspects) - {self._sides.python} else ()

    def _is_effect(self, difference: Difference) -> bool:
        site = difference.site
        if difference.excuse:
            return False
        if difference.kind == "result":
            return difference.new.is_returned and self._stands_alone(difference)
        if not self._sides.is_shipped(site.file) or not CALLED_ON_PURPOSE.fullmatch(site.name):
            return False
        if difference.kind == "calls":
            return difference.is_not_called and self._is_never_called(site)
        return not VERSION.search(site.name)

    def _stands_alone(self, difference: Difference) -> bool:
        """Whether it is worth a finding even if nothing follows from it."""
        site = difference.site
        if difference.is_doubtful or _is_version(difference):
            return False
        if difference.kind == "result":
            return site.kind == "import" or not INCIDENTAL.fullmatch(site.name)
        if difference.kind == "calls" and not self._sides.is_shipped(site.file):
            return False
        return CALLED_ON_PURPOSE.fullmatch(site.name) is not None

    def _is_never_called(self, function: Site) -> bool:
        """A package that now remembers a result calls the function in one test, and no other."""
        return function.kind == "function" and function not in self._entered

    @cached_property
    def _entered(self) -> set[Site]:
        events = (
            event for run in self._sides.new for scope in run.scopes for event in run.events(scope)
        )
        return {event.site for event in events if event.kind in ("enter", "callback")}

    @cached_property
    def _at_import(self) -> dict[str, list[Difference]]:
        """The differences that modules met as they were imported, by what differs."""
        found = defaultdict(list)
        for scope, found_there in self._found.items():
            for each in found_there:
                is_cause = each.kind == "result" and self._suspects(each)
                if is_cause and scope == each.site.file:
                    found[each.mismatch.leaf].append(each)
        return dict(found)

    @cached_property
    def _harmless(self) -> set[tuple[object, ...]]:
        """The differences that some test has, and nothing comes of."""
        return {
            each.identity
            for scope, found in self._found.items()
            if scope not in self._sides.failed and not any(map(self._is_effect, found))
            for each in found
        }

    @cached_property
    def _harmless_sites(self) -> set[object]:
        """Their sites, where other values are likely to be harmless too."""
        return {site for _, site, _ in self._harmless}


def _is_version(difference: Difference) -> bool:
    name = difference.old.path.rpartition(".")[2] if difference.kind == "result" else ""
    return VERSION.search(name) is not None


def _raises_at(difference: Difference, lines: Collection[tuple[str, int]]) -> bool:
    return difference.new.kind == "raise" and difference.site[:2] in lines


def _is_independent(difference: Difference) -> bool:
    """Whether all that the package was given could be seen, and so was the same."""
    given = json.dumps(difference.old.inputs).replace('["object", "module"]', "")
    is_seen = '["object"' not in given and '["more"]' not in given
    return difference.kind == "result" and difference.site.kind != "iterate" and is_seen


def _is_inside(site: Site, function: Site) -> bool:
    return (site.file, site.function) == (function.file, function.function)


def _are_alike(one: Cause, other: Cause) -> bool:
    a, b = one.difference, other.difference
    is_same = a.mismatch.leaf == b.mismatch.leaf or (
        a.kind == b.kind == "result" and a.old.path == b.old.path
    )
    return bool(is_same) and one.suspects[:1] == other.suspects[:1]


def _merge(known: Cause, other: Cause) -> None:
    """The worse of the two says what happened."""
    if (bool(other.failed), other.is_breaking) > (bool(known.failed), known.is_breaking):
        known.difference, known.scope, known.skipped = other.difference, other.scope, other.skipped
    known.scopes = list(dict.fromkeys([*known.scopes, *other.scopes]))
    known.failed += other.failed
    known.effect = known.effect or other.effect
