"""Run the user's command on edited code, under the recorder and always in a sandbox."""

import contextlib
import functools
import time
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from reconcile.behaviour.edited import Lines, OldSide, Span, View, line_before
from reconcile.behaviour.recording import Recording
from reconcile.behaviour.values import Masks

from ...environments.uv import InstallError
from ...execution import recordings
from ...execution.building import drafts_in_wheel
from ...execution.mixing import versions_of
from ...execution.results import Failure, Run, contains
from ...execution.runner import RecordedOnce, Runner
from ...execution.trials import SELECTION, Stopped, check_budget, selection_of
from ...support.installed import PYTHON
from ...support.progress import Progress
from ..edits.drafts import Draft

CONTROLS = "controls"
"""The file that has `introspect/reporting` install what a control calls."""
Tests = Collection[str] | None
"""None stands for the whole command."""


class Trial(NamedTuple):
    """One run, and its recording."""

    run: Run
    recording: Recording
    lines: Lines

    def view(self, edited: Collection[Span]) -> View:
        """The recording, for comparing with others that have edits on those lines."""
        return View(self.recording, edited, self.lines)

    def line_before(self, file: str, line: int) -> int:
        """The line of the original code."""
        return line_before(self.lines, file, line)

    @property
    def failures(self) -> tuple[Failure, ...]:
        """With the command's own, if no test fails."""
        return self.run.failures or (self.run.as_a_whole,) * bool(self.run.code)

    def failure_of(self, test: str) -> Failure | None:
        """What kept a test from passing. The empty name is the whole command's."""
        if test in self.recording.passed:
            return None
        own = (f for f in self.failures if f.test == test)
        around = (f for f in self.failures if contains(f.test, test))
        lost = Failure(test, message="the test does not run")
        return next(own, None) or next(around, None) or next(iter(self.failures), lost)

    def place_of(self, failure: Failure) -> tuple[str, int]:
        """The innermost line of the project's in a traceback, as the original has it."""
        own = [frame for frame in failure.frames if frame.source and frame.line]
        file, line = (own[-1].file, own[-1].line or 0) if own else ("", 0)
        return file, self.line_before(file, line)


class Trials(contextlib.ExitStack):
    """The runs of one project's candidates. Use it in `with`, which closes the recordings."""

    def __init__(self, old: Runner, new: Runner, progress: Progress) -> None:
        """`old` runs the original code on the old side, and `new` some draft on the new."""
        super().__init__()
        self._old, self._new = old, new
        self._progress = progress
        self._limits = old.project.settings.options.limits
        self._started, self._made = time.monotonic(), 0
        self._open = functools.cache(lambda path: self.enter_context(recordings.opened(path)))

    def sandboxed(self) -> "Trials":
        """The same without the user's rights, since a guess can do anything."""
        if not self._old.command.is_trusted:
            return self
        command = self._old.command._replace(is_trusted=False)
        old, new = (
            RecordedOnce(command, runner.project, runner.installation, runner.label, records=True)
            for runner in (self._old, self._new)
        )
        return self.enter_context(Trials(old, new, self._progress))

    def old(self, times: int) -> list[Trial]:
        """The old side's recordings. Raises `Stopped` if it has too few."""
        with self._progress.step(self._old.label):
            paths = self._old.recordings(times)
        if len(paths) < times:
            run = self._old.first
            raise Stopped(f"In {run.label}, {run.obstacle or 'the recorder saw nothing'}.")
        return [Trial(self._old.first, self._open(path), {}) for path in paths]

    def old_side(self, edited: Collection[Span], times: int = 2) -> OldSide:
        """What a trial with edits on those lines is set against."""
        olds = self.old(times)
        old, new = (versions_of(runner.installation) for runner in (self._old, self._new))
        versions = {version for _, version in old.items() ^ new.items()}
        masks = Masks(versions, [time.time(), *(each.recording.time for each in olds)])
        moves_python = old.get(PYTHON) != new.get(PYTHON)
        return OldSide([each.view(edited) for each in olds], masks, moves_python)

    def start(self, drafts: Mapping[Path, Draft]) -> Trial | None:
        """The run on the new side that has only these, the certain edits."""
        with self._progress.step(self._new.label):
            return self._trial(self._new, drafts)

    def run(
        self,
        drafts: Mapping[Path, Draft],
        tests: Tests,
        label: str,
        on_old_side: bool = False,
        is_free: bool = False,
    ) -> Trial | None:
        """None if it gives no result. Raises `Stopped` past the budget, unless it `is_free`."""
        if not is_free:
            check_budget(self._limits, "proof_trials", self._made, self._started)
        self._made += 1
        side, inputs = self._old if on_old_side else self._new, {CONTROLS: ""}
        inputs |= {SELECTION: selection_of(tests)} if tests is not None else {}
        contents = {path: draft.content for path, draft in drafts.items()}
        # A new wheel and environment for each trial would cost more than most suites do.
        installed = drafts_in_wheel(self._old.project.wheel, contents)
        project = replace(side.project, drafts=contents, installed_drafts=installed)
        runner = RecordedOnce(side.command, project, side.installation, side.label, inputs, True)
        runner.follow(self._old)
        with self._progress.step(label), contextlib.suppress(InstallError):
            if trial := self._trial(runner, drafts):
                runner.remember()  # in a sandbox, no service can have been down
            return trial
        return None

    def _trial(self, runner: Runner, drafts: Mapping[Path, Draft]) -> Trial | None:
        if runner.first.obstacle or not (paths := runner.recordings(1)):
            return None
        folder = runner.project.folder
        lines = {
            path.relative_to(folder).as_posix(): functools.cache(draft.line_before)
            for path, draft in drafts.items()
            if path.is_relative_to(folder)
        }
        return Trial(runner.first, self._open(paths[0]), lines)
