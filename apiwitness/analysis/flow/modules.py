"""Tell the user's own modules from libraries, by where an import would find them."""

import functools
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from ...manifests.finding import BUILD_FILES
from ...manifests.tools.uv import workspace_of


class ModuleFinder:
    """Finds modules beside a file, in its project, and in the workspace's other members."""

    def __init__(self, project: Path, files: Iterable[Path], libraries: Collection[str]) -> None:
        """`libraries` are known to be installed, and so win over a folder that is no package."""
        self._project = project
        self._libraries = libraries
        self._is_file = functools.cache(os.path.isfile)
        self._files: dict[Path, Path | None] = {}
        self._roots: dict[Path, Path] = {}
        self._projects: dict[Path, list[Path]] = {}
        self._found: dict[tuple[str, Path], Path | None] = {}
        folders = dict.fromkeys(self.root_of(file) for file in files)
        self._members = list(
            dict.fromkeys(p for folder in folders for p in self.projects_of(folder))
        )

    def root_of(self, file: Path) -> Path:
        """The folder that absolute imports in a file start from."""
        if file not in self._roots:
            folder = file.parent
            while self._is_file(folder / "__init__.py") and folder.parent != folder:
                folder = folder.parent
            self._roots[file] = folder
        return self._roots[file]

    def find(self, name: str, root: Path) -> Path | None:
        """The path, without a suffix, of the user's module that a file under `root` imports."""
        if (name, root) not in self._found:
            self._found[name, root] = self._find(name.split("."), root)
        return self._found[name, root]

    def file_of(self, module: Path) -> Path | None:
        """The file that defines a module or package."""
        if module not in self._files:
            candidates = module / "__init__.py", Path(f"{module}.py")
            self._files[module] = next(filter(self._is_file, candidates), None)
        return self._files[module]

    def _find(self, parts: list[str], root: Path) -> Path | None:
        is_library = parts[0].lower() in self._libraries
        projects = (*self.projects_of(root), self._project, *(() if is_library else self._members))
        for folder in dict.fromkeys((root, *(f for p in projects for f in (p, p / "src")))):
            module = folder.joinpath(*parts)
            # A plain folder counts only if it has the module, or any data folder would hide a
            # library.
            if self.file_of(folder / parts[0]) or (not is_library and self.file_of(module)):
                return module
        return None

    def projects_of(self, folder: Path) -> list[Path]:
        """The projects that a folder is in, nearest first, with their workspaces' members."""
        if folder not in self._projects:
            is_project = any(self._is_file(folder / name) for name in BUILD_FILES)
            is_top = folder.parent == folder or os.path.exists(folder / ".git")
            self._projects[folder] = [
                *([folder, *_workspace_members(folder)] if is_project else []),
                *([] if is_top else self.projects_of(folder.parent)),
            ]
        return self._projects[folder]


def _workspace_members(project: Path) -> list[Path]:
    workspace = workspace_of(project)
    return workspace.members if workspace.root == project else []
