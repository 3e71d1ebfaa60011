"""Add what importing showed to what is known of a target."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from ...analysis.flow.codebase import Codebase
from ...analysis.hints import Remark
from ...analysis.problems import Place, not_checked
from ...execution.results import Failure, lacked_package
from ...support.files import shown_path
from ...support.words import code, count, listing, sentence
from ..wording import place_of
from .joining import Found, KnownProblems
from .side_import import SUBJECT, SideImport

IMPORT_FAILED = "import-failed"


def add_found(found: Iterable[Found], known: KnownProblems, codebase: Codebase) -> None:
    """A problem that is known already gains what was seen, and a suspected one is confirmed."""
    sources = cache(lambda: {shown_path(s.path, codebase.shown_from): s for s in codebase.sources})
    for package, problem, place in found:
        source, line = sources().get(place.file or ""), place.line or 0
        if source and source.ignores(problem.kind, known.statement_at(place).head[0], line):
            continue
        exception, _, message = (problem.after or "").partition(": ")
        failure = Failure("", exception=exception, message=message, place=place)
        there = known.explaining(failure) or known.explaining(failure, [package])
        if there and problem.severity == "breaking":
            traced = ("culprit", "last_good", "first_bad") if problem.culprit else ()
            seen = {name: getattr(problem, name) for name in ("before", "after", *traced)}
            known.confirm(there, there.package, **seen)
        elif not (there and there.problem.severity == "breaking"):
            known.problems[package].add(problem, place)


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
