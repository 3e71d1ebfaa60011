"""Edit the bounds in a project's manifests in place, and keep every other byte."""

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from tomlkit.exceptions import TOMLKitError

from ...support.errors import InputError
from ...support.files import encoding_of, python_encoding, read_bytes, read_text
from ..models import Manifest
from ..requirement_files import open_on_disk, requirement_lines
from ..tools.pip import requirement_files, source_of
from ..tools.uv import workspace_of
from . import lines, tables
from .models import Edit, Entry, Page

Reader = Callable[[str, Path], Page]
BY_NAME: dict[str, Reader] = {
    "pyproject.toml": tables.pyproject,
    "Pipfile": tables.pipfile,
    "setup.cfg": lines.setup_cfg,
    "setup.py": lines.setup_py,
    ".python-version": lines.python_version,
}
UNREADABLE = (InputError, TOMLKitError, SyntaxError, ValueError, RecursionError)


class ManifestFile:
    """A file that has bounds in it."""

    def __init__(self, path: Path, reader: Reader) -> None:
        self.path, self._reader = path, reader
        self.content = read_bytes(path)
        self.entries = [place.entry for place in self._open(self.content)[0].places]

    def edited(
        self,
        edits: Mapping[Entry, Edit],
        added: Sequence[tuple[Entry, Edit]] = (),
        content: bytes | None = None,
    ) -> bytes:
        """The file with new bounds, and with new requirements, each beside an entry.

        `content` is the file after other edits, as a script's code may have had.
        """
        content = self.content if content is None else content
        if not any(entry.file == self.path for entry in (*edits, *dict(added))):
            return content
        page, encode = self._open(content)
        for entry, place in zip(self.entries, page.places, strict=True):
            if entry in edits:
                place.change(edits[entry])
            for edit in (edit for neighbour, edit in added if neighbour is entry):
                assert place.add_beside
                place.add_beside(edit)
        return encode(page.text())

    def _open(self, content: bytes) -> tuple[Page, Callable[[str], bytes]]:
        """The page, and what gives its text the file's encoding, mark and line ends again."""
        is_python = self._reader in (tables.script, lines.setup_py)
        encoding = python_encoding(content) if is_python else encoding_of(content)
        text = content.decode(encoding)
        mark = "\ufeff" if text.startswith("\ufeff") else ""
        ending = line_end(text)
        page = self._reader(text.removeprefix(mark).replace(ending, "\n"), self.path)
        return page, lambda new: (mark + new.replace("\n", ending)).encode(encoding)


def line_end(text: str) -> str:
    """What most of a text's lines end with."""
    if "\n" not in text:
        return "\r" if "\r" in text else "\n"
    return next((e for e in ("\r\r\n", "\r\n") if 2 * text.count(e) > text.count("\n")), "\n")


def manifest_files(manifest: Manifest, locks: Iterable[Path]) -> list[ManifestFile]:
    """The files that the manifest was read from, where they are the user's to edit.

    `locks` are the files that a tool writes.
    """
    folders = (
        [] if manifest.is_script else [manifest.folder, *workspace_of(manifest.folder).members]
    )
    named = [folder / name for folder in folders for name in BY_NAME]
    listed = [path for folder in folders for path, _ in requirement_files(folder)]
    readers: dict[Path, Reader] = {}
    for path in map(written_in, [*(d.file for d in manifest.requirements), *named, *listed]):
        if path in readers or path in locks or not path.is_file():
            continue
        if path.name in BY_NAME:
            readers[path] = BY_NAME[path.name]
        elif path.suffix.lower() in ("", ".py", ".pyw"):
            readers[path] = tables.script
        elif path.suffix != ".toml":
            readers[path] = lines.requirements
            readers = dict.fromkeys(_constraints_of(path), lines.constraints) | readers
    files = []
    for path, reader in readers.items():
        top = path.resolve().parent if reader is tables.script else manifest.folder
        if path not in locks and is_editable(path, top):
            with contextlib.suppress(*UNREADABLE):  # what it declares then stays as it is
                files.append(ManifestFile(path, reader))
    return files


def is_editable(path: Path, project: Path) -> bool:
    """Whether a file lies in the project, wherever links lead, and is not marked read-only."""
    is_writable = os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)
    return is_writable and path.resolve().is_relative_to(project.resolve())


def written_in(declared: Path) -> Path:
    """Where the lines stand that the manifest files under this path."""
    is_compiled = declared.suffix in (".txt", ".pip")
    return Path(os.path.normpath(source_of(declared) if is_compiled else declared))


def _constraints_of(path: Path) -> set[Path]:
    with contextlib.suppress(InputError):
        found = requirement_lines(read_text(path), path, open_on_disk)
        return {Path(os.path.normpath(line.path)) for line in found if line.is_constraint}
    return set()
