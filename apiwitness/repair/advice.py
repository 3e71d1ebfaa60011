"""What to write instead of a name or keyword that is gone, put on findings and on changes."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from packaging.specifiers import SpecifierSet

from reconcile.api import Api
from reconcile.changes.models import Change
from reconcile.snapshot import Snapshot
from reconcile.symbols import Frozen

from ..analysis.hints import Availability, Hint, Instead, LookAlikes, Refused, Remark, spell_hints
from ..analysis.models import Finding, Replacement
from ..manifests.config.settings import Settings
from ..snapshots.histories import Histories
from ..snapshots.loader import SnapshotLoader
from ..snapshots.route import Snapshots
from ..snapshots.sources import source_of
from ..support.words import sentence
from .certainty.steps import Repair
from .evidence.statements import Statement
from .past import PastReleases, Sought
from .successors import Successor, keyword_successor, statements_on, successor_of

ADVICE = re.compile(r"(?i)\b(?:use|instead|favou?r|replace\w*|moved)\b")

ABOUT_A_NAME = frozenset({"missing-module", "missing-name", "only-raises", "deprecated"})
ABOUT_A_KEYWORD = frozenset({"unknown-keyword", "dropped-keyword", "deprecated"})
ENDINGS = frozenset(
    {
        *("module-removed", "module-moved", "name-removed", "name-moved", "event-removed"),
        *("member-removed", "field-removed", "enum-member-removed", "instance-attribute-removed"),
        *("parameter-removed", "parameter-renamed", "only-raises", "deprecated"),
    }
)
"""The kinds of change that end a name or keyword, or announce its end."""

AnyFinding = TypeVar("AnyFinding", bound=Finding)
Around = Callable[[Finding], Sequence[Snapshot]]
"""The snapshots at hand for a finding, of which the last is the release that it is about."""


class Advice(Frozen):
    """What to write instead of one name or keyword, and when it went."""

    replacement: Replacement | None = None
    instead: str | None = None
    """The whole path that was asked about, with the replacement put in; or the new keyword."""
    evidence: str | None = None
    """The replacement's evidence or, without one, what the package says of the change."""
    last_good: str | None = None
    """The last release that was seen to have it."""
    first_bad: str | None = None
    """The first release after that one that was seen to lack it."""
    deprecated_in: str | None = None
    """Set only if the release before it was seen too, and does not deprecate it."""
    removed_in: str | None = None
    """`first_bad`, if no release lies between the two."""
    stopped: str | None = None
    """Says so if a budget ended the search before a replacement or a date was found."""

    @property
    def dates(self) -> str:
        """A sentence on when it was deprecated and removed; empty if neither is known."""
        events = [f"deprecated in {self.deprecated_in}"] if self.deprecated_in else []
        if self.removed_in:
            events.append(f"removed in {self.removed_in}")
        elif self.first_bad:
            events.append(f"removed between {self.last_good} and {self.first_bad}")
        return f"It was {' and '.join(events)}." if events else ""


def advise(
    path: str, releases: Sequence[Api], parameter: str | None = None, consecutive: bool = False
) -> Advice:
    """What to write in the last of the `releases`, oldest first, for a name or for its keyword.

    It reads only these snapshots. If they are `consecutive`, no release lies between two of them.
    """
    return _advice_on(Sought(path, parameter), PastReleases.given(releases, consecutive))


def advise_from(
    histories: Histories,
    path: str,
    target: Snapshot,
    known: Iterable[Snapshot] = (),
    parameter: str | None = None,
) -> Advice:
    """As `advise`, from the releases that hold the evidence. `known` are some that are at hand."""
    past = PastReleases.searched(histories, target, known)
    advice = _advice_on(Sought(path, parameter), past)
    stopped = past.stopped if past.stopped and not advice.instead else past.undated
    return advice.model_copy(update={"stopped": stopped or None})


def _advice_on(sought: Sought, past: PastReleases) -> Advice:
    """What to write in the target for a name or keyword that it lacks or deprecates."""
    if sought.presence(past.target) == "present" and not sought.is_deprecated(past.target):
        return Advice()
    if sought.parameter:
        return _advice(sought, keyword_successor(sought, past), "", past)
    silent = []
    for path in _subjects(sought.path, past):
        rest, successor = sought.path.removeprefix(path), successor_of(path, past)
        api = successor.api if successor and rest else None
        if successor and api and Sought(successor.paths[0] + rest).presence(api) == "absent":
            # The class went somewhere, and its member went too.
            later = successor_of(successor.paths[0] + rest, past)
            reasons = (*successor.reasons, *later.reasons) if later else ()
            doubt = "its class has been replaced too"
            successor = later and replace(later, reasons=reasons).with_doubt(doubt)
            path, rest = sought.path, ""
        if successor:
            return _advice(Sought(path), successor, rest, past)
        silent.append(_advice(Sought(path), None, "", past))
    return next((advice for advice in silent if advice.evidence), silent[0])


