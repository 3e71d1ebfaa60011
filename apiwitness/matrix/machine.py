"""Carry jobs out on this machine."""

from typing import Protocol

from reconcile.snapshot import Record

from ..environments.installer import Lock
from ..environments.uv import InstallError
from ..support.workspace import workspace
from .jobs import Job, Obstacle, Outcome, machine_obstacle
from .pool import Runners
from .resolving import Resolutions


class Machines(Protocol):
    """This one, or a cluster's. The methods are called from `width` threads at once."""

    width: int

    def resolve(self, job: Job) -> Lock | Obstacle: ...

    def perform(self, job: Job, stored: Record | None, lock: Lock | Obstacle | None) -> Outcome:
        """Resolve, unless that is done, and build into the job's store, unless `stored` will do."""


class ThisMachine:
    def __init__(self, width: int, runners: Runners, resolutions: Resolutions) -> None:
        self.width = width
        self._runners = runners
        self._resolutions = resolutions

    def resolve(self, job: Job) -> Lock | Obstacle:
        try:
            with workspace(job.cache) as folder:
                return self._resolutions.resolve(job, folder)
        except InstallError as error:
            return error.obstacle

    def perform(self, job: Job, stored: Record | None, lock: Lock | Obstacle | None) -> Outcome:
        lock = lock or self.resolve(job)
        if isinstance(lock, Obstacle):
            return Outcome.unresolved(job, stored, lock)
        resolved = {pin.name: pin.version for pin in lock.pins}
        if stored and job.is_met_by(stored, lock.resolution):
            return Outcome.of(job, stored, resolved)
        try:
            return Outcome.of(job, self._runners.run_session(job, lock), resolved, built=True)
        except OSError as error:
            return Outcome.of(job, machine_obstacle(error))
