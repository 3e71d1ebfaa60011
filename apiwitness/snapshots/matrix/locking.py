"""Resolve one job's dependencies, as of the time that it asks for."""

from datetime import UTC, datetime, timedelta

from reconcile.snapshot import Pin

from ...environments.installer import Lock, Resolver
from ...environments.uv import InstallError
from ...manifests.config.models import fixed_time
from ...support.standard import PYTHON
from .jobs import Job

JUST_AFTER = timedelta(seconds=1)  # uv leaves out a file uploaded at the very cut-off
SAME_DAY = timedelta(days=1)
NOTHING = 'lock-version = "1.0"\ncreated-by = "apiwitness"\npackages = []\n'


def resolve(job: Job, resolver: Resolver, own_day: bool = False) -> Lock:
    """The job's lock. With `own_day`, as of the release's upload, whatever the job asks for."""
    wanted = job.wanted
    if wanted.name == PYTHON:
        return _beside_python(job, resolver)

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


def _beside_python(job: Job, resolver: Resolver) -> Lock:
    """The interpreter supplies the standard library, so only the additions are resolved."""
    if job.wanted.additions:
        return resolver.lock(job.wanted.additions, fixed_time(job.wanted.as_of))
    pin = Pin(name=PYTHON, version=job.interpreter.version)
    return Lock(text=NOTHING, pins=(pin,), cutoff=datetime.now(UTC).replace(microsecond=0))
