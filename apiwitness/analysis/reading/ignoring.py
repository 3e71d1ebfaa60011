"""Which files and folders a `.gitignore` leaves out."""

import contextlib
import os
import re
from pathlib import Path

from pathspec import GitIgnoreSpec

from ...support.errors import InputError
from ...support.files import read_text

# To pathspec, a pattern that matches a folder matches all that is below it, which is wrong once a
# later one allows the folder again. With a mark at the end of both, it matches one entry only.
FILE, FOLDER = "\x01", "\x02"
TRAILING_SPACES = re.compile(r"(?<![\\ ]) +$")

Rules = list[tuple[str, GitIgnoreSpec]]
"""The patterns of each `.gitignore` from the top down, each with the folder that it is in."""


def rules_in(folder: Path) -> Rules:
    """The rules of a folder's own `.gitignore`. One that cannot be read leaves nothing out."""
    file = folder / ".gitignore"
    if not os.path.isfile(file):
        return []
    patterns = []
    with contextlib.suppress(InputError):
        for line in read_text(file).splitlines():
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
