"""What becomes of a problem under `try` or `TYPE_CHECKING`."""

from collections.abc import Iterator
from dataclasses import replace

from ...findings.problems import NOT_CHECKED, Problem
from ..flow.codebase import Question
from ..flow.conditions import ANY_ERROR
from ..flow.references import (
    Guard,
)


def under_guard(problems: list[Problem], question: Question) -> Iterator[Problem]:
    """Code that falls back from the very error is right. Under a catch-all, it may only limp on."""
    guard = question.guard
    for problem in problems:
        if _catches(guard, problem, question.is_import):
            continue
        if guard.typing_only and problem.kind == NOT_CHECKED:
            continue
        if problem.severity == "breaking" and guard.typing_only:
            yield replace(
                problem,
                severity="risky",
                message=f"{problem.message}; only type checkers will mind",
            )
        elif (
            problem.severity == "breaking"
            and ANY_ERROR in guard.caught
            and problem.kind not in ("dropped-keyword", "missing-await")
        ):
            yield replace(
                problem, severity="risky", message=f"{problem.message}; the error is caught"
            )
        else:
            yield problem


def _catches(guard: Guard, problem: Problem, is_import: bool) -> bool:
    if problem.kind == "missing-module" or (is_import and problem.kind == NOT_CHECKED):
        return bool(guard.caught & {"ImportError", "ModuleNotFoundError", ANY_ERROR})
    if problem.kind in ("missing-name", NOT_CHECKED):
        return bool(
            guard.caught & ({"ImportError", ANY_ERROR} if is_import else {"AttributeError"})
        )
    return (
        problem.kind not in ("deprecated", "dropped-keyword", "missing-await")
        and "TypeError" in guard.caught
    )
