"""Find the fixes for an upgrade's findings, and keep those that the new environment bears out."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ...analysis.flow.codebase import Codebase
from ...analysis.flow.references import is_under
from ...analysis.hints import Remark, spell_hints
from ...analysis.models import Finding
from ...analysis.reading.sources import Source
from ...findings.models import UpgradeFinding
from ...findings.moves.assessing import Assessment, Assessor
from ...repair.certainty.judging import Sources
from ...repair.edits.arguments import with_keywords
from ...repair.edits.drafts import Draft, Edit, at_odds
from ...repair.edits.names import Sides
from ...repair.edits.proposing import Declined, Fix, objection_to, propose
from ...repair.edits.uses import Project
from ...repair.protected import Protection
from ...support.files import shown_path

MOST_ASSESSMENTS = 12
LINKED = "linked to a file that cannot get the same edits"
Key = tuple[str | None, int | None, str, str, str | None]


def key_of(finding: Finding) -> Key:
    """What makes it the same finding in another draft of the code."""
    return finding.file, finding.line, finding.kind, finding.path, finding.parameter


def with_remark(finding: UpgradeFinding, text: str) -> UpgradeFinding:
    """The finding, with a last sentence for its hint."""
    hints = (*finding.hints, Remark(text))
    return finding.model_copy(update={"hints": hints, "hint": spell_hints(hints)})


@dataclass
class Fixing:
    """The code with some fixes made. Lines and edits are told as they were before any."""

    assessed: Assessment
    drafts: dict[str, Draft] = field(default_factory=dict)
    """By the name that findings give the file."""
    fixes: list[Fix] = field(default_factory=list)
    fixed: dict[Key, UpgradeFinding] = field(default_factory=dict)
    """The finding of each fix."""
    left_alone: dict[str, str] = field(default_factory=dict)
    """Why a file that has fixes does not get them."""
    declined: dict[Key, str] = field(default_factory=dict)
    """Why a finding's replacement is not written."""
    tried: dict[tuple[str | None, int | None], str] = field(default_factory=dict)
    """By file and line, the edits that running did not prove."""
    note: str = ""
    """Why some were not tried."""

    @cached_property
    def findings(self) -> list[UpgradeFinding]:
        """What is still found in it."""
        found = (self._with_keyword(self._traced(finding)) for finding in self.assessed.findings)
        return list(map(self._with_reason, found))

    @property
    def contents(self) -> dict[Path, bytes]:
        """What each edited file would hold."""
        return {draft.path: draft.content for draft in self.drafts.values()}

    @property
    def drafts_by_path(self) -> dict[Path, Draft]:
        """The drafts, by their files."""
        return {draft.path: draft for draft in self.drafts.values()}

    def sides(self, package: str) -> Sides | None:
        """A package's two APIs; None if its new one was not seen."""
        before, after = self.assessed.apis(package)
        return Sides(before, after, self._moved) if after else None

    @cached_property
    def _moved(self) -> tuple[tuple[str, str], ...]:
        return tuple(dict.fromkeys((fix.path, fix.finding.path) for fix in self.fixes))

    def _with_keyword(self, finding: UpgradeFinding) -> UpgradeFinding:
        sides = self.sides(finding.package) if finding.positional else None
        return with_keywords(finding, sides) if sides else finding

    def _with_reason(self, finding: UpgradeFinding) -> UpgradeFinding:
        if (reason := self.declined.get(key_of(finding))) is None:
            return finding
        return with_remark(finding, f"Not rewritten, since {reason}.")

    def _traced(self, finding: UpgradeFinding) -> UpgradeFinding:
        """A finding in the drafts, at the line that it had before."""
        draft = self.drafts.get(finding.file or "")
        if draft is None or finding.line is None:
            return finding
        return finding.model_copy(update={"line": draft.line_before(finding.line)})


