"""Take back what reading suspected of a use that was then seen to work.

A false "compatible" is worse than a false alarm, so each doubt here leaves the problem standing.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from functools import cached_property

from reconcile.api import Api
from reconcile.behaviour.usage import Reached, Seen

from ....analysis.flow.codebase import Codebase, Occurrence
from ....analysis.flow.references import (
    Derived,
    Imported,
    InstanceOf,
    Lost,
    Reference,
    Supports,
    dotted,
    is_under,
    start_of,
)
from ....analysis.operations import Operation, operations_of
from ....analysis.problems import NOT_CHECKED, Examined, Place, Problem
from ....analysis.reading.sources import Source
from ....support.files import shown_path
from ...sides import Side
from .observing import Observation, PatchedNames

OF_NAMES = ("missing-name", "missing-module", NOT_CHECKED)
# Each of these would have raised. A keyword that `**kwargs` swallows is only risky, and would not.
OF_CALLS = (
    *("unknown-keyword", "missing-argument", "too-many-positionals", "duplicate-argument"),
    *("not-callable", "abstract-class", "only-raises"),
)


class Settlement:
    """Sets one target's problems against what ran there."""

    def __init__(
        self,
        codebase: Codebase,
        side: Side,
        runs: Sequence[tuple[Observation, Observation | None]],
        patched: Callable[[], PatchedNames],
    ) -> None:
        """Each of the `runs` is on the target, with the same on what that is set against."""
        self._codebase = codebase
        self._side = side
        self._runs = runs
        self._patched = patched

    def settle(self, found: Mapping[str, Examined]) -> None:
        """Remove the problems that what ran has answered."""
        for name, examined in found.items():
            doubted = [pair for pair in examined if _may_be_answered(*pair)]
            if not (doubted and (release := self._side.seen(name))):
                continue
            api = release.load().api
            for problem, place in (pair for pair in doubted if self._is_answered(*pair, api)):
                # What was not checked stands for the later uses of its name too.
                later = self._uses_of(problem.path) if problem.kind == NOT_CHECKED else ()
                if all(map(self._has_worked, later)):
                    _remove(problem, place, examined)
                else:
                    self._side.present = {*self._side.present, problem.path}

    def _is_answered(self, problem: Problem, place: Place, api: Api) -> bool:
        source = self._sources.get(place.file or "")
        if not (source and place.extent and any(o.has_loaded(source) for o, _ in self._runs)):
            return False
        operation = operations_of(source.text).by_extent.get(place.extent)
        if operation is None or (problem.kind in OF_CALLS and operation.spot.kind != "call"):
            return False
        seen = self._worked(source, operation)
        if not (seen or self._was_imported(source, operation)) or self._is_patched(problem, api):
            return False
        reached = {each for one in seen for each in one.reached}
        if not all(_is_as_written(each, problem, operation, api) for each in reached):
            return False
        if problem.severity == "breaking" and _may_be_planted(operation, reached):
            return False
        if operation.spot.kind == "import":
            return True
        if problem.grounds == "name" or not self._may_vary(problem, source, operation):
            return True
        earlier = (old.seen(source, operation) for _, old in self._runs if old)
        reached.update(each for one in earlier if one for each in one.reached)
        return any(_is_meant(each, problem, api) for each in reached)

    def _worked(self, source: Source, operation: Operation) -> list[Seen]:
        """What was seen of it, if it ran and never failed."""
        found = []
        for new, old in self._runs:
            if new.has_raised(source, operation) or new.has_failed_at(source, operation):
                return []
            seen, before = new.seen(source, operation), old and old.seen(source, operation)
            # Looking up a method that is missing leaves no event, only one result fewer.
            if before and before.results > (seen.results if seen else 0):
                return []
            found += [seen] if seen else []
        return found

    def _was_imported(self, source: Source, operation: Operation) -> bool:
        """A plain `import` leaves no event, but the lines after it do."""
        runs = [new for new, _ in self._runs]
        return (
            operation.spot.kind == "import"
            and any(run.went_past(source, operation) for run in runs)
            and not any(run.has_failed_at(source, operation) for run in runs)
        )

    def _has_worked(self, occurrence: Occurrence) -> bool:
        source, use = occurrence
        operation = operations_of(source.text).by_extent.get(use.extent) if use.extent else None
        return operation is not None and bool(
            self._worked(source, operation) or self._was_imported(source, operation)
        )

    def _uses_of(self, path: str) -> Iterator[Occurrence]:
        """Those of a name, and of all that is made from it."""
        for question, occurrences in self._codebase.questions.items():
            is_use = type(question.reference) not in (Lost, Supports)
            if is_use and not question.guard.typing_only:
                steps = (dotted(step) or "" for step in _steps(question.reference))
                if any(is_under(step, [path]) for step in steps):
                    yield from occurrences

    def _is_patched(self, problem: Problem, api: Api) -> bool:
        """Whether the project may have set the name, or a step to it that the release lacks."""
        parts = problem.path.split(".")
        paths = [".".join(parts[: at + 1]) for at in range(len(parts))]
        names = [path.rpartition(".")[2] for path in paths if api.resolve(path).symbol is None]
        names += parts[-1:] * (problem.kind != NOT_CHECKED)
        is_opened = not {dotted(each) for each in self._codebase.opened}.isdisjoint(paths)
        return is_opened or not self._patched().suspected.isdisjoint(names)

    def _may_vary(self, problem: Problem, source: Source, operation: Operation) -> bool:
        """Whether the line may meet another class than the tests gave it."""
        reference = self._references.get((source.path, operation.extent))
        if reference is None or problem.grounds == "checker":
            return True
        is_given = any(type(step) is InstanceOf for step in _steps(reference))
        return is_given or type(start_of(reference)) is not Imported

    @cached_property
    def _references(self) -> dict[object, Reference]:
        return {
            (source.path, use.extent): question.reference
            for question, occurrences in self._codebase.questions.items()
            if type(question.reference) not in (Lost, Supports)
            for source, use in occurrences
        }

    @cached_property
    def _sources(self) -> dict[str, Source]:
        codebase = self._codebase
        return {shown_path(source.path, codebase.shown_from): source for source in codebase.sources}


