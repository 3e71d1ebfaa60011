"""Walk folders as git would."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from ...errors import InputError
from ...support.files import read_text

CODE = (".py", ".pyw", ".ipynb")
DOCUMENTS = (".md", ".markdown", ".mdx", ".rst")
NEVER_OWN = frozenset({"node_modules", "site-packages", "__pycache__"})
# These documents speak of the past, in which other names were right.
HISTORY = re.compile(
    r"(?i)[/\\](change-?logs?|changes|history|news|release[-_]?notes)\b.*\.(md|rst)$"
)
MOST_FILES = 200_000

Rules = list[tuple[str, GitIgnoreSpec]]


def find_files(paths: Sequence[Path], start: Path) -> list[Path]:
    """The files to check, from the folder `start`. One that is named counts even if ignored."""
    found: dict[Path, None] = {}
    for path in paths:
        whole = Path(os.path.normpath(start / path))
        if not whole.exists():
            raise InputError(f"{path} does not exist. Give files or folders to check.")
        if not whole.is_dir() and whole.suffix.lower() not in (*CODE, *DOCUMENTS, ""):
            raise InputError(
                f"{path} cannot be checked. Give files that end in "
                f"{', '.join((*CODE, *DOCUMENTS))}."
            )
        for file in _walk(whole) if whole.is_dir() else [whole]:
            found[file] = None
            if len(found) > MOST_FILES:
                raise InputError(
                    f"There are more than {MOST_FILES:,} files to check. Give a smaller folder."
                )
    return list(found)


def _walk(top: Path) -> Iterator[Path]:
    repository = next((folder for folder in (top, *top.parents) if (folder / ".git").exists()), top)
    above = [folder for folder in reversed(top.parents) if folder.is_relative_to(repository)]
    inherited = [rule for folder in above for rule in _rules_in(folder)]
    # Asking for an ignored folder outright overrides what ignores it.
    waiting = [(top, [] if _is_ignored(f"{top}/", inherited) else inherited)]
    while waiting:
        folder, rules = waiting.pop()
        rules = rules + _rules_in(folder)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            yield folder  # reading it fails too, and it is then named as unreadable
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if _is_own(Path(entry.path)) and not _is_ignored(f"{entry.path}/", rules):
                    waiting.append((Path(entry.path), rules))
            elif (
                entry.name.lower().endswith((*CODE, *DOCUMENTS))
                and entry.is_file()
                and not _is_ignored(entry.path, rules)
                and not HISTORY.search(entry.path[len(str(top)) :])
                and not _is_our_report(entry)
            ):
                yield Path(entry.path)


def _is_our_report(entry: os.DirEntry[str]) -> bool:
    """`run --out` writes it, and it names what is gone."""
    with contextlib.suppress(OSError):
        if entry.name == "report.md":
            with open(Path(entry.path).with_suffix(".json"), "rb") as stream:
                return re.match(rb'\W*"packages"', stream.read(100)) is not None
    return False


def _is_own(folder: Path) -> bool:
    is_environment = any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))
    return not (folder.name.startswith(".") or folder.name in NEVER_OWN or is_environment)


def _rules_in(folder: Path) -> Rules:
    file = folder / ".gitignore"
    if not os.path.isfile(file):
        return []
    patterns = []
    for line in read_text(file).splitlines():
        try:
            GitIgnoreSpec.from_lines([line])
        except ValueError:  # git skips a malformed pattern too
            continue
        patterns.append(line)
    return [(os.path.join(folder, ""), GitIgnoreSpec.from_lines(patterns))]


def _is_ignored(path: str, rules: Rules) -> bool:
    verdicts = (spec.check_file(path.removeprefix(base)).include for base, spec in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)
