"""Add the checker's findings to a release's, without saying anything twice."""

from collections import defaultdict
from collections.abc import Iterable

from ..problems import NOT_CHECKED, Examined, Place, Problem
from .comparing import TypeFinding


def add_type_findings(findings: Iterable[TypeFinding], examined: Examined) -> None:
    """Add to a release's problems those that it does not have yet, by whatever means."""
    found: defaultdict[tuple[str | None, int | None], list[tuple[Problem, Place]]]
    found = defaultdict(list)
    for problem, places in examined.problems.items():
        for place in places if problem.kind not in ("deprecated", NOT_CHECKED) else ():
            found[place.file, place.line].append((problem, place))
    for finding in sorted(findings, key=lambda finding: not finding.is_confirmed):
        problem, place = finding.problem, finding.place
        there = [entry for line in finding.lines for entry in found[place.file, line]]
        same = [entry for entry in there if not finding.is_confirmed or _is_same(entry[0], problem)]
        if any(other.grounds != "name" or not finding.is_confirmed for other, _ in same):
            continue
        for guess, where in same:
            examined.problems[guess].remove(where)
            found[where.file, where.line].remove((guess, where))
            if not examined.problems[guess]:
                del examined.problems[guess]
        examined.add(problem, place)
        found[place.file, place.line].append((problem, place))


def _is_same(one: Problem, other: Problem) -> bool:
    if one.parameter or other.parameter:
        return one.parameter == other.parameter
    name, kind = other.path.rpartition(".")[2], other.kind
    return name in one.path.split(".") or (one.kind == kind and kind != "missing-name")
