"""Searches among releases, in as few trials as possible. The caller makes each trial.

- `find_boundary` narrows the range between a good release and a bad one.
- `find_nearest` starts from a bad release alone.
- `steps_back` lists where a good release may be, for a caller that tries other things between.
- `first_sample` and `next_sample` map a whole range, in rounds that can run in parallel.
- `find_culprits` finds which packages are at fault.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from packaging.version import Version

Test = Callable[[Version], bool | None]
"""Whether a release is good, or None if that cannot be seen. A search asks once for each."""
Cost = Literal["loaded", "stored", "install", "unavailable"]
"""What it takes to test a release."""
Prepare = Callable[[Sequence[Version]], object]
"""Is told of releases that will most likely all be tested, so that it can get them at once."""
Pins = Mapping[str, str]

# So many releases may be installed in search of one that is good at all.
MOST_PROBES = 4
# A range of up to WHOLE releases is tried whole. A longer one starts with about SPREAD of them.
WHOLE, SPREAD, MOST_SAMPLED = 24, 10, 64
# So many suspects are tried by name before the search for culprits falls back on halving.
MOST_GUESSES = 2


class Boundary(NamedTuple):
    """A good release and a bad one, with none between them that was seen to be either.

    The good one is the later if the thing has yet to arrive, or was mended.
    """

    good: Version
    bad: Version
    skipped: tuple[Version, ...] = ()
    """The releases between them, oldest first, which could not be tested."""
    is_listed: bool = True
    """False if the list that was searched may lack some releases."""

    @property
    def is_exact(self) -> bool:
        """Whether no release lies between the two."""
        return self.is_listed and not self.skipped


def _install(_: Version) -> Cost:
    return "install"


def find_boundary(
    versions: Iterable[Version], good: Version, bad: Version, test: Test, by_series: bool = False
) -> Boundary:
    """Halve the range between two releases that are known, and are not tested again.

    With `by_series`, the steps from one major version to the next come first, and then the minor.
    """
    low, high = sorted((good, bad))
    line = sorted({good, bad, *(v for v in versions if low < v < high)}, reverse=good < bad)
    return _Search(line, test, _install, () if by_series else None).narrow(good)


def find_nearest(
    versions: Iterable[Version],
    bad: Version,
    test: Test,
    *,
    forwards: bool = False,
    cost: Callable[[Version], Cost] = _install,
    guesses: Collection[Version] = (),
    probes: int = MOST_PROBES,
    prepare: Prepare = lambda versions: None,
) -> Boundary | None:
    """Look back from a bad release, or `forwards`, for a good one, and then narrow the range.

    APIs mostly change between series, so those steps are tried first, after the `guesses`: versions
    that a message names. It gives up when `probes` installs have shown no good release.
    """
    ordered = sorted({*versions, bad}, reverse=not forwards)
    search = _Search(ordered[ordered.index(bad) :], test, cost, guesses, prepare)
    good = next(filter(search.is_good, search.starts(probes)), None)
    return search.narrow(good) if good else None


class _Search:
    """One search along a line of releases, of which the first is bad."""

    def __init__(
        self,
        line: list[Version],
        test: Test,
        cost: Callable[[Version], Cost],
        guesses: Collection[Version] | None,
        prepare: Prepare = lambda versions: None,
    ) -> None:
        """With `guesses` None, no step is likelier than another."""
        self._line = line
        self._test = test
        self._cost = cost
        self._guesses = guesses
        self._prepare = prepare
        self._answers: dict[Version, bool | None] = {line[0]: False}

    def is_good(self, version: Version) -> bool | None:
        if version not in self._answers:
            self._answers[version] = self._test(version)
        return self._answers[version]

    def starts(self, probes: int) -> Iterator[Version]:
        """Where a good release may be: among those at hand, then in series ever further off."""
        bad, *others = self._line
        yield from self._costing(others, "loaded")
        yield from _galloping(self._costing(others, "loaded", "stored"))
        usable = [bad, *self._costing(others, "install")] if probes else []
        named = (far for near, far in pairwise(usable) if self._is_guessed(near, far))
        majors, minors = ([far for _, far in _steps(usable, depth)] for depth in (1, 2))
        newest = [far for far in usable[-1:] if far > bad]
        order = [*newest, *named, *majors[:1], *minors[:1], *majors[1:2], *_galloping(minors)]
        fresh = (v for v in dict.fromkeys([*order, *usable[-1:]]) if v not in self._answers)
        yield from islice(fresh, probes)

    def narrow(self, good: Version) -> Boundary:
        line, self._answers[good] = self._line, True
        while True:
            answers = [self._answers.get(version) for version in line]
            end = answers.index(True)
            line = line[max(at for at in range(end) if answers[at] is False) : end + 1]
            if (version := self._next(line)) is None:
                return Boundary(line[-1], line[0], tuple(sorted(line[1:-1])))
            self.is_good(version)

    def _next(self, line: list[Version]) -> Version | None:
        """A release that needs no install, else one beside the likeliest step, else the middle."""
        untried = [version for version in line[1:-1] if version not in self._answers]
        if free := self._costing(untried, "loaded", "stored"):
            return free[len(free) // 2]
        if not (untried := self._costing(untried, "install")):
            return None
        usable = [line[0], *untried, line[-1]]
        guessed = [step for step in pairwise(usable) if self._is_guessed(*step)]
        steps = guessed or _steps(usable, 1) or _steps(usable, 2)
        if self._guesses is None or not steps:
            return untried[len(untried) // 2]
        sides = [version for version in steps[len(steps) // 2] if version in untried]
        if guessed and sides[1:]:
            self._prepare(sides)
        return min(sides)

    def _costing(self, versions: list[Version], *costs: Cost) -> list[Version]:
        return [version for version in versions if self._cost(version) in costs]

    def _is_guessed(self, one: Version, other: Version) -> bool:
        return any(min(one, other) < guess <= max(one, other) for guess in self._guesses or ())


def _steps(line: Sequence[Version], depth: int) -> list[tuple[Version, Version]]:
    """The neighbours that differ in their major version or, with a `depth` of 2, in their minor."""
    return [(a, b) for a, b in pairwise(line) if a.release[:depth] != b.release[:depth]]


def _galloping(line: list[Version]) -> list[Version]:
    """The first, second, fourth and so on, and the last."""
    return [*(line[2**power - 1] for power in range(len(line).bit_length())), *line[-1:]]


def steps_back(versions: Iterable[Version], start: Version) -> list[Version]:
    """Releases before `start` that may be good: the last of each series ever further off, and the
    one just before it."""
    line = [start, *sorted((version for version in versions if version < start), reverse=True)]
    majors, minors = ([far for _, far in _steps(line, depth)] for depth in (1, 2))
    order = [*minors[:1], *majors[:1], *line[1:2], *_galloping(minors), *line[1:][-1:]]
    return list(dict.fromkeys(order))


def far_apart(versions: Sequence[Version]) -> list[Version]:
    """The last releases of up to four series that lie far apart, the newest first."""
    series = list({version.release[:2]: version for version in versions}.values())
    return list(dict.fromkeys(series[len(series) * at // 8] for at in (6, 4, 2, 1) if series))


def first_sample(versions: Sequence[Version]) -> list[Version]:
    """Both ends, both sides of the last few major versions, and an even spread between."""
    if len(versions) <= WHOLE:
        return list(versions)
    last = len(versions) - 1
    spread = {versions[round(step * last / (SPREAD - 1))] for step in range(SPREAD)}
    return sorted(spread.union(*_steps(versions, 1)[-3:]))


def next_sample(
    versions: Sequence[Version], breaks: Mapping[Version, Set[object] | None]
) -> list[Version]:
    """The middle of each gap that may hold an end of a window of working releases.

    `breaks` has each release that was tried: with what breaks on it, which is nothing if it works,
    or None if that is unknown. A gap counts if just one side works, or if its sides break for
    wholly different causes, since one may be too old and the other too new.
    """

    def differ(one: Set[object] | None, other: Set[object] | None) -> bool:
        if one and other:
            return one.isdisjoint(other)
        return (one == set()) != (other == set())

    tried = [at for at, version in enumerate(versions) if version in breaks]
    middles = [
        versions[(low + high) // 2]
        for low, high in pairwise(tried)
        if high - low > 1 and differ(breaks[versions[low]], breaks[versions[high]])
    ]
    return middles[: max(MOST_SAMPLED - len(tried), 0)]


class Result(NamedTuple):
    """What came of trying the bad environment with some packages pinned back."""

    outcome: Literal["passes", "fails", "unknown"]
    symptom: str = ""
    """Tells one failure from another."""
    suspects: tuple[str, ...] = ()
    """The packages that the failure points to, likeliest first."""
    moved: frozenset[str] = frozenset()
    """Packages that the pins forced off their bad version as well."""


Trial = Callable[[Pins], Result]


def find_culprits(good: Pins, trial: Trial) -> list[str] | None:
    """A set of packages to pin back, of which none can be spared. None if even all will not do.

    `good` has the good version of each package that differs, the likeliest first. Several packages
    can be at fault at once, and each hides the next, so the search goes on until the trial passes.
    """

    def attempt(names: Sequence[str]) -> Result:
        return trial({name: good[name] for name in names})

    found = _follow_symptoms(list(good), attempt)
    rest = [name for name in good if name not in found]
    while attempt(found).outcome != "passes":
        if not rest or attempt([*found, *rest]).outcome != "passes":
            return None
        # The shortest prefix that fixes it ends in a culprit, and holds all the others.
        failing, passing = 0, len(rest)
        while passing - failing > 1:
            middle = (failing + passing) // 2
            if attempt([*found, *rest[:middle]]).outcome == "passes":
                passing = middle
            else:
                failing = middle
        found, rest = [*found, rest[passing - 1]], rest[: passing - 1]
    return _blame_the_right_ones(_without_spares(found, attempt), list(good), attempt)


def _follow_symptoms(names: list[str], attempt: Callable[[Sequence[str]], Result]) -> list[str]:
    """Pin what the error points to for as long as that changes the error."""
    found: list[str] = []
    current = attempt(found)
    while current.outcome == "fails":
        guesses = [name for name in current.suspects if name in names and name not in found]
        for name in guesses[:MOST_GUESSES]:
            result = attempt([*found, name])
            if result.outcome == "passes" or (
                result.outcome == "fails" and result.symptom != current.symptom
            ):
                found, current = [*found, name], result
                break
        else:
            break
    return found


def _without_spares(found: list[str], attempt: Callable[[Sequence[str]], Result]) -> list[str]:
    for name in list(found):
        fewer = [other for other in found if other != name]
        if attempt(fewer).outcome == "passes":
            return _without_spares(fewer, attempt)
    return found


def _blame_the_right_ones(
    found: list[str], names: list[str], attempt: Callable[[Sequence[str]], Result]
) -> list[str]:
    """A pin may help only because it drags another package back with it."""
    for name in list(found):
        if name in found:
            others = [other for other in found if other != name]
            dragged = [
                other
                for other in names
                if other in attempt(found).moved - attempt(others).moved - {name}
            ]
            result = attempt([*others, *dragged]) if dragged else None
            if result and result.outcome == "passes" and name not in result.moved:
                found = _without_spares([*others, *dragged], attempt)
    return found
