"""Check the uses that reading could not follow, with the classes that a recording shows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from reconcile.api import Api
from reconcile.behaviour.usage import Reached
from reconcile.symbols import Symbol

from ....analysis.flow.codebase import Codebase, Occurrence, Question
from ....analysis.flow.recording import Use
from ....analysis.flow.references import Imported, InstanceOf, Member, Reference, Settled
from ....analysis.operations import operations_of
from ....analysis.problems import NOT_CHECKED, Examined, Place, Problem
from ....analysis.reading.sources import Source
from ....support.files import shown_path
from ...sides import Comparison, ImportedPackage, Side
from ...uses import PackageUses
from ..joining import with_seen
from .observing import Observation
from .settling import would_raise

Questions = defaultdict[Question, list[Occurrence]]


def typed_uses(
    codebase: Codebase, observed: Observation, api: Api, followed: Collection[object]
) -> Iterator[tuple[Question, Occurrence]]:
    """The uses of members of the package's classes that worked, but for those that reading has
    `followed`, which are given by their paths and extents."""
    for source in (source for source in codebase.sources if source.path in observed.files):
        for operation in operations_of(source.text).by_extent.values():
            if not operation.is_member or (source.path, operation.extent) in followed:
                continue
            seen, (line, _, name) = observed.seen(source, operation), operation.spot
            if seen is None or seen.has_raised or len(seen.sites) > 1 < len(seen.reached):
                continue
            classes = filter(None, (_class_of(each, name, api) for each in seen.reached))
            for path in sorted({cls.path for cls in classes}):
                reference = Member(InstanceOf(Settled(_reference_to(path, api))), name)
                guard = codebase.guard_at(source.path, line, [name])
                use = Use(reference, line, operation.extent[2], guard, operation.extent)
                yield Question(reference, guard, operation.arguments), Occurrence(source, use)


def _class_of(reached: Reached, name: str, api: Api) -> Symbol | None:
    """The class of the object, or else the one that defines the member."""
    key, _, last = reached.path.rpartition(".")
    if last != name or not reached.receiver or api.root_of(key) is None:
        return None
    definer = api.symbols.get(key) or api.resolve(key).symbol
    if definer is None or definer.kind != "class":
        return None
    named = api.defined_as(reached.receiver)
    below = [each for each in named if definer.key in each.ancestors and not reached.is_own]
    cls = below[0] if len(below) == 1 else definer
    return cls if api.attribute(cls, name).presence == "present" else None


def _reference_to(path: str, api: Api) -> Reference:
    above, _, name = path.rpartition(".")
    is_module = not above or api.module(path).presence == "present"
    return Imported(path) if is_module else Member(_reference_to(above, api), name)


class TypedUses:
    """The uses of one package whose objects a recording has shown, on each side."""

    def __init__(
        self,
        codebase: Codebase,
        comparison: Comparison,
        package: ImportedPackage,
        found: Iterable[tuple[Question, Occurrence]],
    ) -> None:
        self.occurrences: dict[object, Occurrence] = {}
        """By their paths and extents."""
        questions: Questions = defaultdict(list)
        for question, occurrence in found:
            if occurrence not in questions[question]:
                questions[question].append(occurrence)
            self.occurrences[occurrence.source.path, occurrence.use.extent] = occurrence
        shown = codebase.shown_from
        self._sources = {shown_path(s.path, shown): s for s, _ in self.occurrences.values()}
        only = replace(
            codebase, questions=questions, untyped=defaultdict(list), sources=[], subclasses=[]
        )
        self.uses = PackageUses(only, comparison, replace(package, paths=())) if questions else None

    def add_problems(
        self, side: Side, new: Observation, old: Observation, to: Examined
    ) -> set[str]:
        """Add what the side's snapshot has against them, and return the briefs."""
        briefs = set()
        for problem, place in self.uses.problems(side) if self.uses else ():
            source = self._sources.get(place.file or "")
            if source and problem.kind != NOT_CHECKED and _is_met(problem, source, place, new, old):
                _add(problem, place, to)
                briefs.add(problem.brief)
        return briefs


def _is_met(
    problem: Problem, source: Source, place: Place, new: Observation, old: Observation
) -> bool:
    """Whether the line runs on the target, or would but for an earlier failure.

    Reading cannot decide a test of an object that it does not know, which may lead around the line.
    """
    operation = place.extent and operations_of(source.text).by_extent.get(place.extent)
    if not (operation and (before := old.seen(source, operation))):
        return False
    if new.has_raised(source, operation) or new.has_failed_at(source, operation):
        return True
    if after := new.seen(source, operation):  # it worked, so only a silent change is left
        classes = [{each.receiver for each in seen.reached} for seen in (before, after)]
        return classes[0] == classes[1] and not would_raise(problem)
    was, now = old.runner.first, new.runner.first
    is_worse = bool(was.passed - now.passed) or (was.is_clean and not now.is_clean)
    return is_worse and not (before.scopes <= now.passed or operation.is_adaptive)


def _add(problem: Problem, place: Place, examined: Examined) -> None:
    """It takes the place of a guess by name, and of an import that failed for it."""
    name = problem.parameter or problem.path.rpartition(".")[2]
    for known, at in list(examined):
        if (at.file, at.line) != (place.file, place.line):
            continue
        is_same = name == (known.parameter or known.path.rpartition(".")[2])
        is_same = is_same and (known.kind == "deprecated") == (problem.kind == "deprecated")
        is_result = known.kind == "import-failed" and name in (known.after or "")
        if is_same and known.grounds != "name":
            return
        if is_same or (is_result and problem.severity == "breaking"):
            examined.remove(known, at)
            if known.after:
                seen = {"before": known.before, "after": known.after, "tests": known.tests}
                problem = with_seen(problem, severity=known.severity, **seen)
    examined.add(problem, place)
