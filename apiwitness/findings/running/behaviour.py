"""Turn what the recorder saw differ between two sides into problems."""

import contextlib
import functools
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from reconcile.behaviour.causes import Cause, Sides, find_causes, is_mended
from reconcile.behaviour.recording import Recording

from ...analysis.hints import Hint, Remark
from ...analysis.problems import NOT_CHECKED, Examined, Place, Problem, not_checked
from ...environments.uv import InstallError
from ...execution import recordings
from ...execution.comparison import compare
from ...execution.locating import Locator
from ...execution.mixing import Layout, layout_of, versions_of
from ...execution.results import Failure
from ...execution.runner import Runner
from ...execution.trials import SELECTION, Trials, selection_of
from ...support.cache import workspace
from ...support.installed import PYTHON
from ...support.words import code, listing
from .behaviour_wording import as_failure, path_of, problem_of
from .joining import with_seen
from .testing import Pair

OTHER_MATTERS = (NOT_CHECKED, "deprecated")
# How many recordings of each side to compare next. A coin falls alike in eight once in 128 times.
ROUNDS = ((2, 1), (2, 2), (3, 3), (4, 4))
OTHER_SEEDS = (1, 2, 3)
MOST_CAUSES = 200
MOST_EXPERIMENTS = 6


def add_behaviour(pair: Pair, found: defaultdict[str, Examined]) -> None:
    """Add each change of a package's behaviour that the project met on the target."""
    if pair.baseline is None or pair.baseline is pair.target or not _is_in_order(pair):
        return
    with contextlib.ExitStack() as closing:
        try:
            Behaviour(pair, pair.baseline, found, closing).add()
        except (OSError, zipfile.BadZipFile, InstallError) as error:
            why = f"Behaviour in {pair.target.label} was not compared: {error}. Give `--rerun`."
            found[pair.package].add(not_checked(pair.target.command.line, why))


def _is_in_order(pair: Pair) -> bool:
    """Without a baseline, a release is set against an earlier one, and never the other way."""
    labels = [side.label for side in pair.comparison.targets]
    assert pair.baseline
    other = pair.baseline.label
    return _is_baseline(pair) or other not in labels[labels.index(pair.side.label) :]


def _is_baseline(pair: Pair) -> bool:
    """Whether the other side is what the project runs on, so that it defines what is right."""
    baseline = pair.comparison.baseline_of(pair.side)
    return bool(baseline and pair.baseline and baseline.label == pair.baseline.label)


