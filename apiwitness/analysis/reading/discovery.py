"""Find the files to check, walking folders as git would, and say which were skipped."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...support.errors import InputError
from .ignoring import Rules, is_ignored, rules_in

CODE = (".py", ".pyw", ".ipynb")
DOCUMENTS = (".md", ".markdown", ".mdx", ".qmd", ".rst")
NEVER_OWN = frozenset({"node_modules", "site-packages", "__pycache__", ".git"})
# These documents speak of the past, in which other names were right.
HISTORY = re.compile(
    r"(?i)[/\\](change-?logs?|changes|history|news|release[-_]?notes)\b.*\.(md|rst)$"
)
SCRIPT = re.compile(rb"#!.*\b(python[\d.]*|uv run)\b")
MOST_FILES = 200_000
MOST_FOLDERS_SEARCHED = 200


class Listed(NamedTuple):
    """A file to check, or a file or folder that is skipped."""

    path: Path
    why_skipped: str | None = None


def find_files(paths: Sequence[Path], start: Path) -> list[Path]:
    """The files to check, from the folder `start`. One that is named counts even if ignored."""
    return [entry.path for entry in list_files(paths, start) if not entry.why_skipped]


def list_files(paths: Sequence[Path], start: Path) -> list[Listed]:
    """The files to check, and what is skipped although it may hold code."""
    found: dict[Path, Listed] = {}
    wholes = [_existing(path, start) for path in paths]
    for whole in wholes:
        for entry in _walk(whole) if whole.is_dir() else [Listed(whole)]:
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


def _walk(top: Path) -> Iterator[Listed]:
    waiting = [(top, _inherited_rules(top))]
    while waiting:
        folder, rules = waiting.pop()
        rules = rules + rules_in(folder)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            yield Listed(folder)  # reading it fails too, and it is then named as unreadable
            continue
        for entry in entries:
            path = Path(entry.path)
            if not os.path.isdir(path):
                if _may_hold_code(entry) and not _is_our_report(path):
                    yield Listed(path, _why_skip_file(path, top, rules))
            elif _is_own(path):
                if not (why := _why_skip_folder(path, rules)):
                    waiting.append((path, rules))
                elif not _leads_into(path, top) and _holds_code(path):
                    yield Listed(path, why)


def _inherited_rules(top: Path) -> Rules:
    """Those of the repository's folders above, unless they ignore what was asked for outright."""
    chain = (top, *top.parents)
    depth = next((at for at, folder in enumerate(chain) if os.path.exists(folder / ".git")), 0)
    rules: Rules = []
    for at in range(depth, 0, -1):
        rules += rules_in(chain[at])
        if is_ignored(str(chain[at - 1]), True, rules):
            return []
    return rules


def _why_skip_file(file: Path, top: Path, rules: Rules) -> str | None:
    if is_ignored(str(file), False, rules):
        return "ignored by git"
    if not os.path.isfile(file):
        return "a link that leads to no file" if file.is_symlink() else "not a regular file"
    if HISTORY.search(str(file)[len(str(top)) :]):
        return "a changelog"
    return "Cython" if file.suffix == ".pyx" else None


def _why_skip_folder(folder: Path, rules: Rules) -> str | None:
    if is_ignored(str(folder), True, rules):
        return "ignored by git"
    if folder.is_symlink():
        return "a link to a folder"
    return "hidden" if folder.name.startswith(".") else None


def _may_hold_code(entry: os.DirEntry[str]) -> bool:
    if "." in entry.name:
        return entry.name.lower().endswith((*CODE, *DOCUMENTS, ".pyx"))
    return SCRIPT.match(_start_of(Path(entry.path))) is not None


def _is_our_report(file: Path) -> bool:
    """`run --out` writes it, and it names what is gone."""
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


def _leads_into(folder: Path, top: Path) -> bool:
    return folder.is_symlink() and folder.resolve().is_relative_to(top.resolve())


def _holds_code(folder: Path) -> bool:
    """True too for a folder that is too large to search."""
    walk = os.walk(folder)
    for parent, folders, files in islice(walk, MOST_FOLDERS_SEARCHED):
        if any(file.lower().endswith((*CODE, *DOCUMENTS)) for file in files):
            return True
        folders[:] = [name for name in folders if _is_own(Path(parent, name))]
    return next(walk, None) is not None
