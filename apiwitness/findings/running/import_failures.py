"""Tell which modules a target keeps from importing, and which fail by the way that we ran them."""

import ast
import contextlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from packaging.utils import canonicalize_name

from ...analysis.flow.codebase import Codebase
from ...analysis.hints import Remark
from ...analysis.kinds import KINDS
from ...analysis.problems import NOT_CHECKED, Examined, Place, Problem, not_checked
from ...environments.uv import InstallError
from ...execution.modules import ImportPlan, Needs
from ...execution.results import Failure, Run
from ...support.files import shown_path
from ...support.installed import PYTHON
from ...support.words import code, count, listing, sentence
from ..missing import MISSING_MODULE
from ..sides import Comparison
from ..wording import place_of
from .side_import import SUBJECT, SideImport

IMPORT_FAILED = "import-failed"
Found = tuple[str, Problem, Place]
"""A problem, with its package before it."""
# What the user's own machine may have, and a sandbox has not.
LACKED = {
    "the network": r"Network is unreachable|name resolution|Name or service not|Connection refused",
    "a variable": r"(?i:environment variable|env var)|^KeyError: '[A-Z][A-Z0-9_]+'$",
    "a file": r"Read-only file system|^PermissionError|^FileNotFoundError(?!.*<environment>)",
    "a terminal": r"^EOFError",
}
SKIPS = ("Skipped", "SkipTest")
NAMED_MODULE = re.compile(r"(?:from|module|named) '([\w.]+)'")