def _subjects(path: str, past: PastReleases) -> list[str]:
    """The part of the path that is gone, after the name in it if that part is a module."""
    parts = path.split(".")
    prefixes = [".".join(parts[: end + 1]) for end in range(len(parts))]
    own = [p for p in prefixes if past.target.root_of(p)] or prefixes
    gone = [p for p in own if Sought(p).presence(past.target) != "present"]
    if not gone[1:] or (last := past.last_with(Sought(gone[0]))) is None:
        return gone[:1] or [path]
    modules = [p for p in gone if last.module(p).presence == "present"]
    return [*gone[len(modules) : len(modules) + 1], *reversed(modules)]


def _advice(sought: Sought, successor: Successor | None, rest: str, past: PastReleases) -> Advice:
    said = statements_on(sought, past)
    telling = [statement for statement in said if statement.deprecates or statement.pointers]
    telling.sort(key=_weight, reverse=True)
    reasons = list(successor.reasons if successor else ())
    if not any(statement.quote in reasons for statement in said):
        reasons[1:1] = [
            statement.quote
            for statement in telling[:1]
            if not successor or statement.source != "call"
        ]
    advice = _dates(sought, past, is_wanted=bool(reasons))
    if not reasons:
        return advice
    evidence = " ".join(filter(None, (*reasons, advice.dates)))
    if successor is None:
        return advice.model_copy(update={"evidence": evidence})
    new, *others = successor.paths
    home = successor.api.package.name if successor.api else None
    is_external = not sought.parameter and past.target.root_of(new) is None
    replacement = Repair(
        old=sought.path,
        new=new,
        module="" if sought.parameter else successor.module,
        parameter=sought.parameter,
        others=() if is_external else tuple(others),
        evidence=evidence,
        drop_in=successor.drop_in,
        steps=successor.steps,
        home=successor.api,
        doubt=successor.doubt,
        requires=home if is_external and home and source_of(home).is_indexed else None,
        since=_since(Sought(sought.path, new) if sought.parameter else Sought(new), past),
        deprecated_in=advice.deprecated_in,
        removed_in=advice.removed_in,
    )
    found = {"replacement": replacement, "instead": new + rest, "evidence": evidence}
    return advice.model_copy(update=found)


def _weight(statement: Statement) -> tuple[bool, bool, int]:
    """A statement is worth quoting if it gives advice, and above all in a sentence."""
    advises = bool(statement.pointers or ADVICE.search(statement.text))
    return advises, statement.source != "call", min(statement.text.count(" "), 12)


def _dates(sought: Sought, past: PastReleases, is_wanted: bool) -> Advice:
    last, first_bad = past.last_with(sought), past.first_without(sought)
    return Advice(
        last_good=last.package.version if last and first_bad else None,
        first_bad=first_bad.package.version if first_bad else None,
        deprecated_in=past.deprecated_in(sought) if is_wanted else None,
        removed_in=past.removed_in(sought),
    )


def _since(new: Sought, past: PastReleases) -> str | None:
    """The earliest release from which each that was seen has it."""
    since = None
    for api in reversed(past.seen()):
        if new.presence(api) != "present":
            break
        since = api.package.version
    return since


