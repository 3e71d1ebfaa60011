"""Read requirements files as pip does: includes, continued lines, comments and options."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..support.errors import InputError
from ..support.files import read_text
from .origins import Index, Origins, anchored

COMMENT = re.compile(r"(^|\s)#.*")
INCLUDE = re.compile(
    r"(?:-(?P<short>[rc])\s*+|--(?P<long>requirement|constraint)[\s=]++)(?P<file>.+)"
)
TRAILING_OPTIONS = re.compile(r"\s--(hash|config-settings|global-option|install-option)\b.*")
HASH = re.compile(r"(?i)--hash[= ]sha256:(\w+)")
SOURCE_OPTION = re.compile(
    r"(?:^|\s)(?:--no-index\b|(-[if]|--(?:extra-)?index(?:-url)?|--find-links|--pypi-url)"
    r"""[\s=]*+("[^"]*+"|'[^']*+'|\S++))"""
)
VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
MOST_FILES = 200

Opener = Callable[[Path], str | None]
"""Gives the text of a file, or None if there is no such file."""


class Line(NamedTuple):
    """A logical line of a requirements file."""

    path: Path
    number: int
    text: str
    """With its variables unexpanded, so that it can be shown."""
    is_constraint: bool = False
    hashes: tuple[str, ...] = ()

    @property
    def place(self) -> str:
        """Its file and number, for a message."""
        return f"{self.path.name}, line {self.number}"

    @property
    def expanded(self) -> str:
        """The text with `${NAME}` replaced where the variable is set, as pip does."""
        return VARIABLE.sub(lambda match: os.environ.get(match[1]) or match[0], self.text)

    @property
    def names_source(self) -> bool:
        """Whether it is an option that says where packages come from."""
        return self.text.startswith("-") and bool(SOURCE_OPTION.search(self.text))


def open_on_disk(path: Path) -> str | None:
    """The usual `Opener`."""
    return read_text(path) if os.path.isfile(path) else None


def requirement_lines(text: str, path: Path, opener: Opener = open_on_disk) -> Iterator[Line]:
    """Each logical line, with those of included files in their place."""
    seen = {os.path.realpath(path)}

    def lines(text: str, path: Path, is_constraint: bool) -> Iterator[Line]:
        for number, whole in _logical_lines(text):
            hashes = tuple(digest.lower() for digest in HASH.findall(whole))
            bare = TRAILING_OPTIONS.sub("", whole).strip()
            line = Line(path, number, bare, is_constraint, hashes)
            include = INCLUDE.fullmatch(line.expanded)
            if include is None or "://" in include["file"]:
                yield line
                continue
            included = path.parent / include["file"].strip().strip("\"'").replace("\\", "/")
            if len(seen) > MOST_FILES:
                raise InputError(f"{path.name} includes more than {MOST_FILES} files. Flatten it.")
            if os.path.realpath(included) in seen:
                continue
            seen.add(os.path.realpath(included))
            if (content := opener(included)) is None:
                raise InputError(
                    f"{path.name}, line {number}: it includes {bare.split()[-1]}, "
                    "which does not exist."
                )
            constrains = is_constraint or (include["short"] or include["long"]).startswith("c")
            yield from lines(content, included, constrains)

    return lines(text, path, False)


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = COMMENT.sub("", line).strip().strip("\u200b")
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if whole := " ".join(parts).strip():
                yield number - len(parts) + 1, whole
            parts = []


def origins_in(lines: Iterable[Line]) -> Origins:
    """The indexes and links that the option lines give. The last `--index-url` counts."""
    main, extra, links, no_index = None, [], [], False
    for line in (line for line in lines if line.names_source):
        for option, value in SOURCE_OPTION.findall(line.expanded):
            place = _place(value.strip("\"'"), line.path)
            if not option:
                no_index = True
            elif option in ("-f", "--find-links"):
                links.append(place)
            elif option in ("--extra-index-url", "--index"):
                extra.append(place)
            else:
                main = place
    return pip_origins(main, extra, links, no_index)


def pip_origins(main: str | None, extra: list[str], links: list[str], no_index: bool) -> Origins:
    """What pip's options come to. The public index stays in use if it is among the extra ones."""
    origins = Origins(find_links=list(dict.fromkeys(links)), no_index=no_index)
    extras = [Index(url) for url in extra if url != main]
    replaces_public = not any(index.is_public for index in extras)
    origins.add_indexes([*extras, *([Index(main, default=replaces_public)] if main else [])])
    return origins


def _place(value: str, file: Path) -> str:
    """pip looks beside the file, and then where it was started, which is seldom further up."""
    beside, above = anchored(value, file.parent), anchored(value, file.parent.parent)
    return above if not os.path.exists(beside) and os.path.exists(above) else beside