class ImportFailures:
    """The modules that import on another side, and not on this one."""

    def __init__(self, comparison: Comparison, own: SideImport, others: Sequence[SideImport]):
        """`others` has the side to prefer first."""
        self._comparison = comparison
        self._own = own
        self._side = own.side
        self._others = others
        self._alternatives: dict[SideImport, list[Run]] = {}

    def new(self) -> list[Failure]:
        """The failures of the first run that another side is free of."""
        return [failure for failure in self._own.run.failures if self._contrast(failure)]

    def problems(self) -> Iterator[Found]:
        """One for each line that fails, however many modules import it."""
        new = self.new()
        # Without its framework, no module of the project can be judged.
        new = [failure for failure in new if failure.test in self._own.plan.settings] or new
        groups: defaultdict[tuple[str, Place], list[Failure]] = defaultdict(list)
        for failure in new:
            groups[failure.exception, failure.place].append(failure)
        for failure, *more in groups.values():
            if doubt := self._doubt(failure):
                why, is_decisive = doubt
                message = f"{code(failure.place.file or '')} does not import in {self._side.label}"
                problem = not_checked(
                    failure.test,
                    f"{message}, {why}",
                    f"could not import {code(failure.test)}",
                    is_decisive and not self._fails_on_baseline(failure),
                    (Remark(sentence(failure.summary)),),
                )
                yield "", replace(problem, grounds="run"), failure.place
            else:
                yield *self._blamed(failure, len(more)), failure.place

    def _contrast(self, failure: Failure) -> SideImport | None:
        return next((other for other in self._others if failure.test in other.run.passed), None)

    def _fails_on_baseline(self, failure: Failure) -> bool:
        baseline = self._comparison.baseline_of(self._side)
        sides = (one for one in (self._own, *self._others) if one.side is baseline)
        return any(_like(failure, one.run) for one in sides)

    def _doubt(self, failure: Failure) -> tuple[str, bool] | None:
        """Why the target is not to blame, and whether it may be all the same."""
        own, contrast = self._own.runner, self._contrast(failure)
        assert own and contrast and contrast.runner
        if failure.exception.endswith(SKIPS):
            return "since it skips itself there", False
        modules = [*_inner_modules(failure), *MISSING_MODULE.findall(failure.message)]
        if unlike := own.installation.unlike:
            met = {*self._packages_of(modules), *map(canonicalize_name, failure.message.split())}
            if names := sorted(met.intersection(unlike)):
                advice = "`--allow-builds` builds those that have no wheel"
                return f"which we ran without its own {listing(names, 4)}. {advice}", False
        if _lacks_package(failure) and not self._side.is_whole:
            return "for want of a package that you may have. Declare it", False
        for what, pattern in LACKED.items():
            if re.search(pattern, failure.summary) and not own.first.is_trusted:
                return f"where it wants {what} that the sandbox hides. Give `--trust`", True
        if not _like(failure, own.at_least(2)[-1]):
            return "and did at another time, so no release is blamed", False
        if not own.first.is_remembered:
            contrast.runner.run_now()
        if any(failure.test not in run.passed for run in contrast.runner.at_least(2)):
            return f"nor always in {contrast.side.label}, so no release is blamed", False
        if failure.message.startswith("It ran past"):
            return "within the time limit. Raise limits.module_seconds if it needs longer", True
        for run in self._with_other_companions(contrast):
            if failure.test in run.passed:
                return "but does with other releases of the packages beside it", False
            if not _like(failure, run) and set(_inner_modules(failure)) - self._own_modules(
                failure
            ):
                return "which may be the fault of the releases that we installed beside it", True
        return None

    def _own_modules(self, failure: Failure) -> set[str]:
        """Those of the failure's modules that belong to a package which is compared."""
        records = filter(None, (release.record for release in self._side.releases.values()))
        roots = {root.partition(".")[0] for record in records for root in record.roots}
        return {module for module in _inner_modules(failure) if module.partition(".")[0] in roots}

    def _with_other_companions(self, contrast: SideImport) -> list[Run]:
        """A release of a range has the newest companions that it allows, which it may predate."""
        if contrast in self._alternatives:
            return self._alternatives[contrast]
        own, other = self._own.runner, contrast.runner
        assert own and other
        runs = self._alternatives[contrast] = []
        known = {own.installation.lock.resolution}
        for make in self._side.alternatives(self._own.requirements, other.installation):
            with contextlib.suppress(InstallError):
                if (installation := make()).lock.resolution not in known:
                    known.add(installation.lock.resolution)
                    runs.append(self._own.varied(installation).first)
        return runs

    def _blamed(self, failure: Failure, importers: int) -> tuple[str, Problem]:
        compared = [package.name for package in self._comparison.packages]
        raising = self._packages_of(_inner_modules(failure))
        met = [*raising, *self._packages_of(NAMED_MODULE.findall(failure.message))]
        changed = [name for name in met if name in self._comparison.changed]
        package = next((name for name in (*changed, *met) if name in compared), None)
        if package is None and PYTHON in compared and _is_pythons(failure):
            package = PYTHON
        package = package or ("" if compared[1:] else compared[0])
        file, error = code(failure.place.file or failure.test), failure.exception.rpartition(".")[2]
        message = f"{file} does not import"
        if error:
            message += f": {raising[0] if raising else 'it'} raises {code(error)}"
        hints = [sentence(" ".join(failure.summary.removeprefix(f"{failure.exception}:").split()))]
        if importers:
            hints.append(f"That stops {count(importers, 'more module')}.")
        return package, Problem(
            IMPORT_FAILED,
            "breaking",
            next(iter(changed), package) or failure.test,
            message,
            f"does not import {file}",
            hints=tuple(map(Remark, filter(None, hints))),
            grounds="run",
            before="It imports",
            after=failure.summary,
        )

    def _packages_of(self, modules: Sequence[str]) -> list[str]:
        needs = (Needs(optional=frozenset([module])) for module in dict.fromkeys(modules))
        return list(dict.fromkeys(n for one in needs for n in self._side.requirements_for(one)))


