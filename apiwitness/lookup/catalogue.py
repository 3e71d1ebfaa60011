"""Which releases are stored, and which of them the project uses.

Finding that out takes many times as long as a look-up, so it is cached until a file changes.
"""

import os
import time
from collections.abc import Sequence
from typing import Any, TypedDict

from ..support.folders import SITE_SECONDS, checksum, is_nearby
from ..support.installed import ENVIRONMENT_FOLDERS, entries_of, site_folders
from .answers import Basis
from .cache import IndexCache, StoredRelease, read_json, write_json


class Used(TypedDict):
    """A package of the project's."""

    basis: Basis
    version: str | None
    """None where the project gives only a range."""
    requirement: str
    tier: int
    """How near it is to the project's own code: one of `RUN_TIME` to `AROUND`."""
    environment: str | None
    """The virtual environment that it is installed in."""
    unfollowed: str | None
    """Why no index has it, as in "installed from a folder"."""
    is_own: bool
    """It is the project itself, or a member of its workspace."""
    roots: Sequence[str]
    """The names that its stored releases are imported by."""
    stored: str | None
    """The stored release that is the project's."""
    nearest: str | None
    """The stored release that comes nearest to that."""


# A run-time dependency, another declared one, an indirect one, and one that is only installed.
RUN_TIME, DECLARED, INDIRECT, AROUND = range(4)
RECHECK_SECONDS = 0.5
DECLARING = (".toml", ".lock", ".txt", ".in", ".cfg", "Pipfile", "setup.py", ".python-version")
WORKSPACE_FILES = ("pyproject.toml", "uv.toml", "uv.lock")


class Catalogue:
    """One store, as one project sees it."""

    def __init__(
        self, store: str, site: str | None, project: str, options: str, cache: IndexCache
    ) -> None:
        """With `site`, the store is the cache's copy of it. `options` is all else that matters."""
        self.store = store
        self.site = site
        self._project = project
        self._cache = cache
        self._file = cache.folder / f"catalogue-{checksum(store + project + options)}"
        self._content: dict[str, Any] = {}
        self._checked: dict[str | None, float] = {}

    @property
    def key(self) -> str:
        """It changes with the project's files, its environment and the options."""
        return checksum(self._file.name + self._current("")["stamp"])

    @property
    def used(self) -> dict[str, Used]:
        """The project's packages, the nearest first. `releases` brings one's entry up to date."""
        used: dict[str, Used] = self._current("")["used"]
        return used

    @property
    def is_project(self) -> bool:
        """Whether there is a project here that names any package."""
        return any(one["tier"] < AROUND and not one["is_own"] for one in self.used.values())

    @property
    def problems(self) -> list[str]:
        """A sentence for each of the project's files that could not be read."""
        problems: list[str] = self._current("")["problems"]
        return problems

    def releases(self, package: str) -> list[StoredRelease]:
        """A package's stored releases, in version order."""
        releases: list[StoredRelease] = self._current(package)["packages"].get(package, [])
        return releases

    def packages(self) -> dict[str, list[StoredRelease]]:
        """Every package's releases; the package stored last comes first."""
        packages: dict[str, list[StoredRelease]] = self._current(None)["packages"]
        return packages

    def unreadable(self, package: str) -> dict[str, str]:
        """By version, why a release is left out though it has a file."""
        reasons: dict[str, str] = self._current(package)["unreadable"].get(package, {})
        return reasons

    def renew(self) -> None:
        """Make it again, after work that may have changed what it says."""
        seen = {"stamp": _project_stamp(self._project), "files": self._files(), "time": time.time()}
        with self._cache.building() as builder:
            content = {**seen, **builder.catalogue(self._cache.folder)}
            write_json(self._file, content)
        self._content = content

    def _current(self, package: str | None) -> dict[str, Any]:
        """The content, checked for that package's files, for none or (with None) for all."""
        if time.monotonic() - self._checked.get(package, -RECHECK_SECONDS) >= RECHECK_SECONDS:
            if not (self._content and self._holds(package)):
                is_first = not self._content
                self._content = read_json(self._file)
                if not self._holds(package) or (is_first and self.site and is_nearby(self.site)):
                    self.renew()
            self._checked[package] = time.monotonic()
        return self._content

    def _holds(self, package: str | None) -> bool:
        content = self._content
        if not content or (self.site and time.time() - content["time"] > SITE_SECONDS):
            return False
        if package == "":
            return bool(content["stamp"] == _project_stamp(self._project))
        if package is None:
            return bool(content["files"] == self._files())
        return bool(self.site or content["files"].get(package, "") == self._files_of(package))

    def _files(self) -> dict[str, str]:
        names = [] if self.site else [entry.name for entry in _visible(self.store)]
        return {name: stamp for name in names if (stamp := self._files_of(name))}

    def _files_of(self, package: str) -> str:
        files = [
            (file.path, (status := file.stat()).st_size, status.st_mtime_ns)
            for version in _visible(os.path.join(self.store, package))
            for file in _visible(version.path)
            if file.is_file()
        ]
        return checksum(str(files)) if files else ""


def _project_stamp(project: str) -> str:
    """It changes with whatever may say which packages the project has, and where they are from."""
    said: list[object] = [
        sorted(item for item in os.environ.items() if item[0].startswith(("UV_", "PIP_")))
    ]
    entries = [*entries_of(project), *entries_of(os.path.join(project, "requirements"))]
    paths = [entry.path for entry in entries if entry.name.endswith(DECLARING)]
    environments = [os.path.join(project, name) for name in ENVIRONMENT_FOLDERS]
    while project != (project := os.path.dirname(project)):
        above = [os.path.join(project, name) for name in WORKSPACE_FILES]
        if above := list(filter(os.path.isfile, above)):
            paths += above
            environments.append(os.path.join(project, ENVIRONMENT_FOLDERS[0]))
    for environment in filter(None, [*environments, os.environ.get("VIRTUAL_ENV")]):
        paths += site_folders(environment)  # a folder's time changes with what is installed in it
    said += [(path, os.stat(path).st_mtime_ns) for path in paths if os.path.exists(path)]
    return checksum(str(said))


def _visible(folder: str) -> list[os.DirEntry[str]]:
    return [entry for entry in entries_of(folder) if entry.name[0] != "."]
