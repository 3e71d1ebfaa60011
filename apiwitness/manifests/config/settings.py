"""The configuration with the command line laid over it."""

import functools
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version
from pydantic import ValidationError

from reconcile.versions import minor_of, spell_requirement, spell_specifier

from ...support.errors import InputError
from ...support.files import shown_path
from ...support.folders import checksum, default_cache, locate_store
from ...support.installed import PYTHON
from ...support.redaction import bare_urls
from ..finding import find_project
from ..models import ROLES, Manifest, Role
from ..origins import Origins
from ..project import (
    declared_requirements,
    dependencies,
    exact_range,
    read_project_manifest,
    with_scripts,
)
from ..pythons import in_minor_versions
from ..ranges import exact_version
from .models import (
    FILE_NAME,
    Accepted,
    Config,
    Options,
    PackageConfig,
    explain,
    find_config,
    load_config,
    parse_requirement,
)

# A build runs a package's code, and a scheduler's replies are pickles. A stranger's branch can
# bring the file, so there these keys count only with `--trust`.
WITH_RIGHTS = ("allow_builds", "scheduler")


class Command(NamedTuple):
    """A shell line to run in a copy of the project."""

    line: str
    is_trusted: bool = False
    """It runs with the user's rights, and not in a sandbox."""


class Workers(Protocol):
    """Other machines that run the configured command."""

    width: int
    """How many runs to give them at once."""

    def takes(self, command: Command) -> bool:
        """Whether that is the command."""

    def run(self, runner: Any, is_recorded: bool) -> Any:
        """What one run of that `Runner` gives there."""


@dataclass(frozen=True)
class Settings:
    """All that a command is told beside its own arguments."""

    options: Options
    packages: tuple[PackageConfig, ...]
    project: Path
    store: Path
    cache: Path
    config_file: Path | None = None
    additions: tuple[str, ...] = ()
    event_bases: tuple[str, ...] = ()
    site: str | None = None
    """The published site that `store` is a copy of."""
    shown_from: Path = field(default_factory=Path.cwd)
    """The folder that a report's paths start from."""
    origins: Origins | None = None
    """Where an environment that the command was given says that its packages come from."""
    for_command: tuple[str, ...] = ()
    """What the configuration adds to the requirements of the user's tests."""
    accepted: tuple[Accepted, ...] = ()
    """The entries that stand under no package."""
    typed_command: str | None = None
    no_run: bool = False
    trust: bool = False
    """No file can set this, since a stranger's branch could bring the file."""
    untrusted_keys: tuple[str, ...] = ()
    """Those of the configuration that were ignored for want of `trust`."""
    rerun: bool = False
    """Remembered results are not used."""
    workers: Workers | None = None
    read: Callable[[Path], Manifest] = field(default=read_project_manifest, compare=False)
    """Reads the manifest. One command caches it, and the next reads it again."""

    @property
    def manifest(self) -> Manifest:
        """What the project's files declare."""
        return self.read(self.project)

    @property
    def may_run(self) -> bool:
        """Whether the project is imported, and its configured command is run."""
        return not (self.no_run or self.site)

    @property
    def command(self) -> Command | None:
        """The user's tests: the command that they typed, else the configured one."""
        if self.typed_command:
            return Command(self.typed_command, is_trusted=True)
        line = self.options.command
        return Command(line, self.trust) if line and self.may_run else None

    @property
    def config_name(self) -> str:
        """The configuration file as a report names it, whether or not there is one yet."""
        return shown_path(self.config_file or self.project / FILE_NAME, self.shown_from)

    def accepted_in(self, name: str) -> list[Accepted]:
        """The entries for a package's findings. The empty name gets them all."""
        own = (e for p in self.packages if name in ("", p.name) for e in p.accepted)
        return [*own, *self.accepted]

    def for_paths(self, paths: Iterable[str | Path]) -> "Settings":
        """The settings for those paths, which may be scripts with a manifest of their own."""
        named = [Path(path).absolute() for path in paths]
        read = functools.cache(lambda folder: with_scripts(self.read(folder), named))
        return replace(self, read=read)

    def on_python(self, python: str | None) -> "Settings":
        """The same settings with that as the only `--python`, or with none."""
        chosen = (minor_of(python),) if python else ()
        return replace(self, options=self.options.model_copy(update={"python": chosen}))

    @property
    def project_key(self) -> str:
        """What tells this configuration's runs from other projects' in a shared store."""
        return checksum(str(self.config_file.resolve())) if self.config_file else ""

    def need_own_store(self, command: str) -> None:
        """Raise if the store is a published site, to which the command could not write."""
        if self.site:
            raise InputError(
                f"`{command}` needs a store of its own, "
                f"and {bare_urls(self.site)} is a published site, "
                "which can only be read. Give --store a folder."
            )

    @property
    def jobs(self) -> int:
        """How many releases to work on at once."""
        usable = (
            len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        )
        return self.options.jobs or min(usable or 1, 8)

    def package(self, requirement: str) -> PackageConfig:
        """The requirement, with whatever is configured for its package, extras included."""
        try:
            asked = parse_requirement(requirement)
        except ValueError as error:
            raise InputError(f"{error}.") from error
        name = canonicalize_name(asked.name)
        configured = next((package for package in self.packages if package.name == name), None)
        data = configured.model_dump(by_alias=True, exclude_defaults=True) if configured else {}
        asked.extras = asked.extras or (configured.parsed.extras if configured else set())
        asked.marker = None
        if name == PYTHON:
            if asked.extras:
                raise InputError("python is the standard library, and has no extras. Drop them.")
            asked.specifier = in_minor_versions(asked.specifier)
        data["requirement"] = str(asked)
        data["with"] = (*data.get("with", ()), *self.additions)
        data["event_bases"] = self.event_bases or data.get("event_bases", ())
        try:
            return PackageConfig.model_validate(data)
        except ValidationError as error:
            raise InputError(f"--{explain(error)}") from error

    def chosen_packages(self, requirement: str | None) -> list[PackageConfig]:
        """The package that is named, else the configured ones. Raises if there is none."""
        packages = self.wanted_packages([requirement] if requirement else [])
        if not packages:
            raise InputError(
                "Nothing to try: there is no requirement and no apiwitness.toml here. "
                "Name a package, as in: apiwitness run 'httpx>=0.27'"
            )
        return packages

    def wanted_packages(self, requirements: Sequence[str]) -> list[PackageConfig]:
        """Those of `--for`, else the configured ones, of which there may be none."""
        return [
            self.package(text)
            for text in requirements or [package.requirement for package in self.packages]
        ]

    def declared_packages(self, roles: Collection[Role] = ROLES) -> list[PackageConfig]:
        """The project's dependencies that come from an index."""
        declared = declared_requirements(self.manifest, roles).values()
        return [self.package(spell_requirement(requirement)) for requirement in declared]

    def supported_range(
        self, package: PackageConfig, releases: Iterable[Version] = ()
    ) -> str | None:
        """The configured range, else the declared one."""
        if not package.follows_manifest:
            return package.supports
        if package.supports and (pin := self.pin_of(package.name)):
            return f">={Version(pin).public}"
        return self.declared_range(package.name, releases)

    def pin_of(self, name: str) -> str | None:
        """The one release that the project's own requirement allows, if it is a pin."""
        declared = dependencies(self.manifest).get(name)
        return exact_version(declared.requirement.specifier) if declared else None

    def declared_range(self, name: str, releases: Iterable[Version] = ()) -> str | None:
        """The project's own requirement. It takes the releases to spell out Poetry's `||`."""
        if name == PYTHON:
            written = self.manifest.requires_python
            return written and spell_specifier(in_minor_versions(SpecifierSet(written)))
        declared = dependencies(self.manifest).get(name)
        return None if declared is None else spell_specifier(exact_range(declared, releases))


