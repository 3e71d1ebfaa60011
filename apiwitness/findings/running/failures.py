"""Turn what fails on a target, and did not on its baseline, into problems with a culprit."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from packaging.version import Version

from ...analysis.hints import Remark
from ...analysis.kinds import KINDS
from ...analysis.problems import Examined, Problem, not_checked
from ...execution.causes import Cause, by_cause, is_in_shipped_code, masked, symptom
from ...execution.comparison import (
    failures_among,
    flaky_problem,
    lost_problem,
    lost_tests,
    shown_command,
    tests_under,
)
from ...execution.culprits import Blame, Culprit, CulpritSearch, Tracing
from ...execution.mixing import versions_of
from ...execution.results import Failure, Run
from ...execution.runner import compare_sides
from ...execution.trials import Trials
from ...support.installed import PYTHON
from ...support.words import code, count, listing, sentence, shorten
from ..sides import Side
from .joining import Found, KnownProblems
from .testing import Pair

TEST_KINDS = ("test-failed", "command-failed", "import-failed")
MOST_CAUSES = 500
LONGEST_ERROR = 240


class Failures:
    """Traces the failures of one state of the project."""

    def __init__(self) -> None:
        self.searches: dict[Side, CulpritSearch] = {}
        """For the target of a move, if something fails there."""
        self.import_searches: dict[Side, CulpritSearch] = {}
        """The same for what only importing the project shows."""
        self.floors: Mapping[str, Version] = {}
        """The oldest release of some packages that the code runs on, once it has been fixed."""
        self._known: dict[object, list[Culprit]] = {}
        """The culprits of each cause in a range, which is traced on one release for all."""

    def tracings(self, side: Side) -> list[Tracing]:
        """What the searches found on a target."""
        return [of[side].found for of in (self.searches, self.import_searches) if side in of]

    def add_problems(
        self, pairs: Sequence[Pair], problems: Mapping[Side, defaultdict[str, Examined]]
    ) -> None:
        """Add the tests that fail on each target, and those that did not run there."""
        for pair in pairs:
            run, found = pair.target.first, problems[pair.side]
            lost = lost_tests(pair.baseline.first.passed, run.passed) if pair.baseline else []
            # What fails on the baseline hides nothing of a target on which all passes.
            if run.is_clean and not lost:
                continue
            with pair.progress.phase("Running", 1), pair.progress.step(pair.target.label):
                result = compare_sides(pair.baseline, pair.target)
            tracing = Tracing(untraced=by_cause(result.failures))
            if result.failures and pair.baseline and pair.comparison.is_move:
                tracing = self._trace_move(pair, result.failures, result.flaky, found)
            elif result.failures and pair.baseline:
                tracing = self._trace_release(pair, tracing.untraced, pairs)
            found[pair.package].add_all(result.problems)
            if result.lost and pair.baseline:
                _strike_blamed(result.lost, tracing, pair.baseline.first, run, found[pair.package])
            if flaky := sorted(tracing.flaky.difference(result.flaky)):
                is_open = not pair.target.first.passed.issuperset(flaky)
                found[pair.package].add(*flaky_problem(flaky, run.command, is_open))
            _Report(pair, tracing, found).add()

    def _trace_move(
        self, pair: Pair, failures: list[Failure], flaky: list[str], found: Mapping[str, Examined]
    ) -> Tracing:
        imported = [package.name for package in pair.comparison.packages if package.name != PYTHON]
        # What reading has found fault with comes first.
        likely = sorted(imported, key=lambda n: (not found[n].fails, not found[n].problems))
        search = self.searches[pair.side] = _search(pair, likely, kept=list(self.floors))
        with pair.progress.phase("Tracing", None):
            search.trace(failures, flaky)
            search.finish()
        return search.found

    def _trace_release(self, pair: Pair, causes: list[Cause], pairs: Sequence[Pair]) -> Tracing:
        """The release is at fault, or else a dependency that comes with it."""
        versions, tracing = versions_of(pair.target.installation), Tracing()
        known = {cause: self._known.get(_identity(cause), []) for cause in causes}
        known = {c: at for c, at in known.items() if at and all(_has(versions, one) for one in at)}
        if fresh := [failure for cause in causes if cause not in known for failure in cause]:
            with pair.progress.phase("Tracing", None):
                tracing = _search(pair, [pair.package], undated=[pair.package]).trace(fresh)
            for cause in {blame.cause for blame in tracing.blames}:
                own = [blame.culprit for blame in tracing.blames if blame.cause == cause]
                self._known[_identity(cause)] = own
        tracing.blames += (Blame(cause, one) for cause, at in known.items() for one in at)
        tracing.blames = [
            _dated(blame, pair, pairs) if blame.culprit.name == pair.package else blame
            for blame in tracing.blames
        ]
        return tracing


def _strike_blamed(lost: list[str], tracing: Tracing, old: Run, new: Run, found: Examined) -> None:
    """A test that the target did not reach, and that failed in a trial, has a finding instead."""
    failed = (f.test for blame in tracing.blames if not blame.is_side_effect for f in blame.cause)
    blamed = {test for name in failed if name for test in tests_under(name, old)}
    found.remove(*lost_problem(lost, old, new))
    if rest := [test for test in lost if test not in blamed]:
        found.add(*lost_problem(rest, old, new))


def _search(
    pair: Pair, likely: list[str], undated: Sequence[str] = (), kept: Sequence[str] = ()
) -> CulpritSearch:
    assert pair.baseline
    trials = Trials.between(pair.baseline, pair.target, pair.progress)
    return CulpritSearch(trials, pair.baseline.first, pair.target.first, likely, undated, kept)


def _shared_by_tests(failure: Failure, blame: Blame | None) -> object:
    """Lines of tests that one release fails with the same error are one cause."""
    if blame is None or is_in_shipped_code(failure):
        return None
    return blame.culprit.name, blame.culprit.first_bad, failure.exception, masked(failure.message)


def _identity(cause: Cause) -> object:
    return symptom(cause[0]), frozenset(failure.test for failure in cause)


def _has(versions: Mapping[str, str], culprit: Culprit) -> bool:
    """Whether an environment has a bad release of the culprit."""
    if not (culprit.last_good and culprit.first_bad and culprit.name in versions):
        return culprit.name in versions and not culprit.first_bad
    good, bad, own = map(Version, (culprit.last_good, culprit.first_bad, versions[culprit.name]))
    return own >= bad if good < bad else own <= bad


def _dated(blame: Blame, pair: Pair, pairs: Sequence[Pair]) -> Blame:
    """The rows of the range show where the failure begins, so no trial is needed for that."""
    assert pair.baseline
    name, old = pair.package, pair.baseline.first
    tests = tests_under(blame.cause[0].test, old)[:1] if blame.cause[0].test else [""]
    good = Version(versions_of(pair.baseline.installation)[name])
    bad = Version(pair.side.releases[name].version)
    series = (other for other in pairs if other.side.series == pair.side.series)
    runs = {Version(other.side.releases[name].version): other.target.first for other in series}
    between = [version for version in runs if min(good, bad) < version < max(good, bad)]
    for version in sorted(between, reverse=good < bad):
        failing = failures_among(tests, old, runs[version])
        if failing == {}:
            good = version
            break
        bad = version if failing else bad
    return blame._replace(culprit=blame.culprit._replace(last_good=str(good), first_bad=str(bad)))


class _Report:
    """Words what was found of one target, and joins it to what reading found."""

    def __init__(self, pair: Pair, tracing: Tracing, found: defaultdict[str, Examined]) -> None:
        self._pair = pair
        self._tracing = tracing
        self._found = found
        self._known = KnownProblems(found, pair.target.project)
        self._joined: dict[Found, tuple[list[Failure], Culprit | None]] = {}

    def add(self) -> None:
        self._withdraw_flaky()
        blames: defaultdict[Cause, list[Blame]] = defaultdict(list)
        for one in self._tracing.blames:
            if one.is_side_effect:
                self._add_side_effect(one)
            else:
                blames[one.cause].append(one)
        causes = [*blames, *self._tracing.untraced][:MOST_CAUSES]
        unexplained: dict[object, tuple[list[Failure], Blame | None]] = {}
        for cause in causes:
            culprits = {blame.culprit.at_fault: blame.culprit for blame in blames[cause]}
            left: dict[str, list[Failure]] = {name: [] for name in culprits or [""]}
            for failure in cause:
                known, name = self._known.explaining(failure, culprits), None
                if known:
                    name = known.package if known.package in left else next(iter(left))
                    joined, culprit = self._joined.setdefault(known, ([], culprits.get(name)))
                    if culprit and culprit.at_fault != name:  # it has been put down to another
                        name = None
                    else:
                        joined.append(failure)
                for other in left.keys() - {name}:
                    left[other].append(failure)
            own = {blame.culprit.at_fault: blame for blame in blames[cause]}
            for name, failures in left.items():
                if failures:
                    key = _shared_by_tests(failures[0], own.get(name)) or (cause, name)
                    unexplained.setdefault(key, ([], own.get(name)))[0].extend(failures)
        for failures, blame in unexplained.values():
            self._add_cause(failures, blame)
        for known, seen in self._joined.items():
            self._join(known, *seen)

    def _add_cause(self, failures: list[Failure], blame: Blame | None) -> None:
        pair, first, seen = self._pair, failures[0], self._seen(failures)
        if first.test:
            kind, path, brief = "test-failed", first.test, f"fails {_short(first.test)}"
            message = self._say_tests(failures, seen["tests"])
        else:
            run = pair.target.first
            kind, path, brief = "command-failed", run.command, "fails the command"
            message = f"{shown_command(path)} {f'exits with {run.code}' if run.code else 'fails'}"
        remarks = [_say_error(first)]
        remarks += self._say_culprit(blame.culprit if blame else None)
        own = (*pair.target.first.failures, pair.target.first.as_a_whole)
        if behind := blame.behind if blame else [*self._tracing.held] * (first not in own):
            remarks.append(f"It shows once {_names(behind)} held back.")
        hints = tuple(map(Remark, filter(None, remarks)))
        problem = Problem(kind, "breaking", path, message, brief, hints=hints, grounds="run")
        culprit = blame.culprit if blame else None
        problem = replace(problem, **seen, **culprit_fields(culprit))
        self._found[self._package_of(culprit)].add(problem, first.place)

    def _join(self, known: Found, failures: list[Failure], culprit: Culprit | None) -> None:
        package, problem, _ = known
        seen = self._seen(failures) | culprit_fields(culprit)
        # What was only seen to go wrong in a package may be another's doing.
        is_guess = problem.kind in TEST_KINDS or bool(culprit and problem.grounds == "run")
        is_dated = KINDS[problem.kind].is_absence  # its advice says when the name went
        if is_guess or (culprit and not (culprit.name == package and is_dated)):
            seen["hints"] = (*problem.hints, *map(Remark, filter(None, self._say_culprit(culprit))))
        if is_guess and (guilty := self._package_of(culprit)) != package:
            if problem.kind not in TEST_KINDS:
                seen["brief"] = f"breaks your use of {package}"
            package = guilty
        self._known.confirm(known, package, **seen)

    def _package_of(self, culprit: Culprit | None) -> str:
        """In a range, the release under test answers for what it brings."""
        return culprit.at_fault if culprit and self._pair.comparison.is_move else self._pair.package

    def _withdraw_flaky(self) -> None:
        """The recorder may have explained the failure of a test that has since proved flaky."""
        flaky = self._tracing.flaky
        for examined in self._found.values() if flaky else ():
            for problem, place in list(examined):
                failing = set(problem.tests or [""]) - self._pair.target.first.passed
                if problem.kind in TEST_KINDS and failing <= flaky:
                    examined.remove(problem, place)

    def _add_side_effect(self, blame: Blame) -> None:
        name, behind = blame.culprit.name, blame.behind
        if name not in behind:
            why = (
                f"{_release(name, blame.culprit.first_bad)} fails your tests once {_names(behind)} "
                f"held back, so it has to go back too. Check it again after mending that: "
                f"{shorten(blame.cause[0].summary, LONGEST_ERROR)}"
            )
            self._found[name].add(not_checked(name, why, f"must move with {listing(behind, 3)}"))

    def _seen(self, failures: list[Failure]) -> dict[str, Any]:
        """The fields of a problem that say what running showed."""
        baseline = self._pair.baseline
        names = [failure.test for failure in failures if failure.test]
        tests = {t for n in names for t in (tests_under(n, baseline.first) if baseline else [n])}
        passes = (
            "The tests pass" if len(tests) > 1 else f"The {'test' if tests else 'command'} passes"
        )
        after = failures[0].summary or "It fails"
        return {"tests": tuple(sorted(tests)), "before": baseline and passes, "after": after}

    def _say_tests(self, failures: list[Failure], tests: Sequence[str]) -> str:
        first = failures[0]
        name = code(f"{first.test} {first.subtest}".strip())
        if first.test not in tests:
            others = len({failure.test for failure in failures}) - 1
            subject = f"{name} and {others:,} more fail" if others else f"{name} fails"
            return f"{subject} before {count(len(tests), 'test')} can run"
        others = len(tests) - 1
        return f"{name} and {count(others, 'more test')} fail" if others else f"{name} fails"

    def _say_culprit(self, culprit: Culprit | None) -> list[str]:
        pair = self._pair
        if culprit is None:
            is_open = pair.baseline and not pair.package
            return ["It was not traced to a package.", self._tracing.stopped] if is_open else []
        if culprit.at_fault == pair.package and not pair.comparison.is_move:
            return []  # the finding lists its releases
        ends = (pair.baseline or pair.target, pair.target)
        old, new = (versions_of(end.installation) for end in ends)
        return say_culprit(culprit, old, new, self._tracing)


def say_culprit(
    culprit: Culprit, old: Mapping[str, str], new: Mapping[str, str], tracing: Tracing
) -> list[str]:
    """What the trials showed of it. `old` and `new` are the versions on the two sides."""
    name, good, bad = culprit.name, culprit.last_good, culprit.first_bad
    if package := culprit.inside:
        return [
            f"The code of {_release(package, new.get(package))} fails on Python "
            f"{bad or new[name]}, and passes on {good or old[name]}. "
            f"Look for a release of it that supports {new[name]}."
        ]
    if good is None or bad is None:
        lone = f"It passes {'with' if name in old else 'without'} {name}."
        is_moved = name in old and name in new
        said = [f"It fails with only {name} at its new release." if is_moved else lone]
    elif culprit.skipped or not culprit.is_listed:
        said = [f"It passes with {_release(name, good)}, and fails with {bad}."]
        said.append(tracing.stopped or "Those between cannot be tried, or fail in another way.")
    elif Version(good) < Version(bad):
        said = [f"It broke in {_release(name, bad)}, and passes with {good}."]
    else:
        said = [f"It needs {_release(name, good)}, and fails with {bad}."]
    if culprit.stopped_requiring:
        said.append(f"That release stopped requiring {listing(culprit.stopped_requiring, 3)}.")
    if culprit.together:
        said.append(f"It could not be tried apart from {listing(culprit.together, 3)}.")
    return said


def culprit_fields(culprit: Culprit | None) -> dict[str, Any]:
    """The fields of a problem that name the package at fault and its releases."""
    if culprit is None:
        return {}
    if culprit.inside:
        return {"culprit": culprit.inside}
    return {"culprit": culprit.name, "last_good": culprit.last_good, "first_bad": culprit.first_bad}


def _say_error(failure: Failure) -> str:
    """An assertion goes on with a diff, which cannot be read on one line. `after` has that."""
    if failure.exception == "AssertionError":
        failure = replace(failure, message=failure.message.strip().partition("\n")[0])
    return sentence(shorten(failure.summary, LONGEST_ERROR))


def _release(name: str, version: str | None) -> str:
    return f"{'Python' if name == PYTHON else name} {version or ''}".strip()


def _names(names: Iterable[str]) -> str:
    names = list(names)
    return f"{listing(names, 3)} {'are' if names[1:] else 'is'}"


def _short(test: str) -> str:
    return code(test.rpartition("::")[2])
