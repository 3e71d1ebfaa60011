"""Put the edits of some candidates together, on top of the certain ones."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from reconcile.behaviour.edited import Span

from ...analysis.reading.spans import extent_of
from ..candidates.files import HOW, File
from ..candidates.models import Candidate
from ..certainty.judging import Sources
from ..edits.drafts import Draft, Edit, overlapping
from ..edits.proposing import Declined, Fix, propose

CLASH = "another edit changes the same text"
Control = Sequence[tuple[File, Edit]]


class Drafting:
    """The code with some candidates written."""

    def __init__(
        self, candidates: Sequence[Candidate], certain: Mapping[Path, Draft], sources: Sources
    ) -> None:
        self.fixes: dict[Candidate, Fix] = {}
        """With their edits as the originals would get them."""
        self.declined: dict[Candidate, str] = {}
        self._certain = certain
        by_file: defaultdict[File, list[Candidate]] = defaultdict(list)
        for candidate in candidates:
            by_file[candidate.use.file].append(candidate)
        for file, some in by_file.items():
            taken: list[Edit] = []
            for candidate, fix in _proposed(file, some, sources):
                edits = (
                    () if isinstance(fix, Declined) else tuple(map(file.draft.traced, fix.edits))
                )
                traced = tuple(filter(None, edits))
                if isinstance(fix, Declined):
                    self.declined[candidate] = fix.reason
                elif len(traced) < len(edits) or overlapping([*taken, *traced]):
                    self.declined[candidate] = CLASH
                else:
                    self.fixes[candidate] = fix._replace(edits=traced)
                    taken += traced
        self._alone = dict(self.fixes)
        self.fixes = _together(self._alone)
        missing = (c for c in candidates if c not in self.fixes and c not in self.declined)
        self.declined |= dict.fromkeys(missing, "it could not be written here")

    def drafts(self, control: Control = (), without: Sequence[Candidate] = ()) -> dict[Path, Draft]:
        """The files with the candidates and a control, whose edits the originals take."""
        own = self._edits(candidate for candidate in self.fixes if candidate not in without)
        # A control keeps close around a value, inside a keyword that is put before or after it.
        openings = [pair for pair in control if pair[1].content.endswith(b"(")]
        closings = (pair for pair in control if pair not in openings)
        return with_edits(self._certain, [*closings, *own, *openings])

    def for_old_side(self, candidates: Iterable[Candidate]) -> dict[Path, Draft]:
        """The originals with only these, since a certain edit may need the new side."""
        return with_edits({}, self._edits(candidates))

    def _edits(self, candidates: Iterable[Candidate]) -> list[tuple[File, Edit]]:
        fixes = _together({candidate: self._alone[candidate] for candidate in candidates})
        return [(c.use.file, edit) for c, fix in fixes.items() for edit in fix.edits]

    def lines_of(self, candidate: Candidate) -> list[Span]:
        """Its uses, and the lines that it edits."""
        file = candidate.use.file
        return [*candidate.spans, *spans_of(file.name, file.draft, self.fixes[candidate].edits)]


def _together(fixes: Mapping[Candidate, Fix]) -> dict[Candidate, Fix]:
    """Of two keywords that are added to a call without arguments, the second needs a comma."""
    filled: set[tuple[File, int]] = set()

    def separated(file: File, edit: Edit) -> Edit:
        if edit.start != edit.end or not file.draft.original.startswith(b")", edit.start):
            return edit
        is_second = (file, edit.start) in filled and not edit.content.startswith((b",", b")"))
        filled.add((file, edit.start))
        return edit._replace(content=b", " + edit.content) if is_second else edit

    return {
        c: fix._replace(edits=tuple(separated(c.use.file, edit) for edit in fix.edits))
        if c.controls.is_omitted
        else fix
        for c, fix in fixes.items()
    }


def _proposed(
    file: File, candidates: list[Candidate], sources: Sources
) -> Iterator[tuple[Candidate, Fix | Declined]]:
    """Names of one import statement are written together."""
    findings, owners = [], {}
    for candidate in candidates:
        use, repair = candidate.use, candidate.repair
        told = {
            "repair": repair and repair.model_copy(update={"is_tried": True}),
            "extents": tuple(map(extent_of, use.nodes)) if repair else (),
            "positional": 0,
        }
        finding = use.finding.model_copy(update=told)
        if repair:
            findings.append((finding, use.sides))
            owners[id(finding)] = candidate
        else:
            yield candidate, Fix(finding, candidate.edits, finding.path, candidate.works_before)
    for fix in (
        propose(file.source, findings, candidates[0].use.project, sources) if findings else ()
    ):
        owner = owners[id(fix.finding)]
        yield owner, fix._replace(edits=fix.edits + owner.edits) if isinstance(fix, Fix) else fix


def traced_control(
    candidates: Iterable[Candidate], how: int | None, on_old_side: bool
) -> list[tuple[File, Edit]]:
    """The edits that alter the candidates' arguments in that way, or else make them idle."""
    found = []
    for candidate in candidates:
        file, controls = candidate.use.file, candidate.controls
        altered = controls.for_old_side if on_old_side else controls.altered
        for edit in controls.idle if how is None else altered:
            content = edit.content.replace(HOW, b"%d" % (how or 0))
            if (traced := file.draft.traced(edit._replace(content=content))) is None:
                return []
            found.append((file, traced))
    return found


def with_edits(drafts: Mapping[Path, Draft], edits: Control) -> dict[Path, Draft]:
    """The drafts, and the other files that get an edit."""
    by_file: defaultdict[File, list[Edit]] = defaultdict(list)
    for file, edit in edits:
        by_file[file].append(edit)
    more = {}
    for file, added in by_file.items():
        path = file.source.path
        earlier = drafts[path].edits if path in drafts else []
        more[path] = Draft(path, file.draft.original, [*earlier, *added])
    return {**drafts, **more}


def spans_of(name: str, draft: Draft, edits: Iterable[Edit]) -> Iterator[Span]:
    """The lines of the original that have these edits."""
    for edit in edits:
        yield Span(name, *(draft.before.position_of(at)[0] for at in (edit.start, edit.end)))
