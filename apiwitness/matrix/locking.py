"""Resolve one job's dependencies, as of the time that it asks for."""

from datetime import datetime, timedelta

from ..config.models import fixed_time
from ..environments import InstallError, Lock, Resolver
from .jobs import Job

JUST_AFTER = timedelta(seconds=1)  # uv leaves out a file uploaded at the very cut-off
SAME_DAY = timedelta(days=1)


def resolve(job: Job, resolver: Resolver, own_day: bool = False) -> Lock:
    """The job's lock. With `own_day`, as of the release's upload, whatever the job asks for."""
    wanted = job.wanted

    def as_of(cutoff: datetime | None) -> Lock:
        constraints = () if own_day else wanted.among or ()
        return resolver.lock([wanted.requirement, *wanted.additions], cutoff, constraints)

    if job.uploaded is None or not (own_day or wanted.as_of == "release"):
        return as_of(fixed_time(wanted.as_of))
    try:
        return as_of(job.uploaded + JUST_AFTER)
    except InstallError as error:
        if error.transient:
            raise
    # Packages that are released together reach the index minutes apart.
    return as_of(job.uploaded + SAME_DAY)
