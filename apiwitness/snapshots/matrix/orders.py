"""What passes between the pool and a process that runs nox."""

from pathlib import Path

from reconcile.snapshot import Record
from reconcile.symbols import Frozen

from ...environments.installer import Lock
from .jobs import BuildFailure, Job


class Order(Frozen):
    """A job to carry out. It may hold an index's credentials, so it travels by pipe."""

    job: Job
    lock: Lock
    folder: Path
    """For the session's environment, and its result."""
    variables: dict[str, str]

    @property
    def result_file(self) -> Path:
        """Where the session leaves its `SessionResult`."""
        return self.folder / "result.json"


class SessionResult(Frozen):
    """What a session made of its job."""

    result: Record | BuildFailure
