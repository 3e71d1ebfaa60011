"""Read requirements files as pip does: includes, continued lines, comments and options."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..support.files import read_text

COMMENT = re.compile(r"(^|\s)#.*")
INCLUDE = re.compile(
    r"(?:-(?P<short>[rc])\s*|--(?P<long>requirement|constraint)[\s=]+)(?P<file>.+)"
)
TRAILING_OPTIONS = re.compile(r"\s--(hash|config-settings|global-option)\b.*")
HASH = re.compile(r"(?i)--hash[= ]sha256:(\w+)")
MOST_FILES = 200


class Line(NamedTuple):
    file: str
    number: int
    text: str
    is_constraint: bool = False
    hashes: tuple[str, ...] = ()


def requirement_lines(text: str, path: Path) -> list[Line]:
    """Each logical line, with those of included files in their place."""
    return list(_lines(text, path, False, {path.resolve()}))


def _lines(text: str, path: Path, is_constraint: bool, seen: set[Path]) -> Iterator[Line]:
    for number, line in _logical_lines(text):
        include = INCLUDE.fullmatch(line)
        if include is None or "://" in line:
            hashes = tuple(digest.lower() for digest in HASH.findall(line))
            yield Line(
                path.name, number, TRAILING_OPTIONS.sub("", line).strip(), is_constraint, hashes
            )
            continue
        included = path.parent / include["file"].strip().strip("\"'").replace("\\", "/")
        if not included.is_file():
            raise InputError(
                f"{path.name}, line {number}: it includes {include['file']}, which does not exist."
            )
        if len(seen) > MOST_FILES:
            raise InputError(f"{path.name} includes more than {MOST_FILES} files. Flatten it.")
        if included.resolve() not in seen:
            seen.add(included.resolve())
            constrains = is_constraint or (include["short"] or include["long"]).startswith("c")
            yield from _lines(read_text(included), included, constrains, seen)


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = COMMENT.sub("", line).strip().strip("\x1a\u200b")
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if whole := " ".join(parts).strip():
                yield number - len(parts) + 1, whole
            parts = []
