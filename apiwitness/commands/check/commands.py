"""Run the user's own command on each release."""

from collections.abc import Sequence

from reconcile.snapshot import Snapshot

from ...analysis.problems import Examined, Place, Problem
from ...environments.project import UserProject
from ...environments.uv import InstallError
from ...environments.virtual import Environment
from ...execution.comparison import not_run
from ...execution.runner import Runner, compare_sides
from ...snapshots.matrix import Outcome, resolve
from ...snapshots.route import Snapshots
from ...snapshots.store.key import SnapshotKey
from ...support.parallel import in_parallel
from ...support.progress import Progress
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
            return [not_run(self._command, f"its environment could not be made. {job.reason}")]
        needs = self._project.requirements_beside(wanted.name, self._command)
        job = job.beside(self._project).asking(additions=(*wanted.additions, *needs))
        with workspace(job.cache) as folder:
            try:
                environment = Environment(job.interpreter, job.sources, folder, job.limits)
                environment.install(resolve(job, job.resolver(folder)))
            except InstallError as error:
                return [not_run(self._command, f"its environment could not be made. {error}")]
            runner = Runner(self._command, self._project, environment, wanted.label)
            return compare_sides(None, runner).problems
