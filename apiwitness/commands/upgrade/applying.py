"""`--apply`: plan, check and hold back, until what the project's files would install is good."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from ...environments.locking import all_versions, find_lockers
from ...environments.locking.scratch import LockError
from ...findings.models import Move
from ...manifests.config.settings import Settings
from ...manifests.locks import lock_files
from ...manifests.project import dependencies
from ...manifests.pythons import oldest_python
from ...manifests.testing.requirements import limited_by
from ...repair.edits.drafts import Draft, Edit, patch_of
from ...support.errors import InputError
from ...support.files import shown_path
from ...support.installed import PYTHON
from ...support.transaction import Change, Writes
from ...support.words import listing, sentence
from .applied import Applied, AppliedUpgrade, Held
from .choosing import Chooser, aim_of
from .holding import Holds
from .outcome import Outcome, UpgradeRequest, try_upgrade
from .owed import Need, Owed, files_of, joined, need_for, needs_in
from .planning import Plan, Planner
from .report import UpgradeReport

# After so many tries, the search for newer good releases ends, and the best so far is taken.
MOST_SEARCHES, MOST_TRIES = 8, 16
MOST_PLANS = 5


class Trial(NamedTuple):
    """A plan, and what came of checking it."""

    plan: Plan
    outcome: Outcome

    @property
    def is_good(self) -> bool:
        """Whether it may be written."""
        return self.outcome.report.verdict == "compatible"


def apply_upgrade(request: UpgradeRequest, settings: Settings, chooser: Chooser) -> Outcome:
    """The whole upgrade. If Python cannot move, it is held back like any other package."""
    if not settings.manifest.requirements:
        raise InputError(
            "--apply found no requirements to upgrade. Declare them in pyproject.toml or "
            "requirements.txt, or name a script that has its own."
        )
    if own := sorted(limited_by(settings.additions) & dependencies(settings.manifest).keys()):
        raise InputError(
            f"--apply checks what your files would install, so --with cannot choose the release of "
            f"{listing(own, 3)}. Leave the option out."
        )
    lockers = find_lockers(settings)
    old, new = chooser.sides(request.old, request.new, request.old_python)
    can_stay = old.interpreter.minor != new.interpreter.minor and bool(old.spec.python)
    moves_python = new.is_exact and (can_stay or bool(settings.options.python))
    held: list[Held] = []
    while True:
        with Planner(old, new, lockers, aim_of(request.new), moves_python) as planner:
            search = Search(request, planner)
            trial = search.run()
            if trial.is_good or not can_stay:
                return _result(request, search, trial, held)
        held, can_stay, moves_python = [_python_held(trial.outcome.report)], False, False
        new = chooser.target(request.new, old.interpreter.minor, None, old.spec)


class Search:
    """The tries of one upgrade."""

    def __init__(self, request: UpgradeRequest, planner: Planner) -> None:
        self._request = replace(request, fix=True, diff=False)
        self.planner = planner
        self.holds = Holds(planner.old, planner.target)
        self.holds.find_wheelless(planner.locked_before, planner.reach)
        self._outcomes: dict[frozenset[tuple[str, str]], Outcome] = {}
        self._trials: dict[frozenset[tuple[str, Version]], Trial] = {}
        self.owed = Owed(planner.settings).needs()
        self._standing = self.owed
        """What the code needs, whatever this upgrade's own edits come to."""

    def run(self) -> Trial:
        """The best trial that is good, or else the last."""
        holds, good = self.holds, None
        trial = self._trial()
        for _ in range(MOST_TRIES):
            good, tried = trial if trial.is_good else good, holds.at
            holds.learn(trial.outcome.report, trial.plan.environment)
            holds.may_search = len(self._trials) < MOST_SEARCHES
            if holds.at == tried:
                break
            try:
                trial = self._trial()
            except LockError:
                if good is None and not self.planner.moves_python:
                    raise
                break
        return trial if trial.is_good else good or trial

    def _trial(self) -> Trial:
        """With the holds as they stand. What the edits need goes into the plan, which is checked
        again if that changes a version."""
        holds = self.holds
        if (key := frozenset(holds.at.items())) in self._trials:
            return self._trials[key]
        needs, settings = self._standing, self.planner.settings
        for _ in range(MOST_PLANS):
            plan, planned = self.planner.plan(holds.limits, holds.kept, holds.caps, needs), needs
            trial = Trial(plan, self._check(plan))
            self._standing = joined([*self._standing, *self._lost(trial.outcome.report)])
            edited = needs_in(trial.outcome.report, settings) if trial.is_good else ()
            needs = joined([*self._standing, *edited])
            if needs == planned or (planned and not trial.is_good and needs <= planned):
                return self._trials.setdefault(key, trial)
        raise LockError(
            f"What the edits need keeps changing the versions. {Writes.NONE} Use --fix, and put "
            "what it names into your requirements."
        )

    def _check(self, plan: Plan) -> Outcome:
        if (key := frozenset(plan.versions.items())) not in self._outcomes:
            self._outcomes[key] = try_upgrade(self._request, self.planner.old, plan.environment)
        return self._outcomes[key]

    def _lost(self, report: UpgradeReport) -> Iterator[Need]:
        """What the code imports, and came only with a package that no longer needs it."""
        settings = self.planner.settings
        for row in report.packages:
            if row.a and not row.b and row.verdict == "incompatible":
                own = (finding for finding in report.findings if finding.package == row.name)
                yield need_for(row.name, files_of(own, settings), settings)


