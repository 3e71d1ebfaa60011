"""A copy of the user's code for the type checker, without anything that would configure it."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from ...support.errors import InputError
from ..flow.codebase import Codebase
from ..reading.discovery import find_files
from ..reading.sources import Source, read_source
from ..reading.syntax import parse

# Its own ignore comments, and the header that gives a script an environment of its own.
DIRECTIVES = re.compile(r"(?m)\bty(?=\s*:\s*ignore)|(?<=^# )//(?=/ script)")


class CodeCopy:
    """Python files, notebooks and documents as plain modules, with their lines where they were."""

    def __init__(self, codebase: Codebase, folder: Path) -> None:
        self.folder = folder
        self.sources: dict[Path, Source] = {}
        """The files to check, by the paths of their copies."""
        packages = dict(_own_packages(codebase))
        checked = {Path(os.path.abspath(source.path)): source for source in codebase.sources}
        self._top = _common_folder([*checked, *packages])
        for number, (path, source) in enumerate(checked.items()):
            if source.is_document or source.is_notebook:
                if code := _code_in(source):
                    self.sources[self._write(path.with_name(f"_blocks_{number}.py"), code)] = source
            elif source.problem is None:
                name = path.name if path.suffix in (".py", ".pyi") else f"_script_{number}.py"
                self.sources[self._write(path.with_name(name), source.text)] = source
        for path in _modules_in(packages):
            if path not in checked:
                self._write(path, read_source(path).text)
        roots = dict.fromkeys(self._copy_of(root) for root in packages.values())
        self.roots = [root for root in roots if root.is_dir()]
        """The folders that imports of the user's own modules start from."""

    def _copy_of(self, path: Path) -> Path:
        skipped = len(self._top.parts) if path.is_relative_to(self._top) else 1
        # The checker takes its files a line each, in UTF-8.
        parts = (part if part.isprintable() else quote(os.fsencode(part)) for part in path.parts)
        return self.folder.joinpath(*list(parts)[skipped:])

    def _write(self, path: Path, text: str) -> Path:
        copy = self._copy_of(path)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(DIRECTIVES.sub("__", text).encode(errors="replace"))
        return copy


def _own_packages(codebase: Codebase) -> Iterator[tuple[Path, Path]]:
    """The user's top-level modules that are imported by name, each with the folder that has it."""
    for name, module in codebase.shadowed.items():
        module = Path(os.path.abspath(module))
        holders = [path for path in (module, *module.parents) if path.name == name]
        # In `app/app/models.py`, the outer `app` is the project and the inner one the package.
        packages = [path for path in holders if (path / "__init__.py").is_file()]
        if holders:
            top = packages[-1] if packages else holders[0]
            yield top, top.parent


def _modules_in(packages: Iterable[Path]) -> Iterator[Path]:
    for package in packages:
        with contextlib.suppress(InputError):
            whole = package if package.is_dir() else Path(f"{package}.py")
            yield from (path for path in find_files([whole], whole.parent) if path.suffix == ".py")


def _common_folder(paths: list[Path]) -> Path:
    drive = paths[0].drive if paths else ""
    folders = [path.parent for path in paths if path.drive == drive]
    return Path(os.path.commonpath(folders)) if folders else Path()


def _code_in(source: Source) -> str:
    """The whole statements of a notebook or document, with all its other lines left blank."""
    if "import" not in source.text:
        return ""
    again = read_source(source.path, draft=source.draft)  # its trees were dropped
    lines = [""] * len(source.lines)
    for statement in (s for tree in again.trees for s in tree.body if again.text == source.text):
        first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        numbers = range(first, min(statement.end_lineno or first, len(lines)) + 1)
        written = [again.parsed.get(number, "") for number in numbers]
        with contextlib.suppress(SyntaxError, ValueError, RecursionError):
            parse("\n".join(written))
            lines[first - 1 : first - 1 + len(written)] = written
    return "\n".join(lines) if any(lines) else ""
