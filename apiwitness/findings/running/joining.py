"""Join a failure to the finding that explains it, so that one break is one finding."""

import ast
import contextlib
import functools
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ...analysis.kinds import KINDS
from ...analysis.problems import NOT_CHECKED, Examined, Place, Problem
from ...analysis.reading.syntax import parse_file
from ...environments.project import UserProject
from ...execution.causes import beyond_own_code, is_in_shipped_code
from ...execution.results import Failure
from ...support.errors import InputError
from ...support.files import decode, read_bytes, shown_path


class Found(NamedTuple):
    """A problem at its place."""

    package: str
    """Empty if it is of no one package."""
    problem: Problem
    place: Place


class Statement(NamedTuple):
    """The lines of a statement."""

    head: range
    """Without its body."""
    whole: range
    """With the body of a class, which fails on its first line if a framework refuses a field."""


class KnownProblems:
    """One target's problems so far, by package."""

    def __init__(self, problems: Mapping[str, Examined], project: UserProject) -> None:
        self.problems = problems
        self._project = project
        self._statements = functools.cache(self._read_statements)

    def explaining(self, failure: Failure, culprits: Collection[str] = ()) -> Found | None:
        """The one that explains a failure, which experiments may have traced to `culprits`.

        It is in the statement that failed, and nothing points elsewhere. One that the package
        meets later, such as an override, has to be the culprit's and be named by the error.
        """
        words, error = set(re.findall(r"\w+", failure.message)), failure.exception.split(".")[-1]
        statements = [(place.file, self.statement_at(place)) for place in self._places(failure)]
        is_called_back = bool(beyond_own_code(failure)) and not is_in_shipped_code(failure)

        def weight(known: Found) -> tuple[bool, ...]:
            package, problem, place = known
            kind, is_break = KINDS[problem.kind], problem.severity == "breaking"
            is_named = (problem.parameter or problem.path.rpartition(".")[2]) in words
            is_there = any(
                place.file == file and place.line in (lines.whole if is_named else lines.head)
                for file, lines in statements
            )
            is_guilty, is_expected = package in culprits, error in kind.raises
            if _is_recorded(failure, problem):  # its package is only the recorder's guess
                fits = True
            elif is_break and failure.test in problem.tests:
                fits = is_guilty or not culprits
            elif not is_there:
                fits = is_break and is_named and is_guilty and is_called_back
                fits = fits and not kind.is_absence
            elif is_break:
                fits = is_named or is_guilty or is_expected or problem.grounds == "run"
                fits = fits or not culprits
            else:
                fits = (is_named or is_expected) and is_guilty if culprits else is_named
            return fits, _is_recorded(failure, problem), is_there, is_named, is_break, is_guilty

        candidates = (
            Found(package, problem, place)
            for package, examined in self.problems.items()
            for problem, place in examined
            if place.line and problem.kind not in (NOT_CHECKED, "deprecated")
        )
        best = max(candidates, key=weight, default=None)
        return best if best and weight(best)[0] else None

    def confirm(self, known: Found, package: str, **seen: Any) -> None:
        """Make a problem breaking, with what was `seen` there, and file it under a package."""
        problem = known.problem
        confirmed = with_seen(problem, severity="breaking", **seen)
        if package == known.package:
            self.problems[package].swap(problem, confirmed, known.place)
        else:
            self.problems[known.package].remove(problem, known.place)
            self.problems[package].add(confirmed, known.place)

    def statement_at(self, place: Place) -> Statement:
        """The innermost one."""
        line = place.line or 0
        around = (one for one in self._statements(place.file or "") if line in one.head)
        alone = Statement(range(line, line + 1), range(line, line + 1))
        return min(around, key=lambda one: len(one.head), default=alone)

    def _places(self, failure: Failure) -> list[Place]:
        """Its own, and that of its innermost frame in the project, which may be a test's."""
        folder, shown_from = self._project.folder, self._project.settings.shown_from
        own = [frame for frame in failure.frames if frame.source][-1:]
        inner = (Place(shown_path(folder / frame.file, shown_from), frame.line) for frame in own)
        return [place for place in (failure.place, *inner) if place.file and place.line]

    def _read_statements(self, file: str) -> list[Statement]:
        path = self._project.settings.shown_from / file
        drafts = {one.resolve(): content for one, content in (self._project.drafts or {}).items()}
        with contextlib.suppress(InputError, OSError, SyntaxError, ValueError, RecursionError):
            tree = parse_file(decode(drafts.get(path.resolve()) or read_bytes(path))).tree
            return [_lines_of(node) for node in ast.walk(tree) if isinstance(node, ast.stmt)]
        return []


def with_seen(problem: Problem, **seen: Any) -> Problem:
    """A problem with what a run showed. It keeps what an earlier run showed of the very line."""
    if problem.after:
        seen |= {"before": problem.before, "after": problem.after}
    seen["tests"] = tuple(sorted({*problem.tests, *seen.get("tests", ())}))
    return replace(problem, **seen)


def _is_recorded(failure: Failure, problem: Problem) -> bool:
    """Whether the recorder has put this very failure down to a difference that it saw."""
    if problem.kind == "command-failed":
        return not failure.test and bool(failure.frames or not failure.place.line)
    return problem.kind == "test-failed" and failure.test in problem.tests


def _lines_of(node: ast.stmt) -> Statement:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    lines, body = range(first, (node.end_lineno or first) + 1), getattr(node, "body", None)
    head = range(first, max(body[0].lineno, node.lineno + 1)) if body else lines
    return Statement(head, lines if isinstance(node, ast.ClassDef) else head)
