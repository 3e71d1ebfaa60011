"""The releases that an error may have happened on, as snapshots or as plain files."""

import contextlib
import dataclasses
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from reconcile.snapshot import Snapshot
from reconcile.versions import minor_of

from ...environments.interpreters import find_interpreter
from ...environments.releases import LATELY_LISTED
from ...environments.uv import InstallError
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...manifests.project import declared_requirements
from ...repair import Historian
from ...snapshots.matrix import Job, unpacked
from ...snapshots.route import Snapshots
from ...snapshots.store.key import SnapshotKey
from ...support.errors import ApiwitnessError, CouldNotFindOut
from ...support.files import decode
from ...support.progress import Progress
from ...support.standard import PYTHON
from .scene import Scene


class Guess(NamedTuple):
    """A release that may be the one on which it failed."""

    version: str
    assumption: str | None = None
    """None if an environment has it."""


def spread(versions: Sequence[Version]) -> list[Version]:
    """The last releases of a few series that lie far apart, the newest first."""
    series = list({version.release[:2]: version for version in versions}.values())
    return list(dict.fromkeys(series[len(series) * at // 8] for at in (6, 4, 2, 1) if series))


class Releases:
    """Gets releases from where the scene's packages come from."""

    def __init__(self, scene: Scene, settings: Settings, progress: Progress) -> None:
        self.scene = scene
        self.progress = progress
        origins = scene.listing.origins if scene.listing.pins else None
        self.settings = dataclasses.replace(settings, origins=origins)
        self.snapshots = Snapshots(self.settings, progress, LATELY_LISTED, named=scene.listing.pins)
        self.historian = Historian(self.snapshots, self.settings)
        self._taken: dict[tuple[str, str], Snapshot | str] = {}

    def guesses(self, name: str, python: str | None) -> Iterator[Guess]:
        """The environment's release, then later ones unless that environment is beyond doubt."""
        listing = self.scene.listing
        if name == PYTHON and python:
            yield Guess(python)
            return
        known = listing.python and minor_of(listing.python) if name == PYTHON else None
        if known := known or listing.pins.get(name):
            yield Guess(known)
            if self.scene.is_sure:
                return
        why = f"{name} {known} in {listing.label} does not explain it" if known else None
        why = why or f"Nothing says which release of {name} was installed"
        versions = self.versions(name, python)
        allowed = self.declared.get(name, SpecifierSet()).filter(versions)
        for version in dict.fromkeys([*list(allowed)[-1:], *versions[-1:]]):
            if not known or version > Version(known):
                which = "the newest" if version == versions[-1] else "the newest that is declared"
                yield Guess(str(version), f"{why}, so {version} was tried, {which}.")

    def versions(self, name: str, python: str | None) -> list[Version]:
        """The releases that an installer would choose from on that Python, oldest first."""
        listed = self.snapshots.choose(self._package(name))
        if name == PYTHON:
            stored = {summary.version for summary in self.snapshots.summaries(PYTHON)}
            here = (str(r.version) for r in listed)
            return [Version(minor) for minor in here if minor in stored or find_interpreter(minor)]
        usable = [r for r in listed if not python or r.allows(f"{python}.99")] or listed
        if self.settings.options.offline:
            stored = {summary.version for summary in self.snapshots.summaries(name)}
            usable = [r for r in usable if str(r.version) in stored] or usable
        return [release.version for release in usable]

    def snapshot(self, name: str, version: str, python: str | None) -> Snapshot:
        """A release's API: on that Python if it can be, else on any. Raises if it cannot be had."""
        if (name, version) not in self._taken:
            self._taken[name, version] = self._take(self._wanted(name, version), python)
        if isinstance(taken := self._taken[name, version], str):
            raise CouldNotFindOut(f"{name} {version} could not be seen. {taken}")
        return taken

    def sources(self, name: str, version: str) -> list[str]:
        """The text of each module of a release, of which nothing is run. Raises as `snapshot`."""
        job = self.snapshots.job(self._wanted(name, version))
        label = f"{name} {version}"
        if not isinstance(job, Job):
            raise CouldNotFindOut(f"{label} could not be read. {job.reason}")
        try:
            with (
                self.progress.phase("Reading", 1),
                self.progress.step(label),
                unpacked(job) as wheel,
            ):
                files = (one.get("source") or one.get("stub") for one in wheel.modules.values())
                return [
                    decode((wheel.site / file).read_bytes(), file, "replace")
                    for file in files
                    if file
                ]
        except InstallError as error:
            raise CouldNotFindOut(f"{label} could not be read. {error}") from error

    def mentions(self, name: str, version: str, word: str) -> list[str]:
        """Those of a release's `sources` that hold the word."""
        pattern = re.compile(rf"\b{re.escape(word)}\b")
        return list(filter(pattern.search, [] if name == PYTHON else self.sources(name, version)))

    def roots(self, requirement: str) -> tuple[str, ...]:
        """The import names of a package; none if it cannot be had."""
        with contextlib.suppress(ApiwitnessError):
            package = self.settings.package(requirement)
            return self.snapshots.roots([package])[package.name]
        return ()

    def _take(self, wanted: SnapshotKey, python: str | None) -> Snapshot | str:
        is_here = python and wanted.name != PYTHON and find_interpreter(python)
        there = wanted.model_copy(update={"python": python}) if is_here else wanted
        reason = ""
        for one in dict.fromkeys([there, wanted]):
            [outcome] = self.snapshots.get([one])
            if outcome.has_api:
                return outcome.load()
            reason = reason or (outcome.record.error or "" if outcome.record else outcome.reason)
        return reason

    def _wanted(self, name: str, version: str) -> SnapshotKey:
        wanted = self.snapshots.want(self._package(name), [Version(version)])[0]
        return wanted.model_copy(update={"suffix": ""})

    def _package(self, name: str) -> PackageConfig:
        return self.settings.package(name).model_copy(update={"probes": ()})

    @cached_property
    def declared(self) -> dict[str, SpecifierSet]:
        """The ranges that the project declares."""
        declared = declared_requirements(self.settings.manifest)
        return {name: requirement.specifier for name, requirement in declared.items()}
