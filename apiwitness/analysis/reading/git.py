"""Which files git ignores, and which it tracks."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

from pathspec import GitIgnoreSpec

from ...support.errors import InputError
from ...support.files import read_text

# To pathspec, a pattern that matches a folder matches all that is below it, which is wrong once a
# later one allows the folder again. With a mark at the end of both, it matches one entry only.
FILE, FOLDER = "\x01", "\x02"
TRAILING_SPACES = re.compile(r"(?<![\\ ]) +$")

SECONDS = 60
# Inside a hook, these would point git at the hook's repository whatever the folder.
HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")

Rules = list[tuple[str, GitIgnoreSpec]]
"""The patterns of each `.gitignore` from the top down, each with the folder that it is in."""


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
            timeout=SECONDS,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
    paths = level = set(os.fsdecode(listed).split("\0"))
    while level := {path.rpartition("/")[0] for path in level} - paths:
        paths |= level
    return paths
