"""Compare what the type checker says of the user's code in two environments."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import starmap
from pathlib import Path
from typing import NamedTuple, Self

from reconcile.snapshot import Snapshot

from ...support.cache import workspace
from ..flow.codebase import Codebase
from ..flow.recording import Use
from ..flow.references import Guard
from ..problems import NOT_CHECKED, Examined, Place, Places, Problem
from ..reading.sources import Source
from ..reading.spans import extent_of
from .classifying import Classified, DiagnosticClassifier, LookUp, may_be_adapting
from .flagged import RULES, CheckedFile, FlaggedUse, alternatives
from .running import CheckerError, CheckerSetup, CodeCopy, Diagnostic, Region, Runner

MOST_PARSED = 1_500_000
"""The characters of source whose syntax trees are kept at one time."""
ATTRIBUTE = re.compile(r"\.(\w+)")


@dataclass(frozen=True)
class CheckedEnvironment:
    """One side of a comparison: where the code is checked, and the snapshots of what differs."""

    setup: CheckerSetup
    snapshots: Sequence[Snapshot]
    look_up: LookUp | None = None
    """How to ask a package's running release for the names that its snapshot leaves open."""


class TypeFinding(NamedTuple):
    """A problem that the checker led to."""

    package: str | None
    """None where several packages changed, and nothing shows which is the cause."""
    problem: Problem
    place: Place
    lines: range
    """The lines of the file that the use stands on."""
    is_confirmed: bool


