"""Run the user's own command on each release."""

import re
from collections.abc import Sequence
from pathlib import Path

from reconcile.snapshot import Snapshot

from ..analysis import shown_path
from ..config.settings import Settings
from ..environments.installer import resolve
from ..environments.project import UserProject
from ..environments.uv import InstallError
from ..environments.virtual import Environment, Ran
from ..findings.hints import Remark
from ..findings.problems import NOT_CHECKED, Examined, Place, Problem
from ..matrix.jobs import Job
from ..progress import Progress
from ..render.words import code, shorten
from ..support.files import read_text
from ..support.parallel import in_parallel
from ..support.workspace import workspace

FAILED_TEST = re.compile(
    r"(?m)^(?:FAILED|ERROR) (\S+\.py\b.*?)(?: - (.*))?$|^(?:FAIL|ERROR): \w+ \(([\w.]+)\)"
)
MOST_TESTS = 500


class CommandExaminer:
    def __init__(
        self, command: str, project: UserProject, settings: Settings, progress: Progress
    ) -> None:
        self._command = command
        self._project = project
        self._settings = settings
        self._progress = progress
        self._problems: dict[tuple[str, str | None], list[tuple[Problem, Place]]] = {}

    def run_on(self, jobs: Sequence[Job]) -> None:
        new = [job for job in jobs if (job.version, job.python) not in self._problems]
        results = in_parallel(
            self._try, new, self._settings.jobs, self._progress, "Running", lambda job: job.session
        )
        self._problems.update(
            {(job.version, job.python): found for job, found in zip(new, results, strict=True)}
        )

    def examine(self, snapshot: Snapshot, python: str | None, examined: Examined) -> None:
        for problem, place in self._problems.get((snapshot.record.version, python), ()):
            examined.add(problem, place)

    def conclude(self) -> None:
        """Each release's result stands by itself."""

    def _try(self, job: Job) -> list[tuple[Problem, Place]]:
        needs = self._project.requirements_beside(job.name, self._command)
        job = job.model_copy(update={"additions": (*job.additions, *needs)})
        assert job.interpreter is not None
        with workspace(job.cache) as folder:
            try:
                environment = Environment(job.interpreter, job.sources, folder, job.limits)
                environment.install(resolve(job, folder), self._project.wheel)
            except InstallError as error:
                return [self._unchecked(f"its environment could not be made. {error}")]
            ran = self._project.run(self._command, environment, folder / "project")
            installed = environment.installed().get(job.name)
        if installed != job.version:
            return [
                self._unchecked(
                    f"it left {job.name} {installed or 'uninstalled'} in the environment, "
                    "not the release under test"
                )
            ]
        if ran.timed_out:
            return [self._unchecked(f"it ran past the limit of {job.limits.command_seconds:g} s")]
        return self._failures(ran) if ran.code else []

    def _unchecked(self, why: str) -> tuple[Problem, Place]:
        message = f"{code(self._command)} gave no result: {why}"
        return Problem(
            NOT_CHECKED, "risky", self._command, message, "could not run the command"
        ), Place()

    def _failures(self, ran: Ran) -> list[tuple[Problem, Place]]:
        tests = {match[1] or match[3]: match[2] or "" for match in FAILED_TEST.finditer(ran.output)}
        if not tests:
            message = f"{code(self._command)} exits with {ran.code}"
            return [
                (
                    Problem(
                        "command-failed",
                        "breaking",
                        self._command,
                        message,
                        "fails the command",
                        hints=(Remark(ran.last_words),),
                    ),
                    Place(),
                )
            ]
        return [
            (
                Problem(
                    "test-failed",
                    "breaking",
                    test,
                    f"{code(test)} fails",
                    f"fails {code(test.rpartition('::')[2])}",
                    hints=(Remark(shorten(why, 300)),),
                ),
                self._place_of(test),
            )
            for test, why in list(tests.items())[:MOST_TESTS]
        ]

    def _place_of(self, test: str) -> Place:
        file, _, name = test.partition("::")
        path = self._project.folder / file
        if not file.endswith(".py") or not path.is_file():
            return Place()
        definition = re.compile(
            rf"\s*(async )?def {re.escape(name.partition('[')[0].rpartition('::')[2])}\("
        )
        lines = enumerate(read_text(path).split("\n"), 1)
        return next(
            (
                Place(shown_path(path, Path.cwd()), at, line.strip())
                for at, line in lines
                if definition.match(line)
            ),
            Place(shown_path(path, Path.cwd())),
        )
