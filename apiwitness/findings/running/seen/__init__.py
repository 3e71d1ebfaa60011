"""What ran of the uses that reading found: it settles doubts, gives types, and is counted."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from ....analysis.flow.codebase import Codebase, Occurrence, Question
from ....analysis.problems import Examined
from ....execution.runner import Runner
from ...sides import Comparison, Side
from ...uses import PackageUses
from ..testing import Pair
from .counting import Counted, UseCounter
from .members import TypedUses, typed_uses
from .observing import Observation, PatchedNames
from .settling import Settlement

Problems = Mapping[Side, defaultdict[str, Examined]]


class SeenUses:
    """The recordings of one comparison, set against what reading found."""

    def __init__(
        self, codebase: Codebase, comparison: Comparison, uses: Mapping[str, PackageUses]
    ) -> None:
        self._codebase = codebase
        self._comparison = comparison
        self._uses = uses
        self._observed: dict[Runner, Observation] = {}
        self._runs: defaultdict[Side, list[tuple[Observation, Observation | None]]]
        self._runs = defaultdict(list)
        self._typed: defaultdict[str, dict[object, Occurrence]] = defaultdict(dict)
        self.briefs: set[str] = set()
        """Those of the problems that it added. They come from snapshots, and hold no value."""

    def add(self, pairs: Sequence[Pair], problems: Problems) -> None:
        """Check the uses that these runs give a type, and take back what they disprove."""
        runs = {}
        for pair in pairs:
            old = self._observe(pair.baseline, pair) if pair.baseline else None
            if (new := self._observe(pair.target, pair)).is_recorded:
                runs[pair.side] = new, old
                self._runs[pair.side].append((new, old))
        olds = list(dict.fromkeys(old for _, old in runs.values() if old))
        for package in self._comparison.packages:
            found = self._typed_uses(package.name, olds)
            typed = TypedUses(self._codebase, self._comparison, package, found)
            self._typed[package.name] |= typed.occurrences
            for side, (new, old) in runs.items():
                if old:
                    self.briefs |= typed.add_problems(side, new, old, problems[side][package.name])
        for side, made in self._runs.items():
            Settlement(self._codebase, side, made, lambda: self._patched).settle(problems[side])

    def count(self, problems: Problems) -> dict[str, Counted]:
        """By package. It goes by the tests, or by the import where those were not recorded."""
        recorded = [each for each in self._observed.values() if each.is_recorded]
        if not (observed := [each for each in recorded if not each.is_import] or recorded):
            return {name: Counted(uses.examiner.uses, ()) for name, uses in self._uses.items()}
        counter = UseCounter(self._codebase, observed, self._patched)
        return {
            name: counter.count(name, uses, self._typed[name], (f[name] for f in problems.values()))
            for name, uses in self._uses.items()
        }

    def _observe(self, runner: Runner, pair: Pair) -> Observation:
        if runner not in self._observed:
            self._observed[runner] = Observation(runner, pair)
        return self._observed[runner]

    def _typed_uses(
        self, name: str, observed: Sequence[Observation]
    ) -> Iterator[tuple[Question, Occurrence]]:
        comparison, examiner = self._comparison, self._uses[name].examiner
        if examiner.is_standard:  # Python's own modules are not recorded
            return
        sides = {
            side.label: side for side in filter(None, [comparison.baseline, *comparison.targets])
        }
        followed = set(self._typed[name]) | {
            (source.path, use.extent)
            for tally, is_checked in examiner.counted()
            for source, use in tally.occurrences
            if is_checked or any(a.problems or a.doubts for a in tally.answers.values())
        }
        for one in observed:
            side = comparison.baseline if comparison.is_move else sides.get(one.runner.label)
            if one.files and side and (release := side.seen(name)):
                yield from typed_uses(self._codebase, one, release.load().api, followed)

    @cached_property
    def _patched(self) -> PatchedNames:
        runner = next(iter(self._observed))
        return PatchedNames(runner.project.contents(runner.command.is_trusted).files)
