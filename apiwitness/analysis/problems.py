"""What examining one release can turn up, and how that becomes findings across releases."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reconcile.api import Api, Resolved
from reconcile.changes.models import SEVERITIES, Severity
from reconcile.suggestions import Suggester

from ..snapshots.history import History
from ..support.files import shown_path
from ..support.words import code, listing, local_name, sentence, short_name, shorten
from .hints import (
    Availability,
    Hint,
    LookAlikes,
    NeedsExtra,
    Refused,
    availability,
    look_alikes,
    spell_hints,
)
from .kinds import KINDS
from .models import Extent, Finding, Grounds
from .reading.sources import Source

NOT_CHECKED = "not-checked"

LONGEST_LINE = 300


@dataclass(frozen=True, slots=True)
class Place:
    """A line of one of the user's files."""

    file: str | None = None
    line: int | None = None
    source: str | None = None
    cell: int | None = None
    extent: Extent | None = field(default=None, compare=False)
    """Where the use is written. Two uses on one line are still one place."""

    def fields(self) -> dict[str, Any]:
        """The place, as a finding has it."""
        return {"file": self.file, "line": self.line, "source": self.source, "cell": self.cell}


@dataclass(frozen=True)
class Problem:
    """Something that is wrong on one release, wherever it occurs."""

    kind: str
    severity: Severity
    path: str
    message: str
    brief: str
    """For a table row, with the release as the subject: "lacks `X`"."""
    parameter: str | None = None
    hints: tuple[Hint, ...] = ()
    grounds: Grounds = "direct"
    decisive: bool = True
    """False for what could not be checked, if the project does not depend on it."""
    positional: int = 0
    """How many of the callee's parameters are given by position, if that is the trouble."""
    is_left_undone: bool = False
    """It would be breaking but for a catch-all, which does nothing in its place."""
    accepted: str | None = None
    """The configuration's reason for accepting it. Its severity is then `safe`."""
    before: str | None = None
    after: str | None = None
    """What happened there on each side, if the project was seen to run there."""
    tests: tuple[str, ...] = ()
    """The tests that showed it."""
    culprit: str | None = None
    """The package that an experiment found at fault."""
    last_good: str | None = None
    first_bad: str | None = None

    def __post_init__(self) -> None:
        lesser = "safe" if self.accepted else "risky"
        kind = KINDS.get(self.kind)
        # A doubt of any kind is a break once it has been seen to fail.
        if kind is None or not (self.after or self.severity in (lesser, kind.severity)):
            raise ValueError(f"The catalogue has no {self.severity} kind {self.kind!r}.")


@dataclass
class Examined:
    """One release's problems, each with the places that have it."""

    problems: defaultdict[Problem, list[Place]] = field(default_factory=lambda: defaultdict(list))

    def add(self, problem: Problem, *places: Place) -> None:
        """Record a problem at these places, or at none in particular."""
        self.problems[problem].extend(places or [Place()])

    def add_all(self, found: Iterable[tuple[Problem, Place]]) -> None:
        """Record problems, each at its place."""
        for problem, place in found:
            self.add(problem, place)

    def remove(self, problem: Problem, place: Place) -> None:
        """Take a problem off one of its places."""
        self.problems[problem] = [at for at in self.problems[problem] if at != place]
        if not self.problems[problem]:
            del self.problems[problem]

    def swap(self, old: Problem, new: Problem, place: Place) -> None:
        """Put one problem in another's stead at a place, and in the order that reports follow."""
        if self.problems[old] == [place] and new not in self.problems:
            kept = ((new if one == old else one, at) for one, at in self.problems.items())
            self.problems = defaultdict(list, kept)
        else:
            self.remove(old, place)
            self.add(new, place)

    def __iter__(self) -> Iterator[tuple[Problem, Place]]:
        return ((problem, place) for problem, at in self.problems.items() for place in at)

    @classmethod
    def joined(cls, parts: Iterable["Examined"]) -> "Examined":
        """All the problems of several packages."""
        whole = cls()
        whole.add_all(found for part in parts for found in part)
        return whole

    @property
    def fails(self) -> bool:
        """Whether something is shown to break."""
        return any(problem.severity == "breaking" for problem in self.problems)

    @property
    def unchecked(self) -> bool:
        """Whether something that is needed could not be checked."""
        return any(problem.kind == NOT_CHECKED and problem.decisive for problem in self.problems)

    def reason(self) -> str:
        """In one sentence, why the release is not compatible."""
        relevant = [p for p in self.problems if p.severity == "breaking"] or [
            p for p in self.problems if p.kind == NOT_CHECKED and p.decisive and p.brief
        ]
        by_verb: defaultdict[str, list[str]] = defaultdict(list)
        for problem in relevant:
            verb, tick, rest = problem.brief.partition("`")
            by_verb[verb].append(tick + rest)
        return sentence(
            "; ".join(verb + listing(filter(None, objects), 5) for verb, objects in by_verb.items())
        )


def not_checked(
    subject: str, message: str, brief: str = "", decisive: bool = True, hints: tuple[Hint, ...] = ()
) -> Problem:
    """The problem of something that was not checked. The message ends with the next step."""
    return Problem(NOT_CHECKED, "risky", subject, message, brief, hints=hints, decisive=decisive)


