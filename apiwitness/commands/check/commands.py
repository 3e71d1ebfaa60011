"""Run the user's own command on each release."""

from collections.abc import Sequence

from reconcile.snapshot import Snapshot

from ...analysis.problems import NOT_CHECKED, Examined, Place, Problem
from ...environments.project import UserProject
from ...environments.uv import InstallError
from ...environments.virtual import Environment
from ...execution.failures import failures_of
from ...snapshots.matrix import Outcome, resolve
from ...snapshots.route import Snapshots
from ...snapshots.store.key import SnapshotKey
from ...support.parallel import in_parallel
from ...support.progress import Progress
from ...support.standard import PYTHON
from ...support.words import code
from ...support.workspace import workspace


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

    def run_on(self, releases: Sequence[SnapshotKey]) -> None:
        """Run it on those that it has not run on."""
        new = {(w.name, w.version, w.python): w for w in releases}
        new = {key: wanted for key, wanted in new.items() if key not in self._problems}
        workers = self._project.settings.jobs
        results = in_parallel(
            self._try, list(new.values()), workers, self._progress, "Running", lambda w: w.label
        )
        self._problems.update(zip(new, results, strict=True))

    def examine(self, snapshot: Snapshot, python: str | None, examined: Examined) -> None:
        """Add what failed when the command ran on this release."""
        record = snapshot.record
        for problem, place in self._problems.get((record.name, record.version, python), ()):
            examined.add(problem, place)

    def conclude(self) -> None:
        """Each release's result stands by itself."""

    def _try(self, wanted: SnapshotKey) -> list[tuple[Problem, Place]]:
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
        return failures_of(self._command, ran, self._project.settings) if ran.code else []

    def _unchecked(self, why: str) -> tuple[Problem, Place]:
        message = f"{code(self._command)} gave no result: {why}"
        return Problem(
            NOT_CHECKED, "risky", self._command, message, "could not run the command"
        ), Place()
