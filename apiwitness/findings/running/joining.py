"""Join a failure to the finding from reading that explains it, so that one break is one finding."""

import ast
import contextlib
import functools
import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from ...analysis.kinds import KINDS
from ...analysis.problems import NOT_CHECKED, Examined, Place, Problem
from ...environments.project import UserProject
from ...execution.causes import beyond_own_code, is_in_shipped_code
from ...execution.results import Failure
from ...support.errors import InputError
from ...support.files import decode, read_bytes, shown_path


class Known(NamedTuple):
    """A problem that has been found already, at one of its places."""

    package: str
    problem: Problem
    place: Place


class Explanations:
    """The problems of one target that could explain a failure."""

    def __init__(self, found: Mapping[str, Examined], project: UserProject) -> None:
        self._project = project
        self._known = [
            Known(package, problem, place)
            for package, examined in found.items()
            for problem, place in examined
            if place.line and problem.kind not in (NOT_CHECKED, "deprecated")
        ]
        self._statements = functools.cache(self._read_statements)

    def of(self, failure: Failure, culprits: Collection[str] = ()) -> Known | None:
        """The one that explains a failure, which experiments may have traced to `culprits`.

        It is in the statement that failed, and nothing points elsewhere. One that the package
        meets later, such as an override, has to be the culprit's and be named by the error.
        """
        words = set(re.findall(r"\w+", failure.message))
        statements = list(self._failed_statements(failure))
        error = failure.exception.rpartition(".")[2]
        is_called_back = bool(beyond_own_code(failure)) and not is_in_shipped_code(failure)

        def weight(known: Known) -> tuple[bool, ...]:
            problem, place, kind = known.problem, known.place, KINDS[known.problem.kind]
            is_there = any(place.file == file and place.line in at for file, at in statements)
            is_named = (problem.parameter or problem.path.rpartition(".")[2]) in words
            is_guilty, is_break = known.package in culprits, problem.severity == "breaking"
            if failure.test in problem.tests and is_break:  # the recorder saw it in this test
                fits = is_guilty or not culprits
            elif not is_there:
                fits = (
                    is_named and is_guilty and is_break and is_called_back and not kind.is_absence
                )
            elif is_break:
                is_expected = error in kind.raises or problem.grounds == "run"
                fits = is_named or is_guilty or is_expected or not culprits
            else:
                fits = is_guilty or (is_named and not culprits)
            return fits, is_there, is_named, is_break, is_guilty

        best = max(self._known, key=weight, default=None)
        return best if best and weight(best)[0] else None

    def _failed_statements(self, failure: Failure) -> Iterator[tuple[str, range]]:
        """The innermost of the project's own, and the one that the failure is placed at."""
        project, own = self._project, [frame for frame in failure.frames if frame.source]
        for frame in own:
            file = shown_path(project.folder / frame.file, project.settings.shown_from)
            is_placed = (file, frame.line) == (failure.place.file, failure.place.line)
            if (line := frame.line) and (is_placed or frame is own[-1]):
                around = [lines for lines in self._statements(frame.file) if line in lines]
                yield file, min(around, key=len, default=range(line, line + 1))

    def _read_statements(self, file: str) -> list[range]:
        """The lines of each statement without its body. A class fails as a whole, though."""
        path = self._project.folder / file
        draft = (self._project.drafts or {}).get(path)
        with contextlib.suppress(InputError, OSError, SyntaxError, ValueError, RecursionError):
            tree = ast.parse(decode(read_bytes(path) if draft is None else draft))
            return [_lines_of(node) for node in ast.walk(tree) if isinstance(node, ast.stmt)]
        return []


def _lines_of(node: ast.stmt) -> range:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    body = None if isinstance(node, ast.ClassDef) else getattr(node, "body", None)
    return range(first, max(body[0].lineno, first + 1) if body else (node.end_lineno or first) + 1)
