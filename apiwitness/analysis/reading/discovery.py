"""Find the files to check, walking folders as git would, and say which were skipped."""

import contextlib
import os
import re
import subprocess
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Literal, NamedTuple

from pathspec import GitIgnoreSpec

from ...manifests.config.settings import Settings
from ...support.errors import InputError
from ...support.files import read_text, shown_path

# To pathspec, a pattern that matches a folder matches all that is below it, which is wrong once a
# later one allows the folder again. With a mark at the end of both, it matches one entry only.
FILE, FOLDER = "\x01", "\x02"
TRAILING_SPACES = re.compile(r"(?<![\\ ]) +$")

GIT_SECONDS = 60
# Inside a hook, these would point git at the hook's repository whatever the folder.
HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")

Rules = list[tuple[str, GitIgnoreSpec]]
"""The patterns of each `.gitignore` from the top down, each with the folder that it is in."""

CODE = (".py", ".pyw", ".ipynb")
DOCUMENTS = (".md", ".markdown", ".mdx", ".qmd", ".rst")
NEVER_OWN = frozenset({"node_modules", "site-packages", "__pycache__", ".git"})
# These documents speak of the past, in which other names were right.
HISTORY = re.compile(
    r"(?i)[/\\](change-?logs?|changes|history|news|release[-_]?notes)\b.*\.(md|rst)$"
)
PROJECT_SIGNS = (
    "*.py",
    "*.ipynb",
    "pyproject.toml",
    "apiwitness.toml",
    "requirements*.txt",
    "setup.cfg",
    ".git",
)
SCRIPT = re.compile(rb"#!.*\b(python[\d.]*|uv run)\b")
MOST_FILES = 200_000
MOST_FOLDERS_SEARCHED = 200
MOST_LINKED_ENTRIES = 100_000

Role = Literal["shipped", "test", "other"]
"""`other` is a document, an example or a tool."""
TEST_FOLDER = re.compile(r"(?i)test(s|ing)?")
OTHER_FOLDER = re.compile(r"(?i)docs?|examples?|samples|benchmarks?|\.[^.].*")
TEST_FILE = re.compile(r"(?i)(test_.*|.*_test|tests|conftest)\.py")
TOOLS = ("noxfile.py", "setup.py")

IGNORED = "ignored by git"
INSTALLED = "installed packages or a cache"
DEAD_LINK = "a link that leads to no file"
LINK_UPWARDS = "a link to a folder above the project"
LINK_TOO_LARGE = f"a link to a folder with over {MOST_LINKED_ENTRIES:,} entries"


def rules_in(folder: Path) -> Rules:
    """The rules of a folder's own `.gitignore`. One that cannot be read leaves nothing out."""
    file = folder / ".gitignore"
    if not os.path.isfile(file):
        return []
    patterns = []
    with contextlib.suppress(InputError):
        for line in read_text(file, errors="replace").splitlines():
            with contextlib.suppress(ValueError, re.error):  # git skips a malformed pattern too
                if pattern := _marked(TRAILING_SPACES.sub("", line)):
                    GitIgnoreSpec.from_lines([pattern])
                    patterns.append(pattern)
    return [(os.path.join(folder, ""), GitIgnoreSpec.from_lines(patterns))]


def _marked(pattern: str) -> str | None:
    stem = pattern.removesuffix("/")
    if stem in ("", "!") or stem.startswith("#"):
        return None
    if stem.endswith("/**"):
        stem += "/*"
    return stem + (FOLDER if pattern.endswith("/") else f"[{FILE}{FOLDER}]")


def is_ignored(path: str, is_folder: bool, rules: Rules) -> bool:
    """Whether the rules leave out this very entry, whatever they say of the folders above it."""
    marked = path + (FOLDER if is_folder else FILE)
    verdicts = (spec.check_file(marked.removeprefix(base)).include for base, spec in rules[::-1])
    return next((verdict for verdict in verdicts if verdict is not None), False)


def inherited_rules(top: Path) -> Rules:
    """The rules of the repository's folders above `top`; none if they ignore `top` itself."""
    chain = (top, *top.parents)
    repository = _repository_of(top)
    rules: Rules = []
    for at in range(chain.index(repository) if repository else 0, 0, -1):
        rules += rules_in(chain[at])
        if is_ignored(str(chain[at - 1]), True, rules):
            return []
    return rules


