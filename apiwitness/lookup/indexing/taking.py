"""Take the snapshot of a release that a look-up needs."""

import dataclasses
from functools import cached_property

from ...environments.interpreters import Interpreter, find_interpreter, own_interpreter
from ...environments.releases import LATELY_LISTED
from ...manifests.config.settings import Settings
from ...manifests.origins import PUBLIC
from ...snapshots.loader import SnapshotLoader
from ...snapshots.route import Snapshots
from ...snapshots.sources import source_of
from ...snapshots.store.key import SnapshotKey
from ...support.errors import CouldNotFindOut
from ...support.progress import Progress
from ...support.standard import PYTHON
from .used import ProjectPackages


class Taker:
    """Gets releases from the project's own sources, for the project's own Python."""

    def __init__(self, settings: Settings, project: ProjectPackages, progress: Progress) -> None:
        self.settings = dataclasses.replace(settings, origins=project.origins)
        self.progress = progress
        self._named = set(project.used)
        self.snapshots = Snapshots(self.settings, progress, LATELY_LISTED, named=self._named)
        self.loader = SnapshotLoader(self.snapshots, self.settings)
        self._project = project

    def offline(self) -> "Taker":
        """One like it that uses only what is stored or cached."""
        options = self.settings.options.model_copy(update={"offline": True})
        settings = dataclasses.replace(self.settings, options=options)
        return Taker(settings, self._project, self.progress)

    @cached_property
    def interpreter(self) -> Interpreter:
        """The project's Python, else the configured one, else the tool's."""
        minors = filter(None, (self._project.python, *self.settings.options.python))
        return next(filter(None, map(find_interpreter, minors)), None) or own_interpreter()

    def wanted(self, requirement: str) -> SnapshotKey:
        """The snapshot of the newest release that meets the requirement."""
        package = self.settings.package(requirement)
        if requirement == PYTHON:
            package = self.settings.package(f"{PYTHON}=={self.interpreter.minor}")
        return self.snapshots.want_newest(package)

    def is_stranger(self, name: str) -> bool:
        """Whether the public package of that name may be another than the one that was stored."""
        origins = {summary.origin for summary in self.snapshots.store.summaries(name)}
        is_public = source_of(name).is_indexed and self.snapshots.sources.origin_of(name) == PUBLIC
        return is_public and bool(origins) and origins.isdisjoint((PUBLIC, None))

    def take(self, requirement: str) -> None:
        """Store that snapshot, on another Python if the release does not fit the project's."""
        if self.is_stranger(name := self.settings.package(requirement).name):
            raise CouldNotFindOut(
                f"The stored releases of {name} are not from the public index, so that was not "
                "asked. Give their --index-url or --find-links, or take the public package with: "
                f"apiwitness run '{requirement}'"
            )
        self._named.add(name)  # only the project's packages and those of `--in` are ordered
        [outcome] = self.loader.get([self.wanted(requirement)], self.interpreter.minor)
        if outcome.obstacle:
            raise CouldNotFindOut(outcome.reason)
