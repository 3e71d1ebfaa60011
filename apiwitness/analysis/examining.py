"""Examine releases for everything that the user's code and documents ask of them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from packaging.utils import canonicalize_version
from packaging.version import Version

from reconcile.api import Presence
from reconcile.snapshot import Snapshot

from .binding.answers import answer
from .binding.guards import GuardedEvaluator
from .binding.positions import Binding, binding_of, rebindings
from .binding.standard import (
    StandardEvaluator,
    evaluator_of,
    is_built_with_setuptools,
    is_standard,
    supplied_otherwise,
)
from .binding.subclasses import Expectation, expectations
from .binding.values import OpenName
from .citations import CitationExaminer
from .flow.codebase import Codebase, Occurrence, Question
from .flow.linking import origins_of
from .flow.recording import COMMON_NAMES
from .flow.references import Derived, Imported, Member, Supports, Unbound, dotted, start_of
from .models import UnfollowedUse, Uses
from .name_matches import NameOnlyMatches
from .problems import NOT_CHECKED, Examined, Places, Problem
from .tallies import SeenRelease, Tally
from .unread import skipped_parts, unread_problems, unreadable_files


class CodebaseExaminer:
    """Examines one package's releases for a codebase's uses, subclasses and cited names."""

    def __init__(
        self,
        codebase: Codebase,
        roots: Iterable[str],
        installed: str | None = None,
        other_releases: Callable[[], Iterable[Snapshot]] = tuple,
        baseline: Callable[[str | None], Snapshot | None] = lambda version: None,
        supplied: Collection[str] = (),
    ) -> None:
        """`roots` are the import names of any release, and `installed` is the project's own.

        `other_releases` is called only if a document cites a name that no tried release has.
        `baseline` gives a release outside the range: that version, or else an earlier one.

        For the standard library, `other_releases` serve as baselines. `supplied` are then the
        import names of the project's packages, which are not missed on a Python that lacks them.
        """
        roots = frozenset(roots)
        self._other_releases = other_releases
        self._baseline = baseline
        self._tried: set[str] = set()
        self.is_standard = is_standard(roots)
        # In prose, `types.Node` or `queue.size` is seldom the standard library's.
        self._citations = CitationExaminer(codebase, frozenset() if self.is_standard else roots)
        self._supplied = supplied_otherwise(codebase, supplied) if self.is_standard else set()
        self._codebase = codebase
        self._roots = roots
        self._tops = {root.partition(".")[0] for root in roots}
        self._installed = installed
        self._places = Places(codebase.shown_from)
        self.open_names: set[OpenName] = set()
        """The names that the last snapshot could not settle."""
        self._seen: list[SeenRelease] = []
        self._examined: list[Examined] = []
        self._expectations: defaultdict[tuple[int, str], dict[int, Expectation]] = defaultdict(dict)
        self._tallies = [
            Tally(question, occurrences)
            for question, occurrences in codebase.questions.items()
            if self._concerns(question, occurrences)
        ]
        self._name_matches = NameOnlyMatches(self._untyped(), codebase, self._tops)

    def _concerns(self, question: Question, occurrences: list[Occurrence]) -> bool:
        origins = {origin.partition(".")[0] for origin in origins_of(question.reference)}
        if self.is_standard:
            return bool(origins & self._tops)
        if "" not in origins:
            return bool(origins & self._tops) or self._may_be_alias(question)
        # A bare name in an example counts if its document is about the package, and nothing else
        # defines or imports it.
        start = start_of(question.reference)
        name = start.name if type(start) is Unbound else ""
        is_others = name in self._codebase.defined or any(
            o.partition(".")[0] not in self._tops for o in self._codebase.imported.get(name, ())
        )
        return not is_others and all(source.mentions(self._tops) for source, _ in occurrences)

    def _may_be_alias(self, question: Question) -> bool:
        """Whether a use reaches the package through another, as `requests.packages` does."""
        reference = question.reference
        while isinstance(reference, Derived):
            if type(reference) is Member and reference.name in self._tops:
                return True
            reference = reference.base
        return type(reference) is Imported and not self._tops.isdisjoint(reference.name.split("."))

    def _untyped(self) -> dict[Question, list[Occurrence]]:
        """The attributes of unknown objects, without those that other code could supply."""
        codebase, ours = self._codebase, {tally.question for tally in self._tallies}
        taken = (
            codebase.members | codebase.defined | codebase.stored | codebase.probed | COMMON_NAMES
        )
        taken.update(
            question.reference.name
            for question in codebase.questions
            if type(question.reference) is Member and question not in ours
        )
        candidates = [
            *codebase.untyped.items(),
            *((t.question, t.occurrences) for t in self._tallies),
        ]
        return {
            question: occurrences
            for question, occurrences in (candidates if ours else ())
            if type(member := question.reference) is Member
            and member.name not in taken
            and not dotted(member)
        }

    def examine(
        self,
        snapshot: Snapshot,
        examined: Examined,
        beside: Sequence[Snapshot] = (),
        looked_up: Mapping[OpenName, Presence] | None = None,
    ) -> None:
        """Try the code and documents on a snapshot. Those `beside` it decide tests about them.

        `looked_up` is what the running release said of names that the snapshot leaves open.
        """
        release = self._evaluator(snapshot)
        release.neighbours = list(map(evaluator_of, beside))
        release.looked_up = looked_up or {}
        self.examine_release(release, examined)
        self.open_names = release.open_names
        self._tried.add(snapshot.record.version)
        self._citations.examine(snapshot, examined)

    def _evaluator(self, snapshot: Snapshot) -> GuardedEvaluator:
        seen = snapshot.record.provenance
        if self.is_standard:
            roots = self._roots - self._supplied.difference(snapshot.record.roots)
            return StandardEvaluator(snapshot.api, roots, seen.platform)
        release = GuardedEvaluator(snapshot.api, self._roots, seen.platform, self._codebase.imports)
        release.dependencies = {pin.name: pin.version for pin in seen.dependencies}
        return release

    def examine_release(self, release: GuardedEvaluator, examined: Examined | None) -> None:
        """Try every use on a release. Without `examined`, it only serves as a contrast."""
        at, version = len(self._seen), Version(release.api.package.version)
        is_installed = canonicalize_version(self._installed or "") == canonicalize_version(version)
        seen = SeenRelease(version, examined is not None, is_installed)
        self._seen.append(seen)
        self._examined.append(examined or Examined())
        is_meant = seen.is_tried or seen.is_installed
        bindings: dict[str, Binding] = {}
        for tally in self._tallies:
            result = answer(tally.question, release, self._codebase)
            if result is None:
                continue
            tally.answers[at] = result
            if is_meant and result.callee and result.positional and result.callee.parameters:
                if (key := result.callee.key) not in bindings:
                    bindings[key] = binding_of(result.callee, release.api)
                tally.bindings[at] = bindings[key]
        if is_meant:
            self._name_matches.look_at(at, release)
            for number, subclass in enumerate(self._codebase.subclasses):
                for expectation in expectations(subclass, release):
                    self._expectations[number, expectation.topic][at] = expectation

    def _contrasts(self) -> Iterable[Snapshot]:
        """Releases that get no verdict, and that tell a real break from our own misreading."""
        if self.is_standard:
            return self._other_releases() if self._has_unexplained() else ()
        if self._installed:
            is_needed = bool(self._tried) and self._installed not in self._tried
        else:
            is_needed = len(self._tried) == 1 and self._has_unexplained()
        return filter(None, [self._baseline(self._installed)] if is_needed else [])

    def _has_unexplained(self) -> bool:
        """Whether some use fails on every release seen, on grounds too weak to say so."""
        return any(
            tally.is_unexplained(self._seen) or tally.is_left_undone for tally in self._tallies
        )

    def conclude(self) -> None:
        """Once every release has been examined, compare their answers and add the problems."""
        self._citations.conclude(self._other_releases)
        for snapshot in self._contrasts():
            self.examine_release(self._evaluator(snapshot), None)
        has_uses = any(
            not tally.question.is_import and any(a.is_followed for a in tally.answers.values())
            for tally in self._tallies
        )
        troubled: set[tuple[Question, int]] = set()
        for tally in self._tallies:
            for at, problem in tally.problems(self._seen, self._codebase.unimported):
                if problem.kind == NOT_CHECKED and not has_uses:
                    problem = replace(problem, decisive=True)  # no other use was checked
                self._report(at, problem, tally.places_of(problem))
                troubled.add((tally.question, at))
        for at, question, problem, occurrences in self._name_matches.problems(self._seen):
            if (question, at) not in troubled:
                self._report(at, problem, occurrences)
        self._conclude_subclasses()
        self._conclude_positions()
        for problem, place in unread_problems(self._codebase, self._roots, has_uses):
            for examined in self._examined:
                examined.add(problem, place)

    @property
    def member_names(self) -> set[str]:
        """The attributes of unknown objects that this package could supply."""
        return self._name_matches.supplied

    def counted(self) -> Iterator[tuple[Tally, bool]]:
        """The uses of the package, each with whether it was checked or could not be followed."""
        for tally in self._tallies:
            if self._why_not_followed(tally):
                yield tally, False
            elif type(tally.question.reference) is not Supports and any(
                a.is_followed for a in tally.answers.values()
            ):
                yield tally, True

    @property
    def uses(self) -> Uses:
        """How many uses were checked, and how many could not be followed."""
        counts = Counter[bool]()
        for tally, is_checked in self.counted():
            counts[is_checked] += len(tally.occurrences)
        files = len(self._codebase.sources)
        return Uses(files=files, checked=counts[True], unresolved=counts[False])

    def unfollowed(self, known: Collection[object] = ()) -> list[UnfollowedUse]:
        """Each use that `uses` counts as unresolved, but for the paths and extents in `known`."""
        found = [
            UnfollowedUse(**self._places.at(source, use.line).fields(), reason=reason)
            for tally in self._tallies
            if (reason := self._why_not_followed(tally))
            for source, use in tally.occurrences
            if not (tally.is_operation and (source.path, use.extent) in known)
        ]
        return sorted(found, key=lambda use: (use.file, use.line))

    def report_fields(self) -> dict[str, Any]:
        """What a package's report says of the files, besides findings."""
        return {
            "citations": tuple(self._citations.table()),
            "citations_looked_at": tuple(self._citations.looked_at),
            "unreadable": tuple(unreadable_files(self._codebase)),
            "skipped": tuple(skipped_parts(self._codebase)),
        }

    def _why_not_followed(self, tally: Tally) -> str | None:
        is_guess = type(tally.question.reference) in (Unbound, Supports)
        return None if is_guess else tally.why_not_followed(self._seen)

    def _report(self, at: int, problem: Problem, occurrences: list[Occurrence]) -> None:
        places = [
            replace(self._places.at(source, use.line), extent=use.extent)
            for source, use in occurrences
            if not source.ignores(problem.kind, use.statement_line or use.line, use.last_line)
            and not (self.is_standard and is_built_with_setuptools(source, problem.path))
        ]
        if places:
            self._examined[at].add(problem, *places)

    def _conclude_positions(self) -> None:
        likeliest = sorted(
            range(len(self._seen)),
            key=lambda at: (not self._seen[at].is_installed, self._examined[at].fails),
        )
        versions = [str(seen.version) for seen in self._seen]
        for tally in self._tallies:
            if len(tally.bindings) < 2:
                continue
            last = tally.answers[max(tally.bindings)]
            for at, problem in rebindings(
                last.path, last.positional, tally.bindings, likeliest, versions
            ):
                severity = "risky" if last.grounds == "name" else problem.severity
                self._report(
                    at, replace(problem, grounds=last.grounds, severity=severity), tally.occurrences
                )

    def _conclude_subclasses(self) -> None:
        reported: set[tuple[int, int, int]] = set()
        # The topic `name()` comes before `name`: a call that fails makes a doubt needless.
        for (number, _), by_release in sorted(self._expectations.items(), reverse=True):
            source = self._codebase.subclasses[number].occurrence.source
            is_ever_fine = any(expectation.problem is None for expectation in by_release.values())
            for at, (line, _, problem, needs_contrast) in by_release.items():
                if (
                    problem
                    and (is_ever_fine or not needs_contrast)
                    and not source.ignores(problem.kind, line, line)
                    and (number, at, line) not in reported
                ):
                    reported.add((number, at, line))
                    self._examined[at].add(problem, self._places.at(source, line))
