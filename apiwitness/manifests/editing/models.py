"""What every kind of manifest comes to, for editing."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ..ranges import alternatives

VERSION_CLAUSE = r"(?:===?|~=|!=|[<>]=?)[ \t]*+[\w.*+!-]++"
REQUIREMENT = re.compile(
    r"[ \t]*+[A-Za-z0-9][\w.-]*+(?:[ \t]*+\[[^\]\n]*+\])?"
    rf"(?:[ \t]*+\(?[ \t]*+(?=[=~!<>]))?(?P<bound>(?:{VERSION_CLAUSE})?"
    rf"(?:[ \t]*+,[ \t]*+{VERSION_CLAUSE})*+)"
)


@dataclass(frozen=True, eq=False)
class Entry:
    """A package's range, at one place of a manifest. The range of Pythons is that of `python`."""

    file: Path
    name: str
    bound: str
    marker: str = ""
    is_constraint: bool = False
    """It limits the package, and does not ask for it."""
    has_hashes: bool = False
    part: int = 0
    """Which list or table of the file it is in."""


class Edit(NamedTuple):
    """A requirement as it is to be."""

    name: str
    bound: str
    hashes: Sequence[str] = ()


class Place(NamedTuple):
    """An entry of a file that is being edited."""

    entry: Entry
    change: Callable[[Edit], None]
    add_beside: Callable[[Edit], None] | None = None


@dataclass
class Page:
    """A file's text, open for one round of edits."""

    text: Callable[[], str]
    places: list[Place] = field(default_factory=list)


class Parsed(NamedTuple):
    """A requirement by name, and where its bound stands."""

    name: str
    marker: str
    start: int
    end: int


def parse(line: str, written: str | None = None) -> Parsed | None:
    """None unless it is a requirement of that kind. `written` is its text in the file, if that has
    more or less in it."""
    try:
        requirement = Requirement(line)
        match = REQUIREMENT.match(line if written is None else written)
        if match and not requirement.url and SpecifierSet(match["bound"]) == requirement.specifier:
            alternatives(match["bound"])
            name = canonicalize_name(requirement.name)
            return Parsed(name, str(requirement.marker or ""), *match.span("bound"))
    except ValueError:
        pass
    return None
