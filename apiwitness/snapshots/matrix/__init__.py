"""Jobs that take snapshots, and where they run: in nox here, or on a cluster."""

from .cluster import connect
from .jobs import BuildFailure, Job, Outcome
from .locking import resolve
from .peeking import peek_at, unpacked
from .planning import plan
from .scheduling import run_jobs, stored_record

__all__ = [
    "BuildFailure",
    "Job",
    "Outcome",
    "connect",
    "peek_at",
    "plan",
    "resolve",
    "run_jobs",
    "stored_record",
    "unpacked",
]
