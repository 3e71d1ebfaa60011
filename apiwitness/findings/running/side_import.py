"""Import the project on one side, in an environment that holds only what its modules need."""

import re
from collections.abc import Iterable, Sequence

from packaging.utils import canonicalize_name

from ...environments.project import UserProject
from ...environments.uv import InstallError
from ...environments.virtual import Installation
from ...execution.launching import PRIVATE_NAME
from ...execution.modules import ImportPlan, Needs
from ...execution.results import MISSING_MODULE, Failure, Run
from ...execution.runner import RecordedOnce, Runner
from ...manifests.config.settings import Command
from ...snapshots.sandbox.backends import backends
from ...support.errors import InputError
from ..sides import Side
from .testing import CommandCheck

LINE = f'python -c "import sys; del sys.path[0]; import {PRIVATE_NAME}.importing as i; i.main()"'
SUBJECT = "importing"
# One missing package can hide the next.
MOST_ROUNDS = 8


class SideImport:
    """The import on one side. Packages are added to its environment as they are missed."""

    def __init__(
        self, side: Side, plan: ImportPlan, project: UserProject, tests: CommandCheck | None
    ) -> None:
        """Where the `tests` have an environment on this side, that is used as it is."""
        self.side = side
        self.plan = plan
        self.requirements: dict[str, str] = {}
        """What it asks for, by package."""
        self.runner: Runner | None = None
        self.obstacle = ""
        """Why nothing was imported, with the next step."""
        self._project = project
        self._rounds = 0
        tested = tests.results.get(side) if tests else None
        self._tested = tested if isinstance(tested, Runner) else None

    @property
    def run(self) -> Run:
        """Its first run; an empty one if there is an obstacle."""
        return self.runner.first if self.runner else Run(LINE, self.side.label)

    def prepare(self) -> bool:
        """Find what to install for the next import, and return whether one is due.

        Sides may share a finder, so this is not for threads.
        """
        if self.runner or self.obstacle:
            return self._asks_for_more(_lacking(self.run.failures))
        if not (self._project.settings.trust or any(one.wrapper for one in backends())):
            self.obstacle = "this system has no sandbox. Give `--trust` to do that with your rights"
            return False
        self.requirements = self.side.requirements_for(self.plan.needs)
        return True

    def start(self) -> None:
        """Make the import that is due."""
        tested = self._tested
        project = tested.project if tested else self._project
        command, inputs = Command(LINE, project.settings.trust), {"imports": self.plan.text}
        try:
            where = tested.installation if tested else self.side.installation_of(self.requirements)
            # Most projects have a module that fails everywhere. One that matters runs again later.
            self._adopt(
                RecordedOnce(command, project, where, self.side.label, inputs, records=True)
            )
        except InstallError as error:
            if self.runner is None:  # or else the failures of the last import stand
                self.obstacle = f"what it needs cannot be installed in {self.side.label}. {error}"
        except InputError as error:
            self.obstacle = str(error)

    def complete(self, failures: Sequence[Failure]) -> bool:
        """Import again with all that these failures may have lacked, if the side has any of it."""
        if is_due := self._asks_for_more(_lacking(failures, self.run.missed)):
            self.start()
        return is_due

    def varied(self, installation: Installation) -> Runner:
        """The same import in another environment, once it has run."""
        assert self.runner
        runner = self.runner.varied(installation=installation)
        _remember(runner)
        return runner

    def _asks_for_more(self, more: Needs) -> bool:
        if self.runner is None or self._tested or more == Needs() or self._rounds >= MOST_ROUNDS:
            return False
        installation = self.runner.installation
        known = {*self.requirements, *installation.lock.versions, *installation.unlike}
        if not (extra := self.side.requirements_for(more)).keys() - known:
            return False
        self.requirements |= extra
        self._rounds += 1
        return True

    def _adopt(self, runner: Runner) -> None:
        run = runner.first
        if run.obstacle or not (run.passed or run.failures):
            why = run.obstacle or f"Python stopped in {run.label}: {run.as_a_whole.summary}"
            self.runner, self.obstacle = None, f"{why.rstrip('.')}. {run.advice}".strip()
        else:
            self.runner = runner
            _remember(runner)


def _remember(runner: Runner) -> None:
    """In a sandbox no service can be down, so only a time-out or a crash may be the machine's."""
    run = runner.first
    is_whole = (run.passed or run.failures) and not run.unfinished
    if is_whole and not run.is_trusted and all(failure.exception for failure in run.failures):
        runner.remember()


def _lacking(failures: Iterable[Failure], missed: Iterable[str] = ()) -> Needs:
    """The modules that were not found, and the packages that a message may ask for."""
    text = "\n".join(failure.message for failure in failures)
    words = re.findall(r"[A-Za-z][\w-]*\w", text)
    modules = frozenset([*MISSING_MODULE.findall(text), *missed])
    return Needs(optional=modules, names=frozenset(map(canonicalize_name, words)))