def _remove(problem: Problem, place: Place, examined: Examined) -> None:
    """Another use on that line keeps the problem."""
    others = [at for at in examined.problems[problem] if at == place and at.extent != place.extent]
    examined.remove(problem, place)
    examined.add_all((problem, at) for at in others)


def _may_be_answered(problem: Problem, place: Place) -> bool:
    is_from_reading = problem.grounds != "run" and not problem.after
    return bool(place.extent) and is_from_reading and would_raise(problem)


def would_raise(problem: Problem) -> bool:
    """Whether a use that has the problem cannot run without an error."""
    is_swallowed = problem.kind == "unknown-keyword" and problem.severity != "breaking"
    return problem.kind in (*OF_NAMES, *OF_CALLS) and not is_swallowed


def _may_be_planted(operation: Operation, reached: Set[Reached]) -> bool:
    """A value of a module or a class does not say who put it there, as a function does.

    A plugin may have, or a test under a name that it computes.
    """
    is_shared = any(each.receiver in ("", "module", "type") for each in reached)
    return operation.spot.kind != "call" and is_shared


def _is_as_written(reached: Reached, problem: Problem, operation: Operation, api: Api) -> bool:
    """Whether what ran is the package's own, under the name that is in doubt."""
    name = operation.spot.name
    is_constructor = name == "__init__" and problem.kind in OF_CALLS
    is_named = reached.path.rpartition(".")[2] == name
    is_named = is_named and (is_constructor or problem.path.rpartition(".")[2] == name)
    return is_named and (problem.grounds == "name" or api.root_of(reached.module) is not None)


def _is_meant(reached: Reached, problem: Problem, api: Api) -> bool:
    """Whether it ran on the class that the problem is about. A subclass answers a mere doubt."""
    owner = api.resolve(problem.path.rpartition(".")[0]).symbol
    if owner is None or owner.kind != "class":
        return owner is not None and reached.receiver in ("", "module")
    if reached.receiver == owner.name or reached.path.startswith(f"{owner.key}."):
        return True
    classes = api.defined_as(reached.receiver) if problem.severity != "breaking" else ()
    return any(owner.key in each.ancestors for each in classes)


def _steps(reference: Reference) -> Iterator[Reference]:
    yield reference
    while isinstance(reference, Derived):
        yield (reference := reference.base)
