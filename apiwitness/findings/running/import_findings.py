"""Join what importing showed to what is known of a target, so that one break stays one finding."""

import ast
import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

from ...analysis.flow.codebase import Codebase
from ...analysis.hints import Remark
from ...analysis.kinds import KINDS
from ...analysis.problems import Examined, Place, Problem, not_checked
from ...analysis.reading.sources import Source
from ...execution.results import Failure
from ...support.files import shown_path
from ...support.words import code, count, listing, sentence
from ..missing import lacked_package
from ..wording import place_of
from .side_import import SUBJECT, SideImport

IMPORT_FAILED = "import-failed"


class Found(NamedTuple):
    """A problem at its place."""

    package: str
    """Empty if it is of no one package."""
    problem: Problem
    place: Place


class KnownProblems:
    """One target's problems so far, by package."""

    def __init__(self, problems: Mapping[str, Examined], codebase: Codebase) -> None:
        self._problems = problems
        self._codebase = codebase
        self._statement_at = cache(self._find_statement)

    def explains(self, failure: Failure) -> bool:
        """Whether a break is known there already."""
        there = self._at(failure.place, failure.summary)
        return any(found.problem.severity == "breaking" for found in there)

    def add(self, found: Iterable[Found]) -> None:
        """A problem that is known already gains what was seen, and a suspected one is confirmed."""
        for package, problem, place in found:
            source, line = self._sources.get(place.file or ""), place.line or 0
            if source and source.ignores(problem.kind, self._statement_at(place)[0][0], line):
                continue
            if not (there := self._at(place, problem.after or "")):
                self._problems[package].add(problem, place)
            elif problem.severity == "breaking" and not there[0].problem.after:
                package, known, at = there[0]
                examined = self._problems[package]
                examined.problems[known].remove(at)
                if not examined.problems[known]:
                    del examined.problems[known]
                seen = {"before": problem.before, "after": problem.after}
                examined.add(replace(known, severity="breaking", **seen), at)  # type: ignore[arg-type]

    def _at(self, place: Place, error: str) -> list[Found]:
        """The breaks in that statement, and first what the error names there."""
        if not (place.file and place.line):
            return []
        words, (head, whole) = set(re.findall(r"\w+", error)), self._statement_at(place)
        named, others = [], []
        for package, examined in self._problems.items():
            for problem, at in examined:
                if at.file != place.file or KINDS[problem.kind].severity != "breaking":
                    continue
                if at.line in whole and (problem.parameter or problem.path.split(".")[-1]) in words:
                    named.append(Found(package, problem, at))
                elif at.line in head and problem.severity == "breaking":
                    others.append(Found(package, problem, at))
        return named + others

    def _find_statement(self, place: Place) -> tuple[Sequence[int], Sequence[int]]:
        """The lines of the innermost statement at a place, without its body and with it.

        A class that a framework refuses for one of its fields fails on its first line.
        """
        source, line = self._sources.get(place.file or ""), place.line or 0
        head = whole = range(line, line + 1)
        with contextlib.suppress(SyntaxError, ValueError, RecursionError):
            for node in ast.walk(ast.parse(source.text if source else "")):
                if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0):
                    lines = range(node.lineno, (node.end_lineno or line) + 1)
                    body = getattr(node, "body", None)
                    head = range(node.lineno, max(body[0].lineno, line + 1)) if body else lines
                    whole = lines if isinstance(node, ast.ClassDef) else head
        return head, whole

    @cached_property
    def _sources(self) -> dict[str, Source]:
        codebase = self._codebase
        return {shown_path(s.path, codebase.shown_from): s for s in codebase.sources}


def note_unimported(failures: Sequence[Failure], own: SideImport) -> Iterator[Found]:
    """The entries for modules that import on no side, and for those that were not reached."""
    plan = own.plan
    # The tests' tools are seldom among the pins.
    shown = [f for f in failures if not (f.test in plan.tests and lacked_package(f.message))]
    shown.sort(key=lambda failure: (failure.test not in plan.settings, failure.test in plan.tests))
    if shown:
        names = listing((code(failure.test) for failure in shown), 3)
        message = f"{names} could not be imported on any side, and {'were' if shown[1:] else 'was'}"
        yield note(f"{message} only read", f"At {place_of(shown[0].place)}: {shown[0].summary}")
    if rest := own.run.unfinished:
        message = f"{count(len(rest), 'module')} could not be imported in time"
        yield note(message, "Raise limits.release_seconds.")


def note(message: str, advice: str) -> Found:
    """Something that was not imported, and that does not change the verdict."""
    problem = not_checked(SUBJECT, message, decisive=False, hints=(Remark(sentence(advice)),))
    return Found("", replace(problem, grounds="run"), Place())
