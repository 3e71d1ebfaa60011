"""Choose the project's modules to import, and say how Python is to find each."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version

from ..analysis.flow.codebase import Codebase
from ..analysis.flow.modules import ModuleFinder
from ..analysis.flow.references import Guard, dotted
from ..analysis.imports import doubtful_imports
from ..analysis.reading.sources import Source
from ..manifests.config.settings import Settings
from ..manifests.models import table_at
from ..manifests.tools.uv import read_pyproject
from .framework import FrameworkSettings, find_framework_settings, guess_settings, likeliest_for

# Importing these builds, installs or starts the project.
NEVER_IMPORTED = ("setup.py", "__main__.py", "noxfile.py", "ez_setup.py", "versioneer.py")
# In more characters of source than this, the recorder passes over most functions.
FULLY_RECORDED = 100_000
RELATIVE_IMPORT = re.compile(r"(?m)^\s*from\s+\.")
DOTTED_STRING = re.compile(r"""["']([a-z]\w*(?:\.\w+)*)["']""")


@dataclass(frozen=True)
class Needs:
    """What an environment must supply."""

    paths: frozenset[str] = frozenset()
    """Dotted paths that are imported."""
    optional: frozenset[str] = frozenset()
    """Dotted paths that may well be no package's."""
    names: frozenset[str] = frozenset()
    """Words that may be the names of packages."""


@dataclass(frozen=True)
class ImportPlan:
    """The modules to import. Files are relative to the project."""

    files: Collection[str]
    tests: Collection[str]
    settings: Collection[str]
    """The modules of settings, which are loaded before the others."""
    needs: Needs
    text: str
    """All that `introspect/reporting/importing.py` is told."""


class ProjectModules:
    """The project's modules, and the imports among them that run as they are imported."""

    def __init__(self, codebase: Codebase, settings: Settings) -> None:
        self._codebase = codebase
        self._settings = settings
        self._project = settings.project
        self._sources = {
            source.path: source
            for source in codebase.sources
            if source.path.suffix == ".py" and source.path.is_relative_to(self._project)
        }
        self._finder = ModuleFinder(self._project, self._sources, ())
        self._roots: dict[Path, Path] = {}
        # A large project has many files to a folder.
        self._above = cache(self._files_above)
        self._path_from = cache(self._search_path)
        self._relative = cache(lambda path: Path(os.path.relpath(path, self._project)).as_posix())

    def plan(self, changed: Collection[str] | None) -> ImportPlan:
        """Import the modules that reach these top-level names; all of them if None."""
        libraries = self._codebase.libraries_by_file
        direct = [
            file
            for file in self._sources
            if changed is None or not libraries[file].isdisjoint(changed)
        ]
        reaching = _closure(direct, self._importers.__getitem__)
        # Such a file configures the framework once more, and then runs the tests.
        reaching -= {each.file for each in self.frameworks if each.line}
        files = self._ordered({file for file in reaching if self._is_imported(self._sources[file])})
        groups: defaultdict[tuple[FrameworkSettings, ...], list[Path]] = defaultdict(list)
        for file in files:
            groups[likeliest_for(file, self.frameworks)].append(file)
        frameworks = [framework for choices in groups for framework in choices]
        paths = self._codebase.dotted_paths if frameworks else ()
        names = sorted(p for p in paths if changed is None or p.partition(".")[0] in changed)
        request = {
            "groups": [
                (list(map(self._set_up, choices)), list(map(self._module, members)))
                for choices, members in groups.items()
            ],
            "names": [p for p in names if p.partition(".")[0] not in sys.stdlib_module_names],
            "path": list(map(self._relative, self._package_roots)),
            "versions": self._versions,
            "recorded": sorted(map(self._relative, {*reaching, *(one.file for one in frameworks)})),
            "is_large": sum(len(self._sources[file].text) for file in reaching) > FULLY_RECORDED,
            "memory_mb": self._settings.options.limits.memory_mb,
            "seconds": self._settings.options.limits.module_seconds,
            "total_seconds": self._settings.options.limits.release_seconds,
        }
        return ImportPlan(
            set(map(self._relative, files)),
            {self._relative(file) for file in files if self._sources[file].role == "test"},
            {self._relative(framework.file) for framework in frameworks},
            self.needs(files, frameworks),
            ascii(request),
        )

    def learn_variable(self, errors: Iterable[str]) -> bool:
        """Guess the settings if a framework's error names the variable for them."""
        sources, roots = self._sources.values(), self._package_roots
        self.frameworks = self.frameworks or guess_settings(errors, self._project, sources, roots)
        return bool(self.frameworks)

    def _is_imported(self, source: Source) -> bool:
        file = source.path
        is_module = file.name not in NEVER_IMPORTED and "." not in file.stem and not source.problem
        is_guarded = any(map(self._is_guarded, (file, *self._above(file.parent, "__init__.py"))))
        return is_module and not is_guarded and (source.was_named or source.role != "other")

    def _is_guarded(self, file: Path) -> bool:
        """Whether it is imported only under a guard, and so is left to its importers.

        A test's guard says nothing of shipped code.
        """
        if (reach := self._codebase.reach) is None:
            return False
        guard = reach.guard(Guard(), file)
        importers = (self._sources.get(importer) for importer in reach.importers(file))
        fellows = (s for s in importers if s and s.role == self._sources[file].role)
        return bool(guard.conditions or guard.caught) and any(fellows)

    def _ordered(self, files: set[Path]) -> list[Path]:
        """Shipped code first. An importer comes before what it imports, and may prepare for it."""
        depths, level = dict[Path, int](), {f for f in files if not self._importers[f] & files}
        while level := level - depths.keys():
            depths |= dict.fromkeys(level, len(depths))
            level = {target for file in level for target in self._imported[file]}

        def rank(file: Path) -> tuple[object, ...]:
            is_test = self._sources[file].role == "test"
            return is_test, depths.get(file, len(depths)), self._root(file), file

        return sorted(files, key=rank)

    def _module(self, file: Path) -> dict[str, Any]:
        patches = self._codebase.patches
        is_leaf = not self._importers[file] and file.name not in ("__init__.py", "conftest.py")
        return {
            **self._located(file),
            "after": list(map(self._located, self._conftests(file))),
            "patches": bool(is_leaf and patches and file in patches.changing_libraries),
        }

    def _located(self, file: Path, root: Path | None = None) -> dict[str, Any]:
        root = root or self._root(file)
        parts = file.relative_to(root).with_suffix("").parts
        return {
            "file": self._relative(file),
            "name": ".".join(parts).removesuffix(".__init__"),
            "path": self._path_from(root),
        }

    def _search_path(self, root: Path) -> list[str]:
        projects = (p for p in self._finder.projects_of(root) if p.is_relative_to(self._project))
        folders = [root, *(f for p in (*projects, self._project) for f in (p, p / "src"))]
        return [self._relative(f) for f in dict.fromkeys(folders) if os.path.isdir(f)]

    def _set_up(self, framework: FrameworkSettings) -> dict[str, Any]:
        located = self._located(framework.file, framework.root)
        beside = [self._relative(framework.beside)] if framework.beside else []
        return {
            **located,
            "path": [*dict.fromkeys([*located["path"], *beside])],
            "variables": dict(framework.variables),
            "package": framework.package,
            "line": framework.line,
        }

    def _root(self, file: Path) -> Path:
        """The folder from which a file has its name. A package need have no `__init__.py`."""
        root = max(self._finder.root_of(file), self._project, key=lambda path: len(path.parts))
        if root not in self._roots:
            folders = [f for f in (root, *root.parents) if self._project in f.parents]
            outer = next((f.parent for f in reversed(folders) if self._is_package(f)), None)
            self._roots[root] = self._finder.root_of(outer / "_") if outer else root
        is_relative = self._roots[root] == file.parent != self._project
        if is_relative and RELATIVE_IMPORT.search(self._sources[file].text):
            return self._project / "src" if self._project / "src" in file.parents else self._project
        return self._roots[root]

    def _is_package(self, folder: Path) -> bool:
        """Whether it has an `__init__.py`, or the project imports something through its name."""
        members = (folder / member for member in self._members.get(folder.name, ()))
        return os.path.isfile(folder / "__init__.py") or any(
            os.path.isdir(member) or os.path.isfile(f"{member}.py") for member in members
        )

    @cached_property
    def _members(self) -> dict[str, set[str]]:
        members = defaultdict(set)
        for top, inner in (path.split(".")[:2] for path in self._codebase.imports if "." in path):
            members[top].add(inner)
        return members

    @cached_property
    def _package_roots(self) -> list[Path]:
        """Where the shipped packages are, which would be installed or on the path."""
        shipped = (file for file, source in self._sources.items() if source.role == "shipped")
        roots = {root for file in shipped if (root := self._root(file)) != file.parent}
        return sorted(root for root in roots if root.is_relative_to(self._project))

    @cached_property
    def frameworks(self) -> list[FrameworkSettings]:
        """The settings that the project has for a framework, the likeliest first."""
        return find_framework_settings(self._project, self._sources.values(), self._package_roots)

    @cached_property
    def _versions(self) -> dict[str, str]:
        """The project's own names as packages, each with a version for its metadata."""
        written = table_at(read_pyproject(self._project), "project").get("version", "")
        try:
            version = str(Version(str(written)))
        except InvalidVersion:
            version = "0.0.0"
        return dict.fromkeys(sorted(self._settings.manifest.names), version)

    @cached_property
    def _importers(self) -> dict[Path, set[Path]]:
        reach = self._codebase.reach
        importers = {
            file: {
                importer
                for importer in (reach.importers(file) if reach else ())
                if reach and importer in self._sources and reach.import_line(importer, file)
            }
            for file in self._sources
        }
        # Reading takes `from folder import module` for a library's, if that folder is no package.
        for path, source in self._run_on_import:
            module = self._finder.find(path, self._root(source.path))
            if module and (file := self._finder.file_of(module)) in importers:
                importers[file].add(source.path)
        return importers

    @cached_property
    def _run_on_import(self) -> list[tuple[str, Source]]:
        """The dotted paths that seem to be libraries', and are imported outside any function."""
        return [
            (path, source)
            for question, occurrences in self._codebase.questions.items()
            if question.is_import and (path := dotted(question.reference))
            for source, use in occurrences
            if source.path in self._sources and not (use.guard.within or use.guard.typing_only)
        ]

    @cached_property
    def _imported(self) -> dict[Path, set[Path]]:
        imported: dict[Path, set[Path]] = {file: set() for file in self._sources}
        for file, importers in self._importers.items():
            for importer in importers:
                imported[importer].add(file)
        return imported

    def _conftests(self, file: Path) -> list[Path]:
        """Those that pytest loads before a test module, the outermost first."""
        above = (
            self._above(file.parent, "conftest.py") if self._sources[file].role == "test" else []
        )
        skipped = {file, *(each.file for each in self.frameworks if each.line)}
        return [path for path in above if path not in skipped]

    def _loaded_with(self, file: Path) -> Iterable[Path]:
        packages = self._above(file.parent, "__init__.py")
        return *self._imported[file], *packages, *self._conftests(file)

    def _files_above(self, folder: Path, name: str) -> list[Path]:
        """The files of that name in a folder and those above it, the outermost first."""
        paths = (each / name for each in (*reversed(folder.parents), folder))
        return [path for path in paths if path in self._sources]

    def needs(self, files: Iterable[Path], frameworks: Sequence[FrameworkSettings]) -> Needs:
        """The imports that run with these files. Settings also name modules in strings."""
        known = [each.file for each in frameworks if each.file in self._sources]
        settings = _closure(known, self._loaded_with)
        loaded = _closure([*files, *settings], self._loaded_with)
        paths, optional = set[str](), {framework.package for framework in frameworks}
        doubtful = doubtful_imports(self._codebase)
        for question, occurrences in self._codebase.questions.items():
            if question.is_import and (path := dotted(question.reference)):
                for source, use in occurrences:
                    is_run = source.path in known or not use.guard.within
                    if source.path in loaded and is_run and not use.guard.typing_only:
                        (optional if path in doubtful else paths).add(path)
        for file in settings:
            optional.update(DOTTED_STRING.findall(self._sources[file].text))
        return Needs(frozenset(paths), frozenset(optional - paths))


def _closure(start: Iterable[Path], step: Callable[[Path], Iterable[Path]]) -> set[Path]:
    found = set(start)
    waiting = list(found)
    while waiting:
        fresh = set(step(waiting.pop())) - found
        found |= fresh
        waiting += fresh
    return found
