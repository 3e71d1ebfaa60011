"""The good environment of a search, where the user gives none."""

from datetime import UTC, datetime, timedelta

from ...environments.installer import Lock
from ...environments.uv import InstallError
from ...manifests.config.models import fixed_time
from ...snapshots.matrix import Job, resolve
from ...support.errors import CouldNotFindOut, InputError
from ...support.workspace import workspace

NEAR_ENOUGH = timedelta(days=1)


def earliest_environment(job: Job) -> tuple[dict[str, str], datetime | None]:
    """The dependencies on the release's upload date.

    That day may have had no wheels for this Python. Then they are those of the first day that had,
    which is returned too.
    """
    if job.uploaded is None:
        raise InputError(
            f"The upload date of {job.wanted.label} is not known. "
            "Give an environment that works with --good."
        )
    at_upload = _as_of(job, "release")
    if isinstance(at_upload, Lock):
        return at_upload.versions, None
    early, late = job.uploaded, fixed_time(job.wanted.as_of) or datetime.now(UTC)
    lock = _as_of(job, late.isoformat())
    if not isinstance(lock, Lock):
        raise CouldNotFindOut(
            f"{job.wanted.label} does not resolve as of its upload date, nor later; "
            f"give --good, or another --python. {at_upload}"
        )
    while late - early > NEAR_ENOUGH:
        middle = (early + (late - early) / 2).replace(microsecond=0)
        if isinstance(found := _as_of(job, middle.isoformat()), Lock):
            lock, late = found, middle
        else:
            early = middle
    return lock.versions, late


def _as_of(job: Job, time: str) -> Lock | InstallError:
    with workspace(job.cache) as folder:
        try:
            return resolve(job.asking(additions=(), as_of=time), job.resolver(folder))
        except InstallError as error:
            if error.transient:
                raise CouldNotFindOut(f"{error} Run the same command again.") from error
            return error
