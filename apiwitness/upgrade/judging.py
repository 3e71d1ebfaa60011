"""Try the code on each package's new release, and keep what the old one did not have wrong."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from reconcile.snapshot import Snapshot
from reconcile.verdicts import verdict_of

from ..analysis import Codebase, CodeExaminer, at_imports
from ..ends import Subject
from ..findings.hints import Remark
from ..findings.problems import NOT_CHECKED, Examined, Place, Problem, gather_findings
from ..render.words import code, sentence, shorten
from .models import PackageUpgrade, UpgradeFinding

ALREADY = Remark("It fails before the upgrade too.")


@dataclass
class Judged:
    """What was found of one package."""

    name: str
    a: str | None
    b: str | None
    examined: Examined = field(default_factory=Examined)
    before: Snapshot | None = None
    after: Snapshot | None = None
    examiner: CodeExaminer | None = None
    trouble: str = ""
    """Why the code could not be tried on it."""
    notes: list[str] = field(default_factory=list)
    changed: bool = True
    is_newly_unchecked: bool = False
    """Some use could be checked on the old release, and cannot on the new."""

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
        found = gather_findings([(self.b or self.a or "", self.examined)], seen=())
        return [UpgradeFinding(package=self.name, **dict(finding)) for finding in found]

    def add_all(self, problems: Iterable[tuple[Problem, Place]]) -> None:
        """Record problems, each at its place."""
        for problem, place in problems:
            self.examined.add(problem, place)


def judge(subject: Subject, codebase: Codebase, may_lack: bool) -> Judged:
    """What the upgrade does to the uses of a package.

    With `may_lack`, the project may never have had it installed.
    """
    judged = _try_on(subject, codebase, may_lack)
    if subject.stays and judged.row().verdict == "unknown" and _was_as_blind(subject, judged):
        reason = shorten(judged.row().reason, 160)
        note = f"{subject.name} stays at {judged.a}, and could not be checked. {reason}"
        return Judged(subject.name, judged.a, judged.b, trouble=reason, notes=[note], changed=False)
    return judged


def _was_as_blind(subject: Subject, judged: Judged) -> bool:
    """Whether what hides the package is neither the upgrade's doing nor the network's."""
    outcomes = [side.outcome for side in (subject.old, subject.new) if side and side.outcome]
    if any(outcome.obstacle and outcome.obstacle.transient for outcome in outcomes):
        return False
    if judged.trouble:
        return all(outcome.record.error for outcome in outcomes if outcome.record)
    return not judged.is_newly_unchecked


def _try_on(subject: Subject, codebase: Codebase, may_lack: bool) -> Judged:
    old, new = subject.old, subject.new
    judged = Judged(subject.name, old.version if old else None, new.version if new else None)
    if new is None:
        judged.add_all(at_imports(_lacking(subject.name, may_lack), subject.paths, codebase))
        return judged
    if subject.is_unchanged:
        return replace(judged, changed=False)
    record = new.outcome.record if new.outcome else None
    if record is None:
        return replace(judged, trouble=sentence(new.outcome.reason if new.outcome else ""))
    judged.before, judged.after = old.load() if old else None, new.load()
    if record.error:
        error = shorten(record.error.partition(": ")[2], 240)
        judged.trouble = sentence(f"Does not import: {error}")
        did_import = judged.before and not judged.before.record.error
        if did_import and new.is_faithful:
            judged.add_all(at_imports(_failing(subject.name, error), subject.paths, codebase))
    is_exact = bool(old and old.nearest and old.end.is_exact)
    if old and not (judged.before and judged.before.record.version == old.version):
        judged.notes.append(
            f"{subject.name} {old.version} cannot be installed here, so "
            + (
                f"{judged.before.record.version} stood in for it."
                if judged.before
                else "there was no baseline."
            )
        )
    examine(judged, codebase, is_exact)
    return judged


def examine(
    judged: Judged, codebase: Codebase, is_exact: bool, supplied: Collection[str] = ()
) -> None:
    """Put the code to both snapshots. `is_exact` if the old one is what the project ran on.

    `supplied` are the modules that packages put in the place of the standard library's.
    """
    before, after = judged.before, judged.after
    if after is None:
        return
    roots = frozenset((*after.record.roots, *(before.record.roots if before else ())))
    judged.examiner = CodeExaminer(
        codebase, roots, before.record.version if before else None, supplied=supplied
    )
    earlier, later = Examined(), Examined()
    if before:
        judged.examiner.examine(before, None, earlier)
    judged.examiner.examine(after, None, later)
    judged.examiner.conclude()
    known = {
        (place, problem.path, problem.parameter, problem.severity, problem.kind == NOT_CHECKED)
        for problem, places in earlier.problems.items()
        for place in places
    }
    for problem, places in later.problems.items():
        is_unchecked = problem.kind == NOT_CHECKED
        for place in places:
            is_old = (
                place,
                problem.path,
                problem.parameter,
                problem.severity,
                is_unchecked,
            ) in known
            judged.is_newly_unchecked |= is_unchecked and not is_old
            if is_old and problem.severity == "breaking" and is_exact:
                milder = replace(problem, severity="risky", hints=(ALREADY, *problem.hints))
                judged.examined.add(milder, place)
            elif (
                not is_old or problem.severity == "breaking" or (is_unchecked and problem.decisive)
            ):
                judged.examined.add(problem, place)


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