class TrackedFiles:
    """Says what git tracks, asking each repository once and only when needed."""

    def __init__(self) -> None:
        self._listings: dict[Path, set[str] | None] = {}

    def has(self, path: Path) -> bool | None:
        """Whether git tracks a file, or anything in a folder; None if git cannot be asked."""
        if (repository := _repository_of(path.parent)) is None:
            return None
        if repository not in self._listings:
            self._listings[repository] = _tracked_in(repository)
        listing = self._listings[repository]
        return None if listing is None else path.relative_to(repository).as_posix() in listing


def _repository_of(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)


def _tracked_in(repository: Path) -> set[str] | None:
    """The tracked files, and the folders that they are in, as git spells them."""
    try:
        listed = subprocess.run(
            # A repository's own configuration can name any program as its monitor.
            ["git", "-c", "core.fsmonitor=", "ls-files", "-z"],
            cwd=repository,
            env={name: value for name, value in os.environ.items() if name not in HOOK_VARIABLES},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=GIT_SECONDS,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
    paths = level = set(os.fsdecode(listed).split("\0"))
    while level := {path.rpartition("/")[0] for path in level} - paths:
        paths |= level
    return paths


class Listed(NamedTuple):
    """A file to check, or a file or folder that is skipped."""

    path: Path
    why_skipped: str | None = None


def role_of(path: Path, project: Path) -> Role:
    """What a file or folder is for, by its name and the folders that it is in.

    Inside a package only `tests` is set apart, since `testing` or `examples` there is shipped.
    """
    if path.suffix.lower() in DOCUMENTS or path.name in TOOLS:
        return "other"
    parts = Path(shown_path(path, project)).parts
    folder = project
    for name in parts if os.path.isdir(path) else parts[:-1]:
        is_test = TEST_FOLDER.fullmatch(name)
        if (is_test or OTHER_FOLDER.fullmatch(name)) and (
            name == "tests" or name[0] == "." or not os.path.exists(folder / "__init__.py")
        ):
            return "test" if is_test else "other"
        folder /= name
    return "test" if TEST_FILE.fullmatch(path.name) else "shipped"


def project_paths(settings: Settings) -> list[Path]:
    """The configured paths, else the folder if it looks like a project, else nothing."""
    project = settings.project
    is_project = project != Path.home() and any(
        next(project.glob(sign), None) for sign in PROJECT_SIGNS
    )
    return [Path(path) for path in settings.options.paths] or ([project] if is_project else [])


def find_files(paths: Sequence[Path], start: Path) -> list[Path]:
    """The files to check, from the folder `start`. One that is named counts even if ignored."""
    return [entry.path for entry in list_files(paths, start) if not entry.why_skipped]


def list_files(
    paths: Sequence[Path],
    start: Path,
    tracked: TrackedFiles | None = None,
    with_documents: bool = True,
) -> list[Listed]:
    """The files to check, and what is skipped although it may hold code."""
    found: dict[Path, Listed] = {}
    wholes = [_existing(path, start) for path in paths]
    tracked, suffixes = tracked or TrackedFiles(), (*CODE, *(DOCUMENTS if with_documents else ()))
    for whole in wholes:
        for entry in _Walk(whole, tracked, suffixes).run() if whole.is_dir() else [Listed(whole)]:
            if not with_documents and entry.path.suffix.lower() in DOCUMENTS:
                continue
            if not entry.why_skipped or entry.path not in found:
                found[entry.path] = entry
            if len(found) > MOST_FILES:
                raise InputError(
                    f"There are more than {MOST_FILES:,} files to check. Give a smaller folder."
                )
    named = set(wholes)
    return [entry for entry in found.values() if not (entry.why_skipped and entry.path in named)]


def _existing(path: Path, start: Path) -> Path:
    whole = Path(os.path.normpath(start / path))
    if not os.path.exists(whole):
        fault = "is a link that leads nowhere" if os.path.islink(whole) else "does not exist"
        raise InputError(f"{path} {fault}. Give files or folders to check.")
    if not whole.is_dir() and whole.suffix.lower() not in (*CODE, *DOCUMENTS, ""):
        raise InputError(
            f"{path} cannot be checked. Give files that end in {', '.join((*CODE, *DOCUMENTS))}."
        )
    return whole


class _Walk:
    """One walk through a folder. Links come last, so that a folder is read by its own name."""

    def __init__(self, top: Path, tracked: TrackedFiles, suffixes: tuple[str, ...]) -> None:
        """A skipped folder is listed only if it has a file with one of the `suffixes`."""
        self._top = top
        self._suffixes = suffixes
        self._tracked = tracked
        self._links: deque[Path] = deque()
        self._visited: set[Path] = set()

    def run(self) -> Iterator[Listed]:
        yield from self._tree(self._top, inherited_rules(self._top))
        while self._links:
            link = self._links.popleft()
            if (target := link.resolve()) in self._visited:
                continue
            if self._top.resolve().is_relative_to(target):
                yield Listed(link, LINK_UPWARDS)
            elif not NEVER_OWN.isdisjoint(target.parts):
                yield Listed(link, INSTALLED)
            elif _is_too_large(target):
                yield Listed(link, LINK_TOO_LARGE)
            else:
                yield from self._tree(link, [])  # git's rules do not reach through a link

    def _tree(self, top: Path, rules: Rules) -> Iterator[Listed]:
        waiting = [(top, top.resolve(), rules, False)]
        while waiting:
            folder, real, rules, is_folder_ignored = waiting.pop()
            if real in self._visited:
                continue
            self._visited.add(real)
            rules = rules + rules_in(folder)
            try:
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            except OSError:
                yield Listed(folder)  # reading it fails too, and it is then named as unreadable
                continue
            for entry in entries:
                path, is_folder = Path(entry.path), os.path.isdir(entry.path)
                if not is_folder and (not _may_hold_code(entry) or _is_our_report(path)):
                    continue
                is_matched = is_folder_ignored or is_ignored(entry.path, is_folder, rules)
                why = IGNORED if is_matched and not self._tracked.has(path) else None
                if not is_folder:
                    yield Listed(path, why or _why_skip_file(path, self._top))
                elif not _is_own(path):
                    if self._tracked.has(path) and _holds(path, self._suffixes):
                        yield Listed(path, INSTALLED)
                elif why or entry.name.startswith("."):
                    if _holds(path, self._suffixes):
                        yield Listed(path, why or "hidden")
                elif entry.is_symlink():
                    self._links.append(path)
                else:
                    waiting.append((path, real / entry.name, rules, is_matched))


def _why_skip_file(file: Path, top: Path) -> str | None:
    if not os.path.isfile(file):
        return DEAD_LINK if file.is_symlink() else "not a regular file"
    if HISTORY.search(str(file)[len(str(top)) :]):
        return "a changelog"
    return "Cython" if file.suffix == ".pyx" else None


def _may_hold_code(entry: os.DirEntry[str]) -> bool:
    if "." in entry.name:
        return entry.name.lower().endswith((*CODE, *DOCUMENTS, ".pyx"))
    is_dead_link = entry.is_symlink() and not os.path.exists(entry.path)  # it may be a package's
    return is_dead_link or SCRIPT.match(_start_of(Path(entry.path))) is not None


def _is_our_report(file: Path) -> bool:
    """Whether `run --out` wrote the file. Such a report lists removed names on purpose."""
    return file.name == "report.md" and bool(
        re.match(rb'\W*"packages"', _start_of(file.with_suffix(".json")))
    )


def _start_of(file: Path) -> bytes:
    with contextlib.suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return stream.read(100)
    return b""


def _is_own(folder: Path) -> bool:
    """Whether a folder is neither installed code nor a tool's cache."""
    marks = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
    return folder.name not in NEVER_OWN and not any(os.path.exists(folder / m) for m in marks)


def _is_too_large(folder: Path) -> bool:
    sizes = accumulate(len(folders) + len(files) for folders, files in _own_tree(folder))
    return any(size > MOST_LINKED_ENTRIES for size in sizes)


def _holds(folder: Path, suffixes: tuple[str, ...]) -> bool:
    """Whether a folder has such files, or is too large to search."""
    return any(
        number >= MOST_FOLDERS_SEARCHED or any(file.lower().endswith(suffixes) for file in files)
        for number, (_, files) in enumerate(_own_tree(folder))
    )


def _own_tree(folder: Path) -> Iterator[tuple[list[str], list[str]]]:
    """The names of the folders and files at each level, without installed code and caches."""
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if _is_own(Path(parent, name))]
        yield folders, files
