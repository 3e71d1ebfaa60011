"""Tell which modules a target keeps from importing, and which fail by the way that we ran them."""

import contextlib
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from packaging.utils import canonicalize_name

from ...analysis.flow.references import is_under
from ...analysis.hints import Remark
from ...analysis.problems import Place, Problem, not_checked
from ...environments.uv import InstallError
from ...execution.causes import beyond_own_code
from ...execution.comparison import needs_service
from ...execution.culprits import Blame, CulpritSearch
from ...execution.launching import PRIVATE_NAME
from ...execution.modules import Needs
from ...execution.results import MISSING_MODULE, Failure, Run, lacked_package
from ...execution.trials import Trials
from ...support.installed import PYTHON
from ...support.progress import Progress
from ...support.words import code, count, listing, sentence
from ..sides import Comparison
from .failures import culprit_fields, say_culprit
from .import_findings import IMPORT_FAILED, note_unimported
from .joining import Found
from .side_import import SideImport

# What the user's own machine may have, and a sandbox has not.
LACKED = {
    "a variable": r"(?i:environment variable|env var)|^KeyError: '[A-Z][A-Z0-9_]+'$",
    "a file": r"Read-only file system|^PermissionError|^FileNotFoundError(?!.*<environment>)",
    "a terminal": r"^EOFError",
}
# Importing is the default, so its experiments are few.
MOST_TRIALS = 12
SKIPS = ("Skipped", "SkipTest")
NAMED_MODULE = re.compile(r"(?:from|module|named) '([\w.]+)'")
# These come of the code alone, whatever data, variables and services there are.
OF_THE_CODE = re.compile(r"(Import|ModuleNotFound|Attribute|Type)Error: (?!.*None)")


