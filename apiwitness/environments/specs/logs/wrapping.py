"""Join again a list of packages that a terminal or a viewer broke over several lines."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ....support.errors import InputError

# A file or a pin, by which another line of the log vouches for a version.
MENTION = re.compile(
    r"(?<![\w.-])([A-Za-z][\w.-]{0,80}?)(?:-|==)(\d[\w.+!]*?)(?:-|\.tar|\.zip|\s|$)"
)
FRAGMENT = re.compile(r"[\d.+]|(a|b|c|rc|post|dev|-)\d")


@dataclass
class Unwrapper:
    """Reads on from a line of a log, for as long as the next line continues its list."""

    lines: list[str]
    path: Path

    def words(self, at: int, text: str, gap: str, joint: str) -> tuple[list[str], int]:
        """The list that `text` begins on line `at`, and how many further lines it takes.

        `gap` stands between two packages, and `joint` between a name and its version.
        """

        def split(line: str) -> list[str]:
            return [word.strip() for word in line.split(gap) if word.strip()]

        def is_pin(word: str) -> bool:
            return _pin(word, joint) is not None

        words, end = split(text), at
        while end + 1 < len(self.lines) and (more := split(self.lines[end + 1])):
            line, following = self.lines[end].strip(), self.lines[end + 1].strip()
            is_full = len(following) + 2 >= len(line)  # so its own last word may be cut
            rest = more[1 : -1 if is_full else None]
            if not all(map(is_pin, rest)):
                break
            last = words[-1] if words else ""
            is_cut = bool(last) and not (line.endswith(gap) or following.startswith(gap))
            if (
                is_cut
                and not is_pin(last)
                and (is_pin(last + more[0]) or (is_full and not more[1:]))
            ):
                words[-1:] = [last + more[0], *more[1:]]
            elif is_pin(more[0]) and (rest or len(line) + len(more[0]) + 1 >= self._width):
                words += more
            elif is_cut and not is_pin(more[0]) and is_pin(last + more[0]):
                if not rest and not self._continues(last, more[0], joint, end + 1):
                    break
                words[-1:] = [last + more[0], *more[1:]]
            else:
                break
            end += 1
        return words, end - at

    def _continues(self, word: str, fragment: str, joint: str, number: int) -> bool:
        """Whether a lone `6.0` is the end of `six-1.1`, or some command's output."""
        if _pin(word + fragment, joint) in self._mentions:
            return True
        if _pin(word, joint) in self._mentions or not ("+" in word or FRAGMENT.match(fragment)):
            return False
        raise InputError(
            f"{self.path}, line {number}: the log seems to be wrapped, so {word} may be cut from "
            f"{word}{fragment}. Join the two lines, or give the raw log or a `pip freeze`."
        )

    @functools.cached_property
    def _width(self) -> int:
        return max(len(line.strip()) for line in self.lines)

    @functools.cached_property
    def _mentions(self) -> set[tuple[str, Version] | None]:
        telling = (
            line[:500]
            for line in self.lines
            if line.lstrip().startswith(("Downloading", "Using cached", "Collecting", "Created"))
        )
        found = (f"{m[1]}-{m[2]}" for line in telling for m in MENTION.finditer(line))
        return {_pin(word, "-") for word in found} - {None}


def _pin(word: str, joint: str) -> tuple[str, Version] | None:
    name, _, version = word.rpartition(joint)
    try:
        return canonicalize_name(name, validate=True), Version(version)
    except (InvalidVersion, ValueError):
        return None
