"""uv, Poetry, PDM and Pipenv: how each is made to upgrade its lock within limits.

Only uv takes a limit as an option. The others get it as a requirement, which `settle` takes away.
"""

import abc
import json
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import tomli
import tomli_w
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ...manifests.locks.models import parse_toml
from ...manifests.models import Table, table_at
from ...manifests.origins import Index, anchored, public_url
from ...manifests.pythons import allows
from ...manifests.tools.pipenv import NOT_PACKAGES
from ...support.files import local_path
from ..indexes import PackageIndex, Sources, UvConfiguration
from ..uv import uv_program
from .scratch import Locker, Scratch

WHEELS_ONLY = ":all:"


def index_variables(
    places: Collection[PackageIndex], sources: Sources, prefix: str
) -> dict[str, str]:
    """Those of the places that only our options or this machine name, for `UV` or for `PIP`."""
    searched = [p for p in sources.searched if p in places and not p.declared]
    main = [searched.pop()] if searched and searched[-1] == sources.searched[-1] else []
    links = [p for p in sources.find_links if p in places and not p.declared]
    named = {"INDEX_URL": main, "EXTRA_INDEX_URL": searched, "FIND_LINKS": links}
    return {
        f"{prefix}_{key}": ("," if (prefix, key) == ("UV", "FIND_LINKS") else " ").join(urls)
        for key, some in named.items()
        if (urls := [place.url for place in some if place.url])
    }


class Uv(Locker):
    """uv.lock, and a script's lock."""

    tool = package = "uv"
    sync = "uv sync"

    @cached_property
    def program(self) -> str:
        """Our own, unless the project insists on a version."""
        insists = UvConfiguration(self.file.parent).has("required-version")
        return (shutil.which("uv") if insists else None) or uv_program()

    def upgrade(
        self, scratch: Scratch, limits: Sequence[Requirement], kept: Collection[str]
    ) -> None:
        """Each package is named, since `--upgrade` would move those from repositories too."""
        scratch.put(self.file, self.text)
        moving = {p["name"] for p in self._indexed} - {*kept, *(limit.name for limit in limits)}
        lines = [*sorted(moving), *map(str, limits)]
        self._lock(scratch, [f"--upgrade-package={line}" for line in lines], kept)

    def settle(self, scratch: Scratch, kept: Collection[str]) -> None:
        """uv prefers the versions in the lock."""
        self._lock(scratch, [], kept)

    @cached_property
    def _indexed(self) -> list[Table]:
        packages = parse_toml(self.text).get("package", [])
        return [package for package in packages if "registry" in table_at(package, "source")]

    def _lock(self, scratch: Scratch, options: list[str], kept: Collection[str]) -> None:
        sources = scratch.sources
        is_script = self.file.name != "uv.lock"
        command = [self.program, "lock", "--no-progress", "--python", scratch.interpreter.path]
        command += ["--script", str(scratch.path_of(self.file.with_suffix("")))] * is_script
        unbuilt = [p for p in self._indexed if p["name"] in kept and not p.get("wheels")]
        if sources.allow_builds or is_script:
            unbuilt = []
        options += ["--no-build"] * (not sources.allow_builds) + ["--offline"] * sources.offline
        options += self._vouch_for(unbuilt, scratch)
        scratch.run([*command, *options, *self._same_indexes(sources)], self._variables(sources))
        text = scratch.get(self.file)
        for name in (re.escape(package["name"]) for package in unbuilt):
            text = re.sub(
                rf'\[\[manifest.dependency-metadata]]\nname = "{name}"\n(.+\n)*\n', "", text
            )
        scratch.put(self.file, text.replace("[manifest]\n\n[[package]]", "[[package]]"))

    def _vouch_for(self, unbuilt: list[Table], scratch: Scratch) -> Iterator[str]:
        """Let a package that has no wheel stay, by telling uv what the lock says that it needs.

        The lock does not keep its ranges, so what it needs stays too.
        """
        if not unbuilt:
            return
        own = self.file.with_name("uv.toml")
        file = own if own.is_file() else self.file.with_name("pyproject.toml")
        with scratch.editing(file) as data:
            table = data if file == own else data.setdefault("tool", {}).setdefault("uv", {})
            known = [t for t in table.get("dependency-metadata", []) if t not in self._told]
            table["dependency-metadata"] = [
                *known,
                *(t for t in self._told if t["name"] in {p["name"] for p in unbuilt}),
            ]
        for package in unbuilt:
            yield f"--no-binary-package={package['name']}"

    @cached_property
    def _told(self) -> list[Table]:
        """The metadata of each package without a wheel, for whichever version uv may look at."""
        versions = {package["name"]: package["version"] for package in self._indexed}

        def line(edge: Table, extra: str) -> str:
            version = edge.get("version") or versions.get(edge["name"])
            markers = [f"({m})" for m in (edge.get("marker"), extra and f"extra == '{extra}'") if m]
            text = (
                f"{edge['name']}[{','.join(edge.get('extra', []))}]{f'=={version}' * bool(version)}"
            )
            return f"{text} ; {' and '.join(markers)}" if markers else text

        told = []
        for package in (package for package in self._indexed if not package.get("wheels")):
            lists = {"": package.get("dependencies", [])} | table_at(
                package, "optional-dependencies"
            )
            needs = [line(edge, extra) for extra, edges in lists.items() for edge in edges]
            extras = list(filter(None, lists))
            told.append({"name": package["name"], "requires-dist": needs, "provides-extra": extras})
        return told

    def _recorded(self, sources: Sources) -> list[PackageIndex]:
        """A lock keeps its indexes. One that it does not name must not get into it."""
        named = {anchored(p["source"]["registry"], self.file.parent) for p in self._indexed}
        recorded = {_key(place) for place in named}
        return [place for place in sources.everywhere if _key(place.address) in recorded]

    def _variables(self, sources: Sources) -> dict[str, str]:
        found = index_variables(self._recorded(sources), sources, "UV")
        is_public = any(Index(p["source"]["registry"]).is_public for p in self._indexed)
        default = sources.searched[-1] if sources.searched else None
        if is_public and default and default.url and not default.declared:
            found.setdefault("UV_INDEX_URL", public_url())
        if "UV_INDEX_URL" in found:
            found["UV_DEFAULT_INDEX"] = found.pop("UV_INDEX_URL")
        return found | {"UV_PYTHON_DOWNLOADS": "never"}

    def _same_indexes(self, sources: Sources) -> list[str]:
        is_local = all("://" not in p["source"]["registry"] for p in self._indexed)
        return ["--no-index"] if is_local and not sources.searched else []


