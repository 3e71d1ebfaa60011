"""What examining one release can turn up, and how that becomes findings across releases."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from reconcile.api import Api, Resolved
from reconcile.changes.models import SEVERITIES, Severity
from reconcile.snapshot import Snapshot
from reconcile.suggestions import Suggester

from ..render.words import code, listing, sentence, short_name, shorten
from .models import Finding

NOT_CHECKED = "not-checked"
MISSING_KINDS = ("missing-name", "missing-module", "unknown-keyword", "dropped-keyword")


class Place(NamedTuple):
    file: str | None = None
    line: int | None = None
    source: str | None = None
    cell: int | None = None


@dataclass(frozen=True)
class Problem:
    kind: str
    severity: Severity
    path: str
    message: str
    brief: str
    """For a table row, with the release as the subject: "lacks `X`"."""
    parameter: str | None = None
    hint: str = ""


@dataclass
class Examined:
    """One release's problems, each with the places that have it."""

    problems: defaultdict[Problem, list[Place]] = field(default_factory=lambda: defaultdict(list))

    def add(self, problem: Problem, *places: Place) -> None:
        self.problems[problem].extend(places or [Place()])

    @property
    def fails(self) -> bool:
        return any(problem.severity == "breaking" for problem in self.problems)

    @property
    def unchecked(self) -> bool:
        return any(problem.kind == NOT_CHECKED for problem in self.problems)

    def reason(self) -> str:
        relevant = [p for p in self.problems if p.severity == "breaking"] or [
            p for p in self.problems if p.kind == NOT_CHECKED
        ]
        by_verb: defaultdict[str, list[str]] = defaultdict(list)
        for problem in relevant:
            verb, tick, rest = problem.brief.partition("`")
            by_verb[verb].append(tick + rest)
        return sentence(
            "; ".join(verb + listing(filter(None, objects), 5) for verb, objects in by_verb.items())
        )


class Examiner(Protocol):
    """Asked about each release in turn, oldest first."""

    def examine(self, snapshot: Snapshot, python: str | None, examined: Examined) -> None: ...

    def conclude(self) -> None:
        """Add the problems that only comparing the releases shows."""


def missing_problem(
    path: str, found: Resolved, suggester: Suggester, kind: str = "missing-name"
) -> Problem:
    refusal = found.blocker.refused.get(found.missing or "") if found.blocker else None
    rest = path.partition(f".{found.missing}.")[2]
    if refusal:
        hint = f"The release says: {shorten(refusal, 200)}"
    elif homes := suggester.elsewhere(found):
        hint = f"Use {listing(code(f'{home}.{rest}' if rest else home) for home in homes[:1])}."
    elif alike := suggester.alike(found):
        hint = f"Did you mean {' or '.join(map(code, alike))}?"
    else:
        hint = ""
    return Problem(
        kind,
        "breaking",
        path,
        f"{code(path)} does not exist",
        f"lacks {code(short_name(path))}",
        hint=hint,
    )


def unchecked_problem(path: str, found: Resolved, api: Api) -> Problem:
    blocker = found.blocker
    if blocker is not None and blocker.status == "unverified":
        message = (
            f"{code(path)} could not be checked, since {code(blocker.path)} did not import: "
            f"{blocker.error}"
        )
        mend = (
            f"Add the extra: {code(f'{api.package.name}[{blocker.mended_by}]')}."
            if blocker.mended_by
            else ""
        )
    else:
        message, mend = (
            f"{code(path)} could not be checked: nothing shows whether it is there at run time",
            "",
        )
    return Problem(
        NOT_CHECKED, "risky", path, message, f"could not check {code(short_name(path))}", hint=mend
    )


def gather_findings(releases: Sequence[tuple[str, Examined]], seen: Iterable[str]) -> list[Finding]:
    """One finding for each problem and place. `seen` are the releases whose API is known."""
    groups: defaultdict[tuple[Place, str, str, str, str | None], dict[str, Problem]] = defaultdict(
        dict
    )
    for version, examined in releases:
        for problem, places in examined.problems.items():
            for place in places:
                groups[place, problem.kind, problem.severity, problem.path, problem.parameter][
                    version
                ] = problem
    order = list(dict.fromkeys(seen))
    troubled: defaultdict[tuple[object, ...], set[str]] = defaultdict(set)
    for (place, _, _, path, parameter), problems in groups.items():
        troubled[place, path, parameter].update(problems)
    findings = []
    for (place, _, _, path, parameter), problems in groups.items():
        latest = list(problems.values())[-1]
        fine = [version for version in order if version not in troubled[place, path, parameter]]
        timeline = _timeline(list(problems), fine, order) if latest.kind in MISSING_KINDS else ""
        # A look-alike is no help with a name that a later release does have.
        advice = (
            ""
            if timeline.startswith("It arrives") and latest.hint.startswith("Did you mean")
            else latest.hint
        )
        findings.append(
            Finding(
                kind=latest.kind,
                severity=latest.severity,
                path=latest.path,
                parameter=latest.parameter,
                **place._asdict(),
                releases=tuple(problems),
                message=latest.message,
                hint=" ".join(filter(None, (timeline, advice))),
            )
        )
    return sorted(
        findings, key=lambda f: (f.file or "", f.line or 0, SEVERITIES.index(f.severity), f.path)
    )


def _timeline(failing: list[str], fine: list[str], order: list[str]) -> str:
    if not fine:
        return "No release that was tried has it." if len(order) > 1 else ""
    position = {version: at for at, version in enumerate(order)}
    last_failure = max(position.get(version, -1) for version in failing)
    later = [version for version in fine if position[version] > last_failure]
    if not later:
        return f"It is last in {fine[-1]}."
    return f"It arrives in {later[0]}." if later == fine else f"It is back in {later[0]}."
