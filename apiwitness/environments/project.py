"""The user's own project, and what its command needs beside a release."""

import contextlib
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename

from ..manifests.config.settings import Settings
from ..manifests.origins import Unfollowed
from ..manifests.project import declared_origins, read_project_manifest
from ..manifests.testing.pytest_options import tools_for
from ..manifests.testing.recipes import RECIPE_FILES
from ..manifests.testing.requirements import lines_for_testing
from ..manifests.tools.uv import read_pyproject
from ..support.errors import InputError
from ..support.files import local_path, read_text
from .contents import Contents
from .distribution import wheel_metadata


class BuildError(InputError):
    """A folder does not build."""


@dataclass(frozen=True)
class UserProject:
    """The user's project, ready to be installed beside a release."""

    settings: Settings
    wheel: Path | None
    requirements: tuple[str, ...]
    drafts: Mapping[Path, bytes] | None = None
    """What its copies hold in place of some files."""
    folder_wheels: tuple[Path, ...] = ()
    """The builds of the requirements that come from folders."""
    only_for_tests: frozenset[str] = frozenset()
    """The names of the requirements that its shipped code does not have."""
    is_light: bool = False
    """Its copies are only imported, and can do without bulky data."""
    build_error: str = ""
    """Why a package has no wheel. It is then run from its folder, as an application is."""
    installed_drafts: Mapping[str, bytes] = field(default_factory=dict)
    """What some members of its wheel are made to hold, once installed, while a command runs."""
    _contents: dict[bool, Contents] = field(default_factory=dict, compare=False)

    def contents(self, is_trusted: bool) -> Contents:
        """What its copies hold. It is listed once, so that all sides get the same."""
        if is_trusted not in self._contents:
            self._contents[is_trusted] = Contents(
                self.folder, self.settings, is_trusted, self.is_light
            )
        return self._contents[is_trusted]

    @property
    def folder(self) -> Path:
        """Where the original lies."""
        return self.settings.project

    @property
    def names(self) -> tuple[str, ...]:
        """Its name as a package, if it is one."""
        return (canonicalize_name(self.wheel.name.partition("-")[0]),) if self.wheel else ()

    def wheels_for(self, installed: Mapping[str, str]) -> list[Path]:
        """Its own wheel, and those of its folders that an environment has in another build."""
        wheels = [self.wheel] if self.wheel else []
        for wheel in self.folder_wheels:
            name, version, _, _ = parse_wheel_filename(wheel.name)
            wheels += [wheel] if installed.get(name) == str(version) else []
        return wheels

    def requirements_outside(self, pinned: Collection[str], command: str) -> list[list[str]]:
        """What the command needs that an environment's pins do not give, the best choice first.

        Test tools and packages from folders are in each. What only the tests need may disagree
        with the pins, so it comes as declared, then at any version, and then not at all.
        """
        tools = set(map(name_of, self._tools(command)))
        lines = [
            line for line in self.requirements_beside("", command) if name_of(line) not in pinned
        ]
        needed = [line for line in lines if Requirement(line).url or name_of(line) in tools]
        wanted = [
            line for line in lines if line not in needed and name_of(line) in self.only_for_tests
        ]
        wanted = wanted if command else []
        choices = [[*needed, *wanted], [*needed, *map(_at_any_version, wanted)], needed]
        return [choice for at, choice in enumerate(choices) if choice not in choices[:at]]

    def requirements_beside(self, name: str, command: str) -> list[str]:
        """What the command needs, with the package under test left free of the project's range."""
        lines = []
        for line in self.requirements:
            with contextlib.suppress(InvalidRequirement):
                requirement = Requirement(line)
                if canonicalize_name(requirement.name) == name:
                    lines.append(f"{name}[{','.join(requirement.extras)}]")
                elif canonicalize_name(requirement.name) not in self.names:
                    lines.append(line)
        return lines + self._tools(command)

    def _tools(self, command: str) -> list[str]:
        return tools_for(f"{command}\n{self.scripts_of(command)}", self.folder)

    def scripts_of(self, command: str) -> str:
        """The text of the project's scripts and makefiles that the command names."""
        texts = []
        for word in re.findall(r"[\w./-]+", command):
            for path in (self.folder / name for name in RECIPE_FILES.get(word, (word,))):
                if os.path.isfile(path) and not path.suffix.startswith(".py"):
                    with contextlib.suppress(InputError, OSError):
                        texts.append(read_text(path))
        return "\n".join(texts)


def user_project(
    settings: Settings, build: Callable[[Path], Path], drafts: Mapping[Path, bytes] | None = None
) -> UserProject:
    """The project, with its wheel if it is a package. `build` gives a folder's wheel."""
    project = settings.project
    is_package = (project / "setup.py").is_file() or "build-system" in read_pyproject(project)
    try:
        wheel, build_error = build(project) if is_package else None, ""
    except BuildError as error:
        wheel, build_error = None, str(error)
    manifest = read_project_manifest(project)
    shipped = _needs(wheel) if wheel else []
    for_tests = lines_for_testing(manifest, [*settings.for_command, *settings.additions])
    lines = dict.fromkeys([*shipped, *for_tests])
    own = parse_wheel_filename(wheel.name)[0] if wheel else None
    located, built = _located(lines, own, settings, build)
    shipped += [declared.name for declared in manifest.requirements if declared.role == "shipped"]
    only_tests = frozenset(map(name_of, for_tests)) - set(map(name_of, shipped))
    return UserProject(
        settings, wheel, tuple(located), drafts, tuple(built), only_tests, build_error=build_error
    )


def name_of(line: str) -> str:
    """The canonical name of the package that a requirement is for."""
    return canonicalize_name(re.split(r"[^\w.-]", line.strip())[0])


def _at_any_version(line: str) -> str:
    requirement = Requirement(line)
    requirement.specifier = SpecifierSet()
    return str(requirement)


def _needs(wheel: Path) -> list[str]:
    return [line for line in wheel_metadata(wheel, "Requires-Dist") if "extra ==" not in line]


def _located(
    lines: Iterable[str], own: str | None, settings: Settings, build: Callable[[Path], Path]
) -> tuple[list[str], list[Path]]:
    """The requirements, with each that comes from a folder, a file or a URL taken from there.

    A folder is built, as the project itself is, and what it needs is located in turn. Those
    builds are returned too.
    """
    origins, located, places = declared_origins(settings.manifest), [], dict[str, str]()
    waiting, built = [(line, True) for line in lines], []
    for line, is_direct in waiting:
        with contextlib.suppress(InvalidRequirement):
            requirement = Requirement(line)
            name = canonicalize_name(requirement.name)
            origin = origins.of(name)
            if not (isinstance(origin, Unfollowed) and origin.location) or name == own:
                located += [line] if is_direct else []
                continue
            if name not in places:
                path = local_path(origin.location)
                if own and path and path.resolve() == settings.project.resolve():
                    continue  # the project itself, which an old Pipfile lists under a hash
                if path and path.is_dir():
                    built.append(path := build(path))
                waiting += [(need, False) for need in (_needs(path) if path else ())]
                places[name] = path.as_uri() if path else origin.location
            requirement.url, requirement.specifier = places[name], SpecifierSet()
            located.append(str(requirement))
    return located, built
