"""Turn the deprecation warnings of both sides into problems, and give their words to breaks."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from packaging.version import Version

from ...analysis.hints import Remark, spell_hints
from ...analysis.problems import NOT_CHECKED, Examined, Place, Problem
from ...analysis.reading.sources import Source, read_source
from ...execution.results import Deprecation, Run
from ...execution.runner import Runner
from ...support.installed import PYTHON
from ...support.words import code, sentence
from .testing import Pair

DEPRECATED = "deprecated"
STOPPED = "The new side no longer warns, so the change may have come."


class _Warned(NamedTuple):
    """What one package said at one line, on one side."""

    warnings: list[Deprecation]
    version: str | None

    @property
    def words(self) -> str:
        return " ".join(dict.fromkeys(sentence(f"{w.category}: {w.text}") for w in self.warnings))

    @property
    def name(self) -> str:
        package = self.warnings[0].package
        return "Python" if package == PYTHON else package or "compiled code"

    def hint(self, verb: str) -> Remark:
        where = f"With {self.name} {self.version}, this" if self.version else "This"
        texts = " ".join(dict.fromkeys(warning.text for warning in self.warnings))
        return Remark(sentence(f"{where} line {verb}: {texts}"))


def add_deprecations(pair: Pair, found: defaultdict[str, Examined]) -> None:
    """Add the warnings to a target's problems, which must already hold all that breaks."""
    is_move, baseline = pair.comparison.is_move, pair.baseline
    if is_move and baseline and _versions(baseline) == _versions(pair.target):
        return  # nothing moves
    # The lines of an edited project are not those that ran on the baseline.
    is_comparable = baseline and baseline.project.drafts == pair.target.project.drafts
    old, new = _by_line(baseline if is_comparable else None), _by_line(pair.target)
    source = functools.cache(functools.partial(_source, pair.target))
    for place, package in dict.fromkeys([*new, *old]):
        before, after = old.get((place, package)), new.get((place, package))
        if before and not after and (is_move or _is_earlier(before, pair.target)):
            _add_to_breaks(before.hint("warned"), place, found.values())
        # A range has a row for each release of the packages that were asked about.
        is_wanted = is_move or (after and package in pair.side.releases)
        if is_wanted and not _is_ignored(place, source):
            _add(_problem(before, after, pair.target.first), place, found[package])


def _versions(runner: Runner) -> dict[str, str]:
    return {**runner.installation.lock.versions, PYTHON: runner.installation.interpreter.minor}


def _is_earlier(warned: _Warned, target: Runner) -> bool:
    later = _versions(target).get(warned.warnings[0].package)
    return bool(warned.version and later and Version(warned.version) < Version(later))


def _by_line(runner: Runner | None) -> dict[tuple[Place, str], _Warned]:
    if runner is None:
        return {}
    grouped, versions = dict[tuple[Place, str], _Warned](), _versions(runner)
    for warning in runner.first.deprecations:
        empty = _Warned([], versions.get(warning.package))
        grouped.setdefault((warning.place, warning.package), empty).warnings.append(warning)
    return grouped


def _source(runner: Runner, file: str) -> Source:
    path = runner.project.settings.shown_from / file
    return read_source(path, draft=(runner.project.drafts or {}).get(path))


def _is_ignored(place: Place, source: Callable[[str], Source]) -> bool:
    return source(place.file or "").ignores(DEPRECATED, place.line or 0, place.line or 0)


def _problem(before: _Warned | None, after: _Warned | None, run: Run) -> Problem:
    latest = after or before
    assert latest
    first = latest.warnings[0]
    what = code(first.path) if "." in first.path else latest.name
    tests = {test for side in (before, after) if side for w in side.warnings for test in w.tests}
    hints = [latest.hint("warns" if after else "warned")]
    # A run that failed may not have come as far as the line.
    if not after and (tests <= run.passed if tests else run.is_clean):
        hints.append(Remark(STOPPED))
    return Problem(
        DEPRECATED,
        "risky",
        first.path or first.package,
        f"This use of {what} is deprecated",
        "",
        hints=tuple(hints),
        grounds="run",
        before=before.words if before else None,
        after=after.words if after else None,
        tests=tuple(sorted(tests)),
    )


def _add(problem: Problem, place: Place, examined: Examined) -> None:
    """One that reading or another run has found stays one, and keeps its grounds."""
    words = f"{problem.path} {problem.before} {problem.after}"

    def is_named(other: Problem) -> bool:
        return (other.parameter or other.path.rpartition(".")[2]) in words

    known = [pair for pair in examined if pair[0].kind == DEPRECATED and _is_at(pair[1], place)]
    same = [pair for pair in known if is_named(pair[0]) or pair[0].grounds == "run"]
    if not same:
        examined.add(problem, place)
    for other, at in same:
        has_words = other.grounds == "run" or spell_hints(other.hints)
        joined = replace(
            other,
            hints=other.hints if has_words else problem.hints,
            before=problem.before or other.before,
            after=problem.after or other.after,
            tests=tuple(sorted({*other.tests, *problem.tests})),
        )
        examined.swap(other, joined, at)


def _add_to_breaks(hint: Remark, place: Place, found: Iterable[Examined]) -> None:
    """What the old release said at a line is the best account of why it breaks."""
    for examined in found:
        for problem, at in [pair for pair in examined if _is_at(pair[1], place)]:
            if problem.kind not in (DEPRECATED, NOT_CHECKED) and hint not in problem.hints:
                examined.swap(problem, replace(problem, hints=(*problem.hints, hint)), at)


def _is_at(place: Place, ran: Place) -> bool:
    """A call that spans lines runs on one of them, and reading may point to another."""
    first, _, last, _ = place.extent or (0, 0, 0, 0)
    return place.file == ran.file and (place.line == ran.line or first <= (ran.line or 0) <= last)
