"""What becomes of a problem under `try` or `TYPE_CHECKING`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..flow.conditions import ANY_ERROR, UNDONE
from ..flow.references import Guard
from ..kinds import KINDS
from ..problems import NOT_CHECKED, Problem


def under_guard(problems: Iterable[Problem], guard: Guard, is_import: bool) -> Iterator[Problem]:
    """Drop the problems whose error is handled, and make risky those under a catch-all."""
    for problem in problems:
        if _catches(guard, problem, is_import):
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
                problem,
                severity="risky",
                message=f"{problem.message}; the error is caught",
                # Asking for `__version__` is only a probe.
                is_left_undone=UNDONE in guard.caught and not problem.path.endswith("__"),
            )
        else:
            yield problem


def _catches(guard: Guard, problem: Problem, is_import: bool) -> bool:
    kind = problem.kind
    if kind == NOT_CHECKED:
        kind = "missing-module" if is_import else "missing-name"
    if kind == "missing-name" and is_import:
        return bool(guard.caught & {"ImportError", ANY_ERROR})
    catchers = {*KINDS[kind].raises, *([ANY_ERROR] if kind == "missing-module" else [])}
    return bool(guard.caught & catchers)
