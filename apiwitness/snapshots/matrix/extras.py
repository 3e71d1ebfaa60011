"""Refuse an extra that no release has. An installer only warns of one."""

from ...environments.installer import Lock
from ...environments.uv import InstallError
from ...support.errors import InputError, did_you_mean
from .jobs import BuildFailure, Job
from .peeking import peek_at


def unknown_extras(job: Job, locks: list[Lock | BuildFailure]) -> list[str]:
    """The job's extras that none of the locks shows its release to have."""
    resolved = [lock for lock in locks if isinstance(lock, Lock)]
    return [
        e
        for e in job.wanted.extras
        if all((job.wanted.name, e) in lock.unknown_extras for lock in resolved)
    ]


def refuse_unknown_extras(job: Job, locks: list[Lock | BuildFailure]) -> None:
    """Raise for an extra that no lock shows. One that some release has is no mistake."""
    if any(isinstance(lock, BuildFailure) and lock.transient for lock in locks):
        return
    if any(isinstance(lock, Lock) for lock in locks) and (unknown := unknown_extras(job, locks)):
        known = _extras_of(job)
        choices = f" {job.wanted.version} has: {', '.join(known)}." if known else " Leave it out."
        raise InputError(
            f"No chosen release of {job.wanted.name} has an extra named "
            f"'{unknown[0]}'.{did_you_mean(unknown[0], known) or choices}"
        )


def _extras_of(job: Job) -> tuple[str, ...]:
    try:
        return peek_at(job).extras
    except (InstallError, OSError):
        return ()