class ImportFailures:
    """The modules that get further on another side than on this one."""

    def __init__(self, comparison: Comparison, own: SideImport, others: Sequence[SideImport]):
        """`others` has the side to prefer first."""
        self._comparison = comparison
        self._own = own
        self._side = own.side
        self._others = [other for other in others if other.runner]
        self._alternatives: dict[SideImport, list[Run]] = {}
        self.search: CulpritSearch | None = None
        """The experiments, if a move has failures that nothing else explains."""

    def problems(
        self, is_known: Callable[[Failure], bool], kept: Collection[str], progress: Progress
    ) -> Iterator[Found]:
        """One for each line that fails, however many modules import it.

        A failure that `is_known` to be a break needs no more runs. The code no longer runs on the
        old releases of the `kept`.
        """
        while unknown := [failure for failure in self._new() if not is_known(failure)]:
            if not self._own.complete(unknown):
                break
        new, groups = self._new(), defaultdict[tuple[str, Place], list[Failure]](list)
        # Without its framework, no module of the project can be judged.
        for failure in [f for f in new if f.test in self._own.plan.settings] or new:
            groups[failure.exception, failure.place].append(failure)
        unknown = [failure for failure, *_ in groups.values() if not is_known(failure)]
        doubts = {failure: doubt for failure in unknown if (doubt := self._doubt(failure))}
        sure = [failure for failure in unknown if failure not in doubts]
        blames = self._trace(sure, len(sure) == len(groups), kept, progress)
        for failure, *more in groups.values():
            if failure in doubts:
                yield self._unchecked(failure, *doubts[failure])
            else:
                own = next((blame for blame in blames if failure in blame.cause), None)
                yield self._blamed(failure, len(more), own)
        for blame in (one for one in blames if one.behind and not one.is_side_effect):
            if not self._lack(blame.cause[0], self._own.run, ()):
                yield self._blamed(blame.cause[0], len(blame.cause) - 1, blame)
        old = [f for f in self._own.run.failures if (f.exception, f.place) not in groups]
        old = [f for f in old if not (f in new or f.exception.endswith(SKIPS) or is_known(f))]
        yield from note_unimported(old, self._own)

    def _new(self) -> list[Failure]:
        return [failure for failure in self._own.run.failures if self._contrast(failure)]

    def _contrast(self, failure: Failure) -> SideImport | None:
        """The side that shows that the failure is the target's."""
        passing = (other for other in self._others if failure.test in other.run.passed)
        moving = (other for other in self._others if self._is_moved(failure, other))
        return next(passing, None) or (next(moving, None) if self._comparison.is_move else None)

    def _is_moved(self, failure: Failure, baseline: SideImport) -> bool:
        """Whether a changed package stops a module that fails elsewhere on the baseline.

        A script may get past that line there, and then want its data. Or the code is halfway
        through the move, and asks the baseline for what only the target has.
        """
        old = _failure_of(failure.test, baseline.run)
        if old is None or old.place == failure.place or lacked_package(failure.message):
            return False
        if not set(self._packages_met(failure)) & self._comparison.changed.keys():
            return False
        if _gets_further(old, failure):
            return True
        is_whole = baseline.runner is not None and not baseline.runner.installation.unlike
        is_ahead = _gets_further(failure, old) and OF_THE_CODE.match(old.summary)
        return bool(is_whole and is_ahead and _is_of_the_code(failure))

    def _doubt(self, failure: Failure) -> tuple[str, bool] | None:
        """Why the target is not to blame, and whether it may be all the same."""
        own, contrast = self._own.runner, self._contrast(failure)
        assert own and contrast and contrast.runner
        if doubt := self._lack(failure, own.first, own.installation.unlike):
            return doubt
        if not _recurs(failure, own.at_least(2)[-1]):
            return "and did at another time, so no release is blamed", False
        if not own.first.is_remembered:
            contrast.runner.run_now()
        if any(_recurs(failure, run) for run in contrast.runner.at_least(2)):
            return f"nor always in {contrast.side.label}, so no release is blamed", False
        if failure.message.startswith("It ran past") or failure.exception == "MemoryError":
            limit = "memory_mb" if failure.exception else "module_seconds"
            return f"within our limit. Raise limits.{limit} if it needs more", True
        roots = [root for r in self._side.releases.values() if r.record for root in r.record.roots]
        is_elsewhere = any(not is_under(module, roots) for module in _inner_modules(failure))
        for run in self._with_other_companions(contrast):
            if failure.test in run.passed:
                return "but does with other releases of the packages beside it", False
            if is_elsewhere and not _recurs(failure, run):
                return "which may be the fault of the releases that we installed beside it", True
        return None

    def _lack(self, failure: Failure, run: Run, unlike: Sequence[str]) -> tuple[str, bool] | None:
        """The same, where the failure itself shows that our environment is not the user's."""
        if failure.exception.endswith(SKIPS):
            return "since it skips itself there", False
        words = map(canonicalize_name, re.findall(r"[\w-]+", failure.message))
        if names := sorted({*self._packages_met(failure), *words}.intersection(unlike)):
            advice = "`--allow-builds` builds those that have no wheel"
            return f"which we ran without its own {listing(names, 4)}. {advice}", False
        if module := lacked_package(failure.message):
            doubted = [path for p in self._comparison.packages if p.doubt for path in p.paths]
            if unlike or not self._side.is_whole or any(is_under(p, [module]) for p in doubted):
                # The tests' tools are seldom declared, and `unlike` ones may have brought it.
                is_needed = not (unlike or failure.test in self._own.plan.tests)
                return "for want of a package that you may have. Declare it", is_needed
        if not run.is_trusted and (what := _hidden_by_sandbox(failure)):
            return f"where it wants {what} that the sandbox hides. Give `--trust`", True
        return None

    def _with_other_companions(self, contrast: SideImport) -> list[Run]:
        """A release of a range has the newest companions that it allows, which it may predate."""
        if contrast not in self._alternatives:
            own, other = self._own.runner, contrast.runner
            assert own and other
            runs = self._alternatives[contrast] = []
            known = {own.installation.lock.resolution}
            for make in self._side.alternatives(self._own.requirements, other.installation):
                with contextlib.suppress(InstallError):
                    if (installation := make()).lock.resolution not in known:
                        known.add(installation.lock.resolution)
                        runs.append(self._own.varied(installation).first)
        return self._alternatives[contrast]

    def _unchecked(self, failure: Failure, why: str, may_be_at_fault: bool) -> Found:
        """What fails on the baseline too is not for the verdict to doubt."""
        baseline = self._comparison.baseline_of(self._side)
        runs = (one.run for one in (self._own, *self._others) if one.side is baseline)
        is_old = any(_failure_of(failure.test, run) for run in runs)
        file = code(failure.place.file or failure.test)
        # In a range, this also speaks for the releases that the search passed over.
        where = f" in {self._side.label}" * self._comparison.is_move
        problem = not_checked(
            failure.test,
            f"{file} does not import{where}, {why}",
            f"could not import {file}",
            may_be_at_fault and not is_old,
            (Remark(sentence(failure.summary)),),
        )
        return Found("", replace(problem, grounds="run"), failure.place)

    def _blamed(self, failure: Failure, importers: int, blame: Blame | None) -> Found:
        compared = [package.name for package in self._comparison.packages]
        raising, met = self._packages_of(_inner_modules(failure)), self._packages_met(failure)
        changed = [name for name in met if name in self._comparison.changed]
        likely = [*changed, *([PYTHON] if _points_to_python(failure) else []), *met]
        choices = (*(name for name in likely if name in compared), *changed)
        package = next(iter(choices), only_package(self._comparison))
        package = blame.culprit.at_fault if blame else package
        file, error = code(failure.place.file or failure.test), failure.exception.rpartition(".")[2]
        raises = f": {raising[0] if raising else 'it'} raises {code(error)}" if error else ""
        hints = [sentence(failure.summary.removeprefix(failure.exception).lstrip(": "))]
        hints += [f"That stops {count(importers, 'more module')}."] * bool(importers)
        if blame and self.search:
            mixer = self.search.trials.mixer
            hints += say_culprit(blame.culprit, mixer.good, mixer.bad, self.search.found)
            hints += [f"It shows with {listing(blame.behind, 3)} held back."] * bool(blame.behind)
        contrast = self._contrast(failure)
        old = _failure_of(failure.test, contrast.run) if contrast else None
        problem = Problem(
            IMPORT_FAILED,
            "breaking",
            next(iter(changed), package) or failure.test,
            f"{file} does not import{raises}",
            f"does not import {file}",
            hints=tuple(map(Remark, filter(None, hints))),
            grounds="run",
            before=f"It fails on another line: {old.summary}" if old else "It imports",
            after=failure.summary,
            **culprit_fields(blame.culprit if blame else None),
        )
        return Found(package, problem, failure.place)

    def _trace(
        self, failures: list[Failure], is_all: bool, kept: Collection[str], progress: Progress
    ) -> list[Blame]:
        """The packages and releases at fault in a move. Where that `is_all` that fails, what it
        hides is traced too."""
        own, baseline = self._own.runner, next(iter(self._others), None)
        failures = [f for f in failures if baseline and f.test in baseline.run.passed]
        if not (self._comparison.is_move and failures and own and baseline and baseline.runner):
            return []
        trials = Trials.between(baseline.runner, own, progress, MOST_TRIALS)
        likely = [one.name for one in self._comparison.packages if one.name != PYTHON]
        search = CulpritSearch(trials, baseline.run, own.first, likely, kept=kept, is_quick=True)
        with progress.phase("Tracing", None):
            search.trace(failures)
            if is_all:
                search.finish()
        self.search = search
        return search.found.blames

    def _packages_met(self, failure: Failure) -> list[str]:
        """Those that ran, the innermost first, and then those that the message names."""
        named = (*NAMED_MODULE.findall(failure.message), *MISSING_MODULE.findall(failure.message))
        return self._packages_of([*_inner_modules(failure), *named])

    def _packages_of(self, modules: Sequence[str]) -> list[str]:
        needs = (Needs(optional=frozenset([module])) for module in dict.fromkeys(modules))
        return list(dict.fromkeys(n for one in needs for n in self._side.requirements_for(one)))


