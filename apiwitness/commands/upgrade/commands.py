"""Run the user's own command at both ends of an upgrade, and on the fixed code."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...analysis.problems import NOT_CHECKED, Place, Problem
from ...environments.project import UserProject, user_project
from ...environments.uv import InstallError
from ...environments.virtual import Environment, Ran
from ...execution.failures import failures_of
from ...findings.ends import End
from ...support.parallel import in_parallel
from ...support.words import code, listing
from ...support.workspace import workspace
from .judging import Judged
from .models import CommandRuns

PASSED = re.compile(r"\b(\d+) passed\b")


@dataclass
class CommandTrial:
    """What the command did at each end. A run is None if it could not be made."""

    command: str
    old: End
    new: End
    before: Ran | None = None
    after: Ran | None = None
    fixed: Ran | None = None
    notes: list[str] = field(default_factory=list)

    def run(self, drafts: Mapping[Path, bytes]) -> None:
        """Run it at both ends, and at the new one with these drafts if there are any."""
        settings, progress = self.new.base, self.new.progress
        with user_project(settings, progress) as project:
            self.before, self.after = in_parallel(
                lambda end: self._run(project, end),
                [self.old, self.new],
                settings.jobs,
                progress,
                "Running",
                lambda end: end.listing.label,
            )
        if drafts:
            with (
                user_project(settings, progress, drafts) as project,
                progress.phase("Running", 1),
                progress.step("the fixed code"),
            ):
                self.fixed = self._run(project, self.new)

    @property
    def codes(self) -> CommandRuns:
        """The exit codes."""
        a, b, fixed = (ran.code if ran else None for ran in (self.before, self.after, self.fixed))
        return CommandRuns(command=self.command, a=a, b=b, fixed=fixed)

    @property
    def objection(self) -> str:
        """How the fixed code did worse than the unfixed, if it did.

        A new failure alone shows nothing, since a fix may let more tests start.
        """
        if self.after is None:
            return ""
        if self.fixed is None or (self.fixed.code and not self.after.code):
            return "" if self.after.code else f"{code(self.command)} passes only without them"
        without, with_them = (PASSED.findall(ran.output)[-1:] for ran in (self.after, self.fixed))
        is_worse = without and int(without[0]) > int(with_them[0] if with_them else 0)
        return "fewer tests pass with them than without" if is_worse else ""

    def judged(self, is_fixed: bool) -> Judged:
        """The failures that only the new end has, with the fixes or without."""
        command, after = self.command, self.fixed if is_fixed else self.after
        judged = Judged("", None, None, notes=list(dict.fromkeys(self.notes)))
        failed_before, failed_after = (
            failures_of(command, ran, self.new.base) if ran and ran.code else []
            for ran in (self.before, after)
        )
        known = {problem.path for problem, _ in failed_before}
        # A command that failed as a whole may have reached none of its tests.
        judged.add_all(
            [] if command in known else (f for f in failed_after if f[0].path not in known)
        )
        if after is None or (command in known and after.code):
            why = (
                "it fails before the upgrade too"
                if after
                else "it could not be run after the upgrade"
            )
            message = f"{code(command)} shows nothing: {why}"
            problem = Problem(NOT_CHECKED, "risky", command, message, "could not check the command")
            judged.examined.add(problem, Place())
        return judged

    def _run(self, project: UserProject, end: End) -> Ran | None:
        command, notes = self.command, self.notes
        label, limits = end.listing.label, end.settings.options.limits
        pinned = [name for name in end.pins if name not in project.names]
        try:
            nearest = end.lock(
                [*pinned, *project.requirements_outside(end.pins, command)], provided=project.names
            )
            with workspace(end.settings.cache) as folder:
                environment = Environment(end.interpreter, end.snapshots.sources, folder, limits)
                environment.install(nearest.lock, project.wheel)
                ran = project.run(command, environment, folder / "project")
        except InstallError as error:
            notes.append(f"The command was not run in {label}, which cannot be installed. {error}")
            return None
        if unlike := [*nearest.left_out, *nearest.unpinned]:
            notes.append(
                f"The command ran in {label} without its own release of {listing(unlike, 8)}."
            )
        if ran.timed_out:
            notes.append(
                f"In {label}, the command ran past the limit of {limits.command_seconds:g} s."
            )
        return None if ran.timed_out else ran