def _key(place: str) -> str:
    return str(local_path(place) or Index(place).address)


class Reusing(Locker):
    """For a tool that keeps each locked release that still fits, and resolves the rest anew."""

    def upgrade(
        self, scratch: Scratch, limits: Sequence[Requirement], kept: Collection[str]
    ) -> None:
        """Resolving everything takes these tools long, so it is done once."""
        furthest = scratch.furthest.get(self.file)
        scratch.put(self.file, furthest or self.text)
        with scratch.editing(self.file) as lock:
            lock["package"] = [
                package
                for package in lock.get("package", [])
                if furthest or canonicalize_name(package["name"]) in kept or self._stays(package)
            ]
        with scratch.editing(self.file.with_name("pyproject.toml")) as manifest:
            self._prepare(scratch, lock, manifest, limits)
        self.settle(scratch, kept)
        scratch.furthest.setdefault(self.file, scratch.get(self.file))

    @abc.abstractmethod
    def _stays(self, package: Table) -> bool:
        """Whether it would move though it comes from no index."""

    @abc.abstractmethod
    def _prepare(
        self, scratch: Scratch, lock: Table, manifest: Table, limits: Sequence[Requirement]
    ) -> None:
        """Put the limits into the manifest, and make the lock one that the tool takes."""


class Poetry(Reusing):
    """poetry.lock, by Poetry 1 or 2."""

    tool = package = "poetry"
    sync = "poetry install"
    _keeping: list[str] | None = None

    @property
    def by_hand(self) -> str:
        """`poetry lock` no longer upgrades."""
        return "poetry update --lock"

    def _stays(self, package: Table) -> bool:
        return bool(table_at(package, "source").get("type", "legacy") != "legacy")

    def _prepare(
        self, scratch: Scratch, lock: Table, manifest: Table, limits: Sequence[Requirement]
    ) -> None:
        if not lock["package"]:  # the oldest formats are refused
            scratch.path_of(self.file).unlink()
        if limits:
            own = manifest.setdefault("tool", {}).setdefault("poetry", {})
            own.setdefault("group", {})["apiwitness-limits"] = {
                "dependencies": {limit.name: _as_table(limit) for limit in limits}
            }

    def settle(self, scratch: Scratch, kept: Collection[str]) -> None:
        """Poetry has no switch for builds. It builds in an environment that virtualenv makes."""
        if self._keeping is None:
            self._keeping = ["--no-update"] * ("version 1." in scratch.run([self.program, "-V"]))
        variables = {"POETRY_VIRTUALENVS_CREATE": "false"}
        if not scratch.sources.allow_builds:
            variables["VIRTUALENV_CREATOR"] = "apiwitness-builds-nothing"
        options = self._keeping if scratch.path_of(self.file).exists() else []
        scratch.run([self.program, "lock", "--no-interaction", "--no-ansi", *options], variables)


def _as_table(limit: Requirement) -> Table:
    return {"version": str(limit.specifier)} | (
        {"markers": str(limit.marker)} if limit.marker else {}
    )