def _python_held(report: UpgradeReport) -> Held:
    rows = [row for row in report.packages if row.verdict != "compatible"]
    row = next((row for row in rows if row.name == PYTHON), next(iter(rows), None))
    reason = "Not all could be checked on it."
    if row and row.reason:
        reason = (
            row.reason if row.name == PYTHON else f"No release of {row.name} helps: {row.reason}"
        )
    breaks = (f for f in report.findings if f.severity == "breaking" and not f.fixed)
    return Held(
        name=PYTHON,
        version=report.a.python or "",
        wanted=report.b.python or "",
        cause="breaks" if report.verdict == "incompatible" else "unknown",
        reason=reason,
        findings=tuple(breaks),
    )


def _result(request: UpgradeRequest, search: Search, trial: Trial, held: list[Held]) -> Outcome:
    planner, plan, report = search.planner, trial.plan, trial.outcome.report
    shown_from, changes = planner.settings.shown_from, []
    if trial.is_good:
        _refuse_unmet(search, plan)
        changes = planner.changes(plan, trial.outcome.changes)
        found = (*_held(search, plan), *_kept_by_manifests(search, plan))
        held = [*held, *sorted(found, key=lambda one: one.name)]
        before, after = planner.old.pins, plan.environment.pins or plan.versions
        pairs = {name: (before.get(name), after.get(name)) for name in sorted({*before, *after})}
        if planner.moves_python:
            pairs = {PYTHON: (report.a.python, report.b.python)} | pairs
        applied = Applied(
            written=bool(changes) and not request.diff,
            moved=tuple(Move(name=n, a=a, b=b) for n, (a, b) in pairs.items() if a != b),
            held=tuple(held),
            files=tuple(shown_path(change.path, shown_from) for change in changes),
            install=next((locker.sync for locker in planner.lockers if locker.sync), ""),
            diff=_diff(changes, shown_from) if request.diff else "",
        )
        unchecked = list(_unchecked(planner, plan))
        update = {
            "pins": tuple(f"{one.name}=={one.version}" for one in held if one.name != PYTHON),
            "not_checked": (*report.not_checked, *unchecked),
            "notes": (*report.notes, *unchecked, *_notes(planner, plan, held)),
        }
        report = report.model_copy(update=update)
    else:
        what = "the breaks below" if report.verdict == "incompatible" else "what was not checked"
        applied = Applied(
            written=False, objection=f"holding packages back does not help with {what}"
        )
    if not applied.written:
        findings = tuple(f.model_copy(update={"fixed": False}) for f in report.findings)
        fixes = report.fixes and report.fixes.model_copy(update={"written": False})
        report = report.model_copy(update={"findings": findings, "fixes": fixes})
    return Outcome(
        AppliedUpgrade(applied=applied, **dict(report)), changes if applied.written else []
    )