def only_package(comparison: Comparison) -> str:
    """The package that is compared; empty unless there is just one."""
    return comparison.packages[0].name if len(comparison.packages) == 1 else ""


def may_be_a_releases(failure: Failure) -> bool:
    """False if it plainly comes of the sandbox, or of a package that is not installed."""
    is_raised = failure.exception not in ("", "SystemExit")
    return is_raised and not (_hidden_by_sandbox(failure) or lacked_package(failure.message))


def _hidden_by_sandbox(failure: Failure) -> str:
    if needs_service(failure):
        return "the network"
    return next((what for what, words in LACKED.items() if re.search(words, failure.summary)), "")


def _failure_of(file: str, run: Run) -> Failure | None:
    return next((failure for failure in run.failures if failure.test == file), None)


def _recurs(failure: Failure, run: Run) -> bool:
    """Whether that module fails in the same way in the run."""
    other = _failure_of(failure.test, run)
    return other is not None and (other.exception, other.place) == (
        failure.exception,
        failure.place,
    )


def _gets_further(one: Failure, other: Failure) -> bool:
    """Whether the first is on a later line of a module, where their two stacks part."""
    stacks = ([frame for frame in failure.frames if frame.source] for failure in (one, other))
    for later, earlier in zip(*stacks, strict=False):
        if (later.file, later.line) != (earlier.file, earlier.line):
            is_in_body = later.file == earlier.file and later.function == "<module>"
            return is_in_body and (later.line or 0) > (earlier.line or 0)
    return False


def _is_of_the_code(failure: Failure) -> bool:
    """Whether it is of that sort, or comes as a class is defined."""
    own = (frame for frame in failure.frames if frame.source)
    return bool(OF_THE_CODE.match(failure.summary)) or any(
        frame.source.startswith("class ") for frame in own
    )


def _inner_modules(failure: Failure) -> list[str]:
    """The packages' modules that ran after the project's last line, the innermost first."""
    modules = filter(None, (frame.installed for frame in reversed(beyond_own_code(failure))))
    return [module for module in modules if not is_under(module, [PRIVATE_NAME])]


def _points_to_python(failure: Failure) -> bool:
    """Whether it misses something in the standard library, or that raised it for the project."""
    tops = {name.partition(".")[0] for name in NAMED_MODULE.findall(failure.message)}
    is_standard = any(frame.standard for frame in failure.frames[-1:])
    return not _inner_modules(failure) and (is_standard or bool(tops & sys.stdlib_module_names))