@dataclass(frozen=True)
class Fixer:
    """Drafts the fixes of one upgrade."""

    assessor: Assessor
    is_whole_project: bool
    protection: Protection
    releases: Sources
    with_deprecations: bool = False

    def certain(self, start: Fixing) -> Fixing:
        """Fix and assess by turns, since a repaired import can bring more uses to light.

        A fix that does not hold is given up, and the rest are made again without it.
        """
        fixing = start
        given_up: dict[Key, str] = {}
        left_alone = dict(start.left_alone)
        sources = _sources(start.assessed.codebase)
        for _ in range(MOST_ASSESSMENTS):
            project = Project(fixing.assessed.codebase, self.is_whole_project)
            proposed = list(self._proposals(fixing, {*given_up, *fixing.fixed}, project))
            more = [fix for fix in proposed if isinstance(fix, Fix)]
            fresh = {fix.finding.file or "" for fix in more} - {*fixing.drafts, *left_alone}
            reasons = self.protection.reasons([sources[name] for name in fresh])
            left_alone |= {n: reasons[s.path] for n, s in sources.items() if s.path in reasons}
            if more := [fix for fix in more if fix.finding.file not in left_alone]:
                fixing = self.adding(more, fixing)
            elif failed := dict(_failures(fixing, start, project)):
                given_up, fixing = given_up | failed, start
            elif linked := at_odds(fixing.drafts.values(), (s.path for s in sources.values())):
                left_alone |= {name: LINKED for name, s in sources.items() if s.path in linked}
                fixing = start
            else:
                declined = {
                    key_of(d.finding): d.reason for d in proposed if isinstance(d, Declined)
                }
                return replace(fixing, left_alone=left_alone, declined=given_up | declined)
        return replace(start, left_alone=left_alone)

    def adding(self, more: list[Fix], fixing: Fixing) -> Fixing:
        """The code with these fixes too, assessed anew."""
        sources, drafts = _sources(fixing.assessed.codebase), dict(fixing.drafts)
        edits: defaultdict[str, list[Edit]] = defaultdict(list)
        for fix in more:
            edits[fix.finding.file or ""] += fix.edits
        for name, added in edits.items():
            earlier = drafts.get(name) or Draft.of(sources[name])
            drafts[name] = Draft(earlier.path, earlier.original, [*earlier.edits, *added])
        contents = {draft.path: draft.content for draft in drafts.values()}
        findings = (fix.finding for fix in more if isinstance(fix.finding, UpgradeFinding))
        fixed = fixing.fixed | {key_of(finding): finding for finding in findings}
        assessed = self.assessor.assess(self.assessor.read(contents))
        return Fixing(assessed, drafts, [*fixing.fixes, *more], fixed, fixing.left_alone)

    def wants(self, finding: Finding) -> bool:
        """Whether it is of a kind that is to be fixed."""
        is_deprecation = finding.kind == "deprecated" and not finding.accepted
        return finding.severity == "breaking" or (self.with_deprecations and is_deprecation)

    def _proposals(
        self, fixing: Fixing, left_out: Collection[Key], project: Project
    ) -> Iterator[Fix | Declined]:
        by_file: defaultdict[str | None, list[tuple[UpgradeFinding, Sides]]] = defaultdict(list)
        for finding in fixing.findings:
            sides = fixing.sides(finding.package)
            if self.wants(finding) and key_of(finding) not in left_out and sides and finding.repair:
                by_file[finding.file].append((finding, sides))
        for name, source in _sources(project.codebase).items():
            earlier = fixing.drafts.get(name)
            found = (
                propose(source, by_file[name], project, self.releases) if name in by_file else ()
            )
            for fix in found:
                if isinstance(fix, Declined) or earlier is None:
                    yield fix
                elif None not in (edits := tuple(map(earlier.traced, fix.edits))):
                    yield fix._replace(edits=tuple(filter(None, edits)))


def _sources(codebase: Codebase) -> dict[str, Source]:
    return {shown_path(source.path, codebase.shown_from): source for source in codebase.sources}


def _failures(fixing: Fixing, unfixed: Fixing, edited: Project) -> Iterator[tuple[Key, str]]:
    """The fixes that do not hold in the edited code, each with the reason."""
    codebase = fixing.assessed.codebase
    before, after = _sources(unfixed.assessed.codebase), _sources(codebase)
    known, left = ({key_of(f) for f in each.findings} for each in (unfixed, fixing))
    fresh: defaultdict[str | None, list[Finding]] = defaultdict(list)
    for finding in fixing.findings:
        if key_of(finding) not in known and finding.kind != "deprecated":
            fresh[finding.file].append(finding)
    for fix in fixing.fixes[len(unfixed.fixes) :]:
        finding, file = fixing.fixed[key_of(fix.finding)], fix.finding.file or ""
        sides = fixing.sides(finding.package)
        due = next((other for other in fresh[file] if _is_due_to(fix, other)), None)
        is_garbled = len(after[file].left_out) > len(before[file].left_out)
        if (
            key_of(finding) in left
            or is_garbled
            or bool(after[file].problem) > bool(before[file].problem)
        ):
            yield key_of(finding), "the edit did not mend it"
        elif due:
            yield key_of(finding), f"then {due.message}"
        elif sides and (objection := objection_to(fix, fixing.drafts[file], edited, sides)):
            yield key_of(finding), objection


def _is_due_to(fix: Fix, other: Finding) -> bool:
    if fix.path == fix.finding.path:  # only a call's arguments were edited
        return (other.path, other.line) == (fix.path, fix.finding.line)
    needed = fix.finding.repair.requires if fix.finding.repair else None
    is_about_old = other.kind == "missing-module" and is_under(fix.finding.path, [other.path])
    return is_under(fix.path, [other.path]) or other.path == needed or is_about_old