def _refuse_unmet(search: Search, plan: Plan) -> None:
    """The check passes over such a line, since it fails on the old side too."""
    versions = plan.versions | {PYTHON: search.planner.interpreter.version}
    for name, floor, _ in sorted(search.owed):
        if floor and name in versions and Version(versions[name]) < floor:
            hold = search.holds.by_name.get(name)
            why = f"It is held back: {sentence(hold.reason)} Mend that" if hold else "Aim higher"
            raise LockError(
                f"The edits of your earlier --fix need {name}>={floor}, and the upgrade would "
                f"leave {versions[name]}. {Writes.NONE} {why}, or undo those edits."
            )


def _held(search: Search, plan: Plan) -> Iterator[Held]:
    for name, hold in search.holds.by_name.items():
        version = Version(plan.versions.get(name) or str(hold.wanted))
        if version != hold.wanted and (hold.cause != "no-wheel" or version == hold.good):
            is_cut = hold.untried or (version < hold.good and not search.holds.may_search)
            cut = f" Not every release before {hold.bad} was tried." if is_cut else ""
            yield Held(
                name=name,
                version=str(version),
                wanted=str(hold.wanted),
                cause=hold.cause,
                reason=sentence(hold.reason) + cut,
                findings=hold.findings,
                changelog=hold.changelog,
            )


def _short_of_target(planner: Planner, plan: Plan) -> Iterator[tuple[str, str, str]]:
    """The declared packages that end below the target, each with its version and the target's."""
    for name in sorted(dependencies(planner.settings.manifest)):
        version, wanted = plan.versions.get(name), planner.target.pins.get(name)
        if version and wanted and Version(version) < Version(wanted):
            yield name, version, wanted


def _kept_by_manifests(search: Search, plan: Plan) -> Iterator[Held]:
    """By a range that could not be edited, or by the oldest Python that the lock has to serve."""
    planner = search.planner
    allowed = planner.settings.manifest.requires_python
    unedited = {declared.name: declared for declared in planner.bounds.unedited}
    is_universal = any(locker.is_universal for locker in planner.lockers)
    for name, version, wanted in _short_of_target(planner, plan):
        release = planner.target.loader.listed(name).get(Version(wanted))
        if name in search.holds.by_name:
            continue
        if name in unedited and not unedited[name].requirement.specifier.contains(wanted, True):
            file = shown_path(unedited[name].file, planner.settings.shown_from)
            why = f"Its range in {file} could not be edited. Change it by hand."
            yield Held(name=name, version=version, wanted=wanted, cause="not-edited", reason=why)
        elif is_universal and release and not release.allows(f"{oldest_python(allowed)}.0"):
            why = f"{wanted} needs Python {release.requires_python}, and you allow {allowed}."
            yield Held(name=name, version=version, wanted=wanted, cause="python", reason=why)


def _unchecked(planner: Planner, plan: Plan) -> Iterator[str]:
    others = [
        name
        for name, versions in all_versions(plan.locks.values()).items()
        if name not in planner.settings.manifest.names
        if versions
        - planner.locked_before.get(name, set())
        - {Version(plan.versions.get(name, "0"))}
    ]
    if others:
        yield (
            f"The lock has new releases of {listing(others, 5)} for other Pythons, platforms or "
            "extras, which were not checked. Run `upgrade --from HEAD:LOCK --to LOCK` there."
        ).replace("LOCK", planner.lockers[0].file.name)


def _notes(planner: Planner, plan: Plan, held: list[Held]) -> Iterator[str]:
    explained = {one.name for one in held}
    if short := [name for name, *_ in _short_of_target(planner, plan) if name not in explained]:
        yield f"Other requirements keep {listing(short, 5)} below the target."
    for locker in planner.lockers:
        yield from locker.notes
    manifest, written = planner.settings.manifest, {locker.file for locker in planner.lockers}
    for path in [] if manifest.is_script else lock_files(manifest.folder):
        if path not in written:
            yield f"{path.name} was left as it is. Make it again, if you use it."
    target = planner.target.pins if planner.is_fixed else {}
    if past := [n for n, v in plan.versions.items() if Version(v) > Version(target.get(n, v))]:
        yield (
            f"No pin or lock keeps {listing(past, 5)} at the target, so the newer releases that "
            "would be installed were checked."
        )


def _diff(changes: list[Change], folder: Path) -> str:
    whole = ((change, change.old or b"") for change in changes)
    return patch_of((Draft(c.path, old, [Edit(0, len(old), c.new)]) for c, old in whole), folder)