def load_settings(
    config: Path | None = None,
    folder: Path | None = None,
    additions: tuple[str, ...] = (),
    event_bases: tuple[str, ...] = (),
    cache: Path | None = None,
    trusts_file: bool = False,
    **overrides: Any,
) -> Settings:
    """The settings of a folder's project. `overrides` are `Options`, with paths from the folder."""
    folder = (folder or Path.cwd()).absolute()
    found = Path(find_project(folder))
    config = config or find_config(found)
    loaded = load_config(config) if config else Config()
    project = config.absolute().parent if config else found
    given = {
        key: value
        for key, value in overrides.items()
        if value not in (None, (), []) and value is not False
    }
    data = _anchored(loaded.model_dump(exclude={"accepted", "packages", "for_command"}), project)
    untrusted = [key for key in WITH_RIGHTS if data[key] and not (trusts_file or key in given)]
    data = {key: value for key, value in data.items() if key not in untrusted}
    if os.environ.get("APIWITNESS_STORE"):
        data["store"] = None
    try:
        options = Options.model_validate({**data, **_anchored(given, folder)})
    except ValidationError as error:
        key, _, problem = explain(error).partition(":")
        raise InputError(f"--{key.partition('[')[0].replace('_', '-')}:{problem}") from error
    try:
        additions = tuple(spell_requirement(parse_requirement(line)) for line in additions)
    except ValueError as error:
        raise InputError(f"--with: {error}.") from error
    cache = cache or Path(default_cache())
    store, site = locate_store(options.store, cache)
    return Settings(
        options,
        loaded.packages,
        project,
        Path(store),
        cache,
        config,
        additions,
        event_bases,
        site,
        shown_from=found,
        accepted=loaded.accepted,
        for_command=loaded.for_command,
        untrusted_keys=tuple(untrusted),
    )


def _anchored(options: dict[str, Any], folder: Path) -> dict[str, Any]:
    def anchor(place: Any) -> Any:
        if isinstance(place, list | tuple):
            return [anchor(item) for item in place]
        return place if not place or "://" in str(place) else str(folder / Path(place).expanduser())

    places = ("store", "paths", "examples", "find_links", "index_url", "extra_index_urls")
    return {key: anchor(value) if key in places else value for key, value in options.items()}
