"""List what belongs in a copy of the user's project, and tell one state of it from another."""

import contextlib
import hashlib
import os
import re
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path

from ..manifests.config.models import FILE_NAME
from ..manifests.config.settings import Settings
from ..support.errors import InputError
from ..support.files import decode
from ..support.folders import MANIFEST
from ..support.marked import without_marked_parts
from .repositories import Repository

LEFT_OUT = (".git", ".nox", ".tox", "__pycache__", "node_modules", ".mypy_cache", ".pytest_cache")
# Only at the top, and only if git does not track them: they may be the project's own packages.
STALE_OUTPUT = ("build", "dist")
LARGEST_PROJECT = 4 << 30
CODE = (".py", ".so", ".pyd", ".dylib", ".dll")
# Copying a file takes about as long as copying so many more bytes.
LIGHT_DATA, FILE_COST, MOST_LIGHT_FILES = 128 << 20, 16 << 10, 200_000
# A larger file is known by its size and time.
LARGEST_HASHED = 16 << 20
LITTER = re.compile(r"\.coverage(\..*)?|\.DS_Store|\..*\.sw[a-p]|.*~")
OWN_REPORTS = ("report.json", "upgrade.json")


class Contents:
    """The folders, files and links of a project, with what the links lead to.

    A project in a subfolder has the tracked files of the folders above it too, which may configure
    its tests or its build.
    """

    def __init__(
        self, project: Path, settings: Settings, is_trusted: bool = True, is_light: bool = False
    ) -> None:
        """Unless the project is trusted, no link brings in a file from outside its repository.

        A light copy has all the code, and only the smallest of the other files.
        """
        self._is_light = is_light
        self.project = project = project.resolve()
        self.is_trusted = is_trusted
        repository = Repository.around(project)
        self.top = repository.top if repository else project
        self.repositories = [repository] if repository else []
        """With the submodules, and other repositories inside it."""
        self.folders: list[Path] = []
        self.files: list[Path] = []
        self.links: dict[Path, str] = {}
        """What each link says in the copy."""
        self._ours = {settings.cache.resolve(), settings.store.resolve()}
        self._waiting_links: list[Path] = []
        self._seen: set[Path] = set()
        self._stamps: dict[Path, tuple[int, ...]] = {}
        self._size = 0
        inner = project.relative_to(self.top)
        prefix = "".join(f"{part}/" for part in inner.parts)
        tracked = repository.tracked if repository else []
        self._stale = {
            project / folder
            for folder in STALE_OUTPUT
            if not any(name.startswith(f"{prefix}{folder}/") for name in tracked)
        }
        # An untracked file, such as .env, must not reach a cluster's workers.
        self._tracked: set[Path] | None = None
        if repository and settings.workers:
            self._tracked = _with_folders(repository)
        self._add(project)
        if prefix and any(name.startswith(prefix) for name in tracked):
            above = {"" if folder == Path() else folder.as_posix() for folder in inner.parents}
            for name in tracked:
                if name.rpartition("/")[0] in above and os.path.isfile(self.top / name):
                    self._add(self.top / name)
        self._add_links()
        if is_light:
            self._drop_data()
        self._digests: dict[Path, str] | None = None

    def place_of(self, path: Path) -> Path:
        """Where a real path lies in a copy, from the folder that holds the copy."""
        if path.is_relative_to(self.top):
            return Path("in", self.top.name or "top", path.relative_to(self.top))
        return Path("out", re.sub(r"\W", "", path.anchor), *path.parts[1:])

    def fingerprint(self, drafts: Mapping[Path, bytes] | None = None) -> str:
        """A hash of all that a test could depend on, with `drafts` in place of their files.

        What apiwitness writes does not count, or no result would outlast the run that made it.
        """
        if self._digests is None:
            self._digests = {path: self._digest(path) for path in self._without_output()}
        edited = {path.resolve(): _hash(path, content) for path, content in (drafts or {}).items()}
        entries = (self._digests | edited | self.links).items()
        listed = sorted((os.path.relpath(path, self.project), text) for path, text in entries)
        return hashlib.sha256(ascii(listed).encode()).hexdigest()

    @property
    def is_unchanged(self) -> bool:
        """Whether the files of the fingerprint are still as they were when they were listed."""
        with contextlib.suppress(OSError):
            return all(_stamp(path.stat()) == self._stamps[path] for path in self._digests or ())
        return False

    def _without_output(self) -> list[Path]:
        """The files, without our configuration, reports, sites and streams, and tools' caches."""
        streams = set()
        for descriptor in (1, 2):
            with contextlib.suppress(OSError):
                streams.add(_stamp(os.fstat(descriptor))[2:])
        folders, files = set(), set()
        for path in self.files:
            is_site = path.name == MANIFEST and _holds(path, b'"digest"', b'"snapshots"')
            if path.parent != self.project and (is_site or path.name == "CACHEDIR.TAG"):
                folders.add(path.parent)
            elif path.name in OWN_REPORTS and _holds(path, b'"packages"', b'"not_checked"'):
                files |= {path, path.with_suffix(".md")}
        inside = tuple(os.path.join(folder, "") for folder in folders)
        return [
            path
            for path in self.files
            if not (path in files or path.name == FILE_NAME or LITTER.fullmatch(path.name))
            if not (str(path).startswith(inside) or self._stamps[path][2:] in streams)
        ]

    def _digest(self, path: Path) -> str:
        size, time, *_ = self._stamps[path]
        with contextlib.suppress(OSError, InputError):
            if size <= LARGEST_HASHED:
                return _hash(path, path.read_bytes())
        return f"{size} {time}"

    def _add(self, root: Path) -> None:
        """A file or a folder. Its links wait for `_add_links`."""
        waiting = [root]
        while waiting:
            path = waiting.pop()
            if path in self._seen:
                continue
            self._seen.add(path)
            # What the user may not read, their command could not read either.
            with contextlib.suppress(PermissionError, FileNotFoundError):
                if path.is_symlink():
                    self._waiting_links.append(path)
                elif path.is_dir():
                    self.folders.append(path)
                    members = list(path.iterdir())
                    if path != self.top and path / ".git" in members:
                        self._add_repository(Repository.around(path))
                    waiting += [member for member in members if not self._is_left_out(member)]
                elif path.is_file():
                    self._add_file(path, root)

    def _add_repository(self, repository: Repository | None) -> None:
        self.repositories += filter(None, [repository])
        if repository and self._tracked is not None:
            self._tracked |= _with_folders(repository)

    def _is_untracked(self, path: Path) -> bool:
        return self._tracked is not None and path not in self._tracked

    def _add_links(self) -> None:
        """Make each link lead to a copy of its target. A link to a device stays as it is."""
        while self._waiting_links:
            link = self._waiting_links.pop()
            target, text = Path(os.path.realpath(link)), os.readlink(link)
            if not target.is_char_device():
                if self._is_worth_copying(target):
                    self._add(target)
                step = Path(os.path.normpath(link.parent / text))
                is_local = step in self._seen and step.is_relative_to(self.top)
                is_direct = text.rstrip("/") == os.path.relpath(step, link.parent)
                if not (is_local and is_direct and link.is_relative_to(self.top)):
                    text = os.path.relpath(self.place_of(target), self.place_of(link).parent)
            self.links[link] = text

    def _is_worth_copying(self, target: Path) -> bool:
        """Not a folder above the project, which may be the whole disk, nor part of a repository."""
        if self.project.is_relative_to(target) or ".git" in target.parts:
            return False
        if self._is_untracked(target) or not (self.is_trusted or target.is_relative_to(self.top)):
            return False
        return not (target in self._ours or os.path.islink(target))  # a link here is a loop

    def _is_left_out(self, path: Path) -> bool:
        return (
            path.name in LEFT_OUT
            or path.name.endswith(".egg-info")
            or path in self._stale
            or path in self._ours
            or self._is_untracked(path)
            or is_environment(path)
        )

    def _add_file(self, path: Path, root: Path) -> None:
        self._stamps[path] = _stamp(path.stat())
        self._size += self._stamps[path][0]
        if self._size > LARGEST_PROJECT and not self._is_light:
            linked = "" if root == self.project else f", with {root}, which it links to,"
            raise TooLarge(
                f"{self.project}{linked} holds more than {LARGEST_PROJECT >> 30} GB, too much to "
                "copy for each run. Run in the project's own folder, and keep data outside it, "
                "where an environment variable names it."
            )
        self.files.append(path)
        if self._is_light and len(self.files) > MOST_LIGHT_FILES:
            raise TooLarge(
                f"{self.project} holds more than {MOST_LIGHT_FILES:,} files, too many to copy. "
                "Run in the project's own folder."
            )

    def _drop_data(self) -> None:
        data = sorted((self._stamps[p][0], p) for p in self.files if p.suffix not in CODE)
        totals = accumulate(size + FILE_COST for size, _ in data)
        dropped = {p for (_, p), total in zip(data, totals, strict=True) if total > LIGHT_DATA}
        self.files = [path for path in self.files if path not in dropped]


class TooLarge(InputError):
    """The project cannot be copied."""


def is_environment(folder: Path) -> bool:
    """Whether a folder is a virtual environment, or one of conda's."""
    return os.path.exists(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta")


def _with_folders(repository: Repository) -> set[Path]:
    """Its tracked files, and the folders that they are in."""
    files = {repository.top / name for name in repository.tracked}
    return files.union(*(folder.parents for folder in files))


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_dev, status.st_ino


def _holds(path: Path, *words: bytes) -> bool:
    with contextlib.suppress(OSError):
        content = path.read_bytes()
        return all(word in content for word in words)
    return False


def _hash(path: Path, content: bytes) -> str:
    if path.suffix.lower() in (".md", ".markdown", ".mdx"):
        text = without_marked_parts(decode(content, errors="replace"))
        content = " ".join(text.split()).encode(errors="replace")
    return hashlib.sha256(content).hexdigest() + "x" * os.access(path, os.X_OK)