def add_found(found: Sequence[Found], known: Mapping[str, Examined], codebase: Codebase) -> None:
    """Add these to a target's problems. One that is known already gains what was seen."""
    sources = {shown_path(s.path, codebase.shown_from): s for s in codebase.sources if found}
    for package, problem, place in found:
        source, line = sources.get(place.file or ""), place.line or 0
        lines = _statement_at(source.text, line) if source else range(line, line + 1)
        if source and source.ignores(problem.kind, lines[0], line):
            continue
        there = [
            (examined, other, at)
            for examined in known.values()
            for other, at in examined
            if place.file and at.file == place.file and at.line in lines
            if other.severity == "breaking" or _is_borne_out(other, problem)
        ]
        if not there:
            known[package].add(problem, place)
        elif problem.kind == IMPORT_FAILED:
            examined, other, at = min(there, key=lambda one: not _is_borne_out(one[1], problem))
            if not other.after:
                seen = replace(
                    other, severity="breaking", before=problem.before, after=problem.after
                )
                examined.problems[other].remove(at)
                if not examined.problems[other]:
                    del examined.problems[other]
                examined.add(seen, at)


def note_unimported(failures: Sequence[Failure], run: Run, plan: ImportPlan) -> Iterator[Found]:
    """The entries for modules that import on no side, and for those that were not reached."""
    # The tests' tools are seldom among the pins.
    shown = [f for f in failures if not (f.test in plan.tests and _lacks_package(f))]
    shown.sort(key=lambda failure: (failure.test not in plan.settings, failure.test in plan.tests))
    if shown:
        names = listing((code(failure.test) for failure in shown), 3)
        message = f"{names} could not be imported on any side, and {'were' if shown[1:] else 'was'}"
        hints = (Remark(sentence(f"At {place_of(shown[0].place)}: {shown[0].summary}")),)
        problem = not_checked(SUBJECT, f"{message} only read", decisive=False, hints=hints)
        yield "", replace(problem, grounds="run"), Place()
    if run.unfinished:
        why = (
            f"{count(len(run.unfinished), 'module')} could not be imported in time. "
            "Raise limits.release_seconds."
        )
        yield "", not_checked(SUBJECT, why, decisive=False), Place()


def _is_borne_out(doubt: Problem, failure: Problem) -> bool:
    """Whether the error names what reading suspected on that line."""
    name = doubt.parameter or doubt.path.rpartition(".")[2]
    can_break = doubt.kind != NOT_CHECKED and KINDS[doubt.kind].severity == "breaking"
    return can_break and name in re.findall(r"\w+", failure.after or "")


def _statement_at(text: str, line: int) -> range:
    """The lines of the innermost statement that has this one. A class fails on its first line."""
    lines = range(line, line + 1)
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0):
                is_whole = not hasattr(node, "body") or isinstance(node, ast.ClassDef)
                last = node.end_lineno if is_whole else line
                lines = range(node.lineno, (last or line) + 1)
    return lines


def _like(failure: Failure, run: Run) -> bool:
    """Whether that module fails in the same way in the run."""
    key = failure.test, failure.exception, failure.place
    return any((other.test, other.exception, other.place) == key for other in run.failures)


def _inner_modules(failure: Failure) -> list[str]:
    """The packages' modules that ran after the project's last line, the innermost first."""
    modules = []
    for frame in reversed(failure.frames):
        if frame.source:
            break
        if frame.installed and not frame.installed.startswith("_apiwitness"):
            modules.append(frame.installed)
    return modules


def _lacks_package(failure: Failure) -> bool:
    missing = MISSING_MODULE.match(failure.message)
    return bool(missing and "." not in missing[1] and missing[1] not in sys.stdlib_module_names)


def _is_pythons(failure: Failure) -> bool:
    """Whether no package's code ran, so that a change of Python is the likeliest cause."""
    tops = {name.partition(".")[0] for name in NAMED_MODULE.findall(failure.message)}
    return not _inner_modules(failure) and bool(
        tops or any(f.standard for f in failure.frames[-1:])
    )
