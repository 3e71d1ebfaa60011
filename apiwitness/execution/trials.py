"""Run some of the tests with some packages held back, within a budget."""

import dataclasses
import time
from collections.abc import Collection, Mapping
from typing import NamedTuple, Protocol

from ..environments.uv import InstallError
from ..environments.virtual import Installation
from ..manifests.config.models import Limits
from ..support.cache import workspace
from ..support.progress import Progress
from ..support.search import Pins
from ..support.words import count, listing
from .comparison import without_case
from .mixing import Mixer, versions_of
from .results import Run
from .runner import Runner

SELECTION = "selection"
"""The file that `introspect/reporting/selection.py` reads."""


class Repeatable(Protocol):
    """What a search needs of a `Runner`."""

    installation: Installation

    def varied(
        self, inputs: Mapping[str, str] | None, installation: Installation, label: str
    ) -> "Repeatable":
        """The same in another environment."""

    def at_least(self, times: int) -> list[Run]:
        """All its runs, after making as many as are lacking."""

    def remember(self) -> None:
        """Keep its failures too."""


class Stopped(Exception):
    """No more trials can be made. Its message says why, and what to do."""


class Trial(NamedTuple):
    """One environment, and what was seen there."""

    versions: dict[str, str]
    runs: list[Run]


class Trials:
    """The experiments between one good environment and one bad one. None is made twice."""

    def __init__(
        self,
        baseline: Repeatable,
        target: Repeatable,
        mixer: Mixer,
        progress: Progress,
        most: int | None = None,
    ) -> None:
        """The command has run in both environments. `most` lowers the limit of trials."""
        self._ends = [end for end in (baseline, target) if isinstance(end, Runner)]
        self.mixer = mixer
        self._target = target
        self._progress = progress
        self._limits = mixer.settings.options.limits
        self._most, self._started = most, time.monotonic()
        self._runners: dict[object, tuple[Repeatable, Trial]] = {}

    @classmethod
    def between(
        cls, baseline: Runner, target: Runner, progress: Progress, most: int | None = None
    ) -> "Trials":
        """The experiments between the two sides of a comparison."""
        project, ends = target.project, (baseline.installation, target.installation)
        mixer = Mixer(*ends, project.settings, project.requirements, project.names)
        return cls(baseline, target, mixer, progress, most)

    @property
    def made(self) -> list[Trial]:
        """Those so far."""
        return [trial for _, trial in self._runners.values()]

    def run(
        self, held: Pins, tests: Collection[str] = (), times: int = 1, is_free: bool = False
    ) -> Trial | None:
        """The runs of those tests, else of all. None if the environment cannot be installed.

        Raises `Stopped`. A trial that `is_free` confirms an answer, so the budget spares it.
        """
        chosen = selection_of(tests)
        try:
            if not (is_free or self.mixer.has_mixed(held)):
                self._check_budget()
            if (installation := self.mixer.holding(held)) is None:
                return None
            key = installation.interpreter.version, installation.lock.resolution, chosen
            if key not in self._runners and not is_free:
                self._check_budget()
            return self._repeat(key, installation, chosen, _label(held), times)
        except InstallError as error:
            if error.transient:
                raise Stopped(f"{error} Run the same command again.") from error
            return None

    def vouch(self) -> None:
        """Have the failures so far remembered. Call it when the same tests have passed since."""
        for runner, _ in self._runners.values():
            runner.remember()

    def _repeat(
        self, key: object, installation: Installation, chosen: str, label: str, times: int
    ) -> Trial:
        if key in self._runners:
            runner, trial = self._runners[key]
        else:
            is_same = installation is self._target.installation and not chosen
            inputs = {SELECTION: chosen} if chosen else None
            runner = self._target if is_same else self._target.varied(inputs, installation, label)
            trial = Trial(versions_of(installation), [])
            if isinstance(runner, Runner) and not is_same:
                runner.follow(*self._ends)
        if len(trial.runs) < times:
            with self._progress.step(label), workspace(self.mixer.settings.cache) as folder:
                if not any(installation is end for end in self.mixer.ends):
                    runner.installation = dataclasses.replace(installation, folder=lambda: folder)
                runs = runner.at_least(times)
            # The runner drops a remembered run that a new one contradicts. Here it is evidence.
            trial.runs.extend([run for run in runs if not any(run is old for old in trial.runs)])
            self._runners[key] = runner, trial
        return trial

    def _check_budget(self) -> None:
        check_budget(self._limits, "search_trials", len(self._runners), self._started, self._most)


def selection_of(tests: Collection[str]) -> str:
    """The text of the input `SELECTION`, which has a command run only these tests."""
    return "\n".join(sorted(set(map(without_case, tests))))


def check_budget(
    limits: Limits, key: str, made: int, started: float, most: int | None = None
) -> None:
    """Raise `Stopped` if a search has `made` the trials that the limit `key` allows, or is late."""
    most = min(allowed := getattr(limits, key), most or allowed)
    if made >= most:
        limit = count(most, "trial")
    elif time.monotonic() > started + limits.search_seconds:
        limit, key = f"{limits.search_seconds:g} s", "search_seconds"
    else:
        return
    raise Stopped(f"The search stopped at its limit of {limit}. Raise limits.{key} to go on.")


def _label(held: Pins) -> str:
    pins = (f"{name} {version}" if version else f"no {name}" for name, version in held.items())
    return listing(reversed([*pins]), 3) or "no pins"
