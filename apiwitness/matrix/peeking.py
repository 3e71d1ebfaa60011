"""Read a release's metadata without its dependencies, and without running it."""

from reconcile.api import Package

from ..environments import read_distribution, run_uv
from ..support.workspace import workspace
from .jobs import Job


def peek_at(job: Job) -> Package:
    """What the release's wheel says of itself."""
    wanted = job.wanted
    arguments = ["pip", "install", wanted.requirement, "--no-deps", "--only-binary", ":all:"]
    arguments += ["--target", ".", "--python", job.interpreter.path]
    arguments += ["--no-index"] if job.sources.no_index else []
    with workspace(job.cache) as folder:
        run_uv(arguments, job.sources, folder, job.limits.release_seconds)
        minor = job.interpreter.minor
        return read_distribution(wanted.name, wanted.version, minor, [folder]).package
