"""Run the user's own command at both ends of an upgrade, and on the fixed code."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...analysis.problems import Place, Problem
from ...environments.project import UserProject, user_project
from ...environments.uv import InstallError
from ...environments.virtual import Environment
from ...execution.comparison import not_run, regression
from ...execution.runner import Runner, compare_sides
from ...findings.ends import End
from ...support.words import listing
from ...support.workspace import workspace
from .judging import Judged
from .models import CommandRuns


@dataclass
class CommandTrial:
    """What the command did at each end."""

    command: str
    old: End
    new: End
    notes: list[str] = field(default_factory=list)
    objection: str = ""
    """How the fixed code did worse than the unfixed, if it did."""
    _codes: dict[str, int | None] = field(default_factory=dict)
    _unfixed: list[tuple[Problem, Place]] = field(default_factory=list)
    _fixed: list[tuple[Problem, Place]] | None = None

    def run(self, drafts: Mapping[Path, bytes]) -> None:
        """Run it at both ends, and at the new one with these drafts if there are any."""
        settings, progress, command = self.new.base, self.new.progress, self.command
        with contextlib.ExitStack() as stack:
            project = stack.enter_context(user_project(settings, progress))
            fixed = (
                stack.enter_context(user_project(settings, progress, drafts)) if drafts else None
            )
            stack.enter_context(progress.phase("Running", 3 if drafts else 2))
            runners = []
            for end in (self.old, self.new):
                label = end.listing.label
                with progress.step(label):
                    try:
                        environment = self._install(project, end, stack)
                    except InstallError as error:
                        self._unfixed = [not_run(command, f"{label} cannot be installed. {error}")]
                        return
                    runners.append(Runner(command, project, environment, label))
                    self._codes["b" if runners[1:] else "a"] = runners[-1].first.code
            before, after = runners
            self._unfixed = compare_sides(before, after).problems
            if fixed:
                with progress.step("the fixed code"):
                    mended = Runner(command, fixed, environment, after.label)
                    self._codes["fixed"] = mended.first.code
                    self.objection = regression(after.first, mended.first)
                    self._fixed = compare_sides(before, mended).problems

    @property
    def codes(self) -> CommandRuns:
        """The exit codes."""
        a, b, fixed = map(self._codes.get, ("a", "b", "fixed"))
        return CommandRuns(command=self.command, a=a, b=b, fixed=fixed)

    def judged(self, is_fixed: bool) -> Judged:
        """The failures that only the new end has, with the fixes or without."""
        judged = Judged("", None, None, notes=list(dict.fromkeys(self.notes)))
        judged.add_all(self._fixed if is_fixed and self._fixed is not None else self._unfixed)
        return judged

    def _install(self, project: UserProject, end: End, stack: contextlib.ExitStack) -> Environment:
        pinned = [name for name in end.pins if name not in project.names]
        needs = project.requirements_outside(end.pins, self.command)
        nearest = end.lock([*pinned, *needs], provided=project.names)
        folder = stack.enter_context(workspace(end.settings.cache))
        limits = end.settings.options.limits
        environment = Environment(end.interpreter, end.snapshots.sources, folder, limits)
        environment.install(nearest.lock)
        if unlike := [*nearest.left_out, *nearest.unpinned]:
            self.notes.append(
                f"The command ran in {end.listing.label} without its own release of "
                f"{listing(unlike, 8)}."
            )
        return environment
