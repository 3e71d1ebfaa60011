"""Add to an upgrade's certain fixes those that running proves."""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...analysis.hints import Instead, Remark, spell_hints
from ...environments.uv import InstallError
from ...execution.modules import ProjectModules
from ...execution.results import Model
from ...execution.trials import Stopped
from ...findings.models import UpgradeFinding
from ...findings.running.checks import Running
from ...findings.running.side_import import SideImport
from ...repair.edits.proposing import Fix
from ...repair.edits.uses import Project
from ...repair.proving.breaks import Breaks, Situation
from ...repair.proving.prover import Proved, Prover
from ...repair.proving.trials import Trials
from ...support.transaction import identity_of
from .fixing import Fixer, Fixing


def with_proved(fixing: Fixing, fixer: Fixer, unedited: Running, edited: Running) -> Fixing:
    """The fixes, and what was tried in vain. `edited` runs the code that has the certain ones."""
    pair = fixer.assessor.pair
    old = unedited.tests and unedited.tests.runner(pair.baseline)
    new = edited.tests and edited.tests.runner(pair.target)
    if not (old and new and (old.first.passed or old.first.is_clean)):
        return fixing
    situation, progress = situation_of(fixing, fixer, unedited), pair.new.progress

    def prover_for(trials: Trials, times: int) -> Prover | None:
        breaks, start = Breaks(situation, trials.old(times)[0]), trials.start(fixing.drafts_by_path)
        return Prover(trials, breaks, start, times) if start else None

    proved: list[Proved] = []
    try:
        with Trials(old, new, progress) as trials, progress.phase("Proving", None):
            # The runs that were made anyway show whether more are worth making.
            if (prover := prover_for(trials, 1)) and prover.has_work:
                if not (prover := prover_for(trials.sandboxed(), 2)):
                    raise Stopped("In the sandbox, the command gives no result on the new side.")
                proved = prover.prove()
    except (Stopped, InstallError) as error:
        return replace(fixing, note=f"Edits that are not certain were not tried. {error}")
    if prover is None:
        return fixing
    tried = {(c.use.finding.file, c.use.finding.line): why for c, why in prover.tried(proved)}
    if proved:
        fixing = fixer.certain(fixer.adding(list(map(_fix, proved)), fixing))
    note = prover.stopped and f"Not every edit could be tried. {prover.stopped}"
    return replace(fixing, tried=tried, note=note)


def situation_of(fixing: Fixing, fixer: Fixer, running: Running) -> Situation:
    """What the candidates for some code are made from."""
    pair, codebase = fixer.assessor.pair, fixing.assessed.codebase
    project, settings = Project(codebase, fixer.is_whole_project), pair.new.base
    names = Counter(identity_of(source.path) for source in codebase.sources)

    @functools.cache
    def is_own(path: Path) -> bool:
        return names[identity_of(path)] < 2 and not fixer.protection.reasons(
            [project.sources[path]]
        )

    def may_edit(file: Path, package: str, path: str) -> bool:
        accepted = {entry.path.removesuffix(".__init__") for entry in settings.accepted_in(package)}
        return path not in accepted and is_own(file)

    @functools.cache
    def old_models() -> Sequence[Model]:
        if running.imports is None:
            return ()
        plan = ProjectModules(codebase, settings).plan(None)
        imported = SideImport(pair.baseline, plan, running.imports.project, running.tests)
        if imported.prepare():
            imported.start()
        return imported.run.models

    sides = {name: fixing.sides(name) for name in pair.target.releases}
    return Situation(
        project,
        settings.project,
        fixing.drafts_by_path,
        [(finding, finding.package) for finding in fixing.findings],
        {name: both for name, both in sides.items() if both},
        fixer.releases,
        may_edit,
        old_models,
        fixer.with_deprecations,
    )


def _fix(proved: Proved) -> Fix:
    candidate, finding = proved.candidate, proved.fix.finding
    hints = Instead(candidate.replacement), Remark(candidate.reason)
    told = {"replacement": candidate.replacement, "evidence": candidate.reason}
    told |= {"package": candidate.use.package, "hint": spell_hints(hints)}
    fixed = UpgradeFinding(**{**dict(finding), **told, "hints": hints})
    return proved.fix._replace(finding=fixed, proof=proved.proof)