class Adviser:
    """Gives one command's findings their replacements. Only what breaks is worth an install."""

    def __init__(self, snapshots: Snapshots, settings: Settings) -> None:
        self._histories = Histories(SnapshotLoader(snapshots, settings))
        self._given: dict[tuple[str, str, str | None], Advice] = {}

    def note(self, snapshots: Iterable[Snapshot]) -> None:
        """Use these, and take none of their releases again, where a name has moved to one."""
        self._histories.at_hand |= {snapshot.record.name: snapshot for snapshot in snapshots}

    def advised(
        self, findings: Iterable[AnyFinding], around: Around, newest: str | None = None
    ) -> list[AnyFinding]:
        """The findings, each with what is known of its replacement.

        Nothing is installed for a break that the `newest` release seen does not have.
        """
        listed = list(findings)
        lasting = [f.severity == "breaking" and newest in (None, *f.releases) for f in listed]
        self._histories.reach.update(f.path for f in listed if _wants_advice(f))
        # Those come first, so that the rest can use the snapshots that they take.
        for at in sorted(range(len(listed)), key=lambda at: not lasting[at]):
            finding = listed[at]
            if _wants_advice(finding) and (snapshots := around(finding)):
                listed[at] = _with_advice(finding, self._advice(finding, snapshots, lasting[at]))
            elif finding.kind == "positional-rebound" and (snapshots := around(finding)):
                listed[at] = _by_keyword(finding, snapshots[-1].api)
        return listed

    def arrival(
        self, sought: Sought, snapshots: Sequence[Snapshot], supported: SpecifierSet | None
    ) -> tuple[str | None, str | None]:
        """Since when the last of the releases has something, and the lowest `supported` one if
        that lacks it. Neither is known of another package's name."""
        *known, target = snapshots
        if not sought.is_in(target.api):
            return None, None
        self._histories.installs = True
        self._histories.reach.add(sought.path)
        past = PastReleases.searched(self._histories, target, known)
        lowest = past.lowest_without(sought, supported) if supported else None
        if lowest or not all(sought.is_in(snapshot.api) for snapshot in known):
            past.seek_arrival(sought)
        return _since(sought, past), lowest

    def _advice(self, finding: Finding, snapshots: Sequence[Snapshot], installs: bool) -> Advice:
        *known, target = snapshots
        key = target.record.digest, finding.path, finding.parameter
        if key not in self._given:
            self._histories.installs = installs
            self._given[key] = advise_from(
                self._histories, finding.path, target, known, finding.parameter
            )
        advice = self._given[key]
        return advice if advice.evidence or not _may_still_be_set(finding, target.api) else Advice()


def _may_still_be_set(finding: Finding, target: Api) -> bool:
    """An attribute that another function now assigns was not seen to be removed."""
    found = target.resolve(finding.path)
    is_set = found.doubt == "assigned" and found.missing in target.package.assigned_names
    return is_set and finding.severity != "breaking"


def _wants_advice(finding: Finding) -> bool:
    is_to_come = any(
        isinstance(hint, Availability) and hint.when in ("arrives", "newer")
        for hint in finding.hints
    )
    kinds = ABOUT_A_KEYWORD if finding.parameter else ABOUT_A_NAME
    return finding.kind in kinds and finding.grounds != "run" and not is_to_come


def _with_advice(finding: AnyFinding, advice: Advice) -> AnyFinding:
    hints = [hint for hint in finding.hints if not _is_superseded(hint, finding, advice)]
    if advice.instead:
        hints.append(Instead(advice.instead))
    if advice.instead or (advice.evidence and finding.kind != "deprecated"):
        hints.append(Remark(advice.evidence or ""))
    elif advice.removed_in and not any(isinstance(hint, Availability) for hint in hints):
        hints.insert(0, Remark(advice.dates))
    hints += [Remark(advice.stopped)] if advice.stopped else []
    told = {"hints": tuple(hints), "hint": spell_hints(hints), "repair": advice.replacement}
    return finding.model_copy(update={**told, **_fields(advice)})


def _by_keyword(finding: AnyFinding, target: Api) -> AnyFinding:
    if Sought(finding.path, finding.parameter).presence(target) != "present":
        return finding
    told = {"replacement": finding.parameter, "evidence": sentence(finding.message)}
    return finding.model_copy(update=told)


def _is_superseded(hint: Hint, finding: Finding, advice: Advice) -> bool:
    """Whether the advice makes a hint needless."""
    match hint:
        case Availability(when="never"):
            return bool(advice.last_good)
        case Availability(when="last", is_exact=False) if advice.removed_in:
            return True
        case Availability(when="last" | "older"):
            return bool(advice.last_good and advice.evidence)
        case LookAlikes() | Refused():
            return bool(advice.evidence)
        case Remark():
            return finding.kind == "deprecated" and bool(advice.instead)
    return False


def _fields(advice: Advice) -> dict[str, str | None]:
    dates = advice.model_dump(include={"evidence", "deprecated_in", "removed_in"})
    return {"replacement": advice.instead, **dates}


def advised_change(change: Change, releases: Sequence[Api]) -> Change:
    """A change with its replacement, from these releases alone; `advise` describes them."""
    return change_with(change, lambda path, keyword: advise(path, releases, keyword))


def change_with(change: Change, ask: Callable[[str, str | None], Advice]) -> Change:
    """A change with the answer to its question, if it is the end or deprecation of something."""
    if change.kind not in ENDINGS:
        return change
    advice = ask(change.path.removesuffix(".__init__"), change.parameter)
    return change.model_copy(update=_fields(advice))
