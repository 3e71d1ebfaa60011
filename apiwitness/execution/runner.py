"""Run a command in one environment as often as is asked, unless its results are remembered."""

import contextlib
import os
import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..environments.copies import copy_project
from ..environments.project import UserProject
from ..environments.virtual import Installation
from ..manifests.config.settings import Command
from ..support.cache import workspace
from ..support.processes import Finished
from ..support.redaction import redact, remember, scrub
from . import recordings
from .comparison import Comparison, compare
from .deprecations import read_deprecations
from .launching import LARGEST_OUTPUT, Launch, NoSandbox
from .locating import Locator
from .remembered import RememberedRuns, lasting_variables
from .results import Journals, Run

# Two runs with the user's rights may share a database or a port.
_one_at_a_time = threading.RLock()
# The recorder cannot be why a test fails with one of these.
NEVER_OURS = ("ImportError", "ModuleNotFoundError", "FileNotFoundError", "Skipped", "SkipTest")
# A run that should do what another did has hung if it takes so much longer.
SLOWER_BY, SLACK_SECONDS = 10, 30


class Runner:
    """A command in one environment, with the runs that are known so far.

    Runs that pass are remembered. Others are only if `remember` is called.
    """

    def __init__(
        self,
        command: Command,
        project: UserProject,
        installation: Installation,
        label: str,
        inputs: Mapping[str, str] | None = None,
        records: bool = False,
    ) -> None:
        """`inputs` are files for our code in its processes, which finds them among its results.

        If it `records`, its first run is made under the recorder.
        """
        remember(command.line)
        self.command = command
        self.project = project
        self.installation = installation
        self.label = label
        self.inputs = dict(inputs or {})
        self.records = records
        self.seconds = project.settings.options.limits.command_seconds
        """How long a run may take."""
        self._contents = project.contents(command.is_trusted)
        self._memory = RememberedRuns(self._question(), project.settings)
        self.runs = [] if project.settings.rerun else self._memory.load(label)
        self._is_believed = bool(self.runs)

    def varied(
        self,
        inputs: Mapping[str, str] | None = None,
        installation: Installation | None = None,
        label: str = "",
        records: bool = False,
    ) -> "Runner":
        """The same command with some other inputs, or in another environment."""
        where, files = installation or self.installation, {**self.inputs, **(inputs or {})}
        return Runner(self.command, self.project, where, label or self.label, files, records)

    def follow(self, *others: "Runner") -> None:
        """Take a run to hang once it has lasted far longer than any of the others' did."""
        if took := max((run.seconds for other in others for run in other.runs), default=0):
            self.seconds = min(self.seconds, round(SLOWER_BY * took + SLACK_SECONDS))

    @property
    def first(self) -> Run:
        """The first run, which is made if it has not been."""
        return self.at_least(1)[0]

    def at_least(self, times: int) -> list[Run]:
        """All the runs, after making as many as are lacking. Raises `InstallError`."""
        while len(self.runs) < times:
            is_first = self.records and not self.runs
            self._add(self._undisturbed() if is_first else [self.run_once(is_recorded=False)])
        return list(self.runs)

    def recordings(self, times: int) -> list[Path]:
        """That many recordings, or fewer if the recorder gives none. Raises `InstallError`.

        Of several, the last is the latest, so that what changes with the date shows as noise.
        """

        def made() -> list[Path]:
            return [path for run in self.runs for path in run.recordings]

        for _ in range(0 if self.first.obstacle else times - len(made())):
            self._add([self.run_once(is_recorded=True)])
        return made()[:1] + made()[1:][1 - times :] * (times > 1)

    def _add(self, runs: list[Run]) -> None:
        for run in runs:
            # What it does now outweighs what it once did.
            self.runs = [old for old in self.runs if not old.is_remembered or _agree(old, run)]
            self.runs.append(run)
            self._is_believed &= len(self.runs) > 1
        self._update_memory()

    def _undisturbed(self) -> list[Run]:
        """A recorded run, and a plain one if anything fails. What fails only under the recorder is
        judged by plain runs, which then hold the recordings."""
        recorded = self.run_once(is_recorded=True)
        failures = recorded.failures or [recorded.as_a_whole] * bool(recorded.code)
        if recorded.timed_out and recorded.recordings:
            plain = self.run_once(is_recorded=False)
            return [plain if plain.obstacle else replace(plain, recordings=recorded.recordings)]
        if recorded.obstacle or all(f.exception.endswith(NEVER_OURS) for f in failures):
            return [recorded]
        runs = [recorded, plain := self.run_once(is_recorded=False)]
        if plain.passed <= recorded.passed and not plain.is_clean:
            return runs
        # A flaky test would look the same so far. It is not likely to keep step twice more.
        for is_recorded, like in ((False, plain), (True, recorded)):
            runs.append(self.run_once(is_recorded))
            if not _agree(runs[-1], like):
                return runs
        return [replace(runs[at], recordings=runs[to].recordings) for at, to in ((1, 0), (2, 3))]

    def run_once(self, is_recorded: bool) -> Run:
        """A new run, which is neither remembered nor added to `runs`."""
        if (workers := self.project.settings.workers) and workers.takes(self.command):
            run: Run = workers.run(self, is_recorded)
            return run
        turn = _one_at_a_time if self.command.is_trusted else contextlib.nullcontext()
        with turn, workspace(self.project.settings.cache) as folder:
            return self._run(folder / "box", is_recorded)

    def run_now(self, is_recorded: bool = False) -> None:
        """Make sure that some run, or some recording, is not just remembered."""
        if all(run.is_remembered for run in self.runs if run.recordings or not is_recorded):
            self._add([self.run_once(is_recorded)])

    def remember(self) -> None:
        """Remember its failures too, since they are known not to be the machine's doing."""
        if not self._is_believed:
            self._is_believed = True
            self._update_memory()

    def _update_memory(self) -> None:
        is_steady = all(_agree(self.runs[0], run) and not run.obstacle for run in self.runs)
        is_known = self._is_believed or all(run.is_clean for run in self.runs)
        if self.runs and is_steady and is_known and self._contents.is_unchanged:
            self._memory.save(self.runs)
        else:
            self._memory.forget()

    def _question(self) -> object:
        project, lock, settings = self.project, self.installation.lock, self.project.settings
        return (
            self._contents.fingerprint(project.drafts),
            os.path.relpath(project.folder, settings.shown_from),
            [wheel.parts[-2:] for wheel in project.folder_wheels],
            bool(project.wheel),
            self.installation.interpreter.version,
            lock.resolution,
            self.command,
            sorted(self.inputs.items()),
            self.records,
            lasting_variables() if self.command.is_trusted else (),
        )

    def _run(self, scratch: Path, is_recorded: bool) -> Run:
        project, installation, line = self.project, self.installation, self.command.line
        run = Run(line, self.label, project.scripts_of(line), is_trusted=self.command.is_trusted)
        run = replace(
            run, left_out=frozenset(installation.unlike).difference(installation.lock.versions)
        )
        environment = installation.environment(project.wheels_for(installation.lock.versions))
        copy = copy_project(self._contents, scratch / "copy", project.drafts)
        launch = Launch(line, project, installation.interpreter, environment, copy, scratch)
        launch.results.mkdir()
        for name, text in self.inputs.items():
            (launch.results / name).write_text(text, encoding="utf-8")
        if is_recorded:
            launch.more_variables.update(recordings.prepare(launch, self.command.is_trusted))
        limits = project.settings.options.limits
        try:
            start = launch.trusted if self.command.is_trusted else launch.sandboxed
            started, finished = time.monotonic(), start(self.seconds)
        except NoSandbox as error:
            advice = "Give `--trust` to run it with your rights."
            return replace(run, obstacle=f"it needs a sandbox, and {error}", advice=advice)
        places = {
            str(environment.location): "<environment>",
            str(copy.path): ".",
            str(scratch): "…",
        }
        output = scrub(redact(finished.output), places)
        run = replace(run, code=finished.code, output=output, seconds=time.monotonic() - started)
        if stopped := self._stopped(run, finished, launch):
            idle = time.time() - recordings.last_written(launch.results)
            # If it was still at work, and did not hang, it may end in time without the recorder.
            is_slowed = stopped.timed_out and idle < self.seconds / 4
            return recordings.keep(stopped, launch, places) if is_slowed else stopped
        launch.keep_bytecode(limits.release_seconds)
        run = Journals(copy.path, places).read(launch.results, run)
        locator = Locator(project, copy.path, places)
        warned = read_deprecations(launch.results, run, environment.location, locator, places)
        run = self._vetted(replace(locator.locate_all(run), deprecations=warned), launch)
        return recordings.keep(run, launch, places) if is_recorded and not run.obstacle else run

    def _stopped(self, run: Run, finished: Finished, launch: Launch) -> Run | None:
        """The run with its obstacle, if it did not start or did not end."""
        if finished.flooded:
            obstacle = f"it printed more than the limit of {LARGEST_OUTPUT >> 30} GB"
            return replace(run, code=None, obstacle=obstacle, advice="Make it print less.")
        if finished.timed_out:
            obstacle = f"it ran past the limit of {self.seconds:g} s"
            advice = "Raise limits.command_seconds if it needs longer."
            return replace(run, code=None, timed_out=True, obstacle=obstacle, advice=advice)
        if launch.found_no_program(finished.code):
            obstacle = f"it needs a program that is not there ({run.as_a_whole.summary})"
            advice = "Install what it needs with `--with`."
            advice += " The sandbox hides your own programs." * (not self.command.is_trusted)
            return replace(run, code=None, obstacle=obstacle, advice=advice)
        return None

    def _vetted(self, run: Run, launch: Launch) -> Run:
        """The run, with an obstacle if it did not test this environment."""
        installed = launch.environment.installed()
        for name, version in launch.environment.versions.items():
            if installed.get(name) != version and name not in self.project.names:
                obstacle = (
                    f"it left {name} {installed.get(name, 'uninstalled')} in the environment, "
                    "not the release under test"
                )
                return replace(run, obstacle=obstacle, advice="Take installing out of the command.")
        # What Python and pytest leave behind shows that they ran, and the journals that ours did.
        traces = set() if run.programs else {".pytest_cache"}
        traces |= set() if (launch.results / "started").exists() else {"__pycache__"}
        walked = os.walk(launch.copy.path) if traces else ()
        if any(traces.intersection(folders) for _, folders, _ in walked):
            return replace(
                run,
                obstacle="it ran a Python from outside the environment under test",
                advice="Call `python` and `pytest` by their bare names, not through tox or nox, "
                "and install what they need with --with.",
            )
        return run


class RecordedOnce(Runner):
    """A runner of which failures are expected, so that none is worth a run without the recorder."""

    def _undisturbed(self) -> list[Run]:
        return [self.run_once(is_recorded=True)]


def compare_sides(baseline: Runner | None, target: Runner) -> Comparison:
    """Run the command on both sides, and again if something newly fails.

    A failure is remembered if the baseline passed beside it: a service that is down, or a date that
    has come, would have failed both.
    """
    result = compare(baseline.at_least(1) if baseline else (), target.at_least(1))
    is_new = not target.first.is_remembered
    if baseline and is_new and (result.failures or target.first.timed_out):
        baseline.run_now()
    for times in (1, 2):
        result = compare(baseline.at_least(times) if baseline else (), target.at_least(times))
        if not result.wants_rerun:
            break
    if baseline and is_new and result.failures and all(run.is_clean for run in baseline.runs):
        target.remember()
    return result


def _agree(one: Run, other: Run) -> bool:
    def outcome(run: Run) -> object:
        return run.code, len(run.passed), {failure.test for failure in run.failures}

    return outcome(one) == outcome(other)
