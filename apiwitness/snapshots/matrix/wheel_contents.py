"""Read a release's files without its dependencies, and without running it."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path

from reconcile.symbols import Package

from ...environments.distribution import Distribution, read_distribution
from ...environments.installer import install
from ...support.workspace import workspace
from .jobs import Job


def peek_at(job: Job) -> Package:
    """What the release's wheel says of itself."""
    with unpacked(job) as distribution:
        return distribution.package


@contextlib.contextmanager
def unpacked(job: Job) -> Iterator[Distribution]:
    """The release's files, for the length of the block."""
    wanted = job.wanted
    wheels_only = job.sources.model_copy(update={"allow_builds": False})
    with workspace(job.cache) as folder:
        resolver = dataclasses.replace(job.resolver(folder), sources=wheels_only)
        lock = resolver.lock([wanted.requirement], with_dependencies=False)
        python, site = Path(job.interpreter.path), folder / "site"
        install(lock, python, wheels_only, folder, job.limits.release_seconds, target=site)
        minor = job.interpreter.minor
        yield read_distribution(wanted.name, wanted.version, minor, [site])