class Pdm(Reusing):
    """pdm.lock, with the groups, the strategy and the targets that it was made with."""

    tool = package = "pdm"
    sync = "pdm sync"

    def _stays(self, package: Table) -> bool:
        return "revision" in package

    def _prepare(
        self, scratch: Scratch, lock: Table, manifest: Table, limits: Sequence[Requirement]
    ) -> None:
        targets = table_at(lock, "metadata").get("targets", [])
        if not any(allows(t.get("requires_python"), scratch.interpreter.minor) for t in targets):
            with scratch.editing(self.file) as written:
                table_at(written, "metadata").pop("targets", None)
        if limits:
            own = manifest.setdefault("project", {})
            own.setdefault("dependencies", []).extend(map(str, limits))

    def settle(self, scratch: Scratch, kept: Collection[str]) -> None:
        """PDM prefers the versions in the lock, when told to."""
        self._lock(scratch, "--update-reuse", scratch.sources.allow_builds)

    def finished(self, scratch: Scratch, text: str) -> str:
        """Held to wheels, PDM lists no other files. Refreshing lists them, and builds nothing."""
        if scratch.sources.allow_builds:
            return text
        scratch.put(self.file, text)
        self._lock(scratch, "--refresh", may_build=True)
        return self.written(scratch)

    def _lock(self, scratch: Scratch, how: str, may_build: bool) -> None:
        variables = {"PDM_CHECK_UPDATE": "false", "PDM_IGNORE_SAVED_PYTHON": "1"}
        variables |= {"PDM_PYTHON": scratch.interpreter.path, "PDM_NON_INTERACTIVE": "1"}
        variables |= {} if may_build else {"PDM_ONLY_BINARY": WHEELS_ONLY}
        scratch.run([self.program, "lock", how, "--skip", ":all"], variables)


class Pipenv(Locker):
    """Pipfile.lock."""

    tool = package = "pipenv"
    sync = "pipenv sync --dev"
    is_universal = False

    @cached_property
    def _made_from(self) -> dict[str, str]:
        """The Pipfile that gave each lock."""
        return {}

    def upgrade(
        self, scratch: Scratch, limits: Sequence[Requirement], kept: Collection[str]
    ) -> None:
        """A limit goes into each category that has had the package. What comes from a repository
        is tied to its locked commit, since Pipenv would take the newest."""
        file = self.file.with_name("Pipfile")
        data, before = tomli.loads(scratch.get(file)), tomli.loads(scratch.get(file))
        locks = [json.loads(self.text), json.loads(scratch.get(self.file))]
        for category in (key for key in data if key not in NOT_PACKAGES):
            section = {"packages": "default", "dev-packages": "develop"}.get(category, category)
            had = {canonicalize_name(key) for lock in locks for key in table_at(lock, section)}
            table = table_at(data, category)
            keys: dict[str, str] = {canonicalize_name(key): key for key in table}
            for name, locked in table_at(locks[0], section).items():
                if "ref" in locked and (key := keys.get(canonicalize_name(name))):
                    table[key] = {k: v for k, v in locked.items() if k not in ("hashes", "version")}
            for limit in (limit for limit in limits if limit.name in {*had, *keys}):
                entry = table.get(key := keys.get(limit.name, limit.name), {})
                entry = entry if isinstance(entry, dict) else {"version": entry}
                own = re.sub(r"^\*$", "", re.sub(r"^(?=\d)", "==", entry.get("version", "")))
                table[key] = entry | {"version": str(limit.specifier & own)}
        if data != before:
            scratch.put(file, tomli_w.dumps(data))
        scratch.put(self.file, self.text)
        self._lock(scratch)

    def settle(self, scratch: Scratch, kept: Collection[str]) -> None:
        """`pipenv lock` cannot keep a version, and a Pipfile's bounds do not show in its lock."""

    def finished(self, scratch: Scratch, text: str) -> str:
        """It locks once more, for `_meta`, which has the hash of the Pipfile."""
        if scratch.get(self.file.with_name("Pipfile")) == self._made_from.get(text):
            return text
        scratch.put(self.file, text)
        chosen = json.loads(text)
        self._lock(scratch)
        lock = json.loads(scratch.get(self.file))
        for section in (chosen.keys() | lock.keys()) - {"_meta"}:
            newest = lock.get(section, {})
            lock[section] = {
                name: newest[name] if _version(newest.get(name)) == _version(entry) else entry
                for name, entry in chosen.get(section, {}).items()
            }
        scratch.put(self.file, json.dumps(lock, indent=4, sort_keys=True) + "\n")
        return self.written(scratch)

    def _lock(self, scratch: Scratch) -> None:
        variables = {"PIPENV_VERBOSITY": "-1", "PIPENV_NOSPIN": "1", "PIPENV_YES": ""}
        variables |= {} if scratch.sources.allow_builds else {"PIP_ONLY_BINARY": WHEELS_ONLY}
        scratch.run([self.program, "lock", "--dev"], variables)
        self._made_from[self.written(scratch)] = scratch.get(self.file.with_name("Pipfile"))


def _version(entry: Table | None) -> object:
    return entry and (entry.get("version"), entry.get("ref"))
