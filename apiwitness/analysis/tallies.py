"""Compare the releases' answers to one use, and decide which problems are reported.

A use that seems to fail on every release may have been misread. So a doubt is reported only if
another release is free of it.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.version import Version

from ..support.words import code
from .binding.answers import Answer
from .binding.positions import Binding
from .flow.codebase import Occurrence, Question
from .flow.references import Lost
from .hints import Availability
from .problems import NOT_CHECKED, Problem, not_checked
from .reading.documents import is_placeholder


@dataclass(frozen=True)
class SeenRelease:
    """A release that the uses were tried on."""

    version: Version
    is_tried: bool
    """Otherwise it gets no verdict, and serves only as a contrast."""
    is_installed: bool


@dataclass(slots=True)
class Tally:
    """One use's answers, by the position of the release among those seen."""

    question: Question
    occurrences: list[Occurrence]
    answers: dict[int, Answer] = field(default_factory=dict)
    bindings: dict[int, Binding] = field(default_factory=dict)

    def problems(
        self, releases: Sequence[SeenRelease], unimported: Collection[Path]
    ) -> Iterator[tuple[int, Problem]]:
        """The certain problems, and the doubts that another release is free of."""
        for at, answer in self.answers.items():
            if not releases[at].is_tried:
                continue
            for problem in answer.problems:
                if problem.kind == NOT_CHECKED and not self._is_needed(
                    problem, releases, unimported
                ):
                    problem = replace(problem, decisive=False)
                is_lost = problem.is_left_undone and self._free_of(problem, at, releases)
                yield at, replace(problem, severity="breaking") if is_lost else problem
            for doubt in answer.doubts:
                if fine := self._free_of(doubt, at, releases):
                    doubt = replace(doubt, severity="breaking") if doubt.is_left_undone else doubt
                    yield at, self._confirmed(doubt, fine, releases)

    def places_of(self, problem: Problem) -> list[Occurrence]:
        """Where to report a problem. A placeholder in a document, such as `your_key`, is not."""
        if is_placeholder(problem.parameter or problem.path) and all(
            _has(answer, problem) for answer in self.answers.values()
        ):
            return [each for each in self.occurrences if not each.source.is_document]
        return self.occurrences

    def is_unexplained(self, releases: Sequence[SeenRelease]) -> bool:
        """Whether it seems to fail on every release seen, which may be our mistake."""
        return any(
            doubt.severity == "breaking" and not self._free_of(doubt, at, releases)
            for at, answer in self.answers.items()
            for doubt in answer.doubts
        )

    @property
    def is_operation(self) -> bool:
        """False for a value that is merely handed on."""
        return type(self.question.reference) is not Lost

    @property
    def is_left_undone(self) -> bool:
        """Whether `except Exception` hides its failure, and does nothing in its place."""
        answers = self.answers.values()
        return any(p.is_left_undone for one in answers for p in (*one.problems, *one.doubts))

    def why_not_followed(self, releases: Sequence[SeenRelease]) -> str | None:
        """None if it was checked on some release, or may be no use of the package."""
        answers = [answer for at, answer in self.answers.items() if releases[at].is_tried]
        if self.is_unexplained(releases):
            return "it does not fit what we took the object for, on any release"
        if any(answer.is_followed for answer in self.answers.values()):
            return None
        return next((answer.why_not for answer in answers if answer.why_not), None)

    def _free_of(self, doubt: Problem, at: int, releases: Sequence[SeenRelease]) -> list[int]:
        fine = [
            other
            for other, answer in self.answers.items()
            if (answer.is_followed or (answer.has_name and doubt.kind == "missing-name"))
            and not _has(answer, doubt)
            and (
                doubt.severity == "breaking"
                or releases[other].is_tried
                or releases[other].is_installed
            )
        ]
        if doubt.kind != "unknown-keyword" or doubt.severity == "breaking":
            return fine
        # A keyword that `**kwargs` passes on is news only if it used to be a parameter.
        return [
            other
            for other in fine
            if (releases[other].is_installed or releases[other].version < releases[at].version)
            and (callee := self.answers[other].callee)
            and any(doubt.parameter in parameter.keywords for parameter in callee.parameters or ())
        ]

    def _confirmed(
        self, doubt: Problem, fine: list[int], releases: Sequence[SeenRelease]
    ) -> Problem:
        if doubt.kind == "missing-name" and all(self.answers[at].is_by_build for at in fine):
            message = f"{code(doubt.path)} is not in this build of Python, but may be in others"
            brief = f"could not check {code(doubt.path)}"
            return not_checked(doubt.path, message, brief, doubt.severity == "breaking")
        is_absence = doubt.kind in ("missing-name", "unknown-keyword")
        if is_absence and not any(releases[at].is_tried for at in fine):
            other = releases[fine[0]].version
            is_older = other < next(release.version for release in releases if release.is_tried)
            hint = Availability("older" if is_older else "newer", str(other))
            doubt = replace(doubt, hints=(hint, *doubt.hints))
        if (
            doubt.grounds == "inferred"
            and doubt.severity == "breaking"
            and self._is_on_installed(doubt, releases)
        ):
            return replace(doubt, severity="risky")  # the project runs in spite of it
        return doubt

    def _is_needed(
        self, problem: Problem, releases: Sequence[SeenRelease], unimported: Collection[Path]
    ) -> bool:
        """Whether the project depends on what could not be checked."""
        if not any(source.was_named or source.role != "other" for source, _ in self.occurrences):
            return False
        if any(answer.is_followed for answer in self.answers.values()):
            return True  # another release has it in order
        is_declared = all(answer.is_declared for answer in self.answers.values())
        if is_declared and self._is_on_installed(problem, releases):
            return False  # it needs a set-up that the project has, and our sandbox lacks
        is_sound = is_declared and all(answer.needs_setup for answer in self.answers.values())
        return not self.question.guard.is_deferred and any(
            source.was_named
            or not (
                source.role == "other"
                or source.is_notebook
                or (is_sound and source.path in unimported)
            )
            for source, _ in self.occurrences
        )

    def _is_on_installed(self, problem: Problem, releases: Sequence[SeenRelease]) -> bool:
        """Whether the release that the project runs on has that problem too."""
        return any(
            releases[at].is_installed and _has(answer, problem)
            for at, answer in self.answers.items()
        )


def _has(answer: Answer, problem: Problem) -> bool:
    return any(
        other.parameter == problem.parameter or (other.kind in ("missing-name", "missing-module"))
        for other in (*answer.problems, *answer.doubts)
        if other.kind != "deprecated"
    )
