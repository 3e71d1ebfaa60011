"""A use that has to change, and one way to change it."""

import ast
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from reconcile.behaviour.edited import Span
from reconcile.suggestions import words_of

from ...analysis.models import Finding
from ...analysis.reading.spans import Placed
from ..certainty.steps import Repair
from ..edits.drafts import Edit
from ..edits.editor import bound_by
from ..edits.names import Sides
from ..edits.uses import Project
from .files import File

MOST_FOR_A_USE = 4
# A time without a unit is most often in seconds.
SECONDS = re.compile(r"s|secs?|seconds?")
UNIT = re.compile(
    r"[mnu]s|[mnu]secs?|(?:milli|micro|nano)seconds?|millis|micros|nanos|mins|minutes?|hrs?"
    r"|hours?|days?|weeks?|[kmgt]i?b|(?:kilo|mega|giga)(?:bytes?|bits?)|bits|percent(?:age)?|pct"
    r"|ratio|fraction|deg(?:rees?)?|rad(?:ians?)?|[kmg]?hz|px|pixels?|[cmk]m|met(?:er|re)s?"
    r"|inch(?:es)?|cents?|celsius|fahrenheit|kelvin"
)
UnitDoubt = Literal["", "slight", "strong"]


@dataclass(frozen=True)
class Break:
    """One line's use of a name or keyword that is gone or deprecated."""

    finding: Finding
    package: str
    sides: Sides
    file: File
    nodes: Sequence[Placed]
    words: str
    """All that the package says of it."""
    project: Project
    after: "Candidate | None" = None
    """The edit that brought it about, by calling something with other keywords."""

    @property
    def is_deprecation(self) -> bool:
        """Whether it still works."""
        return self.finding.kind == "deprecated"

    def is_private(self, alias: ast.alias) -> bool:
        """Whether nothing but the reads in its own file can need what an import binds."""
        name, file = bound_by(alias) or "", self.file
        is_mentioned = file.scopes.words[name] > len(file.reads_of(alias)) + 1
        return not is_mentioned and self.project.is_private(file.source, name)


class Controls(NamedTuple):
    """Edits, on top of a candidate's, with which the recording has to change."""

    altered: tuple[Edit, ...] = ()
    """They alter the arguments, and fit the old code too."""
    idle: tuple[Edit, ...] = ()
    """They put something that does nothing in its place."""
    needs_altered: bool = False
    """`idle` will do only if the altered arguments are refused."""
    is_omitted: bool = False
    """It only adds something, so its control is the code without it."""
    is_whole_file: bool = False
    """Each holds the candidate's edits too, and so does not fit the old code."""
    altered_before: tuple[Edit, ...] = ()
    """What then alters the same arguments in the old code, if it has them."""

    @property
    def for_old_side(self) -> tuple[Edit, ...]:
        """The edits that alter the old code's arguments."""
        return self.altered_before if self.is_whole_file else self.altered


OMITTED = Controls(is_omitted=True)


@dataclass(frozen=True, eq=False)
class Candidate:
    """An edit to try. Its places are in the text that has the certain edits."""

    use: Break
    replacement: str
    """A dotted path, a keyword, or code."""
    reason: str
    """Why it is worth trying, as a sentence."""
    name: str
    """The old name of the operation whose outcomes it must give."""
    spans: tuple[Span, ...]
    """The uses that it changes."""
    controls: Controls
    group: Hashable
    """The same for one change on several lines, which shares its controls."""
    repair: Repair | None = None
    """The name or keyword to write, if the `edits` are not all."""
    edits: tuple[Edit, ...] = ()
    must_run: tuple[Span, ...] = ()
    """The calls, each of which has to be seen to run."""
    works_before: bool = True
    """Of its own `edits`, whether the old side takes them too."""
    unit_doubt: UnitDoubt = ""
    """The names suggest another unit. Then only a number that the package works out counts."""


def unit_doubt(old: str, new: str, is_backed: bool) -> UnitDoubt:
    """It is strong for `delay_ms` and `delay`, unless more than a likeness pairs them."""
    words = set(words_of(old)) ^ set(words_of(new))
    if any(map(UNIT.fullmatch, words)):
        return "slight" if is_backed else "strong"
    return "slight" if any(map(SECONDS.fullmatch, words)) else ""
