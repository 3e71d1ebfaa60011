"""The search itself. It knows nothing of installing: it only asks what a set of pins comes to.

A trial is the bad environment with some packages pinned back. Several packages can be at fault at
once, and each hides the next, so the search goes on until the command passes.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

Pins = Mapping[str, str]
# So many suspects are tried by name before the search falls back on halving.
MOST_GUESSES = 2


class Result(NamedTuple):
    """What one trial showed."""

    outcome: Literal["passes", "fails", "uninstallable"]
    symptom: str = ""
    """Tells one failure from another."""
    suspects: tuple[str, ...] = ()
    """The packages that the failure points to, likeliest first."""
    moved: frozenset[str] = frozenset()
    """Packages that the pins forced off their bad version as well."""


Trial = Callable[[Pins], Result]


class Boundary(NamedTuple):
    """The releases between which a package goes from good to bad."""

    last_good: str
    first_bad: str
    skipped: tuple[str, ...]
    """The versions between the two, none of which could be installed."""


def find_culprits(good: Pins, trial: Trial) -> list[str] | None:
    """A set of packages to pin back, of which none can be spared. None if even all will not do.

    `good` has the good version of each package that differs, the likeliest first.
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


def find_boundary(name: str, versions: Sequence[str], others: Pins, trial: Trial) -> Boundary:
    """`versions` run from the good one to the bad one."""
    good, bad = 0, len(versions) - 1
    skipped: set[int] = set()
    while untried := [at for at in range(good + 1, bad) if at not in skipped]:
        middle = untried[len(untried) // 2]
        outcome = trial({**others, name: versions[middle]}).outcome
        if outcome == "passes":
            good = middle
        elif outcome == "fails":
            bad = middle
        else:
            skipped.add(middle)
    return Boundary(versions[good], versions[bad], tuple(versions[good + 1 : bad]))
