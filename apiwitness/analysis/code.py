"""Examine releases for everything that the user's code asks of them."""

from collections import defaultdict
from dataclasses import dataclass, field

from reconcile.snapshot import Snapshot

from ..findings.models import Uses
from ..findings.problems import NOT_CHECKED, Examined, Problem
from ..render.words import code
from .binding.answers import answer
from .binding.guards import GuardedEvaluator
from .binding.positions import Binding, binding_of, rebindings
from .binding.subclasses import Expectation, expectations
from .flow.codebase import Codebase, Occurrence, Question
from .flow.linking import origins_of
from .flow.references import Positional, Unbound, start_of
from .places import Places


@dataclass(slots=True)
class _Tally:
    """What the releases said to one use, by their position."""

    question: Question
    occurrences: list[Occurrence]
    asked: bool = False
    resolved: set[int] = field(default_factory=set)
    problems: dict[int, list[Problem]] = field(default_factory=dict)
    doubts: dict[int, list[Problem]] = field(default_factory=dict)
    bindings: dict[int, Binding] = field(default_factory=dict)
    path: str = ""
    positional: tuple[Positional, ...] = ()


class CodeExaminer:
    """Examines one package's releases for a codebase's uses and subclasses."""

    def __init__(
        self, codebase: Codebase, roots: frozenset[str], installed: str | None = None
    ) -> None:
        """`installed` is the release in the project's own environment, if that is known."""
        self._codebase = codebase
        self._roots = roots
        self._installed = installed
        self._places = Places(codebase.shown_from)
        self._releases: list[Examined] = []
        self._versions: list[str] = []
        self._expectations: defaultdict[tuple[int, str], dict[int, Expectation]] = defaultdict(dict)
        self._tallies = [
            _Tally(q, occurrences)
            for q, occurrences in codebase.questions.items()
            if self._concerns(q, occurrences)
        ]

    def _concerns(self, question: Question, occurrences: list[Occurrence]) -> bool:
        tops = {root.partition(".")[0] for root in self._roots}
        origins = {origin.partition(".")[0] for origin in origins_of(question.reference)}
        if "" not in origins:
            return bool(origins & tops)
        # A bare name in an example is ours only in a document about the package, and nobody else's.
        start = start_of(question.reference)
        name = start.name if type(start) is Unbound else ""
        is_others = name in self._codebase.defined or any(
            o.partition(".")[0] not in tops for o in self._codebase.imported.get(name, ())
        )
        return not is_others and all(occurrence.source.mentions(tops) for occurrence in occurrences)

    def examine(self, snapshot: Snapshot, python: str | None, examined: Examined) -> None:
        """Put every use to a release's snapshot."""
        self.examine_release(GuardedEvaluator(snapshot.api, self._roots), examined)

    def examine_release(self, release: GuardedEvaluator, examined: Examined) -> None:
        """Put every use to a release, whose evaluator other examiners may share."""
        at = len(self._releases)
        self._releases.append(examined)
        self._versions.append(release.api.package.version)
        bindings: dict[str, Binding] = {}
        for tally in self._tallies:
            result = answer(tally.question, release, self._codebase)
            if result is None:
                continue
            tally.asked = True
            if result.resolved:
                tally.resolved.add(at)
            if result.problems:
                tally.problems[at] = result.problems
            if result.doubts:
                tally.doubts[at] = result.doubts
            if result.callee and result.positional and result.callee.parameters:
                key = result.callee.key
                tally.bindings[at] = bindings.get(key) or bindings.setdefault(
                    key, binding_of(result.callee)
                )
                tally.path, tally.positional = result.path, result.positional
        for number, subclass in enumerate(self._codebase.subclasses):
            for expectation in expectations(subclass, release):
                self._expectations[number, expectation.topic][at] = expectation

    def conclude(self) -> None:
        """Weigh the releases' answers against each other, and add the problems."""
        for tally in self._tallies:
            for at, problems in tally.problems.items():
                self._report(at, problems, tally.occurrences)
            for at, doubts in tally.doubts.items():
                self._report(
                    at,
                    [doubt for doubt in doubts if _is_avoidable(doubt, tally)],
                    tally.occurrences,
                )
        self._conclude_subclasses()
        likeliest = sorted(
            range(len(self._releases)),
            key=lambda at: (self._versions[at] != self._installed, self._releases[at].fails),
        )
        for tally in self._tallies:
            for at, problem in rebindings(
                tally.path, tally.positional, tally.bindings, likeliest, self._versions
            ):
                self._report(at, [problem], tally.occurrences)
        self._conclude_unreadable()

    @property
    def uses(self) -> Uses:
        """How many uses were checked, and how many could not be followed."""
        checked = sum(len(tally.occurrences) for tally in self._tallies if tally.resolved)
        asked = sum(
            len(t.occurrences)
            for t in self._tallies
            if t.asked and (t.resolved or type(t.question.reference) is not Unbound)
        )
        return Uses(files=len(self._codebase.sources), checked=checked, unresolved=asked - checked)

    def _report(self, at: int, problems: list[Problem], occurrences: list[Occurrence]) -> None:
        for problem in problems:
            places = [
                self._places.at(source, use.line)
                for source, use in occurrences
                if not source.ignores(problem.kind, use.statement_line or use.line, use.last_line)
            ]
            if places:
                self._releases[at].add(problem, *places)

    def _conclude_subclasses(self) -> None:
        for (number, _), by_release in self._expectations.items():
            source = self._codebase.subclasses[number].occurrence.source
            is_ever_fine = any(expectation.problem is None for expectation in by_release.values())
            for at, (line, _, problem, needs_contrast) in by_release.items():
                if (
                    problem
                    and (is_ever_fine or not needs_contrast)
                    and not source.ignores(problem.kind, line, line)
                ):
                    self._releases[at].add(problem, self._places.at(source, line))

    def _conclude_unreadable(self) -> None:
        """A file that may use the package, and could not be read, keeps a release from being
        compatible."""
        tops = {root.partition(".")[0] for root in self._roots}
        for source in self._codebase.sources:
            if source.problem and source.mentions(tops) and not source.ignores(NOT_CHECKED, 0, 0):
                place = self._places.at(source, 1)._replace(source=None)
                name = code(place.file or "")
                problem = Problem(
                    NOT_CHECKED,
                    "risky",
                    place.file or "",
                    f"{name} could not be checked: {source.problem}",
                    f"could not check {name}",
                )
                for examined in self._releases:
                    examined.add(problem, place)


def _is_avoidable(doubt: Problem, tally: _Tally) -> bool:
    def has_it(at: int) -> bool:
        found = (*tally.problems.get(at, ()), *tally.doubts.get(at, ()))
        return any(
            other.parameter == doubt.parameter
            or (other.kind.startswith("missing-") and not other.parameter)
            for other in found
            if other.kind != "deprecated"
        )

    return not all(map(has_it, tally.resolved))
