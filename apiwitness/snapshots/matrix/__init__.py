"""Jobs that take snapshots, and where they run: in nox here, or on a cluster."""

from .cluster import connect
from .jobs import BuildFailure, Job, Outcome
from .planning import plan
from .resolving import resolve
from .scheduling import run_jobs, stored_record
from .wheel_contents import peek_at, unpacked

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