def missing_problem(
    path: str, found: Resolved, suggester: Suggester, kind: str = "missing-name"
) -> Problem:
    """The problem of a name that is absent, with what may be meant instead."""
    refusal = found.blocker.refused.get(found.missing or "") if found.blocker else None
    rest = path.partition(f".{found.missing}.")[2]
    hints: tuple[Hint, ...]
    if refusal:
        hints = (Refused(refusal),)
    elif homes := suggester.elsewhere(found, rest):
        hints = look_alikes(homes[:1])
    else:
        hints = look_alikes(suggester.alike(found))
    brief = f"lacks {code(short_name(path))}"
    return Problem(kind, "breaking", path, f"{code(path)} does not exist", brief, hints=hints)


def protocol_problem(
    path: str, statement: str, kind: str = "wrong-protocol", severity: Severity = "breaking"
) -> Problem:
    """The problem of an object that lacks the special method which a statement needs."""
    message = f"{code(path)} cannot be used in {code(statement)}"
    return Problem(kind, severity, path, message, f"breaks a use of {code(local_name(path))}")


def unchecked_problem(path: str, found: Resolved, api: Api) -> Problem:
    """The problem of a name that the snapshot cannot vouch for."""
    blocker = found.blocker
    hints: tuple[Hint, ...] = ()
    if blocker is not None and blocker.status == "unverified":
        message = (
            f"{code(path)} could not be checked, since {code(blocker.path)} did not import: "
            f"{blocker.error}"
        )
        if blocker.mended_by:
            hints = (NeedsExtra(f"{api.package.name}[{blocker.mended_by}]"),)
    else:
        message = (
            f"{code(path)} could not be checked: nothing shows whether it is there at run time"
        )
    return not_checked(path, message, f"could not check {code(short_name(path))}", hints=hints)


def gather_findings(
    releases: Sequence[tuple[str, Examined]], history: History | None = None
) -> list[Finding]:
    """One finding for each problem and place. The `history` tells who has what is absent."""
    groups: defaultdict[tuple[Place, str, str, str, str | None], dict[str, Problem]]
    groups = defaultdict(dict)
    extents: defaultdict[tuple[Place, str, str | None], set[Extent]] = defaultdict(set)
    for version, examined in releases:
        for problem, places in examined.problems.items():
            # What was not checked is a finding only where it has a place.
            for place in (at for at in places if at.file or problem.kind != NOT_CHECKED):
                key = place, problem.kind, problem.severity, problem.path, problem.parameter
                groups[key][version] = problem
                if place.extent:
                    extents[place, problem.path, problem.parameter].add(place.extent)
    troubled: defaultdict[tuple[object, ...], set[str]] = defaultdict(set)
    for (place, kind, _, path, parameter), problems in groups.items():
        if kind != "deprecated":
            troubled[place, path, parameter].update(problems)
    findings = []
    for (place, _, _, path, parameter), problems in groups.items():
        latest = list(problems.values())[-1]
        hints = list(latest.hints)
        is_placed = any(isinstance(hint, Availability) for hint in hints)
        if history and KINDS[latest.kind].is_absence and not is_placed:
            found = availability(history, path, problems, troubled[place, path, parameter])
            if found and found.when == "arrives":  # a look-alike is then no help
                hints = [hint for hint in hints if not isinstance(hint, LookAlikes)]
            hints = [found, *hints] if found else hints
        findings.append(
            Finding(
                kind=latest.kind,
                severity=latest.severity,
                path=latest.path,
                parameter=latest.parameter,
                **place.fields(),
                releases=tuple(problems),
                message=latest.message,
                hint=spell_hints(hints),
                hints=tuple(hints),
                grounds=latest.grounds,
                extents=tuple(sorted(extents[place, path, parameter])),
                positional=latest.positional,
                accepted=latest.accepted,
                before=latest.before,
                after=latest.after,
                culprit=latest.culprit,
                last_good=latest.last_good,
                first_bad=latest.first_bad,
                tests=tuple(sorted({test for one in problems.values() for test in one.tests})),
            )
        )
    return sorted(
        findings, key=lambda f: (f.file or "", f.line or 0, SEVERITIES.index(f.severity), f.path)
    )


class Places:
    """The places that findings point to, each made once."""

    def __init__(self, shown_from: Path) -> None:
        self._shown_from = shown_from
        self._known: dict[tuple[Path, int], Place] = {}
        self._shown: dict[Path, str] = {}

    def at(self, source: Source, line: int) -> Place:
        """The place of a line of a source's text."""
        if (source.path, line) not in self._known:
            if source.path not in self._shown:
                self._shown[source.path] = shown_path(source.path, self._shown_from)
            text = source.lines[line - 1].strip() if 0 < line <= len(source.lines) else ""
            cell, file_line = source.cells.get(line, (None, line))
            self._known[source.path, line] = Place(
                self._shown[source.path], file_line, shorten(text, LONGEST_LINE), cell
            )
        return self._known[source.path, line]