class Behaviour:
    """The comparison of one pair's recordings."""

    def __init__(
        self,
        pair: Pair,
        baseline: Runner,
        found: defaultdict[str, Examined],
        closing: contextlib.ExitStack,
    ) -> None:
        self._pair = pair
        self._old, self._new = baseline, pair.target
        self._found = found
        self._open = functools.cache(lambda path: closing.enter_context(recordings.opened(path)))
        old, new = (versions_of(runner.installation) for runner in (baseline, pair.target))
        self._changed = {
            name: (old.get(name, ""), new.get(name, ""))
            for name in sorted(old.keys() | new.keys())
            if old.get(name) != new.get(name) and name not in pair.target.project.names
        }
        self._suspects_of = functools.cache(self._find_suspects)
        self._recorded_with_old = functools.cache(self._record_with_old)
        self._failures: dict[str, Failure] = {}
        self._shown_by: set[str] = set()
        self._experiments = 0
        self._lines = recordings.moved_lines(pair.target.project)
        self._locator = Locator(pair.target.project, pair.target.project.folder, {})

    def add(self) -> None:
        """Record each side again for as long as something differs."""
        if not (self._changed and self._old.recordings(1) and self._new.recordings(1)):
            return
        causes = find_causes(sides := self._sides(1, 1))
        progress = self._pair.progress
        for times in ROUNDS:
            is_chancy = any(cause.difference.is_chancy and not cause.failed for cause in causes)
            if is_chancy or (causes and max(times) <= 2):
                with progress.phase("Recording again", 1), progress.step(self._new.label):
                    if not self._new.first.is_remembered:  # the date or a service may have changed
                        self._old.run_now(is_recorded=True)
                    sides = self._sides(*times)
                causes = find_causes(sides)
        # Another Python hashes otherwise, so under one seed its sets keep to another order.
        for seed in OTHER_SEEDS if sides.python else ():
            if any(cause.effect and not cause.failed for cause in causes):
                with progress.phase("Recording again", 1), progress.step(self._old.label):
                    sides = replace(sides, reseeded=[*sides.reseeded, *self._reseeded(seed)])
                causes = find_causes(sides)
        notes = list(self._not_compared(sides))
        if causes and min(len(sides.old), len(sides.new)) < 2:
            notes.append(
                self._note("it differs, and a second run to confirm that gave no result", True)
            )
            causes = []
        if causes[MOST_CAUSES:]:
            notes.append(self._note(f"{len(causes)} places differ, and the worst are shown"))
        self._found[self._pair.package].add_all((note, Place()) for note in notes)
        self._shown_by = {cause.scope for cause in causes[:MOST_CAUSES]}
        for cause in causes[:MOST_CAUSES]:
            self._add(cause, sides)

    def _sides(self, old: int, new: int) -> Sides:
        olds = [replace(self._open(path), lines=self._lines) for path in self._old.recordings(old)]
        news = [self._open(path) for path in self._new.recordings(new)]
        everywhere = frozenset.intersection(*(each.passed for each in (*olds, *news)))
        tests = {
            test
            for run in (*self._old.runs, *self._new.runs)
            for test in (*run.passed, *run.skipped, *(failure.test for failure in run.failures))
        }
        self._failures = self._new_failures()
        failed = {
            scope: [(frame.file, frame.line or 0) for frame in failure.frames if frame.source]
            for scope, failure in self._failures.items()
        }
        omitted = {name for each in (*olds, *news) for name in each.omitted}
        versions = [version for both in self._changed.values() for version in both]
        if python := PYTHON * (PYTHON in self._changed):
            versions += (each.installation.interpreter.version for each in (self._old, self._new))
        return Sides(
            olds,
            news,
            lambda modules: self._suspects_of(tuple(modules)),
            functools.cache(lambda file: recordings.is_shipped(file, self._new.project)),
            versions=versions,
            failed=failed,
            left_out=((tests - everywhere) - failed.keys()) | omitted,
            python=python,
        )

    def _reseeded(self, seed: int) -> list[Recording]:
        runner = self._old.varied({recordings.SEED: str(seed)}, records=True)
        # A run that was cut short would lack differences for another reason.
        paths = runner.recordings(1) if runner.first.passed >= self._old.first.passed else []
        return [replace(self._open(path), lines=self._lines) for path in paths]

    def _new_failures(self) -> dict[str, Failure]:
        """What fails on the target each time, and never on the baseline, by the scope that ended.

        One that reading has explained is left out: what else differs in it is not to blame.
        """
        olds, news = self._old.runs, self._new.runs
        blamed = compare(olds, news).failures
        explained = {
            (place.file, place.line)
            for examined in self._found.values()
            for problem, place in examined
            if problem.severity == "breaking" and problem.grounds != "run"
        }
        failures: dict[str, Failure] = {}
        for failure in blamed:
            is_missing = failure.exception.endswith(("ImportError", "ModuleNotFoundError"))
            if not (is_missing or (failure.place.file, failure.place.line) in explained):
                own = [frame for frame in failure.frames if frame.source]
                modules = [frame.file for frame in own if frame.function == "<module>"]
                failures.setdefault(modules[-1] if modules else failure.test, failure)
        return failures

    def _find_suspects(self, modules: tuple[str, ...]) -> list[str]:
        """The changed packages among those of these modules, and then among what they need."""
        if not modules:
            return list(self._changed)
        packages = [name for m in modules for one in self._layouts for name in one.packages_of(m)]
        packages = list(dict.fromkeys(packages))
        for package in packages:  # it grows, with the nearest dependencies first
            needed = (name for layout in self._layouts for name in layout.requires.get(package, ()))
            packages += [name for name in dict.fromkeys(needed) if name not in packages]
        return [name for name in (*packages, *[PYTHON] * bool(packages)) if name in self._changed]

    @functools.cached_property
    def _layouts(self) -> list[Layout]:
        settings = self._new.project.settings
        return [layout_of(runner.installation, settings) for runner in (self._new, self._old)]

    def _culprit(self, cause: Cause, sides: Sides) -> str:
        """The first suspect whose old release takes the difference away. Where a test fails, the
        search for its culprit does this. It is empty if there is nothing to go by."""
        suspects = cause.suspects
        for at, suspect in enumerate(suspects if suspects[1:] and not cause.failed else ()):
            if (trial := self._recorded_with_old(suspect)) is None:
                break
            recording, versions = trial
            # To hold one package back may take a likelier one with it.
            is_alone = all(versions.get(name) == self._changed[name][1] for name in suspects[:at])
            if (mends := is_mended(cause, replace(sides, new=[recording]))) and is_alone:
                return suspect
            # The likeliest is not cleared, and a difference that is absorbed is worth no more.
            if mends is None and not (at or cause.is_breaking):
                break
        return "" if cause.is_guess and suspects[1:] else suspects[0]

    def _record_with_old(self, package: str) -> tuple[Recording, dict[str, str]] | None:
        if (experiments := self._experiments) >= MOST_EXPERIMENTS:
            return None
        self._experiments = experiments + 1
        old, new, progress = self._old, self._new, self._pair.progress
        label = f"{package} {self._changed[package][0]}"
        with progress.phase("Tracing", 1), progress.step(label), contextlib.suppress(InstallError):
            mixer = Trials.between(old, new, progress).mixer
            if installation := mixer.holding({package: self._changed[package][0]}):
                if installation.lock.resolution == old.installation.lock.resolution:
                    return self._open(old.recordings(1)[0]), versions_of(installation)
                are_tests = not self._pair.is_import and self._shown_by <= new.first.passed
                inputs = {SELECTION: selection_of(self._shown_by)} if are_tests else None
                with workspace(new.project.settings.cache) as folder:
                    installation = replace(installation, folder=lambda: folder)
                    paths = new.varied(inputs, installation, label, records=True).recordings(1)
                return (self._open(paths[0]), versions_of(installation)) if paths else None
        return None

    def _add(self, cause: Cause, sides: Sides) -> None:
        pair, culprit = self._pair, self._culprit(cause, sides)
        package = culprit if pair.comparison.is_move and not pair.package else pair.package
        passed = {scope for scope in cause.scopes if scope in sides.old[0].passed} - {""}
        is_breaking = cause.failed or (cause.is_breaking and _is_baseline(pair))
        release = self._changed[culprit][1] if culprit and culprit != package else ""
        problem = replace(
            problem_of(cause, culprit or "a package", release),
            severity="breaking" if is_breaking else "risky",
            tests=() if pair.is_import else tuple(sorted(passed)),
        )
        place = self._locator.place_of(cause.place.file, cause.place.line)
        failures = [self._failures[scope] for scope in cause.failed]
        if failures and pair.is_import:  # that has its finding, which this explains
            if (place := failures[0].place).line != cause.place.line:
                said = f"At {cause.place.file}:{cause.place.line}, {problem.message}."
                _add_hints((Remark(said), problem.hints[0]), place, self._found)
            return
        if failures:
            problem = as_failure(problem, failures, self._new.command.line)
        if not _join(problem, cause, place, self._found):
            self._found[package].add(problem, place)

    def _not_compared(self, sides: Sides) -> Iterator[Problem]:
        for runner, made in ((self._old, sides.old), (self._new, sides.new)):
            plain = frozenset.intersection(
                *(r.passed | {""} if r.is_clean else r.passed for r in runner.runs)
            )
            lost = plain.difference(*(recording.passed for recording in made))
            if lost:
                names = listing(map(code, sorted(lost - {""})), 3) or "the command"
                yield self._note(
                    f"{names} did not pass under the recorder in {runner.label}, and did without it"
                )
        if omitted := sorted({name for each in (*sides.old, *sides.new) for name in each.omitted}):
            yield self._note(f"the recorder had to leave out {listing(map(code, omitted), 3)}")

    def _note(self, why: str, is_decisive: bool = False) -> Problem:
        subject = "importing" if self._pair.is_import else self._new.command.line
        message = f"Behaviour was not compared in full: {why}"
        return replace(not_checked(subject, message, decisive=is_decisive), grounds="run")


def _add_hints(hints: Sequence[Hint], place: Place, found: Mapping[str, Examined]) -> None:
    for examined in found.values():
        for known, at in list(examined):
            if at == place and known.kind == "import-failed":
                examined.swap(known, replace(known, hints=(*known.hints, *hints)), at)


def _join(seen: Problem, cause: Cause, place: Place, found: Mapping[str, Examined]) -> bool:
    """Give what was seen to a problem that is known at that line, if it is the same one."""
    name = path_of(cause).rpartition(".")[2]
    for examined in found.values():
        for known, at in list(examined):
            if (at.file, at.line) != (place.file, place.line) or known.kind in OTHER_MATTERS:
                continue
            is_alike = name in known.path.split(".")[-2:] or known.kind == seen.kind
            if is_alike or known.severity == seen.severity == "breaking":
                is_worse = seen.severity == "breaking" != known.severity
                whole = seen if is_worse and known.kind == seen.kind else known
                joined = with_seen(
                    whole,
                    severity="breaking" if is_worse else known.severity,
                    before=seen.before,
                    after=seen.after,
                    tests=(*known.tests, *seen.tests),
                )
                examined.swap(known, joined, at)
                return True
    return False
