"""Try the code on each package's new release, and keep what the old one did not have wrong."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from reconcile.api import Presence
from reconcile.snapshot import Record, Snapshot
from reconcile.verdicts import verdict_of

from ...analysis.binding.answers import is_broken_import
from ...analysis.binding.open_names import worth_asking
from ...analysis.binding.values import OpenName
from ...analysis.code import CodeExaminer
from ...analysis.flow.codebase import Codebase
from ...analysis.flow.references import is_under
from ...analysis.hints import Remark
from ...analysis.imports import at_imports
from ...analysis.problems import NOT_CHECKED, Examined, Place, Problem, gather_findings
from ...findings.ends import Subject, ask
from ...support.limits import was_cut_short
from ...support.standard import PYTHON
from ...support.words import code, sentence, shorten
from .models import PackageUpgrade, UpgradeFinding

ALREADY = Remark("It fails before the upgrade too.")
LONGEST_ERROR = 240


@dataclass
class Judged:
    """What was found of one package."""

    name: str
    a: str | None
    b: str | None
    examined: Examined = field(default_factory=Examined)
    before: Snapshot | None = None
    after: Snapshot | None = None
    look_up: Callable[[Sequence[OpenName]], Mapping[OpenName, Presence]] = lambda names: {}
    """Settles some of the names that the new snapshot leaves open."""
    examiner: CodeExaminer | None = None
    trouble: str = ""
    """Why the code could not be tried on it."""
    notes: list[str] = field(default_factory=list)
    about_old: str = ""
    """A note on what was done without the old release, if that could not be seen."""
    changed: bool = True
    is_newly_unchecked: bool = False
    """Some use could be checked on the old release, and cannot on the new."""
    is_exact: bool = False
    """The old snapshot is of just what the project ran on."""
    failed_before: bool = False
    """Some line fails on the old snapshot."""

    def row(self) -> PackageUpgrade:
        """Its verdict, with the reason."""
        examined, uses = self.examined, self.examiner.uses if self.examiner else None
        return PackageUpgrade(
            name=self.name,
            a=self.a,
            b=self.b,
            verdict=verdict_of("ok", examined.fails, examined.unchecked or bool(self.trouble)),
            reason=examined.reason() if examined.fails else self.trouble or examined.reason(),
            uses=uses.checked if uses else 0,
            unresolved=uses.unresolved if uses else 0,
            changed=self.changed,
        )

    def findings(self) -> list[UpgradeFinding]:
        """One for each problem and place."""
        found = gather_findings([(self.b or self.a or "", self.examined)])
        return [UpgradeFinding(package=self.name, **dict(finding)) for finding in found]

    def add_all(self, problems: Iterable[tuple[Problem, Place]]) -> None:
        """Record problems, each at its place."""
        for problem, place in problems:
            self.examined.add(problem, place)


def unjudged(subject: Subject) -> Judged:
    """A package with its snapshots, and what there is to say of how they were had."""
    old, new = subject.old, subject.new
    judged = Judged(subject.name, old.version if old else None, new.version if new else None)
    if new is None or subject.is_unchanged:
        return replace(judged, changed=new is None)
    record = new.outcome.record if new.outcome else None
    if record is None:
        return replace(judged, trouble=sentence(new.outcome.reason if new.outcome else ""))
    judged.before, judged.after = old.load() if old else None, new.load()
    judged.look_up = partial(ask, new)
    judged.is_exact = bool(old and old.nearest and old.end.is_exact)
    if record.error:
        what = "Its import was stopped" if was_cut_short(record.error) else "Does not import"
        judged.trouble = sentence(f"{what}: {_import_error(record)}")
    if old and not (judged.before and judged.before.record.version == old.version):
        instead = "the new release was checked by itself"
        if judged.before:
            instead = f"{judged.before.record.version} stood in for it"
        judged.about_old = (
            f"{subject.name} {old.version} cannot be installed and imported here, so {instead}."
        )
    return judged


class Judge:
    """Tries the code on each package, among the others of the same end."""

    def __init__(self, codebase: Codebase, packages: Sequence[Judged]) -> None:
        self._codebase = codebase
        self._before, self._after = (
            [snapshot for snapshot in side if snapshot and not snapshot.record.error]
            for side in ([p.before for p in packages], [p.after for p in packages])
        )

    def package(self, subject: Subject, judged: Judged, may_lack: bool) -> Judged:
        """What the upgrade does to a package's imports and uses.

        With `may_lack`, the project may never have had it installed.
        """
        self._imports(subject, judged, may_lack)
        self.uses(judged)
        was_as_blind = subject.is_hidden if judged.trouble else not judged.is_newly_unchecked
        if subject.stays and was_as_blind and judged.row().verdict == "unknown":
            reason = shorten(judged.row().reason, 160)
            note = f"{subject.name} stays at {judged.a}, and could not be checked. {reason}"
            return Judged(
                subject.name, judged.a, judged.b, trouble=reason, notes=[note], changed=False
            )
        return judged

    def _imports(self, subject: Subject, judged: Judged, may_lack: bool) -> None:
        """Add the imports that fail, since the package is gone or no longer imports."""
        new, before = subject.new, judged.before
        record = new.outcome.record if new and new.outcome else None
        if new is None:
            self._at_imports(judged, _lacking(subject.name, may_lack), subject.paths)
        elif not (record and before and new.is_faithful) or before.record.error:
            return
        elif record.error and not was_cut_short(record.error):
            self._at_imports(judged, _failing(subject.name, _import_error(record)), subject.paths)
        elif judged.after:
            for path in sorted(subject.paths):
                part = judged.after.api.resolve(path).blocker
                is_broken = part and part.kind == "module" and is_broken_import(part.error)
                if part and is_broken and before.api.resolve(path).presence == "present":
                    error = shorten(part.error or "", LONGEST_ERROR)
                    self._at_imports(judged, _failing(part.path, error), [path])

    def uses(self, judged: Judged, supplied: Collection[str] = ()) -> None:
        """Put the code to both snapshots, and to the new release itself where they cannot tell.

        `supplied` are the modules that packages put in the place of the standard library's.
        """
        before = judged.before
        earlier, later = self._examine(judged, supplied, {})
        if judged.examiner:
            was_open = {
                problem.path for problem in earlier.problems if problem.kind != "deprecated"
            }
            doubted = {problem.path for problem in later.problems}
            is_standard = judged.name == PYTHON  # whose doubts need a contrast to be reported
            met = (n for n in judged.examiner.open_names if is_standard or _any_under(doubted, n))
            said = judged.look_up(worth_asking(met, before.api if before else None))
            # What the old snapshot did not show either may come from a package that we left out.
            if said := {
                name: presence
                for name, presence in said.items()
                if presence == "present" or (before and not _any_under(was_open, name))
            }:
                earlier, later = self._examine(judged, supplied, said)
        judged.failed_before = earlier.fails
        known = {_key(p, place) for p, places in earlier.problems.items() for place in places}
        failing = {place for places in judged.examined.problems.values() for place in places}
        for problem, places in later.problems.items():
            for place in places:
                if problem.kind == NOT_CHECKED and place in failing:
                    continue
                if _key(problem, place) not in known:
                    judged.is_newly_unchecked |= problem.kind == NOT_CHECKED
                    is_lost = problem.is_left_undone and before is not None
                    weighed = replace(problem, severity="breaking") if is_lost else problem
                    judged.examined.add(weighed, place)
                elif problem.severity == "breaking" and judged.is_exact:
                    milder = replace(problem, severity="risky", hints=(ALREADY, *problem.hints))
                    judged.examined.add(milder, place)
                elif problem.severity == "breaking" or (
                    problem.kind == NOT_CHECKED and problem.decisive
                ):
                    judged.examined.add(problem, place)

    def _examine(
        self, judged: Judged, supplied: Collection[str], looked_up: Mapping[OpenName, Presence]
    ) -> tuple[Examined, Examined]:
        before, after = judged.before, judged.after
        earlier, later = Examined(), Examined()
        if after:
            roots = frozenset((*after.record.roots, *(before.record.roots if before else ())))
            installed = before.record.version if before else None
            judged.examiner = CodeExaminer(self._codebase, roots, installed, supplied)
            if before:
                judged.examiner.examine(before, None, earlier, self._before)
            judged.examiner.examine(after, None, later, self._after, looked_up)
            judged.examiner.conclude()
        return earlier, later

    def _at_imports(self, judged: Judged, problem: Problem, paths: Collection[str]) -> None:
        judged.add_all(at_imports(problem, paths, self._codebase, self._after))


def _any_under(paths: Collection[str], name: OpenName) -> bool:
    return any(is_under(path, [name.path]) for path in paths)


def _key(problem: Problem, place: Place) -> object:
    """What stays the same from release to release, though the words change."""
    return place, problem.path, problem.parameter, problem.severity, problem.kind == NOT_CHECKED


def _import_error(record: Record) -> str:
    return shorten((record.error or "").partition(": ")[2], LONGEST_ERROR)


def _lacking(name: str, may_lack: bool) -> Problem:
    return Problem(
        "missing-module",
        "risky" if may_lack else "breaking",
        name,
        f"{code(name)} is not in the new environment",
        "is not in the new environment",
        hints=(Remark("Declare it as a dependency."),),
    )


def _failing(name: str, error: str) -> Problem:
    message = f"{code(name)} does not import in the new environment: {error}"
    return Problem("missing-module", "breaking", name, message, "does not import", grounds="run")
