"""The steps of `bisect`."""

import contextlib
import dataclasses

from ...environments.project import user_project
from ...environments.specs import (
    EnvironmentSpec,
    Side,
    interpreter_for,
    read_spec,
    refuse_two_pipes,
    truly_requested,
)
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...manifests.origins import Origins
from ...snapshots.matrix import Job, Outcome
from ...snapshots.route import Snapshots
from ...support.errors import CouldNotFindOut
from ...support.progress import Progress
from .causes import named_changes
from .culprits import CulpritSearch
from .ends import earliest_environment
from .models import Bisection, Culprit
from .trials import Trials


def bisect(
    requirement: str,
    settings: Settings,
    good: str | None = None,
    bad: str | None = None,
    command: str | None = None,
    progress: Progress | None = None,
    piped: bytes = b"",
) -> Bisection:
    """Find the releases that make a command fail, between a good environment and a bad one."""
    refuse_two_pipes(good, bad)
    progress = progress or Progress()
    package = settings.package(requirement)
    ends = [read_spec(end, [package], settings, piped) if end else None for end in (good, bad)]
    settings = _with_origins(settings, *ends)
    job = _job(package, ends[1] or ends[0], settings, progress)
    good_pins, good_day = (ends[0].pins, None) if ends[0] else earliest_environment(job)
    with user_project(settings, progress) if command else contextlib.nullcontext() as project:
        requirements = [package.requirement, *package.additions, *_shared_tools(*ends)]
        requirements += (
            project.requirements_beside(package.name, command) if project and command else []
        )
        job = job.beside(project) if project else job
        trials = Trials(job, requirements, command, project, progress)
        with progress.phase("Trial", None):
            search = CulpritSearch(trials, good_pins, ends[1].pins if ends[1] else {}, settings)
            culprits, pins = search.run()
    trials.forget()
    return Bisection(
        requirement=package.requirement,
        command=command,
        culprits=tuple(_explained(culprit, settings, progress) for culprit in culprits),
        pins=tuple(pins),
        trials=trials.count,
        resumed=trials.resumed,
        environments=tuple(Side.of(end) for end in ends if end),
        good_as_of=good_day,
    )


def _with_origins(
    settings: Settings, good: EnvironmentSpec | None, bad: EnvironmentSpec | None
) -> Settings:
    origins = (bad.origins if bad else Origins()).over(good.origins if good else Origins())
    return dataclasses.replace(settings, origins=origins)


def _job(
    package: PackageConfig, given: EnvironmentSpec | None, settings: Settings, progress: Progress
) -> Job:
    snapshots = Snapshots(dataclasses.replace(settings, site=None), progress)
    wanted = snapshots.want_newest(package)
    if given and given.python:
        wanted = wanted.model_copy(update={"python": interpreter_for(given, settings).minor})
    job = snapshots.job(wanted)
    if isinstance(job, Outcome):
        raise CouldNotFindOut(f"{wanted.label} cannot be installed. {job.reason}")
    return job


def _shared_tools(good: EnvironmentSpec | None, bad: EnvironmentSpec | None) -> list[str]:
    """What both given environments hold is installed, though the package may not need it."""
    if good and bad:
        return sorted(good.pins.keys() & bad.pins.keys())
    given = good or bad
    return sorted(truly_requested(given) & given.pins.keys()) if given else []


def _explained(culprit: Culprit, settings: Settings, progress: Progress) -> Culprit:
    if culprit.stopped_requiring:
        return culprit
    alone = dataclasses.replace(settings, additions=())
    changes = named_changes(
        culprit.name, culprit.last_good, culprit.first_bad, culprit.symptom, alone, progress
    )
    return culprit.model_copy(update={"changes": tuple(changes)})
