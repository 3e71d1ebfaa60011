"""Put advice on findings and on changes."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from reconcile.api import Api
from reconcile.changes.models import Change
from reconcile.snapshot import Snapshot

from ..analysis.hints import Availability, Hint, Instead, LookAlikes, Refused, Remark, spell_hints
from ..analysis.models import Finding
from ..manifests.config.settings import Settings
from ..snapshots.histories import Histories
from ..snapshots.loader import SnapshotLoader
from ..snapshots.route import Snapshots
from ..support.words import sentence
from .advising import advise, advise_from
from .models import Advice
from .questions import Sought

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


class Adviser:
    """Gives one command's findings their replacements. Only what breaks is worth an install."""

    def __init__(self, snapshots: Snapshots, settings: Settings) -> None:
        loader = SnapshotLoader(snapshots, settings)
        self._thorough = Histories(loader)
        self._thrifty = Histories(loader, installs=False)
        self._given: dict[tuple[str, str, str | None], Advice] = {}

    def advised(
        self, findings: Iterable[AnyFinding], around: Around, newest: str | None = None
    ) -> list[AnyFinding]:
        """The findings, each with what is known of its replacement.

        Nothing is installed for a break that the `newest` release seen does not have.
        """
        listed = list(findings)
        lasting = [f.severity == "breaking" and newest in (None, *f.releases) for f in listed]
        # Those come first, so that the rest can use the snapshots that they take.
        for at in sorted(range(len(listed)), key=lambda at: not lasting[at]):
            finding = listed[at]
            if _wants_advice(finding) and (snapshots := around(finding)):
                listed[at] = _with_advice(finding, self._advice(finding, snapshots, lasting[at]))
            elif finding.kind == "positional-rebound" and (snapshots := around(finding)):
                listed[at] = _by_keyword(finding, snapshots[-1].api)
        return listed

    def _advice(self, finding: Finding, snapshots: Sequence[Snapshot], installs: bool) -> Advice:
        *known, target = snapshots
        key = target.record.digest, finding.path, finding.parameter
        if key not in self._given:
            histories = self._thorough if installs else self._thrifty
            self._given[key] = advise_from(
                histories, finding.path, target, known, finding.parameter
            )
        return self._given[key]


def _wants_advice(finding: Finding) -> bool:
    is_to_come = any(
        isinstance(hint, Availability) and hint.when in ("arrives", "newer")
        for hint in finding.hints
    )
    kinds = ABOUT_A_KEYWORD if finding.parameter else ABOUT_A_NAME
    return finding.kind in kinds and finding.grounds != "run" and not is_to_come


def _with_advice(finding: AnyFinding, advice: Advice) -> AnyFinding:
    hints = [hint for hint in finding.hints if not _is_outdone(hint, finding, advice)]
    if advice.instead:
        hints.append(Instead(advice.instead))
    if advice.instead or (advice.evidence and finding.kind != "deprecated"):
        hints.append(Remark(advice.evidence or ""))
    elif advice.removed_in and not any(isinstance(hint, Availability) for hint in hints):
        hints.insert(0, Remark(advice.dates))
    told = {"hints": tuple(hints), "hint": spell_hints(hints), "repair": advice.replacement}
    return finding.model_copy(update={**told, **_fields(advice)})


def _by_keyword(finding: AnyFinding, target: Api) -> AnyFinding:
    if Sought(finding.path, finding.parameter).presence(target) != "present":
        return finding
    told = {"replacement": finding.parameter, "evidence": sentence(finding.message)}
    return finding.model_copy(update=told)


def _is_outdone(hint: Hint, finding: Finding, advice: Advice) -> bool:
    """Whether the evidence says it better."""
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


def advised_change(change: Change, releases: Sequence[Api], consecutive: bool = False) -> Change:
    """A change with its replacement, from these releases alone; `advise` describes them."""
    return change_with(change, lambda path, keyword: advise(path, releases, keyword, consecutive))


def change_with(change: Change, ask: Callable[[str, str | None], Advice]) -> Change:
    """A change with the answer to its question, if it is the end or deprecation of something."""
    if change.kind not in ENDINGS:
        return change
    advice = ask(change.path.removesuffix(".__init__"), change.parameter)
    return change.model_copy(update=_fields(advice))