class TypeChecker:
    """The checker's view of one codebase. It runs once for each environment that it is asked of.

    Use it in `with`, which removes its copy of the code.
    """

    def __init__(self, codebase: Codebase, cache: Path, seconds: float, threads: int) -> None:
        """`seconds` is the limit for one run."""
        self._codebase = codebase
        self._cache = cache
        self._scratch = contextlib.ExitStack()
        self._limits = seconds, threads
        self._places = Places(codebase.shown_from)
        self._errors: dict[CheckerSetup, list[Diagnostic] | CheckerError] = {}
        self._types: defaultdict[CheckerSetup, dict[Region, str]] = defaultdict(dict)
        self._files: dict[Path, CheckedFile] = {}
        self._parsed = 0
        self._flagged: dict[Diagnostic, list[FlaggedUse]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._scratch.close()

    def errors(self, setup: CheckerSetup) -> list[Diagnostic]:
        """All that the checker says in this setup. Raises `CheckerError`."""
        if setup not in self._errors:
            try:
                self._errors[setup] = self._runner.errors(setup, RULES)
            except CheckerError as error:
                self._errors[setup] = error
            except OSError as error:
                self._errors[setup] = CheckerError(f"{error.filename}: {error.strerror}.")
        if isinstance(found := self._errors[setup], CheckerError):
            raise found
        return found

    def compare(self, before: CheckedEnvironment, after: CheckedEnvironment) -> list[TypeFinding]:
        """What goes wrong in `after`, of code that works in `before`. Raises `CheckerError`."""
        classifier = DiagnosticClassifier(self._codebase, before.snapshots, after.snapshots)
        found: list[tuple[FlaggedUse, Classified]] = []
        open_cases = []
        errors = list(_with_newness(self.errors(after.setup), self.errors(before.setup)))
        if after.look_up and (hidden := self._hidden_errors(after.setup, classifier)):
            served = (one for error in hidden for one in self._flagged_in(error))
            classifier.settle([(one, self._guard(one)) for one in served], after.look_up)
            errors += ((error, False) for error in hidden)
        for error, is_new in errors:
            # Stubs may drop a name long before the release does, so an old error can still count.
            for flagged in (
                self._flagged_in(error) if is_new or classifier.names_a_change(error) else ()
            ):
                flagged, guard = replace(flagged, is_new=is_new), self._guard(flagged)
                confirmed = [(flagged, one) for one in classifier.confirmed(flagged, guard)]
                found += confirmed
                if not confirmed and classifier.is_open(flagged, guard):
                    open_cases.append(flagged)
        types = self._types_in(before.setup, open_cases)
        for flagged in open_cases:
            uses = self._uses.get((self._source(flagged).path, flagged.subject.lineno), ())
            earlier, guard = types.get(flagged.region, ""), self._guard(flagged)
            found += (
                (flagged, one) for one in classifier.unconfirmed(flagged, guard, earlier, uses)
            )
        return list(dict.fromkeys(filter(None, starmap(self._finding, found))))

    def has_doubts(self, environment: CheckedEnvironment) -> bool:
        """Whether the snapshots confirm an error, which a working release could show to be new."""
        snapshots = environment.snapshots
        classifier = DiagnosticClassifier(self._codebase, snapshots, snapshots)
        return any(
            classifier.is_broken(flagged, self._guard(flagged))
            for error in filter(classifier.names_a_symbol, self.errors(environment.setup))
            for flagged in self._flagged_in(error)
        )

    @cached_property
    def _runner(self) -> Runner:
        folder = self._scratch.enter_context(workspace(self._cache))
        return Runner(CodeCopy(self._codebase, folder / "code"), folder, *self._limits)

    @cached_property
    def _uses(self) -> dict[tuple[Path, int], list[Use]]:
        uses = defaultdict(list)
        for occurrences in self._codebase.questions.values():
            for source, use in occurrences:
                uses[source.path, use.line].append(use)
        return uses

    def _hidden_errors(
        self, setup: CheckerSetup, classifier: DiagnosticClassifier
    ) -> list[Diagnostic]:
        """What the checker would say of lost members, if it did not trust `__getattr__`."""
        uses: list[tuple[Region, Region, str]] = []
        for file, source in self._runner.copy.sources.items():
            if names := set(filter(classifier.may_be_served, ATTRIBUTE.findall(source.text))):
                uses += self._file_at(file).attributes(names)
        types = self._runner.types(setup, (receiver for _, receiver, _ in uses))
        errors = []
        for region, receiver, name in uses:
            known = [one for one in alternatives(types.get(receiver, "")) if one.is_known]
            if len(known) == 1 and known[0].form == "instance" and not known[0].is_plain:
                message = f"Object of type `{known[0].name}` has no attribute `{name}`"
                errors.append(Diagnostic(region, "missing-attribute", message, None))
        return [one for one in errors if any(map(classifier.is_served, self._flagged_in(one)))]

    def _file_at(self, file: Path) -> CheckedFile:
        if file not in self._files:
            self._parsed += len(self._runner.copy.sources[file].text)
            if self._parsed > MOST_PARSED:  # errors come file by file, so little is lost
                self._files, self._parsed = {}, 0
            self._files[file] = CheckedFile(file)
        return self._files[file]

    def _flagged_in(self, error: Diagnostic) -> list[FlaggedUse]:
        if error not in self._flagged:
            found = self._file_at(error.region.file).uses_for(error)
            self._flagged[error] = [s for s in found if not may_be_adapting(s, self._guard(s))]
        return self._flagged[error]

    def _source(self, flagged: FlaggedUse) -> Source:
        return self._runner.copy.sources[flagged.region.file]

    def _guard(self, flagged: FlaggedUse) -> Guard:
        path = self._source(flagged).path
        return self._codebase.guard_at(path, flagged.node.lineno, flagged.methods)

    def _types_in(self, setup: CheckerSetup, open_cases: list[FlaggedUse]) -> dict[Region, str]:
        """The subjects' types, which one more run reveals, of only the files that have them."""
        types = self._types[setup]
        wanted = {s.region for s in open_cases if s.topic not in ("argument", "length")} - set(
            types
        )
        types.update(dict.fromkeys(wanted, "") | self._runner.types(setup, wanted))
        return types

    def _finding(self, flagged: FlaggedUse, classified: Classified) -> TypeFinding | None:
        source, node = self._source(flagged), flagged.call or flagged.node
        first, last = node.lineno, node.end_lineno or node.lineno
        if source.ignores(classified.problem.kind, first, last):
            return None
        place, end = self._places.at(source, first), self._places.at(source, last)
        place = replace(place, extent=extent_of(node))
        lines = range(place.line or 0, (end.line or 0) + 1)
        return TypeFinding(
            classified.package, classified.problem, place, lines, classified.is_confirmed
        )


def _with_newness(
    errors: list[Diagnostic], earlier: list[Diagnostic]
) -> Iterator[tuple[Diagnostic, bool]]:
    """Each error, and whether it is new. Rewording is not, unless the old one was about None."""
    known: set[object] = {(error.region, error.message) for error in earlier}
    known.update(
        (e.region, RULES.get(e.rule)) for e in earlier if " on `None` in " not in e.message
    )
    for error in errors:
        keys = (error.region, error.message), (error.region, RULES.get(error.rule))
        yield error, known.isdisjoint(keys)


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
