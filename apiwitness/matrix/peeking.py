"""Read a release's metadata without its dependencies, and without running it."""

from reconcile.api import Package

from ..environments.distribution import read_distribution
from ..environments.uv import run_uv
from ..support.workspace import workspace
from .jobs import Job


def peek_at(job: Job) -> Package:
    assert job.interpreter is not None
    with workspace(job.cache) as folder:
        arguments = [
            "pip",
            "install",
            job.requirement,
            "--no-deps",
            "--only-binary",
            ":all:",
            "--target",
            ".",
        ]
        arguments += [
            "--python",
            job.interpreter.path,
            *(["--no-index"] if job.sources.no_index else []),
        ]
        run_uv(arguments, job.sources, folder, job.limits.release_seconds)
        return read_distribution(job.name, job.version, job.python or "", [folder]).package
