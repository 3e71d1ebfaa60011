"""Run the user's own command on each release."""

import re
from collections.abc import Sequence

from reconcile.snapshot import Snapshot

from ..analysis import shown_path
from ..environments import Environment, InstallError, Ran, UserProject
from ..findings.hints import Remark
from ..findings.problems import NOT_CHECKED, Examined, Place, Problem
from ..matrix import Outcome, resolve
from ..progress import Progress
from ..render.words import code, shorten
from ..snapshots import PYTHON, Snapshots
from ..store.wanted import Wanted
from ..support.files import read_text
from ..support.parallel import in_parallel
from ..support.workspace import workspace

FAILED_TEST = re.compile(
    r"(?m)^(?:FAILED|ERROR) (\S+\.py\b.*?)(?: - (.*))?$|^(?:FAIL|ERROR): \w+ \(([\w.]+)\)"
)
MOST_TESTS = 500


class Command:
    """The user's command, and what it did on each release."""

    def __init__(
        self, command: str, project: UserProject, snapshots: Snapshots, progress: Progress
    ) -> None:
        self._command = command
        self._project = project
        self._snapshots = snapshots
        self._progress = progress
        self._problems: dict[tuple[str, str, str | None], list[tuple[Problem, Place]]] = {}

    def run_on(self, releases: Sequence[Wanted]) -> None:
        """Run it on those that it has not run on."""
        new = {(w.name, w.version, w.python): w for w in releases}
        new = {key: wanted for key, wanted in new.items() if key not in self._problems}
        workers = self._project.settings.jobs
        results = in_parallel(
            self._try, list(new.values()), workers, self._progress, "Running", lambda w: w.label
        )
        self._problems.update(zip(new, results, strict=True))

    def examine(self, snapshot: Snapshot, python: str | None, examined: Examined) -> None:
        record = snapshot.record
        for problem, place in self._problems.get((record.name, record.version, python), ()):
            examined.add(problem, place)

    def conclude(self) -> None:
        """Each release's result stands by itself."""

    def _try(self, wanted: Wanted) -> list[tuple[Problem, Place]]:
        job = self._snapshots.job(wanted)
        if isinstance(job, Outcome):
            return [self._unchecked(f"its environment could not be made. {job.reason}")]
        needs = self._project.requirements_beside(wanted.name, self._command)
        job = job.beside(self._project).asking(additions=(*wanted.additions, *needs))
        with workspace(job.cache) as folder:
            try:
                environment = Environment(job.interpreter, job.sources, folder, job.limits)
                environment.install(resolve(job, job.resolver(folder)), self._project.wheel)
            except InstallError as error:
                return [self._unchecked(f"its environment could not be made. {error}")]
            ran = self._project.run(self._command, environment, folder / "project")
            installed = environment.installed().get(wanted.name)
        if installed != wanted.version and wanted.name != PYTHON:
            return [
                self._unchecked(
                    f"it left {wanted.name} {installed or 'uninstalled'} in the environment, "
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
                        grounds="run",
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
                    grounds="run",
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
                Place(shown_path(path, self._project.settings.shown_from), at, line.strip())
                for at, line in lines
                if definition.match(line)
            ),
            Place(shown_path(path, self._project.settings.shown_from)),
        )
